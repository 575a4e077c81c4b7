//! `ergode sample`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::{
    Data, Draws, Error, Format, Method, Metric, Model, Progress, Record, Report, Sampler, SavedFit, Settings,
    Started, Target, TargetError,
};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::input::Input;
use super::progress::Bars;
use super::terminal::{Interrupt, print, tell};

const METRICS: [(&str, Metric); 5] = [
    ("auto", Metric::Auto),
    ("unit", Metric::Unit),
    ("diagonal", Metric::Diagonal),
    ("low-rank", Metric::LowRank),
    ("dense", Metric::Dense),
];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Where the fit goes; it must not hold one already [default: a fresh folder named after the model]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How the draws are stored; parquet is exact, and quicker for wide fits
    #[arg(long, value_name = "NAME", default_value = "csv", value_parser = one_of(Format::NAMES))]
    format: Format,
    /// Chains to run
    #[arg(long, value_name = "N", default_value_t = Settings::default().chains)]
    chains: usize,
    /// Kept draws of each chain
    #[arg(long, value_name = "N", default_value_t = Settings::default().draws)]
    draws: u64,
    /// Keep drawing until every parameter has this bulk and tail ESS and R-hat under 1.01, up to 100000 draws a chain
    #[arg(long, value_name = "N")]
    until_ess: Option<u32>,
    /// Iterations for each kept draw
    #[arg(long, value_name = "N", default_value_t = Settings::default().thin)]
    thin: u64,
    /// Warm-up iterations of each chain; 0 adapts nothing [default: until tuned]
    #[arg(long, value_name = "N")]
    warmup: Option<u64>,
    /// The same seed gives the same draws, whatever --threads [default: random, recorded]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Starting values of some or all parameters, as Stan JSON or R dump, or an earlier fit's folder [default: dispersed]
    #[arg(long, value_name = "FILE")]
    init: Option<PathBuf>,
    /// Variables to save, separated by commas [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    keep: Option<Vec<String>>,
    /// The sampling algorithm
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = one_of(Method::NAMES))]
    method: Method,
    /// How warm-up whitens the posterior
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = one_of(&METRICS))]
    metric: Metric,
    /// A fixed leapfrog step, proposal sd (random-walk), or e in x + (e/2) score + sqrt(e) z (Langevin) [default: adapted]
    #[arg(long, value_name = "X")]
    step_size: Option<f64>,
    /// The acceptance rate to adapt the step to; higher gives smaller steps and fewer divergences [default: the method's own]
    #[arg(long, value_name = "X")]
    target_accept: Option<f64>,
    /// Leapfrog steps in a trajectory of hmc or riemannian, or steps in an iteration of sgld [default: adapted]
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
    /// The share by which that number varies at random [default: 0 with --steps, otherwise 0.5]
    #[arg(long, value_name = "X")]
    jitter: Option<f64>,
    /// What moves each replica of tempering: auto, nuts, hmc, mala or random-walk
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = one_of(Method::NAMES))]
    #[arg(hide_possible_values = true)]
    kernel: Method,
    /// Replicas in each chain of tempering [default: adapted]
    #[arg(long, value_name = "N")]
    replicas: Option<usize>,
    /// Rows of data that each step of sgld reads [default: 32 to 256, by the number of parameters]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The step size of sgld falls as (1 + iteration/100) to minus this power, from 0 to 1
    #[arg(long, value_name = "X", default_value_t = Settings::default().step_decay)]
    step_decay: f64,
    /// Use each batch of sgld as it is, and never the whole gradient after the start
    #[arg(long)]
    no_control_variates: bool,
    /// The most times that a trajectory is doubled
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_depth)]
    max_depth: u32,
}

pub fn one_of<T: Copy + Send + Sync>(choices: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    let value = |given: String| {
        choices.iter().find(|(name, _)| *name == given).map(|&(_, value)| value).ok_or("unknown")
    };
    PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)).try_map(value)
}

impl Arguments {
    fn settings(&self) -> Settings {
        let defaults = Settings::default();
        Settings {
            method: self.method,
            chains: self.chains,
            draws: self.draws,
            until_ess: self.until_ess,
            thin: self.thin,
            warmup: self.warmup,
            seed: self.seed.unwrap_or(defaults.seed),
            threads: self.threads,
            metric: self.metric,
            step_size: self.step_size,
            target_accept: self.target_accept,
            steps: self.steps,
            jitter: self.jitter,
            kernel: self.kernel,
            replicas: self.replicas,
            batch_size: self.batch_size,
            step_decay: self.step_decay,
            control_variates: !self.no_control_variates,
            max_depth: self.max_depth,
            ..defaults
        }
    }
}

