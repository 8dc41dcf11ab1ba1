// The tabs under the editor. Any line in them opens there.

import { byId, causeOf, count, fill, make } from "./page.dom.js";
import { curves, hint, patterns, values } from "./page.quality.js";

/** @typedef {import("./page.session.js").State} State */
/** @typedef {import("./page.session.js").Line} Line */
/** @typedef {(line: {text: string, place?: string}, value?: {value: string, label: string}) => void} Open */
/**
 * A tab is drawn anew only when what it `needs` has changed, which spares the reader's place in it.
 * @typedef {{title: string, number?: number, only?: string, needs: unknown, draw: () => Node[] | Promise<Node[]>}} Tab
 */

export class Panels {
  #chosen = "Up next";
  #drawn = "";
  #query = "";
  /** @type {Set<string>} The labels that the preview leaves in clear. */
  #spared = new Set();
  #session;
  #palette;
  #drafts;
  #open;

  /**
   * @param {import("./page.session.js").Session} session
   * @param {import("./page.palette.js").Palette} palette
   * @param {import("./page.drafts.js").Drafts} drafts
   * @param {Open} open
   */
  constructor(session, palette, drafts, open) {
    this.#session = session;
    this.#palette = palette;
    this.#drafts = drafts;
    this.#open = open;
    byId("search").onsubmit = (event) => {
      event.preventDefault();
      this.#query = byId("query", HTMLInputElement).value;
      this.draw();
    };
    byId("tabs").onkeydown = ({ key, target }) => {
      const tab = target instanceof Element && { ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling }[key];
      if (tab instanceof HTMLElement) [tab.focus(), tab.click()];
    };
  }

  /** @param {string} title */
  choose(title) {
    this.#chosen = title;
    this.draw();
  }

