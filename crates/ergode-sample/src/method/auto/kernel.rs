//! The sampler that `auto` uses within one mode.

use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::error::Error;
use crate::map::{Map, Transport};
use crate::math::random::Random;
use crate::method::Process;
use crate::method::pcn::Pcn;
use crate::probe::Probe;
use crate::report::{Event, Report, Transition};
use crate::settings::policy::search::STEP_TUNING;
use crate::settings::{Metric, Settings};

/// Once it is tuned, its draws are reversible with respect to the whole target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum LocalKernel {
    Gradient(Box<Chain>),
    NoGradient(Box<Pcn>),
}

impl LocalKernel {
    /// One that warms up from `point`, and sets out with this map.
    pub fn warming_up(
        settings: &Settings,
        point: &[f64],
        map: &Map,
        probe: &mut Probe,
    ) -> Result<LocalKernel, Error> {
        let settings = Settings {
            warmup: None,
            ..settings.clone()
        };
        if probe.has_gradient() {
            return LocalKernel::with_gradient(&settings, point, map, probe);
        }
        Ok(LocalKernel::NoGradient(Box::new(Pcn::starting_at(
            &settings, point, probe,
        )?)))
    }

    /// One that keeps this map, and tunes only its step.
    pub fn keeping(
        settings: &Settings,
        point: &[f64],
        transport: &Transport,
        probe: &mut Probe,
    ) -> Result<LocalKernel, Error> {
        if probe.has_gradient() {
            let settings = Settings {
                warmup: Some(STEP_TUNING),
                metric: Metric::Unit,
                ..settings.clone()
            };
            return LocalKernel::with_gradient(&settings, point, transport.map(), probe);
        }
        let mut pcn = Pcn::around(settings, transport.map());
        pcn.move_to(point, probe.evaluate(point, None)?);
        Ok(LocalKernel::NoGradient(Box::new(pcn)))
    }

    fn with_gradient(
        settings: &Settings,
        point: &[f64],
        map: &Map,
        probe: &Probe,
    ) -> Result<LocalKernel, Error> {
        let mut chain = Chain::new(settings, 0, point.len(), probe.cost())?.with_map(map.clone());
        chain.move_to(point);
        Ok(LocalKernel::Gradient(Box::new(chain)))
    }

    #[inline]
    pub fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        match self {
            LocalKernel::Gradient(chain) => probe.drive(chain),
            LocalKernel::NoGradient(pcn) => pcn.advance(probe),
        }
    }

    /// The next draw of one that is tuned.
    pub fn draw(&mut self, probe: &mut Probe) -> Result<Transition, Error> {
        loop {
            if let Event::Draw(transition) = self.advance(probe)? {
                return Ok(transition);
            }
        }
    }

    #[inline]
    pub fn position(&self) -> &[f64] {
        match self {
            LocalKernel::Gradient(chain) => chain.position(),
            LocalKernel::NoGradient(pcn) => pcn.position(),
        }
    }

    /// The log density where the latest iteration ended.
    pub fn log_density(&self) -> f64 {
        match self {
            LocalKernel::Gradient(chain) => chain.log_density(),
            LocalKernel::NoGradient(pcn) => pcn.log_density(),
        }
    }

    pub fn is_tuned(&self) -> bool {
        match self {
            LocalKernel::Gradient(chain) => chain.is_tuned(),
            LocalKernel::NoGradient(pcn) => pcn.is_tuned(),
        }
    }

    pub fn has_frozen_map(&self) -> bool {
        match self {
            LocalKernel::Gradient(chain) => chain.has_frozen_map(),
            LocalKernel::NoGradient(pcn) => pcn.has_frozen_map(),
        }
    }

    pub fn map(&self) -> Map {
        match self {
            LocalKernel::Gradient(chain) => chain.map().clone(),
            LocalKernel::NoGradient(pcn) => pcn.map(),
        }
    }

    /// About how many times a draw evaluates the target.
    pub fn evaluations_per_draw(&self) -> f64 {
        match self {
            LocalKernel::Gradient(chain) => chain.steps_per_draw(),
            LocalKernel::NoGradient(pcn) => pcn.steps_per_draw(),
        }
    }

    pub fn move_to(&mut self, point: &[f64], log_density: f64) {
        match self {
            LocalKernel::Gradient(chain) => chain.move_to(point),
            LocalKernel::NoGradient(pcn) => pcn.move_to(point, log_density),
        }
    }

    /// A copy with a stream of its own. It must be moved before it goes on.
    pub fn copied(&self, random: &mut Random) -> LocalKernel {
        let mut copy = self.clone();
        *copy.random() = random.branch();
        copy
    }

    pub fn random(&mut self) -> &mut Random {
        match self {
            LocalKernel::Gradient(chain) => chain.random(),
            LocalKernel::NoGradient(pcn) => pcn.random(),
        }
    }

    /// Stops it from relying on the tails being normal.
    pub fn distrust_tails(&mut self) {
        if let LocalKernel::Gradient(chain) = self {
            chain.distrust_tails();
        }
    }

    pub fn chain(&self) -> Option<&Chain> {
        match self {
            LocalKernel::Gradient(chain) => Some(chain),
            LocalKernel::NoGradient(_) => None,
        }
    }

    pub fn chain_mut(&mut self) -> Option<&mut Chain> {
        match self {
            LocalKernel::Gradient(chain) => Some(chain),
            LocalKernel::NoGradient(_) => None,
        }
    }

    pub fn report(&self, report: &mut Report) {
        match self {
            LocalKernel::Gradient(chain) => chain.report(report),
            LocalKernel::NoGradient(pcn) => pcn.report(report),
        }
    }
}
