// What held a session back: the verdict, and where each label's wall time went.

import { stageBar, stageColour } from "./charts.js";
import { hint, html, section } from "./dom.js";
import { count, duration, isKnown, percent, sumOf } from "./format.js";
import { chartColumn, nameColumn, numberColumn, sortableTable, textColumn } from "./table.js";

// [name, ns], which add up to the wall time. The device's kinds of work can overlap, so they share
// the time that the other parts leave. Empty if the daemon could not tell the parts apart.
export function wallParts(row) {
  if (!isKnown(row.unexplained_ns) || !row.verdict) {
    return [];
  }
  const onHost = (row.start_up_ns ?? 0) + (row.compile_ns ?? 0) + row.unexplained_ns;
  const onDevice = Math.max(0, row.wall_ns - onHost);
  const kinds = [
    // Trials ran during the compilers' time, and must not crowd out the other kinds.
    ["kernels", Math.min(row.device_ns ?? 0, onDevice)],
    ["copies", row.copy_ns],
    ["collectives", row.waiting_ns],
  ];
  const all = sumOf(kinds, ([, ns]) => ns);
  return [
    ["start-up", row.start_up_ns],
    ["compilers", row.compile_ns],
    ...kinds.map(([name, ns]) => [name, (onDevice * ns) / all]),
    ["host, with the GPU idle", row.unexplained_ns],
  ].filter(([, ns]) => ns > 0);
}

const SUMMARY_COLUMNS = [
  nameColumn("Label", (row) => row.label),
  textColumn("Range", (row) => row.range),
  textColumn(
    "Verdict",
    (row) => row.verdict,
    (row) => html("span", { title: row.reason }, row.verdict),
  ),
  chartColumn(
    "Its time",
    (row) => row.verdict && row.wall_ns,
    (row) => stageBar(wallParts(row), row.wall_ns),
  ),
  numberColumn("Wall time", "wall_ns", duration),
  { ...numberColumn("Entries", "entries"), value: (row) => (row.entries > 1 ? row.entries : null) },
  {
    ...numberColumn("Each", "entry_ns", duration),
    value: (row) => (row.entries > 1 ? row.entry_ns : null),
  },
  numberColumn("Launches", "launches"),
  numberColumn("Device time", "device_ns", duration),
  numberColumn("GPU busy", "busy", (share) => percent(share === null ? null : 100 * share)),
  numberColumn("Copies", "copy_ns", duration),
  numberColumn("Collectives", "waiting_ns", duration),
  numberColumn("Host waits", "sync_ns", duration),
  numberColumn("Compiling", "compile_ns", duration),
  numberColumn("Unexplained", "unexplained_ns", duration),
];

// The first of `rows` has the most wall time. `remark` explains the bar, or is empty.
export function verdictOf([first], remark) {
  if (!first?.reason) {
    return null;
  }
  const parts = wallParts(first);
  const entry = ([name, ns]) =>
    html(
      "span",
      {},
      html("i", { style: { background: stageColour(name) } }),
      `${name} `,
      html("b", {}, duration(ns)),
    );
  return html(
    "section",
    { class: "lead" },
    html(
      "p",
      { class: "verdict" },
      html("b", {}, `${first.verdict ?? "no verdict"}: `),
      `${first.reason}.`,
    ),
    parts.length > 0 && [
      stageBar(parts, first.wall_ns),
      html("div", { class: "legend" }, parts.map(entry)),
      remark && hint(remark),
    ],
    first.streams > 1 &&
      hint(`The job used ${count(first.streams)} streams, where kernels can overlap.`),
  );
}

export function labelsSection(rows) {
  const columns = SUMMARY_COLUMNS.filter(({ value }) => rows.some((row) => value(row)));
  return (
    rows.length > 0 &&
    section(
      "Where the time went",
      html("div", { class: "summary" }, sortableTable(columns, rows).node),
    )
  );
}
