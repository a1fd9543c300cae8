// Every view of the console, by the first part of its address.

import type { ComponentType } from "preact";
import type { Address } from "./address";
import { Overview } from "./riders/Overview";
import { RouteView } from "./riders/RouteView";
import { StopView } from "./riders/StopView";
import { VehicleView } from "./riders/VehicleView";
import { isAdmin, isStaff, mayDispatch } from "./server/session";
import { EditAlert, NewAlert } from "./staff/AlertForm";
import { Alerts } from "./staff/Alerts";
import { Attention } from "./staff/Attention";
import { Changes } from "./staff/Changes";
import { Diagram } from "./staff/Diagram";
import { Fleet } from "./staff/Fleet";
import { Inputs } from "./staff/Inputs";
import { NewChange } from "./staff/NewChange";
import { Playback } from "./staff/Playback";
import { Reports } from "./staff/Reports";
import { Tokens } from "./staff/Tokens";

export interface View {
  Body: ComponentType<Address>;
  hasMap?: boolean;
  /** A view for staff has this, and is in English. */
  isAllowed?: () => boolean;
  /** Its name in the menu, or else the view whose entry there it belongs to. */
  tab?: string;
  parent?: string;
}

export const VIEWS = new Map<string, View>([
  ["", { Body: Overview, hasMap: true, tab: "Map" }],
  ["routes", { Body: RouteView, hasMap: true, parent: "" }],
  ["stops", { Body: StopView, hasMap: true, parent: "" }],
  ["vehicles", { Body: VehicleView, hasMap: true, parent: "" }],
  ["runs", { Body: Playback, hasMap: true, isAllowed: isStaff, parent: "diagram" }],
  ["attention", { Body: Attention, hasMap: true, isAllowed: isStaff, tab: "Attention" }],
  ["changes", { Body: Changes, isAllowed: isStaff, tab: "Changes" }],
  ["new-change", { Body: NewChange, isAllowed: mayDispatch, parent: "changes" }],
  ["alerts", { Body: Alerts, isAllowed: isStaff, tab: "Alerts" }],
  ["new-alert", { Body: NewAlert, isAllowed: mayDispatch, parent: "alerts" }],
  ["edit-alert", { Body: EditAlert, isAllowed: mayDispatch, parent: "alerts" }],
  ["diagram", { Body: Diagram, isAllowed: isStaff, tab: "Diagram" }],
  ["reports", { Body: Reports, isAllowed: isStaff, tab: "Reports" }],
  ["fleet", { Body: Fleet, isAllowed: isStaff, tab: "Fleet" }],
  ["inputs", { Body: Inputs, isAllowed: isStaff, tab: "Inputs" }],
  ["tokens", { Body: Tokens, isAllowed: isAdmin, tab: "Tokens" }],
]);
