// A label's history: the rows of trackctl trend, as one plot for each kernel or label.

import { signedPercent } from "./comparison.js";
import { readTable } from "./data.js";
import { hint, html, section, svg } from "./dom.js";
import { bytes, duration, groupBy, isKnown, members } from "./format.js";
import { SHAPE_COLUMN } from "./kernels.js";

const HISTORIES = [
  ["device", "Device time", duration],
  ["compile", "Compile time", duration],
  ["size", "Binary size", bytes],
];
const PLOT = { width: 760, height: 120, left: 70, margin: 8, leastRange: 0.08 };
const PLOTS_MAX = 200;

function historyPlot(rows, show) {
  const { width, height, left, margin, leastRange } = PLOT;
  const { history } = rows[0];
  const known = history.filter(isKnown);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const range = Math.max(most - least, leastRange * most);
  const x = (place) => left + ((width - left - margin) * (place + 0.5)) / history.length;
  const y = (value) => height / 2 - ((height - 2 * margin) * (value - (least + most) / 2)) / range;
  const point = (value, place) =>
    isKnown(value) &&
    svg("circle", { cx: x(place), cy: y(value), r: 2.5 }, svg("title", {}, show(value)));
  const mark = ({ kind, place, before, after, drift_from, drift_to }) =>
    svg("path", {
      class: after > before ? "worse" : "better",
      d:
        kind === "drift"
          ? `M${x(drift_from)} ${y(before)}L${x(drift_to)} ${y(after)}`
          : `M${x(place - 1.5)} ${y(before)}H${x(place - 0.5)}V${y(after)}H${x(place + 0.5)}`,
    });
  const tick = (value) => svg("text", { x: left - margin, y: y(value) + 4 }, show(value));
  return svg(
    "svg",
    { class: "history", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "History" },
    (y(least) - y(most) > 14 ? [least, most] : [most]).map(tick),
    history.map(point),
    rows.filter(({ kind }) => kind !== "steady").map(mark),
  );
}

function describeStep(row, show) {
  const where = row.kind === "drift" ? "a drift" : `a step at ${row.session}`;
  return html(
    "li",
    {},
    html(
      "b",
      { class: row.after > row.before ? "worse" : "better" },
      signedPercent(row.change_percent),
    ),
    ` ${where}, from ${show(row.before)} to ${show(row.after)} `,
    html(
      "span",
      { class: "faint" },
      [row.kind === "step" && members(row.tags), row.detail].filter(Boolean).join("; "),
    ),
  );
}

function describeSeries(row) {
  const parts = [row.label, members(row.constexprs), row.grid?.join("x"), SHAPE_COLUMN.value(row)];
  const graph = row.kernel?.startsWith("graph:") && row.kernel;
  return [...parts, graph].filter(Boolean).join(" · ");
}

function historySection([metric, title, show]) {
  const series = groupBy(
    readTable("trend").filter((row) => row.metric === metric),
    (row) => JSON.stringify([row.scope, row.kernel, describeSeries(row), row.history]),
  );
  const isSteady = ([row]) => row.kind === "steady" && row.scope !== "total";
  const entry = (rows) => {
    const [{ scope, short_kernel: kernel }] = rows;
    return html(
      "figure",
      {},
      html(
        "figcaption",
        {},
        html("b", {}, scope === "kernel" ? kernel : scope),
        " ",
        html("span", { class: "faint" }, describeSeries(rows[0])),
      ),
      historyPlot(rows, show),
      html(
        "ul",
        {},
        rows.filter(({ kind }) => kind !== "steady").map((row) => describeStep(row, show)),
      ),
    );
  };
  const sorted = [...series.values()].sort((a, b) => isSteady(a) - isSteady(b));
  return (
    sorted.length > 0 &&
    section(
      title,
      sorted.slice(0, PLOTS_MAX).map(entry),
      sorted.length > PLOTS_MAX &&
        hint(`${sorted.length - PLOTS_MAX} more are left out; choose with --kernel.`),
    )
  );
}

export function trendView() {
  return [
    hint(
      readTable("trend").length > 0
        ? "Each point is a session, the oldest on the left."
        : "There is no history to judge.",
    ),
    HISTORIES.map(historySection),
  ];
}
