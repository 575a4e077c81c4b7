//! `ergode report`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::{Error, HtmlReport, TargetError};

use super::terminal::print;

#[derive(clap::Args)]
pub struct Arguments {
    /// A fit's folder, a file for each chain, or one table of all the chains
    #[arg(required = true)]
    fit: Vec<PathBuf>,
    /// Where the report goes [default: report.html in the fit's folder]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

pub fn run(
    Arguments {
        fit,
        output,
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
    HtmlReport::from_files(&fit, threads.map(usize::from))?.save(&output)?;
    print(|out| writeln!(out, "{}", output.display()))
}
