// Fetches and keeps the tiles of pictures and of whole-number rasters.

const KEPT_BYTES = 256 * 2 ** 20;
const RETRY_MS = 1500;

/**
 * The tiles of one image size. `onLoad` is called as each arrives, `onMissing` if the server has forgotten one, and
 * `onUnreadable` with the reason if it cannot read one.
 */
export class Tiles {
  #tiles = new Map(); // In order of last use.
  #bytes = 0;

  constructor({ width, height, tile_px, top_level }, listeners) {
    Object.assign(this, { width, height, size: tile_px, topLevel: top_level }, listeners);
  }

  /** The coarsest level that still has a sample for each screen pixel. */
  levelFor(screenPixelsPerPixel) {
    return Math.min(this.topLevel, Math.max(0, Math.floor(-Math.log2(screenPixelsPerPixel))));
  }

  /** The tiles that meet `box`. One that has not arrived has no `content`, and is asked for if `fetching`. */
  covering(url, kind, level, box, fetching = true) {
    const step = 2 ** level;
    const span = this.size * step;
    const found = [];
    for (let row = Math.max(0, Math.floor(box.top / span)); row * span < Math.min(box.bottom, this.height); row++) {
      for (let column = Math.max(0, Math.floor(box.left / span)); column * span < Math.min(box.right, this.width); column++) {
        const address = `${url}/${kind}/${level}/${column}/${row}`;
        let tile = this.#tiles.get(address);
        if (!tile) {
          const [left, top] = [column * span, row * span];
          const columns = Math.ceil(Math.min(span, this.width - left) / step);
          const rows = Math.ceil(Math.min(span, this.height - top) / step);
          tile = { left, top, columns, rows, step };
          if (fetching) this.#fetch(address, kind, tile);
        } else {
          this.#tiles.delete(address);
          this.#tiles.set(address, tile);
        }
        found.push(tile);
      }
    }
    return found;
  }

  async #fetch(address, kind, tile) {
    this.#tiles.set(address, tile);
    try {
      const response = await fetch(address);
      if (response.status === 404) this.onMissing();
      if (response.status === 422) this.onUnreadable(await response.text());
      if (!response.ok) throw new Error(response.statusText);
      if (kind === "picture") {
        tile.content = await createImageBitmap(await response.blob());
      } else {
        const bytes = await response.arrayBuffer();
        tile.content = bytes.byteLength === tile.columns * tile.rows ? new Uint8Array(bytes) : new Uint32Array(bytes);
      }
      this.#bytes += 4 * tile.columns * tile.rows;
      this.#forgetOldest();
    } catch {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      this.#tiles.delete(address);
    }
    this.onLoad();
  }

  #forgetOldest() {
    for (const [address, tile] of this.#tiles) {
      if (this.#bytes <= KEPT_BYTES) return;
      if (!tile.content) continue;
      this.#tiles.delete(address);
      this.#bytes -= 4 * tile.columns * tile.rows;
    }
  }
}
