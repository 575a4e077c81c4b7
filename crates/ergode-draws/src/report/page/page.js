// Fills each section of the page.

/** For each kind of problem, the sections that bear it out, beside the plots of what it blames. */
const EVIDENCE = {
  incomplete: ["chains"],
  improper: ["program"],
  cut_off: ["program"],
  rejections: ["pairs", "program"],
  modes: ["modes", "plots"],
  round_trips: ["plots"],
  frozen: ["chains"],
  divergences: ["pairs", "chains"],
  e_bfmi: ["energy"],
  depth: ["chains", "pairs"],
};
const SECTIONS = {
  summary: "the summary",
  plots: "the traces",
  pairs: "the pair plots",
  modes: "the modes",
  energy: "the energy plots",
  chains: "the table of chains",
  program: "the program",
};

/** Links to what shows a problem. The other sections must be filled first, as it leaves out those that are hidden. */
function evidence({ kind, variables }, number, rows) {
  const blamed = variables.flatMap((name) => rows.find((row) => (row.indexed ?? row.name) === name) ?? []);
  const plots = find("#plots").hidden ? [] : blamed.map((row, index) => plotLink(`problem-${number}-${index}`, row, rows));
  const sections = (EVIDENCE[kind] ?? []).filter((section) => !find(`#${section}`).hidden);
  if (plots.length + sections.length === 0) sections.push("summary");
  const unfiltered = (section) => (["summary", "plots"].includes(section) ? { filter: "", firstRow: 0, firstCard: 0 } : {});
  const link = (section) => jump(`problem-${number}-${section}`, SECTIONS[section], section, () => unfiltered(section));
  const links = [...plots, ...sections.map(link)].flatMap((each) => [", ", each]).slice(1);
  return html("span", { class: "evidence" }, plots.length ? "See the plots of " : "See ", ...links, ".");
}

function showVerdict({ title, facts, problems: found, notes, rows, total, wanted }) {
  document.title = `${title} · ergode report`;
  find("h1").textContent = title;
  find("#facts").textContent = facts.join(" · ").replace(/\.$/, "");
  find("#verdict").classList.toggle("ok", found.length === 0);
  find("#verdict h2").textContent = found.length
    ? `Warning: ${found.length} problem${found.length > 1 ? "s" : ""} found`
    : "No problems found";
  const worst = worstFirst(rows).find((row) => isParameter(row) && row.plots);
  if (worst && !worst.cells.endsWith("-")) {
    const which = worst.problems ? "The worst parameter" : "The parameter with the fewest effective draws";
    const among = wanted < total ? " in this report" : "";
    find("#worst").append(`${which}${among} is `, plotLink("worst-link", worst, rows), ` (${diagnostics(worst)}).`);
  }
  find("#verdict ul").append(
    ...found.map((problem, number) =>
      html("li", {}, html("strong", {}, ...prose(problem.message)), ...prose(`${problem.advice} `), evidence(problem, number, rows)),
    ),
    ...notes.map((note) => html("li", { class: "quiet" }, ...prose(`Note: ${note}`))),
  );
}

function showModes({ modes, problems: found, rows, sampler }) {
  find("#modes").hidden = modes.length < 2;
  if (modes.length < 2) return;
  const isWeighed = found.every(({ kind }) => kind !== "modes");
  const total = modes.reduce((sum, { draws }) => sum + draws, 0);
  const share = ({ draws }) => (draws < 0.001 * total ? "under 0.1%" : `${((100 * draws) / total).toFixed(1)}%`);
  const columns = [
    ["Where", (mode) => html("span", {}, mode.place)],
    [isWeighed ? "Weight" : "Share of the draws", share],
    ["Jumps into it", (mode) => count(mode.entries)],
  ];
  fillTable(find("#modes table"), columns, modes);
  find("#modes p").textContent = isWeighed
    ? "A mode's weight is its share of the draws. The means in the summary average over the modes."
    : "These shares of the draws may not be the modes' weights. The verdict says why.";
  const telling = rows.filter((row) => row.plots && `, ${modes[0].place}`.includes(`, ${row.name} = `));
  find("#modes .grid").append(...telling.map((row) => densityPlot(row.plots, sampler, row.name)));
}

function showProgram({ program }) {
  find("#program").hidden = program === null;
  const lines = program?.trimEnd().split(/\r?\n/) ?? [];
  for (const line of lines) find("#program pre").append(html("code", {}, `${line}\n`));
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
    ["Chain", ([chain]) => chain + 1],
    ["Draws", ([, summary]) => summary.draws],
    ["Divergences", ([, summary]) => summary.divergences],
    ["At the depth limit", ([, summary]) => summary.depth_hits],
    ["E-BFMI", ([, summary]) => eBfmi(summary)],
  ].filter(([, cell]) => listed.some((chain) => cell(chain) != null));
  find("#chains").hidden = columns.length <= 2 && new Set(listed.map(([, { draws }]) => draws)).size <= 1;
  fillTable(find("#chains table"), columns, listed);
  if (listed.length < chains) {
    find("#chains .limit").append(`Of the ${count(chains)} chains, these have the most divergences, then the lowest E-BFMI.`);
  }
}

function showContents() {
  for (const section of document.querySelectorAll("section[data-title]:not([hidden])")) {
    find("#contents").append(jump(`to-${section.id}`, section.dataset.title, section.id), " ");
  }
}

const data = JSON.parse(find("#data").textContent);
showTable(data);
showCards(data);
showIntervals(data);
showModes(data);
showPairs(data);
showChains(data.sampler);
showChecks(data);
showProgram(data);
showVerdict(data);
showContents();
find("main").hidden = false;
restoreView();
addEventListener("popstate", restoreView);
addEventListener("resize", drawCharts);
