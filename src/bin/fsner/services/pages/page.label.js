// The page of `fsner label`: the line at hand, and what the user does with it.

import { byId, causeOf, count, once, say } from "./page.dom.js";
import { Drafts } from "./page.drafts.js";
import { Editor } from "./page.editor.js";
import { History } from "./page.history.js";
import { drawLabelList } from "./page.labels.js";
import { faultOf, Palette } from "./page.palette.js";
import { Panels } from "./page.panels.js";
import { drawSummary } from "./page.quality.js";
import { Refusal, Session } from "./page.session.js";
import { overlap } from "./page.spans.js";

/** @typedef {import("./page.session.js").State} State */
/** @typedef {import("./page.session.js").Line} Line */
/** @typedef {import("./page.spans.js").Span} Span */
/** @typedef {import("./page.drafts.js").Draft} Draft */

/** What has come by itself cannot be accepted for this long, since the key or the click was meant for what stood there before. */
const GRACE_MILLISECONDS = 500;

const palette = new Palette();
const session = new Session(drawState);
const editor = new Editor(palette, edit);
const history = new History(failToSave);
const drafts = new Drafts();
const panels = new Panels(session, palette, drafts, open);
const newLabel = byId("label", HTMLInputElement);

/** @type {Draft | undefined} */
let draft;
let busy = false;
let changedAt = -Infinity;
let drawnLabels = "";
/** @type {Promise<unknown>} */
let labelsRestored = Promise.resolve();
/** What is wrong: with the link to the server, and with the last thing that was to be saved. */
const faults = { link: "", save: "" };

/**
 * A label may have been renamed or deleted since these spans were made.
 * @param {Span[]} spans
 */
function current(spans) {
  const labels = session.state?.labels ?? [];
  return spans.flatMap(({ start, end, label }) => {
    const now = labels.find(({ name }) => name === label) ?? labels.find(({ formerly }) => formerly.includes(label));
    return now ? [{ start, end, label: now.name }] : [];
  });
}

/** @param {Draft} draft */
function spansOf({ line, edits }) {
  return current(edits?.spans ?? [...line.spans, ...(line.news ?? [])].sort((a, b) => a.start - b.start));
}

/**
 * @param {Draft | undefined} next
 * @param {boolean} isAsked Whether the user has asked for just this, and so is looking at it.
 */
function show(next, isAsked = true) {
  const [before, isNew] = [JSON.stringify(editor.line), next?.line.text !== draft?.line.text];
  draft = next;
  drafts.note(draft);
  const { line, edits } = draft ?? {};
  const [spans, news] = [draft ? spansOf(draft) : [], [...new Set(line?.news?.map(({ label }) => label))]];
  const taught = !!line?.accepted && !edits && news.length === 0;
  const values = (edits?.values ?? line?.values ?? []).filter((value) => !spans.some((span) => overlap(span, value)));
  ["before", "after"].forEach((id, side) => Object.assign(byId(id), { textContent: line?.around?.[side] ?? "", hidden: !line?.around?.[side] }));
  editor.show(line && { text: line.text, spans, values, taught: taught || !!edits });
  if (isAsked) changedAt = -Infinity;
  else if (JSON.stringify(editor.line) !== before) changedAt = performance.now();
  if (isNew && byId("about").getBoundingClientRect().top < 0) scrollTo(0, 0);
  panels.draw();

  const badge = taught ? "✓ Accepted" : edits ? "Edited, not accepted" : spans.length ? "Guessed, not accepted" : "Not accepted";
  Object.assign(byId("badge"), { textContent: badge, className: taught ? "taught" : "", hidden: !line });
  byId("reason").textContent = news.length ? `It was accepted before there was ${news.join(" or ")}.` : reasonFor(line);
  byId("place").textContent = line?.place ?? "";
  const marks = spans.map(({ start, end, label }) => `${line?.text.slice(start, end)} is ${label}`).join("; ");
  const spoken = line ? `${badge}. ${line.text}. ${marks || "No marks"}.` : "";
  if (!edits && byId("spoken").textContent !== spoken) byId("spoken").textContent = spoken;
  Object.assign(byId("empty"), { hidden: !!line, textContent: whyEmpty() });
  for (const id of ["accept", "skip", "remove", "finer"]) byId(id, HTMLButtonElement).disabled = !line;
  byId("forget").hidden = !line?.accepted;
}

