//! `ergode report`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::{Error, Origin, Reporter, TargetError};

use super::names_in;
use super::terminal::print;
use super::workflow::given;

#[derive(clap::Args)]
pub struct Arguments {
    /// A fit's folder, a file for each chain, or one table of all the chains
    #[arg(required = true)]
    fit: Vec<PathBuf>,
    /// Where the report goes [default: report.html in the fit's folder]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show only these variables or elements, separated by commas; the verdict
    /// is still on them all
    #[arg(long, value_name = "NAMES")]
    vars: Vec<String>,
    /// Where the data is now, as for `sample` [default: the fit's own copy, or
    /// where it was]
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// Leave out predictive checks, cross-validation and sensitivity, which run
    /// the fit's program
    #[arg(long, conflicts_with = "data")]
    no_checks: bool,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

pub fn run(
    Arguments {
        fit,
        output,
        vars,
        data,
        no_checks,
        threads,
    }: Arguments,
) -> Result<(), TargetError> {
    let output = match (output, &fit[..]) {
        (Some(output), _) => output,
        // A path that doesn't exist is reported when it is read.
        (None, [folder]) if folder.is_dir() || !folder.exists() => folder.join("report.html"),
        (None, _) => {
            let problem = "this fit has no one folder to hold its report; name a file with --output FILE.html";
            return Err(Error::Usage(problem.into()).into());
        }
    };
    let origin = match &fit[..] {
        [folder] => Origin::Folder(folder.clone(), given(&data)?),
        _ if data.is_empty() => Origin::Unknown,
        _ => return Err(Error::Usage("--data needs one fit's folder".into()).into()),
    };
    let names = vars.iter().flat_map(|list| names_in(list));
    let reporter = Reporter {
        variables: names.map(String::from).collect(),
        threads: threads.map(usize::from),
        checks: (!no_checks).then_some(origin),
        ..Reporter::default()
    };
    reporter.of_files(&fit)?.save(&output)?;
    print(|out| writeln!(out, "{}", output.display()))
}
