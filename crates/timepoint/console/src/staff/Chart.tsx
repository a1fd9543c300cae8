// A report over hours or dates. Its lines differ by their dashes, and the table has every figure.

import "uplot/dist/uPlot.min.css";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import uPlot from "uplot";
import { useWidth } from "../parts/width";
import { useStore } from "../store";
import { colour, isDark } from "../theme";
import { figure, formatted, type Measure, type ReportKind, type Row } from "./report-kinds";

const DASHES = [[], [7, 5], [2, 4]];
/** Steps that come out as whole minutes. */
const SECOND_STEPS = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600];

export function Chart({ kind, rows }: { kind: ReportKind; rows: Row[] }): VNode {
  const [[element, width], dark] = [useWidth(), useStore(isDark)];
  // biome-ignore lint/correctness/useExhaustiveDependencies: the theme gives the colours
  useEffect(() => {
    if (!element.current || width === 0) return;
    const lines = drawn(kind);
    const data: uPlot.AlignedData = [
      rows.map((_, place) => place),
      ...lines.map((line) => rows.map((row) => figure(row, line))),
    ];
    const plot = new uPlot(options(kind, rows, width), data, element.current);
    return () => plot.destroy();
  }, [kind, rows, width, dark, element]);
  return (
    <figure class="card">
      <ul class="legend">
        {drawn(kind).map((line, place) => (
          <li key={line.field}>
            <svg width="28" height="4" aria-hidden="true">
              <path
                d="M0 2h28"
                stroke={`var(--${line.colour})`}
                stroke-width="2.5"
                stroke-dasharray={DASHES[place]?.join(" ")}
              />
            </svg>
            {line.head}
          </li>
        ))}
      </ul>
      <div
        ref={element}
        class="chart"
        role="img"
        aria-label={`${kind.title}, as in the table below`}
      />
    </figure>
  );
}

const drawn = (kind: ReportKind): Measure[] => kind.measures.filter((it) => it.colour);

function options(kind: ReportKind, rows: Row[], width: number): uPlot.Options {
  const [lead] = kind.measures;
  const grid = { stroke: colour("line"), width: 1 };
  const axis = {
    stroke: colour("muted"),
    font: '12px "Inter Variable", sans-serif',
    ticks: { show: false },
  };
  const isShare = lead.field.endsWith("_pct");
  return {
    width,
    height: 260,
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, range: [-0.5, rows.length - 0.5] },
      y: { range: (_, least, most) => [Math.min(0, least), isShare ? 100 : most * 1.1 || 1] },
    },
    axes: [
      {
        ...axis,
        size: 30,
        grid: { show: false },
        space: 84,
        incrs: [1, 2, 3, 4, 7, 14, 28, 56, 112],
        values: (_, places) => places.map((place) => rows[place]?.name ?? ""),
      },
      {
        ...axis,
        size: 60,
        grid,
        ...(isShare ? {} : { incrs: SECOND_STEPS }),
        values: (_, values) => values.map((value) => formatted(value, lead)),
      },
    ],
    series: [
      {},
      ...drawn(kind).map((line, place) => {
        const stroke = colour(line.colour ?? "");
        const dash = DASHES[place]?.map((length) => length * devicePixelRatio);
        return { stroke, dash, width: 2.5, points: { show: true, size: 6, fill: stroke } };
      }),
    ],
  };
}
