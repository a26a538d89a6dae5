"use strict";
// One sentence's derivation, as an alignment grid and as a pair of trees. The browser lays the trees out, as nested
// boxes, and lines are then drawn between them. Users' text only ever enters the page as text nodes.

const LAST = 1, LEAF = 2, LABEL_SHIFT = 2; // of a fragment's nodes, as in grammar/ghkm/fragments.py
const STEM = 5; // pixels from a label to its branches
const LEAST_ZOOM = 0.6, TALLEST = 720; // pixels

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const set = Object.assign;

// The rules of a sentence as a forest. A node's `target` and `source` hold word positions and the nodes in its gaps.
function unfold(system, line) {
  const steps = system.steps[line], nodes = [], roots = [];
  let words = 0, links = [];
  function next() {
    const [number, start, end, written] = steps[nodes.length], rule = system.ruleAt.get(number);
    const stored = rule !== undefined, [label, colour] = stored ? system.labels[system.rules.label[rule]] : ["X", ""];
    const node = {label, colour, stored, start, end, first: words, source: []};
    nodes.push(node);
    node.fragment = stored ? system.rules.fragment[rule] : [];
    node.target = (stored ? system.rules.gaps[rule] : Array(written).fill(0)).map(gap => gap ? next() : words++);
    node.last = words;
    for (let at = start; at < end; ) {
      const child = node.target.find(part => part.start === at);
      node.source.push(child ?? at);
      at = child ? child.end : at + 1;
    }
    if (stored) {
      const targets = system.rules.link_target[rule];
      system.rules.link_source[rule].forEach((at, k) => links.push([node.source[at], node.target[targets[k]]]));
    } else {
      node.source.forEach(token => node.target.forEach(word => links.push([token, word])));
    }
    return node;
  }
  while (nodes.length < steps.length) roots.push(next());
  // The innermost graft colours a word. On the target side, that can be a node inside a fragment.
  const colours = {source: [], target: []};
  for (const node of nodes) {
    node.tree = node.fragment.length ? fragmentTree(system, node) : {...node, children: node.target};
    for (let at = node.start; node.colour && at < node.end; at++) colours.source[at] = node.colour;
  }
  (function paint(parts, colour) {
    for (const part of parts) {
      if (typeof part === "number") colours.target[part] = colour;
      else paint((part.tree ?? part).children, part.colour || colour);
    }
  })(roots, "");
  links = links.filter(link => link.every(Number.isInteger));
  for (const [start, end, colour] of system.marks[line]) { // the grafts that long rules hide
    for (let at = start; at < end; at++) colours.source[at] = colour;
    for (const [i, j] of links) if (start <= i && i < end) colours.target[j] ||= colour;
  }
  system.unknown[line].forEach(at => colours.source[at] = `${colours.source[at] ?? ""} unknown`);
  return {roots, nodes, colours, links};
}

function fragmentTree(system, node) {
  let code = 0, symbol = 0;
  return (function next() {
    const bits = node.fragment[code++], [label, colour] = system.labels[bits >> LABEL_SHIFT], children = [];
    if (bits & LEAF) {
      const part = node.target[symbol++];
      return typeof part === "number" ? {label, colour, children: [part]} : part;
    }
    for (let last = false; !last; children.push(next())) last = node.fragment[code] & LAST;
    return {label, colour, children};
  })();
}

// Only the links and the rules' spans are elements, so a long sentence costs no more than its length.
function drawGrid(system, line, {nodes, links, colours}) {
  const tokens = system.tokens[line], words = system.words[line], grid = element("div", "grid");
  const place = (className, top, left, bottom, right, ...text) => {
    const cell = grid.appendChild(element("div", className, ...text));
    cell.style.gridArea = [top, left, bottom, right].map(at => at + 2).join(" / ");
    return cell;
  };
  grid.style.gridTemplate = `auto repeat(${tokens.length}, var(--cell)) / auto repeat(${words.length}, var(--cell))`;
  grid.dir = system.directions.target;
  place("paper", 0, 0, tokens.length, words.length);
  tokens.forEach((token, at) => place("row", at, -1, at + 1, 0, element("bdi", colours.source[at], token)));
  words.forEach((word, at) => place("column", -1, at, 0, at + 1, element("bdi", colours.target[at], word)));
  for (const node of nodes) {
    if (node.last > node.first) place("block", node.start, node.first, node.end, node.last).title = node.label;
  }
  for (const [i, j] of links) place("link", i, j, i + 1, j + 1).title = `${tokens[i]}\n${words[j]}`;
  return grid;
}

// The target's tree above, the source's upside down below, and the links between their words.
function drawTrees(system, line, {roots, links, colours}, into, directions) {
  const edges = [], leaves = {source: [], target: []}, twins = new Map();
  function box(part, side) {
    if (typeof part === "number") {
      const text = (side === "source" ? system.tokens : system.words)[line][part];
      const word = leaves[side][part] = element("bdi", `word ${colours[side][part] ?? ""}`, text);
      if (!/[\p{L}\p{N}]/u.test(text)) word.dir = directions[side]; // so that a bracket faces what it holds
      return [word, word];
    }
    const shown = side === "target" ? part.tree ?? part : part;
    const label = element("bdi", `label ${shown.colour}`, shown.label), row = element("div", "children");
    for (const child of side === "source" ? part.source : shown.children) {
      const [whole, top] = box(child, side);
      row.append(whole);
      edges.push([label, top, side]);
    }
    const whole = element("div", "node", label, row);
    if (part.source) {
      twins.set(part, [...twins.get(part) ?? [], whole]);
      label.onmouseenter = label.onmouseleave = event =>
        twins.get(part).forEach(one => one.classList.toggle("lit", event.type === "mouseenter"));
    }
    return [whole, label];
  }
  const forest = (side, parts) =>
    set(element("div", `children ${side}`, ...parts.map(part => box(part, side)[0])), {dir: directions[side]});
  const inSourceOrder = [...roots].sort((one, other) => one.start - other.start);
  const trees = into.appendChild(element("div", "trees", forest("target", roots), forest("source", inSourceOrder)));

  const origin = trees.getBoundingClientRect();
  const point = (node, edge) => {
    const found = node.getBoundingClientRect();
    return [found.left + found.width / 2 - origin.left, found[edge] - origin.top];
  };
  const branch = ([parent, child, side]) => {
    const [from, to, stem] = side === "target" ? ["bottom", "top", STEM] : ["top", "bottom", -STEM];
    const [x, y] = point(child, to);
    return `M${point(parent, from)}v${stem}H${x}V${y}`;
  };
  const link = ([i, j]) => `M${point(leaves.target[j], "bottom")}L${point(leaves.source[i], "top")}`;
  const paths = {branches: edges.map(branch).join(""), aligned: links.map(link).join("")};
  const svg = trees.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "svg"));
  for (const [kind, outline] of Object.entries(paths)) {
    const path = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
    path.setAttribute("class", kind);
    path.setAttribute("d", outline);
  }
}

// Only so far that its words can still be read. Past that, the frame scrolls.
function shrink(frame) {
  const picture = frame.firstChild;
  const fitting = Math.min(1, (frame.parentNode.clientWidth - 2) / picture.offsetWidth, TALLEST / picture.offsetHeight);
  picture.style.zoom = Math.max(LEAST_ZOOM, fitting);
}
