// The lines that the user has edited and not accepted. They last through other lines, and through a reload of the tab.

import { recall, remember } from "./page.dom.js";

/** @typedef {import("./page.session.js").Line} Line */
/** @typedef {import("./page.spans.js").Span} Span */
/**
 * @typedef {object} Edits
 * @property {Span[]} spans
 * @property {Span[]} values The discovered values that are still outlined.
 * @property {{accepted: boolean, spans: Span[]}} seen What the server had when the edits began.
 */
/** @typedef {{line: Line, edits?: Edits, offered: boolean}} Draft A line as the server has it, and the user's edits. */

export class Drafts {
  /** @type {Map<string, Draft>} */
  #kept = new Map();
  #table = "";

  /**
   * Takes up what this tab kept for `table`, once. Returns the draft that was at hand.
   * @param {string} table
   * @returns {Draft | undefined}
   */
  recall(table) {
    if (this.#table === table) return undefined;
    const stored = recall("drafts");
    this.#table = table;
    this.#kept = new Map(stored?.table === table ? stored.drafts : []);
    return this.#kept.get(stored?.atHand);
  }

  /** @param {Draft | undefined} atHand */
  note(atHand) {
    if (atHand?.edits) this.#kept.set(atHand.line.text, atHand);
    else if (atHand) this.#kept.delete(atHand.line.text);
    if (this.#table) remember("drafts", { table: this.#table, atHand: atHand?.line.text, drafts: [...this.#kept] });
  }

  /**
   * A line with any edits that it was left with.
   * @param {Line} line
   * @param {boolean} offered
   * @returns {Draft}
   */
  resume(line, offered) {
    return { line, offered, edits: this.#kept.get(line.text)?.edits };
  }

  /** Each line with the user's spans. */
  lines() {
    return [...this.#kept.values()].map(({ line, edits }) => ({ ...line, accepted: false, spans: edits?.spans ?? [] }));
  }
}
