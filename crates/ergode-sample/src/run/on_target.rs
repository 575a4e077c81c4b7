//! Every target as a [`Source`].

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{Origin, Plan, Source, Walk};
use crate::error::{Error, TargetError};
use crate::method::State;
use crate::probe::Probe;
use crate::report::{Event, Report, Statistic};
use crate::settings::Settings;
use crate::target::{AnyTarget, Target, Variable};

impl<T: Target> Source for T {
    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        plan(self, settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        origin: Origin,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        OnTarget::walk(Probe::new(self, stop), settings, index, origin)
    }

    fn target(&self, _: usize) -> Option<&dyn AnyTarget> {
        Some(self)
    }

    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        Target::host(self, stop, work);
    }
}

fn plan(target: &dyn AnyTarget, settings: &Settings) -> Result<Plan, Error> {
    settings.validate(target.dimension())?;
    let stop = AtomicBool::new(false);
    let mut probe = Probe::new(target, &stop);
    let settings = settings.resolved(&mut probe)?;
    let statistics = match probe.dimension() {
        0 => Statistic::BASIC,
        _ => settings.statistics(),
    };
    let variables = target.variables();
    let is_summed = |it: &&Variable| it.integer && !it.derived && probe.summed_terms().is_some();
    Ok(Plan {
        statistics,
        summed: variables
            .iter()
            .filter(is_summed)
            .map(|it| it.name.clone())
            .collect(),
        variables,
        has_integers: !target.integers().is_empty(),
        bias: settings.method.bias(),
    })
}

struct OnTarget<'a> {
    state: State,
    probe: Probe<'a>,
}

impl<'a> OnTarget<'a> {
    fn walk(
        mut probe: Probe<'a>,
        settings: &Settings,
        index: usize,
        origin: Origin,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        probe.use_threads(settings.threads_per_chain());
        let state = match origin {
            Origin::New(tuning) => State::new(settings, index, &tuning, &mut probe)?,
            Origin::Saved(state) => {
                settings.prepare(&mut probe);
                state
            }
        };
        Ok(Box::new(OnTarget { state, probe }))
    }
}

impl Walk for OnTarget<'_> {
    fn advance(&mut self) -> Result<Event, Error> {
        self.state.process().advance(&mut self.probe)
    }

    fn write_draw(
        &mut self,
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        self.probe
            .write_draw(self.state.process().position(), key, row)
    }

    fn report(&mut self, report: &mut Report) {
        report.gradient_evaluations += self.probe.gradient_evaluations;
        report.density_evaluations += self.probe.density_evaluations;
        report.defects = self.probe.density.defects();
        self.state.process().report(report);
        if let Some(terms) = self.probe.summed_terms() {
            if self.probe.is_marginal() {
                report.notes.extend(self.probe.target.summation_notes());
            } else {
                report.notes.push(format!(
                    "The integers were summed out, over {terms} sets of values, and then drawn given the rest."
                ));
            }
            // A term of the sum that is impossible rejects nothing.
            report.defects.rejections = 0;
            report.defects.causes.clear();
        }
    }

    fn state(&mut self) -> Option<&mut State> {
        Some(&mut self.state)
    }

    fn has_learnt(&self) -> bool {
        self.probe.density.has_learnt()
    }
}
