// The test sentences: searching, sorting and listing. A system's data is unpacked when it is first in sight, only the
// first rows are made, and a sentence is drawn when it is opened. The columns are those of sentences.py and derivations.py.

const ROWS = 25, SHORT = 20, MOST_LISTED = 200, LABEL = "label:";
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const folded = text => text.normalize("NFKC").toLowerCase();
const fixed = score => score === null ? "" : score.toFixed(1);

async function unpack(script) {
  const system = {name: script.dataset.name};
  for (const file of script.textContent.split(" ")) {
    const text = atob(file), bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    set(system, await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  system.ruleAt = new Map(system.rules.number.map((number, at) => [number, at]));
  return system;
}

function labelsOf(system, line) {
  const rules = system.steps[line].map(([number]) => system.ruleAt.get(number)).filter(at => at !== undefined);
  return rules.map(at => system.labels[system.rules.label[at]]);
}

// What a search looks in.
function haystack(system) {
  return system.haystack ??= system.source.map((source, line) => folded([
    source, system.tokens[line].join(" "), system.translation[line], ...system.references[line],
    ...labelsOf(system, line).map(([label]) => label),
  ].join("\n")));
}

// A query is text to look for anywhere, or LABEL and the whole name of one.
function matcher(query) {
  const wanted = folded(query), label = query.slice(LABEL.length).trim();
  if (wanted.startsWith(LABEL)) return (system, line) => labelsOf(system, line).some(([name]) => name === label);
  return (system, line) => !wanted || haystack(system)[line].includes(wanted);
}

function sentence(system, side, className, ...parts) {
  return set(element("div", className, ...parts), {dir: system.directions[side]});
}

function commonest(items) {
  const groups = new Map();
  for (const item of items) groups.get(item[0])?.push(item) ?? groups.set(item[0], [item]);
  return [...groups.values()].sort((one, other) => other.length - one.length);
}

function table(headings, rows) {
  const row = (tag, cells) => element("tr", "", ...cells.map(cell => element(tag, "", cell)));
  return element("div", "scrolls", element("table", "", row("th", headings), ...rows.map(cells => row("td", cells))));
}

function searchButton(text, colour, search) {
  return set(element("button", colour, element("bdi", "", text)), {onclick: search});
}

function describeUnknownWords(system, into, search) {
  const unknown = system.unknown.flatMap((places, line) => places.map(at => [system.tokens[line][at], line, at]));
  const words = commonest(unknown), tokens = system.tokens.reduce((sum, some) => sum + some.length, 0);
  const rows = words.slice(0, MOST_LISTED).map(({0: [word, line, at], length}) => {
    const made = unfold(system, line).links.filter(([i]) => i === at).map(([, j]) => system.words[line][j]).join(" ");
    const became = made && made !== word ? element("bdi", "", made) : element("small", "", made ? "copied" : "dropped");
    return [searchButton(word, "", () => search(word)), became, length];
  });
  const share = (100 * unknown.length / Math.max(1, tokens)).toFixed(1);
  into.append(rows.length ? table(["word", "first became", "times"], rows) : "", element("p", "note",
    `${unknown.length.toLocaleString("en")} of ${counted(tokens, "token")} (${share}%) were not in training: ` +
    `${counted(words.length, "distinct word")}.`));
}

function describeLabels(system, into, search) {
  const used = system.steps.flatMap((_, line) => labelsOf(system, line)), labels = commonest(used);
  if (labels.length < 2) return into.parentNode.remove();
  const rows = labels.slice(0, MOST_LISTED).map(({0: [label, colour], length}) => [
    searchButton(label, colour, () => search(LABEL + label)),
    set(element("div", "bar"), {style: `width: ${100 * length / labels[0].length}%`}),
    `${fixed(100 * length / used.length)}%`,
  ]);
  const grafts = ["entity", "modality"].map(kind => used.filter(([, colour]) => colour === kind).length);
  into.append(table(["label", "", "of rules"], rows), element("p", "note",
    `${counted(used.length, "rule")} with ${counted(labels.length, "distinct label")}.` +
    (grafts.some(Boolean) ? ` ${grafts[0]} are entities, and ${grafts[1]} are modality.` : "")));
}

function hasGrafts(system) {
  return Object.values(system.labels).some(([, colour]) => colour) || system.marks.some(marks => marks.length);
}

// The translation, with the words marked that the rival's lacks.
function marked(system, rival, line) {
  const words = text => text.split(/([\p{L}\p{M}\p{N}]+)/u), theirs = new Set(words(folded(rival.translation[line])));
  const isOwn = (word, at) => at % 2 && !theirs.has(folded(word));
  return words(system.translation[line]).map((word, at) => isOwn(word, at) ? element("mark", "", word) : word);
}

function drawSentence(systems, line, body, view) {
  const [first] = systems;
  body.replaceChildren();
  for (const text of first.references[line].filter(text => text.trim())) {
    body.append(element("div", "entry", element("small", "", "reference"), sentence(first, "target", "reference", text)));
  }
  for (const system of systems) {
    const scores = system.bleu[line] === null ? "" : `BLEU ${fixed(system.bleu[line])}, chrF ${fixed(system.chrf[line])}, `;
    body.append(element("p", "note", systems[1] ? `${system.name}: ` : "", `${scores}model score ${system.score[line]}`));
    if (!system.tokens[line].length) continue;
    const derivation = unfold(system, line), pictures = body.appendChild(element("div", "pictures"));
    const directions = view.oneWay ? {...system.directions, source: system.directions.target} : system.directions;
    drawTrees(system, line, derivation, pictures.appendChild(element("div", "frame")), directions);
    if (system.words[line].length) pictures.append(element("div", "frame", drawGrid(system, line, derivation)));
    if (view.fit) [...pictures.children].forEach(shrink);
  }
}

function row(systems, line, view) {
  const [first, rival] = systems, body = element("div", "body");
  const entry = (note, text) => element("div", "entry", element("small", "", note), text);
  const translations = systems.map((system, at) => entry(
    rival ? `${fixed(system.bleu[line])} ${system.name}` : system.bleu[line] === null ? "" : `BLEU ${fixed(system.bleu[line])}`,
    sentence(system, "target", "translation", ...rival ? marked(system, systems[1 - at], line) : [system.translation[line]]),
  ));
  const source = entry(`line ${line + 1}`, sentence(first, "source", "source", first.source[line]));
  const details = element("details", "sentence", element("summary", "", source, ...translations), body);
  details.ontoggle = () => details.open && drawSentence(systems, line, body, view());
  return details;
}

// Each order is a key for a line, lowest first. A sentence that has no reference has no score, and comes last.
function orders(first, rival) {
  const by = (column, sign) => line => sign * (first[column][line] ?? NaN);
  const gain = line => (rival.bleu[line] ?? NaN) - first.bleu[line];
  const effect = line => gain(line) * first.tokens[line].length; // or sentences of one word would fill the page
  return rival ? {
    "largest difference in BLEU, times length": line => -Math.abs(effect(line)),
    "largest gain over the first, times length": line => -effect(line),
    "largest loss, times length": effect,
    "largest difference in BLEU": line => -Math.abs(gain(line)),
    "by line": line => line,
  } : {
    "by line": line => line,
    "best BLEU first": by("bleu", -1),
    "worst BLEU first": by("bleu", 1),
    "best chrF first": by("chrf", -1),
    "worst chrF first": by("chrf", 1),
    "best model score first": by("score", -1),
    "most unknown words first": line => -first.unknown[line].length,
    "longest first": line => -first.tokens[line].length,
  };
}

async function start(testSet) {
  const part = selector => testSet.querySelector(selector), scripts = testSet.querySelectorAll("script");
  const unpacked = [], load = at => unpacked[at] ??= unpack(scripts[at]);
  const view = () => ({fit: part(".fit").checked, oneWay: part(".one-way").checked});
  let systems, lines, shown;
  function more() {
    part(".list").append(...lines.slice(shown, shown += ROWS).map(line => row(systems, line, view)));
    part(".more").hidden = shown >= lines.length;
  }
  function list() {
    const [first, rival] = systems, matches = matcher(part(".search").value.trim());
    const keys = first.source.map((_, line) => line).map(orders(...systems)[part(".order").value]);
    lines = [...keys.keys()].filter(line => systems.some(one => matches(one, line)));
    lines.sort((one, other) => isNaN(keys[one]) - isNaN(keys[other]) || keys[one] - keys[other] || 0);
    const tally = sign => lines.filter(line => Math.sign(rival.bleu[line] - first.bleu[line]) === sign).length;
    part(".count").textContent = counted(lines.length, "sentence") +
      (rival ? `: ${tally(1)} better than ${first.name}, ${tally(-1)} worse` : "") +
      (first.total > keys.length ? `, from the first ${keys.length} of ${first.total}` : "");
    part(".list").replaceChildren();
    shown = 0;
    more();
  }
  async function choose() {
    systems = await Promise.all((scripts[1] ? [0, part(".rival").value] : [0]).map(load));
    part(".grafts").hidden = !(part(".no-grafts").hidden = systems.some(hasGrafts));
    part(".one-way").parentNode.hidden = systems.every(({directions}) => directions.source === directions.target);
  }
  function search(query) {
    part(".search").value = query;
    list();
    part(".search").closest("section").scrollIntoView();
  }
  await choose();
  part(".order").append(...Object.keys(orders(...systems)).map(name => element("option", "", name)));
  part(".search").oninput = part(".order").onchange = list;
  part(".fit").onchange = part(".one-way").onchange = () => [...part(".list").children].forEach(one => one.ontoggle());
  part(".more").onclick = more;
  if (scripts[1]) {
    part(".rival").onchange = () => choose().then(list);
  } else {
    describeUnknownWords(systems[0], part(".unknown-words"), search);
    describeLabels(systems[0], part(".used-labels"), search);
  }
  list();
  const example = lines.findIndex(line => systems[0].tokens[line].length <= SHORT);
  part(".list").children[example]?.toggleAttribute("open");
}

for (const nav of document.querySelectorAll("nav")) {
  for (const section of nav.parentNode.querySelectorAll("[data-link]")) {
    nav.append(set(element("button", "", section.dataset.link), {onclick: () => section.scrollIntoView()}));
  }
}

for (const testSet of document.querySelectorAll(".test-set")) {
  const fold = testSet.closest("details");
  if (!fold || fold.open) start(testSet);
  else fold.addEventListener("toggle", () => start(testSet), {once: true});
}
