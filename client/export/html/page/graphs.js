// Each CUDA graph, opened into its kernels.

import { histogram, shareBar } from "./charts.js";
import { readTable, sessionName, sessions } from "./data.js";
import { hint, html } from "./dom.js";
import { count, duration, groupBy, isKnown, real, sumOf } from "./format.js";
import { chartColumn, nameColumn, numberColumn, sortableTable } from "./table.js";

const GRAPHS_OPEN = 2;

const graphRows = readTable("graphs").filter((row) => isKnown(row.graph_row));

export const hasGraphs = graphRows.some(({ kind }) => kind === "graph");

const NODE_COLUMNS = [
  nameColumn("Kernel", (row) => row.short_kernel),
  numberColumn("Share of the graph", "share", shareBar),
  numberColumn("Time a replay", "replay_ns", duration),
  numberColumn("Launches a replay", "replay_launches", real),
  numberColumn("P50", "device_p50_ns", duration),
  numberColumn("Total", "device_total_ns", duration),
  numberColumn("Waiting", "waiting_total_ns", duration),
  numberColumn("TFLOP/s", "tflops", real),
  chartColumn("Distribution", (row) => row.device_p50_ns, histogram),
];

function nodeTable(graph, kernels) {
  const all = graph.device_total_ns ?? sumOf(kernels, (row) => row.device_total_ns);
  const rows = kernels.map((row) => {
    const isTimed = isKnown(row.device_total_ns);
    return {
      ...row,
      share: isTimed ? (100 * row.device_total_ns) / all : null,
      replay_ns: isTimed ? row.device_total_ns / graph.launches : null,
      replay_launches: row.launches / graph.launches,
    };
  });
  return [
    rows.some((row) => isKnown(row.share))
      ? graph.graph_note && hint(graph.graph_note)
      : hint(
          `Its kernels have no times of their own: ${graph.graph_note ?? "no replay was timed kernel by kernel"}.`,
        ),
    sortableTable(NODE_COLUMNS, rows).node,
  ];
}

// A server has hundreds, so each table is built when it is opened.
function graphDetails([graph, kernels], index) {
  const session = sessions.find((one) => one.session === graph.session);
  const node = html(
    "details",
    { class: "graph" },
    html(
      "summary",
      {},
      html("b", { title: graph.kernel }, graph.short_kernel),
      sessions.length > 1 && ` of ${sessionName(session)}`,
      `: ${count(graph.launches)} replays of ${duration(graph.device_mean_ns)}, ${duration(graph.device_total_ns)} in all`,
    ),
  );
  const fill = () =>
    node.children.length > 1 || node.append(html("div", {}, nodeTable(graph, kernels)));
  node.addEventListener("toggle", fill);
  if (index < GRAPHS_OPEN) {
    node.open = true;
    fill();
  }
  return node;
}

export function graphsView() {
  const byGraph = groupBy(graphRows, (row) => row.graph_row);
  const withKernels = (graph) => [
    graph,
    byGraph.get(graph.graph_row).filter(({ kind }) => kind !== "graph"),
  ];
  return graphRows
    .filter(({ kind }) => kind === "graph")
    .map(withKernels)
    .map(graphDetails);
}
