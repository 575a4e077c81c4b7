//! What the runner needs of the thing that it samples.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

use crate::chain::Chain;
use crate::error::{Error, TargetError};
use crate::method::Process;
use crate::method::auto::Auto;
use crate::probe::Probe;
use crate::report::{Event, Report, Statistic};
use crate::settings::Settings;
use crate::target::{Density, Target, Variable};

/// Something that has chains. Every [`Target`] is one, by the method that the
/// settings name.
pub trait Source: Sync {
    /// The source that chain number `index` comes from, if this only adds to
    /// others. Each method that it leaves out is then passed on to that.
    fn wrapped(&self, index: usize) -> Option<&dyn Source>;

    /// Says what a run with these settings would yield, or why there can't be
    /// one.
    fn plan(&self, settings: &Settings) -> Result<Plan, Error>;

    /// Makes chain number `index`, from 0. Once `stop` is set, it may fail with
    /// [`Error::Stopped`].
    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error>;

    /// Goes on with a chain that is new, or was taken from one of its walks
    /// while [waiting](Walk::waiting).
    fn resume<'a>(
        &'a self,
        settings: &Settings,
        chain: Auto,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        let refusal = || Error::Unsuitable("this source has no chains that wait".into());
        self.wrapped(0)
            .ok_or_else(refusal)?
            .resume(settings, chain, stop)
    }

    /// The target of chain number `index` and a means of evaluating it, if it
    /// has one.
    fn target(&self, index: usize) -> Option<Evaluable<'_>> {
        self.wrapped(index)?.target(index)
    }

    /// As [`Target::inputs`].
    fn inputs(&self) -> Vec<(String, u64)> {
        self.wrapped(0).map(Source::inputs).unwrap_or_default()
    }

    /// Each thread of a run does all its work inside one call of this, so a
    /// source can prepare the thread.
    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        match self.wrapped(0) {
            Some(source) => source.host(stop, work),
            None => work(),
        }
    }
}

/// A target, and one thread's means of evaluating it.
pub type Evaluable<'a> = (&'a dyn Target, Box<dyn Density + 'a>);

/// [`Source::target`], for what can't do without it.
pub fn target_of(source: &dyn Source, index: usize) -> Result<Evaluable<'_>, Error> {
    let refusal = || {
        Error::Unsuitable(
            "this has no log density of real vectors, so it can only be sampled".into(),
        )
    };
    source.target(index).ok_or_else(refusal)
}

/// The shape of a run's draws.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub statistics: &'static [Statistic],
    pub variables: Vec<Variable>,
    /// Whether the target has [integer coordinates](Target::integers).
    pub has_integers: bool,
    /// Why the draws won't have quite the target's distribution, if they won't.
    pub bias: Option<&'static str>,
}

/// One chain of a [`Source`].
pub trait Walk: Send {
    /// The walk that this only adds to, if there is one. Each method that it
    /// leaves out is then passed on to that.
    fn wrapped(&mut self) -> Option<&mut dyn Walk>;

    /// Makes an iteration, or a part of one.
    fn advance(&mut self) -> Result<Event, Error>;

    /// Writes the latest draw, as
    /// [`Density::write_draw`](crate::Density::write_draw) does.
    fn write_draw(&mut self, key: u64, row: &mut [f64])
    -> Result<Option<TargetError>, TargetError>;

    /// Adds what the runner can't count for itself.
    fn report(&mut self, report: &mut Report);

    /// The chain, if it is nothing more than one.
    fn chain(&mut self) -> Option<&Chain> {
        self.wrapped()?.chain()
    }

    /// Its chain, if that must [meet](Auto::meet) the others before it goes on.
    fn waiting(&mut self) -> Option<&mut Auto> {
        self.wrapped()?.waiting()
    }

    /// The state of its method, if a new density of its target could go on from
    /// that exactly.
    fn state(&mut self) -> Option<&dyn State> {
        self.wrapped()?.state()
    }
}

/// What can be saved as bytes, which only the same version is sure to read.
pub trait State {
    fn size(&self) -> usize;

    fn appended_to(&self, bytes: Vec<u8>) -> Vec<u8>;
}

