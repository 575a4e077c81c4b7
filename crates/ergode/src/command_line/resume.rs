//! `ergode resume`.

use std::path::PathBuf;

use crate::{Error, Resume, StoredFit, TargetError};

use super::common::starting_from;
use super::input::Input;
use super::interrupt::Interrupt;
use super::outcome::attend;

#[derive(clap::Args)]
pub struct Arguments {
    /// The fit's folder
    fit: PathBuf,
    /// Extend each chain to this many draws [default: as many as were planned]
    #[arg(long, value_name = "N")]
    draws: Option<u64>,
    /// Threads to use [default: as before]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Where the program is now [default: the fit's own copy]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Where the data is now, as for `sample` [default: the fit's own copy, or
    /// where it was]
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// Where the starting values are now [default: where they were]
    #[arg(long, value_name = "FILE")]
    init: Option<PathBuf>,
    /// Where the included files are now [default: where they were]
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    include_paths: Vec<PathBuf>,
}

pub fn run(
    Arguments {
        fit,
        draws,
        threads,
        model,
        mut data,
        init,
        mut include_paths,
    }: Arguments,
    interrupt: &Interrupt,
) -> Result<(), TargetError> {
    let resume = draws
        .into_iter()
        .try_fold(Resume::open(&fit)?, Resume::draws)?;
    let resume = threads.into_iter().fold(resume, Resume::threads);
    let stored = StoredFit::open(&fit)?;
    let Some(model) = model.map_or_else(|| stored.program_file(), |given| Ok(Some(given)))? else {
        let problem =
            "this fit doesn't say where its program is; give --model, and --data if it has any";
        return Err(Error::Usage(problem.into()).into());
    };
    include_paths.extend(stored.include_paths());
    if data.is_empty() {
        data = stored.data_sources()?;
    }
    let input = Input {
        model,
        data,
        include_paths,
    };
    let init = match init {
        None => stored.init_file()?,
        given => given,
    };
    let model = input.compile(stored.model_seed())?;
    let chains = resume.record().settings["chains"].as_u64().unwrap_or(1);
    let model = starting_from(model, init.as_deref(), chains as usize)?;
    attend(&fit, resume.planned_draws(), interrupt, |watch| {
        resume.watch(watch).run(&model)
    })
}
