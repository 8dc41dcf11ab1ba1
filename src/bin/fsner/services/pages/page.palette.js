// Each label's colour and key. A span always shows its label's name too, so no colour need be told from another.

import { make } from "./page.dom.js";
import { interleave } from "./page.spans.js";

/** @typedef {{name: string, slot: number}} Slotted */

/** All but those that are commands. */
const KEYS = "1234567890qwertyuiopadghjzxcvbnm";
const MAX_LABEL_BYTES = 255;

/**
 * Why this can be no label, if it cannot.
 * @param {string} name
 */
export function faultOf(name) {
  const bytes = new TextEncoder().encode(name).length;
  if (bytes > MAX_LABEL_BYTES) return `That label has ${bytes} bytes, and the most is ${MAX_LABEL_BYTES}.`;
  if (/^\p{L}[\p{L}\p{M}\p{N}_./-]*$/u.test(name)) return undefined;
  return "A label starts with a letter, and holds letters, digits and _ . - / but no spaces.";
}

export class Palette {
  /** @type {Slotted[]} */
  labels = [];

  /** @param {string} key */
  labelFor(key) {
    return this.labels.find(({ slot }) => KEYS[slot] === key)?.name;
  }

  /**
   * Steps of the golden angle keep hues apart, however many labels there are.
   * @template {HTMLElement} T
   * @param {T} target
   * @param {string} label
   */
  colour(target, label) {
    target.dataset.label = label;
    target.style.setProperty("--hue", `${(250 + 137.5 * (this.labels.find(({ name }) => name === label)?.slot ?? 0)) % 360}`);
    return target;
  }

  /** @param {(label: string) => void} give */
  buttons(give) {
    return this.labels.map(({ name, slot }) => {
      const button = make("button", { className: "chip", onclick: () => give(name) }, name, KEYS[slot] && make("kbd", {}, KEYS[slot]));
      return this.colour(button, name);
    });
  }

  /**
   * A line that is only to be read.
   * @param {import("./page.spans.js").Marked} line
   */
  show(line) {
    return interleave(line, ({ label }, content) => this.colour(make("mark", {}, ...content), label));
  }
}
