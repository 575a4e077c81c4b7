// Elements and axes. Text only ever enters the page as text nodes, so a name can't become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const find = (selector) => document.querySelector(selector);
const count = (number) => number.toLocaleString("en");

/** Text in which what stands between backquotes is code. */
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));
const cut = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
/** Where a value lies in a span, from 0 to 1. It takes halves, as the width itself may overflow. */
const placeIn = ([low, high], value) => (value / 2 - low / 2) / (high / 2 - low / 2);

/** About how many pixels a character of a label takes. */
const LETTER_WIDTH = 7.4;

/** Decodes places along an axis: from 0 to 1, or NaN for a gap. */
const levels = (text) => Array.from(atob(text), (byte) => (byte === "\xff" ? NaN : byte.charCodeAt(0) / 254));

/** About `wanted` round values in a span, each as its place from 0 to 1 and its label. */
function ticks([low, high], wanted, leastStep = 0) {
  const half = high / 2 - low / 2;
  const rough = Math.max((half / wanted) * 2, leastStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * 1.3 * unit >= rough);
  if (!(half > 0 && step > 0)) return [[0.5, String(low)]];
  const values = Array.from({ length: 2 * wanted }, (_, index) => (Math.ceil(low / step) + index) * step);
  const inside = [...new Set(values)].filter((value) => value <= high);
  return inside.map((value) => [placeIn([low, high], value), label(value)]);
}

function label(value) {
  const [rounded, size] = [Number(value.toPrecision(15)), Math.abs(value)];
  const [plain, exponent] = [String(rounded), rounded.toExponential().replace("+", "")];
  return (size >= 1e5 || size < 1e-3) && exponent.length < plain.length ? exponent : plain;
}

/** Ticks for a span of logarithms to base 10. */
function logTicks([low, high], wanted) {
  if (high - low > 2.5) return ticks([low, high], wanted, 1).map(([at, power]) => [at, label(10 ** power)]);
  const values = [0, 1, 2, 3].flatMap((decade) => [1, 3].map((lead) => lead * 10 ** (Math.floor(low) + decade)));
  const all = values.map((value) => [(Math.log10(value) - low) / (high - low), label(value)]);
  return all.filter(([at]) => at >= 0 && at <= 1);
}

/** A plot with axes. What is drawn on it is placed from 0 to 1 in both directions. */
class Chart {
  constructor(width, height, { x = [], y = [], titles }) {
    const longest = (marks) => LETTER_WIDTH * Math.max(0, ...marks.map(([, text]) => text.length));
    const room = titles ? 18 : 0;
    this.left = (y.length ? Math.max(longest(y), 22) + 8 : 6) + room;
    this.right = width - Math.max(10, longest(x) / 2);
    this.top = 6;
    this.bottom = height - 20 - room;
    this.element = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });

    const crowding = Math.ceil(((longest(x) + 4) * (x.length - 1)) / (this.right - this.left));
    let axes = `M${this.left} ${y.length ? this.top : this.bottom}V${this.bottom}H${this.right}`;
    for (const [at, text] of x.filter((_, index) => index % Math.max(crowding, 1) === 0)) {
      axes += `M${this.point(at, 0)}v3`;
      this.text(text, { x: this.x(at), y: this.bottom + 15 });
    }
    for (const [at, text] of y) {
      axes += `M${this.point(0, at)}h-3`;
      this.text(text, { x: this.left - 6, y: this.y(at) + 4, "text-anchor": "end" });
    }
    this.path("axis", axes);
    if (titles) {
      const [across, up] = titles.map((title) => cut(title, 32));
      this.text(across, { class: "title", x: this.x(0.5), y: height - 5 });
      this.text(up, { class: "title", transform: `translate(11 ${this.y(0.5)}) rotate(-90)` });
    }
  }

  x(at) {
    return this.left + at * (this.right - this.left);
  }

  y(at) {
    return this.bottom - at * (this.bottom - this.top);
  }

  point(x, y) {
    return `${this.x(x).toFixed(1)} ${this.y(y).toFixed(1)}`;
  }

  text(text, attributes) {
    this.element.append(svg("text", { "text-anchor": "middle", ...attributes }, text));
  }

  path(style, d) {
    this.element.append(svg("path", { class: style, d }));
  }

  /** Joins points, except across gaps. */
  line(style, points) {
    const move = (index) => (index === 0 || Number.isNaN(points[index - 1][1]) ? "M" : "L");
    this.path(style, points.map(([x, y], index) => (Number.isNaN(y) ? "" : move(index) + this.point(x, y))).join(""));
  }

  area(style, points) {
    this.line(`area ${style}`, [[points[0][0], 0], ...points, [points.at(-1)[0], 0]]);
  }

  dots(style, points) {
    const known = points.filter(([x, y]) => !Number.isNaN(x + y));
    this.path(`dots ${style}`, known.map(([x, y]) => `M${this.point(x, y)}h0`).join(""));
  }

  segments(style, pairs) {
    this.path(style, pairs.map(([from, to]) => `M${this.point(...from)}L${this.point(...to)}`).join(""));
  }

  /** Bars across the whole width, which stand on `base`. */
  bars(style, heights, base = 0, scale = 1) {
    const bar = (height, index) => {
      const [from, to] = [0.06, 0.94].map((side) => (index + side) / heights.length);
      const corners = [[from, 0], [from, height || 0], [to, height || 0], [to, 0]];
      return `M${corners.map(([x, y]) => this.point(x, base + scale * y)).join("L")}z`;
    };
    this.path(`area ${style}`, heights.map(bar).join(""));
  }
}

/** For each frame in the page, the function that makes its chart from a width in pixels. */
const chartMakers = new WeakMap();

/** A place for a chart. A chart is made at the size that it is seen at, so that its labels are never scaled. */
function frame(description, make) {
  const element = html("div", { class: "frame" });
  chartMakers.set(element, (width) => fill(make(width).element, { "aria-label": description }, []));
  return element;
}

const figure = (caption, make) => html("figure", {}, html("figcaption", {}, caption), frame(caption, make));

/** Fills the frames that are new, or whose width has changed. */
function drawCharts() {
  const widths = Array.from(document.querySelectorAll(".frame"), (element) => [element, element.clientWidth]);
  for (const [element, width] of widths) {
    if (width && width !== element.firstChild?.viewBox.baseVal.width) element.replaceChildren(chartMakers.get(element)(width));
  }
}

/** Fills a table from its columns, each a title and a function of an item. */
function fillTable(table, columns, items) {
  const line = (item) => html("tr", {}, ...columns.map(([, cell]) => html("td", {}, cell(item) ?? "-")));
  const titles = columns.map(([title]) => html("th", { scope: "col" }, title));
  table.append(html("thead", {}, html("tr", {}, ...titles)), html("tbody", {}, ...items.map(line)));
}
