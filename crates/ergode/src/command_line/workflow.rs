//! `ergode loo`, `evidence`, `sensitivity`, `predict` and `calibrate`.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::common::one_of;
use super::input::Input;
use super::terminal::{print, tell};
use crate::data::read_sources;
use crate::workflow::{Control, LeaveOut, Loo, Posterior, bayes_factors, calibrate, compare};
use crate::{Error, Folder, Format, Record, TargetError};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Estimate how well a fit predicts observations that are left out; with
    /// several fits, compare and stack them
    Loo {
        #[command(flatten)]
        fits: Fits,
        /// Leave out each of this many random folds, with a refit for each
        #[arg(long, value_name = "K")]
        folds: Option<usize>,
        /// Leave out together the observations that share a value of this variable
        /// of the data
        #[arg(long, value_name = "VARIABLE")]
        group: Option<String>,
        /// Report a high Pareto k, and don't mend it
        #[arg(long)]
        no_mend: bool,
    },
    /// Estimate a fit's log marginal likelihood; with several fits, their Bayes
    /// factors
    Evidence(Fits),
    /// Show how far each parameter leans on the prior and on the likelihood
    Sensitivity {
        /// A fit's folder
        fit: PathBuf,
        #[command(flatten)]
        moved: Moved,
        /// List every parameter, however many
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        options: Options,
    },
    /// Replicate a fit's observations, or predict those of new data
    Predict(Predict),
    /// Fit data that the program simulates from its own prior, and test that the
    /// true values rank evenly among the draws
    Calibrate {
        #[command(flatten)]
        input: Input,
        /// Data sets to simulate and fit
        #[arg(long, value_name = "N", default_value_t = 200)]
        simulations: usize,
        /// List every parameter, however many
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(clap::Args)]
pub struct Fits {
    /// The folder of each fit
    #[arg(required = true, value_name = "FIT")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    moved: Moved,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Moved {
    /// Where the data is now, as for `sample` [default: the fit's own copy, or
    /// where it was]
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON, at full precision
    #[arg(long)]
    json: bool,
    /// The same seed gives the same result, whatever --threads
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(clap::Args)]
pub struct Predict {
    /// A fit's folder
    fit: PathBuf,
    /// New data to predict, as for `sample`. It needs only what differs from the
    /// fit's, and not the outcomes
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// Where the fit's own data is now [default: the fit's own copy, or where it was]
    #[arg(long, value_name = "FILE")]
    fitted_data: Vec<PathBuf>,
    /// Use at most this many of the fit's draws [default: all]
    #[arg(long, value_name = "N")]
    draws: Option<NonZeroUsize>,
    /// Where the predictions go; it must not hold a fit already [default: a fresh
    /// folder named after the fit]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How they are stored; parquet is quicker for many observations
    #[arg(long, value_name = "NAME", default_value = "csv", value_parser = one_of(Format::NAMES))]
    format: Format,
    #[command(flatten)]
    options: Options,
}

impl Options {
    fn control(&self) -> Control {
        Control {
            threads: self.threads.map(usize::from),
            ..Control::new(self.seed)
        }
    }

    fn open(&self, fit: &Path, sources: &[PathBuf]) -> Result<Posterior, Error> {
        Posterior::open(fit, given(sources)?, self.control())
    }

    fn print(&self, result: &(impl Display + Serialize), all: bool) -> Result<(), TargetError> {
        print(|out| match (self.json, all) {
            (true, _) => writeln!(out, "{}", serde_json::to_string(result)?),
            (false, true) => write!(out, "{result:#}"),
            (false, false) => write!(out, "{result}"),
        })
    }
}

pub fn given(sources: &[PathBuf]) -> Result<Option<crate::Data>, Error> {
    (!sources.is_empty())
        .then(|| read_sources(sources))
        .transpose()
}

impl Fits {
    /// Prints the result of one fit, or what several fits' results combine into.
    fn run<One: Display + Serialize, Several: Display + Serialize>(
        &self,
        of_one: impl Fn(&Path) -> Result<One, Error>,
        combine: impl FnOnce(Vec<(String, One)>) -> Result<Several, Error>,
    ) -> Result<(), TargetError> {
        if let [only] = &self.paths[..] {
            return self.options.print(&of_one(only)?, false);
        }
        let named = |path: &PathBuf| {
            let name = path.display().to_string();
            let result = of_one(path).inspect_err(|_| tell(format_args!("In {name}:")))?;
            Ok((name, result))
        };
        let results = self.paths.iter().map(named).collect::<Result<_, Error>>()?;
        self.options.print(&combine(results)?, false)
    }

    fn open(&self, path: &Path) -> Result<Posterior, Error> {
        self.options.open(path, &self.moved.data)
    }

    /// Draws that come without a program may still have `log_lik`.
    fn loo(&self, path: &Path, leave_out: &LeaveOut) -> Result<Loo, Error> {
        let has_program = Record::read(path).is_ok_and(|it| it.has_program());
        if has_program || !leave_out.is_one_at_a_time() {
            return self.open(path)?.loo(leave_out);
        }
        let control = self.options.control();
        Loo::from_log_lik(&crate::load(&[path], control.threads)?, &control)
    }
}

pub fn run(command: Command) -> Result<(), TargetError> {
    match command {
        Command::Loo {
            fits,
            folds,
            group,
            no_mend,
        } => {
            let leave_out = LeaveOut {
                folds,
                group,
                mend: !no_mend,
            };
            fits.run(|path| fits.loo(path, &leave_out), compare)
        }
        Command::Evidence(fits) => fits.run(|path| fits.open(path)?.evidence(), bayes_factors),
        Command::Sensitivity {
            fit,
            moved,
            all,
            options,
        } => options.print(&options.open(&fit, &moved.data)?.sensitivity()?, all),
        Command::Predict(arguments) => predict(&arguments),
        Command::Calibrate {
            input,
            simulations,
            all,
            options,
        } => {
            let model = input.compile(options.seed)?;
            options.print(&calibrate(&model, simulations, &options.control())?, all)
        }
    }
}

fn predict(arguments: &Predict) -> Result<(), TargetError> {
    let Predict {
        fit,
        data,
        fitted_data,
        draws,
        output,
        format,
        options,
    } = arguments;
    let mut posterior = options.open(fit, fitted_data).or_else(|why| {
        // What is given as new may be the fit's own data, which has moved.
        let moved = fitted_data.is_empty() && !data.is_empty();
        let found = moved.then(|| options.open(fit, data).ok()).flatten();
        found.ok_or_else(|| {
            TargetError::from(why.to_string().replace("with --data", "with --fitted-data"))
        })
    })?;
    if let Some(most) = draws {
        posterior = posterior.thinned(most.get());
    }
    let predictions = posterior.predict(given(data)?)?;
    let name = fit.file_name().unwrap_or_default().to_string_lossy();
    let fresh = || Folder::fresh(&format!("{name}-predictions"));
    let folder = output
        .as_deref()
        .map_or_else(fresh, Folder::create)?
        .with_format(*format);
    predictions.fit.save(&folder)?;
    super::outcome::warn_of_partial_draws(&predictions.fit.reports);
    tell(format_args!(
        "The predictions are in {}\n",
        folder.path().display()
    ));
    print(|out| match options.json {
        true => {
            let mut summary = serde_json::json!(predictions.fit.summary());
            summary["statistics"] = serde_json::json!(predictions.statistics);
            writeln!(out, "{summary}")
        }
        false => write!(out, "{predictions}"),
    })
}
