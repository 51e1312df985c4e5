// Hosts a page's own controls. A panel is a module in ../panels:
//
//   export default function mount(root, viewer) {
//     ...build controls inside `root`, once...
//     return function update(data) { ...called with `Panel.data` after every rerun... };
//   }
//
// `viewer` offers:
//   recolour(layerName, table, palette?)  Colour a layer at the next frame; table[raster value] is a palette index.
//   setShapes(shapes)                     Draw shapes, such as {kind: "Circle", centre: [x, y], radius_px, colour}.
//   send(name, value)                     Call Python's `on_event` with ViewerEvent(tool=name, value=value).
//   onClick(({x, y, valueOf}) => ...)     A click on the image; valueOf(layerName) is that layer's value there.
//   isSettled()                           Whether Python has handled all that was sent. Until it has, `data` is
//                                         older than the controls, so do not set them from it.

import { element } from "./elements.js";

export class PanelHost {
  element = element("div", { className: "panel" });
  shapes = [];
  isLoading = false;
  #script;
  #update;
  #onClick;

  constructor(viewer) {
    this.viewer = viewer;
  }

  async update() {
    const script = this.viewer.data.panel?.script;
    if (script !== this.#script) {
      [this.#script, this.#update, this.#onClick, this.shapes] = [script, null, null, []];
      this.element.replaceChildren();
      for (const layer of this.viewer.layers) layer.recolour(layer.spec.table);
      this.isLoading = Boolean(script);
      const module = script && (await import(`../panels/${script}`));
      if (!script || script !== this.#script) return;
      this.#update = module.default(this.element, this.#offered());
      this.isLoading = false;
    }
    this.#update?.(this.viewer.data.panel.data);
    this.viewer.redraw();
  }

  clicked([x, y], screen) {
    this.#onClick?.({ x, y, valueOf: (name) => this.#layer(name)?.valueAtScreen(...screen) });
  }

  #layer(name) {
    return this.viewer.layers.find(({ spec }) => spec.name === name);
  }

  #offered() {
    const { viewer } = this;
    return {
      recolour: (name, table, palette) => (this.#layer(name)?.recolour(table, palette), viewer.redraw()),
      setShapes: (shapes) => ((this.shapes = shapes), viewer.redraw()),
      send: (tool, value) => viewer.send({ tool, value }),
      onClick: (listener) => (this.#onClick = listener),
      isSettled: () => viewer.outbox.isEmpty,
    };
  }
}
