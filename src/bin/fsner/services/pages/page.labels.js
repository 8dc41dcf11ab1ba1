// The list of labels, and the dialog that renames, describes or deletes one.

import { byId, causeOf, count, fill, make, once, say } from "./page.dom.js";
import { faultOf } from "./page.palette.js";

/** @typedef {import("./page.session.js").Session} Session */
/** @typedef {import("./page.history.js").History} History */
/** @typedef {import("./page.session.js").Label} Label */

const dialog = byId("label-dialog", HTMLDialogElement);
const [name, description] = ["name", "description"].map((id) => byId(id, HTMLInputElement));

/**
 * @param {Session} session
 * @param {History} history
 * @param {Label} label
 * @param {number} marks
 */
function edit(session, history, label, marks) {
  const send = async (/** @type {string} */ what, /** @type {object} */ request, /** @type {object} */ reverse) => {
    try {
      await session.change(request);
      history.push({ what, undo: () => session.change(reverse), redo: () => session.change(request) });
      dialog.close();
      say(`${what[0].toUpperCase()}${what.slice(1)}.`);
    } catch (error) {
      byId("label-fault").textContent = `Not saved: ${causeOf(error)}.`;
    }
  };
  [name.value, description.value, byId("label-fault").textContent] = [label.name, label.description, ""];
  byId("label-form").onsubmit = (event) => {
    event.preventDefault();
    const next = name.value.trim();
    const fault = next !== label.name && faultOf(next);
    const reverse = { do: "setLabel", old: next, name: label.name, description: label.description };
    if (fault) byId("label-fault").textContent = fault;
    else send(`the label ${next} is saved`, { do: "setLabel", old: label.name, name: next, description: description.value }, reverse);
  };
  byId("question").hidden = true;
  byId("question-words").textContent = `This deletes its ${count(marks, "mark")} and any rule for it. Undo brings them back.`;
  byId("delete").onclick = () => (byId("question").hidden = false);
  byId("confirm").onclick = once(() => send(`the label ${label.name} is deleted`, { do: "deleteLabel", name: label.name }, { do: "restoreLabel", name: label.name }));
  byId("cancel").onclick = once(() => dialog.close());
  dialog.showModal();
}

/**
 * @param {Session} session
 * @param {History} history
 * @param {import("./page.session.js").State} state
 * @param {import("./page.palette.js").Palette} palette
 */
export function drawLabelList(session, history, { labels, marks }, palette) {
  const item = (/** @type {Label} */ label, /** @type {number} */ at) => {
    const button = make("button", { className: "last", ariaLabel: `Edit ${label.name}`, onclick: () => edit(session, history, label, marks[at]) }, "Edit");
    const tag = palette.colour(make("span", { className: "tag" }, label.name), label.name);
    const row = make("div", { className: "row" }, tag, make("span", { className: "side", title: count(marks[at], "mark") }, `×${marks[at]}`), button);
    return make("li", {}, row, label.description && make("p", { className: "faint" }, label.description));
  };
  fill(byId("label-list"), ...labels.map(item), labels.length === 0 && make("li", { className: "faint" }, "None yet."));
}
