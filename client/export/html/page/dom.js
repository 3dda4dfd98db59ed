// Builds elements. A string always becomes a text node, so users' text is never markup.

function populate(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      Object.assign(node.style, value);
    } else if (name.startsWith("on")) {
      node.addEventListener(name.slice(2), value);
    } else if (value !== null && value !== undefined) {
      node.setAttribute(name, value);
    }
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) {
      node.append(child);
    }
  }
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return populate(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
}

export function section(title, ...children) {
  return html("section", {}, html("h2", {}, title), children);
}

export function hint(...children) {
  return html("p", { class: "hint" }, children);
}

// `choices` are [value, text]. `onChoice` gets the value.
export function menu(name, choices, chosen, onChoice) {
  const node = html(
    "select",
    { "aria-label": name, onchange: () => onChoice(choices[node.selectedIndex][0]) },
    choices.map(([, text]) => html("option", {}, text)),
  );
  node.selectedIndex = Math.max(
    0,
    choices.findIndex(([value]) => value === chosen),
  );
  return node;
}

// `pairs` are [name, value]; one whose value is empty is left out.
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== null && value !== undefined && value !== "");
  return html(
    "dl",
    {},
    known.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );
}
