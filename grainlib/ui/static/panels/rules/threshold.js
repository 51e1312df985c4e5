// One threshold: a slider over its feature's histogram, and the same number to type.

import { element } from "../../viewer/elements.js";
import { button, choice, rounded } from "./controls.js";

const STEPS = 400;

export function thresholdRow(editor, { index, part, feature, bound }) {
  const [label, unit, meaning] = editor.data.features[feature];
  const bounds = () => editor.rules[index][part][feature];
  const histogram = () => editor.data.histograms[index]?.[feature];
  const other = bound === "above" ? "below" : "above";

  function set(value) {
    const crosses = other in bounds() && (bound === "above" ? value >= bounds().below : value <= bounds().above);
    if (Number.isFinite(value) && !crosses) bounds()[bound] = value;
    editor.send();
    refresh();
  }
  const remove = () =>
    editor.rearrange((rules) => {
      delete bounds()[bound];
      if (!(other in bounds())) delete rules[index][part][feature];
    });
  const flip = () => editor.rearrange((rules) => (rules[index][part][feature] = { [other]: bounds()[bound] }));

  const side = choice(`${label} side`, [["above", "above"], ["below", "below"]], bound, flip);
  side.disabled = other in bounds();
  const typed = element("input", { type: "number", step: "any", ariaLabel: `${label} ${bound}` });
  typed.onchange = () => (set(typed.valueAsNumber), (typed.value = bounds()[bound]));
  const slider = element("input", { type: "range", min: 0, max: STEPS, ariaLabel: `${label} ${bound}` });
  slider.oninput = () => set(rounded(valueAt(histogram(), slider.valueAsNumber / STEPS)));
  const bars = element("canvas", { width: 800, height: 56 });

  const words = element("span", { className: "grow", title: meaning }, part === "check" ? `Then check: ${label}` : label);
  const row = element(
    "div",
    { className: "threshold" },
    element("div", { className: "row" }, words, side, typed, element("span", { className: "unit" }, unit), button("×", remove, `Remove ${label} ${bound}`)),
    element("div", { className: "slider" }, bars, slider),
  );

  function refresh() {
    const value = bounds()[bound];
    if (!typed.matches(":focus")) typed.value = value;
    slider.disabled = !histogram();
    if (!histogram()) return;
    const share = shareAt(histogram(), value);
    if (rounded(valueAt(histogram(), slider.valueAsNumber / STEPS)) !== value) slider.value = share * STEPS;
    slider.ariaValueText = `${value} ${unit}`;
    const { colour } = editor.data.classes.find(({ name }) => name === editor.rules[index].class) ?? {};
    drawBars(bars, histogram().counts, (at) => (at > share === (bound === "above") ? colour : "#c5ccd3"));
  }
  return { row, refresh };
}

function valueAt({ low, high, logarithmic }, share) {
  const placed = low + share * (high - low);
  return logarithmic ? Math.exp(placed) : placed;
}

function shareAt({ low, high, logarithmic }, value) {
  const placed = logarithmic ? Math.log(Math.max(value, Number.MIN_VALUE)) : value;
  return Math.min(1, Math.max(0, (placed - low) / (high - low)));
}

/** Heights are square roots, so that a few large regions still show beside thousands of small ones. */
function drawBars(canvas, counts, colourAt) {
  const context = canvas.getContext("2d");
  const [width, most] = [canvas.width / counts.length, Math.max(1, ...counts)];
  context.clearRect(0, 0, canvas.width, canvas.height);
  counts.forEach((count, bin) => {
    const height = canvas.height * Math.sqrt(count / most);
    context.fillStyle = colourAt((bin + 0.5) / counts.length);
    context.fillRect(bin * width + 1, canvas.height - height, width - 2, height);
  });
}
