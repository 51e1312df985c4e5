// Draws the picture, vector shapes and the scale bar.

const HALO = "#000000a0"; // Under every line, so that it shows on bright and dark metal alike.
const FONT = '600 14px "Source Sans", sans-serif';

/** Returns whether any picture is on screen, and whether it is there in full detail. */
export function drawPicture(context, view, tiles, url) {
  const density = window.devicePixelRatio;
  const level = tiles.levelFor(view.scale * density);
  const wanted = tiles.covering(url, "picture", level, view.box, false);
  const isComplete = wanted.every((tile) => tile.content);
  const found = [];
  if (!isComplete) {
    for (let coarser = tiles.topLevel; coarser > level; coarser--) {
      found.push(...tiles.covering(url, "picture", coarser, view.box, coarser === tiles.topLevel));
    }
  }
  found.push(...tiles.covering(url, "picture", level, view.box));

  const toDevice = (x, y) => view.toScreen(x, y).map((position) => Math.round(position * density));
  context.imageSmoothingEnabled = view.scale < 3; // Closer than that, show the pixels as they are.
  const arrived = found.filter((tile) => tile.content);
  for (const tile of arrived) {
    const width = Math.min(tile.columns * tile.step, view.image.width - tile.left);
    const height = Math.min(tile.rows * tile.step, view.image.height - tile.top);
    const [left, top] = toDevice(tile.left, tile.top);
    const [right, bottom] = toDevice(tile.left + width, tile.top + height);
    context.drawImage(tile.content, 0, 0, width / tile.step, height / tile.step, left, top, right - left, bottom - top);
  }
  return { isShown: arrived.length > 0, isComplete };
}

const SYMBOLS = {
  dot: (path, x, y) => (path.moveTo(x + 3.5, y), path.arc(x, y, 3.5, 0, 7)),
  ring: (path, x, y) => (path.moveTo(x + 22, y), path.arc(x, y, 22, 0, 7)),
  square: (path, x, y) => path.rect(x - 3.5, y - 3.5, 7, 7),
  triangle: (path, x, y) => (path.moveTo(x, y - 6), path.lineTo(x + 5, y + 4), path.lineTo(x - 5, y + 4), path.closePath()),
  cross: (path, x, y) => (path.moveTo(x - 5, y), path.lineTo(x + 5, y), path.moveTo(x, y - 5), path.lineTo(x, y + 5)),
};

export function drawShape(context, view, shape) {
  const toScreen = ([x, y]) => view.toScreen(x + 0.5, y + 0.5);
  if (shape.kind === "Text") return drawText(context, shape, ...toScreen(shape.at));

  const path = new Path2D();
  if (shape.kind === "Circle") path.arc(...toScreen(shape.centre), shape.radius_px * view.scale, 0, 2 * Math.PI);
  if (shape.kind === "Marks") for (const point of shape.points) SYMBOLS[shape.symbol](path, ...toScreen(point));
  if (shape.kind === "Path") for (const point of shape.points) path.lineTo(...toScreen(point));
  if (shape.closed) path.closePath();

  const stroke = (colour, width) => {
    Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round" });
    context.stroke(path);
  };
  const fill = (colour) => ((context.fillStyle = colour), context.fill(path));
  if (shape.width_px) return stroke(shape.colour, shape.width_px * view.scale);
  if (["dot", "square", "triangle"].includes(shape.symbol)) return stroke(HALO, 2.5), fill(shape.colour);
  if (shape.fill) fill(shape.fill);
  stroke(HALO, 4);
  stroke(shape.colour, 2);
}

function drawText(context, { text, colour, above_px = 0 }, x, y) {
  Object.assign(context, { font: FONT, textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  Object.assign(context, { strokeStyle: "#000000", lineWidth: 3.5, fillStyle: colour });
  context.strokeText(text, x, y - above_px);
  context.fillText(text, x, y - above_px);
}

/** A round length of up to 150 screen pixels: its text and its width. */
export function scaleBar(view, umPerPx) {
  const perScreenPixel = (umPerPx ?? 1) / view.scale;
  const decade = 10 ** Math.floor(Math.log10(150 * perScreenPixel));
  const length = decade * [5, 2, 1].find((multiple) => multiple * decade <= 150.001 * perScreenPixel);
  const [divisor, unit] = !umPerPx ? [1, "px"] : length >= 1000 ? [1000, "mm"] : length < 1 ? [0.001, "nm"] : [1, "µm"];
  return { text: `${Number((length / divisor).toPrecision(3))} ${unit}`, width: length / perScreenPixel };
}
