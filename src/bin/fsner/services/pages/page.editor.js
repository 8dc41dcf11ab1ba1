// The editor of one line's spans. It selects, and tells the page of each edit; the page keeps the spans.

import { byId, fill, make, say } from "./page.dom.js";
import { interleave, overlap, unitsOf, withMark } from "./page.spans.js";

/** @typedef {import("./page.spans.js").Extent} Extent */
/** @typedef {import("./page.spans.js").Span} Span */
/**
 * @typedef {import("./page.spans.js").Marked & {taught: boolean, values: Span[]}} Line
 * Unless taught, its spans are drawn as guesses. Its values are only outlined, and touch no span.
 */
/** @typedef {{anchor: Extent, focus: Extent, isUsed?: boolean}} Selection All from the anchor to the focus. Once used for a mark, it only holds the place. */
/** @typedef {(spans: Span[], values: Span[], what: string) => void} OnEdit */

/** @type {Line} */
const NO_LINE = { text: "", spans: [], values: [], taught: false };

export class Editor {
  line = NO_LINE;
  /** @type {Selection | undefined} */
  selection;
  #fine = false;
  /** @type {{from: Extent, moved: boolean, span?: Span} | undefined} With a span, one of its edges is dragged. */
  #drag;
  #root = byId("editor");
  #view = byId("line");
  #palette;
  #onEdit;

