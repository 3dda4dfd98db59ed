// Reads what ../embed.c put into the page.

import { groupBy } from "./format.js";

const embedded = groupBy(
  document.querySelectorAll("script[data-name]"),
  (node) => node.dataset.name,
);

export function readValues(name) {
  return (embedded.get(name) ?? []).map((node) => JSON.parse(node.textContent));
}

// An integer past 2^53, such as a seed, keeps its digits.
function keepDigits(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context ? context.source : value;
}

function parseCell(text) {
  return /\d{16}/.test(text) ? JSON.parse(text, keepDigits) : JSON.parse(text);
}

function decodeRows({ columns, rows }) {
  const texts = [];
  const parsed = [];
  const decode = (cell, type) => {
    if (cell === null || type === "number") {
      return cell;
    }
    const place = typeof cell === "string" ? texts.push(cell) - 1 : cell;
    if (type === "text") {
      return texts[place];
    }
    parsed[place] ??= parseCell(texts[place]);
    return parsed[place];
  };
  return rows.map((row) =>
    Object.fromEntries(columns.map(([name, type], i) => [name, decode(row[i], type)])),
  );
}

const tables = new Map();

export function readTable(name) {
  if (!tables.has(name)) {
    tables.set(name, readValues(name).flatMap(decodeRows));
  }
  return tables.get(name);
}

// Undefined if it is not in the report.
export function readText(digests) {
  return readValues(`text-${digests[0]}-${digests.at(-1)}`)[0];
}

export const sessions = readTable("sessions").toSorted((a, b) => a.started_at - b.started_at);

const sideOfSession = new Map(readValues("side").map(({ session, side }) => [session, side]));

export const isTrend = embedded.has("trend-of");

export const isComparison = sideOfSession.size > 0;

export function sessionName({ session, label }) {
  return `${isComparison ? `${sideOfSession.get(session)}: ` : ""}${label} (${session})`;
}

export function sessionsOfSide(side) {
  return sessions.filter(({ session }) => sideOfSession.get(session) === side);
}
