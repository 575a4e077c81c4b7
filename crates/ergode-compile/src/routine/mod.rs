//! Operations on whole arrays that are written in Rust, each with its adjoint.
//!
//! The interpreter and compiled code call the same routines. Matrices are
//! row-major.

pub mod callback;
pub mod dense;
pub mod design;
pub mod filter;
pub mod fourier;
pub mod hypergeometric;
pub mod inner_loop;
pub mod laplace;
pub mod ode;
pub mod parts;
pub mod quadrature;
pub mod records;
pub mod root;
pub mod series;
pub mod sort;
pub mod spectral;
pub mod sum_product;
pub mod switches;
pub mod take;

use std::sync::Arc;

use crate::fault::{Fault, Outcome, Severity};

/// Any of the routines.
#[derive(Clone)]
pub enum Operation {
    Fourier(Arc<fourier::Fourier>),
    Spectral(spectral::Spectral),
    Dense(dense::Dense),
    Design(Arc<design::Design>),
    Ode(Arc<ode::Ode>),
    Root(Arc<root::Root>),
    Integral(Arc<quadrature::Integral>),
    Laplace(Arc<laplace::Laplace>),
    Filter(filter::Filter),
    Hypergeometric(hypergeometric::Hypergeometric),
    InnerLoop(Arc<inner_loop::InnerLoop>),
    Records(Arc<records::Records>),
    Series(Arc<series::Series>),
    Sort(sort::Sort),
    SumProduct(Arc<sum_product::SumProduct>),
    Take(take::Take),
}

impl Operation {
    pub fn routine(&self) -> &dyn Routine {
        match self {
            Operation::Fourier(fourier) => &**fourier,
            Operation::Spectral(spectral) => spectral,
            Operation::Dense(dense) => dense,
            Operation::Design(design) => &**design,
            Operation::Ode(ode) => &**ode,
            Operation::Root(root) => &**root,
            Operation::Integral(integral) => &**integral,
            Operation::Laplace(laplace) => &**laplace,
            Operation::Filter(filter) => filter,
            Operation::Hypergeometric(function) => function,
            Operation::InnerLoop(inner) => &**inner,
            Operation::Records(records) => &**records,
            Operation::Series(series) => &**series,
            Operation::Sort(sort) => sort,
            Operation::SumProduct(graphs) => &**graphs,
            Operation::Take(take) => take,
        }
    }

    pub fn can_fail(&self) -> bool {
        match self {
            Operation::Dense(dense) => dense.can_fail(),
            Operation::InnerLoop(inner) => inner.kernel().can_fail,
            Operation::Fourier(_)
            | Operation::Design(_)
            | Operation::Filter(_)
            | Operation::Hypergeometric(_)
            | Operation::Records(_)
            | Operation::Series(_)
            | Operation::Sort(_)
            | Operation::SumProduct(_)
            | Operation::Take(_) => false,
            _ => true,
        }
    }

    /// Roughly how many nanoseconds a forward pass takes, by which calls are shared
    /// among threads. A solver's steps are not known, so it is given few.
    pub fn cost(&self) -> f64 {
        const SOLVE: f64 = 2000.0;
        let routine = self.routine();
        let sizes = (routine.outputs() + routine.scratch()) as f64;
        match self {
            Operation::Dense(dense) => dense.cost(),
            Operation::Design(design) => design.cost(),
            Operation::InnerLoop(inner) => inner.cost(),
            Operation::Ode(ode) => {
                SOLVE + 100.0 * routine.outputs() as f64 * if ode.stiff { 8.0 } else { 1.0 }
            }
            Operation::Root(_) | Operation::Integral(_) | Operation::Laplace(_) => SOLVE + sizes,
            _ => sizes,
        }
    }

    /// Whether the reverse pass takes about as long as the forward one. A solver
    /// has found its derivatives by then.
    pub fn works_in_reverse(&self) -> bool {
        match self {
            Operation::InnerLoop(inner) => inner.reads_parameters(),
            _ => self.callback().is_none(),
        }
    }

    /// Whether a failure may be worse than a rejection.
    pub fn can_be_fatal(&self) -> bool {
        match self {
            Operation::Laplace(laplace) => laplace.can_be_fatal,
            Operation::InnerLoop(inner) => inner.kernel().can_be_fatal,
            _ => self.callback().is_some_and(|it| it.can_be_fatal),
        }
    }

    /// Why it runs a function of the user's on the interpreter, if it does.
    pub fn why_interpreted(&self) -> Option<&Fault> {
        match self {
            Operation::Laplace(laplace) => laplace.why_interpreted.as_deref(),
            _ => self.callback()?.why_interpreted.as_deref(),
        }
    }

    /// The function of the user's that it calls, if it is a solver.
    fn callback(&self) -> Option<&callback::Callback> {
        match self {
            Operation::Ode(ode) => Some(&ode.system),
            Operation::Root(root) => Some(&root.system),
            Operation::Integral(integral) => Some(&integral.integrand),
            _ => None,
        }
    }

    /// Whether the two are known to compute the same function.
    pub fn is_same(&self, other: &Operation) -> bool {
        matches!((self, other), (Operation::Dense(a), Operation::Dense(b)) if a == b)
            || matches!((self, other), (Operation::Spectral(a), Operation::Spectral(b)) if a == b)
    }

    /// The result and the scratch space after a forward pass.
    pub fn eval(&self, inputs: &[Vec<f64>]) -> Outcome<(Vec<f64>, Vec<f64>)> {
        let routine = self.routine();
        let inputs = inputs.iter().map(Vec::as_slice).collect::<Vec<_>>();
        let mut output = vec![0.0; routine.outputs()];
        let mut scratch = vec![0.0; routine.scratch()];
        routine.forward(&inputs, &mut output, &mut scratch)?;
        Ok((output, scratch))
    }
}

/// One operation at fixed sizes.
pub trait Routine: Send + Sync {
    /// The length of the result.
    fn outputs(&self) -> usize;

    /// The length of the scratch space, which is kept from `forward` to
    /// `backward`.
    fn scratch(&self) -> usize {
        0
    }

    /// Computes the result. Only a fault in a callback can be worse than a
    /// rejection.
    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()>;

    /// Adds the adjoint of input number `input` to `adjoint`. Called once for
    /// each input that depends on parameters.
    fn backward(&self, pass: Backward<'_>, input: usize, adjoint: &mut [f64]);
}

/// What `forward` saw and left, and the adjoint of its result.
pub struct Backward<'a> {
    pub inputs: &'a [&'a [f64]],
    pub output: &'a [f64],
    pub output_adjoint: &'a [f64],
    pub scratch: &'a mut [f64],
}

fn require_finite(what: &str, values: &[f64]) -> Outcome<()> {
    let bad = values.iter().find(|value| !value.is_finite());
    bad.map_or(Ok(()), |bad| {
        Err(Severity::Reject.fault(format!("{what} must be finite, but has {bad}")))
    })
}
