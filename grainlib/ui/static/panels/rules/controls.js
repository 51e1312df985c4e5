import { element } from "../../viewer/elements.js";

export function button(text, onclick, label = text) {
  return element("button", { onclick, ariaLabel: label, title: label === text ? "" : label }, text);
}

/** A drop-down of [value, text] pairs. */
export function choice(label, options, value, choose) {
  const select = element("select", { ariaLabel: label, title: label, onchange: () => choose(select.value) });
  select.append(...options.map(([value, text]) => element("option", { value }, text)));
  select.value = value;
  return select;
}

/** Three significant figures, or every digit of a whole number. */
export function rounded(value) {
  return Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(3));
}
