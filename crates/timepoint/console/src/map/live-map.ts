// The map: it follows the vehicles, the theme and the view's focus, and a click opens a view.

import "maplibre-gl/dist/maplibre-gl.css";
import {
  type LngLat,
  LngLatBounds,
  Map as MapLibre,
  NavigationControl,
  type Point,
  type StyleSpecification,
  setWorkerUrl,
} from "maplibre-gl";
import workerUrl from "maplibre-gl/dist/maplibre-gl-worker.mjs?url";
import { go, link } from "../address";
import type { Network, Place } from "../server/network";
import { vehicles } from "../server/vehicles";
import { isDark } from "../theme";
import { say } from "../words";
import { alone, focus, sketch } from "./focus";
import { Overlay } from "./overlay";
import { fetchStreets, mapStyle, STOPS_LAYER } from "./style";

setWorkerUrl(workerUrl);

const FRAMING = { padding: 36, maxZoom: 14.8 };
const VEHICLE_ZOOM = 13.5;
const STOP_REACH_PX = 10;

/** Returns what closes it. It throws in a browser without WebGL. */
export function openMap(container: HTMLElement, network: Network): () => void {
  const everywhere = [...network.stops.values()]
    .filter((stop) => stop.routes.length > 0)
    .map((stop) => stop.place);
  const map = new MapLibre({
    container,
    style: mapStyle(network, focus.value),
    bounds: everywhere.length ? bounds(everywhere) : undefined,
    fitBoundsOptions: FRAMING,
    attributionControl: {},
    dragRotate: false,
    maxPitch: 0,
    // A sketch is part of a form, which must still scroll.
    cooperativeGestures: sketch.value !== null,
    doubleClickZoom: sketch.value === null,
    renderWorldCopies: false,
    locale: {
      "Map.Title": say("map"),
      "NavigationControl.ZoomIn": say("zoom_in"),
      "NavigationControl.ZoomOut": say("zoom_out"),
    },
  });
  map.touchZoomRotate.disableRotation();
  map.keyboard.disableRotation();
  map.addControl(new NavigationControl({ showCompass: false }));
  // Streets come and go with the internet, and the map is of use without them.
  map.on("error", ({ error }) => console.warn(error.message));
  const overlay = new Overlay(map, network);

  let [isOpen, isFollowing] = [true, true];
  let framed: "nothing" | "area" | "vehicle" = "nothing";
  let streets: StyleSpecification | undefined;
  const restyle = (): void => void map.setStyle(mapStyle(network, focus.value, streets));
  const loadStreets = async (): Promise<void> => {
    const wasDark = isDark.value;
    const style = await fetchStreets(wasDark);
    if (!isOpen || !style || wasDark !== isDark.value) return;
    streets = style;
    restyle();
  };

  const frame = (): void => {
    const { routeId = "", stopId = "", vehicleId = "", trail } = focus.value;
    const vehicle = vehicleId && (alone.value ?? vehicles.value?.get(vehicleId));
    if (vehicle) {
      const isNew = framed !== "vehicle";
      if (!isNew && (!isFollowing || map.isMoving() || isWellInside(map, vehicle.place))) return;
      framed = "vehicle";
      map.easeTo({
        center: vehicle.place,
        zoom: Math.max(map.getZoom(), isNew ? VEHICLE_ZOOM : 0),
      });
    } else if (framed === "nothing" && (!vehicleId || vehicles.value)) {
      // A vehicle that has gone silent has only its route to show.
      const stop = network.stops.get(stopId);
      const places =
        trail ?? (stop && [stop.place]) ?? network.routes.get(routeId)?.places ?? everywhere;
      framed = "area";
      if (places.length) map.fitBounds(bounds(places), { ...FRAMING, duration: 500, linear: true });
    }
  };
  const redraw = (): void => {
    overlay.show(alone.value ? [alone.value] : (vehicles.value?.values() ?? []), focus.value);
    frame();
  };
  map.on("dragstart", () => {
    isFollowing = false;
  });

  const linkAt = (point: Point): string | undefined => {
    const vehicle = overlay.vehicleAt(point);
    if (vehicle) return link("vehicles", vehicle.vehicle_id);
    const corner = (by: number): [number, number] => [point.x + by, point.y + by];
    const layers = map.getLayer(STOPS_LAYER) ? [STOPS_LAYER] : [];
    const [stop] = map.queryRenderedFeatures([corner(-STOP_REACH_PX), corner(STOP_REACH_PX)], {
      layers,
    });
    return stop && link("stops", stop.properties.parent ?? stop.properties.id);
  };
  const addPoint = ({ lng, lat }: LngLat): void => {
    const place = [lng, lat].map((degrees) => Number(degrees.toFixed(6))) as Place;
    if (sketch.value) sketch.set([...sketch.value, place]);
  };
  map.on("click", ({ point, lngLat }) => {
    if (sketch.value) return addPoint(lngLat);
    const to = linkAt(point);
    if (to) go(to);
  });
  map.getCanvas().addEventListener("keydown", ({ key }) => {
    if (key === "Enter") addPoint(map.getCenter());
  });
  map.on("mousemove", ({ point }) => {
    if (map.isMoving()) return;
    map.getCanvas().style.cursor = sketch.value ? "crosshair" : linkAt(point) ? "pointer" : "";
  });

  const watches = [
    vehicles.watch(redraw),
    alone.watch(redraw),
    sketch.watch(redraw),
    focus.watch(() => {
      [framed, isFollowing] = ["nothing", true];
      restyle();
      redraw();
    }),
    isDark.watch(() => {
      streets = undefined;
      restyle();
      redraw();
      void loadStreets();
    }),
  ];
  redraw();
  void loadStreets();
  return () => {
    isOpen = false;
    for (const stop of watches) stop();
    map.remove();
  };
}

function bounds(places: Place[]): LngLatBounds {
  return places.reduce((box, place) => box.extend(place), new LngLatBounds());
}

function isWellInside(map: MapLibre, place: Place): boolean {
  const [{ x, y }, { clientWidth, clientHeight }] = [map.project(place), map.getContainer()];
  return Math.abs(x / clientWidth - 0.5) < 0.4 && Math.abs(y / clientHeight - 0.5) < 0.4;
}