  /**
   * @param {import("./page.palette.js").Palette} palette
   * @param {OnEdit} onEdit
   */
  constructor(palette, onEdit) {
    this.#palette = palette;
    this.#onEdit = onEdit;
    this.#view.onpointerdown = (event) => this.#press(event);
    addEventListener("pointermove", (event) => this.#move(event));
    addEventListener("pointerup", () => this.#release());
    addEventListener("pointercancel", () => (this.#drag = undefined));
    byId("remove").onclick = () => this.mark();
    byId("finer").onclick = () => this.#toggleFine();
  }

  /**
   * Draws a line, or none. The selection lasts while the text is the same.
   * @param {Line} line
   */
  show(line = NO_LINE) {
    const isNew = line.text !== this.line.text;
    if (isNew) this.selection = undefined;
    this.line = line;
    const units = this.#units();
    let next = 0;
    const piece = (/** @type {Extent} */ { start, end }) => {
      const nodes = [];
      for (let done = start; done < end; ) {
        const unit = units[next]?.start === done ? units[next++] : undefined;
        const stop = unit?.end ?? Math.min(end, units[next]?.start ?? end);
        const node = make("span", { className: unit ? "unit" : "" }, line.text.slice(done, stop));
        Object.assign(node.dataset, { start: done, end: stop });
        nodes.push(node);
        done = stop;
      }
      return nodes;
    };
    const edge = (/** @type {string} */ side) => make("i", { className: `edge ${side}` });
    const wrap = (/** @type {Span} */ span, /** @type {(Node | string)[]} */ content) => {
      const { start, end, label } = span;
      if (line.values.includes(span)) {
        const outline = make("u", {}, ...content);
        Object.assign(outline.dataset, { start, end, name: label });
        return outline;
      }
      const mark = make("mark", {}, edge("start"), ...content, edge("end"));
      Object.assign(mark.dataset, { start, end });
      return this.#palette.colour(mark, label);
    };
    fill(this.#view, ...interleave(this.#withValues(), wrap, piece));
    this.#view.className = line.taught ? "taught" : "guessed";
    this.#paint();
    if (isNew) this.#root.scrollTop = 0;
  }

  drawLabels() {
    fill(byId("labels"), ...this.#palette.buttons((label) => this.mark(label)));
    this.show(this.line);
  }

  focus() {
    this.#root.focus({ preventScroll: true });
  }

  reveal() {
    this.#view.scrollIntoView({ block: "nearest" });
    this.focus();
  }

  /**
   * Gives the selection a label, or none.
   * @param {string} [label]
   */
  mark(label) {
    const extent = this.#extent();
    this.focus();
    if (!extent) return say("Select some text first.", true);
    const { text, spans, values } = this.line;
    const others = values.filter((value) => !overlap(value, extent));
    const quoted = `“${text.slice(extent.start, extent.end)}”`;
    if (!label && others.length === values.length && !spans.some((span) => overlap(span, extent))) return say(`${quoted} has no label to remove.`, true);
    this.#onEdit(withMark(spans, extent, label), others, label ? `${quoted} is ${label}` : `${quoted} has no label`);
    this.select(extent, extent, true);
  }

  /** The outlined values within a fresh selection; with none, all of them. */
  chosenValues() {
    const extent = this.selection?.isUsed ? undefined : this.#extent();
    const within = this.line.values.filter((value) => extent && overlap(value, extent));
    return within.length ? within : this.line.values;
  }

  /**
   * @param {Extent} anchor
   * @param {Extent} focus
   */
  select(anchor, focus, isUsed = false) {
    this.selection = { anchor, focus, isUsed };
    this.#paint();
    this.#view.querySelector(`span[data-start="${focus.start}"]`)?.scrollIntoView({ block: "nearest" });
    const { start, end } = this.#extent() ?? focus;
    say(`“${this.line.text.slice(start, end)}”: ${this.#span()?.label ?? "no label"}`);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} Whether the key is one of ours.
   */
  takes({ key, code, shiftKey, ctrlKey, metaKey, altKey }) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const label = this.#palette.labelFor(key.toLowerCase()) ?? this.#palette.labelFor(code.replace("Digit", ""));
    if (this.line === NO_LINE || (!step && (ctrlKey || metaKey || altKey))) return false;
    if (step && (ctrlKey || metaKey || altKey)) this.#moveEdge(shiftKey ? "start" : "end", step);
    else if (step && shiftKey && this.selection) this.#extend(this.selection, step);
    else if (step) this.#walk(step);
    else if (key === "Home" || key === "End") this.#land(key === "Home" ? 0 : Infinity);
    else if (key === "Delete" || key === "Backspace") this.mark();
    else if (key.toLowerCase() === "f") this.#toggleFine();
    else if (label) this.mark(label);
    else return false;
    return true;
  }

  /** The line with its outlined values among its spans. */
  #withValues() {
    const { text, spans, values } = this.line;
    return { text, spans: [...spans, ...values].sort((a, b) => a.start - b.start) };
  }

  #units() {
    return unitsOf(this.#withValues(), this.#fine);
  }

  #extent() {
    const { anchor, focus } = this.selection ?? {};
    return anchor && focus && { start: Math.min(anchor.start, focus.start), end: Math.max(anchor.end, focus.end) };
  }

  /** The span that is selected, if just one is. */
  #span() {
    const extent = this.#extent();
    return this.line.spans.find(({ start, end }) => start === extent?.start && end === extent.end);
  }

  /** @param {Extent} unit */
  #whole(unit) {
    return (this.#fine ? this.line : this.#withValues()).spans.find((span) => overlap(span, unit)) ?? unit;
  }

  /**
   * Selects the first unit from `offset` on, or the whole span or value that it is part of.
   * @param {number} offset
   */
  #land(offset) {
    const units = this.#units();
    const unit = units.find(({ end }) => end > offset) ?? units.at(-1);
    if (unit) this.select(this.#whole(unit), this.#whole(unit));
  }

  /**
   * The unit just after or before `extent`.
   * @param {Extent} extent
   * @param {number} step
   */
  #beside(extent, step) {
    const units = this.#units();
    return step > 0 ? units.find(({ start }) => start >= extent.end) : units.findLast(({ end }) => end <= extent.start);
  }

  /** No node is replaced here, since a finger's drag would end with the node that it started on. */
  #paint() {
    const [extent, span] = [this.#extent(), this.#span()];
    for (const node of this.#view.querySelectorAll("span, mark")) {
      const own = extentOf(node);
      if (node.localName === "mark") node.classList.toggle("chosen", own.start === span?.start);
      else node.classList.toggle("selected", !!extent && overlap(extent, own));
    }
    this.#root.classList.toggle("used", !!this.selection?.isUsed);
    const [keep, values] = [byId("keep"), this.chosenValues()];
    keep.hidden = values.length === 0;
    fill(keep, values.length === 1 ? `Keep as ${values[0].label} ` : `Keep ${values.length} values `, make("kbd", {}, "K"));
  }

  /** @param {number} step */
  #walk(step) {
    const extent = this.#extent();
    const unit = extent && this.#beside(extent, step);
    if (!extent) this.#land(step > 0 ? 0 : Infinity);
    else if (unit) this.#land(unit.start);
  }

