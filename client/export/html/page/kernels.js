// The table of launches.

import { histogram, shareBar } from "./charts.js";
import { readTable, sessions } from "./data.js";
import { hint, html } from "./dom.js";
import { ALL, filterBar } from "./filters.js";
import { isTrial } from "./findings.js";
import { dimensions, duration, real } from "./format.js";
import { chartColumn, nameColumn, numberColumn, sortableTable, textColumn } from "./table.js";
import { describeVariant, kernelLink } from "./variants.js";

const hasRepeatedLabel = new Set(sessions.map(({ label }) => label)).size < sessions.length;

export const PLACE_COLUMNS = [
  textColumn("Session", (row) => (hasRepeatedLabel ? row.session : null)),
  textColumn("Label", (row) => row.label),
];

export const KERNEL_COLUMNS = [
  nameColumn("Kernel", (row) => row.short_kernel, kernelLink),
  textColumn("Constexprs", (row) => describeVariant(row)),
];

export const GRID_COLUMN = textColumn("Grid", (row) => row.grid && dimensions(row.grid));

export const SHAPE_COLUMN = textColumn(
  "M×N×K",
  ({ shape }) => shape && `${shape.batch ? `${shape.batch}*` : ""}${shape.M}×${shape.N}×${shape.K}`,
);

export const LAUNCH_COLUMNS = [
  GRID_COLUMN,
  SHAPE_COLUMN,
  numberColumn("Launches", "launches"),
  numberColumn(
    "Total",
    "device_total_ns",
    (ns, row) => (row.estimated_launches > row.launches / 10 ? "~" : "") + duration(ns),
  ),
  numberColumn("±", "device_total_error_ns", duration),
  numberColumn("Share", "share_percent", shareBar),
  numberColumn("P50", "device_p50_ns", duration),
  numberColumn("P99", "device_p99_ns", duration),
  numberColumn("Waiting", "waiting_total_ns", duration),
  numberColumn("TFLOP/s", "tflops", real),
  numberColumn("GB/s", "gbps", real),
  numberColumn("Samples", "samples"),
  chartColumn(
    "Distribution",
    (row) => (row.samples ? row.bucket_ns.at(-1) / Math.max(row.bucket_ns[0], 1) : null),
    histogram,
  ),
];

// The constexprs and the shape go below the name, to leave it room.
function kernelWithDetail(row) {
  const detail = [describeVariant(row), SHAPE_COLUMN.value(row)].filter(Boolean).join(" ");
  return [kernelLink(row), detail && html("p", { class: "faint" }, detail)];
}

export function kernelsView(text) {
  const table = sortableTable([
    nameColumn("Kernel", (row) => row.short_kernel, kernelWithDetail),
    ...PLACE_COLUMNS,
    ...LAUNCH_COLUMNS.filter((column) => column !== SHAPE_COLUMN),
  ]);
  const trials = html("input", {
    type: "checkbox",
    onchange: () => bar.querySelector("input").dispatchEvent(new Event("input")),
  });
  trials.checked = readTable("rows").every(isTrial);
  const rowsOf = (rank) =>
    (rank === ALL
      ? readTable("rows")
      : readTable("rank-rows").filter((row) => row.rank === rank)
    ).filter((row) => trials.checked || !isTrial(row));
  const bar = filterBar(rowsOf, table.show, undefined, text);
  if (readTable("rows").some(isTrial)) {
    bar.append(html("label", {}, trials, " Show autotuning trials"));
  }
  return [
    bar,
    table.node,
    hint(
      "Launches are counted exactly. Device times are estimated from samples: ± is a total's 95% error, and ~ marks one that borrows from the kernel's other rows. A graph's row has only the time that its kernels leave.",
    ),
  ];
}
