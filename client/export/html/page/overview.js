// Where each session's time went.

import { ranking, stageColour } from "./charts.js";
import { readTable, sessionName, sessions } from "./data.js";
import { facts, hint, html, menu, section } from "./dom.js";
import { findingsOf, isTrial, kernelAddress } from "./findings.js";
import { count, duration, groupBy, isKnown, members, moment, sumOf } from "./format.js";
import { overTimeSection } from "./over_time.js";
import { labelsSection, verdictOf } from "./summary.js";

function figure(title, value, detail) {
  return html(
    "div",
    { class: "figure" },
    html("span", {}, title),
    html("b", {}, value),
    html("small", {}, detail),
  );
}

function sumsBy(rows, keyOf, field) {
  return [...groupBy(rows, keyOf)].map(([name, group]) => ({
    name,
    amount: sumOf(group, (row) => row[field]),
  }));
}

// The bar divides the wall time, so its kernels are not the device time that is shown below it.
function remarkOnBar(rows, flushes) {
  const trialsNs = sumOf(rows.filter(isTrial), (row) => row.device_total_ns);
  return [
    trialsNs > 0 &&
      `Autotuning trials took ${duration(trialsNs)} of the device time; this bar counts them under compilers.`,
    flushes > 0 &&
      "The bar's kernels include do_bench's cache flushes, which the device time leaves out.",
  ]
    .filter(Boolean)
    .join(" ");
}

function figures(session, whole, rows, flushes, attempts) {
  const kernels = rows.filter(({ kind }) => kind === "kernel");
  const untimed = sumOf(kernels, (row) =>
    row.samples || row.waiting_total_ns ? 0 : row.launches - row.graph_launches,
  );
  const waiting = sumOf(rows, (row) => row.waiting_total_ns);
  const cold = attempts.filter(({ status }) => status === "compiled").length;
  const cached = attempts.filter(({ status }) => status === "cached").length;
  const failed = attempts.filter(({ status }) => status === "failed").length;
  const ending = session.exit_status ? `failed with status ${session.exit_status}` : session.state;
  return html(
    "div",
    { class: "figures" },
    figure(
      "Wall time",
      duration(session.duration_ns),
      session.ranks > 1 ? `${ending}; the rest sums ${session.ranks} ranks` : ending,
    ),
    figure(
      "Compiling",
      duration(whole?.compile_ns ?? sumOf(attempts, (row) => row.compile_ns)),
      `Triton: ${count(cold)} compiled, ${count(cached)} cached${failed ? `, ${count(failed)} failed` : ""}`,
    ),
    figure(
      "Device time",
      duration(sumOf(rows, (row) => row.device_total_ns)),
      untimed
        ? `without ${count(untimed)} untimed ${untimed === 1 ? "launch" : "launches"}`
        : `from ${count(sumOf(rows, (row) => row.samples) ?? 0)} samples`,
    ),
    isKnown(waiting) &&
      figure("In collectives", duration(waiting), "mostly waiting for other ranks"),
    figure(
      "Launches",
      count((sumOf(kernels, (row) => row.launches) ?? 0) + flushes),
      `of ${count(new Set(kernels.map((row) => row.kernel)).size)} kernels${flushes ? `, with ${count(flushes)} cache flushes` : ""}`,
    ),
  );
}

function launchRankings(rows) {
  const isTimed = rows.some((row) => isKnown(row.device_total_ns));
  const counted = isTimed ? rows : rows.filter(({ kind }) => kind === "kernel");
  const [what, field, show] = isTimed
    ? ["Device time", "device_total_ns", duration]
    : ["Launches", "launches", count];
  return [
    section(
      `${what} by kernel`,
      ranking(
        sumsBy(counted, (row) => row.short_kernel, field).map((item) => ({
          ...item,
          link: kernelAddress(item.name),
        })),
        show,
      ),
    ),
    section(
      `${what} by label`,
      ranking(
        sumsBy(counted, (row) => row.label, field),
        show,
      ),
    ),
  ];
}

function compileRankings(attempts) {
  const stages = attempts.flatMap((row) =>
    Object.entries(row.stages ?? {}).map(([stage, ns]) => ({ stage, ns })),
  );
  const coloured = sumsBy(stages, ({ stage }) => stage, "ns").map((item) => ({
    ...item,
    colour: stageColour(item.name),
  }));
  return [
    stages.length > 0 && section("Triton's compiles by stage", ranking(coloured)),
    section(
      "Triton's compiles by kernel",
      ranking(sumsBy(attempts, (row) => row.short_kernel, "compile_ns")),
    ),
  ];
}

function sessionOverview(session) {
  const ofSession = (name) => readTable(name).filter((row) => row.session === session.session);
  const [summary, rows, attempts] = ["summary", "rows", "compiles"].map(ofSession);
  const flushes = sumOf(ofSession("flushes"), (row) => row.launches) ?? 0;
  return html(
    "div",
    {},
    verdictOf(summary, remarkOnBar(rows, flushes)),
    findingsOf(summary, rows, ofSession("calls")),
    figures(session, summary[0], rows, flushes, attempts),
    labelsSection(summary),
    html(
      "div",
      { class: "columns" },
      rows.length > 0 ? launchRankings(rows) : hint("No launch was seen."),
      attempts.some((row) => isKnown(row.compile_ns))
        ? compileRankings(attempts)
        : !(summary[0]?.compile_ns > 0) && hint("No compile was seen."),
    ),
    overTimeSection(session.session),
    section(
      "The run",
      facts([
        ["Session", session.session],
        ["Started", moment(session.started_at)],
        ["Command", session.command?.join(" ")],
        ["Tags", members(session.tags)],
        ["Hosts", session.hosts.join(", ")],
        ["GPUs", session.gpus.join(", ")],
        ["Versions", members(session.versions)],
        ["Variables", members(session.environment)],
      ]),
    ),
  );
}

export function overviewView() {
  const shown = html("div", {}, sessionOverview(sessions.at(-1)));
  const choices = sessions.map((session) => [session, sessionName(session)]);
  const onChoice = (session) => shown.replaceChildren(sessionOverview(session));
  return [
    sessions.length > 1 &&
      html("div", { class: "controls" }, menu("session", choices, sessions.at(-1), onChoice)),
    shown,
  ];
}