  async draw() {
    const state = this.#session.state;
    if (!state) return;
    const [tabs, bar] = [this.#tabs(state).filter(({ only }) => (only ?? state.profile) === state.profile), byId("tabs")];
    const chosen = tabs.find(({ title }) => title === this.#chosen) ?? tabs[0];
    if (bar.children.length !== tabs.length) fill(bar, ...tabs.map(() => make("button", { role: "tab" })));
    tabs.forEach((tab, at) => {
      const [textContent, onclick] = [tab.number ? `${tab.title} (${tab.number})` : tab.title, () => this.choose(tab.title)];
      Object.assign(bar.children[at], { textContent, onclick, ariaSelected: `${tab === chosen}`, tabIndex: tab === chosen ? 0 : -1 });
    });
    byId("panel").ariaLabel = chosen.title;
    byId("search").hidden = chosen.title !== "Search";
    const key = JSON.stringify([chosen.title, chosen.needs, state.labels]);
    if (key === this.#drawn) return;
    this.#drawn = key;
    const failed = (/** @type {unknown} */ error) => [make("p", { className: "failed" }, `Not shown: ${causeOf(error)}.`)];
    const nodes = await Promise.resolve(chosen.draw()).catch(failed);
    if (key !== this.#drawn) return;
    const focused = document.activeElement?.id;
    fill(byId("content"), ...nodes);
    if (focused?.startsWith("redact-")) document.getElementById(focused)?.focus();
  }

  /**
   * @param {State} state
   * @returns {Tab[]}
   */
  #tabs(state) {
    const { review, offers, accepted, warnings } = state;
    const noTable = [hint("This shows once there is a table.")];
    const openValue = (/** @type {import("./page.session.js").Value} */ value, /** @type {string} */ label) => this.#open(value, { ...value, label });
    const doubts = warnings.length + (review?.contradictions.length ?? 0);
    return [
      { title: "Up next", needs: [offers, this.#drafts.lines(), state.learning && !offers.length], draw: () => this.#offers(state) },
      { title: "Accepted", number: state.acceptedCount, needs: accepted, draw: () => this.#accepted(state) },
      { title: "Curves", only: "prose", needs: [state.curve, state.acceptedCount], draw: () => curves(state, this.#palette) },
      { title: "Values", needs: review?.values, draw: () => (review ? values(review, this.#palette, openValue) : noTable) },
      { title: "Fields", only: "logs", needs: review, draw: () => (review ? this.#fields(state) : noTable) },
      { title: "Patterns", only: "logs", needs: review?.patterns, draw: () => (review ? patterns(review) : noTable) },
      { title: "Warnings", number: doubts, needs: [warnings, review?.contradictions, accepted], draw: () => this.#warnings(state) },
      { title: "Redaction", needs: [review, [...this.#spared]], draw: () => (review ? this.#redaction(state) : noTable) },
      { title: "Search", needs: [this.#query, review], draw: () => this.#search() },
    ];
  }

  /**
   * @param {Line} line
   * @param {string} [side]
   * @param {(Node | string)[]} content
   */
  #item(line, side = line.place, content = this.#palette.show(line)) {
    const properties = { className: line.accepted ? "line taught" : "line guessed", onclick: () => this.#open(line) };
    const aside = make("span", { className: "side" }, line.accepted ? `✓ ${side || "accepted"}` : side);
    return make("li", {}, make("button", properties, make("span", { className: "text" }, ...content), aside));
  }

  /** @param {State} state */
  #offers({ offers, learning, profile, hasTable }) {
    const edited = this.#drafts.lines().map((line) => this.#item(line, "edited, not accepted"));
    const words = profile === "logs" && !hasTable ? "The commonest kinds of line." : "The lines that would teach the most.";
    const items = offers.map((line) => this.#item(line, line.reason?.alike ? `${count(line.reason.alike, "line")} like it` : line.place));
    const nothing = learning ? "Choosing lines…" : "There is nothing more to offer.";
    return [hint(offers.length ? words : nothing), make("ul", { className: "list" }, ...edited, ...items)];
  }

  /** @param {State} state */
  #accepted({ accepted, acceptedCount, examples }) {
    const latest = accepted.length < acceptedCount ? ` These are the latest ${accepted.length}.` : "";
    const words = accepted.length ? `These lines teach the table. They are in ${examples}.${latest}` : "No line is accepted yet.";
    return [hint(words), make("ul", { className: "list" }, ...accepted.map(([number, line]) => this.#item(line, `line ${number}`)))];
  }

  /** @param {State} state */
  #warnings({ warnings, review, accepted }) {
    const note = (/** @type {string} */ words) => make("li", { className: "note" }, words);
    const lineOf = (/** @type {string} */ text) => accepted.filter(([, line]) => line.text === text).slice(0, 1);
    const clashes = (review?.contradictions ?? []).flatMap(({ value, labels: [one, other], texts }) => [
      note(`“${value}” is ${one} in one line, and ${other ?? "unmarked"} in another:`),
      ...texts.flatMap(lineOf).map(([number, line]) => this.#item(line, `line ${number}`)),
    ]);
    const items = [...clashes, ...warnings.map(note)];
    return [items.length ? make("ul", { className: "list" }, ...items) : hint("No accepted line contradicts another, and learning warns of nothing.")];
  }

  /** @param {State} state */
  async #fields({ labels }) {
    /** @type {Line[]} */
    const lines = await this.#session.ask({ do: "preview", labels: [] });
    const items = lines.map((line) => {
      const cells = labels.flatMap(({ name }) => {
        const values = line.spans.filter(({ label }) => label === name).map(({ start, end }) => line.text.slice(start, end));
        const tag = this.#palette.colour(make("span", { className: "tag" }, name), name);
        return values.length ? [make("div", {}, make("dt", {}, tag), make("dd", {}, values.join(", ")))] : [];
      });
      const how = line.accepted ? "✓ accepted" : line.exact ? "exact" : "guessed";
      const button = make("button", { title: line.text, className: how === "guessed" ? "failed" : "", onclick: () => this.#open(line) }, how);
      return make("li", { className: "fields" }, button, cells.length ? make("dl", {}, ...cells) : hint(`No value in: ${line.text}`));
    });
    return [hint("Lines from all over the file."), make("ul", { className: "list" }, ...items)];
  }

  /** @param {State} state */
  async #redaction({ labels }) {
    const names = labels.map(({ name }) => name);
    /** @type {Line[]} */
    const lines = await this.#session.ask({ do: "preview", labels: names.filter((name) => !this.#spared.has(name)) });
    const boxes = names.map((name, at) => {
      const onchange = () => [this.#spared.delete(name) || this.#spared.add(name), this.draw()];
      return make("label", {}, make("input", { id: `redact-${at}`, type: "checkbox", checked: !this.#spared.has(name), onchange }), name);
    });
    const items = lines.map((line) => this.#item(line, line.place, [line.redacted ?? ""]));
    const words = "What --format redact makes of lines from all over the file. A value that the table misses passes in clear.";
    return [hint(words), make("div", { className: "row", role: "group", ariaLabel: "Labels to redact" }, ...boxes), make("ul", { className: "list" }, ...items)];
  }

  async #search() {
    if (!this.#query.trim()) return [hint("Find lines anywhere in the file.")];
    fill(byId("content"), hint("Searching…"));
    /** @type {{lines: Line[], all: boolean}} */
    const { lines, all } = await this.#session.ask({ do: "search", query: this.#query });
    const words = `${count(lines.length, "different line")} found${all ? "." : " so far; there may be more."}`;
    return [Object.assign(hint(words), { role: "status" }), make("ul", { className: "list" }, ...lines.map((line) => this.#item(line)))];
  }
}
