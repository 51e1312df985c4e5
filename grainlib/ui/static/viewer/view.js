// Which part of the image is on screen. Image positions here put pixel (0, 0) between 0 and 1.

const MAX_SCALE = 32;

export class View {
  centreX = 0;
  centreY = 0;
  scale = 1; // Screen pixels for each image pixel.
  fitted = true; // Until the user moves it, the view follows the window's size.
  screen = { width: 1, height: 1 };
  image = { width: 1, height: 1 };

  get fitScale() {
    return Math.min(this.screen.width / this.image.width, this.screen.height / this.image.height);
  }

  /** The part of the image plane that is on screen. */
  get box() {
    const [left, top] = this.toImage(0, 0);
    const [right, bottom] = this.toImage(this.screen.width, this.screen.height);
    return { left, top, right, bottom };
  }

  toImage(x, y) {
    return [
      this.centreX + (x - this.screen.width / 2) / this.scale,
      this.centreY + (y - this.screen.height / 2) / this.scale,
    ];
  }

  toScreen(x, y) {
    return [
      (x - this.centreX) * this.scale + this.screen.width / 2,
      (y - this.centreY) * this.scale + this.screen.height / 2,
    ];
  }

  fit() {
    this.moveTo(this.image.width / 2, this.image.height / 2, this.fitScale);
    this.fitted = true;
  }

  moveTo(x, y, scale = this.scale) {
    this.centreX = clamp(x, 0, this.image.width);
    this.centreY = clamp(y, 0, this.image.height);
    this.scale = scale;
    this.fitted = false;
  }

  panBy(screenX, screenY) {
    this.moveTo(this.centreX - screenX / this.scale, this.centreY - screenY / this.scale);
  }

  /** Zoom, keeping the same place under the screen point (x, y). */
  zoomBy(factor, x = this.screen.width / 2, y = this.screen.height / 2) {
    const smallest = Math.min(this.fitScale, 1);
    const scale = clamp(this.scale * factor, smallest, MAX_SCALE);
    if (scale === this.fitScale) return this.fit();
    const [imageX, imageY] = this.toImage(x, y);
    const kept = this.scale / scale;
    this.moveTo(imageX + (this.centreX - imageX) * kept, imageY + (this.centreY - imageY) * kept, scale);
  }
}

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
