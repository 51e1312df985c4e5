/** A new element. Strings among `children` go in as text, never as HTML. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function swatch(colour) {
  const made = element("i", { className: "swatch" });
  made.style.background = colour.slice(0, 7);
  return made;
}
