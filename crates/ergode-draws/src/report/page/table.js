// The summary table. Only one page of rows is ever in the document, however many there are.

const ESTIMATES = [
  ["Mean", "The mean of all the draws"],
  ["MCSE", "The Monte Carlo standard error of the mean"],
  ["SD", "The standard deviation"],
  ["5%", "The 5% quantile"],
  ["50%", "The median"],
  ["95%", "The 95% quantile"],
  ["Bulk ESS", "The effective sample size of the rank-normalised draws"],
  ["Tail ESS", "The lesser effective sample size of the 5% and 95% quantiles"],
  ["R-hat", "Near 1 when the chains agree"],
];
const PROBLEMS = { improper: "unused", cut_off: "cut off", frozen: "stuck", r_hat: "R-hat", ess: "ESS" };

/** What is wrong with a row, in a few words, or nothing. */
function problems({ problems: kinds = [], non_finite }) {
  const words = [non_finite && `${count(non_finite)} not finite`, ...kinds.map((kind) => PROBLEMS[kind])];
  return words.filter(Boolean).join(", ");
}

function tableRow(row, rows) {
  const name = row.shape ? plotLink(`row-${row.place}`, row, rows) : row.name;
  const estimates = row.withheld
    ? [html("td", { colspan: ESTIMATES.length, class: "quiet withheld" }, "A constant, left out as it may be data")]
    : row.cells.split(" ").map((cell) => html("td", {}, cell));
  return html(
    "tr",
    {},
    html("td", {}, html("span", {}, name)),
    html("td", { class: "shape" }, row.shape ? thumbnail(row.shape) : ""),
    ...estimates,
    html("td", { class: "problems" }, problems(row)),
  );
}

function showTable({ rows, total, wanted, listing, command }) {
  const order = new Map(rows.map((row, index) => [row, index]));
  const estimate = (index) => (row) => (row.withheld ? NaN : Number(row.cells.split(" ")[index].replace("inf", "Infinity")));
  const columns = [
    ["Name", "Sorts in the order of the program", (row) => order.get(row)],
    ["Shape", "A histogram of all the draws"],
    ...ESTIMATES.map(([title, hint], index) => [title, hint, estimate(index)]),
    ["Problems", "Sorts the worst first", (row) => row.place],
  ];
  const headings = columns.map(([column, title, key]) => {
    const click = () => change({ column, descending: column === view.column && !view.descending, firstRow: 0 });
    if (!key) return html("th", { scope: "col", title, class: "shape" }, column);
    return html("th", { scope: "col", title }, html("button", { click }, column));
  });
  find("#summary thead tr").append(...headings);
  bind(find("#filter"), "filter", { firstRow: 0, firstCard: 0 });
  bind(find("#only-problems"), "onlyProblems", { firstRow: 0, firstCard: 0 });

  const pager = new Pager(find("#summary nav"), "firstRow", 15);
  follow(["filter", "onlyProblems", "column", "descending", "firstRow"], () => {
    const column = columns.findIndex(([title]) => title === view.column);
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", view.descending ? "descending" : "ascending");
    const keyed = filtered(rows).map((row) => [(view.descending ? -1 : 1) * columns[column][2](row), row]);
    // What couldn't be estimated comes last in both directions.
    keyed.sort(([a, first], [b, second]) => isNaN(a) - isNaN(b) || a - b || first.place - second.place);
    find("#summary tbody").replaceChildren(...pager.page(keyed).map(([, row]) => tableRow(row, rows)));
  });

  const limit = find("#summary .limit");
  if (wanted < total) limit.append(`This report was asked for ${count(wanted)} of the fit's ${count(total)} quantities. `);
  if (rows.length < wanted) {
    limit.append(
      `There is room for ${count(rows.length)} of ${count(wanted)} rows: the worst, the worst of each variable, and ` +
        `then parameters before other quantities. “${listing}” lists them all. For a report of others, run `,
      commandFor(command, "NAMES"),
      ". ",
    );
  }
  if (rows.length < total) limit.append("The verdict covers them all.");
}
