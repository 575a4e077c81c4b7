//! The methods that sample a [`Target`](crate::Target): what each needs, what
//! it yields, and how it is made.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::gibbs::{Gibbs, Mixed};
use crate::groping::random_walk;
use crate::pcn::{self, Pcn};
use crate::probe::Probe;
use crate::riemannian::Riemannian;
use crate::sgld::Sgld;
use crate::tempering::Tempered;
use crate::{Auto, Chain, Error, Event, Metric, Report, Settings, State, Statistic, Transition};

/// The sampling algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The best method known for the target.
    Auto,
    /// The No-U-Turn sampler.
    Nuts,
    /// Hamiltonian Monte Carlo, with a fixed or jittered number of steps.
    Hmc,
    /// Hamiltonian Monte Carlo with a metric that follows the curvature.
    Riemannian,
    /// The Metropolis-adjusted Langevin algorithm.
    Mala,
    /// The unadjusted Langevin algorithm, which is biased.
    Ula,
    /// Stochastic gradient Langevin dynamics, on minibatches, which is biased.
    Sgld,
    /// Metropolis with normal proposals. It needs no gradient.
    RandomWalk,
    /// Crank-Nicolson steps about a fitted Student distribution, several to a
    /// draw. It needs no gradient.
    Pcn,
    /// Parallel tempering around [`Settings::kernel`], for targets with several
    /// modes.
    Tempering,
    /// Draws each variable given the rest: exactly where it can, and otherwise
    /// by slice sampling.
    Gibbs,
}

/// A method at work on one chain. All its state is its own, and the target is
/// reached through the probe.
pub(crate) trait Process: State + Send {
    /// Makes an iteration, or a part of one.
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error>;

    /// The latest draw.
    fn position(&self) -> &[f64];

    /// Adds what the runner and the probe can't count.
    fn report(&self, _report: &mut Report) {}

    /// The chain, if it is nothing more than one.
    fn chain(&self) -> Option<&Chain> {
        None
    }

    /// Its chain, if that must meet the others before it goes on.
    fn waiting(&mut self) -> Option<&mut Auto> {
        None
    }
}

impl Method {
    /// Each method under the name that users give it.
    pub const NAMES: &[(&str, Method)] = &[
        ("auto", Method::Auto),
        ("nuts", Method::Nuts),
        ("hmc", Method::Hmc),
        ("riemannian", Method::Riemannian),
        ("mala", Method::Mala),
        ("ula", Method::Ula),
        ("sgld", Method::Sgld),
        ("random-walk", Method::RandomWalk),
        ("pcn", Method::Pcn),
        ("tempering", Method::Tempering),
        ("gibbs", Method::Gibbs),
    ];

    pub fn name(self) -> &'static str {
        Method::NAMES
            .iter()
            .find(|(_, method)| *method == self)
            .expect("every method is named")
            .0
    }

    pub(crate) fn uses_gradient(self) -> bool {
        !matches!(self, Method::RandomWalk | Method::Pcn | Method::Gibbs)
    }

    /// Whether it can move a replica of tempering, or a block of a system.
    pub(crate) fn is_kernel(self) -> bool {
        matches!(
            self,
            Method::Auto | Method::Nuts | Method::Hmc | Method::Mala | Method::RandomWalk
        )
    }

    pub(crate) fn takes_one_step(self) -> bool {
        self.is_langevin() || self == Method::RandomWalk
    }

    pub(crate) fn is_langevin(self) -> bool {
        matches!(self, Method::Mala | Method::Ula | Method::Sgld)
    }

    /// About how many iterations it takes to move as far as one trajectory
    /// does.
    pub(crate) fn stride(self, dimension: usize) -> u64 {
        match self {
            Method::RandomWalk => (5 * dimension as u64).clamp(10, 300),
            Method::Mala | Method::Ula => (3.0 * (dimension as f64).cbrt()) as u64,
            _ => 1,
        }
    }

    /// The step size as users know it, given the leapfrog step that carries it
    /// out.
    pub(crate) fn step_size(self, leapfrog: f64) -> f64 {
        if self.is_langevin() {
            leapfrog * leapfrog
        } else {
            leapfrog
        }
    }

    pub(crate) fn bias(self) -> Option<&'static str> {
        match self {
            Method::Ula => Some("ULA accepts every step, so its error grows with the step size"),
            Method::Sgld => Some(
                "SGLD accepts every step, so its error grows with the step size and the noise of a batch",
            ),
            _ => None,
        }
    }
}

impl Settings {
    /// Whether `auto` may choose its kernels and look for modes, or is to be
    /// plain NUTS.
    pub(crate) fn is_automatic(&self) -> bool {
        self.method == Method::Auto && self.step_size.is_none() && self.warmup != Some(0)
    }

    /// Takes the target's integers out of a probe's points, if the method deals
    /// with them that way.
    pub(crate) fn prepare(&self, probe: &mut Probe) {
        if probe.has_integers() && (self.is_automatic() || self.method == Method::Tempering) {
            probe.sum_out_integers();
        }
        if probe.has_integers() && self.method == Method::Tempering {
            probe.hold_integers(&[]);
        }
    }

