// The test sentences: searching, sorting and listing. A system's data is unpacked when it is first in sight, only the
// first rows are made, and a sentence is drawn when it is opened. The columns are those of sentences.py and derivations.py.

const ROWS = 25, TOP = 12;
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
  return element("table", "", row("th", headings), ...rows.map(cells => row("td", cells)));
}

function describeWords(system, part, search) {
  const link = (text, colour) => set(element("button", colour, element("bdi", "", text)), {onclick: () => search(text)});
  const unknown = system.unknown.flatMap((places, line) => places.map(at => [system.tokens[line][at], line, at]));
  const words = commonest(unknown), tokens = system.tokens.reduce((sum, some) => sum + some.length, 0);
  const rows = words.slice(0, TOP).map(({0: [word, line, at], length}) => {
    const made = unfold(system, line).links.filter(([i]) => i === at).map(([, j]) => system.words[line][j]).join(" ");
    return [link(word, ""), made && made !== word ? element("bdi", "", made) : element("small", "", made ? "copied" : "dropped"), length];
  });
  const share = (100 * unknown.length / Math.max(1, tokens)).toFixed(1);
  part(".unknown-words").append(rows.length ? table(["word", "first became", "times"], rows) : "", element("p", "note",
    `${unknown.length.toLocaleString("en")} of ${counted(tokens, "token")} (${share}%) were not in training: ` +
    `${counted(words.length, "distinct word")}.`));

  const used = system.steps.flatMap((_, line) => labelsOf(system, line)), labels = commonest(used);
  const shares = labels.slice(0, TOP).map(({0: label, length}) => [link(...label), `${fixed(100 * length / used.length)}%`]);
  const grafts = ["entity", "modality"].map(kind => used.filter(([, colour]) => colour === kind).length);
  part(".used-labels").append(table(["label", "of rules"], shares), element("p", "note",
    `${counted(used.length, "rule")} with ${counted(labels.length, "distinct label")}.` +
    (grafts.some(Boolean) ? ` ${grafts[0]} are entities, and ${grafts[1]} are modality.` : "")));
}

// The translation, with the words marked that the rival's lacks.
function marked(system, rival, line) {
  const words = text => text.split(/([\p{L}\p{M}\p{N}]+)/u), theirs = new Set(words(folded(rival.translation[line])));
  const isOwn = (word, at) => at % 2 && !theirs.has(folded(word));
  return words(system.translation[line]).map((word, at) => isOwn(word, at) ? element("mark", "", word) : word);
}

function open(systems, line, body) {
  const [first] = systems;
  for (const text of first.references[line].filter(text => text.trim())) {
    body.append(element("div", "entry", element("small", "", "reference"), sentence(first, "target", "reference", text)));
  }
  for (const system of systems) {
    const scores = system.bleu[line] === null ? "" : `BLEU ${fixed(system.bleu[line])}, chrF ${fixed(system.chrf[line])}, `;
    body.append(element("p", "note", systems[1] ? `${system.name}: ` : "", `${scores}model score ${system.score[line]}`));
    if (!system.tokens[line].length) continue;
    const derivation = unfold(system, line), pictures = body.appendChild(element("div", "pictures"));
    drawTrees(system, line, derivation, pictures.appendChild(element("div", "frame")));
    if (system.words[line].length) pictures.append(element("div", "frame", drawGrid(system, line, derivation)));
  }
}

function row(systems, line) {
  const [first, rival] = systems, body = element("div", "body");
  const entry = (note, text) => element("div", "entry", element("small", "", note), text);
  const translations = systems.map((system, at) => entry(
    rival ? `${fixed(system.bleu[line])} ${system.name}` : system.bleu[line] === null ? "" : `BLEU ${fixed(system.bleu[line])}`,
    sentence(system, "target", "translation", ...rival ? marked(system, systems[1 - at], line) : [system.translation[line]]),
  ));
  const source = entry(`line ${line + 1}`, sentence(first, "source", "source", first.source[line]));
  const details = element("details", "sentence", element("summary", "", source, ...translations), body);
  details.ontoggle = () => details.open && !body.firstChild && open(systems, line, body);
  return details;
}

// Each order is a key for a line, lowest first. A sentence that has no reference has no score, and comes last.
function orders(first, rival) {
  const by = (column, sign) => line => sign * (first[column][line] ?? NaN);
  const gain = line => (rival.bleu[line] ?? NaN) - first.bleu[line];
  return rival ? {
    "largest difference in BLEU": line => -Math.abs(gain(line)),
    "largest gain over the first": line => -gain(line),
    "largest loss": gain,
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
  let systems, lines, shown;
  function more() {
    part(".list").append(...lines.slice(shown, shown += ROWS).map(line => row(systems, line)));
    part(".more").hidden = shown >= lines.length;
  }
  function list() {
    const [first, rival] = systems, wanted = folded(part("input").value.trim());
    const keys = first.source.map((_, line) => line).map(orders(...systems)[part(".order").value]);
    lines = [...keys.keys()].filter(line => !wanted || systems.some(one => haystack(one)[line].includes(wanted)));
    lines.sort((one, other) => isNaN(keys[one]) - isNaN(keys[other]) || keys[one] - keys[other] || 0);
    const tally = sign => lines.filter(line => Math.sign(rival.bleu[line] - first.bleu[line]) === sign).length;
    part(".count").textContent = counted(lines.length, "sentence") +
      (rival ? `: ${tally(1)} better than ${first.name}, ${tally(-1)} worse` : "") +
      (first.total > keys.length ? `, from the first ${keys.length} of ${first.total}` : "");
    part(".list").replaceChildren();
    shown = 0;
    more();
  }
  const choose = async () => systems = await Promise.all((scripts[1] ? [0, part(".rival").value] : [0]).map(load));
  await choose();
  part(".order").append(...Object.keys(orders(...systems)).map(name => element("option", "", name)));
  part("input").oninput = part(".order").onchange = list;
  part(".more").onclick = more;
  if (scripts[1]) {
    part(".rival").onchange = () => choose().then(list);
  } else {
    describeWords(systems[0], part, text => {
      set(part("input"), {value: text}).scrollIntoView();
      list();
    });
  }
  list();
}

for (const testSet of document.querySelectorAll(".test-set")) {
  const fold = testSet.closest("details");
  if (!fold || fold.open) start(testSet);
  else fold.addEventListener("toggle", () => start(testSet), {once: true});
}
