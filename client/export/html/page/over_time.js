// The main kernels' times over a job: one small plot for each, with a step for each window.

import { readTable } from "./data.js";
import { hint, html, section, svg } from "./dom.js";
import { count, duration, groupBy, isKnown, moment, sumOf } from "./format.js";

const OVER_TIME = { width: 520, height: 110, left: 62, top: 8, bottom: 18 };

function sinceStart(ms) {
  const [size, unit] = [
    [86400e3, "d"],
    [3600e3, "h"],
    [60e3, "min"],
  ].find(([length]) => ms >= 2 * length) ?? [1e3, "s"];
  return `${Number((ms / size).toPrecision(3))} ${unit}`;
}

// From 0, so that noise does not look like a change.
function windowsPlot(windows, start, end) {
  const { width, height, left, top, bottom } = OVER_TIME;
  const most = Math.max(...windows.map((row) => row.device_mean_ns));
  const x = (ms) => left + ((width - left - 2) * (ms - start)) / (end - start);
  const y = (ns) => height - bottom - (height - bottom - top) * Math.min(ns / most, 1.08);
  const step = (row) => {
    const mean = row.device_mean_ns;
    const error = (mean * (row.device_total_error_ns ?? 0)) / row.device_total_ns;
    const from = x(row.window_start);
    const to = Math.max(x(row.window_end), from + 1.5);
    const isEstimated = row.estimated_launches > row.launches / 2;
    return svg(
      "g",
      { class: isEstimated ? "estimated" : null },
      svg(
        "title",
        {},
        `${moment(row.window_start)}, for ${sinceStart(row.window_end - row.window_start)}: ${isEstimated ? "~" : ""}${duration(mean)}, ${count(row.launches)} launches`,
      ),
      svg("rect", {
        x: from,
        y: y(mean + error),
        width: to - from,
        height: y(Math.max(0, mean - error)) - y(mean + error),
      }),
      svg("path", { d: `M${from} ${y(mean)}H${to}` }),
    );
  };
  return svg(
    "svg",
    {
      class: "over-time",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "Mean time of a launch over the job",
    },
    svg("path", { class: "axis", d: `M${left} ${top}V${y(0)}H${width}` }),
    svg("text", { x: left - 6, y: y(most) + 4 }, duration(most)),
    svg("text", { x: left - 6, y: y(0) + 4 }, "0"),
    svg("text", { x: width, y: height - 3 }, sinceStart(end - start)),
    windows.map(step),
  );
}

// False for a job that is too short to have a course.
export function overTimeSection(session) {
  const windows = readTable("over-time").filter(
    (row) => row.session === session && isKnown(row.device_mean_ns),
  );
  if (new Set(windows.map((row) => row.window_start)).size < 3) {
    return false;
  }
  const start = Math.min(...windows.map((row) => row.window_start));
  const end = Math.max(...windows.map((row) => row.window_end));
  const totalOf = (rows) => sumOf(rows, (row) => row.device_total_ns);
  const plot = (rows) =>
    html(
      "figure",
      {},
      html("figcaption", { title: rows[0].kernel }, rows[0].short_kernel),
      windowsPlot(rows, start, end),
    );
  const kernels = [...groupBy(windows, (row) => row.kernel).values()];
  return section(
    "The main kernels over the job",
    html("div", { class: "plots" }, kernels.sort((a, b) => totalOf(b) - totalOf(a)).map(plot)),
    hint(
      `The mean time of a launch, with its 95% error, from ${moment(start)}. Older windows are longer. A faint one has too few samples, and is an estimate.`,
    ),
  );
}
