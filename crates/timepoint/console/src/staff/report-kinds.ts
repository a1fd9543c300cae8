// Each report's columns, and which of them its chart draws.

export interface Measure {
  field: string;
  head: string;
  /** The name of its colour in the style sheet, if the chart draws it. */
  colour?: string;
}

export interface ReportKind {
  title: string;
  about: string;
  /** The first is what a table's bars show. */
  measures: [Measure, ...Measure[]];
}

export const REPORTS: Record<string, ReportKind | undefined> = {
  punctuality: {
    title: "Punctuality",
    about: "Arrivals from 1 minute early to 5 minutes late are on time.",
    measures: [
      { field: "on_time_pct", head: "On time", colour: "on_time" },
      { field: "early_pct", head: "Early", colour: "early" },
      { field: "late_pct", head: "Late", colour: "late" },
      { field: "mean_delay_secs", head: "Mean delay" },
      { field: "arrivals", head: "Arrivals" },
    ],
  },
  headways: {
    title: "Headways",
    about: "The time from one vehicle to the next, and how much longer riders waited than planned.",
    measures: [
      { field: "actual_secs", head: "Actual", colour: "accent" },
      { field: "scheduled_secs", head: "Planned", colour: "muted" },
      { field: "excess_wait_secs", head: "Excess wait", colour: "late" },
      { field: "bunched_pct", head: "Bunched" },
      { field: "gapped_pct", head: "Gapped" },
      { field: "headways", head: "Headways" },
    ],
  },
  "running-times": {
    title: "Running times",
    about: "How long vehicles took, against the timetable.",
    measures: [
      { field: "median_secs", head: "Median", colour: "accent" },
      { field: "scheduled_secs", head: "Planned", colour: "muted" },
      { field: "p85_secs", head: "85th percentile", colour: "late" },
      { field: "samples", head: "Samples" },
    ],
  },
  "service-delivered": {
    title: "Service delivered",
    about: "How much of the timetable a vehicle was seen to work.",
    measures: [
      { field: "delivered_pct", head: "Share delivered", colour: "accent" },
      { field: "scheduled", head: "Planned" },
      { field: "delivered", head: "Delivered" },
      { field: "cancelled", head: "Cancelled" },
    ],
  },
  "prediction-accuracy": {
    title: "Prediction accuracy",
    about: "How far predictions were from the arrivals, and how far the timetable was.",
    measures: [
      { field: "mean_error_secs", head: "Mean error", colour: "accent" },
      { field: "timetable_error_secs", head: "Timetable's error", colour: "muted" },
      { field: "benchmark_pct", head: "Within benchmark" },
      { field: "predictions", head: "Predictions" },
    ],
  },
};

export type Row = { key: string | number; name: string } & Record<string, unknown>;

export function figure(row: Row, { field }: Measure): number | null {
  const value = row[field];
  return typeof value === "number" ? value : null;
}

/** A field's name ends in its unit. */
export function formatted(value: number | null, { field }: Measure): string {
  if (value === null) return "–";
  const digits = (number: number): string =>
    number.toLocaleString("en", { maximumFractionDigits: 1 });
  if (field.endsWith("_pct")) return `${digits(value)}%`;
  if (!field.endsWith("_secs")) return digits(value);
  return Math.abs(value) < 100 ? `${Math.round(value)} s` : `${digits(value / 60)} min`;
}
