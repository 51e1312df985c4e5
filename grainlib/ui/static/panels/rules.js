// The rule editor's controls. They change a copy of the rules and send it to Python, which applies them.

import { element, swatch } from "../viewer/elements.js";
import { button, choice, rounded } from "./rules/controls.js";
import { ruleCard } from "./rules/rule.js";

export default function mount(root, viewer) {
  const [summary, inspector, cards] = ["summary", "inspector", "rules"].map((className) => element("div", { className }));
  const add = button("Add a rule", () => editor.rearrange((rules) => rules.push(newRule(editor.data))));
  const style = element("link", { rel: "stylesheet", href: new URL("rules/rules.css", import.meta.url) });
  root.append(style, element("div", { className: "rule-editor" }, summary, inspector, cards, add));

  let [isUnsent, layout, refreshers] = [false, null, []];
  const editor = {
    data: null,
    rules: [],
    /** One change is in flight at a time, so a drag never queues up values that are already stale. */
    send() {
      isUnsent = !viewer.isSettled();
      if (!isUnsent) viewer.send("rules", structuredClone(editor.rules));
    },
    rearrange(change) {
      change(editor.rules);
      editor.send();
      draw();
    },
  };

  function draw() {
    const { classes, sources, offered } = editor.data;
    const withoutNumbers = (key, value) => (typeof value === "number" || key === "name" ? 0 : value);
    const wanted = JSON.stringify([classes, sources, offered]) + JSON.stringify(editor.rules, withoutNumbers);
    if (wanted !== layout) {
      const made = editor.rules.map((_, index) => ruleCard(editor, index));
      [layout, refreshers] = [wanted, made.map(({ refresh }) => refresh)];
      cards.replaceChildren(...made.map(({ card }) => card));
    }
    for (const refresh of refreshers) refresh();
  }

  viewer.onClick(({ x, y }) => viewer.send("click", [Math.round(y), Math.round(x)]));
  let inspected;
  return function update(data) {
    editor.data = data;
    if (isUnsent) editor.send();
    else if (viewer.isSettled()) editor.rules = structuredClone(data.rules);
    draw();
    summary.replaceChildren(...summaryOf(data));
    const selection = JSON.stringify([data.selection, data.classes]);
    if (selection !== inspected) inspector.replaceChildren(...inspectorOf(data, viewer));
    inspected = selection;
  };
}

function newRule({ classes }) {
  return { class: classes[1].name, where: { brightness: { above: 128 } } };
}

function summaryOf({ classes, percents, agreement, regions, isChanged }) {
  const fractions = classes.map(({ name, colour }, index) =>
    element("div", { className: "fraction" }, element("span", {}, swatch(colour), name), element("b", {}, percents ? `${percents[index].toFixed(2)} %` : "–")),
  );
  const note = [agreement, `${regions.toLocaleString("en")} regions: click one to inspect it`, isChanged && "Not saved"];
  return [...fractions.slice(1), fractions[0], element("p", { className: "note" }, note.filter(Boolean).join(" · "))];
}

function inspectorOf({ selection, classes, features }, viewer) {
  if (!selection) return [];
  const pressed = (made, isPressed) => Object.assign(made, { ariaPressed: isPressed });
  const regions = selection.over.map(({ region, source, area }) => [region, `${source}, ${area.toLocaleString("en")} px`]);
  const examples = classes.map(({ name }) => {
    const isChosen = name === selection.example;
    return pressed(button(name, () => viewer.send("example", isChosen ? null : name)), isChosen);
  });
  const values = Object.entries(selection.features)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => {
      const [label, unit, meaning] = features[name];
      return element("div", { title: meaning }, element("span", {}, label), `${rounded(value)} ${unit}`);
    });
  return [
    element("div", { className: "row" }, element("b", { className: "grow" }, selection.verdict), button("×", () => viewer.send("select", null), "Close")),
    element("div", { className: "row" }, "Region", choice("Region", regions, selection.region, (region) => viewer.send("select", Number(region))), "is really", ...examples),
    element("div", { className: "values" }, ...values),
  ];
}
