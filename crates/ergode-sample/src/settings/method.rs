//! The methods by name, and what each needs.

use serde::{Deserialize, Serialize};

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
