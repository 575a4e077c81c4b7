//! The command line. Results go to standard output, and messages to standard
//! error.

mod approximate;
mod check;
mod common;
mod counts;
mod density;
mod format;
mod input;
pub(crate) mod installation;
mod interrupt;
mod library;
mod outcome;
mod progress;
mod report;
mod resume;
mod sample;
mod terminal;
mod workflow;

use std::ffi::OsString;
use std::path::PathBuf;

use crate::{Error, Summary, TargetError, cmdstan};
use clap::{CommandFactory, FromArgMatches, Parser};

pub(crate) use interrupt::Interrupt;
pub use progress::Bars;

/// Runs Stan programs as native vector code, and samples them.
#[derive(Parser)]
#[command(name = "ergode", version)]
enum Command {
    /// Draw from a model's posterior, then print a summary and a verdict
    Sample(Box<sample::Arguments>),
    /// Finish a fit that was interrupted, or extend one
    Resume(resume::Arguments),
    #[command(flatten)]
    Approximate(Box<approximate::Command>),
    /// Print the summary and verdict of a fit's folder, or of its chains' files
    Summary {
        /// A fit's folder, a file for each chain, or one table of all the
        /// chains
        #[arg(required = true)]
        fit: Vec<PathBuf>,
        /// Show only these variables or elements, separated by commas; the verdict
        /// is still on them all
        #[arg(long, value_name = "NAMES")]
        vars: Vec<String>,
        /// Print JSON, with every variable at full precision
        #[arg(long)]
        json: bool,
        /// List every variable, however many
        #[arg(long)]
        all: bool,
        /// Threads to use [default: all cores]
        #[arg(long, value_name = "N")]
        threads: Option<std::num::NonZeroUsize>,
    },
    #[command(flatten)]
    Workflow(Box<workflow::Command>),
    /// Write a fit's verdict, summary and plots as one HTML file
    Report(report::Arguments),
    /// Check a program and warn of likely mistakes; with --data, check that too
    /// and say how the model compiled
    Check(check::Arguments),
    /// Print a program tidily, in today's syntax, with its comments
    Format(format::Arguments),
    /// Print the log density and its gradient at unconstrained points
    Density(density::Arguments),
    /// Make a folder that cmdstanpy, cmdstanr and brms take for CmdStan, and
    /// that runs on ergode
    Cmdstan {
        /// A new or empty folder, or one that this made before
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Make a shared library of a program, with BridgeStan's C interface
    Library(library::Arguments),
    /// Make a folder that BridgeStan's clients and nutpie take for BridgeStan,
    /// and that runs on ergode
    Bridgestan {
        /// A new or empty folder, or one that this made before
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// What the scripts in CmdStan's folder run
    #[command(hide = true)]
    StandIn {
        tool: cmdstan::Tool,
        words: Vec<String>,
    },
}

/// Runs a command as the whole work of this process, whose signals it takes
/// over. Returns the exit status.
///
/// `launcher` is the command by which another process can run ergode. It is
/// empty if that is this program.
pub fn main(arguments: impl IntoIterator<Item = OsString>, launcher: &[String]) -> u8 {
    let interrupt = Interrupt::install();
    let matches = counts::accepting_exponents(Command::command()).get_matches_from(arguments);
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let Command::StandIn { tool, words } = &command {
        return cmdstan::tool(*tool, words, &interrupt);
    }
    let Err(error) = run(command, launcher, &interrupt) else {
        return interrupt.exit_code();
    };
    // The compiler's messages come with the prefix.
    let message = error.to_string();
    terminal::tell(format_args!(
        "error: {}",
        message.trim_start_matches("error: ").trim_end()
    ));
    if matches!(error.downcast_ref(), Some(Error::Usage(_))) {
        2
    } else {
        1
    }
}

fn run(command: Command, launcher: &[String], interrupt: &Interrupt) -> Result<(), TargetError> {
    match command {
        Command::Sample(arguments) => sample::run(*arguments, interrupt),
        Command::Resume(arguments) => resume::run(arguments, interrupt),
        Command::Approximate(command) => approximate::run(*command, interrupt),
        Command::Workflow(command) => workflow::run(*command),
        Command::Density(arguments) => density::run(arguments),
        Command::Cmdstan { folder } => cmdstan::install(&folder, launcher),
        Command::Library(arguments) => library::run(arguments, launcher),
        Command::Bridgestan { folder } => library::install(&folder, launcher),
        Command::StandIn { .. } => unreachable!("it words its own errors"),
        Command::Report(arguments) => report::run(arguments),
        Command::Summary {
            fit,
            vars,
            json,
            all,
            threads,
        } => {
            let mut summary = Summary::from_files(&fit, threads.map(usize::from))?;
            if !vars.is_empty() {
                let names = Vec::from_iter(vars.iter().flat_map(|list| names_in(list)));
                summary.keep(&names).map_err(Error::Usage)?;
            }
            terminal::print(|out| match (json, all || !vars.is_empty()) {
                (true, _) => serde_json::to_writer(&mut *out, &summary)
                    .map_err(Into::into)
                    .and(writeln!(out)),
                (false, true) => write!(out, "{summary:#}"),
                (false, false) => write!(out, "{summary}"),
            })
        }
        Command::Format(arguments) => format::run(arguments),
        Command::Check(arguments) => check::run(arguments),
    }
}

/// The parts of a list between its commas, but for those in brackets.
fn names_in(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |character: char| {
        depth += i32::from(character == '[') - i32::from(character == ']');
        character == ',' && depth == 0
    };
    list.split(is_separator)
        .filter(|name| !name.trim().is_empty())
}
