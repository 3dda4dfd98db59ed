// Two texts side by side. A click on a line lights up the lines that match it in both.

import { readText } from "./data.js";
import { hint, html, menu } from "./dom.js";
import { count } from "./format.js";
import { irChains, matchingLines, sourceChains } from "./locations.js";
import { describeVariant, variantsByKernel } from "./variants.js";

const STAGE_NAMES = new Map([
  ["python", "Python"],
  ["source", "TTIR, before passes"],
]);
const LINES_IN_A_BLOCK = 100; // the browser lays out only the blocks in view

// Triton 3.3 gives the source without its decorators, so only an IR says where it starts.
function firstSourceLine(variant) {
  const ir = variant.texts.ttir && readText(variant.texts.ttir);
  return variant.source_line ?? Number(ir?.match(/^#loc = loc\(".*":(\d+):/m)?.[1] ?? 1);
}

function listingOf(variant, stage) {
  const text = readText(variant.texts[stage]);
  if (text === undefined) {
    return {
      chains: [],
      nodes: [],
      missing: "This text is not in the report. Export with --kernel, or use trackctl show --ir.",
    };
  }
  const lines = text.replace(/\n$/, "").split("\n");
  const first = stage === "python" ? firstSourceLine(variant) : 1;
  const chains =
    stage === "python" ? sourceChains(lines, variant.source_file, first) : irChains(text, lines);
  const node = (line, i) =>
    html(
      "div",
      { class: chains[i].length > 0 ? "line mapped" : "line", "data-number": first + i },
      line,
    );
  return { chains, nodes: lines.map(node) };
}

function codePane(side, firstVariant, stages, onLine) {
  const node = html("div", { class: `pane ${side}` });
  const tally = html("span", { class: "faint", role: "status" });
  let listing;
  let code;
  const show = (variant, wanted) => {
    const choices = Object.keys(variant.texts).map((name) => [
      name,
      STAGE_NAMES.get(name) ?? name.toUpperCase(),
    ]);
    const stage = wanted.find((name) => name in variant.texts) ?? choices[0][0];
    const siblings = variantsByKernel
      .get(variant.kernel)
      .filter(({ texts }) => Object.keys(texts).length > 0);
    const named = siblings.map((other) => [
      other,
      `${describeVariant(other)} (${other.variant.slice(0, 8)})`,
    ]);
    listing = listingOf(variant, stage);
    const blocks = Array.from(
      { length: Math.ceil(listing.nodes.length / LINES_IN_A_BLOCK) },
      (_, i) =>
        html(
          "div",
          { class: "block" },
          listing.nodes.slice(i * LINES_IN_A_BLOCK, (i + 1) * LINES_IN_A_BLOCK),
        ),
    );
    const onclick = ({ target }) =>
      onLine(listing.chains[listing.nodes.indexOf(target)] ?? [], side);
    code = html(
      "div",
      { class: "code", tabindex: 0, onclick },
      listing.missing ? hint(listing.missing) : blocks,
    );
    const menus = [
      menu(`${side} stage`, choices, stage, (name) => show(variant, [name])),
      siblings.length > 1 &&
        menu(`${side} variant`, named, variant, (other) => show(other, [stage])),
    ];
    node.replaceChildren(html("div", { class: "controls" }, menus, tally), code);
    onLine(null, null);
  };
  const light = (chain, scrolls) => {
    for (const line of node.querySelectorAll(".lit")) {
      line.classList.remove("lit");
    }
    const lit = matchingLines(chain, listing?.chains ?? []).map((i) => listing.nodes[i]);
    for (const line of lit) {
      line.classList.add("lit");
    }
    tally.textContent =
      chain.length > 0
        ? `${count(lit.length)} matching ${lit.length === 1 ? "line" : "lines"}`
        : "";
    if (scrolls && lit.length > 0) {
      const offset = lit[0].getBoundingClientRect().top - code.getBoundingClientRect().top;
      code.scrollTop += offset - code.clientHeight / 4;
    }
  };
  return { node, side, light, open: () => show(firstVariant, stages) };
}

// Two variants open on the same IR; one, on its source and an IR.
export function sideBySide(left, right) {
  if ([left, right].some(({ texts }) => Object.keys(texts).length === 0)) {
    return hint(
      "Its source and IRs were not kept. Record with trackctl run --capture ir to see them here.",
    );
  }
  let chosen = [];
  const onLine = (chain, clickedSide) => {
    chosen = chain ?? chosen;
    for (const pane of panes) {
      pane.light(chosen, pane.side !== clickedSide);
    }
  };
  const panes = [
    codePane("left", left, left === right ? ["python"] : ["ttgir"], onLine),
    codePane("right", right, ["ttgir", "ttir"], onLine),
  ];
  for (const pane of panes) {
    pane.open();
  }
  return [
    html(
      "div",
      { class: "panes" },
      panes.map(({ node }) => node),
    ),
    hint("Click a line to see the lines that match it."),
  ];
}
