// Colours whole-number rasters. All work is at screen resolution, so its cost does not depend on the image's size
// and outlines stay one pixel wide at any zoom.

const OUTSIDE = 0xffffffff;

/** `#rrggbb[aa]` as one pixel of an ImageData; clear for null. */
function pixelOf(colour) {
  if (!colour) return 0;
  const bytes = colour.slice(1).padEnd(8, "f").match(/../g).map((pair) => parseInt(pair, 16));
  return new Uint32Array(Uint8Array.from(bytes).buffer)[0];
}

// Beside each outline. Without it, one that follows no dark boundary is lost on bright metal: the very one to look at.
const SHADOW = pixelOf("#2a200078");

export class Layer {
  canvas = document.createElement("canvas");
  #values = new Uint32Array(); // The raster value under each screen pixel.
  #sampled = ""; // What #values was taken from.
  #complete = null; // The last raster and level whose tiles had all arrived.
  #painted = false;

  update(spec) {
    if (JSON.stringify(spec) === JSON.stringify(this.spec)) return;
    this.spec = spec;
    this.recolour(spec.table, spec.palette);
  }

  recolour(table, palette = this.spec.palette) {
    const pixels = Uint32Array.from(palette, pixelOf);
    this.colours = table ? Uint32Array.from(table, (index) => pixels[index] ?? 0) : pixels;
    this.#painted = false;
  }

  valueAtScreen(x, y) {
    const value = this.#values[Math.floor(y) * this.canvas.width + Math.floor(x)];
    return value === OUTSIDE ? undefined : value;
  }

  /** Bring the canvas up to date. Returns whether it shows the wanted raster in full detail. */
  draw(view, tiles) {
    const wanted = { url: this.spec.raster, level: tiles.levelFor(view.scale) };
    let found = tiles.covering(wanted.url, "values", wanted.level, view.box);
    const isComplete = found.every((tile) => tile.content);
    if (isComplete) this.#complete = wanted;
    // Until then, the previous state or coarser detail is better than a flicker.
    const shown = this.#complete ?? wanted;
    if (!isComplete) found = tiles.covering(shown.url, "values", shown.level, view.box, false);
    found = found.filter((tile) => tile.content);

    const source = JSON.stringify([shown, found.length, view.box, view.screen]);
    if (source !== this.#sampled) {
      this.#sample(view, found);
      this.#sampled = source;
      this.#painted = false;
    }
    if (!this.#painted) this.#paint();
    return isComplete;
  }

  #sample(view, tiles) {
    const { width, height } = view.screen;
    if (this.canvas.width !== width || this.canvas.height !== height || !this.image) {
      Object.assign(this.canvas, { width, height });
      this.#values = new Uint32Array(width * height);
      this.image = new ImageData(width, height);
    }
    const values = this.#values.fill(OUTSIDE);
    const { left, top } = view.box;
    // For each screen column or row on a tile, the tile's column or row.
    const lookUp = (origin, tileOrigin, samples, step, imageEnd, screenEnd) => {
      const end = Math.min(tileOrigin + samples * step, imageEnd);
      const first = Math.max(0, Math.ceil((tileOrigin - origin) * view.scale - 0.5));
      const last = Math.min(screenEnd, Math.ceil((end - origin) * view.scale - 0.5));
      const indices = Int32Array.from({ length: Math.max(0, last - first) }, (_, i) =>
        Math.min(samples - 1, (origin + (first + i + 0.5) / view.scale - tileOrigin) / step),
      );
      return [first, indices];
    };
    for (const tile of tiles) {
      const [firstX, columns] = lookUp(left, tile.left, tile.columns, tile.step, view.image.width, width);
      const [firstY, rows] = lookUp(top, tile.top, tile.rows, tile.step, view.image.height, height);
      const content = tile.content;
      for (let y = 0; y < rows.length; y++) {
        const from = rows[y] * tile.columns;
        const to = (firstY + y) * width + firstX;
        for (let x = 0; x < columns.length; x++) values[to + x] = content[from + columns[x]];
      }
    }
  }

  #paint() {
    const { width, height } = this.canvas;
    const [values, colours] = [this.#values, this.colours];
    const pixels = new Uint32Array(this.image.data.buffer);
    for (let i = 0; i < values.length; i++) pixels[i] = values[i] < colours.length ? colours[values[i]] : 0;

    const outline = pixelOf(this.spec.outline);
    if (outline) {
      // In place: each pixel is compared only with ones that are yet to be visited.
      const compared = this.spec.outline_by_colour ? pixels : values;
      for (let y = 0; y < height - 1; y++) {
        for (let i = y * width, end = i + width - 1; i < end; i++) {
          if (compared[i] === compared[i + 1] && compared[i] === compared[i + width]) continue;
          if (values[i] === OUTSIDE || values[i + 1] === OUTSIDE || values[i + width] === OUTSIDE) continue;
          pixels[i] = outline;
          if (i > end - width + 1 && pixels[i - 1] !== outline) pixels[i - 1] = SHADOW;
          if (y > 0 && pixels[i - width] !== outline) pixels[i - width] = SHADOW;
        }
      }
    }
    this.canvas.getContext("2d").putImageData(this.image, 0, 0);
    this.#painted = true;
  }
}
