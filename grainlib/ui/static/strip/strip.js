// The rule editor's other fields. Streamlit calls this again at every rerun, and the buttons are kept.

import { element } from "../viewer/elements.js";

export default function render({ data, parentElement, setTriggerValue }) {
  const strip = parentElement.querySelector(".strip") ?? parentElement.appendChild(element("div", { className: "strip" }));
  while (strip.children.length > data.length) strip.lastChild.remove();
  while (strip.children.length < data.length) {
    strip.append(element("button", {}, element("img", { alt: "" }), element("span"), element("b")));
  }
  data.forEach(({ id, name, picture, words, hint }, index) => {
    const button = Object.assign(strip.children[index], { title: hint, onclick: () => setTriggerValue("opened", id) });
    const [image, title, figure] = button.children;
    [image.src, title.textContent, figure.textContent] = [picture, name, words];
  });
}
