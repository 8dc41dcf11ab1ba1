// How good the table is: its one figure, its learning curves, its values and its patterns.

import { byId, count, fill, make } from "./page.dom.js";

/** @typedef {import("./page.session.js").State} State */
/** @typedef {import("./page.session.js").Review} Review */
/** @typedef {import("./page.session.js").Value} Value */
/** @typedef {import("./page.palette.js").Palette} Palette */

/** A weak label with fewer marks needs more, whatever its curve. A smaller gain, in points of F1, is noise. */
const [FEW_MARKS, CLIMB, GOOD_F1] = [20, 2, 85];
/** Cross-validation needs a line for each. */
const FOLDS = 4;

/** @param {string} words */
export function hint(words) {
  return make("p", { className: "faint" }, words);
}

/** @param {State} state */
export function drawSummary({ profile, review, curve, hasTable, input, acceptedCount }) {
  const last = curve?.at(-1);
  const figure = (/** @type {string} */ shown, /** @type {number} */ value, /** @type {string} */ words) =>
    fill(byId("quality"), make("p", { className: "figure" }, shown), make("progress", { value, ariaHidden: "true" }), hint(words));
  if (typeof review?.exact === "number") {
    // Rounding down keeps 100% for when it is so.
    const [share, lines] = [review.exact / review.lines, count(review.lines, input.sampled ? "sampled line" : "line")];
    figure(`${Math.floor(1000 * share) / 10}%`, share, `of ${lines} parsed exactly. The rest is guessed.`);
  } else if (last && hasTable) {
    const words = `Cross-validated on ${count(last.of, "accepted line")}. They were picked for being hard, so the file may do better.`;
    figure(`F1 ${Math.round(100 * last.f1)}`, last.f1, words);
  } else if (profile === "logs") {
    fill(byId("quality"), hint("There is none yet. It is learnt as soon as you accept a line with a mark."));
  } else {
    const pending = acceptedCount < FOLDS ? "Its F1 is measured once four lines are accepted." : "Its F1 is being measured…";
    fill(byId("quality"), hint(hasTable ? pending : "There is none yet. Name a label, and it starts to guess."));
  }
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, `${value}`));
  return fill(node, ...children);
}

/**
 * @param {[number, number][]} points Examples, and F1.
 * @param {number} most The examples at the right edge.
 */
function chart(points, most) {
  const x = (/** @type {number} */ examples) => 24 + (170 * examples) / most;
  const y = (/** @type {number} */ f1) => 76 - 70 * f1;
  const spoken = points.map(([examples, f1]) => `F1 ${Math.round(100 * f1)} at ${examples} lines`).join(", ");
  return shape(
    "svg",
    { viewBox: "0 0 200 92", role: "img", "aria-label": spoken },
    ...[0, 0.5, 1].flatMap((f1) => [
      shape("line", { x1: x(0), x2: x(most), y1: y(f1), y2: y(f1) }),
      shape("text", { x: x(0) - 4, y: y(f1) + 3, "text-anchor": "end" }, `${100 * f1}`),
    ]),
    shape("text", { x: x(most), y: 89, "text-anchor": "end" }, count(most, "line")),
    shape("polyline", { points: points.map(([examples, f1]) => `${x(examples)},${y(f1)}`).join(" ") }),
    ...points.map(([examples, f1]) => shape("circle", { cx: x(examples), cy: y(f1), r: 2.5 })),
  );
}

/**
 * What the curves say, in a sentence or two.
 * @param {import("./page.session.js").Point[]} curve
 * @param {State["labels"]} labels
 * @param {number[]} marks
 */
