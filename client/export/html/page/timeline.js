// A lane for each process: its label, its compiles and its launches, in the host's time.

import { colourOf } from "./charts.js";
import { describeCauses } from "./compiles.js";
import { readTable, readValues, sessionName, sessions } from "./data.js";
import { hint, html, section, svg } from "./dom.js";
import { rankName } from "./filters.js";
import { count, duration, groupBy, isKnown } from "./format.js";
import { describeVariant } from "./variants.js";

const LANE = { width: 1000, labels: [0, 18], compiles: [21, 12], launches: [36, 34], height: 70 };
const LAUNCH_BARS = 500;
const TICKS = 8;
const MS = 1e6;

// A view is the span {from, until} that is shown, in milliseconds since 1970.
const fractionOf = (view, at) => (at - view.from) / (view.until - view.from);

// Null if it is out of view.
function timeBox(view, from, until, [top, height], attributes, ...children) {
  const [left, right] = [Math.max(fractionOf(view, from), 0), Math.min(fractionOf(view, until), 1)];
  const style = {
    left: `${100 * left}%`,
    width: `${100 * (right - left)}%`,
    top: `${top}px`,
    height: `${height}px`,
  };
  return right < left
    ? null
    : html("span", { ...attributes, style: { ...style, ...attributes.style } }, children);
}

// The label that the process was started with is left blank.
function labelBoxes(view, lane) {
  const { start, slice, labels, process } = lane;
  return labels.map(([first, label], i) => {
    const from = start + first * slice;
    const until = i + 1 < labels.length ? start + labels[i + 1][0] * slice : process.last_seen_at;
    const inner = label.slice(process.label.length + 1);
    const attributes = {
      class: "label",
      title: `${label}: about ${duration((until - from) * MS)}`,
      style: { background: colourOf(inner) },
    };
    return inner === "" ? null : timeBox(view, from, until, LANE.labels, attributes, inner);
  });
}

// One that has not ended lasts as long as its process. Those in one place are drawn once.
function compileBoxes(view, lane) {
  let drawnUntil = -Infinity;
  return lane.compiles.map((row) => {
    const ns = row.status === "no compile seen" ? row.load_ns : row.compile_ns;
    const until = isKnown(ns) ? row.started_at + ns / MS : lane.process.last_seen_at;
    if (fractionOf(view, until) - drawnUntil < 1 / LANE.width && row.status !== "failed") {
      return null;
    }
    drawnUntil = fractionOf(view, until);
    const title = `${row.short_kernel} ${describeVariant(row)}: ${row.status}, ${duration(ns)} (${describeCauses(row)})`;
    return timeBox(view, row.started_at, until, LANE.compiles, {
      class: row.status === "failed" ? "compile failed" : "compile",
      title,
    });
  });
}

// Bars are whole slices wide, so that all cover the same time.
function launchBars(view, { start, slice, launches }) {
  const slices = Math.max(1, Math.round((view.until - view.from) / slice / LAUNCH_BARS));
  const bars = [...groupBy(launches, ([index]) => Math.floor(index / slices))].map(
    ([bar, parts]) => ({
      left: fractionOf(view, start + bar * slices * slice),
      rate: (1000 * parts.reduce((sum, [, launched]) => sum + launched, 0)) / (slices * slice),
    }),
  );
  const width = (slices * slice) / (view.until - view.from);
  return { width, bars: bars.filter(({ left }) => left + width > 0 && left < 1) };
}