pub fn run(arguments: Arguments, interrupt: &Interrupt) -> Result<(), TargetError> {
    let Arguments { input, output, format, init, keep, .. } = &arguments;
    let settings @ Settings { seed, draws, chains, .. } = arguments.settings();
    // Bad usage is reported before any work is done.
    settings.validate(0).map_err(Error::from)?;

    let mut sampler = input.labelled(Sampler::new(settings), keep.as_deref());
    let model = starting_from(input.compile(seed)?, init.as_deref(), chains)?;
    if let Some(path) = init {
        sampler = sampler.label("init", path.display());
    }
    let folder = input.folder(output.as_deref(), "fit", *format)?;
    let path = folder.path().to_owned();
    attend(&path, draws, interrupt, |watch| sampler.watch(watch).to_folder(&model, folder))
}

/// Has `run` fill a folder, with progress bars and Ctrl-C. Then says how it went, and prints the summary.
pub fn attend(
    path: &Path,
    draws: u64,
    interrupt: &Interrupt,
    run: impl FnOnce(&mut dyn FnMut(&[Progress]) -> ControlFlow<()>) -> Result<SavedFit, Error>,
) -> Result<(), TargetError> {
    let outcome = interrupt.deferred(|interrupted| {
        let mut bars = Bars::new(draws);
        run(&mut |progress| {
            bars.show(progress);
            if interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    });
    let fit = match outcome {
        Err(Error::Files(error)) if error.is_in_writing() && path.join("run.json").exists() => {
            let advice = format!(
                "The draws so far are kept. When it can be written, run `ergode resume {}`.",
                path.display()
            );
            return Err(format!("{error}\n{advice}").into());
        }
        outcome => outcome?,
    };
    report(&fit);
    if !fit.record.complete {
        return Ok(());
    }
    let summary = fit.summary()?;
    print(|out| write!(out, "{summary}"))
}

/// Gives so many chains the starts that `--init` names.
pub fn starting_from(model: Model, init: Option<&Path>, chains: usize) -> Result<Started, Error> {
    let Some(path) = init else { return Ok(model.into()) };
    if path.is_dir() {
        return model.starting_from_fit(&Draws::from_files(&[path], None)?, chains);
    }
    // A name that the program doesn't have is probably misspelt, and would be ignored silently.
    let (values, variables) = (Data::from_file(path)?, model.variables());
    let mut unknown: Vec<_> =
        values.names().filter(|&name| variables.iter().all(|known| known.stem() != name)).collect();
    unknown.sort_unstable();
    if !unknown.is_empty() {
        tell(format_args!(
            "warning: {}: ignoring what is not a parameter: {} (names must match exactly, in letter case too)",
            path.display(),
            unknown.join(", ")
        ));
    }
    Ok(model.starting_from(values).into())
}

pub fn warn_of_partial_draws(reports: &[Report]) {
    let draws: u64 = reports.iter().map(|report| report.draws).sum();
    if let Some(reason) = reports.iter().find_map(|report| report.partial_reason.as_ref()) {
        let count: u64 = reports.iter().map(|report| report.partial_draws).sum();
        let what = format!(
            "generated quantities failed in {count} of {draws} draws, and are NaN from where they failed"
        );
        tell(format_args!("warning: {what}. The first time:\n{}\n", reason.to_string().trim_end()));
    }
}

/// What a run evaluated, and its seed.
pub fn cost(record: &Record, reports: &[Report]) -> String {
    let densities: u64 = reports.iter().map(|report| report.density_evaluations).sum();
    let counts = [(record.gradient_evaluations, "gradients"), (densities, "densities")];
    let made = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}, "));
    format!("{}seed {}", made.collect::<String>(), record.seed)
}

fn report(fit: &SavedFit) {
    let (record, path) = (&fit.record, fit.path.display());
    let draws: u64 = fit.reports.iter().map(|report| report.draws).sum();
    warn_of_partial_draws(&fit.reports);
    if record.complete {
        let (compile, sample) = (duration(record.seconds.compile), duration(record.seconds.sample));
        let cost = cost(record, &fit.reports);
        tell(format_args!("Compiled in {compile}, sampled in {sample} ({cost}). The fit is in {path}\n"));
    } else {
        tell(format_args!(
            "Interrupted. The {draws} draws so far are in {path}; `ergode summary` reads them, and `ergode resume` finishes the fit."
        ));
    }
}

pub fn duration(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", 1e3 * seconds) } else { format!("{seconds:.1} s") }
}
