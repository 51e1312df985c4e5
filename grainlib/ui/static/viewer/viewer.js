// The component's entry. Streamlit calls it again at every rerun, so each mount keeps its Viewer.

import { drawPicture, drawShape, scaleBar } from "./drawing.js";
import { element, swatch } from "./elements.js";
import { Gestures } from "./gestures.js";
import { Layer } from "./layers.js";
import { outboxFor } from "./outbox.js";
import { PanelHost } from "./panel.js";
import { Tiles } from "./tiles.js";
import { Toolbar } from "./toolbar.js";
import { View } from "./view.js";

const PROBLEM_SHOWN_MS = 8000;
const mounted = new Map();
let lastTouched = null; // Of several viewers, the one that shortcuts go to.

export default function render({ data, parentElement, setStateValue }) {
  if (!mounted.has(parentElement)) mounted.set(parentElement, new Viewer(parentElement));
  mounted.get(parentElement).update(JSON.parse(new TextDecoder().decode(data)), (batch) => setStateValue("batch", batch));
  return () => {
    mounted.get(parentElement)?.close();
    mounted.delete(parentElement);
  };
}

class Viewer {
  view = new View();
  layers = [];
  isSpaceHeld = false;
  toolbar = new Toolbar(this);
  panel = new PanelHost(this);
  #picture = element("canvas");
  #overlays = element("div");
  #shapes = element("canvas");
  #legend = element("div", { className: "legend" });
  #scaleBar = element("div", { className: "scale-bar" });
  #hint = element("div", { className: "hint" });
  #problem = element("div", { className: "problem", role: "alert" });
  #stage = element("div", { className: "stage", tabIndex: 0, role: "img", ariaLabel: "Micrograph" });
  #root = element("div", { className: "viewer" }, this.toolbar.element, this.#stage, this.panel.element);
  #closed = new AbortController();
  #resizes = new ResizeObserver(() => this.#resize());
  #frame = 0;
  #pictureDrawn = "";
  #pictureState;
  #problemTimer;
  #askedAt = 0;

