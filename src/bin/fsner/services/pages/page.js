// The page of `fsner serve`: it tags pasted lines, and shows their spans, their fields or their redacted text.

import { byId, causeOf, count, fill, make, say } from "./page.dom.js";
import { Palette } from "./page.palette.js";

/** @typedef {{name: string, revision: number, labels: string[], offsets: string, redacts: boolean, fields: boolean}} Table */
/** @typedef {{exact?: boolean, unfamiliar?: boolean, error?: string, unfit?: {label: string, text: string}[]}} Flags */
/** @typedef {Flags & {text: string, spans?: import("./page.spans.js").Span[], redacted?: number}} Tagged */
/** @typedef {{fsner?: Flags}} Fields Its other keys hold the values, nested by dotted label. */

const MAX_LINES = 1000;

const input = byId("input", HTMLTextAreaElement);
const token = byId("token", HTMLInputElement);
const tagButton = byId("tag", HTMLButtonElement);
const results = byId("results");
const palette = new Palette();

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
    byId("token-field").hidden = false;
    throw new Error(secret ? "that token is wrong" : "this server needs its token");
  }
  if (!response.ok) throw new Error((await response.json().catch(() => ({ error: response.statusText }))).error);
  return response.json();
}

/** @param {unknown} error */
function fail(error) {
  say(`Not done: ${causeOf(error)}.`, true);
}

/** Asked anew for each tagging, since the server may have taken another table. */
async function describeTable() {
  /** @type {Table} */
  const table = await ask("page.json");
  byId("table").textContent = [table.name, `revision ${table.revision}`].filter(Boolean).join(", ");
  palette.labels = table.labels.map((name, slot) => ({ name, slot }));
  return table;
}

async function tag() {
  const texts = input.value.split(/\r?\n/).filter((text) => text.trim());
  if (texts.length === 0) return say("There is no text to tag.", true);
  if (texts.length > MAX_LINES) return say(`That is ${texts.length} lines, and this page takes ${MAX_LINES}.`, true);
  tagButton.disabled = true;
  say("Tagging…");
  try {
    const table = await describeTable();
    show(table, texts, (await ask("v1/tag", { texts })).results);
  } catch (error) {
    fail(error);
  } finally {
    tagButton.disabled = false;
  }
}

/**
 * @param {Table} table
 * @param {string[]} texts
 * @param {(Tagged & Fields)[]} answers
 */
function show({ fields, redacts, offsets }, texts, answers) {
  fill(results, ...answers.map((answer, at) => (fields ? fieldsItem(texts[at], answer) : taggedItem(answer, offsets))));
  results.hidden = false;
  const found = redacts
    ? `${count(answers.reduce((sum, { redacted }) => sum + (redacted ?? 0), 0), "value")} redacted`
    : count(results.querySelectorAll("mark").length, fields ? "value" : "span");
  say(`${count(answers.length, "line")}, ${found}.`);
}

/**
 * A line with its spans. A redacted line has none.
 * @param {Tagged} answer
 * @param {string} offsets
 */
function taggedItem(answer, offsets) {
  const places = utf16Offsets(answer.text, offsets);
  const spans = (answer.spans ?? []).map(({ start, end, label }) => ({ start: places[start], end: places[end], label }));
  return item(answer, ...palette.show({ text: answer.text, spans }));
}

/**
 * A line, and under it its values. Fields have no offsets.
 * @param {string} text
 * @param {Fields} answer
 */
function fieldsItem(text, { fsner: flags = {}, ...values }) {
  const marks = leaves(values, []).map(([label, value]) => palette.colour(make("mark", {}, value), label));
  return item(flags, make("div", { className: "faint" }, text), ...marks.flatMap((mark) => [mark, " "]));
}

/**
 * Each value of nested objects and lists, with its dotted name.
 * @param {unknown} value
 * @param {string[]} path
 * @returns {[string, string][]}
 */
function leaves(value, path) {
  if (Array.isArray(value)) return value.flatMap((each) => leaves(each, path));
  if (value instanceof Object) return Object.entries(value).flatMap(([key, each]) => leaves(each, [...path, key]));
  return [[path.join("."), `${value}`]];
}

/**
 * @param {Flags} flags
 * @param {(Node | string)[]} content
 */
function item({ error, unfamiliar, exact, unfit = [] }, ...content) {
  const node = make("li", { className: exact ? "exact" : exact === false ? "guessed" : "" }, ...content);
  const note = error ?? (unfamiliar ? "unfamiliar" : exact === false ? "not exact" : exact ? "exact" : "");
  node.dataset.note = [note, ...unfit.map(({ label, text }) => `“${text}” does not fit ${label}`)].filter(Boolean).join("; ");
  return node;
}

/**
 * Maps the server's offsets into a text to those of a JavaScript string.
 * @param {string} text
 * @param {string} offsets What the server's offsets count.
 */
function utf16Offsets(text, offsets) {
  const [encoder, places] = [new TextEncoder(), [0]];
  let [theirs, ours] = [0, 0];
  for (const character of text) {
    theirs += offsets === "chars" ? 1 : offsets === "bytes" ? encoder.encode(character).length : character.length;
    ours += character.length;
    places[theirs] = ours;
  }
  return places;
}

input.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && tagButton.click());
token.addEventListener("keydown", ({ key }) => key === "Enter" && tagButton.click());
tagButton.onclick = tag;
describeTable().catch(fail);
