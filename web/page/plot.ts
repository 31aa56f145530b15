/** Draws places on a canvas, with longitude across and latitude up. */

import type { Places } from "./messages.js";

const MARGIN = 16;
/** Steps of the golden angle give near numbers hues that are far apart. */
const HUE_STEP = 137.5;

function range(degrees: Float64Array, axis: number): { middle: number; span: number } {
  let [least, most] = [Infinity, -Infinity];
  for (let at = axis; at < degrees.length; at += 2) {
    const value = degrees[at] ?? 0;
    [least, most] = [Math.min(least, value), Math.max(most, value)];
  }
  return { middle: (least + most) / 2, span: Math.max(most - least, 1e-9) };
}

export function plot(canvas: HTMLCanvasElement, { degrees, colours }: Places): void {
  const { width, height } = canvas;
  const [latitudes, longitudes] = [range(degrees, 0), range(degrees, 1)];
  // A degree of longitude is shorter away from the equator.
  const narrowing = Math.max(Math.cos((latitudes.middle * Math.PI) / 180), 0.1);
  const scale = Math.min(
    (width - 2 * MARGIN) / (narrowing * longitudes.span),
    (height - 2 * MARGIN) / latitudes.span,
  );
  const size = Math.max(2, Math.min(8, 400 / Math.sqrt(colours.length)));
  // Filling one path for each colour keeps a million places quick. Those without a match lie below.
  const paths = new Map<string, Path2D>([["#8886", new Path2D()]]);
  const drawn = new Set<string>();
  colours.forEach((colour, row) => {
    const x = Math.round(
      width / 2 + ((degrees[2 * row + 1] ?? 0) - longitudes.middle) * scale * narrowing,
    );
    const y = Math.round(height / 2 - ((degrees[2 * row] ?? 0) - latitudes.middle) * scale);
    const style =
      colour < 0 ? "#8886" : `hsl(${Math.round((15 + colour * HUE_STEP) % 360)} 75% 48%)`;
    if (drawn.has(`${x} ${y} ${colour < 0}`)) return;
    drawn.add(`${x} ${y} ${colour < 0}`);
    const path = paths.get(style) ?? new Path2D();
    path.rect(x - size / 2, y - size / 2, size, size);
    paths.set(style, path);
  });
  const context = canvas.getContext("2d");
  if (!context) return;
  context.clearRect(0, 0, width, height);
  for (const [style, path] of paths) {
    context.fillStyle = style;
    context.fill(path);
  }
}
