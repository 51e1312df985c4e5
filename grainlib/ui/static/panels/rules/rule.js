// One rule's card. `editor.rules` is replaced after each answer from Python, so a rule is always looked up by index.

import { element } from "../../viewer/elements.js";
import { button, choice } from "./controls.js";
import { thresholdRow } from "./threshold.js";

const ACTIONS = [
  ["assign", "Every match"],
  ["first", "The first match"],
  ["rest", "All but the matches"],
  ["fill-holes", "Fill its holes"],
];
const SOURCES = { sam: "SAM", dark: "dark", bright: "bright", remainder: "uncovered" };

export function ruleCard(editor, index) {
  const rule = editor.rules[index];
  const { classes, sources, features, offered } = editor.data;
  const change = (edit) => editor.rearrange((rules) => edit(rules[index]));
  const named = (name) => [name, features[name][0] + (features[name][1] && ` (${features[name][1]})`)];

  const name = element("input", { className: "grow name", ariaLabel: "Rule name", placeholder: "Name", maxLength: 100 });
  name.onchange = () => change((rule) => (rule.name = name.value));
  const move = (text, label, to) => {
    const made = button(text, () => editor.rearrange((rules) => rules.splice(to, 0, ...rules.splice(index, 1))), label);
    return Object.assign(made, { disabled: to < 0 || to >= editor.rules.length });
  };
  const remove = button("×", () => editor.rearrange((rules) => rules.splice(index, 1)), "Remove rule");
  const heading = row(element("b", {}, `${index + 1}`), name, move("↑", "Move up", index - 1), move("↓", "Move down", index + 1), remove);

  const action = row(
    choice("Class", classes.map(({ name }) => [name, name]), rule.class, (name) => change((rule) => (rule.class = name))),
    "takes",
    choice("Action", ACTIONS, rule.action ?? "assign", (action) => change((rule) => setAction(rule, action))),
  );
  if (rule.action === "first") {
    const order = (feature) => change((rule) => (rule.order_by = feature));
    action.append("by highest", choice("Order by", offered.map(named), rule.order_by ?? "area_px", order));
  }

  const thresholds = ["where", "check"].flatMap((part) =>
    Object.entries(rule[part] ?? {}).flatMap(([feature, bounds]) =>
      Object.keys(bounds).map((bound) => thresholdRow(editor, { index, part, feature, bound })),
    ),
  );
  const tally = element("span", { className: "note grow tally" });
  const card = element("section", { className: "rule", ariaLabel: `Rule ${index + 1}` }, heading, action);
  card.style.borderLeftColor = classes.find(({ name }) => name === rule.class).colour;
  if (rule.action === "fill-holes") {
    card.append(row(tally));
  } else {
    const drawnFrom = rule.from ?? sources;
    const boxes = sources.map((source) => {
      const toggled = sources.filter((each) => drawnFrom.includes(each) !== (each === source));
      return checkbox(SOURCES[source], drawnFrom.includes(source), () => change((rule) => (rule.from = toggled)), !toggled.length);
    });
    const fallBack = checkbox("only if none found yet", rule.fall_back, () => change((rule) => (rule.fall_back = !rule.fall_back)));
    const unused = offered.filter((feature) => Object.keys(rule.where?.[feature] ?? {}).length < 2);
    const add = choice("Add a condition", [["", "Add a condition"], ...unused.map(named)], "", (feature) =>
      change((rule) => addCondition(rule, feature)),
    );
    card.append(row("from", ...boxes, fallBack), ...thresholds.map(({ row }) => row), row(add, tally));
  }

  function refresh() {
    if (!name.matches(":focus")) name.value = editor.rules[index].name ?? "";
    const [matched, decided] = [editor.data.matched?.[index], editor.data.decided?.[index]];
    const matches = rule.action === "fill-holes" ? "" : `${matched?.toLocaleString("en")} matched, `;
    tally.textContent = decided === undefined ? "" : `${matches}decides ${decided.toFixed(2)} %`;
    for (const threshold of thresholds) threshold.refresh();
  }
  return { card, refresh };
}

function row(...children) {
  return element("div", { className: "row" }, ...children);
}

function checkbox(text, checked, onchange, disabled = false) {
  return element("label", {}, element("input", { type: "checkbox", checked: Boolean(checked), onchange, disabled }), text);
}

function setAction(rule, action) {
  rule.action = action;
  const unusable = { first: [], "fill-holes": ["check", "order_by", "where", "from", "fall_back"] }[action];
  for (const key of unusable ?? ["check", "order_by"]) delete rule[key];
}

/** A feature's first condition is "above 0". Its second bounds it on the other side. */
function addCondition(rule, feature) {
  const bounds = ((rule.where ??= {})[feature] ??= {});
  if ("above" in bounds) bounds.below = bounds.above + (Math.abs(bounds.above) || 1);
  else if ("below" in bounds) bounds.above = bounds.below - (Math.abs(bounds.below) || 1);
  else bounds.above = 0;
}