function launchChart({ width, bars }, peak) {
  const bar = ({ left, rate }) =>
    `M${left * LANE.width} ${LANE.height}v${-Math.max(1, (LANE.launches[1] * rate) / peak)}h${width * LANE.width}V${LANE.height}z`;
  const attributes = {
    viewBox: `0 0 ${LANE.width} ${LANE.height}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  return svg("svg", attributes, svg("path", { d: bars.map(bar).join("") }));
}

function laneHeading({ rank, host, pid, launches, timeline_missed: missed }) {
  return html(
    "div",
    { class: "who" },
    html("b", {}, isKnown(rank) ? rankName(rank) : `pid ${pid}`),
    html("span", { title: `pid ${pid} on ${host}` }, host),
    html("span", {}, `${count(launches)} launches`),
    missed > 0 && html("span", { class: "worse" }, `${count(missed)} not shown`),
  );
}

function timeAxis(view, origin) {
  const rough = (view.until - view.from) / TICKS;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const decimals = Math.max(0, 3 - Math.floor(Math.log10(step)));
  const ticks = [];
  for (
    let tick = Math.ceil((view.from - origin) / step);
    origin + tick * step < view.until;
    tick++
  ) {
    const style = { left: `${100 * fractionOf(view, origin + tick * step)}%` };
    ticks.push(html("span", { style }, `${((tick * step) / 1000).toFixed(decimals)} s`));
  }
  return html("div", { class: "axis" }, ticks);
}

// `onSpan` gets the two ends of a drag, as fractions of the width.
function watchDrags(track, onSpan) {
  track.addEventListener("pointerdown", (down) => {
    const { left, width } = track.getBoundingClientRect();
    const ends = (event) =>
      [down, event]
        .map(({ clientX }) => Math.min(Math.max((clientX - left) / width, 0), 1))
        .sort((a, b) => a - b);
    const mark = track.appendChild(html("span", { class: "drag" }));
    track.setPointerCapture(down.pointerId);
    track.onpointermove = (move) => {
      const [from, until] = ends(move);
      Object.assign(mark.style, { left: `${100 * from}%`, width: `${100 * (until - from)}%` });
    };
    track.onpointerup = (up) => {
      const [from, until] = ends(up);
      mark.remove();
      if (until - from > 0.005) {
        onSpan(from, until);
      }
    };
  });
}

function sessionTimeline(lanes) {
  const { start, slice, slices } = lanes[0];
  const whole = { from: start, until: start + slice * slices };
  const node = html("div", { class: "timeline" });
  const draw = (view) => {
    const at = (fraction) => view.from + fraction * (view.until - view.from);
    const charts = lanes.map((lane) => launchBars(view, lane));
    const peak = charts
      .flatMap(({ bars }) => bars)
      .reduce((most, { rate }) => Math.max(most, rate), 0);
    const drawLane = (lane, i) => {
      const track = html(
        "div",
        { class: "track" },
        launchChart(charts[i], peak),
        labelBoxes(view, lane),
        compileBoxes(view, lane),
      );
      watchDrags(track, (from, until) =>
        draw({ from: at(from), until: Math.max(at(until), at(from) + 10 * slice) }),
      );
      return [laneHeading(lane.process), track];
    };
    const reset = html("button", { type: "button", onclick: () => draw(whole) }, "Zoom out");
    reset.disabled = view === whole;
    const scale =
      peak > 0 ? `The tallest bar is ${count(Math.round(peak))} launches a second. ` : "";
    node.replaceChildren(
      html("div", {}, reset),
      timeAxis(view, start),
      ...lanes.flatMap(drawLane),
      html("div"),
      hint(`${scale}The resolution is ${duration(slice * MS)}.`),
    );
  };
  draw(whole);
  return node;
}

export function timelineView() {
  const activities = groupBy(readValues("activity"), ({ process }) => process);
  const attempts = groupBy(readTable("compiles"), ({ process }) => process);
  const lanes = readTable("processes")
    .toSorted((a, b) => a.rank - b.rank)
    .map((process) => {
      const parts = activities.get(process.process);
      const [labels, launches] = ["labels", "launches"].map((field) =>
        parts.flatMap((part) => part[field]),
      );
      return {
        ...parts[0],
        process,
        labels,
        launches,
        compiles: attempts.get(process.process) ?? [],
      };
    });
  const bySession = groupBy(lanes, ({ process }) => process.session);
  const key = (kind, text) => html("span", {}, html("i", { class: kind }), text);
  return [
    html(
      "div",
      { class: "legend" },
      "From the top of each lane: its label,",
      key("compile", "compiles,"),
      key("launch", "and when the host launched kernels."),
      "Drag to zoom.",
    ),
    sessions
      .filter(({ session }) => bySession.has(session))
      .map((session) =>
        section(sessionName(session), sessionTimeline(bySession.get(session.session))),
      ),
  ];
}
