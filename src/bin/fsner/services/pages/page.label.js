// The page of `fsner label`: the line at hand, and what the user does with it.

import { byId, causeOf, count, recall, remember, say } from "./page.dom.js";
import { Editor } from "./page.editor.js";
import { History } from "./page.history.js";
import { drawLabelList } from "./page.labels.js";
import { faultOf, Palette } from "./page.palette.js";
import { Panels } from "./page.panels.js";
import { drawSummary } from "./page.quality.js";
import { Session } from "./page.session.js";

/** @typedef {import("./page.session.js").State} State */
/** @typedef {import("./page.session.js").Line} Line */
/** @typedef {import("./page.spans.js").Span} Span */
/** @typedef {{line: Line, edits?: Span[], offered: boolean}} Draft A line as the server has it, and the user's spans for it. */

/** What changes by itself cannot be accepted for this long, since the key was meant for what stood there before. */
const GRACE_MILLISECONDS = 250;

const palette = new Palette();
const session = new Session(drawState);
const editor = new Editor(palette, edit);
const history = new History(failToSave);
const panels = new Panels(session, palette, open);
const newLabel = byId("label", HTMLInputElement);

/** @type {Draft | undefined} */
let draft;
let busy = false;
let changedAt = 0;
let drawnLabels = "";
/** @type {Promise<unknown>} */
let labelsRestored = Promise.resolve();
/** What is wrong: with the link to the server, and with the last thing that was to be saved. */
const faults = { link: "", save: "" };

/**
 * The spans to show. A label may have been renamed or deleted since they were made.
 * @param {Draft} draft
 */
function spansOf({ line, edits }) {
  const labels = session.state?.labels ?? [];
  const spans = edits ?? [...line.spans, ...(line.news ?? [])].sort((a, b) => a.start - b.start);
  return spans.flatMap(({ start, end, label }) => {
    const now = labels.find(({ name }) => name === label) ?? labels.find(({ formerly }) => formerly.includes(label));
    return now ? [{ start, end, label: now.name }] : [];
  });
}

/** @param {Draft | undefined} next */
function show(next) {
  draft = next;
  remember("draft", draft?.edits && { ...draft, table: session.state?.table });
  const { line, edits } = draft ?? {};
  const [spans, news] = [draft ? spansOf(draft) : [], [...new Set(line?.news?.map(({ label }) => label))]];
  const taught = !!line?.accepted && !edits && news.length === 0;
  editor.show(line && { text: line.text, spans, taught: taught || !!edits });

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
  if (state.labels.length === 0) {
    return state.profile === "logs" ? "Select a value, press L, and name it." : "Press L and name what to find, such as person. That is enough for first guesses.";
  }
  if (line.exact) return "The table parses it exactly.";
  return line.alike ? `${count(line.alike, "line")} like it ${line.alike === 1 ? "is" : "are"} not parsed exactly.` : "Mark all that belongs to your labels.";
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
  show(line && { line, offered: true });
}

