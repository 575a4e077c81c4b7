//! `method=sample`: CmdStan's arguments as the sampler's settings.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use ergode_sample::{AnyTarget, Error, InitialTuning, MAX_DEPTH, Origin, Plan, Statistic, Walk};

use super::chains::{Log, Logged, lock};
use super::invocation::{Invocation, columns};
use super::{Outcome, say, tell_of_partial_draws, verdict};
use crate::command_line::Interrupt;
use crate::sampler::FixedChain;
use crate::{Data, Method, Metric, Model, Settings, Source, Target, Variable};

const PLAIN: &str =
    "Plain NUTS made these draws, since a metric was chosen or adaptation was turned off.";

/// A run's chains, each with its own start, metric and output.
struct Chains<'a> {
    invocation: &'a Invocation,
    models: Vec<Model>,
    metrics: Vec<Vec<f64>>,
    logs: Vec<Mutex<Log<'a>>>,
}

pub(super) fn run(invocation: &Invocation, interrupt: &Interrupt) -> Outcome {
    let arguments = &invocation.arguments;
    let is_fixed = arguments.text("algorithm") == "fixed_param";
    if !invocation.model.integers().is_empty() {
        let tuning = [
            "algorithm",
            "save_warmup",
            "engaged",
            "metric",
            "metric_file",
        ];
        invocation.refuse(&tuning, "only its default sampler moves int parameters")?;
    }
    if !is_fixed {
        check(invocation)?;
    }
    let settings = settings(invocation);
    let models = invocation.starts()?;
    let metrics = metrics(invocation)?;
    let statistics = if is_fixed {
        Statistic::BASIC
    } else {
        Statistic::TREE
    };
    let own: Vec<_> = statistics
        .iter()
        .map(|statistic| statistic.name())
        .collect();
    let header = columns(&own, &invocation.model.variables());
    let parameter_columns: usize = invocation
        .model
        .parameters()
        .iter()
        .map(Variable::size)
        .sum();
    let log = |(index, path): (usize, &String)| {
        let mut table = invocation.table(path)?;
        table.comment(&format!("parameter_columns = {parameter_columns}"));
        if !invocation.model.integers().is_empty() {
            table.comment("integer_parameters = true");
        }
        table.header(&header);
        Ok(Mutex::new(Log::new(invocation, index, table, statistics)))
    };
    let files = invocation.outputs("", ".csv")?;
    let logs = files.iter().enumerate().map(log).collect::<Outcome<_>>()?;
    let chains = Chains {
        invocation,
        models,
        metrics,
        logs,
    };
    let mut sinks: Vec<_> = chains.logs.iter().map(super::chains::LogSink).collect();
    let run = interrupt.deferred(|interrupted| {
        let watch = |_: &[_]| {
            if interrupted() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        ergode_sample::run(&chains, &settings, &mut sinks, watch)
    });
    run.error.map_or(Ok(()), Err)?;
    tell_of_partial_draws(&run.reports);
    let mut logs: Vec<_> = chains.logs.iter().map(lock).collect();
    if !logs.iter().all(|log| log.is_complete()) {
        say("Interrupted. The draws so far are in the output.");
        return Ok(());
    }
    if !is_fixed && invocation.model.dimension() > 0 && arguments.count("num_samples") > 0 {
        let mut notes = ergode_sample::notes(&run.reports);
        let problems = crate::sampler::problems(&run.reports);
        notes.extend(crate::defects::note(&run.reports));
        notes.extend((settings.method == Method::Nuts).then(|| PLAIN.into()));
        logs.iter_mut()
            .try_for_each(|log| log.remark(&notes, &problems))?;
        if verdict::are_readable(&files) {
            verdict::pronounce(&files, settings.threads)?;
        }
    }
    logs.iter_mut().try_for_each(|log| log.finish())
}

fn check(invocation: &Invocation) -> Outcome {
    let arguments = &invocation.arguments;
    invocation.refuse(
        &["engine", "stepsize_jitter"],
        "its kernels choose their own trajectories",
    )?;
    if arguments.flag("engaged") {
        let schedule = [
            "gamma",
            "kappa",
            "t0",
            "init_buffer",
            "term_buffer",
            "window",
        ];
        invocation.refuse(&schedule, "its warm-up has a schedule of its own")?;
        if arguments.count("num_warmup") == 0 {
            return Err("num_warmup must be greater than zero if adaptation is enabled".into());
        }
    } else if arguments.flag("save_metric") {
        return Err("save_metric needs adaptation to be engaged".into());
    }
    Ok(())
}

fn settings(invocation: &Invocation) -> Settings {
    let arguments = &invocation.arguments;
    let thin = arguments.count("thin");
    let settings = Settings {
        chains: invocation.ids.count,
        // Warm-up ends with the first draw, so one is made even if none is
        // kept.
        draws: arguments.count("num_samples").div_ceil(thin).max(1),
        thin,
        seed: invocation.seed(),
        threads: invocation.threads(),
        max_lanes: crate::model::isa().map_or(1, |isa| isa.lanes()),
        ..Settings::default()
    };
    if arguments.text("algorithm") == "fixed_param" {
        return settings;
    }
    let settings = Settings {
        // No trajectory comes near this limit, so a higher one would change
        // nothing.
        max_depth: (arguments.count("max_depth") as u32).min(MAX_DEPTH),
        target_accept: arguments.given("delta"),
        ..settings
    };
    let length = arguments.count("num_warmup");
    let nuts = Method::Nuts;
    if !arguments.flag("engaged") {
        let step_size = Some(arguments.real("stepsize"));
        return Settings {
            method: nuts,
            metric: Metric::Unit,
            warmup: Some(length),
            step_size,
            ..settings
        };
    }
    if ["metric", "metric_file"]
        .iter()
        .any(|name| arguments.is_given(name))
    {
        let metric = match arguments.text("metric") {
            "unit_e" => Metric::Unit,
            // As in CmdStan, so short a warm-up tunes only the step, and a
            // given metric stays.
            _ if length < 20 && arguments.is_given("metric_file") => Metric::Unit,
            "dense_e" => Metric::Dense,
            _ => Metric::Diagonal,
        };
        return Settings {
            method: nuts,
            metric,
            warmup: Some(length),
            ..settings
        };
    }
    // Otherwise the length is a cap. Someone who raised it above the default
    // wants more than `auto` would take.
    Settings {
        warmup: (arguments.flag("save_warmup") || length > 1000).then_some(length),
        ..settings
    }
}

/// Each chain's inverse metric, or nothing if none is given.
fn metrics(invocation: &Invocation) -> Outcome<Vec<Vec<f64>>> {
    let arguments = &invocation.arguments;
    if !arguments.is_given("metric_file") || arguments.text("metric") == "unit_e" {
        return Ok(Vec::new());
    }
    let dims = vec![
        invocation.model.dimension();
        if arguments.text("metric") == "dense_e" {
            2
        } else {
            1
        }
    ];
    let read = |path: &String| {
        let entries = Data::from_file(Path::new(path))?.take("inv_metric", &dims, false);
        Ok(entries.map_err(|why| format!("metric_file={path}: {why}"))?)
    };
    invocation
        .ids
        .inputs(arguments.text("metric_file"))?
        .iter()
        .map(read)
        .collect()
}

impl Chains<'_> {
    fn chain<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        origin: Origin,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        let arguments = &self.invocation.arguments;
        let model = &self.models[index];
        let is_fixed = arguments.text("algorithm") == "fixed_param";
        if is_fixed || model.dimension() == 0 {
            origin.require_new()?;
            let warmup = if is_fixed || !arguments.flag("save_warmup") {
                0
            } else {
                arguments.count("num_warmup")
            };
            let chain = FixedChain::new(model, settings.seed, index, warmup)?;
            return Ok(Box::new(chain));
        }
        let origin = match origin {
            Origin::New(_) if model.integers().is_empty() => Origin::New(InitialTuning {
                inverse_metric: self.metrics.get(index).cloned(),
                step_size: arguments.given("stepsize"),
                warmup_cap: Some(arguments.count("num_warmup")),
            }),
            origin => origin,
        };
        model.walk(settings, index, origin, stop)
    }
}

impl Source for Chains<'_> {
    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        self.invocation.model.plan(settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        origin: Origin,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        let walk = self.chain(settings, index, origin, stop)?;
        Ok(Box::new(Logged::new(walk, &self.logs[index])))
    }

    fn target(&self, index: usize) -> Option<&dyn AnyTarget> {
        Some(&self.models[index])
    }

    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        Target::host(&self.invocation.model, stop, work);
    }
}
