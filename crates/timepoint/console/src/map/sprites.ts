// The pictures of vehicles. Each is drawn once, and then copied.

import { type Lateness, SHAPES } from "../lateness";
import { colour, isDark } from "../theme";

export const FONT = '600 12px "Inter Variable", sans-serif';
const LONGEST_NAME = 8;

export interface Sprite {
  image: HTMLCanvasElement;
  width: number;
  height: number;
}

const drawn = new Map<string, Sprite>();
isDark.watch(() => drawn.clear());
document.fonts.addEventListener("loadingdone", () => drawn.clear());

/** With a route's name it is a label, and without it only the shape. */
export function sprite(lateness: Lateness, name?: string): Sprite {
  const key = name === undefined ? lateness : `${lateness} ${name}`;
  const found = drawn.get(key) ?? (name === undefined ? dot(lateness) : label(lateness, name));
  drawn.set(key, found);
  return found;
}

function paint(
  width: number,
  height: number,
  draw: (pen: CanvasRenderingContext2D) => void,
): Sprite {
  const image = document.createElement("canvas");
  [image.width, image.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = image.getContext("2d") as CanvasRenderingContext2D;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.strokeStyle = colour("surface");
  pen.lineWidth = 3;
  pen.lineJoin = "round";
  draw(pen);
  return { image, width, height };
}

function dot(lateness: Lateness): Sprite {
  return paint(16, 16, (pen) => {
    const shape = new Path2D(SHAPES[lateness]);
    pen.translate(8, 8);
    pen.fillStyle = colour(lateness);
    pen.stroke(shape);
    pen.fill(shape);
  });
}

const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;

export function textWidth(text: string): number {
  ruler.font = FONT;
  return Math.ceil(ruler.measureText(text).width);
}

function label(lateness: Lateness, name: string): Sprite {
  const text = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
  const width = textWidth(text) + 30;
  return paint(width, 24, (pen) => {
    pen.fillStyle = colour(lateness);
    pen.roundRect(2, 2, width - 4, 20, lateness === "on_time" ? 10 : 4);
    pen.stroke();
    pen.fill();
    pen.fillStyle = colour("surface");
    pen.font = FONT;
    pen.fillText(text, 20, 16.5);
    pen.translate(12, 12);
    pen.scale(0.75, 0.75);
    pen.fill(new Path2D(SHAPES[lateness]));
  });
}
