// Streamlit leaves a signed-out tab showing its last page. Reloading takes it to the sign-in form.

setInterval(async () => {
  const response = await fetch("/admitted", { cache: "no-store" }).catch(() => null);
  if (response?.status === 401) location.reload();
}, 2000);