impl<T: Serialize> State for T {
    fn size(&self) -> usize {
        postcard::serialize_with_flavor(self, postcard::ser_flavors::Size::default())
            .expect("it has a size")
    }

    fn appended_to(&self, bytes: Vec<u8>) -> Vec<u8> {
        postcard::to_extend(self, bytes).expect("it is serialisable")
    }
}

/// The walk of chain number `index` whose [state](Walk::state) was saved after
/// it had made these evaluations.
pub(crate) fn restore<'a>(
    (source, settings): (&'a dyn Source, &Settings),
    index: usize,
    (state, evaluations): (&[u8], [u64; 2]),
    stop: &'a AtomicBool,
) -> Result<Box<dyn Walk + 'a>, Error> {
    let mut walk = OnTarget::new(
        Probe::of(source, index, stop)?,
        settings,
        index,
        Some(state),
    )?;
    [
        walk.probe.gradient_evaluations,
        walk.probe.density_evaluations,
    ] = evaluations;
    Ok(Box::new(walk))
}

impl<T: Target> Source for T {
    fn wrapped(&self, _: usize) -> Option<&dyn Source> {
        None
    }

    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        Target::host(self, stop, work);
    }

    fn inputs(&self) -> Vec<(String, u64)> {
        Target::inputs(self)
    }

    fn target(&self, _: usize) -> Option<Evaluable<'_>> {
        Some((self, Box::new(self.density())))
    }

    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        settings.validate(self.dimension())?;
        let stop = AtomicBool::new(false);
        let mut probe = Probe::new(self, &stop);
        let settings = settings.resolved(&mut probe)?;
        let statistics = if probe.dimension() == 0 {
            Statistic::BASIC
        } else {
            settings.statistics()
        };
        let (has_integers, bias) = (!self.integers().is_empty(), settings.method.bias());
        Ok(Plan {
            statistics,
            variables: self.variables(),
            has_integers,
            bias,
        })
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        Ok(Box::new(OnTarget::new(
            Probe::new(self, stop),
            settings,
            index,
            None,
        )?))
    }

    fn resume<'a>(
        &'a self,
        settings: &Settings,
        chain: Auto,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        let mut probe = Probe::new(self, stop);
        probe.use_threads(settings.threads_per_chain());
        settings.prepare(&mut probe);
        Ok(Box::new(OnTarget {
            process: Box::new(chain),
            probe,
        }))
    }
}

struct OnTarget<'a> {
    process: Box<dyn Process>,
    probe: Probe<'a>,
}

impl<'a> OnTarget<'a> {
    fn new(
        mut probe: Probe<'a>,
        settings: &Settings,
        index: usize,
        saved: Option<&[u8]>,
    ) -> Result<Self, Error> {
        probe.use_threads(settings.threads_per_chain());
        let process = settings.process(index, &mut probe, saved)?;
        Ok(OnTarget { process, probe })
    }
}

impl Walk for OnTarget<'_> {
    fn wrapped(&mut self) -> Option<&mut dyn Walk> {
        None
    }

    fn advance(&mut self) -> Result<Event, Error> {
        self.process.advance(&mut self.probe)
    }

    fn write_draw(
        &mut self,
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        self.probe.write_draw(self.process.position(), key, row)
    }

    fn report(&mut self, report: &mut Report) {
        report.gradient_evaluations = self.probe.gradient_evaluations;
        report.density_evaluations = self.probe.density_evaluations;
        report.defects = self.probe.density.defects();
        self.process.report(report);
        let summed = |terms| {
            format!(
                "The integers were summed out, over {terms} sets of values, and then drawn given the rest."
            )
        };
        if let Some(terms) = self.probe.summed_terms() {
            report.notes.push(summed(terms));
            // A term of the sum that is impossible rejects nothing.
            report.defects.rejections = 0;
            report.defects.causes.clear();
        }
    }

    fn chain(&mut self) -> Option<&Chain> {
        self.process.chain()
    }

    fn waiting(&mut self) -> Option<&mut Auto> {
        self.process.waiting()
    }

    fn state(&mut self) -> Option<&dyn State> {
        (!self.probe.density.has_learnt()).then_some(&*self.process)
    }
}