  constructor(parent) {
    // Captions keep to the top, clear of the bars that microscopes burn in at the bottom.
    const notes = element("div", { className: "notes" }, this.#legend, this.#hint);
    this.#stage.append(this.#picture, this.#overlays, this.#shapes, notes, this.#scaleBar, this.#problem);
    this.gestures = new Gestures(this, this.#stage);
    this.#root.viewer = this; // For browser tests.
    this.#root.addEventListener("pointerenter", () => (lastTouched = this));
    parent.append(this.#root);
    this.#resizes.observe(this.#stage);
    const { signal } = this.#closed;
    window.addEventListener("keydown", (event) => this.#keyDown(event), { signal });
    window.addEventListener("keyup", ({ key }) => key === " " && (this.isSpaceHeld = false), { signal });
    window.addEventListener("blur", () => (this.isSpaceHeld = false), { signal });
    lastTouched = this;
  }

  close() {
    this.#closed.abort();
    this.#resizes.disconnect();
    this.outbox.disconnect();
    cancelAnimationFrame(this.#frame);
    this.#root.remove();
  }

  update(data, transmit) {
    const before = this.data;
    this.data = data;
    this.outbox = outboxFor(data.key);
    this.outbox.connect(data, transmit);

    const side = data.panel?.side_width_px;
    this.#root.classList.toggle("side-panel", Boolean(side));
    this.#root.style.setProperty("--panel-width", `${side}px`);
    this.#root.style.setProperty("--stage-height", `${data.height_px}px`);
    if (data.width !== before?.width || data.height !== before?.height) {
      this.view.image = { width: data.width, height: data.height };
      this.view.fitted = true;
      this.tiles = new Tiles(data, {
        onLoad: () => this.#tileArrived(),
        onMissing: () => this.#askAgain(),
        onUnreadable: (reason) => this.#showProblem(reason),
      });
      this.#resize();
    }
    if (data.picture !== before?.picture) {
      this.layers = []; // Never show one field's outlines on another.
      this.gestures.cancel();
    }
    this.layers = data.layers.map((spec, i) => {
      const layer = this.layers[i]?.spec.name === spec.name ? this.layers[i] : new Layer();
      layer.update(spec);
      return layer;
    });
    this.#overlays.replaceChildren(...this.layers.map(({ canvas }) => canvas));

    if (data.focus && String(data.focus) !== String(before?.focus)) {
      this.move((view) => view.moveTo(data.focus[0] + 0.5, data.focus[1] + 0.5, Math.max(view.scale, view.fitScale * 2, 1.5)));
    }
    if (before && data.problems.count > before.problems.count) this.#showProblem(data.problems.latest[0]);
    this.toolbar.update();
    this.panel.update();
    this.redraw();
  }

  send(event) {
    this.#problem.textContent = "";
    this.outbox.add(this.data.picture, event);
    this.redraw();
  }

  /** Change the view, and that of every linked viewer. */
  move(change) {
    change(this.view);
    const { centreX, centreY, scale, fitted } = this.view;
    for (const other of mounted.values()) {
      if (other !== this && !(this.data.link && other.data?.link === this.data.link)) continue;
      Object.assign(other.view, { centreX, centreY, scale, fitted });
      other.redraw();
    }
  }

  redraw() {
    this.#root.ariaBusy = true;
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  #resize() {
    this.view.screen = { width: Math.max(1, this.#stage.clientWidth), height: Math.max(1, this.#stage.clientHeight) };
    if (this.view.fitted) this.view.fit();
    this.redraw();
  }

  #tileArrived() {
    if (this.#closed.signal.aborted) return;
    if (!this.#pictureState?.isComplete) this.#pictureDrawn = "";
    this.redraw();
  }

  /** A rerun publishes the page's rasters again. */
  #askAgain() {
    if (this.#closed.signal.aborted || Date.now() - this.#askedAt < 1000) return;
    this.#askedAt = Date.now();
    this.outbox.flush();
  }

  #draw() {
    const { view, data } = this;
    const density = window.devicePixelRatio;
    const cleared = (canvas) => {
      const [width, height] = [Math.round(view.screen.width * density), Math.round(view.screen.height * density)];
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      const context = canvas.getContext("2d");
      context.reset();
      return context;
    };

    const picture = JSON.stringify([data.picture, view.box, density]);
    if (picture !== this.#pictureDrawn) this.#pictureState = drawPicture(cleared(this.#picture), view, this.tiles, data.picture);
    this.#pictureDrawn = picture;

    const shown = this.layers.filter(({ spec }) => this.toolbar.isShown(spec));
    for (const layer of this.layers) layer.canvas.hidden = !(this.#pictureState.isShown && shown.includes(layer));
    const layersComplete = shown.map((layer) => layer.draw(view, this.tiles)).every(Boolean);

    const context = cleared(this.#shapes);
    context.scale(density, density);
    for (const shape of [...data.shapes, ...this.panel.shapes, ...this.gestures.draft]) drawShape(context, view, shape);

    this.#drawCaptions(shown);
    this.#root.dataset.hasPicture = this.#pictureState.isShown;
    this.#root.ariaBusy = !(this.#pictureState.isComplete && layersComplete && this.outbox.isEmpty && !this.panel.isLoading);
  }

  #drawCaptions(shownLayers) {
    const bar = scaleBar(this.view, this.data.um_per_px);
    this.#scaleBar.textContent = bar.text;
    this.#scaleBar.style.setProperty("--length", `${bar.width}px`);
    const entries = Object.entries(Object.assign({}, ...shownLayers.map(({ spec }) => spec.legend), this.data.legend));
    this.#legend.replaceChildren(...entries.map(([words, colour]) => element("span", {}, swatch(colour), words)));
    this.#hint.textContent = this.toolbar.tool?.hint ?? "";
    this.#stage.classList.toggle("drawing", Boolean(this.toolbar.tool));
  }

  #showProblem(message) {
    this.#problem.textContent = message;
    clearTimeout(this.#problemTimer);
    this.#problemTimer = setTimeout(() => (this.#problem.textContent = ""), PROBLEM_SHOWN_MS);
  }

  #keyDown(event) {
    const target = event.composedPath()[0];
    const isTyping = target.matches?.("textarea, select, [contenteditable], input:not([type=range], [type=radio], [type=checkbox])");
    const isCovered = document.querySelector("[role=dialog]") || !this.#stage.clientWidth;
    if (isTyping || isCovered || (lastTouched !== this && !lastTouched.#closed.signal.aborted)) return;
    if (event.key === " " && (target === this.#stage || this.#stage.matches(":hover"))) this.isSpaceHeld = true;
    else if (event.key === "Escape") return this.gestures.cancel() || this.toolbar.choose(null);
    else if (event.key === "Enter") return this.gestures.closePolygon();
    else if (!this.toolbar.press(event)) return;
    event.preventDefault();
  }
}