/** @type {import("./page.panels.js").Open} */
async function open({ text, place }, value) {
  try {
    const [before, line] = [draft, await session.ask({ do: "line", text, place: place ?? "" })];
    const go = (/** @type {Draft | undefined} */ to) => [show(to), scrollTo(0, 0), editor.focus()];
    go(before?.edits && before.line.text === text ? before : { line, offered: false });
    if (before?.edits && before.line.text !== text) {
      history.push({ what: "opening another line", undo: () => go(before), redo: () => go({ line, offered: false }) });
      say("The line that you were editing is not accepted. Undo goes back to it.");
    }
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
  const [{ text, place, alike }, stamp] = [stale.line, session.state?.stamp];
  /** @type {Line} */
  const line = { ...(await session.ask({ do: "line", text, place: place ?? "" })), alike };
  if (draft !== stale || busy || stamp !== session.state?.stamp) return;
  const [before, isTouched] = [JSON.stringify(editor.line), stale.edits || editor.selection];
  if (stale.offered && !isTouched && (line.accepted ? !line.news?.length : line.exact && session.state?.acceptedCount)) advance();
  else show({ ...stale, line });
  if (JSON.stringify(editor.line) !== before) changedAt = performance.now();
}

/**
 * A server that has restarted has forgotten the labels that no accepted line has.
 * @param {State} state
 * @param {State | undefined} last
 */
async function restoreLabels(state, last) {
  const isRestarted = last?.table === state.table && last.stamp.split(".")[0] !== state.stamp.split(".")[0];
  const lost = isRestarted ? last.labels.filter(({ name }, at) => !last.marks[at] && !state.labels.some((label) => label.name === name)) : [];
  for (const { name, description } of lost) await session.change({ do: "setLabel", name, description });
}

/**
 * @param {State} state
 * @param {State | undefined} last
 */
function drawState(state, last) {
  labelsRestored = Promise.all([labelsRestored, restoreLabels(state, last)]).catch(failToSave);
  const { files, lines, bytes, sampled, passedOver } = state.input;
  const size = bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.ceil(bytes / 1e6)} MB`;
  const held = sampled ? `a sample of ${count(lines, "line")}${bytes ? ` from ${size}` : ""}` : count(lines, "line");
  const name = files.length > 2 ? count(files.length, "file") : files.join(", ");
  const left = passedOver ? ` · ${count(passedOver[0], "line")} passed over (${passedOver[1]})` : "";
  byId("input").textContent = `${name} · ${held} · ${state.profile}${left}`;
  byId("learning").textContent = state.learning ? "learning…" : "";
  document.body.className = state.profile;
  palette.labels = state.labels;
  if (drawnLabels !== JSON.stringify([state.labels, state.marks])) {
    drawnLabels = JSON.stringify([state.labels, state.marks]);
    editor.drawLabels();
    drawLabelList(session, state, palette);
  }
  drawSummary(state);
  drawFaults();
  panels.draw();
  const kept = draft ? undefined : recall("draft");
  if (kept?.table === state.table) show(kept);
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

/**
 * @param {Span[]} edits
 * @param {string} what
 */
function edit(edits, what) {
  const [before, after] = [draft, draft && { ...draft, edits }];
  show(after);
  history.push({ what, undo: () => [show(before), editor.reveal()], redo: () => [show(after), editor.reveal()] });
}

/**
 * Settles the line at hand by one request, which another takes back.
 * @param {string} what
 * @param {(draft: Draft) => object[]} requestsFor
 */
async function settle(what, requestsFor) {
  const before = draft;
  editor.focus();
  if (!before || busy) return;
  try {
    // The spans are taken only now, as any label that was lost with the server is back.
    if (faults.link || faults.save) await save({ do: "state" }).then(() => labelsRestored);
    const [request, reverse] = requestsFor(before);
    const redo = () => save(request).then(() => [show(before), advance()]);
    const undo = () => save(reverse).then(() => [show({ ...before, offered: false }), editor.reveal()]);
    await redo();
    history.push({ what: `the line is ${what}`, undo, redo });
    say(`The line is ${what}.`);
  } catch (error) {
    failToSave(error);
  }
}

/** @param {Line} line The request that makes it what it is now. */
function restoring({ text, spans, accepted, unchecked }) {
  return { do: "accept", text, spans: accepted ? spans : null, unchecked };
}

function accept() {
  if (performance.now() - changedAt < GRACE_MILLISECONDS) return say("The guesses have just changed. Look again, then accept.", true);
  settle("accepted and saved", (draft) => [{ do: "accept", text: draft.line.text, spans: spansOf(draft) }, restoring(draft.line)]);
}

function skip() {
  settle("skipped", ({ line }) => [true, false].map((skipped) => ({ do: "skip", text: line.text, skipped })));
}

async function addLabel() {
  const name = newLabel.value.trim();
  const isKnown = palette.labels.some((label) => label.name === name);
  const fault = !isKnown && faultOf(name);
  if (fault) return [say(fault, true), newLabel.focus()];
  try {
    if (!isKnown) await session.change({ do: "setLabel", name, description: "" });
    newLabel.value = "";
    if (editor.selection) editor.mark(name);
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
    const left = draft?.edits ? " The line that you were editing is not among them." : "";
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
  else if (target instanceof HTMLInputElement) return;
  else if (history.takes(event)) editor.focus();
  else if (!isAtLine) return;
  else if (key === "Enter") void (event.repeat || accept());
  else if (isPlain && key.toLowerCase() === "s") skip();
  else if (isPlain && key.toLowerCase() === "l") newLabel.focus();
  else if (isPlain && key === "/") [panels.choose("Search"), byId("query").focus()];
  else if (!editor.takes(event)) return;
  event.preventDefault();
});
byId("accept").onclick = accept;
byId("skip").onclick = skip;
byId("forget").onclick = () => settle("no example any more", ({ line }) => [restoring({ ...line, accepted: false }), restoring(line)]);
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
