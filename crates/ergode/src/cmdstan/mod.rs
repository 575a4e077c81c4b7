//! Stands in for CmdStan, so that cmdstanpy, cmdstanr and brms run on ergode.
//!
//! An installation's tools and the model executables that it makes are shell
//! scripts, which all lead to `tool`.

mod approximate;
mod arguments;
mod chains;
mod density;
mod executable;
mod files;
mod generate;
mod grammar;
mod install;
mod invocation;
mod make;
mod provenance;
mod sample;
mod stanc;
mod table;
mod utilities;
mod verdict;

use std::io::{self, Write};

pub use arguments::{Argument, Request, parse};
pub(crate) use install::install;

use ergode_draws::STAN_VERSION as VERSION;

use crate::command_line::Interrupt;
use crate::{Report, TargetError};
use executable::Executable;
use invocation::Invocation;

type Outcome<T = ()> = Result<T, TargetError>;

/// What an installation's scripts ask for.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Tool {
    Make,
    Stanc,
    Stansummary,
    Diagnose,
    Model,
}

/// Returns the exit status.
pub(crate) fn tool(tool: Tool, words: &[String], interrupt: &Interrupt) -> u8 {
    let outcome = match tool {
        Tool::Make => make::run(),
        Tool::Stanc => stanc::run(words),
        Tool::Stansummary => utilities::stansummary(words),
        Tool::Diagnose => utilities::diagnose(words),
        Tool::Model => run_model(words, interrupt),
    };
    let Err(error) = outcome else {
        return interrupt.exit_code();
    };
    let message = error.to_string();
    match tool {
        Tool::Model => exception(&message),
        _ => complain(&format!(
            "error: {}",
            message.trim_start_matches("error: ").trim_end()
        )),
    }
    1
}

/// The first word is the executable's path.
fn run_model(words: &[String], interrupt: &Interrupt) -> Outcome {
    let (path, words) = words.split_first().ok_or("no executable was named")?;
    let executable = Executable::read(path)?;
    let arguments = match parse(words)? {
        Request::Run(arguments) => arguments,
        request => {
            say(&if let Request::Help(text) = request {
                text
            } else {
                provenance::info(&executable)
            });
            return Ok(());
        }
    };
    ergode_compile::print_to_stdout();
    ergode_lang::on_deep_stack(|| {
        let invocation = Invocation::new(arguments, &executable)?;
        match invocation.arguments.text("method") {
            "sample" => sample::run(&invocation, interrupt),
            "log_prob" => density::log_prob(&invocation),
            "diagnose" => density::check_gradient(&invocation),
            "optimize" => approximate::optimize(&invocation),
            "laplace" => approximate::laplace(&invocation),
            "pathfinder" => approximate::pathfinder(&invocation),
            "variational" => approximate::variational(&invocation),
            "generate_quantities" => generate::run(&invocation),
            method => unreachable!("the grammar has no {method}"),
        }
    })?
}

/// Clients watch these lines as they come. One that has stopped reading is no
/// reason to stop.
fn say(lines: &str) {
    let _ = io::stdout().write_all(format!("{lines}\n").as_bytes());
}

fn complain(lines: &str) {
    let _ = io::stderr().write_all(format!("{lines}\n").as_bytes());
}

/// cmdstanpy shows only the lines that start as CmdStan's errors do, so those
/// get the cause and the place.
fn exception(message: &str) {
    let mut text = format!(
        "Exception: {}",
        message.trim_start_matches("error: ").trim_end()
    );
    text = text.replace("\nerror: ", "\nException: ");
    let join_place = |text: String, line: &str| match line.trim_start().strip_prefix("--> ") {
        Some(place) => format!("{text} (in {place})"),
        None => format!("{text}\n{line}"),
    };
    complain(text.lines().fold(String::new(), join_place).trim_start());
}

fn tell_of_partial_draws(reports: &[Report]) {
    for Report {
        partial_reason,
        partial_draws,
        ..
    } in reports
    {
        if let Some(reason) = partial_reason {
            exception(&format!(
                "{reason}\nThis left NaN in the generated quantities of {partial_draws} draws."
            ));
        }
    }
}
