//! Kernels, and the ways to put them together. Each way leaves invariant
//! whatever its parts do.

use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use super::Replica;
use crate::error::Error;

/// A random move that leaves a replica's distribution as it is.
pub trait Kernel<S>: Send {
    fn step(&mut self, replica: &mut Replica<S>) -> Result<(), Error>;

    /// A cycle: this kernel, and then the next.
    fn then(mut self, mut next: impl Kernel<S>) -> impl Kernel<S>
    where
        Self: Sized,
    {
        from_fn(move |replica| self.step(replica).and_then(|()| next.step(replica)))
    }

    /// This kernel at each [`site`](super::Context::site) in turn. One that
    /// ignores the site is simply repeated.
    fn sweep(mut self, sites: usize) -> impl Kernel<S>
    where
        Self: Sized,
    {
        from_fn(move |replica| {
            let outer = replica.context.site;
            for site in 0..sites {
                replica.context.site = site;
                self.step(replica)?;
            }
            replica.context.site = outer;
            Ok(())
        })
    }

    /// Hides the kernel's type, for a [`mixture`] or a choice made at run time.
    fn boxed<'a>(self) -> Box<dyn Kernel<S> + 'a>
    where
        Self: Sized + 'a,
    {
        Box::new(self)
    }
}

impl<S> Kernel<S> for Box<dyn Kernel<S> + '_> {
    fn step(&mut self, replica: &mut Replica<S>) -> Result<(), Error> {
        (**self).step(replica)
    }
}

/// One of the kernels at each step, chosen in proportion to its weight.
pub fn mixture<S>(mut kernels: Vec<(f64, impl Kernel<S>)>) -> impl Kernel<S> {
    let weights = || kernels.iter().map(|&(weight, _)| weight);
    let choice = weights()
        .sum::<f64>()
        .is_finite()
        .then(|| WeightedIndex::new(weights()).ok())
        .flatten();
    from_fn(move |replica| {
        let rule = "a mixture's weights must be finite and not negative, and one must be positive";
        let chosen = choice
            .as_ref()
            .ok_or_else(|| Error::Settings(rule.into()))?
            .sample(&mut replica.context);
        kernels[chosen].1.step(replica)
    })
}

pub(super) fn from_fn<S>(
    step: impl FnMut(&mut Replica<S>) -> Result<(), Error> + Send,
) -> impl Kernel<S> {
    Function(step)
}

struct Function<F>(F);

impl<S, F: FnMut(&mut Replica<S>) -> Result<(), Error> + Send> Kernel<S> for Function<F> {
    #[inline]
    fn step(&mut self, replica: &mut Replica<S>) -> Result<(), Error> {
        self.0(replica)
    }
}
