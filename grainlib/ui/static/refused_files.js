// The server never hears of a file that is too large, or whose upload fails. Its only sign is in the drop zone, which
// is replaced as soon as the files that were dropped with it have arrived.

new MutationObserver((changes) => {
  const refused = changes
    .flatMap((change) => [...change.removedNodes])
    .filter((node) => node.querySelector?.(".stFileChip:not([aria-invalid=true])"))
    .flatMap((node) => [...node.querySelectorAll(".stFileChip[aria-invalid=true]")])
    .map((chip) => `${chip.querySelector(".stFileChipName").title}. ${chip.querySelector("[role=alert]").textContent}`);
  if (refused.length) alert(["Not uploaded:", ...refused].join("\n"));
}).observe(document.body, { childList: true, subtree: true });
