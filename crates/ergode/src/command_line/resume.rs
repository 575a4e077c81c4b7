//! `ergode resume`.

use std::path::{Path, PathBuf};

use ergode_draws::{DATA_FILE, PROGRAM_FILE};

use crate::{Error, Resume, TargetError};

use super::common::starting_from;
use super::input::{Input, assignment};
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
    let settings = &resume.record().settings;
    let seed = resume.record().seed;
    // The project may have moved as a whole.
    let places = |path: &str| {
        [
            Path::new(settings["directory"].as_str().unwrap_or_default()).join(path),
            path.into(),
        ]
    };
    let find = |path: &str, option: &str| {
        let why = match assignment(Path::new(path)) {
            Some((name, "")) => {
                format!("it doesn't keep the value of `{name}`; give all the data again")
            }
            _ => format!("{path} is no longer there; give its place"),
        };
        let lost = || format!("can't resume {}: {why} with {option}", fit.display());
        places(path)
            .into_iter()
            .find(|place| place.exists())
            .ok_or_else(lost)
    };
    let locate = |given: Option<PathBuf>, key: &str, option: &str| match settings[key].as_str() {
        Some(path) if given.is_none() => find(path, option).map(Some),
        _ => Ok(given),
    };
    let own_copy = |name: &str| Some(fit.join(name)).filter(|path| path.exists());
    let model = model.or_else(|| own_copy(PROGRAM_FILE));
    let Some(model) = locate(model, "program", "--model")? else {
        let problem =
            "this fit doesn't say where its program is; give --model, and --data if it has any";
        return Err(Error::Usage(problem.into()).into());
    };
    if let Some(folders) = settings["include_paths"].as_str() {
        include_paths.extend(folders.split(',').flat_map(places));
    }
    if data.is_empty() {
        let recorded = &settings["data"];
        let sources = recorded
            .as_array()
            .map_or(std::slice::from_ref(recorded), Vec::as_slice);
        let places = sources
            .iter()
            .filter_map(|source| Some(find(source.as_str()?, "--data")));
        data = match own_copy(DATA_FILE) {
            Some(path) => vec![path],
            None => places.collect::<Result<_, _>>()?,
        };
    }
    let input = Input {
        model,
        data,
        include_paths,
    };
    let init = locate(init, "init", "--init")?;
    // Outside the command line, a model has a seed of its own, which by default
    // is 0.
    let model = input.compile(if settings["program"].is_string() {
        seed
    } else {
        0
    })?;
    let model = starting_from(
        model,
        init.as_deref(),
        settings["chains"].as_u64().unwrap_or(1) as usize,
    )?;
    attend(&fit, resume.planned_draws(), interrupt, |watch| {
        resume.watch(watch).run(&model)
    })
}
