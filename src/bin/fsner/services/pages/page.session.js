// The page's link to `fsner label`, which holds all that lasts.

/** @typedef {import("./page.spans.js").Span} Span */
/**
 * @typedef {object} Line
 * @property {string} text
 * @property {Span[]} spans The user's if it is accepted, and else guesses.
 * @property {boolean} accepted
 * @property {Span[]} [values] What `discover` takes for its values, under its own names.
 * @property {[string, string]} [around] What stands before a sentence in its document, and after it.
 * @property {string} [place]
 * @property {boolean | null} [exact]
 * @property {{alike: number | null, doubt: string | null}} [reason] For an offer: how many inexact lines are like it, and a word that the table is likely to have wrong.
 * @property {string[]} [unchecked] The labels that came after it was accepted.
 * @property {Span[]} [news] The table's guesses for those.
 * @property {string} [redacted]
 */
/** @typedef {{name: string, description: string, slot: number, formerly: string[]}} Label */
/** @typedef {{value: string, count: number, odd: boolean, text: string, place: string}} Value */
/**
 * @typedef {object} Review
 * @property {number} lines
 * @property {number | null} exact
 * @property {{part: string, pattern: string, exact: boolean, examples: number[]}[] | null} patterns
 * @property {Record<string, {total: number, distinct: number, commonest: Value[], rarest: Value[]}>} values
 * @property {{value: string, labels: (string | null)[], texts: string[]}[]} contradictions
 */
/** @typedef {{examples: number, of: number, f1: number, labels: Record<string, number>}} Point */
/**
 * @typedef {object} State
 * @property {string} stamp
 * @property {"logs" | "prose"} profile
 * @property {{files: string[], bytes: number, lines: number, sampled: boolean, documents: boolean, passedOver: [number, string] | null}} input
 * @property {string} table
 * @property {string} examples
 * @property {string} command
 * @property {Label[]} labels
 * @property {number[]} marks For each label.
 * @property {number} acceptedCount
 * @property {[number, Line][]} accepted The latest, each with its number.
 * @property {number} skipped
 * @property {Line[]} offers
 * @property {boolean} learning
 * @property {boolean} hasTable
 * @property {string | null} problem
 * @property {string[]} warnings
 * @property {Review | null} review
 * @property {Point[] | null} curve
 */

const POLL_MILLISECONDS = 400;

/** The server has understood a request and declined it, so asking again is no use. */
export class Refusal extends Error {}

export class Session {
  /** @type {State | undefined} */
  state;
  #token = new URLSearchParams(location.hash.slice(1)).get("token");
  #stopped = false;
  #onState;

  /** @param {(state: State, last: State | undefined) => void} onState */
  constructor(onState) {
    this.#onState = onState;
  }

  /** @param {object} request */
  async ask(request) {
    const headers = { "Content-Type": "application/json", ...(this.#token && { Authorization: `Bearer ${this.#token}` }) };
    const response = await fetch("page.json", { method: "POST", headers, body: JSON.stringify(request) });
    if (response.status === 401) throw new Error("this address lacks the token; open the one that the terminal shows");
    const answer = await response.json();
    if (!response.ok) throw response.status === 409 ? new Refusal(answer.error) : new Error(answer.error);
    return answer;
  }

  /**
   * Asks for something that is answered by the new state. A reply that a later one has overtaken is dropped.
   * @param {object} request
   */
  async change(request) {
    /** @type {State | null} */
    const state = await this.ask(request);
    const [[server, count], [lastServer, lastCount]] = [state, this.state].map((one) => one?.stamp.split(".").map(Number) ?? []);
    if (!state || (server === lastServer && count < lastCount)) return;
    const last = this.state;
    this.state = state;
    this.#onState(state, last);
  }

  /** @param {(error: unknown) => void} tell Hears how each look went: an error, or undefined. */
  async follow(tell) {
    while (!this.#stopped) {
      const look = !document.hidden || !this.state ? this.change({ do: "state", stamp: this.state?.stamp }) : undefined;
      await look?.then(() => tell(undefined), (error) => this.#stopped || tell(error));
      await new Promise((resolve) => setTimeout(resolve, this.state?.learning ? POLL_MILLISECONDS / 4 : POLL_MILLISECONDS));
    }
  }

  async quit() {
    await this.ask({ do: "quit" });
    this.#stopped = true;
  }
}
