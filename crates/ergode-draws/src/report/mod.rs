//! A fit as one HTML page.
//!
//! The page holds no draws, only what its plots need at the resolution of a
//! screen, so its size doesn't grow with the length or the number of chains.
//! One pass over the draws makes the summary, which decides what fits in the
//! page. A second reduces those columns to plots. The files in `page/` draw
//! them.

mod checks;
mod confidential;
mod context;
mod density;
mod levels;
mod plots;
mod predictive;
mod sampler;
mod selection;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::columns::{ColumnBlock, Columns};
use crate::files::Files;
use crate::names::is_summarised;
use crate::threads::Threads;
use crate::{Error, Header, Problem, ProblemKind, Summary};
pub use checks::{Accuracy, Check, Checks, Leanings, ShownLeaning};
pub use confidential::QUOTED_REASON;
pub use context::{ReportContext, ShownMode};
pub use predictive::{Replication, ShownStatistic};
use sampler::SamplerPlots;
use selection::Listing;

/// The page stays under this size.
const PAGE_BYTES: usize = 5_000_000;
/// Text from a fit's files is cut to this many characters, and its notes to
/// this many.
const TEXT_LENGTH: usize = 1000;
const NOTES: usize = 20;
const PROGRAM_LENGTH: usize = 100_000;
const MODES: usize = 64;
/// A problem links to the plots of so many of the quantities that it blames.
const LINKED: usize = 4;

const COMMAND: &str = r#"ergode report FIT --vars "NAMES" --output more.html"#;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/chart.js"),
    include_str!("page/plots.js"),
    include_str!("page/table.js"),
    include_str!("page/view.js"),
    include_str!("page/variables.js"),
    include_str!("page/intervals.js"),
    include_str!("page/checks.js"),
    include_str!("page/page.js"),
);

/// A self-contained page, under 5 MB, with a fit's verdict, summary and plots.
/// It displays as its HTML.
///
/// [`Draws::report`](crate::Draws::report) makes one from draws in memory.
#[derive(Clone, Debug)]
pub struct HtmlReport(String);

/// What the scripts are given.
#[derive(Serialize)]
struct PageData {
    title: String,
    facts: Vec<String>,
    problems: Vec<ShownProblem>,
    notes: Vec<String>,
    sampler: SamplerPlots,
    program: Option<String>,
    modes: Vec<ShownMode>,
    checks: Option<Checks>,
    /// How many rows the summary has, and how many of them were asked for.
    total: usize,
    wanted: usize,
    listing: &'static str,
    command: &'static str,
    /// Those that fit, in the order of the columns.
    rows: Vec<Listing>,
}

#[derive(Serialize)]
struct ShownProblem {
    kind: ProblemKind,
    message: String,
    advice: String,
    /// The worst of those that it blames, with indices.
    variables: Vec<String>,
}

impl HtmlReport {
    /// Reports on Stan CSV files and fits' folders as the chains of one fit, in
    /// bounded memory.
    pub fn from_files(
        paths: &[impl AsRef<Path>],
        threads: Option<usize>,
    ) -> Result<HtmlReport, Error> {
        HtmlReport::from_files_in(&ReportContext::of_files(paths).0, paths, threads)
    }

    /// The same, with a context that the caller has made or added to.
    pub fn from_files_in(
        context: &ReportContext,
        paths: &[impl AsRef<Path>],
        threads: Option<usize>,
    ) -> Result<HtmlReport, Error> {
        let Files { header, chains } = Files::open(paths, threads)?;
        let summary = Summary::new(&header, &chains, threads)?;
        HtmlReport::new(context, summary, &header, &chains, threads)
    }

