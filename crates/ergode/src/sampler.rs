//! Samples a target.

mod approximate;
mod distributed;
mod fixed;
mod generate;
mod prior;
mod resume;
mod saved;

use std::env::consts::{ARCH, OS};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ergode_draws::{FORMAT_VERSION, Problem, ProblemKind, Resumption};
use ergode_sample::{Doubt, DoubtKind, Plan, Run};
use serde_json::json;

use crate::goal::Goal;
use crate::model::isa;
use crate::recorder::{Layout, Recorder};
use crate::{Draws, Error, Method, Progress, Record, Report, Seconds, Settings, Source, Summary};
pub use approximate::{Approximated, approximate};
pub use distributed::Coordinator;
pub(crate) use fixed::FixedChain;
pub use generate::generate;
pub(crate) use prior::FROM_PRIOR;
pub use resume::{Resume, resume};
pub use saved::{SavedFit, load, save};

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The note on a fit whose chains could not go on as they would have.
const SPLICED: &str = "This fit was resumed by another version or build of ergode, or with another instruction set. \
    Its draws are valid, but are not those of an unbroken run.";

/// Samples `target` into memory.
pub fn sample(target: &impl Source, settings: &Settings) -> Result<Fit, Error> {
    Sampler::new(settings.clone()).to_memory(target)
}

type Watch<'a> = Box<dyn FnMut(&[Progress]) -> ControlFlow<()> + 'a>;

/// A run that is about to be made.
pub struct Sampler<'a> {
    settings: Settings,
    keep: Option<Vec<String>>,
    watch: Watch<'a>,
    labels: Vec<(&'a str, serde_json::Value)>,
    checkpoint_interval: Duration,
    summarises: bool,
    created: Instant,
}

/// A fit in memory.
#[derive(Debug)]
pub struct Fit {
    pub draws: Draws,
    /// What its `run.json` would say.
    pub record: Record,
    /// What each chain did.
    pub reports: Vec<Report>,
    pub(crate) threads: Option<usize>,
}

