// Small charts, and the colours that they share.

import { html, svg } from "./dom.js";
import { duration, isKnown, percent } from "./format.js";

const PALETTE = [
  "#4c78a8",
  "#f58518",
  "#54a24b",
  "#b279a2",
  "#e45756",
  "#72b7b2",
  "#d8b422",
  "#9d755d",
  "#ff9da6",
];
const STAGE_COLOURS = new Map([
  ["lookup", "#b8bec6"],
  ["cache_read", "#b8bec6"],
  ["store", "#8d96a0"],
  ["load", "#5b6570"],
  ...["frontend", "ttir", "ttgir", "llir", "ptx", "cubin"].map((stage, i) => [stage, PALETTE[i]]),
  ["triton", PALETTE[1]],
  ["dynamo", PALETTE[3]],
  ["aot_autograd", PALETTE[8]],
  ["inductor", PALETTE[4]],
  ["autotuning", PALETTE[6]],
  ["graph recording", PALETTE[5]],
  ["other", "#b8bec6"],
  ["start-up", "#8d96a0"],
  ["compilers", PALETTE[1]],
  ["kernels", PALETTE[2]],
  ["copies", PALETTE[5]],
  ["collectives", PALETTE[3]],
  ["host, with the GPU idle", "#c9cfd6"],
  ["amdgcn", PALETTE[4]],
  ["hsaco", PALETTE[5]],
  ["spv", PALETTE[4]],
  ["zebin", PALETTE[5]],
]);
const BARS_MAX = 10;
const HISTOGRAM = { width: 80, height: 18, bins: 20, leastRatio: 1.5 };

export function colourOf(name) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0);
  return PALETTE[hash % PALETTE.length];
}

export const stageColour = (stage) => STAGE_COLOURS.get(stage) ?? colourOf(stage);

// `parts` are [stage, ns], and `fullNs` is the whole width.
export function stageBar(parts, fullNs) {
  const piece = ([stage, ns]) =>
    html("span", {
      title: `${stage}: ${duration(ns)}`,
      style: { width: `${(100 * ns) / fullNs}%`, background: stageColour(stage) },
    });
  return html("div", { class: "stack" }, parts.map(piece));
}

export function stageLegend(stages) {
  const entry = (stage) =>
    html("span", {}, html("i", { style: { background: stageColour(stage) } }), stage);
  return html("div", { class: "legend" }, stages.map(entry));
}

export function shareBar(share) {
  const style = { backgroundSize: `${isKnown(share) ? share : 0}% 100%` };
  return html("div", { class: "share", style }, percent(share));
}

// `items` are {name, amount, colour?, link?}. The smallest are shown as one.
export function ranking(items, show = duration) {
  const sorted = items.filter(({ amount }) => amount > 0).sort((a, b) => b.amount - a.amount);
  const sum = (some) => some.reduce((total, { amount }) => total + amount, 0);
  const total = sum(sorted);
  if (sorted.length > BARS_MAX) {
    const rest = sorted.splice(BARS_MAX - 1);
    sorted.push({
      name: `${rest.length.toLocaleString("en-US")} others`,
      amount: sum(rest),
      colour: "#b8bec6",
    });
  }
  const most = Math.max(...sorted.map(({ amount }) => amount));
  const line = ({ name, amount, colour, link }) => [
    html(link ? "a" : "span", { class: "name", title: name, href: link }, name),
    html(
      "span",
      {},
      html("i", { style: { width: `${(100 * amount) / most}%`, background: colour ?? "" } }),
    ),
    html("span", { class: "number" }, show(amount)),
    html("span", { class: "number faint" }, percent((100 * amount) / total)),
  ];
  return html("div", { class: "ranking" }, sorted.map(line));
}

function durationRange(least, most) {
  const [from, until] = [least, most].map((ns) => duration(ns || null));
  const [number, unit] = from.split(" ");
  return from === until ? from : `${until.endsWith(` ${unit}`) ? number : from}–${until}`;
}

// The device times of a row, on a logarithmic axis, and their range.
export function histogram({ bucket_ns: buckets = [], bucket_launches: weights }) {
  if (buckets.length === 0) {
    return "";
  }
  const { width, height, bins, leastRatio } = HISTOGRAM;
  const logs = buckets.map((ns) => Math.log(Math.max(ns, 1)));
  const span = Math.max(logs.at(-1) - logs[0], Math.log(leastRatio)) * 1.001;
  const start = (logs[0] + logs.at(-1) - span) / 2;
  const sums = new Array(bins).fill(0);
  for (const [i, log] of logs.entries()) {
    sums[Math.floor((bins * (log - start)) / span)] += weights[i];
  }
  const most = Math.max(...sums, Number.MIN_VALUE);
  const step = width / bins;
  const bar = (sum, bin) =>
    `M${bin * step} ${height}v${-Math.max(2, (height * sum) / most)}h${step - 1}V${height}z`;
  const shape = sums.map((sum, bin) => (sum > 0 ? bar(sum, bin) : "")).join("");
  return html(
    "div",
    { class: "histogram" },
    svg(
      "svg",
      { width, height, role: "img", "aria-label": "Distribution of times" },
      svg("path", { d: shape }),
    ),
    html("span", {}, durationRange(buckets[0], buckets.at(-1))),
  );
}