    /// Writes the page. It replaces an existing file only if that is empty or
    /// named as HTML, so never draws.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let is_html = path
            .extension()
            .is_some_and(|extension| extension == "html" || extension == "htm");
        if !is_html
            && path
                .metadata()
                .is_ok_and(|file| file.is_file() && file.len() > 0)
        {
            return Err(Error::about(
                path,
                "this file exists and is not HTML; choose another name",
            ));
        }
        crate::write_whole(path, self.0.as_bytes())
    }

    pub(crate) fn new(
        context: &ReportContext,
        summary: Summary,
        header: &Header,
        sources: &[impl Columns],
        threads: Option<usize>,
    ) -> Result<HtmlReport, Error> {
        let program = context.program.as_deref().unwrap_or_default();
        let summary = &confidential::without_data(summary, program);
        let wanted: Vec<usize> = match &context.variables[..] {
            [] => (0..summary.variables.len()).collect(),
            names => summary.indices_of(names).map_err(Error)?,
        };
        let threads = &Threads::new(threads, header.columns.len().max(sources.len()));
        let sampler = SamplerPlots::read(summary, header, sources, threads)?;
        let mut data = PageData::new(context, summary, header, sampler, &wanted);
        let text = plain_text(summary, &wanted);
        let fixed = [PAGE, STYLE, SCRIPT, &text, &json(&data)].map(str::len);
        let room = PAGE_BYTES.saturating_sub(fixed.iter().sum());
        let mut listings = selection::select(summary, wanted, room, &data.sampler);

        let mut rows = summary.variables.iter().zip(&mut listings);
        for block in ColumnBlock::read(&header.columns, sources, threads) {
            let block = block?;
            let columns =
                (0..block.names.len()).filter(|&index| is_summarised(&block.names[index]));
            let listed = columns
                .zip(&mut rows)
                .filter_map(|(index, (row, it))| Some((index, row, it.as_mut()?)));
            threads.map(listed, |(index, row, listing)| {
                listing.draw(row, &block.column(index), &data.sampler)
            });
        }
        data.rows = listings.into_iter().flatten().collect();

        let parts = [STYLE, &text, &json(&data), SCRIPT];
        // The page is cut at its gaps before any is filled, so nothing in a
        // name can pass for one.
        let page = PAGE
            .split("{{}}")
            .zip(parts.into_iter().chain([""]))
            .flat_map(|(fixed, part)| [fixed, part]);
        Ok(HtmlReport(page.collect()))
    }
}

impl PageData {
    /// It has no rows yet.
    fn new(
        context: &ReportContext,
        summary: &Summary,
        header: &Header,
        sampler: SamplerPlots,
        wanted: &[usize],
    ) -> PageData {
        let short = |text: &String| shortened(text, TEXT_LENGTH);
        let problem = |problem: &Problem| ShownProblem {
            kind: problem.kind,
            message: short(&problem.message),
            advice: short(&problem.advice),
            variables: problem.variables.iter().take(LINKED).map(short).collect(),
        };
        let mode = |mode: &ShownMode| ShownMode {
            place: short(&header.labels.applied_to(&mode.place)),
            ..*mode
        };
        let sampling = summary.sampling();
        let facts = context.facts.iter().take(NOTES).chain([&sampling]);
        let program = context.program.as_ref();
        let verdict = &summary.verdict;
        let names = wanted.iter().map(|&index| summary.variables[index].shown());
        let names = HashSet::from_iter(names);
        PageData {
            title: short(&context.title),
            facts: facts.map(short).collect(),
            problems: verdict.problems.iter().map(problem).collect(),
            notes: verdict.notes.iter().take(NOTES).map(short).collect(),
            sampler,
            program: program.map(|text| shortened(text, PROGRAM_LENGTH)),
            modes: context.modes.iter().take(MODES).map(mode).collect(),
            checks: context.checks.as_ref().map(|it| it.abridged(&names)),
            total: summary.variables.len(),
            wanted: wanted.len(),
            listing: summary.full_listing,
            command: context.command.unwrap_or(COMMAND),
            rows: Vec::new(),
        }
    }
}

impl fmt::Display for HtmlReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a browser without JavaScript shows.
fn plain_text(summary: &Summary, wanted: &[usize]) -> String {
    let mut shown = summary.clone();
    shown.variables = Vec::from_iter(wanted.iter().map(|&it| summary.variables[it].clone()));
    escaped(&shortened(&shown.to_string(), 10 * TEXT_LENGTH))
}

/// JSON that can stand in a `<script>` element: with no `<`, nothing in it can
/// end the element.
fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value)
        .expect("the keys are strings")
        .replace('<', "\\u003c")
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

fn shortened(text: &str, length: usize) -> String {
    text.char_indices()
        .nth(length)
        .map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
