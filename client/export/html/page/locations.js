// Where each line of an IR came from: a chain of places {file, line, column}, from the innermost
// function that was inlined out to the kernel. Files go by their last name, as PTX has them.

import { fileName } from "./format.js";

const INLINING_MAX = 64;

const place = (file, line, column) => ({
  file: fileName(file),
  line: Number(line),
  column: Number(column ?? 0),
});

function definitions(lines, pattern) {
  return new Map(lines.map((line) => line.match(pattern)?.slice(1)).filter(Boolean));
}

// loc(#a), where #a = loc("file":1:2), loc("name"(#b)) or loc(callsite(#callee at #caller)).
function mlirChains(lines) {
  const aliases = definitions(lines, /^(#loc\d*) = loc\((.*)\)$/);
  const resolved = new Map();
  const resolve = (text) =>
    [...text.matchAll(/"((?:[^"\\]|\\.)*)"(?::(\d+):(\d+))?|(#loc\d*)/g)]
      .flatMap(([, file, line, column, alias]) => {
        if (alias && !resolved.has(alias)) {
          resolved.set(alias, []); // ends a cycle
          resolved.set(alias, resolve(aliases.get(alias) ?? ""));
        }
        return alias ? resolved.get(alias) : line ? [place(file, line, column)] : [];
      })
      .slice(0, INLINING_MAX);
  return lines.map((line) => {
    const start = line.startsWith("#loc") ? -1 : line.lastIndexOf(" loc(");
    return start < 0 ? [] : resolve(line.slice(start));
  });
}

// !dbg !1, where !1 is a DILocation whose scope has a DIFile.
function llvmChains(lines) {
  const nodes = definitions(lines, /^(!\d+) = (.*)$/);
  const field = (node, name) =>
    nodes.get(node)?.match(new RegExp(`\\b${name}: ("[^"]*"|!?\\d+)`))?.[1];
  const resolved = new Map();
  const resolve = (first) => {
    const chain = [];
    for (
      let node = first;
      field(node, "line") && chain.length < INLINING_MAX;
      node = field(node, "inlinedAt")
    ) {
      const file =
        field(field(node, "file") ?? field(field(node, "scope"), "file"), "filename") ?? '""';
      chain.push(place(file.slice(1, -1), field(node, "line"), field(node, "column")));
    }
    return resolved.set(first, chain).get(first);
  };
  return lines.map((line) => {
    const node = line.match(/!dbg (!\d+)/)?.[1];
    return node ? (resolved.get(node) ?? resolve(node)) : [];
  });
}

// `.loc FILE LINE COLUMN` holds until the next one, or the end of the function. A comment after it
// has the callers, as `@[ file:1:2 ]`.
function assemblyChains(lines) {
  const files = definitions(lines, /^\s*\.file\s+(\d+)\s+(?:"[^"]*"\s+)?"([^"]*)"/);
  let chain = [];
  return lines.map((text) => {
    const [found, file, line, column] = text.match(/^\s*\.loc\s+(\d+)\s+(\d+)\s+(\d+)/) ?? [];
    if (found) {
      const callers = [...text.matchAll(/@\[ (.+?):(\d+):(\d+)/g)].map((caller) =>
        place(...caller.slice(1)),
      );
      chain = line === "0" ? [] : [place(files.get(file) ?? "", line, column), ...callers];
    } else if (/^\s*\.section|-- End function/.test(text)) {
      chain = [];
    }
    return text.trim() === "" ? [] : chain;
  });
}

export function sourceChains(lines, file, firstLine) {
  return lines.map((_, i) => [{ ...place(file ?? "", firstLine + i), column: null }]);
}

export function irChains(text, lines) {
  if (/^\s*\.loc\s+\d/m.test(text)) {
    return assemblyChains(lines);
  }
  return text.includes("!DILocation(") ? llvmChains(lines) : mlirChains(lines);
}

const onSameLine = (a, b) => a.file === b.file && a.line === b.line;
const samePlace = (a, b) => onSameLine(a, b) && a.column === b.column;

// The indexes of the `chains` that match `chain`, by the strictest rule that finds any. A line of
// Python has no column, so only the last rule can hold for it.
export function matchingLines(chain, chains) {
  const rules = [
    (other) => other.length === chain.length && other.every((step, i) => samePlace(step, chain[i])),
    (other) => samePlace(other[0], chain[0]),
    (other) => other.some((step) => chain.some((own) => onSameLine(step, own))),
  ];
  const found = (rule) =>
    chains.flatMap((other, i) => (other.length > 0 && rule(other) ? [i] : []));
  return chain.length === 0 ? [] : (rules.map(found).find((lines) => lines.length > 0) ?? []);
}