  /**
   * @param {Selection} selection
   * @param {number} step
   */
  #extend({ anchor, focus }, step) {
    const unit = this.#beside(focus, step) ?? focus;
    this.select(anchor, overlap(unit, anchor) ? anchor : unit);
  }

  /**
   * @param {"start" | "end"} side
   * @param {number} step
   */
  #moveEdge(side, step) {
    const span = this.#span();
    if (!span) return say("Select a span first, to move its edge.", true);
    const places = this.#units().map((unit) => unit[side]);
    const place = step > 0 ? places.find((place) => place > span[side]) : places.findLast((place) => place < span[side]);
    const moved = { ...span, [side]: place ?? span[side] };
    if (moved.start >= moved.end) return say("The span can be no shorter; F goes by characters.", true);
    this.select(moved, moved);
    this.mark(span.label);
  }

  #toggleFine() {
    this.#fine = !this.#fine;
    byId("finer").ariaPressed = `${this.#fine}`;
    this.show(this.line);
    this.focus();
    say(this.#fine ? "Selecting by characters." : "Selecting by words.");
  }

  /**
   * The unit under the pointer, or the span if that is its caption or padding.
   * @param {PointerEvent} event
   * @param {string} selector
   */
  #pointed({ clientX, clientY }, selector) {
    const node = document.elementsFromPoint(clientX, clientY).find((node) => node.matches(selector));
    return node && this.#view.contains(node) ? extentOf(node) : undefined;
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const [target, span] = [event.target instanceof Element ? event.target : undefined, this.#span()];
    const unit = this.#pointed(event, ".unit, mark, u");
    if (event.button !== 0) return;
    if (span && target?.matches(".edge")) {
      const within = this.#units().filter((unit) => overlap(unit, span));
      this.#drag = { from: within.at(target.matches(".start") ? -1 : 0) ?? span, moved: false, span };
    } else if (unit && event.shiftKey && this.selection) {
      this.select(this.selection.anchor, this.#whole(unit));
    } else if (unit) {
      // A second click on a span or a value goes down to its word.
      const [extent, whole] = [this.#extent(), this.#whole(unit)];
      const isChosen = !this.selection?.isUsed && extent?.start === whole.start && extent.end === whole.end;
      if (isChosen) this.select(unit, unit);
      else this.#land(unit.start);
      this.#drag = { from: unit, moved: false };
    }
    this.focus();
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const [drag, unit] = [this.#drag, this.#drag && this.#pointed(event, ".unit")];
    if (!drag || !unit || (!drag.moved && !drag.span && overlap(unit, drag.from))) return;
    drag.moved = true;
    this.select(drag.from, unit);
  }

  #release() {
    if (this.#drag?.span && this.#drag.moved && this.#span() !== this.#drag.span) this.mark(this.#drag.span.label);
    this.#drag = undefined;
  }
}

/** @param {Element} node */
function extentOf(node) {
  return { start: Number(node.getAttribute("data-start")), end: Number(node.getAttribute("data-end")) };
}
