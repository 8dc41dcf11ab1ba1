// Undo and redo.

import { byId, say } from "./page.dom.js";
import { Refusal } from "./page.session.js";

/** @typedef {{what: string, redo: () => unknown, undo: () => unknown}} Step Each may be asynchronous, and may throw. */

export class History {
  /** @type {Step[]} */
  #done = [];
  /** @type {Step[]} */
  #undone = [];
  #queue = Promise.resolve();
  #fail;

  /** @param {(error: unknown) => void} fail */
  constructor(fail) {
    this.#fail = fail;
    byId("undo").onclick = () => this.undo();
    byId("redo").onclick = () => this.redo();
    this.#show();
  }

  /**
   * Notes a step that has been taken.
   * @param {Step} step
   */
  push(step) {
    this.#done.push(step);
    this.#undone.length = 0;
    this.#show();
  }

  undo() {
    this.#move(this.#done, this.#undone, "undo");
  }

  redo() {
    this.#move(this.#undone, this.#done, "redo");
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} Whether the key is one of ours.
   */
  takes(event) {
    const key = (event.ctrlKey || event.metaKey) && !event.altKey ? event.key.toLowerCase() : "";
    if (key === "z" && !event.shiftKey) this.undo();
    else if (key === "z" || key === "y") this.redo();
    else return false;
    return true;
  }

  /**
   * A step that fails stays where it was. One that is refused goes, so that it does not bar those before it.
   * @param {Step[]} from
   * @param {Step[]} to
   * @param {"undo" | "redo"} way
   */
  #move(from, to, way) {
    const move = async () => {
      const step = from.at(-1);
      if (!step) return say(`There is nothing to ${way}.`);
      const refusal = await Promise.resolve(step[way]()).then(() => undefined, (error) => (error instanceof Refusal ? error : Promise.reject(error)));
      from.splice(from.lastIndexOf(step), 1);
      if (!refusal) to.push(step);
      this.#show();
      if (refusal) say(`Passed over: ${step.what}, as ${refusal.message}.`, true);
      else say(`${way === "undo" ? "Undone" : "Redone"}: ${step.what}.`);
    };
    this.#queue = this.#queue.then(move).catch(this.#fail);
  }

  #show() {
    byId("undo", HTMLButtonElement).disabled = this.#done.length === 0;
    byId("redo", HTMLButtonElement).disabled = this.#undone.length === 0;
  }
}
