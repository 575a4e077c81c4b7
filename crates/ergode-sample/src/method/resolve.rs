//! Decides what a method comes to on a given target, or why it can't serve it.

use super::gibbs::Mixed;
use super::pcn;
use crate::error::Error;
use crate::probe::Probe;
use crate::report::Statistic;
use crate::settings::{Method, Metric, Settings};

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
}
