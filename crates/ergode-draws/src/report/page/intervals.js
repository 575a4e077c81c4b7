// The elements of a vector, an array or a matrix, side by side.

const LINE_HEIGHT = 20;
const INTERVALS_ON_A_PAGE = 30;

/** A row's 5%, 50% and 95% quantiles. */
const quantiles = (row) => row.cells.split(" ").slice(3, 6).map(Number);

/** The rows of each variable that has several with a spread, parameters first. */
function vectors(rows) {
  const all = new Map();
  for (const row of rows.toSorted((a, b) => !!a.derived - !!b.derived)) {
    const name = variableOf(row);
    if (name === row.name || !quantiles(row).every(Number.isFinite)) continue;
    if (!all.has(name)) all.set(name, []);
    all.get(name).push(row);
  }
  const hasSpread = (row) => quantiles(row)[0] < quantiles(row)[2];
  return new Map([...all].filter(([, elements]) => elements.length > 1 && elements.some(hasSpread)));
}

function spanOf(elements) {
  const ends = elements.map(quantiles);
  return [ends.reduce((low, [q5]) => Math.min(low, q5), Infinity), ends.reduce((high, [, , q95]) => Math.max(high, q95), -Infinity)];
}

/** Each element on a line of its own, beside its label. */
function intervalPlot(name, elements, span) {
  return figure(`${name}: medians and 90% intervals`, (width) => {
    const at = (index) => 1 - (index + 0.5) / elements.length;
    const letters = Math.floor((0.4 * width) / LETTER_WIDTH);
    // On a narrow screen the label matters more than the variable, which the caption names.
    const fits = elements.every((row) => row.name.length <= letters);
    const y = elements.map((row, index) => [at(index), cut(fits ? row.name : row.name.slice(name.length), letters)]);
    const chart = new Chart(width, LINE_HEIGHT * elements.length + 30, { x: ticks(span, 5), y });
    if (span[0] < 0 && span[1] > 0) chart.line("guide", [0, 1].map((end) => [placeIn(span, 0), end]));
    const places = elements.map((row) => quantiles(row).map((value) => placeIn(span, value)));
    chart.segments("interval chain-0", places.map(([low, , high], index) => [[low, at(index)], [high, at(index)]]));
    chart.dots("median chain-0", places.map(([, median], index) => [median, at(index)]));
    return chart;
  });
}

/** All the elements, too close together for labels. */
function overviewPlot(elements, span) {
  return figure(`All ${count(elements.length)}, ${view.byMedian ? "by median" : "in order"}`, (width) => {
    const across = [0.5, elements.length + 0.5];
    const chart = new Chart(width, 200, { x: ticks(across, 5, 1), y: ticks(span, 4) });
    const points = elements.map((row, index) =>
      quantiles(row).map((value) => [placeIn(across, index + 1), placeIn(span, value)]),
    );
    chart.segments("trace chain-0", points.map(([low, , high]) => [low, high]));
    chart.dots("fine", points.map(([, median]) => median));
    return chart;
  });
}

function showIntervals({ rows, wanted }) {
  const all = vectors(rows);
  const names = [...all.keys()];
  find("#intervals").hidden = names.length === 0;
  if (names.length === 0) return;
  const list = find("#intervals select");
  list.append(...names.map((name) => html("option", {}, name)));
  list.addEventListener("change", () => change({ vector: names[list.selectedIndex], firstInterval: 0 }));
  bind(find("#by-median"), "byMedian", { firstInterval: 0 });
  if (rows.length < wanted) find("#intervals .limit").append("Only the elements that the summary has room for are shown.");

  const pager = new Pager(find("#intervals nav"), "firstInterval", INTERVALS_ON_A_PAGE);
  follow(["vector", "byMedian", "firstInterval"], () => {
    list.selectedIndex = Math.max(0, names.indexOf(view.vector));
    const name = names[list.selectedIndex];
    const elements = all.get(name).toSorted((a, b) => (view.byMedian ? quantiles(a)[1] - quantiles(b)[1] : 0));
    const span = spanOf(elements);
    const plots = [intervalPlot(name, pager.page(elements), span)];
    if (elements.length > INTERVALS_ON_A_PAGE) plots.push(overviewPlot(elements, span));
    find("#intervals .grid").replaceChildren(...plots);
  });
}
