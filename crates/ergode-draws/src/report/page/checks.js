// Predictive checks, cross-validation and sensitivity. The data's fields are described in checks.rs and predictive.rs.

const decimals = (value, digits) => value?.toFixed(digits) ?? "-";

function tableOf(columns, items) {
  const table = html("table", {});
  fillTable(table, columns, items);
  return html("div", { class: "scrolls" }, table);
}

/** Bars of counts, on an axis that ends at `top`. One that is withheld is a dashed box, as high as it may be. */
function countBars(chart, counts, fewest, top) {
  counts.forEach((number, bin) => {
    const [left, right] = [0.05, 0.95].map((side) => (bin + side) / counts.length);
    const high = (number ?? fewest - 1) / top;
    chart.line(number === null ? "guide few" : "area pooled observed", [[left, 0], [left, high], [right, high], [right, 0]]);
  });
}

function replicatePlot(name, { span, whole_numbers, observed, replicated }, fewest) {
  const top = Math.max(fewest, ...observed, ...replicated.flat());
  return figure(`How many values of ${name} are in each bin`, (width) => {
    const chart = new Chart(width, 190, { x: ticks(span, 5, whole_numbers ? 1 : 0), y: ticks([0, top], 4, 1) });
    const middle = (bin) => (bin + 0.5) / observed.length;
    countBars(chart, observed, fewest, top);
    chart.segments("interval chain-0", replicated.map(([low, , high], bin) => [low, high].map((end) => [middle(bin), end / top])));
    chart.dots("median chain-0", replicated.map(([, median], bin) => [middle(bin), median / top]));
    return chart;
  });
}

function levelPlot(name, { levels: counts, observations, fewest }) {
  const even = observations / counts.length;
  const error = 2 * Math.sqrt(even * (1 - 1 / counts.length));
  const top = Math.max(even + error, ...counts);
  return figure(`Where each value of ${name} lies among its own replicates`, (width) => {
    const chart = new Chart(width, 190, { x: [[0, "lowest"], [0.5, "median"], [1, "highest"]], y: ticks([0, top], 4, 1) });
    countBars(chart, counts, fewest, top);
    for (const [style, level] of [["guide", even], ["guide few", even + error], ["guide few", Math.max(0, even - error)]]) {
      chart.line(style, [0, 1].map((x) => [x, level / top]));
    }
    return chart;
  });
}

function replication(check) {
  const { name, observations, statistics, histogram, levels: counts, fewest } = check;
  const titles = ["Observed", "5%", "50%", "95%"];
  const columns = [
    ["Statistic", (statistic) => html("span", {}, statistic.name)],
    ...titles.map((title, index) => [title, ({ values }) => values[index]]),
    ["Share above", ({ p }) => decimals(p, 2)],
  ];
  const plots = [histogram && replicatePlot(name, histogram, fewest), counts.length && levelPlot(name, check)].filter(Boolean);
  const tooFew = statistics.length ? "too few to plot without revealing them" : "too few to summarise without revealing them";
  const size = `${count(observations)} observation${observations === 1 ? "" : "s"}`;
  const heading = [html("h3", {}, name), html("span", { class: "quiet" }, plots.length ? size : `${size}, ${tooFew}`)];
  const body = [plots.length && html("div", { class: "grid" }, ...plots), statistics.length && tableOf(columns, statistics)];
  return html("article", { class: "replication" }, html("div", { class: "bar" }, ...heading), ...body.filter(Boolean));
}

function predictiveChecks(replications) {
  find("#predictive .key-to-plots").hidden = !replications.some(({ histogram }) => histogram);
  return replications.map(replication);
}

function accuracyTables({ elpd_loo, se, mcse, p_loo, threshold, counts }) {
  const cells = (titles) => titles.map((title, index) => [title, (line) => line[index]]);
  const estimates = [
    ["elpd_loo", decimals(elpd_loo, 1), decimals(se, 1), decimals(mcse, 2)],
    ["p_loo", decimals(p_loo, 1), "", ""],
  ];
  const limit = threshold.toFixed(2);
  const ranges = [`Up to ${limit} (good)`, `${limit} to 1 (bad)`, "Over 1 (very bad)"];
  const tables = [
    tableOf(cells(["Quantity", "Estimate", "SE", "MCSE"]), estimates),
    tableOf(cells(["Pareto k", "Observations"]), ranges.map((range, index) => [range, count(counts[index])])),
  ];
  return [html("div", { class: "grid" }, ...tables)];
}

function leaningTable({ parameters, total, threshold }) {
  const figureOf = (value) => html("span", value >= threshold ? { class: "notable" } : {}, decimals(value, 3));
  const columns = [
    ["Parameter", ({ name }) => html("span", {}, name)],
    ["Prior", ({ prior }) => figureOf(prior)],
    ["Likelihood", ({ likelihood }) => figureOf(likelihood)],
    ["Diagnosis", ({ diagnosis }) => html("span", { class: "problems" }, diagnosis)],
  ];
  const chosen = parameters.length < total ? ` Of the ${count(total)} parameters, these lean most on the prior.` : "";
  return [html("p", { class: "quiet" }, `A figure of ${threshold} or more is notable.${chosen}`), tableOf(columns, parameters)];
}

/** Fills each check's section, and has the verdict point to those that found a problem. */
function showChecks({ checks }) {
  const parts = { predictive: predictiveChecks, accuracy: accuracyTables, sensitivity: leaningTable };
  const reasons = new Set(Object.keys(parts).map((key) => checks?.[key].absent));
  const shared = reasons.size === 1 && [...reasons][0];
  find("#no-checks").hidden = !shared;
  if (shared) find("#no-checks p").append(...prose(shared));

  for (const [key, show] of Object.entries(parts)) {
    const section = find(`#${key}`);
    section.hidden = !checks || Boolean(shared);
    if (section.hidden) continue;
    const { made, absent } = checks[key];
    if (absent) {
      section.replaceChildren(section.firstElementChild, html("p", { class: "quiet" }, ...prose(absent)));
      continue;
    }
    const problem = ([message, advice]) => html("p", {}, html("strong", { class: "problems" }, ...prose(message)), ...prose(` ${advice}`));
    const note = (text) => html("p", { class: "quiet" }, ...prose(`Note: ${text}`));
    section.append(...made.problems.map(problem), ...show(made.result), ...made.notes.map(note));
    if (made.problems.length) {
      const link = jump(`about-${key}`, section.dataset.title, key);
      find("#of-model").append(html("li", {}, link, ": ", ...prose(made.problems[0][0])));
    }
  }
}
