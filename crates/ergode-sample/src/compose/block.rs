//! A block of real numbers, moved by a [`Chain`] while the rest of the state is
//! held.

use rand::Rng;

use super::kernel::from_fn;
use super::replica::of_site;
use super::{Context, Kernel, Replica};
use crate::chain::Chain;
use crate::error::Error;
use crate::report::Event;
use crate::settings::Settings;
use crate::target::typical_cost;

/// A block tunes itself afresh once the temperature has changed by this factor.
const RETUNE: f64 = 2.0;

/// One iteration of the run's method (NUTS, unless the settings name another)
/// on unconstrained reals.
///
/// `select(state, site)` gives the block.
/// `conditional(state, context, gradient)` returns its log density given the
/// rest, up to a constant and at the context's temperature, and overwrites its
/// gradient.
pub fn block<S>(
    mut select: impl FnMut(&mut S, usize) -> &mut [f64] + Send,
    mut conditional: impl FnMut(&S, &Context, &mut [f64]) -> f64 + Send,
) -> impl Kernel<S> {
    let mut movers: Vec<Option<Mover>> = Vec::new();
    from_fn(move |replica| {
        let site = replica.context.site;
        let beta = replica.context.beta;
        let dimension = select(replica.change().0, site).len();
        if dimension == 0 {
            return Ok(());
        }
        let slot = of_site(&mut movers, &replica.context);
        let is_stale = |mover: &mut Mover| beta > RETUNE * mover.beta || mover.beta > RETUNE * beta;
        if let Some(stale) = slot.take_if(|mover| replica.adapting && is_stale(mover)) {
            replica.untuned_blocks -= usize::from(stale.is_tuning);
        }
        let mover = match slot {
            Some(mover) => mover,
            None => slot.insert(Mover::new(replica, dimension)?),
        };
        if dimension != mover.unused_gradient.len() {
            return Err(Error::Unsuitable(
                "a `block` can't change its length; `metropolis` can".into(),
            ));
        }

        mover.chain.move_to(select(replica.change().0, site));
        let mut is_first = true;
        let event = loop {
            let (point, gradient) = mover.chain.ask();
            let (state, context) = replica.change();
            select(state, site).copy_from_slice(point);
            let gradient = gradient.unwrap_or(&mut mover.unused_gradient);
            let log_density = conditional(state, context, gradient);
            if std::mem::take(&mut is_first) {
                context.check_beta_was_read("block")?;
                check_finite(log_density, gradient)?;
            }
            replica.gradient_evaluations += 1;
            match mover.chain.tell(log_density)? {
                Event::Pending => {}
                event => break event,
            }
        };
        select(replica.change().0, site).copy_from_slice(mover.chain.position());
        if let Event::Draw(transition) = event {
            replica.untuned_blocks -= usize::from(std::mem::take(&mut mover.is_tuning));
            replica.note_acceptance(transition.acceptance);
            replica.divergent |= transition.divergent;
        }
        Ok(())
    })
}

struct Mover {
    chain: Chain,
    /// The inverse temperature at which it began to tune.
    beta: f64,
    is_tuning: bool,
    /// Room for the gradient when the method doesn't want it.
    unused_gradient: Vec<f64>,
}

impl Mover {
    fn new<S>(replica: &mut Replica<S>, dimension: usize) -> Result<Mover, Error> {
        // A mixture may first reach a block after warm-up, when nothing may
        // adapt any more.
        let warmup = if replica.adapting {
            replica.settings.warmup
        } else {
            Some(0)
        };
        // The rest of `auto` needs a density that stays the same.
        let method =
            Some(replica.settings.method).filter(|&method| method != crate::settings::Method::Auto);
        let settings = Settings {
            seed: replica.context.random(),
            warmup,
            method: method.unwrap_or(crate::settings::Method::Nuts),
            ..replica.settings.clone()
        };
        let chain = Chain::new(&settings, 0, dimension, typical_cost(dimension))?;
        replica.untuned_blocks += 1;
        Ok(Mover {
            chain,
            beta: replica.context.beta,
            is_tuning: true,
            unused_gradient: vec![0.0; dimension],
        })
    }
}

fn check_finite(log_density: f64, gradient: &[f64]) -> Result<(), Error> {
    if log_density.is_finite() && gradient.iter().all(|slope| slope.is_finite()) {
        return Ok(());
    }
    Err(Error::Fatal(
        "a `block` has no finite log density and gradient at the current state".into(),
    ))
}