function verdict(curve, labels, marks) {
  const [half, whole] = [curve.at(-2) ?? curve[0], curve[curve.length - 1]];
  const percent = (/** @type {number} */ share) => Math.round(100 * share);
  const each = labels.map(({ name }, at) => {
    const [before, f1] = [half, whole].map((point) => (Object.hasOwn(point.labels, name) ? percent(point.labels[name]) : 0));
    return { name, f1, gain: f1 - before, marks: marks[at] };
  });
  each.sort((a, b) => a.f1 - b.f1 || a.marks - b.marks);
  const wanting = each.find(({ f1, gain, marks }) => f1 < GOOD_F1 && (gain >= CLIMB || marks < FEW_MARKS));
  const gain = percent(whole.f1) - percent(half.f1);
  const trend = gain >= CLIMB ? `The last doubling of the lines gained ${count(gain, "point")}, so more lines should help. ` : "";
  if (wanting) return `${trend}The label ${wanting.name} needs more examples most: it has F1 ${wanting.f1} from ${count(wanting.marks, "mark")}.`;
  if (each[0]?.f1 < GOOD_F1) return `${trend}The label ${each[0].name} stays at F1 ${each[0].f1}, so check that you mark it the same way each time.`;
  return `${trend}Every label has F1 ${GOOD_F1} or more${trend ? "" : ", and the curves have levelled off"}.`;
}

/**
 * @param {State} state
 * @param {Palette} palette
 */
export function curves({ curve, labels, marks, acceptedCount }, palette) {
  if (!curve?.length) return [hint(acceptedCount < FOLDS ? "The curves start once four lines are accepted." : "The curves are being measured…")];
  const most = curve[curve.length - 1].examples;
  const one = (/** @type {string | undefined} */ label) => {
    const known = curve.filter((point) => label === undefined || Object.hasOwn(point.labels, label));
    const points = known.map((point) => /** @type {[number, number]} */ ([point.examples, label ? point.labels[label] : point.f1]));
    const latest = make("span", { className: "side" }, points.length ? `F1 ${Math.round(100 * points[points.length - 1][1])}` : "no marks");
    const section = make("section", {}, make("h3", {}, make("span", { className: "tag" }, label ?? "All labels"), latest), chart(points, most));
    return label ? palette.colour(section, label) : section;
  };
  const grid = make("div", { className: "grid narrow" }, one(undefined), ...labels.map(({ name }) => one(name)));
  const method = "F1 by the number of lines learnt from. Each accepted line is scored by tables that never saw it, over three splits.";
  return [make("p", { id: "verdict" }, verdict(curve, labels, marks)), hint(method), grid];
}

/**
 * @param {Review} review
 * @param {Palette} palette
 * @param {(value: Value, label: string) => void} open
 */
export function values(review, palette, open) {
  const sections = Object.entries(review.values).map(([label, { total, distinct, commonest, rarest }]) => {
    const item = (/** @type {Value} */ value) => {
      const side = make("span", { className: "side" }, `${value.odd ? "odd, " : ""}${value.count.toLocaleString("en")}`);
      const properties = { className: value.odd ? "value odd" : "value", title: value.value, onclick: () => open(value, label) };
      return make("li", {}, make("button", properties, make("span", { className: "text" }, value.value), side));
    };
    const column = (/** @type {string} */ title, /** @type {Value[]} */ list) =>
      make("div", {}, list.length > 0 && make("p", { className: "side" }, title), make("ul", {}, ...list.map(item)));
    const counts = make("span", { className: "side" }, `${total.toLocaleString("en")} found, ${distinct.toLocaleString("en")} different`);
    const title = make("h3", {}, palette.colour(make("span", { className: "tag" }, label), label), counts);
    return make("section", {}, title, make("div", { className: "pair" }, column("Commonest", commonest), column("Rarest", rarest)));
  });
  const words = `What the table finds in ${count(review.lines, "line")}. An odd value is shaped unlike the rest. Click one to open its line.`;
  return [hint(words), make("div", { className: "grid" }, ...sections)];
}

/**
 * @param {(Node | string)[]} heads
 * @param {HTMLTableCellElement[][]} rows
 */
function table(heads, rows) {
  const head = make("thead", {}, make("tr", {}, ...heads.map((name) => make("th", { scope: "col" }, name))));
  return make("table", {}, head, make("tbody", {}, ...rows.map((cells) => make("tr", {}, ...cells))));
}

/** @param {Review} review */
export function patterns(review) {
  const rows = (review.patterns ?? []).map(({ part, pattern, exact, examples }) => [
    make("td", {}, exact ? part : `${part}, inexact`),
    make("td", { className: "wide" }, pattern || "(nothing)"),
    make("td", {}, `${examples.length}`),
  ]);
  return [hint("What the accepted lines have taught, in grok’s notation."), table(["Part", "Pattern", "Examples"], rows)];
}
