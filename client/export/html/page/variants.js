// The variants of the report, and short names that tell those of one kernel apart.

import { readTable } from "./data.js";
import { html } from "./dom.js";
import { groupBy, members } from "./format.js";

const attemptsByVariant = groupBy(
  readTable("compiles").filter((row) => row.variant),
  (row) => row.variant,
);

// The attempt that says most: one with texts, and then a real compile.
function fullest(attempts) {
  const merit = (row) => 2 * (Object.keys(row.texts).length > 0) + (row.status === "compiled");
  return attempts.reduce((best, row) => (merit(row) > merit(best) ? row : best));
}

export const variantsById = new Map(
  [...attemptsByVariant].map(([id, rows]) => [id, fullest(rows)]),
);
export const variantsByKernel = groupBy(variantsById.values(), (variant) => variant.kernel);

const keysThatDiffer = new Map();

function differingOptions(kernel) {
  if (!keysThatDiffer.has(kernel)) {
    const all = variantsByKernel
      .get(kernel)
      .flatMap(({ options }) => Object.entries(options ?? {}));
    const simple = all.filter(([, value]) => typeof value !== "object");
    const differing = [...groupBy(simple, ([name]) => name)].filter(([, entries]) =>
      entries.some(([, value]) => value !== entries[0][1]),
    );
    keysThatDiffer.set(
      kernel,
      differing.map(([name]) => name),
    );
  }
  return keysThatDiffer.get(kernel);
}

// `row` has a kernel's constexprs, and perhaps its variant.
export function describeVariant(row, id = row.variant) {
  const variant = variantsById.get(id);
  const options = variant ? differingOptions(variant.kernel) : [];
  const stated = options.filter((name) => variant.options && name in variant.options);
  const shown = {
    ...row.constexprs,
    ...Object.fromEntries(stated.map((name) => [name, variant.options[name]])),
    ...variant?.specialized,
  };
  return members(shown) + (row.overridden ? " (overridden)" : "");
}

// A link to its variant, or to two side by side.
export function kernelLink(row, ids = [row.variant]) {
  const known = [...new Set(ids)].filter((id) => variantsById.has(id));
  const target = known.length > 0 ? `#variants/${known.map(encodeURIComponent).join("/")}` : null;
  return html(target ? "a" : "span", { href: target, title: row.kernel }, row.short_kernel);
}
