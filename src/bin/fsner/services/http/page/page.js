// The page of `fsner serve`: tag pasted lines, correct their spans, and save them as examples.
// Offsets here count UTF-16 units, as strings do. Users' text enters the document as text nodes and attributes only.

/** @typedef {{start: number, end: number}} Extent */
/** @typedef {Extent & {label: string}} Span */
/** @typedef {{text: string, spans?: Span[], exact?: boolean, unfamiliar?: boolean, error?: string}} Result */
/** @typedef {{text: string, units: Extent[], spans: Span[], corrected: boolean, result: Result}} Line */
/** @typedef {{name: string, revision: number, labels: string[], offsets: string, redacts: boolean, fields: boolean}} Table */

const MAX_LINES = 1000;
const LABEL = /^\p{L}[\p{L}\p{N}_./-]*$/u;
/** What can be selected: letters, digits, or any one other character. Scripts without spaces go by character. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const UNIT = new RegExp(String.raw`(?:(?![${UNSPACED}])\p{L}\p{M}*)+|\p{N}+|\S(?:\p{M}|\u200d\S)*`, "gu");

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
function element(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`the page lacks #${id}`);
}

const input = element("input", HTMLTextAreaElement);
const token = element("token", HTMLInputElement);
const otherLabel = element("label", HTMLInputElement);
const tagButton = element("tag", HTMLButtonElement);
const undoButton = element("undo", HTMLButtonElement);
const editor = element("editor", HTMLElement);
const list = element("lines", HTMLElement);

/** @type {Line[]} */
let lines = [];
/** @type {string[]} */
let labels = [];
/** @type {{at: number, line: Line}[]} Lines as they were before each correction. */
let undoable = [];
/** The units from `anchor` to `focus`, in either direction, of line number `at`. */
let selection = { at: -1, anchor: 0, focus: 0 };
let redacts = false;
let unsaved = false;

/** @param {string} message */
function say(message, failed = false) {
  const status = element("status", HTMLElement);
  status.textContent = message;
  status.classList.toggle("failed", failed);
}

/**
 * @param {string} path
 * @param {object} [body]
 */
async function ask(path, body) {
  const secret = token.value.trim();
  const response = await fetch(path, {
    headers: { "Content-Type": "application/json", ...(secret && { Authorization: `Bearer ${secret}` }) },
    // The byte-order mark says that this is UTF-8, whatever the server's --encoding is.
    ...(body && { method: "POST", body: `\uFEFF${JSON.stringify(body)}` }),
  });
  if (response.status === 401) {
    element("token-field", HTMLElement).hidden = false;
    throw new Error(secret ? "That token is wrong." : "This server needs its token.");
  }
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({ error: response.statusText }));
    throw new Error(`The server refused: ${refusal.error}`);
  }
  return response.json();
}

/** @param {unknown} error */
function fail(error) {
  say(error instanceof Error && !(error instanceof TypeError) ? error.message : "The server cannot be reached.", true);
}

async function describeTable() {
  /** @type {Table} */
  const table = await ask("page.json");
  element("table", HTMLElement).textContent = [table.name, `revision ${table.revision}`].filter(Boolean).join(", ");
  redacts = table.redacts;
  addLabels(table.labels);
  return table;
}

async function tag() {
  const texts = input.value.split(/\r?\n/).filter((text) => text.trim());
  if (texts.length === 0) return say("There is no text to tag.", true);
  if (texts.length > MAX_LINES) return say(`That is ${texts.length} lines, and this page takes ${MAX_LINES}.`, true);
  tagButton.disabled = true;
  say("Tagging…");
  try {
    const { offsets, fields } = await describeTable();
    if (fields) return say("This server gives fields and no spans. Start it without --format fields to use this page.", true);
    /** @type {{results: Result[]}} */
    const { results } = await ask("v1/tag", { texts });
    const corrected = new Map(lines.filter((line) => line.corrected).map((line) => [line.text, line]));
    lines = results.map((result) => corrected.get(result.text) ?? toLine(result, offsets));
    // Corrections that are not downloaded yet outlast their lines in the text box.
    if (unsaved) lines.push(...[...corrected.values()].filter((line) => !lines.includes(line)));
    undoable = [];
    selection = { at: -1, anchor: 0, focus: 0 };
    list.replaceChildren(...lines.map(() => document.createElement("li")));
    lines.forEach((_, at) => draw(at));
    element("results", HTMLElement).hidden = false;
    element("tools", HTMLElement).hidden = element("help", HTMLElement).hidden = redacts;
    const spans = lines.reduce((sum, line) => sum + line.spans.length, 0);
    say(redacts ? "This server redacts, so it gives no spans to correct." : `Lines: ${lines.length}. Spans: ${spans}.`);
    editor.focus({ preventScroll: true });
  } catch (error) {
    fail(error);
  } finally {
    tagButton.disabled = false;
  }
}

/**
 * @param {Result} result
 * @param {string} offsets What the server's offsets count.
 * @returns {Line}
 */
