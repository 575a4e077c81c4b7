//! Metropolis-Hastings with the user's proposal (Hastings 1970).

use rand::Rng;

use super::kernel::from_fn;
use super::replica::Parts;
use super::{Context, Kernel, Replica};
use crate::error::Error;

/// Between the best rates for one dimension (0.44) and for many (0.23), and
/// nearly as good as either.
const TARGET_ACCEPTANCE: f64 = 0.35;
/// Tuning stays this quick, to follow a temperature that keeps changing.
const LEAST_GAIN: f64 = 0.01;
/// A proposal that ignores the scale would drive it to zero or infinity.
const MAX_SCALE: f64 = 1e30;
/// So many accepted local moves are checked against the whole log density, and
/// after that a dwindling few.
const AUDITS: u64 = 32;

/// Metropolis-Hastings on the whole log density.
///
/// `propose` changes a copy of the state, and returns log q(old | new) - log
/// q(new | old), which is 0 if it is symmetric.
pub fn metropolis<S: Clone + Send>(
    mut propose: impl FnMut(&mut S, &mut Context) -> f64 + Send,
) -> impl Kernel<S> {
    let mut judge = Judge::new();
    let mut spare = None::<S>;
    from_fn(move |replica: &mut Replica<S>| {
        let (state, context) = judge.prepare(replica);
        let proposed = spare.get_or_insert_with(|| state.clone());
        proposed.clone_from(state);
        let log_hastings = propose(proposed, context);
        let parts = replica.weigh(proposed);
        let log_ratio = parts.at(replica.context.beta) - replica.log_density() + log_hastings;
        if judge.accepts(log_ratio, replica) {
            replica.take(proposed, parts);
        }
        Ok(())
    })
}

/// A change that [`local_metropolis`] may make, and what it would do to the log
/// density.
pub struct Proposal<C> {
    pub change: C,
    /// The new [`log_density`](super::System::log_density) minus the old,
    /// whatever the temperature.
    pub difference: f64,
    /// The same for [`log_reference`](super::System::log_reference).
    pub reference_difference: f64,
    /// log q(old | new) - log q(new | old).
    pub log_hastings: f64,
}

impl<C> Proposal<C> {
    /// A symmetric proposal that leaves the reference as it is.
    pub fn new(change: C, difference: f64) -> Proposal<C> {
        Proposal {
            change,
            difference,
            reference_difference: 0.0,
            log_hastings: 0.0,
        }
    }
}

/// Metropolis-Hastings that costs only what a move touches: `propose` works out
/// the difference that a change would make, and `apply` makes one that is
/// accepted. A wrong difference ends the run, if a spot check finds it.
pub fn local_metropolis<S, C>(
    mut propose: impl FnMut(&S, &mut Context) -> Proposal<C> + Send,
    mut apply: impl FnMut(&mut S, C) + Send,
) -> impl Kernel<S> {
    let mut judge = Judge::new();
    let mut accepted = 0_u64;
    from_fn(move |replica| {
        let (state, context) = judge.prepare(replica);
        let Proposal {
            change,
            difference,
            reference_difference,
            log_hastings,
        } = propose(state, context);
        let claimed = Parts {
            reference: reference_difference,
            tempered: difference,
        };
        if !judge.accepts(claimed.at(replica.context.beta) + log_hastings, replica) {
            return Ok(());
        }
        accepted += 1;
        let before = (accepted <= AUDITS || accepted.is_power_of_two()).then(|| replica.parts());
        apply(replica.change().0, change);
        before.map_or(Ok(()), |before| audit(claimed, before, replica.parts()))
    })
}

#[cold]
fn audit(claimed: Parts, before: Parts, after: Parts) -> Result<(), Error> {
    for (name, claimed, before, after) in [
        (
            "log_reference",
            claimed.reference,
            before.reference,
            after.reference,
        ),
        (
            "log_density",
            claimed.tempered,
            before.tempered,
            after.tempered,
        ),
    ] {
        let actual = after - before;
        if !actual.is_finite()
            || (actual - claimed).abs() > 1e-6 * (1.0 + before.abs() + after.abs())
        {
            let problem =
                format!("a proposal said that `{name}` would change by {claimed}, not {actual}");
            return Err(Error::Fatal(
                format!("{problem}; check the difference that it works out").into(),
            ));
        }
    }
    Ok(())
}

/// The accept-or-reject test, and the scale that its outcomes tune.
struct Judge {
    scale: f64,
    trials: f64,
}

impl Judge {
    fn new() -> Judge {
        Judge {
            scale: 1.0,
            trials: 0.0,
        }
    }

    #[inline]
    fn prepare<'r, S>(&self, replica: &'r mut Replica<S>) -> (&'r S, &'r mut Context) {
        replica.context.scale = self.scale;
        replica.look()
    }

    #[inline]
    fn accepts<S>(&mut self, log_ratio: f64, replica: &mut Replica<S>) -> bool {
        // `max` turns NaN into a rejection.
        let probability = if log_ratio >= 0.0 {
            1.0
        } else {
            log_ratio.exp().max(0.0)
        };
        replica.note_acceptance(probability);
        if replica.adapting {
            self.trials += 1.0;
            let gain = self.trials.sqrt().recip().max(LEAST_GAIN);
            let scale = self.scale * (1.0 + gain * (probability - TARGET_ACCEPTANCE));
            self.scale = scale.clamp(MAX_SCALE.recip(), MAX_SCALE);
        }
        probability == 1.0 || replica.context.random::<f64>() < probability
    }
}