/** @param {Line | undefined} line */
function reasonFor(line) {
  const state = session.state;
  if (!line || !state || line.accepted) return "";
  if (state.labels.length === 0 && line.values?.length) return "Click a value, and press L to name it or K to keep its name. The rest are dropped.";
  if (state.labels.length === 0) {
    return state.profile === "logs" ? "Select a value, press L, and name it." : "Press L and name what to find, such as person. That is enough for first guesses.";
  }
  const { alike, doubt } = line.reason ?? {};
  if (line.exact) return doubt ? `The table parses it exactly, but you have not yet said whether “${doubt}” is a value here.` : "The table parses it exactly.";
  const others = alike ? `${count(alike, "line")} like it ${alike === 1 ? "is" : "are"} not parsed exactly.` : "Mark all that belongs to your labels.";
  return doubt ? `${others} Check “${doubt}”.` : others;
}

function whyEmpty() {
  const state = session.state;
  if (!state || state.learning) return "Choosing a line…";
  if (state.review?.exact === state.review?.lines && state.review) return "Every line is parsed exactly. Look over the values for a wrong one, then finish.";
  return state.skipped ? "All that is left was skipped. Search for a line, or finish." : "No line is left to offer. Look over the values, then finish.";
}

/** Goes on to the best offer but the line at hand. */
function advance() {
  const line = session.state?.offers.find(({ text }) => text !== draft?.line.text);
  show(line && drafts.resume(line, true), false);
}

/** @type {import("./page.panels.js").Open} */
async function open({ text, place }, value) {
  try {
    const [before, line] = [draft, await session.ask({ do: "line", text, place: place ?? "" })];
    const go = (/** @type {Draft | undefined} */ to) => [show(to), scrollTo(0, 0), editor.focus()];
    go(drafts.resume(line, false));
    if (before?.edits && before.line.text !== text) say("The line that you were editing is not accepted. It waits under Up next, with your marks.");
    const span = editor.line.spans.find(({ start, end, label }) => label === value?.label && text.slice(start, end) === value.value);
    if (span) editor.select(span, span);
  } catch (error) {
    say(`Not opened: ${causeOf(error)}.`, true);
  }
}

/** Takes the table's newer guesses for a line that the user has not touched, or moves on if it has become exact. */
async function freshen() {
  const stale = draft;
  if (!stale) return advance();
  const [{ text, place }, stamp] = [stale.line, session.state?.stamp];
  const reason = session.state?.offers.find((offer) => offer.text === text)?.reason ?? { alike: stale.line.reason?.alike ?? null, doubt: null };
  /** @type {Line} */
  const line = { ...(await session.ask({ do: "line", text, place: place ?? "" })), reason };
  if (draft !== stale || busy || stamp !== session.state?.stamp) return;
  const isTouched = stale.edits || editor.selection;
  if (stale.offered && !isTouched && (line.accepted ? !line.news?.length : line.exact && !reason.doubt && session.state?.acceptedCount)) advance();
  else show({ ...stale, line }, false);
}

/**
 * A server that has restarted has forgotten the labels that no accepted line has.
 * @param {State} state
 * @param {State | undefined} last
 */
async function restoreLabels(state, last) {
  const isRestarted = last?.table === state.table && last.stamp.split(".")[0] !== state.stamp.split(".")[0];
  const lost = isRestarted ? last.labels.filter(({ name }, at) => !last.marks[at] && !state.labels.some((label) => label.name === name)) : [];
  for (const { name, description, slot } of lost) await session.change({ do: "setLabel", name, description, slot });
}

/**
 * @param {State} state
 * @param {State | undefined} last
 */
