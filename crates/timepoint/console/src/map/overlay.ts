// Vehicles, stop names and a sketch, on a plain canvas over the map.
//
// In a MapLibre layer, each move would have the whole fleet cut into tiles again, and names would
// need fonts from the street server.

import { type Map as MapLibre, MercatorCoordinate } from "maplibre-gl";
import { LATENESSES, lateness } from "../lateness";
import type { Network, Place, Stop } from "../server/network";
import type { Vehicle } from "../server/vehicles";
import { colour } from "../theme";
import { type Focus, sketch } from "./focus";
import { FONT, type Sprite, sprite, textWidth } from "./sprites";

const GLIDE_MS = 900;
/** With less room than this for each vehicle in view, they lose their labels and do not glide. */
const LABEL_AREA_PX = 7000;
/** With this many times as many, those that are on time shrink so as not to hide the others. */
const PACKED = 4;
/** With more stops than this in view, only hubs are named; with as many vehicles, none. */
const NAMED_STOPS = 90;
const NAMED_HUBS = 8;
/** With more vehicles than this in view, they are not drawn again until a drag or a zoom ends. */
const CROWD = 500;
const REACH_PX = 18;
const TILE_PX = 512;

interface Point {
  x: number;
  y: number;
}

interface Marker {
  vehicle: Vehicle;
  from: Point;
  to: Point;
  movedAt: number;
}

const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const projected = (place: Place): Point => MercatorCoordinate.fromLngLat(place);

export class Overlay {
  private readonly canvas = document.createElement("canvas");
  private readonly pen = this.canvas.getContext("2d") as CanvasRenderingContext2D;
  private readonly stops: (Point & { stop: Stop })[];
  private markers = new Map<string, Marker>();
  private inView: (Point & { vehicle: Vehicle })[] = [];
  private focus: Focus = {};
  private frame = 0;
  private isCrowded = false;
  private drawnFor = { centre: { x: 0, y: 0 }, scale: 1 };

  constructor(
    private readonly map: MapLibre,
    private readonly network: Network,
  ) {
    this.canvas.className = "overlay";
    map.getCanvasContainer().append(this.canvas);
    this.stops = [...network.stops.values()].map((stop) => ({ ...projected(stop.place), stop }));
    // Where names compete, the stop with more routes wins.
    this.stops.sort((a, b) => b.stop.routes.length - a.stop.routes.length);
    // Following in the map's own frame keeps the two together.
    map.on("move", () => (this.isCrowded ? this.slide() : this.draw()));
    map.on("moveend", () => this.drawSoon());
    map.on("remove", () => cancelAnimationFrame(this.frame));
  }

  show(vehicles: Iterable<Vehicle>, focus: Focus): void {
    const [before, time] = [this.markers, performance.now()];
    [this.markers, this.focus] = [new Map(), focus];
    for (const vehicle of vehicles) {
      let marker = before.get(vehicle.vehicle_id);
      if (marker?.vehicle !== vehicle) {
        const to = projected(vehicle.place);
        const from = marker && !focus.trail ? glided(marker, time) : to;
        marker = { vehicle, from, to, movedAt: from === to ? -GLIDE_MS : time };
      }
      this.markers.set(vehicle.vehicle_id, marker);
    }
    if (!(this.isCrowded && this.map.isMoving())) this.drawSoon();
  }

  vehicleAt({ x, y }: Point): Vehicle | undefined {
    return this.inView.findLast((it) => Math.hypot(it.x - x, it.y - y) < REACH_PX)?.vehicle;
  }