function toLine(result, offsets) {
  const { text } = result;
  const encoder = new TextEncoder();
  const places = [0];
  let [theirs, ours] = [0, 0];
  for (const character of text) {
    theirs += offsets === "chars" ? 1 : offsets === "bytes" ? encoder.encode(character).length : character.length;
    ours += character.length;
    places[theirs] = ours;
  }
  const spans = (result.spans ?? []).map(({ start, end, label }) => ({ start: places[start], end: places[end], label }));
  // The table may split finer than we do, so a span's edge always ends a unit.
  const edges = new Set(spans.flatMap(({ start, end }) => [start, end]));
  const units = [];
  for (const match of text.matchAll(UNIT)) {
    const last = match.index + match[0].length;
    for (let start = match.index, end = start + 1; end <= last; end++) {
      if (end < last && !edges.has(end)) continue;
      units.push({ start, end });
      start = end;
    }
  }
  return { text, units, spans, corrected: false, result };
}

/** @param {string[]} more */
function addLabels(more) {
  labels = [...new Set([...labels, ...more])];
  const buttons = labels.map((label, index) => {
    const button = colour(document.createElement("button"), label);
    button.append(label);
    if (index < 9) button.append(" ", Object.assign(document.createElement("kbd"), { textContent: `${index + 1}` }));
    button.addEventListener("click", () => mark(label));
    return button;
  });
  element("labels", HTMLElement).replaceChildren(...buttons);
}

/**
 * Steps of the golden angle keep hues apart, however many labels there are.
 * @param {HTMLElement} target
 * @param {string} label
 */
function colour(target, label) {
  target.dataset.label = label;
  target.style.setProperty("--hue", `${(250 + 137.5 * labels.indexOf(label)) % 360}`);
  return target;
}

/** @returns {Extent | undefined} */
function selected() {
  const { at, anchor, focus } = selection;
  const units = lines[at]?.units;
  return units?.[anchor] && { start: units[Math.min(anchor, focus)].start, end: units[Math.max(anchor, focus)].end };
}

/**
 * @param {Extent} a
 * @param {Extent} b
 */
function overlap(a, b) {
  return a.start < b.end && b.start < a.end;
}

/** @param {number} at */
function draw(at) {
  const item = list.children[at];
  if (!(item instanceof HTMLElement)) return;
  const { text, units, spans, corrected, result } = lines[at];
  const chosen = at === selection.at ? selected() : undefined;
  /** @param {Extent} extent */
  const piece = (extent) => {
    const node = Object.assign(document.createElement("span"), { textContent: text.slice(extent.start, extent.end) });
    if (chosen && overlap(chosen, extent)) node.className = "selected";
    return node;
  };
  item.replaceChildren();
  let [parent, done, next] = [item, 0, 0];
  units.forEach((unit, index) => {
    while (next < spans.length && spans[next].end <= unit.start) [parent, next] = [item, next + 1];
    if (done < unit.start) parent.append(piece({ start: done, end: unit.start }));
    if (parent === item && next < spans.length && overlap(spans[next], unit)) {
      parent = item.appendChild(colour(document.createElement("mark"), spans[next].label));
      parent.dataset.unit = `${index}`;
    }
    parent.appendChild(piece(unit)).dataset.unit = `${index}`;
    done = unit.end;
  });
  item.append(text.slice(done));
  const note = result.error ?? (corrected ? "" : result.unfamiliar ? "unfamiliar" : result.exact === false ? "not exact" : "");
  if (note) item.dataset.note = note;
  else delete item.dataset.note;
  undoButton.disabled = undoable.length === 0;
}

/**
 * @param {number} at
 * @param {number} anchor
 * @param {number} focus
 */
function select(at, anchor, focus) {
  const before = selection.at;
  selection = { at, anchor, focus };
  if (before !== at) draw(before);
  draw(at);
  list.children[at]?.querySelector(`span[data-unit="${focus}"]`)?.scrollIntoView({ block: "nearest" });
  const extent = selected();
  if (!extent) return;
  const span = lines[at].spans.find(({ start, end }) => start === extent.start && end === extent.end);
  say(`${lines[at].text.slice(extent.start, extent.end)}: ${span?.label ?? "no label"}`);
}

/**
 * Selects a unit, or the whole span that it is part of.
 * @param {number} at
 * @param {number} index
 */
function land(at, index) {
  const { units, spans } = lines[at];
  const nearest = Math.max(0, Math.min(index, units.length - 1));
  const span = units[nearest] && spans.find((span) => overlap(span, units[nearest]));
  if (!span) return select(at, nearest, nearest);
  const within = (/** @type {Extent} */ unit) => overlap(span, unit);
  select(at, units.findIndex(within), units.findLastIndex(within));
}

/**
 * Gives the selection a label, or none. Spans that it touches make way.
 * @param {string} [label]
 */
