// The list of variants, and all about one of them.

import { stageBar, stageLegend } from "./charts.js";
import { blockedNs, describeCauses, timeParts } from "./compiles.js";
import { readTable } from "./data.js";
import { facts, hint, html, section } from "./dom.js";
import { ALL, filterBar } from "./filters.js";
import { bytes, count, duration, isKnown, members } from "./format.js";
import { KERNEL_COLUMNS, LAUNCH_COLUMNS, PLACE_COLUMNS } from "./kernels.js";
import { sideBySide } from "./panes.js";
import { numberColumn, sortableTable, textColumn } from "./table.js";
import { describeVariant, variantsById } from "./variants.js";

function variantList() {
  const table = sortableTable([
    ...KERNEL_COLUMNS,
    textColumn("Variant", (row) => row.variant.slice(0, 8)),
    textColumn("Target", (row) => row.target),
    numberColumn("Compile", "compile_ns", duration),
    numberColumn("Registers", "registers"),
    numberColumn("Spills", "spills"),
    numberColumn("Shared", "shared_bytes", bytes),
    textColumn("Texts", (row) => Object.keys(row.texts).join(" ")),
  ]);
  const rowsOf = (rank) =>
    readTable("compiles").filter((row) => row.variant && (rank === ALL || row.rank === rank));
  const merge = (rows) => [...new Set(rows.map((row) => variantsById.get(row.variant)))];
  return [filterBar(rowsOf, table.show, merge), table.node];
}

function variantFacts(variant) {
  const parts = timeParts(variant);
  const when = (field, show) => (isKnown(variant[field]) ? show(variant[field]) : null);
  return facts([
    ["Variant", variant.variant],
    ["Target", variant.target],
    ["Status", `${variant.status}: ${describeCauses(variant)}`],
    [
      "Compile and load",
      parts.length > 0
        ? [
            `${duration(variant.compile_ns)} and ${duration(variant.load_ns)}`,
            stageBar(parts, blockedNs(variant)),
            stageLegend(parts.map(([stage]) => stage)),
          ]
        : null,
    ],
    ["Registers", when("registers", count)],
    ["Spills", when("spills", count)],
    ["Shared memory", when("shared_bytes", bytes)],
    ["Sizes", members(variant.sizes, bytes)],
    ["Constexprs", members(variant.constexprs)],
    ["Specialized", members(variant.specialized)],
    ["Signature", members(variant.signature)],
    ["Attributes", members(variant.attributes)],
    ["Overridden", variant.overridden],
    ["Options", html("span", { class: "faint" }, members(variant.options))],
    ["Source", variant.source_file],
  ]);
}

function callStack({ stack, in_worker: inWorker }) {
  const frame = (step) =>
    html("li", {}, html("b", {}, step.function), ` ${step.file}:${step.line ?? "?"}`);
  return stack
    ? [
        inWorker && hint("This is the stack of a compile worker."),
        html("ol", { class: "call-stack" }, stack.map(frame)),
      ]
    : hint("No compile of it was seen.");
}

// With two ids, the texts of both are side by side, and the rest is about the second.
export function variantsView(...ids) {
  const chosen = ids.map((id) => variantsById.get(id)).filter(Boolean);
  if (chosen.length === 0) {
    return variantsById.size > 0 ? variantList() : hint("No Triton variant was seen.");
  }
  const variant = chosen.at(-1);
  const launches = readTable("rows").filter((row) => ids.includes(row.variant));
  return [
    html(
      "h2",
      { class: "subject" },
      variant.kernel,
      " ",
      html("span", { class: "faint" }, chosen.map((one) => describeVariant(one)).join("  →  ")),
    ),
    sideBySide(chosen[0], variant),
    launches.length > 0 &&
      section("Launches", sortableTable([...PLACE_COLUMNS, ...LAUNCH_COLUMNS], launches).node),
    html(
      "div",
      { class: "columns" },
      section("Metadata", variantFacts(variant)),
      section("Call stack", callStack(variant)),
    ),
  ];
}
