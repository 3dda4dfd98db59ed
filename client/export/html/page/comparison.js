// What changed between two runs: the rows of trackctl compare.

import { readTable, readValues, sessionName, sessionsOfSide } from "./data.js";
import { hint, html, section } from "./dom.js";
import { bytes, count, duration, groupBy, isKnown, members, percent, UNKNOWN } from "./format.js";
import { GRID_COLUMN, SHAPE_COLUMN } from "./kernels.js";
import { chartColumn, numberColumn, sortableTable, textColumn } from "./table.js";
import { describeVariant, kernelLink } from "./variants.js";

const METRICS = [
  ["device", "Median device time of a launch", "Device time by label", duration],
  ["compile", "Compile time", "Compile time by label", duration],
  ["size", "Binary size", "Binary size by label", bytes],
  ["registers", "Registers", null, count],
  ["spills", "Spills", null, count],
];
const TONES = new Map([
  ["slower", "worse"],
  ["larger", "worse"],
  ["faster", "better"],
  ["smaller", "better"],
]);

export const signedPercent = (change) => (change > 0 ? "+" : "") + percent(change);

// From the middle, over a band that shows the noise. `full` is the change that reaches the edge.
function changeBar(row, full) {
  if (!isKnown(row.change_percent)) {
    return "";
  }
  const extent = (change) => Math.min(50, (50 * Math.abs(change)) / full);
  const [noise, change] = [extent(row.noise_percent), extent(row.change_percent)];
  return html(
    "div",
    { class: "change" },
    html("i", { class: "noise", style: { left: `${50 - noise}%`, width: `${2 * noise}%` } }),
    html("i", {
      class: TONES.get(row.verdict),
      style: { left: `${row.change_percent < 0 ? 50 - change : 50}%`, width: `${change}%` },
    }),
  );
}

// Words that differ between the sides are shown as A→B.
function describeBothVariants(row) {
  const [a, b] = [row.variant_a, row.variant_b].map((id) =>
    describeVariant(row, id ?? row.variant_a ?? row.variant_b).split(" "),
  );
  const both = (word, i) => (a[i] === word ? word : `${a[i]}→${word.slice(word.indexOf("=") + 1)}`);
  return (a.length === b.length ? b.map(both) : b).join(" ");
}

function figuresTable(rows, show) {
  const full = rows.reduce(
    (most, row) => Math.max(most, Math.min(Math.abs(row.change_percent), 100)),
    20,
  );
  const toned = (text, row) => html("span", { class: TONES.get(row.verdict) ?? "faint" }, text);
  const columns = [
    textColumn(
      "Label",
      (row) => row.label,
      (row) => row.label || UNKNOWN,
    ),
    textColumn(
      "Kernel",
      (row) => row.kernel && row.short_kernel,
      (row) => kernelLink(row, [row.variant_a, row.variant_b]),
    ),
    textColumn("Constexprs", describeBothVariants),
    GRID_COLUMN,
    SHAPE_COLUMN,
    numberColumn("A", "a", show),
    numberColumn("B", "b", show),
    numberColumn("Change", "change_percent", (change, row) => toned(signedPercent(change), row)),
    chartColumn(
      "Against the noise",
      (row) => row.change_percent,
      (row) => changeBar(row, full),
    ),
    numberColumn("Noise", "noise_percent", percent),
    numberColumn("Share", "share_percent", percent),
    textColumn(
      "Verdict",
      (row) => row.verdict,
      (row) => toned(row.verdict, row),
    ),
    textColumn("Stage that moved", (row) => row.stage),
    textColumn(
      "Note",
      (row) => row.detail,
      (row) => row.detail ?? "",
    ),
  ];
  return html("div", { class: "short" }, sortableTable(columns, rows).node);
}

function metricSections([metric, title, sumTitle, show]) {
  const rows = groupBy(
    readTable("changes").filter((row) => row.metric === metric),
    (row) => row.scope,
  );
  const [kernels, labels] = [rows.get("kernel") ?? [], rows.get("label") ?? []];
  const tally = [...groupBy(kernels, (row) => row.verdict)].map(([verdict, some]) =>
    html(
      "span",
      { class: `badge ${TONES.get(verdict) ?? ""}` },
      `${count(some.length)} ${verdict}`,
    ),
  );
  const isSame = kernels.every(({ verdict }) => verdict === "same");
  const sumsSayMore =
    !isSame &&
    groupBy(
      kernels.filter((row) => isKnown(row.change_percent)),
      (row) => row.label,
    ).size < kernels.filter((row) => isKnown(row.change_percent)).length;
  return [
    rows.has("total") && section("Total device time", figuresTable(rows.get("total"), show)),
    kernels.length > 0 && section([title, tally], !isSame && figuresTable(kernels, show)),
    sumsSayMore && labels.length > 0 && section(sumTitle, figuresTable(labels, show)),
  ];
}

function otherChanges(metric, title, show) {
  const rows = readTable("changes").filter((row) => row.metric === metric);
  const column = (heading, field) => textColumn(heading, (row) => row[field] && show(row[field]));
  const columns = [
    textColumn("Kernel", (row) => row.kernel),
    column("Key", "name"),
    column("A", "text_a"),
    column("B", "text_b"),
  ];
  return (
    rows.length > 0 &&
    section(title, html("div", { class: "short wide" }, sortableTable(columns, rows).node))
  );
}

function irChanges() {
  const tones = { "-": "removed", "+": "added", "@": "faint" };
  const line = (text) => html("div", { class: tones[text[0]] }, text);
  const entry = ({ kernel, variant_a: a, variant_b: b, hunks, error }) =>
    html(
      "details",
      { class: "diff", open: "" },
      html("summary", {}, `${kernel}: ${a.slice(0, 8)} → ${b.slice(0, 8)}`),
      hunks
        ? html("pre", {}, hunks.trimEnd().split("\n").map(line))
        : hint(error ?? "Its TTGIR is the same, apart from locations and the names of values."),
    );
  const diffs = readValues("diff");
  return diffs.length > 0 && section("What changed in the slower kernels' TTGIR", diffs.map(entry));
}

export function comparisonView() {
  const [verdict] = readValues("verdict");
  const sides = ["A", "B"].map((side) => sessionsOfSide(side).map(sessionName).join(", "));
  return [
    html("p", {}, sides.join("  →  ")),
    verdict && html("p", { class: "verdict" }, `The comparison ${verdict}.`),
    readTable("changes").length === 0 && hint("Neither side has anything to compare."),
    metricSections(METRICS[0]),
    irChanges(),
    METRICS.slice(1).map(metricSections),
    otherChanges("autotune", "Autotune winners that changed", (text) => members(JSON.parse(text))),
    otherChanges("environment", "What differs in the environment", (text) => text),
  ];
}