function mark(label) {
  const extent = selected();
  if (!extent) return say("Select some text first.", true);
  const { at, anchor, focus } = selection;
  const spans = lines[at].spans.filter((span) => !overlap(span, extent));
  if (label) spans.push({ ...extent, label });
  undoable.push({ at, line: lines[at] });
  lines[at] = { ...lines[at], spans: spans.sort((a, b) => a.start - b.start), corrected: true };
  unsaved = true;
  select(at, anchor, focus);
  editor.focus({ preventScroll: true });
}

function undo() {
  const last = undoable.pop();
  if (!last) return;
  lines[last.at] = last.line;
  draw(last.at);
  say(`Line ${last.at + 1} is as it was.`);
  editor.focus({ preventScroll: true });
}

/** As `fsner learn` reads them: JSON lines, with offsets in code points. */
function download() {
  // A line that could not be tagged would teach that it holds nothing.
  const known = lines.filter((line) => line.corrected || !line.result.error);
  const examples = known.map(({ text, spans }) => {
    const points = (/** @type {number} */ offset) => [...text.slice(0, offset)].length;
    const marks = spans.map(({ start, end, label }) => {
      return { start: points(start), end: points(end), label, text: text.slice(start, end) };
    });
    return `${JSON.stringify({ text, spans: marks })}\n`;
  });
  const href = URL.createObjectURL(new Blob(examples, { type: "application/x-ndjson" }));
  Object.assign(document.createElement("a"), { href, download: "examples.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  unsaved = false;
  say(`Examples saved: ${examples.length}.`);
}

/**
 * @param {string} key
 * @param {boolean} extending
 * @returns {boolean} Whether the key is one that moves.
 */
function move(key, extending) {
  const { at, anchor, focus } = selection;
  const last = (lines[at]?.units.length ?? 1) - 1;
  const [first, final] = [Math.min(anchor, focus), Math.max(anchor, focus)];
  const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[key];
  const leap = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (step === undefined && leap === undefined) return false;
  if (at < 0) land(0, 0);
  else if (step === undefined) land(Math.max(0, Math.min(at + (leap ?? 0), lines.length - 1)), first);
  else if (extending) select(at, anchor, Math.max(0, Math.min(focus + step, last)));
  else if (step === 1 && final >= last && at + 1 < lines.length) land(at + 1, 0);
  else if (step === -1 && first === 0 && at > 0) land(at - 1, Infinity);
  else land(at, (step < 0 ? first : final) + step);
  return true;
}

editor.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (redacts || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z") return;
    undo();
  } else if (/^[1-9]$/.test(key) && Number(key) <= labels.length) mark(labels[Number(key) - 1]);
  else if (key === "delete" || key === "backspace") mark();
  else if (key === "l") otherLabel.focus();
  else if (!move(event.key, event.shiftKey)) return;
  event.preventDefault();
});

/**
 * The line and the unit under the pointer.
 * @param {PointerEvent} event
 */
function pointed({ clientX, clientY }) {
  const node = document.elementFromPoint(clientX, clientY)?.closest("[data-unit]");
  if (redacts || !(node instanceof HTMLElement)) return undefined;
  return { at: [...list.children].findIndex((item) => item.contains(node)), index: Number(node.dataset.unit) };
}

/** @type {{at: number, index: number, moved: boolean} | undefined} Where the pointer went down. */
let drag;

list.addEventListener("pointerdown", (event) => {
  const place = event.button === 0 ? pointed(event) : undefined;
  if (!place) return;
  if (event.shiftKey && place.at === selection.at) select(place.at, selection.anchor, place.index);
  else land(place.at, place.index);
  drag = event.shiftKey ? undefined : { ...place, moved: false };
  editor.focus({ preventScroll: true });
});

// The node that was pressed is drawn anew, and the browser would then move the focus out of the editor.
list.addEventListener("mousedown", (event) => event.preventDefault());

list.addEventListener("pointermove", (event) => {
  const place = drag && event.buttons === 1 ? pointed(event) : undefined;
  if (!drag || place?.at !== drag.at || (!drag.moved && place.index === drag.index)) return;
  drag.moved = true;
  select(drag.at, drag.index, place.index);
});

addEventListener("pointerup", () => (drag = undefined));

otherLabel.addEventListener("keydown", (event) => {
  if (event.key === "Escape") editor.focus();
  if (event.key !== "Enter") return;
  const label = otherLabel.value.trim();
  if (!LABEL.test(label) && !labels.includes(label)) {
    return say("A label starts with a letter, and holds letters, digits and _ . - /", true);
  }
  otherLabel.value = "";
  addLabels([label]);
  mark(label);
});

input.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) tagButton.click();
});
token.addEventListener("keydown", (event) => {
  if (event.key === "Enter") tagButton.click();
});
tagButton.addEventListener("click", tag);
undoButton.addEventListener("click", undo);
element("remove", HTMLElement).addEventListener("click", () => mark());
element("download", HTMLElement).addEventListener("click", download);
addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});
describeTable().catch(fail);
