// The tools, the layer switches and the zoom buttons, and their keyboard shortcuts.

import { element } from "./elements.js";

const MOVE = { name: null, label: "Move", gesture: null, shortcut: "v", hint: "Drag to pan and scroll to zoom. With any tool, hold Space to pan.", enabled: true };

export class Toolbar {
  element = element("div", { className: "toolbar", role: "toolbar" });
  brushScreenPx = 24;
  #toolName = null;
  #shown = new Map(); // What the user switched, by layer name.
  #shortcuts = new Map();
  #built = "";
  #askedTool = null;

  constructor(viewer) {
    this.viewer = viewer;
  }

  get tool() {
    return this.viewer.data.tools.find(({ name, enabled }) => enabled && name === this.#toolName);
  }

  isShown(layer) {
    return this.#shown.get(layer.name) ?? layer.visible;
  }

  update() {
    const { tools, layers, active_tool } = this.viewer.data;
    if (active_tool !== this.#askedTool) this.#toolName = this.#askedTool = active_tool;
    const switches = layers.filter((layer, i) => layers.findIndex(({ name }) => name === layer.name) === i);
    // Rebuilding at every rerun would swallow a click that is under way.
    const state = JSON.stringify([tools, this.#toolName, switches.map((layer) => [layer.name, this.isShown(layer)])]);
    if (state === this.#built) return;
    this.#built = state;

    this.#shortcuts.clear();
    const drawing = tools.filter(({ gesture }) => gesture !== "button");
    const commands = tools.filter(({ gesture }) => gesture === "button");
    const zoom = (label, ariaLabel, shortcut, change) =>
      Object.assign(this.#button({ label, hint: ariaLabel, shortcut }, () => this.viewer.move(change)), { ariaLabel });
    const groups = [
      (drawing.length ? [MOVE, ...drawing] : []).map((tool) =>
        this.#button(tool, () => this.choose(tool.name), tool.name === (this.tool?.name ?? null)),
      ),
      this.tool?.gesture === "brush" ? [this.#brushSlider()] : [],
      commands.map((tool) => this.#button(tool, () => this.viewer.send({ tool: tool.name }))),
      switches.map((layer) =>
        this.#button({ label: layer.name, hint: "Show or hide.", shortcut: layer.shortcut }, () => this.#flip(layer), this.isShown(layer)),
      ),
      [
        zoom("−", "Zoom out", "-", (view) => view.zoomBy(1 / 1.5)),
        zoom("+", "Zoom in", "+", (view) => view.zoomBy(1.5)),
        zoom("1:1", "Actual pixels", "1", (view) => view.zoomBy(1 / view.scale)),
        zoom("Fit", "Fit", "0", (view) => view.fit()),
      ],
    ];
    const classNames = ["tools", "brush", "commands", "switches", "zoom"];
    this.element.replaceChildren(...groups.map((group, i) => element("div", { className: classNames[i] }, ...group)));
  }

  choose(toolName) {
    this.#toolName = toolName;
    this.viewer.gestures.cancel();
    this.update();
  }

  /** Run the shortcut that a key press stands for. Returns whether there is one. */
  press({ key, ctrlKey, metaKey, shiftKey, altKey }) {
    const prefix = ctrlKey || metaKey ? (shiftKey ? "ctrl+shift+" : "ctrl+") : "";
    const action = !altKey && this.#shortcuts.get(prefix + key.toLowerCase());
    if (action) action();
    return Boolean(action);
  }

  #flip(layer) {
    this.#shown.set(layer.name, !this.isShown(layer));
    this.update();
    this.viewer.redraw();
  }

  #button({ label, hint, shortcut, enabled = true }, onclick, isPressed) {
    // A shortcut works even while its button is off: the server may be about to turn it on, as with a quick undo.
    if (shortcut) this.#shortcuts.set(shortcut, onclick);
    const keys = shortcut && `(${shortcut.replace(/\b\w/g, (letter) => letter.toUpperCase())})`;
    const title = [hint, keys].filter(Boolean).join(" ");
    const button = element("button", { type: "button", title, disabled: !enabled, onclick }, label);
    if (isPressed !== undefined) button.ariaPressed = isPressed;
    return button;
  }

  #brushSlider() {
    const oninput = ({ target }) => (this.brushScreenPx = target.valueAsNumber);
    return element("input", { type: "range", min: 2, max: 120, value: this.brushScreenPx, ariaLabel: "Brush size", title: "Brush size", oninput });
  }
}
