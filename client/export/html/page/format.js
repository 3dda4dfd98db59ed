// Values as text, as trackctl's tables have them. What is unknown is a dash, never 0.

const TIME_UNITS = [
  ["ns", 1],
  ["µs", 1000],
  ["ms", 1000],
  ["s", 1000],
  ["min", 60],
  ["h", 60],
];
const SIZE_UNITS = [
  ["B", 1],
  ["KB", 1000],
  ["MB", 1000],
  ["GB", 1000],
];

export const UNKNOWN = "–";

export function isKnown(value) {
  return value !== null && value !== undefined;
}

function scaled(amount, units) {
  if (!isKnown(amount)) {
    return UNKNOWN;
  }
  let value = amount;
  let unit = 0;
  while (unit + 1 < units.length && value >= 999.5) {
    value /= units[++unit][1];
  }
  return `${value.toFixed(unit === 0 ? 0 : (value < 9.995) + (value < 99.95))} ${units[unit][0]}`;
}

export const duration = (ns) => scaled(ns, TIME_UNITS);
export const bytes = (size) => scaled(size, SIZE_UNITS);
export const count = (number) => (isKnown(number) ? number.toLocaleString("en-US") : UNKNOWN);
export const percent = (number) => (isKnown(number) ? `${number.toFixed(1)}%` : UNKNOWN);
export const real = (number) => (isKnown(number) ? count(Number(number.toPrecision(3))) : UNKNOWN);
export const moment = (ms) => `${new Date(ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;
export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);

export function dimensions(sizes) {
  return sizes ? sizes.join("×").replace(/(×1)+$/, "") : UNKNOWN;
}

function pythonValue(value) {
  const words = new Map([
    [null, "None"],
    [true, "True"],
    [false, "False"],
  ]);
  return words.get(value) ?? (typeof value === "string" ? value : JSON.stringify(value));
}

export function members(object, show = pythonValue) {
  return Object.entries(object ?? {})
    .map(([name, value]) => `${name}=${show(value)}`)
    .join(" ");
}

// Null if no value is known.
export function sumOf(items, pick) {
  const values = items.map(pick).filter(isKnown);
  return values.length > 0 ? values.reduce((sum, value) => sum + value) : null;
}

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}
