// Turns the pointer into pan, zoom and the active tool's gesture.

import { clamp } from "./view.js";

const CLICK_SLOP_PX = 4;
const DRAFT = "#ffffff";

export class Gestures {
  #points = []; // Of the gesture under way.
  #press = null;
  #cursor = null;

  constructor(viewer, stage) {
    this.viewer = viewer;
    const at = (event) => {
      const { left, top } = stage.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    };
    stage.addEventListener("pointerdown", (event) => {
      stage.setPointerCapture(event.pointerId);
      stage.focus({ preventScroll: true });
      this.#down(at(event), event.button !== 0 || viewer.isSpaceHeld);
    });
    stage.addEventListener("pointermove", (event) => this.#move(at(event)));
    stage.addEventListener("pointerup", (event) => this.#up(at(event)));
    stage.addEventListener("pointercancel", () => this.cancel());
    stage.addEventListener("pointerleave", () => ((this.#cursor = null), viewer.redraw()));
    stage.addEventListener("contextmenu", (event) => event.preventDefault());
    stage.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      viewer.move((view) => view.zoomBy(Math.exp(-clamp(pixels, -300, 300) / 400), ...at(event)));
    }, { passive: false });
  }

  get #gesture() {
    return this.viewer.toolbar.tool?.gesture;
  }

  get #brushRadius() {
    return Math.max(0.5, this.viewer.toolbar.brushScreenPx / 2 / this.viewer.view.scale);
  }

  /** The shapes that show the gesture under way. */
  get draft() {
    const [gesture, points] = [this.#gesture, this.#points];
    if (gesture === "brush") {
      const stroke = { kind: "Path", points: [...points, ...points.slice(-1)], colour: `${DRAFT}80`, width_px: 2 * this.#brushRadius };
      return this.#cursor ? [stroke, { kind: "Circle", centre: this.#cursor, radius_px: this.#brushRadius, colour: DRAFT }] : [];
    }
    if (!points.length) return [];
    const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
    if (gesture === "box") return [{ kind: "Path", points: [[x0, y0], [x1, y0], [x1, y1], [x0, y1]], colour: DRAFT, closed: true }];
    if (gesture === "polygon") {
      const corners = { kind: "Marks", points, colour: DRAFT, symbol: "square" };
      return [{ kind: "Path", points: [...points, this.#cursor ?? points[0]], colour: DRAFT, fill: `${DRAFT}30` }, corners];
    }
    return [{ kind: "Path", points, colour: DRAFT }];
  }

  /** Drop the gesture under way. Returns whether there was one. */
  cancel() {
    const hadOne = this.#points.length > 0;
    [this.#points, this.#press] = [[], null];
    this.viewer.redraw();
    return hadOne;
  }

  closePolygon() {
    if (this.#gesture === "polygon" && this.#points.length >= 3) this.#finish();
  }

  #toPoint(screen, margin = 1) {
    const { view } = this.viewer;
    const [x, y] = view.toImage(...screen);
    return [clamp(x - 0.5, -margin, view.image.width - 1 + margin), clamp(y - 0.5, -margin, view.image.height - 1 + margin)];
  }

  #down(screen, forcePan) {
    const draws = !forcePan && ["stroke", "brush", "line", "box"].includes(this.#gesture);
    this.#press = { start: screen, last: screen, draws, forcePan, moved: false };
    if (draws) this.#points = [this.#toPoint(screen)];
    this.viewer.redraw();
  }

  #move(screen) {
    this.#cursor = this.#toPoint(screen);
    const press = this.#press;
    if (press && (press.moved ||= distance(screen, press.start) > CLICK_SLOP_PX)) {
      if (!press.draws) this.viewer.move((view) => view.panBy(screen[0] - press.last[0], screen[1] - press.last[1]));
      else if (["line", "box"].includes(this.#gesture)) this.#points[1] = this.#cursor;
      else this.#points.push(this.#cursor);
      press.last = screen;
    }
    if (this.#points.length || this.#gesture === "brush") this.viewer.redraw();
  }

  #up(screen) {
    const press = this.#press;
    this.#press = null;
    if (!press || press.forcePan) return;
    if (press.draws) return press.moved || ["stroke", "brush"].includes(this.#gesture) ? this.#finish() : this.cancel();
    if (press.moved) return;
    if (this.#gesture === "polygon") return this.#addCorner(screen);

    const { view } = this.viewer;
    const [x, y] = view.toImage(...screen);
    if (x < 0 || y < 0 || x >= view.image.width || y >= view.image.height) return;
    const point = this.#toPoint(screen, 0);
    this.viewer.panel.clicked(point, screen);
    if (this.#gesture === "click") this.viewer.send({ tool: this.viewer.toolbar.tool.name, points: [point] });
  }

  /** A click on the first corner closes the polygon, and so does a second click on the last. */
  #addCorner(screen) {
    const isNear = (point) => point && distance(this.viewer.view.toScreen(point[0] + 0.5, point[1] + 0.5), screen) < 8;
    if (isNear(this.#points[0]) || isNear(this.#points.at(-1))) this.closePolygon();
    else this.#points.push(this.#toPoint(screen));
    this.viewer.redraw();
  }

  #finish() {
    const radius_px = this.#gesture === "brush" ? this.#brushRadius : 0;
    this.viewer.send({ tool: this.viewer.toolbar.tool.name, points: this.#points, radius_px });
    this.cancel();
  }
}

const distance = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);
