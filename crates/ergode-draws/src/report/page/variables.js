// The filter, and the plots of single quantities and of pairs.

const variableOf = (row) => row.name.split("[")[0];
const isParameter = (row) => !row.derived && row.name !== "lp__";

/** One spelling of `a[1, 2]` and `a.1.2`. A name that is complete ends in a point. */
const dotted = (name) => name.toLowerCase().replace(/\s*[[\],]\s*/g, ".").replaceAll("..", ".");

/** The rows that the view's filter keeps. A word matches any part of a name, unless it is a whole element's. */
function filtered(rows) {
  const words = (view.filter.match(/(?:\[[^\]]*\]?|[^\s,;"[])+/g) ?? []).map(dotted);
  const spellings = (row) => (row.spellings ??= [row.name, row.indexed ?? row.name].map(dotted));
  const matches = words.flatMap((word) => {
    const exact = rows.filter((row) => word.includes(".") && spellings(row).includes(`${word}.`));
    return exact.length ? exact : rows.filter((row) => spellings(row).some((name) => name.includes(word)));
  });
  const named = new Set(words.length ? matches : rows);
  return rows.filter((row) => named.has(row) && (!view.onlyProblems || problems(row)));
}

const worstFirst = (rows) => rows.toSorted((a, b) => a.place - b.place);

/** A link to a row's plots. It clears a filter that would hide them. */
function plotLink(id, row, rows) {
  return jump(id, row.name, "plots", () => {
    const kept = filtered(rows);
    if (kept.includes(row)) return { firstCard: worstFirst(kept).indexOf(row) };
    return { filter: "", onlyProblems: false, firstRow: 0, firstCard: worstFirst(rows).indexOf(row) };
  });
}

function diagnostics(row) {
  const [bulk, tail, rHat] = row.cells.split(" ").slice(-3);
  return rHat === "-" ? "No diagnostics" : `R-hat ${rHat} · ESS ${bulk} bulk, ${tail} tail`;
}

const commandFor = (command, names) => html("code", {}, command.replace("NAMES", () => names));

/** Why a row has no plots. */
function excuse(row, command) {
  if (row.shape) return ["This page has no room for its plots. To get them, run ", commandFor(command, row.indexed ?? row.name)];
  return [row.non_finite ? "It has no finite draws that differ." : "It never varies."];
}

function card(row, { sampler, command }) {
  const { plots } = row;
  const heading = [
    html("h3", {}, row.name),
    html("span", { class: "quiet" }, diagnostics(row)),
    html("span", { class: "problems" }, problems(row)),
  ];
  const article = (body) => html("article", { class: "card" }, html("div", { class: "bar" }, ...heading), body);
  if (!plots) return article(html("p", { class: "quiet" }, ...excuse(row, command)));
  const keys = plots.chains.map((chain, index) => html("span", { class: `key chain-${index}` }, chain + 1));
  if (sampler.rug.length) keys.push(html("span", { class: "key divergent" }, "divergence"));
  heading.push(html("span", { class: "legend" }, "Chain", ...keys));
  const panels = [tracePlot, rankPlot, densityPlot, autocorrelationPlot].map((plot) => plot(plots, sampler));
  return article(html("div", { class: "panels" }, ...panels));
}

function showCards(data) {
  const { rows, sampler, command } = data;
  const [varying, plotted] = [rows.filter((row) => row.shape), rows.filter((row) => row.plots)];
  const pager = new Pager(find("#plots nav"), "firstCard", 5);
  follow(["filter", "onlyProblems", "firstCard"], () => {
    const page = pager.page(worstFirst(filtered(rows)));
    find("#plots .cards").replaceChildren(...page.map((row) => card(row, data)));
  });
  find("#plots").hidden = plotted.length === 0;

  const limit = find("#plots .limit");
  if (plotted.length < varying.length) {
    const lacking = count(varying.length - plotted.length);
    const sentence = `There is no room for the plots of ${lacking} of these quantities. To get them from the saved fit, run `;
    for (const place of [limit, find("#pairs .limit")]) place.append(sentence, commandFor(command, "NAMES"), ". ");
  }
  const coarse = plotted.filter(({ plots }) => plots.stride > sampler.stride).length;
  if (coarse) limit.append(`So that more fit, ${count(coarse)} show only the range of each stretch of a trace, and fewer points in pairs. `);
  if (plotted.some(({ plots }) => plots.chains.length < sampler.chains)) {
    limit.append(`A plot with fewer than the ${count(sampler.chains)} chains shows those whose ranks are least level.`);
  }
}

/** The parameter that best sets the divergences apart, then the worst, from different variables if possible. */
function firstPairs(plotted) {
  // Fewer points would show a greater skew by chance.
  const size = (row) => row.plots.scatter.points[1].length;
  const parameters = plotted.filter((row) => !row.derived);
  const skew = (row) => row.plots.scatter.skew;
  const suspect = parameters.toSorted((a, b) => size(b) - size(a) || skew(b) - skew(a)).slice(0, 1);
  const variables = new Set();
  const isNew = (row) => variables.size < variables.add(variableOf(row)).size;
  return [...new Set([...[...suspect, ...parameters].filter(isNew), ...parameters, ...plotted])].slice(0, 4);
}

function showPairs({ rows, sampler: { counts } }) {
  const choices = rows.filter((row) => row.plots);
  find("#pairs").hidden = choices.length < 2;
  if (choices.length < 2) return;
  const defaults = firstPairs(worstFirst(choices));
  const lists = defaults.map((_, slot) => {
    const choose = () => change({ pairs: lists.map((list) => choices[list.selectedIndex].name) });
    const options = choices.map((choice) => html("option", {}, choice.name));
    return html("select", { "aria-label": `Variable ${slot + 1}`, autocomplete: "off", change: choose }, ...options);
  });
  find("#pairs .choices").append(...lists);

  follow(["pairs"], () => {
    const chosen = defaults.map((usual, slot) => choices.find((row) => row.name === view.pairs[slot]) ?? usual);
    lists.forEach((list, slot) => (list.selectedIndex = choices.indexOf(chosen[slot])));
    const pairs = chosen.flatMap((x, index) => chosen.slice(index + 1).map((y) => pairPlot(x, y)));
    find("#pairs .grid").replaceChildren(...pairs);

    const [regular, divergent] = counts.map((all, kind) => {
      const sizes = chosen.map((row) => levels(row.plots.scatter.points[kind]).length).sort((a, b) => a - b);
      // A pair has as many points as the coarser of the two.
      const shown = [...new Set([sizes[0], sizes.at(-2)])].map(count).join(" or ");
      return sizes[0] < all ? `${shown} of ${count(all)}` : shown;
    });
    find("#pairs .shown").textContent = counts[1]
      ? `Divergent draws (${divergent}) are red, over the others (${regular}). Where they gather, the sampler fails.`
      : `Showing ${regular} draws.`;
  });
}
