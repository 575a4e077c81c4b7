//! The methods that sample a [`Target`](crate::Target): what each needs, what
//! it yields, and how it is made.

pub(crate) mod auto;
pub mod gibbs;
mod pcn;
mod random_walk;
mod riemannian;
mod sgld;
pub(crate) mod tempering;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::error::Error;
use crate::method::auto::Auto;
use crate::method::gibbs::{Gibbs, Mixed};
use crate::method::random_walk::random_walk;
use crate::method::riemannian::Riemannian;
use crate::method::sgld::Sgld;
use crate::method::tempering::Tempered;
use crate::probe::Probe;
use crate::report::{Event, Report, Statistic, Transition};
use crate::run::State;
use crate::settings::{Method, Metric, Settings};
use pcn::Pcn;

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

impl Settings {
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
