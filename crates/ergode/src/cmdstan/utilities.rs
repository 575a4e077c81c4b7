//! `bin/stansummary` and `bin/diagnose`, which read the files of a fit.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use clap::Parser;
use ergode_draws::{bracketed, quantiles, write_whole};

use super::table::Digits;
use super::verdict::for_clients;
use super::{Outcome, say};
use crate::{Estimates, Summary};

/// Summarises the columns of Stan CSV files.
#[derive(Parser)]
#[command(name = "stansummary")]
struct SummaryOptions {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Significant digits [default: 2, and 6 in a CSV file]
    #[arg(short, long = "sig_figs", value_parser = clap::value_parser!(i32).range(1..=18))]
    sig_figs: Option<i32>,
    /// A new file to write the table to as well
    #[arg(short, long = "csv_filename")]
    csv_filename: Option<PathBuf>,
    #[arg(short, long, default_value = "5,50,95", value_delimiter = ',', value_parser = percentile)]
    percentiles: Vec<f64>,
    /// Only this variable or element; it may be repeated
    #[arg(short, long = "include_param")]
    include_param: Vec<String>,
}

fn percentile(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|value| (0.0..=100.0).contains(value))
        .ok_or("it must be from 0 to 100")
}

pub(super) fn stansummary(words: &[String]) -> Outcome {
    let options = SummaryOptions::parse_from(
        ["stansummary"]
            .into_iter()
            .chain(words.iter().map(String::as_str)),
    );
    let draws = crate::load(&options.files, None)?;
    let seconds: f64 = options
        .files
        .iter()
        .map(|path| sampling_seconds(path))
        .sum();
    let mut titles = Vec::from(["name", "Mean", "MCSE", "StdDev", "MAD"].map(String::from));
    let mut probabilities = Vec::new();
    for percentile in &options.percentiles {
        titles.push(format!("{percentile}%"));
        probabilities.push(percentile / 100.0);
    }
    titles.extend(["ESS_bulk", "ESS_tail", "ESS_bulk/s", "R_hat"].map(String::from));
    let width = draws.header.columns.len();
    let statistics = |index: usize| {
        let column = |rows: &Vec<f64>| rows.chunks_exact(width).map(|row| row[index]).collect();
        let chains: Vec<Vec<f64>> = draws.chains.iter().map(column).collect();
        let estimates = Estimates::of(&chains);
        let values = chains.concat();
        let distances: Vec<_> = values
            .iter()
            .map(|value| (value - estimates.median).abs())
            .collect();
        // Scaled so that it estimates the sd of a normal.
        let mad = 1.4826 * quantiles(&distances, &[0.5])[0];
        let mut row = vec![estimates.mean, estimates.mcse_mean, estimates.sd, mad];
        row.extend(quantiles(&values, &probabilities));
        row.extend([
            estimates.ess_bulk,
            estimates.ess_tail,
            estimates.ess_bulk / seconds,
            estimates.r_hat,
        ]);
        row
    };
    let chosen = chosen(&draws.header.columns, &options.include_param)?;
    let rows: Vec<_> = chosen
        .into_iter()
        .map(|(index, name)| (name, statistics(index)))
        .collect();
    let cells = |digits, quote: &str| {
        let digits = Digits(options.sig_figs.unwrap_or(digits));
        let cells = |(name, row): &(String, Vec<f64>)| {
            [format!("{quote}{name}{quote}")]
                .into_iter()
                .chain(row.iter().map(|&value| digits.text(value)))
                .collect()
        };
        [titles.clone()]
            .into_iter()
            .chain(rows.iter().map(cells))
            .collect::<Vec<Vec<_>>>()
    };
    if let Some(path) = &options.csv_filename {
        let text: String = cells(6, "\"")
            .iter()
            .map(|cells| cells.join(",") + "\n")
            .collect();
        if path.exists() {
            return Err(format!("can't write {}: it exists already", path.display()).into());
        }
        write_whole(path, text.as_bytes())?;
    }
    say(&aligned(&cells(2, "")));
    Ok(())
}

/// The place and name of each wanted column. As in CmdStan, a variable's last
/// index runs fastest.
fn chosen(columns: &[String], wanted: &[String]) -> Outcome<Vec<(usize, String)>> {
    let variable = |name: &str| name.split(['[', '.']).next().unwrap_or_default().to_owned();
    let mut names: Vec<_> = columns
        .iter()
        .map(|column| bracketed(column))
        .enumerate()
        .collect();
    for elements in names.chunk_by_mut(|(_, one), (_, next)| variable(one) == variable(next)) {
        elements.sort_by_cached_key(|(index, _)| {
            columns[*index]
                .split(['.', ':'])
                .filter_map(|part| part.parse().ok())
                .collect::<Vec<usize>>()
        });
    }
    let is = |name: &str, wanted: &String| name == wanted || variable(name) == *wanted;
    if let Some(unknown) = wanted
        .iter()
        .find(|wanted| !names.iter().any(|(_, name)| is(name, wanted)))
    {
        return Err(format!("the files have no `{unknown}`").into());
    }
    names.retain(|(_, name)| wanted.is_empty() || wanted.iter().any(|wanted| is(name, wanted)));
    Ok(names)
}

/// NaN if the file doesn't say.
fn sampling_seconds(path: &Path) -> f64 {
    let seconds = |line: String| {
        line.trim_end()
            .strip_prefix('#')?
            .strip_suffix("seconds (Sampling)")?
            .trim()
            .parse()
            .ok()
    };
    // A pipe has been read already.
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    let lines = file
        .into_iter()
        .flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    lines.filter_map(seconds).next().unwrap_or(f64::NAN)
}

fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|cells| cells[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let line = |cells: &Vec<String>| {
        let name = format!("{:1$}", cells[0], widths[0]);
        cells
            .iter()
            .zip(&widths)
            .skip(1)
            .fold(name, |line, (cell, width)| {
                format!("{line}  {cell:>width$}")
            })
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(super) fn diagnose(files: &[String]) -> Outcome {
    if files.is_empty() {
        return Err("name the Stan CSV file of each chain".into());
    }
    let mut verdict = Summary::from_files(files, None)?.verdict;
    for problem in verdict.problems.iter_mut() {
        problem.advice = for_clients(&problem.advice);
    }
    // Scripts look for CmdStan's last line.
    say(&format!(
        "{verdict}\nProcessing complete{}.",
        if verdict.ok {
            ", no problems detected"
        } else {
            ""
        }
    ));
    Ok(())
}
