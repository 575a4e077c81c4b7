//! A fit as one HTML page.
//!
//! The page holds no draws, only what its plots need at the resolution of a
//! screen, so its size doesn't grow with the length or the number of chains.
//! One pass over the draws makes the summary, which decides what fits in the
//! page. A second reduces those columns to plots. The files in `page/` draw
//! them.

mod density;
mod levels;
mod plots;
mod sampler;
mod selection;

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::columns::{ColumnBlock, Columns};
use crate::files::Files;
use crate::names::is_summarised;
use crate::threads::Threads;
use crate::{Error, Header, Record, Summary};
use plots::Plots;
use sampler::SamplerPlots;
use selection::Listing;

/// What the page's data may take, which leaves ample room under 5 MB for its
/// text, style and scripts.
const DATA_BYTES: usize = 4_600_000;
/// Text from a fit's files is cut to this many characters, and its notes to
/// this many.
const TEXT_LENGTH: usize = 1000;
const NOTES: usize = 20;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/chart.js"),
    include_str!("page/plots.js"),
    include_str!("page/table.js"),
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
    /// The message and the advice of each.
    problems: Vec<[String; 2]>,
    notes: Vec<String>,
    sampler: SamplerPlots,
    /// How many rows the summary has.
    total: usize,
    listing: &'static str,
    /// Those that fit, in the order of the columns.
    rows: Vec<Listing>,
}

impl HtmlReport {
    /// Reports on Stan CSV files and fits' folders as the chains of one fit, in
    /// bounded memory.
    pub fn from_files(
        paths: &[impl AsRef<Path>],
        threads: Option<usize>,
    ) -> Result<HtmlReport, Error> {
        let Files { header, chains } = Files::open(paths, threads)?;
        // Only the last part of a path is shown, as a report is made to be
        // passed on.
        let last_part = |path: &Path| {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let first = paths[0].as_ref();
        let mut title = last_part(&first.canonicalize().unwrap_or_else(|_| first.into()));
        let mut facts = Vec::new();
        if paths.len() > 1 {
            title += &format!(" and {} more", paths.len() - 1);
        } else if let Ok(Record { settings, seed, .. }) = Record::read(first) {
            let files = ["program", "data"]
                .into_iter()
                .filter_map(|key| settings[key].as_str());
            facts.extend(files.map(|file| last_part(file.as_ref())));
            facts.extend(
                settings["method"]
                    .as_str()
                    .map(|method| format!("method {method}")),
            );
            facts.push(format!("seed {seed}"));
        }
        let summary = Summary::new(&header, &chains, threads)?;
        HtmlReport::new(&title, &facts, &summary, &header, &chains, threads)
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
        title: &str,
        facts: &[String],
        summary: &Summary,
        header: &Header,
        sources: &[impl Columns],
        threads: Option<usize>,
    ) -> Result<HtmlReport, Error> {
        let threads = &Threads::new(threads, header.columns.len().max(sources.len()));
        let sampler = SamplerPlots::read(summary, header, sources, threads)?;
        let mut listings = selection::select(summary, DATA_BYTES, Plots::most_bytes(&sampler));

        let mut rows = summary.variables.iter().zip(&mut listings);
        for block in ColumnBlock::read(&header.columns, sources, threads) {
            let block = block?;
            let columns =
                (0..block.names.len()).filter(|&index| is_summarised(&block.names[index]));
            let listed = columns
                .zip(&mut rows)
                .filter_map(|(index, (row, it))| Some((index, row, it.as_mut()?)));
            threads.map(listed, |(index, row, listing)| {
                listing.draw(row, &block.column(index), &sampler)
            });
        }

        let short = |text: &String| shortened(text, TEXT_LENGTH);
        let problems = summary.verdict.problems.iter();
        let data = PageData {
            title: shortened(title, TEXT_LENGTH),
            facts: facts
                .iter()
                .chain([&summary.sampling()])
                .map(short)
                .collect(),
            problems: problems
                .map(|problem| [&problem.message, &problem.advice].map(short))
                .collect(),
            notes: summary
                .verdict
                .notes
                .iter()
                .take(NOTES)
                .map(short)
                .collect(),
            sampler,
            total: listings.len(),
            listing: summary.full_listing,
            rows: listings.into_iter().flatten().collect(),
        };
        let text = shortened(&summary.to_string(), 10 * TEXT_LENGTH);
        let parts = [STYLE, &escaped(&text), &json(&data), SCRIPT];
        // The page is cut at its gaps before any is filled, so nothing in a
        // name can pass for one.
        let page = PAGE
            .split("{{}}")
            .zip(parts.into_iter().chain([""]))
            .flat_map(|(fixed, part)| [fixed, part]);
        Ok(HtmlReport(page.collect()))
    }
}

impl fmt::Display for HtmlReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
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