    /// The settings with `auto` decided, if their method can serve the target.
    pub(crate) fn resolved(&self, probe: &mut Probe) -> Result<Settings, Error> {
        self.prepare(probe);
        let has_integers = probe.has_integers();
        if has_integers && !matches!(self.method, Method::Auto | Method::Gibbs) {
            let name = self.method.name();
            return Err(Error::Unsuitable(format!(
                "`{name}` can't move integer parameters; `auto`, `gibbs` and `tempering` can"
            )));
        }
        if self.method == Method::Tempering {
            let kernel = Settings {
                method: self.kernel,
                ..self.clone()
            }
            .resolved(probe)?
            .method;
            let kernel = match kernel {
                Method::Auto => Method::Nuts,
                Method::Pcn => Method::RandomWalk,
                kernel => kernel,
            };
            return Ok(Settings {
                kernel,
                ..self.clone()
            });
        }
        let has_gradient = probe.density.has_gradient();
        let is_small = probe.dimension() <= pcn::MOST_DIMENSIONS;
        let tunes =
            self.step_size.is_none() && self.warmup != Some(0) && self.metric == Metric::Auto;
        let method = match self.method {
            Method::Auto if has_integers && (!has_gradient || !Mixed::pays(probe)) => Method::Gibbs,
            Method::Auto if !has_gradient && is_small && tunes => Method::Pcn,
            Method::Auto if !has_gradient => Method::RandomWalk,
            Method::Pcn if !is_small => {
                let most = pcn::MOST_DIMENSIONS;
                return Err(Error::Unsuitable(format!(
                    "`pcn` serves at most {most} parameters; `random-walk` has no limit"
                )));
            }
            method => method,
        };
        if method.uses_gradient() && !has_gradient {
            return Err(Error::Unsuitable(format!(
                "`{}` needs a gradient, which the target doesn't have; `random-walk` needs none",
                method.name()
            )));
        }
        Ok(Settings {
            method,
            ..self.clone()
        })
    }

    pub(crate) fn statistics(&self) -> &'static [Statistic] {
        match self.method {
            Method::Auto | Method::Nuts => Statistic::TREE,
            Method::Hmc | Method::Riemannian => Statistic::TRAJECTORY,
            Method::Sgld | Method::Pcn => Statistic::STEPS,
            Method::Mala | Method::Ula | Method::RandomWalk => Statistic::STEP,
            Method::Tempering => Settings {
                method: self.kernel,
                ..self.clone()
            }
            .statistics(),
            Method::Gibbs => Statistic::BASIC,
        }
    }

    /// Chain number `index`, from 0: new, or as its [`State`] was `saved`.
    pub(crate) fn process(
        &self,
        index: usize,
        probe: &mut Probe,
        saved: Option<&[u8]>,
    ) -> Result<Box<dyn Process>, Error> {
        let settings = &self.resolved(probe)?;
        let (dimension, cost) = (probe.dimension(), probe.cost());
        match settings.method {
            _ if dimension == 0 && probe.held_integers().is_empty() => made(saved, || Ok(Still)),
            Method::Tempering => made(saved, || Tempered::new(settings, index, probe)),
            Method::Riemannian => made(saved, || Riemannian::new(settings, index, probe)),
            Method::Sgld => made(saved, || Sgld::new(settings, index, probe)),
            Method::Pcn if self.method == Method::Auto => made(saved, || {
                Ok(Auto::without_gradient(
                    Pcn::new(settings, index, probe)?,
                    settings,
                    cost,
                ))
            }),
            Method::Pcn => made(saved, || Pcn::new(settings, index, probe)),
            Method::RandomWalk => made(saved, || random_walk(settings, None, index, probe)),
            Method::Gibbs => made(saved, || Gibbs::new(settings, index, probe, |_| true)),
            Method::Auto if probe.has_integers() => {
                made(saved, || Mixed::new(settings, index, probe))
            }
            Method::Auto | Method::Nuts | Method::Hmc | Method::Mala | Method::Ula => {
                made(saved, || {
                    Ok(Auto::new(
                        Chain::new(settings, index, dimension, cost)?,
                        settings,
                    ))
                })
            }
        }
    }
}

fn made<P: Process + DeserializeOwned + 'static>(
    saved: Option<&[u8]>,
    new: impl FnOnce() -> Result<P, Error>,
) -> Result<Box<dyn Process>, Error> {
    Ok(Box::new(match saved.map(postcard::take_from_bytes) {
        None => new()?,
        Some(Ok((process, []))) => process,
        Some(_) => return Err(Error::Fatal("a chain's saved state can't be read".into())),
    }))
}

impl Process for Chain {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        probe.drive(self)
    }

    fn position(&self) -> &[f64] {
        Chain::position(self)
    }

    fn report(&self, report: &mut Report) {
        (report.tuning, report.choice) = (Some(self.tuning()), self.choice());
    }

    fn chain(&self) -> Option<&Chain> {
        Some(self)
    }
}

/// The chain of a target with no parameters, whose draws are all derived.
#[derive(Serialize, Deserialize)]
struct Still;

impl Process for Still {
    fn advance(&mut self, _: &mut Probe) -> Result<Event, Error> {
        Ok(Event::Draw(Transition::default()))
    }

    fn position(&self) -> &[f64] {
        &[]
    }
}
