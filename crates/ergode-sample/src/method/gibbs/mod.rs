//! Gibbs sampling (Geman and Geman 1984): each variable in turn is drawn from
//! its distribution given the rest.
//!
//! A Stan program derives its own [`Conditionals`]. Any other target may give
//! some through [`Density::conditionals`](crate::Density::conditionals), and
//! otherwise has each coordinate slice sampled.

mod blocks;
mod conjugate;
mod contrast;
mod line;
mod mixed;
mod sweep;
mod switch;
mod update;
mod urns;
mod whole;

use serde::{Deserialize, Serialize};

pub use crate::error::Error;
pub use crate::probe::few_terms;
pub use crate::target::{
    Block, Conditionals, Domain, Integer, Member, Remainder, Sufficient, Urns,
};
pub(crate) use mixed::Mixed;
use sweep::Sweep;
use update::Phase;

use crate::math::random::Random;
use crate::method::Process;
use crate::method::auto::FrozenIntegers;
use crate::probe::Probe;
use crate::report::{Event, Report, Transition};
use crate::settings::Settings;

/// Unless a length is given, warm-up doubles from the first of these up to the
/// second while the log density rises.
const SHORTEST_WARMUP: u64 = 400;
const LONGEST_WARMUP: u64 = 6400;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Gibbs {
    sweep: Sweep,
    iterations: u64,
    warmup: u64,
    /// The log densities of warm-up, if its length is not given.
    trail: Option<Vec<f64>>,
    frozen: FrozenIntegers,
    /// What `auto` summed or integrated out, and why not the rest.
    reasons: Vec<String>,
}

impl Gibbs {
    /// Only the blocks that are `wanted` will be updated for the draws.
    pub fn new(
        settings: &Settings,
        index: usize,
        probe: &mut Probe,
        wanted: impl Fn(&Block) -> bool,
    ) -> Result<Gibbs, Error> {
        Ok(Gibbs {
            sweep: Sweep::new(settings, index, probe, wanted)?,
            iterations: 0,
            warmup: settings.warmup.unwrap_or(SHORTEST_WARMUP),
            trail: settings.warmup.is_none().then(Vec::new),
            frozen: FrozenIntegers::new(Random::new(settings.seed, index).branch()),
            reasons: Vec::new(),
        })
    }

    /// As `auto` uses it: with conjugate reals integrated out where that is
    /// possible, as in [`Sweep::collapse`].
    pub fn collapsed(mut self, probe: &mut Probe, draws_reals: bool) -> Gibbs {
        self.reasons = probe.target.summation_notes();
        self.reasons.extend(self.sweep.collapse(probe, draws_reals));
        self
    }

    /// Makes an iteration of warm-up if any is left, and says whether it did.
    fn warm_up(&mut self, probe: &mut Probe) -> Result<bool, Error> {
        if self.sweep.state.is_empty() {
            self.sweep.start(probe)?;
        }
        if self.iterations == self.warmup {
            return Ok(false);
        }
        self.sweep.run(probe, Phase::Warmup, |_| true)?;
        self.iterations += 1;
        if let Some(trail) = &mut self.trail {
            trail.push(probe.evaluate(&self.sweep.point, None)?);
            if self.iterations == self.warmup && self.warmup < LONGEST_WARMUP && is_rising(trail) {
                self.warmup *= 2;
            }
        }
        Ok(true)
    }
}

impl Process for Gibbs {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        if self.warm_up(probe)? {
            return Ok(Event::Warmup);
        }
        self.sweep.run(probe, Phase::Frozen, |_| true)?;
        self.frozen.follow(&self.sweep.point, probe)?;
        let log_density = probe.evaluate(&self.sweep.point, None)?;
        Ok(Event::Draw(Transition {
            log_density,
            acceptance: 1.0,
            ..Transition::default()
        }))
    }

    fn position(&self) -> &[f64] {
        &self.sweep.point
    }

    fn report(&self, report: &mut Report) {
        report.notes.extend_from_slice(&self.reasons);
        report.notes.push(format!("{}.", self.sweep.note));
        report.doubts.extend(self.frozen.doubt());
    }
}

/// A whole point whose density is finite, for chain number `index` of another
/// method.
pub(crate) fn starting_point(
    settings: &Settings,
    index: usize,
    probe: &mut Probe,
) -> Result<Vec<f64>, Error> {
    let mut sweep = Sweep::new(settings, index, probe, |_| false)?;
    sweep.start(probe)?;
    Ok(sweep.point)
}

/// Whether the last quarter lies above the one before, by more than its own
/// standard deviation.
fn is_rising(trail: &[f64]) -> bool {
    let (before, last) = trail[trail.len() / 2..].split_at(trail.len() / 4);
    let mean = |values: &[f64], f: &dyn Fn(f64) -> f64| {
        values.iter().map(|&x| f(x)).sum::<f64>() / values.len() as f64
    };
    let level = mean(last, &|x| x);
    level - mean(before, &|x| x) > mean(last, &|x| (x - level).powi(2)).sqrt()
}