impl<'a> Sampler<'a> {
    /// A saved fit records the time from here until sampling starts as the time
    /// to compile.
    pub fn new(settings: Settings) -> Sampler<'a> {
        let watch = Box::new(|_: &[Progress]| ControlFlow::Continue(()));
        let checkpoint_interval = Duration::from_millis(500);
        Sampler {
            settings,
            keep: None,
            watch,
            labels: Vec::new(),
            checkpoint_interval,
            summarises: false,
            created: Instant::now(),
        }
    }

    /// Keeps only these variables, and the sampler's own columns.
    pub fn keep(self, names: impl IntoIterator<Item = impl Into<String>>) -> Sampler<'a> {
        Sampler {
            keep: Some(names.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// Calls `watch` on this thread every 50 ms. If it breaks, the run ends
    /// with the draws so far.
    pub fn watch(self, watch: impl FnMut(&[Progress]) -> ControlFlow<()> + 'a) -> Sampler<'a> {
        Sampler {
            watch: Box::new(watch),
            ..self
        }
    }

    /// Adds to the settings that a saved fit records, such as where its data
    /// came from.
    pub fn label(self, key: &'a str, value: impl ToString) -> Sampler<'a> {
        self.setting(key, value.to_string().into())
    }

    pub(crate) fn setting(mut self, key: &'a str, value: serde_json::Value) -> Sampler<'a> {
        self.labels.push((key, value));
        self
    }

    /// The least time that a chain of a saved fit works between checkpoints, in
    /// place of half a second. Zero makes one at every step, whatever that
    /// costs.
    pub fn checkpoint_every(self, checkpoint_interval: Duration) -> Sampler<'a> {
        Sampler {
            checkpoint_interval,
            ..self
        }
    }

    /// Keeps the draws in memory, or refuses at once if they won't fit.
    pub fn to_memory(mut self, target: &impl Source) -> Result<Fit, Error> {
        let started = Instant::now();
        let (layout, mut record) = self.prepare(target)?;
        self.require_draws(&layout)?;
        let mut recorders: Vec<_> = (0..self.settings.chains)
            .map(|_| Recorder::new(&layout, true, None))
            .collect();
        let run = self.run(target, &layout, &mut recorders, &mut record, started);
        run.error.map_or(Ok(()), Err)?;
        let draws = draws(&layout, recorders, &record);
        Ok(Fit {
            draws,
            record,
            reports: run.reports,
            threads: self.settings.threads,
        })
    }

    fn require_draws(&self, layout: &Layout) -> Result<(), Error> {
        let advice = "keep fewer variables or draws, or write them to a folder (`output` in Python and R, `to_folder` in Rust)";
        layout.require_draws(
            self.settings
                .draws
                .saturating_mul(self.settings.chains as u64),
            advice,
        )
    }

    /// Takes the chains to the draws that `record` plans, and has it say how
    /// that went.
    fn run(
        &mut self,
        target: &impl Source,
        layout: &Layout,
        recorders: &mut [Recorder],
        record: &mut Record,
        started: Instant,
    ) -> Run {
        let Settings {
            until_ess, threads, ..
        } = self.settings;
        let mut goal = Goal::new(resumption(record).draws, until_ess);
        let settings = Settings {
            draws: goal.draws,
            ..self.settings.clone()
        };
        let mut raise = |recorders: &[Recorder]| {
            let folder = recorders[0].file.as_ref().map(|file| file.folder);
            let rows = recorders.iter().map(|recorder| &recorder.rows[..]);
            let summary = match folder {
                Some(folder) => Summary::from_files(&[folder.path()], threads)?,
                None => Summary::from_rows(&layout.header, rows, threads),
            };
            let room = |more| {
                folder.map_or_else(
                    || layout.require_rows(more * recorders.len() as u64),
                    |_| Ok(()),
                )
            };
            let Some(draws) = goal.raise(&summary, room) else {
                return Ok(None);
            };
            // A run that resumes this one must next look at the draws where
            // this one would.
            resumption(record).draws = draws;
            folder.map_or(Ok(()), |folder| folder.write_record(record))?;
            Ok(Some(draws))
        };
        let extend = until_ess.map(|_| &mut raise as _);
        let mut run =
            ergode_sample::run_until(target, &settings, recorders, &mut self.watch, extend);
        let has_ended = run.error.is_none()
            && goal.is_final
            && run.reports.iter().all(|it| it.draws == goal.draws);
        for (report, file) in run
            .reports
            .iter_mut()
            .zip(recorders.iter().flat_map(|recorder| &recorder.file))
        {
            report.draws = report.draws.max(file.written.draws);
            resumption(record).spliced |= file.is_spliced && file.is_known;
        }
        conclude(record, &run.reports);
        let compile = record.seconds.compile + (started - self.created).as_secs_f64();
        let sample = record.seconds.sample + started.elapsed().as_secs_f64();
        record.complete = has_ended;
        record.seconds = Seconds {
            compile,
            sample,
            total: compile + sample,
        };
        record.notes.extend(goal.note());
        if self.settings.method == Method::Tempering
            && let Some(why) = target.target(0).and_then(|it| it.why_no_evidence())
        {
            let why = crate::conditionals::first_line(why);
            record
                .notes
                .push(format!("There is no log evidence, since {why}."));
        }
        if let Some(selection) = &layout.unsaved {
            for held in recorders
                .iter_mut()
                .flat_map(|recorder| &mut recorder.unsaved)
            {
                if has_ended {
                    held.remove_file()
                } else {
                    held.write()
                }
            }
            let chains: Vec<_> = recorders
                .iter()
                .flat_map(|recorder| &recorder.unsaved)
                .map(|held| &held.thinned)
                .collect();
            let draws = run.reports.iter().map(|report| report.draws).sum();
            selection.record(&chains, &layout.header, draws, threads, record);
        }
        run
    }

    /// The layout of the rows, and the record of a run that has yet to start.
    fn prepare(&mut self, target: &impl Source) -> Result<(Layout, Record), Error> {
        let layout = self.layout(target)?;
        let resumption = Some(self.resumption(target)?);
        let record = Record {
            resumption,
            ..self.record_with(&layout, json!(self.settings))
        };
        Ok((layout, record))
    }

    fn layout(&mut self, target: &impl Source) -> Result<Layout, Error> {
        self.settings.max_lanes = self.settings.max_lanes.min(isa()?.lanes());
        let plan = target.plan(&self.settings)?;
        require_room(target, &plan, self.settings.chains)?;
        Layout::new(target, plan, &self.settings, self.keep.as_deref())
    }

    fn resumption(&self, target: &impl Source) -> Result<Resumption, Error> {
        let inputs = target.target(0).map(|target| target.inputs());
        let inputs = crate::inputs::recorded(inputs.unwrap_or_default());
        Ok(Resumption {
            draws: self.settings.draws,
            engine: engine()?,
            inputs,
            ..Resumption::default()
        })
    }

    fn record_with(&self, layout: &Layout, mut settings: serde_json::Value) -> Record {
        settings["keep"] = json!(self.keep);
        for (key, value) in self.labels.iter() {
            settings[key] = value.clone();
        }
        let version = VERSION.into();
        let seed = self.settings.seed;
        let integers = layout.integers.clone();
        Record {
            format_version: FORMAT_VERSION,
            version,
            seed,
            settings,
            integers,
            labels: layout.header.labels.clone(),
            program: layout.program.clone(),
            ..Record::default()
        }
    }
}

/// What the last digits of any draws depend on.
pub(crate) fn engine() -> Result<String, Error> {
    // Routines and warm-up use the processor's widest vectors, whatever the
    // code is capped to.
    let best = ergode_jit::Isa::best();
    Ok(format!("{VERSION} {OS} {ARCH} {} of {best}", isa()?))
}

/// Refuses chains that won't fit in memory, which would otherwise end the
/// process.
fn require_room(target: &impl Source, plan: &Plan, chains: usize) -> Result<(), Error> {
    /// About how much a chain takes for each coordinate, and how much more it
    /// takes while it runs.
    const BYTES: [usize; 2] = [320, 480];
    let parameters: usize = plan
        .variables
        .iter()
        .filter(|it| !it.derived)
        .map(|it| it.size())
        .sum();
    let each = chains.min(ergode_sample::POOL) * BYTES[0] + BYTES[1];
    match ergode_compile::require_memory(parameters.saturating_mul(each)) {
        // A system of the user's own has no such vectors.
        Err(why) if target.target(0).is_some() => Err(Error::Usage(format!(
            "sampling {parameters} parameters {why}"
        ))),
        _ => Ok(()),
    }
}

fn resumption(record: &mut Record) -> &mut Resumption {
    record
        .resumption
        .as_mut()
        .expect("a run of chains can be resumed")
}

/// Has a record say what its chains did.
fn conclude(record: &mut Record, reports: &[Report]) {
    let Resumption { draws, spliced, .. } = *resumption(record);
    record.complete = reports.iter().all(|report| report.draws == draws);
    record.gradient_evaluations = reports
        .iter()
        .map(|report| report.gradient_evaluations)
        .sum();
    record.chains = reports.iter().map(|report| json!(report)).collect();
    // The problems and the notes say what they come to.
    for chain in record
        .chains
        .iter_mut()
        .filter_map(|chain| chain.as_object_mut())
    {
        chain.retain(|key, _| key != "defects");
    }
    record.notes = ergode_sample::notes(reports);
    record.notes.extend(crate::defects::note(reports));
    record.notes.extend(spliced.then(|| SPLICED.into()));
    record.problems = problems(reports);
}

/// What the chains of a run found wrong, for its verdict.
pub(crate) fn problems(reports: &[Report]) -> Vec<Problem> {
    let problem = |Doubt {
                       kind,
                       message,
                       advice,
                   }| {
        let kind = match kind {
            DoubtKind::Modes => ProblemKind::Modes,
            DoubtKind::RoundTrips => ProblemKind::RoundTrips,
            DoubtKind::Frozen => ProblemKind::Frozen,
        };
        Problem {
            kind,
            message,
            advice,
            variables: Vec::new(),
        }
    };
    let doubts = ergode_sample::doubts(reports).into_iter().map(problem);
    crate::defects::problems(reports)
        .into_iter()
        .chain(doubts)
        .collect()
}

impl Fit {
    /// Estimates, diagnostics and a verdict.
    pub fn summary(&self) -> Summary {
        self.draws.summary(self.threads)
    }
}

fn draws(layout: &Layout, recorders: Vec<Recorder>, record: &Record) -> Draws {
    Draws {
        header: layout.header_after(record),
        chains: recorders
            .into_iter()
            .map(|recorder| recorder.rows)
            .collect(),
    }
}