function drawState(state, last) {
  labelsRestored = Promise.all([labelsRestored, restoreLabels(state, last)]).catch(failToSave);
  const { files, lines, bytes, sampled, documents, passedOver } = state.input;
  const unit = documents ? "sentence" : "line";
  const size = bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.ceil(bytes / 1e6)} MB`;
  const held = sampled ? `a sample of ${count(lines, unit)}${bytes ? ` from ${size}` : ""}` : count(lines, unit);
  const name = files.length > 2 ? count(files.length, "file") : files.join(", ");
  const left = passedOver ? ` · ${count(passedOver[0], documents ? "file" : "line")} passed over (${passedOver[1]})` : "";
  byId("input").textContent = `${name} · ${held}${left}`;
  byId("profile", HTMLSelectElement).value = state.profile;
  byId("learning").textContent = state.learning ? "learning…" : "";
  document.body.className = state.profile;
  palette.labels = state.labels;
  if (drawnLabels !== JSON.stringify([state.labels, state.marks])) {
    drawnLabels = JSON.stringify([state.labels, state.marks]);
    editor.drawLabels();
    drawLabelList(session, history, state, palette);
  }
  drawSummary(state);
  drawFaults();
  panels.draw();
  const kept = drafts.recall(state.table);
  if (kept) show(kept);
  // A failure here is the link's, which the next look reports.
  if (!busy) freshen().catch(() => undefined);
}

function drawFaults() {
  const state = session.state;
  const problem = state?.problem && `The table is not written: ${state.problem}. The accepted lines are safe in ${state.examples}.`;
  const words = faults.save || faults.link || problem || "";
  if (byId("alert").textContent !== words) Object.assign(byId("alert"), { textContent: words, hidden: !words });
  const saved = state?.acceptedCount ? `✓ ${count(state.acceptedCount, "line")} saved in ${state.examples}` : "";
  const isDown = faults.save || faults.link;
  Object.assign(byId("saved"), { textContent: isDown ? "Cannot save" : saved, className: isDown ? "last failed" : "last" });
}

/** @param {unknown} error */
function failToSave(error) {
  faults.save = `Not saved: ${causeOf(error)}. Your marks are still here, so try again once that is mended.`;
  drawFaults();
}

/** @param {object} request */
async function save(request) {
  busy = true;
  try {
    await session.change(request);
    faults.save = "";
    drawFaults();
  } finally {
    busy = false;
  }
}

/** @type {import("./page.editor.js").OnEdit} */
function edit(spans, values, what) {
  const [before, after] = [draft, draft && { ...draft, edits: { spans, values, seen: seenOf(draft) } }];
  show(after);
  history.push({ what, undo: () => [show(before), editor.reveal()], redo: () => [show(after), editor.reveal()] });
}

/** @param {Draft} draft What the user has seen of the server's line. */
function seenOf({ line: { accepted, spans }, edits }) {
  return edits?.seen ?? { accepted, spans };
}

/**
 * Settles the line at hand by one request, which another takes back.
 * @param {string} what
 * @param {(draft: Draft) => object[]} requestsFor
 */
async function settle(what, requestsFor, keepsEdits = false) {
  const before = draft;
  editor.focus();
  if (!before || busy) return;
  try {
    // The spans are taken only now, as any label that was lost with the server is back.
    if (faults.link || faults.save) await save({ do: "state" }).then(() => labelsRestored);
    const [request, reverse] = requestsFor(before);
    const redo = () => save(request).then(() => [show({ ...before, edits: keepsEdits ? before.edits : undefined }), advance()]);
    const undo = () => save(reverse).then(() => [show({ ...before, offered: false }), editor.reveal()]);
    await redo();
    history.push({ what: `the line is ${what}`, undo, redo });
    say(`The line is ${what}.`);
  } catch (error) {
    if (error instanceof Refusal) await showRefused(before, error).catch(failToSave);
    else failToSave(error);
  }
}

/**
 * Shows the line as the server has it now. Undo goes back to the user's marks, which may then replace those.
 * @param {Draft} own
 * @param {Refusal} refusal
 */
async function showRefused(own, refusal) {
  /** @type {Draft} */
  const theirs = { line: await session.ask({ do: "line", text: own.line.text, place: own.line.place ?? "" }), offered: false };
  const ours = { ...theirs, edits: { spans: spansOf(own), values: [], seen: seenOf(theirs) } };
  show(theirs, false);
  history.push({ what: "showing the line as it is saved", undo: () => show(ours), redo: () => show(theirs) });
  say(`Not saved: ${refusal.message}. This is how it is saved now. Undo brings back your marks.`, true);
}

/**
 * The request that gives a line these spans, or with null takes it back; and the request that undoes that.
 * @param {Draft} draft
 * @param {Span[] | null} spans
 */
function saving(draft, spans) {
  const [{ text, unchecked }, seen] = [draft.line, seenOf(draft)];
  const reverse = { do: "accept", text, spans: seen.accepted ? current(seen.spans) : null, unchecked, seen: { accepted: !!spans, spans: spans ?? [] } };
  return [{ do: "accept", text, spans, seen }, reverse];
}

function accept() {
  const isUnseen = performance.now() - changedAt < GRACE_MILLISECONDS;
  if (isUnseen) return say("What is shown has just changed. Look again, then accept.", true);
  settle("accepted and saved", (draft) => saving(draft, spansOf(draft)));
}

function skip() {
  settle("skipped", ({ line }) => [true, false].map((skipped) => ({ do: "skip", text: line.text, skipped })), true);
}

/** Makes spans of outlined values, under the names that they show. */
async function keep() {
  const [{ text }, kept] = [editor.line, editor.chosenValues()];
  editor.focus();
  if (kept.length === 0) return say("No value is outlined.", true);
  try {
    const lacking = new Set(kept.map(({ label }) => label).filter((name) => !palette.labels.some((label) => label.name === name)));
    for (const name of lacking) await session.change({ do: "setLabel", name, description: "" });
    const { spans, values } = editor.line;
    if (text !== editor.line.text) return;
    const apart = (/** @type {Span} */ span) => !kept.some((value) => overlap(value, span));
    edit([...spans.filter(apart), ...kept].sort((a, b) => a.start - b.start), values.filter(apart), `${count(kept.length, "value")} kept`);
    editor.select(kept[kept.length - 1], kept[kept.length - 1], true);
  } catch (error) {
    say(`Not kept: ${causeOf(error)}.`, true);
  }
}

async function addLabel() {
  const name = newLabel.value.trim();
  const isKnown = palette.labels.some((label) => label.name === name);
  const fault = !isKnown && faultOf(name);
  if (fault) return [say(fault, true), newLabel.focus()];
  try {
    if (!isKnown) await session.change({ do: "setLabel", name, description: "" });
    newLabel.value = "";
    if (editor.selection && !editor.selection.isUsed) editor.mark(name);
    else say(`There is a label ${name}. Add another, or press Esc to go to the line.`);
  } catch (error) {
    say(`Not added: ${causeOf(error)}.`, true);
  }
}

async function finish() {
  const button = byId("finish", HTMLButtonElement);
  Object.assign(button, { disabled: true, textContent: "Writing…" });
  try {
    await session.change({ do: "finish" });
    const { table, examples, acceptedCount, command } = /** @type {State} */ (session.state);
    const edited = drafts.lines().length;
    const left = edited ? ` Your edits to ${count(edited, "line")} are not accepted, and so not in it.` : "";
    byId("written").textContent = `${table} is learnt from the ${count(acceptedCount, "line")} in ${examples}.${left} This runs it:`;
    [byId("command").textContent, byId("copy").textContent] = [command, "Copy the command"];
    byId("finish-dialog", HTMLDialogElement).showModal();
  } catch (error) {
    say(`Not finished: ${causeOf(error)}.`, true);
  } finally {
    Object.assign(button, { disabled: false, textContent: "Finish" });
  }
}

async function quit() {
  await session.quit().catch(() => undefined);
  byId("finish-title").textContent = "The table is written, and the server has stopped";
  byId("finish-buttons").replaceChildren(byId("copy"));
  byId("columns").inert = byId("finish", HTMLButtonElement).disabled = true;
}

addEventListener("keydown", (event) => {
  const [{ key, target }, isPlain] = [event, !event.ctrlKey && !event.metaKey && !event.altKey];
  const isAtLine = target === document.body || target === byId("editor");
  if (document.querySelector("dialog[open]") || event.isComposing) return;
  if (key === "Escape") [scrollTo(0, 0), editor.focus()];
  else if (key === "Enter" && target === newLabel) addLabel();
  else if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) return;
  else if (history.takes(event)) editor.focus();
  else if (!isAtLine) return;
  else if (key === "Enter") void (event.repeat || accept());
  else if (isPlain && key.toLowerCase() === "s") skip();
  else if (isPlain && key.toLowerCase() === "k") keep();
  else if (isPlain && key.toLowerCase() === "l") newLabel.focus();
  else if (isPlain && key === "/") [panels.choose("Search"), byId("query").focus()];
  else if (!editor.takes(event)) return;
  event.preventDefault();
});
byId("accept").onclick = once(accept);
byId("skip").onclick = once(skip);
byId("forget").onclick = once(() => settle("no example any more", (draft) => saving(draft, null)));
byId("keep").onclick = once(keep);
byId("profile").onchange = () => {
  const request = { do: "setProfile", profile: byId("profile", HTMLSelectElement).value };
  session.change(request).then(() => editor.focus(), (error) => say(`Not changed: ${causeOf(error)}.`, true));
};
byId("add").onclick = addLabel;
byId("finish").onclick = finish;
byId("quit").onclick = quit;
byId("copy").onclick = async () => {
  getSelection()?.selectAllChildren(byId("command"));
  const copied = navigator.clipboard?.writeText(byId("command").textContent ?? "").then(() => true, () => false);
  byId("copy").textContent = (await copied) ? "Copied" : "Press Ctrl+C";
};

editor.focus();
session.follow((error) => {
  faults.link = error ? `Nothing can be saved: ${causeOf(error)}. The lines accepted so far are on disk. If it has stopped, run fsner label again, and this page goes on.` : "";
  drawFaults();
});