  private drawSoon(): void {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  /** The map neither turns nor tilts, so these two place everything. */
  private camera(): { centre: Point; scale: number } {
    return {
      centre: projected(this.map.getCenter().toArray()),
      scale: TILE_PX * 2 ** this.map.getZoom(),
    };
  }

  /** Moves the picture as it is, which costs the same for any number of vehicles. */
  private slide(): void {
    const [then, { centre, scale }] = [this.drawnFor, this.camera()];
    const [x, y] = [(then.centre.x - centre.x) * scale, (then.centre.y - centre.y) * scale];
    this.canvas.style.transform = `translate(${x}px, ${y}px) scale(${scale / then.scale})`;
  }

  private draw(): void {
    const { clientWidth: width, clientHeight: height } = this.map.getContainer();
    // Setting the size also clears the canvas.
    [this.canvas.width, this.canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.canvas.style.transform = "";
    this.drawnFor = this.camera();
    const { centre, scale } = this.drawnFor;
    const onScreen = (point: Point): Point => ({
      x: (point.x - centre.x) * scale + width / 2,
      y: (point.y - centre.y) * scale + height / 2,
    });
    const locate = (point: Point): Point | undefined => {
      const { x, y } = onScreen(point);
      return x > -REACH_PX && x < width + REACH_PX && y > -REACH_PX && y < height + REACH_PX
        ? { x, y }
        : undefined;
    };
    this.drawNames(locate, width);
    this.drawSketch(sketch.value?.map((place) => onScreen(projected(place))) ?? []);
    this.drawVehicles(locate, (width * height) / LABEL_AREA_PX);
  }

  private drawSketch(points: Point[]): void {
    const { pen } = this;
    [pen.strokeStyle, pen.lineWidth, pen.lineJoin] = [colour("accent"), 4, "round"];
    pen.beginPath();
    for (const { x, y } of points) pen.lineTo(x, y);
    pen.stroke();
    for (const point of points) this.drawRing(point, 4);
  }

  private drawVehicles(locate: (point: Point) => Point | undefined, room: number): void {
    const { pen, focus } = this;
    const routeName = this.network.routes.get(focus.routeId ?? "")?.name;
    const isAside = (it: Vehicle): boolean =>
      routeName !== undefined && it.gtfs_route_short_name !== routeName;
    const visible = [...this.markers.values()].filter((marker) => locate(marker.to));
    const isRoomy = visible.filter((marker) => !isAside(marker.vehicle)).length <= room;
    const time = visible.length <= room && !stillness.matches ? performance.now() : Infinity;
    this.isCrowded = visible.length > CROWD;
    const isPacked = this.isCrowded || visible.length > PACKED * room;
    const layers: Marker[][] = [[], [], [], []];
    for (const marker of visible) {
      const { vehicle } = marker;
      // What matters most is drawn last, so that it is on top.
      const own = lateness(vehicle.delay) === "on_time" ? 1 : 2;
      layers[vehicle.vehicle_id === focus.vehicleId ? 3 : isAside(vehicle) ? 0 : own]?.push(marker);
    }
    const colours = new Map(LATENESSES.map((it) => [it, colour(it)]));
    this.inView = [];
    for (const marker of layers.flat()) {
      const { vehicle } = marker;
      const at = locate(glided(marker, time));
      if (!at) continue;
      const [isChosen, state] = [vehicle.vehicle_id === focus.vehicleId, lateness(vehicle.delay)];
      const isLabelled = isChosen || (isRoomy && !isAside(vehicle));
      const picture = sprite(state, isLabelled ? vehicle.gtfs_route_short_name : undefined);
      pen.globalAlpha = isAside(vehicle) ? 0.35 : 1;
      if (isChosen) this.drawRing(at, picture.width / 2 + 12);
      if (isLabelled && vehicle.bearing !== null) {
        pen.fillStyle = colours.get(state) ?? "";
        this.drawArrow(at, vehicle.bearing, picture);
      }
      const size = isPacked && !isLabelled && state === "on_time" ? 0.6 : 1;
      const [width, height] = [picture.width * size, picture.height * size];
      pen.drawImage(
        picture.image,
        Math.round(at.x - width / 2),
        Math.round(at.y - height / 2),
        width,
        height,
      );
      this.inView.push({ ...at, vehicle });
    }
    if (visible.some((marker) => time < marker.movedAt + GLIDE_MS)) this.drawSoon();
  }

  private drawArrow({ x, y }: Point, bearing: number, { width, height }: Sprite): void {
    const angle = (bearing * Math.PI) / 180;
    const edge = Math.min(
      width / 2 / Math.abs(Math.sin(angle)),
      height / 2 / Math.abs(Math.cos(angle)),
    );
    const { pen } = this;
    pen.save();
    pen.translate(x, y);
    pen.rotate(angle);
    pen.translate(0, -edge);
    pen.fill(new Path2D("M-5 0 0-7 5 0Z"));
    pen.restore();
  }

  private drawRing({ x, y }: Point, radius: number): void {
    const { pen } = this;
    [pen.strokeStyle, pen.lineWidth] = [colour("ink"), 2];
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.stroke();
  }

  private drawNames(locate: (point: Point) => Point | undefined, rightEdge: number): void {
    const { pen, focus } = this;
    const isChosen = ({ stop }: { stop: Stop }): boolean => stop.id === focus.stopId;
    const visible = this.stops.filter(
      (it) =>
        !it.stop.parent && (!focus.routeId || it.stop.routes.includes(focus.routeId)) && locate(it),
    );
    const hubs = visible
      .slice(0, this.markers.size > NAMED_STOPS ? 0 : NAMED_HUBS)
      .filter((it) => it.stop.routes.length > 2);
    const named = [
      ...this.stops.filter(isChosen),
      ...(visible.length <= NAMED_STOPS ? visible : hubs),
    ];
    const taken: (Point & { width: number; name: string })[] = [];
    const [ink, muted, land] = [colour("ink"), colour("muted"), colour("land")];
    [pen.font, pen.lineJoin] = [FONT, "round"];
    for (const it of named) {
      const [at, { name }] = [locate(it), it.stop];
      if (!at) continue;
      if (isChosen(it) && taken.length === 0) this.drawRing(at, 11);
      const label = { x: at.x + 12, y: at.y - 14, width: textWidth(name) + 12, name };
      if (label.x + label.width > rightEdge) label.x = Math.max(4, at.x - label.width);
      const clashes = (other: typeof label): boolean =>
        other.name === name ||
        (Math.abs(other.y - label.y) < 22 &&
          other.x < label.x + label.width &&
          label.x < other.x + other.width);
      if (taken.some(clashes)) continue;
      taken.push(label);
      [pen.strokeStyle, pen.lineWidth, pen.fillStyle] = [land, 4, isChosen(it) ? ink : muted];
      pen.strokeText(name, label.x, label.y);
      pen.fillText(name, label.x, label.y);
    }
  }
}

function glided({ from, to, movedAt }: Marker, time: number): Point {
  const share = Math.min(1, (time - movedAt) / GLIDE_MS);
  const eased = share * (2 - share);
  return { x: from.x + (to.x - from.x) * eased, y: from.y + (to.y - from.y) * eased };
}
