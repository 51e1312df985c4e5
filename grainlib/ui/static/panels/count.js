// A count's working under the image. With `circle` in its data, a slider moves the Jeffries circle as it is dragged.
// Python has already worked out every target's figures: this only looks them up.

import { element } from "../viewer/elements.js";

const STYLE = `
  .target { display: flex; align-items: center; gap: 10px; margin: 4px 0; white-space: nowrap; }
  .target input { flex: 1; }
  .target output { min-width: 2.2em; font-weight: 600; text-align: right; }
  .target[hidden] { display: none; }
  dl { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 4px 20px; margin: 2px 0 0; }
  dl div { min-width: 5em; }
  dt { font-size: 13px; opacity: 0.7; }
  dd { margin: 0; font-size: 18px; font-variant-numeric: tabular-nums; }
  dl div:last-child dd { font-weight: 700; }
  .note { margin: 2px 0 0; min-height: 20px; color: #8a4b00; }`;

export default function mount(root, viewer) {
  const slider = element("input", { type: "range", ariaLabel: "Target grains" });
  const readout = element("output");
  const target = element("label", { className: "target" }, "Target grains", slider, readout);
  const figures = element("dl");
  const note = element("p", { className: "note", role: "status" });
  root.append(element("style", {}, STYLE), target, figures, note);

  let data;
  let isDragging = false;
  slider.oninput = () => ((isDragging = true), show());
  slider.onchange = () => ((isDragging = false), viewer.send("target", slider.valueAsNumber));

  function show() {
    const { circle } = data;
    const count = circle ? (circle.counts[slider.valueAsNumber - 1] ?? data.count) : data.count;
    figures.replaceChildren(
      ...data.labels.map((label, i) => element("div", {}, element("dt", {}, label), element("dd", {}, count.figures[i]))),
    );
    note.textContent = count.note;
    readout.value = slider.value;
    const radius = count.radius_px;
    viewer.setShapes(radius ? [{ kind: "Circle", centre: circle.centre, radius_px: radius, colour: circle.colour }] : []);
    if (!circle) return;
    const table = new Uint8Array((circle.ids.at(-1) ?? 0) + 1);
    if (radius) circle.ids.forEach((id, i) => (table[id] = circle.farthest_px[i] <= radius ? 1 : circle.nearest_px[i] <= radius ? 2 : 0));
    viewer.recolour(circle.layer, table);
  }

  return function update(newData) {
    data = newData;
    target.hidden = !data.circle;
    if (data.circle && !isDragging && viewer.isSettled()) {
      Object.assign(slider, { min: data.circle.lowest, max: data.circle.highest, value: data.circle.target });
    }
    show();
  };
}
