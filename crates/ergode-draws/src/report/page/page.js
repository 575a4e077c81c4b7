// Fills each section of the page.

function showVerdict({ title, facts, problems: found, notes }) {
  document.title = `${title} · ergode report`;
  find("h1").textContent = title;
  find("#facts").textContent = facts.join(" · ").replace(/\.$/, "");
  find("#verdict").classList.toggle("ok", found.length === 0);
  find("#verdict h2").textContent = found.length
    ? `Warning: ${found.length} problem${found.length > 1 ? "s" : ""} found`
    : "No problems found";
  find("#verdict ul").append(
    ...found.map(([message, advice]) => html("li", {}, html("strong", {}, message), advice)),
    ...notes.map((note) => html("li", { class: "quiet" }, `Note: ${note}`)),
  );
}

function card(row, sampler) {
  const { plots } = row;
  const [bulk, tail, rHat] = row.cells.split(" ").slice(-3);
  const keys = plots.chains.map((chain, index) => html("span", { class: `key chain-${index}` }, chain + 1));
  if (sampler.rug.length) keys.push(html("span", { class: "key divergent" }, "divergence"));
  const heading = [
    html("h3", {}, row.name),
    html("span", { class: "quiet" }, rHat === "-" ? "No diagnostics" : `R-hat ${rHat} · ESS ${bulk} bulk, ${tail} tail`),
    html("span", { class: "problems" }, problems(row)),
    html("span", { class: "legend" }, "Chain", ...keys),
  ];
  const panels = [tracePlot, rankPlot, densityPlot, autocorrelationPlot].map((plot) => plot(plots, sampler));
  return html("article", { class: "card" }, html("div", { class: "bar" }, ...heading), html("div", { class: "panels" }, ...panels));
}

/** The table and the plots, which share one filter. */
function showVariables({ rows, total, listing, sampler }, plotted) {
  const cards = new Pager(find("#plots nav"), 5, (page) => {
    find("#plots .cards").replaceChildren(...page.map((row) => card(row, sampler)));
  });
  const table = new SummaryTable(rows, (row) => {
    cards.show(cards.items, cards.items.indexOf(row));
    find("#plots").scrollIntoView();
  });
  const filter = () => {
    const words = find("#filter").value.toLowerCase().split(/\s+/).filter(Boolean);
    const onlyProblems = find("#only-problems").checked;
    const named = (row) => words.length === 0 || words.some((word) => row.name.toLowerCase().includes(word));
    const wanted = (row) => named(row) && (!onlyProblems || problems(row));
    table.show(rows.filter(wanted));
    cards.show(plotted.filter(wanted));
  };
  for (const input of ["#filter", "#only-problems"]) find(input).addEventListener("input", filter);
  filter();

  const chosen = "the worst overall, and the worst of each variable";
  if (rows.length < total) {
    find("#summary .limit").append(
      `There is room for ${count(rows.length)} of ${count(total)} rows: ${chosen}. ` +
        `The verdict covers them all, and “${listing}” lists them.`,
    );
  }
  if (rows.some((row) => row.shape && !row.plots)) {
    find("#plots .limit").append(`There is room to plot ${count(plotted.length)}: ${chosen}. `);
  }
  if (plotted[0]?.plots.chains.length < sampler.chains) {
    find("#plots .limit").append(`Of the ${count(sampler.chains)} chains, each shows those whose ranks are least level.`);
  }
  find("#plots").hidden = plotted.length === 0;
}

/** The parameter that best sets the divergences apart, then the worst, from different variables if possible. */
function firstPairs(plotted) {
  const parameters = plotted.filter((row) => !row.derived);
  const skew = (row) => row.plots.scatter.skew;
  const suspect = parameters.toSorted((a, b) => skew(b) - skew(a)).slice(0, 1);
  const variables = new Set();
  const isNew = ({ name }) => variables.size < variables.add(name.split("[")[0]).size;
  return [...new Set([...[...suspect, ...parameters].filter(isNew), ...parameters, ...plotted])].slice(0, 4);
}

function showPairs({ rows, sampler: { counts } }, plotted) {
  find("#pairs").hidden = plotted.length < 2;
  if (plotted.length < 2) return;
  const [chosen, choices] = [firstPairs(plotted), rows.filter((row) => row.plots)];
  const draw = () => {
    const pairs = chosen.flatMap((x, index) => chosen.slice(index + 1).map((y) => pairPlot(x, y)));
    find("#pairs .grid").replaceChildren(...pairs);
  };
  chosen.forEach((row, slot) => {
    const change = ({ target }) => {
      chosen[slot] = choices[target.selectedIndex];
      draw();
    };
    const options = choices.map((choice) => html("option", choice === row ? { selected: "" } : {}, choice.name));
    find("#pairs .choices").append(html("select", { "aria-label": `Variable ${slot + 1}`, change }, ...options));
  });
  draw();

  const [regular, divergent] = plotted[0].plots.scatter.points.map((points, kind) => {
    const shown = levels(points).length;
    return shown < counts[kind] ? `${count(shown)} of ${count(counts[kind])}` : count(shown);
  });
  find("#pairs p").textContent = counts[1]
    ? `Divergent draws (${divergent}) are red, over the others (${regular}). Where they gather, the sampler fails.`
    : `Showing ${regular} draws.`;
}

function showChains({ chains, listed, energy }) {
  const summaries = new Map(listed);
  const eBfmi = (summary) => summary?.e_bfmi?.toFixed(2);
  find("#energy").hidden = energy.length === 0;
  for (const [chain, densities] of energy) {
    const value = eBfmi(summaries.get(chain));
    find("#energy .grid").append(energyPlot(densities, `Chain ${chain + 1}${value ? ` · E-BFMI ${value}` : ""}`));
  }
  if (energy.length < chains) find("#energy .limit").append("These chains have the lowest.");

  const columns = [
    ["Chain", (_, chain) => chain + 1],
    ["Draws", (summary) => summary.draws],
    ["Divergences", (summary) => summary.divergences],
    ["At the depth limit", (summary) => summary.depth_hits],
    ["E-BFMI", eBfmi],
  ].filter(([, cell]) => listed.some(([chain, summary]) => cell(summary, chain) != null));
  find("#chains").hidden = columns.length <= 2 && new Set(listed.map(([, { draws }]) => draws)).size <= 1;
  find("#chains thead tr").append(...columns.map(([title]) => html("th", { scope: "col" }, title)));
  for (const [chain, summary] of listed) {
    find("#chains tbody").append(html("tr", {}, ...columns.map(([, cell]) => html("td", {}, cell(summary, chain) ?? "-"))));
  }
  if (listed.length < chains) {
    find("#chains .limit").append(`Of the ${count(chains)} chains, these have the most divergences, then the lowest E-BFMI.`);
  }
}

const data = JSON.parse(find("#data").textContent);
const plotted = data.rows.filter((row) => row.plots).sort((a, b) => a.place - b.place);
showVerdict(data);
showVariables(data, plotted);
showPairs(data, plotted);
showChains(data.sampler);
find("main").hidden = false;
