//! Updates of a part of the state from its conditional: exactly, or by slice
//! sampling.

use super::kernel::from_fn;
use super::replica::of_site;
use super::{Context, Kernel, Replica};
use crate::error::Error;
use crate::kernel::slice::Slice;

/// A Gibbs update: `draw` replaces a site or a block by a draw from its
/// conditional, at the context's temperature.
pub fn gibbs<S>(mut draw: impl FnMut(&mut S, &mut Context) + Send) -> impl Kernel<S> {
    from_fn(move |replica| {
        let (state, context) = replica.change();
        draw(state, context);
        context.check_beta_was_read("gibbs")
    })
}

/// A slice update of the real number that `select(state, site)` gives, on the
/// whole log density.
pub fn slice<S>(select: impl FnMut(&mut S, usize) -> &mut f64 + Send) -> impl Kernel<S> {
    slice_on(select, |replica| Ok(replica.log_density()))
}

/// The same, at the cost of `conditional`: the terms of the log density that
/// hold that number, at the context's temperature.
pub fn local_slice<S>(
    select: impl FnMut(&mut S, usize) -> &mut f64 + Send,
    mut conditional: impl FnMut(&S, &Context) -> f64 + Send,
) -> impl Kernel<S> {
    slice_on(select, move |replica| {
        let (state, context) = replica.look();
        let log_density = conditional(state, context);
        // Outside the support, a conditional has no need of the temperature.
        if log_density.is_finite() {
            context
                .check_beta_was_read("local_slice")
                .map(|()| log_density)
        } else {
            Ok(f64::NEG_INFINITY)
        }
    })
}

fn slice_on<S>(
    mut select: impl FnMut(&mut S, usize) -> &mut f64 + Send,
    mut log_density: impl FnMut(&mut Replica<S>) -> Result<f64, Error> + Send,
) -> impl Kernel<S> {
    let mut slices: Vec<Slice> = Vec::new();
    from_fn(move |replica| {
        let site = replica.context.site;
        let slice = of_site(&mut slices, &replica.context);
        let here = log_density(replica)?;
        let from = *select(replica.change().0, site);
        let mut search = slice.begin(from, here, &mut replica.context);
        loop {
            *select(replica.change().0, site) = search.point();
            if search.tell(log_density(replica)?, &mut replica.context) {
                break;
            }
        }
        if replica.adapting {
            slice.tune(search.point() - from);
        }
        Ok(())
    })
}
