//! The kernels of [`compose`], around Python functions.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ergode::compose::{self, Error, Kernel, Proposal, Replica, Rng};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::callback::split;
use crate::convert::{number, pair};
use crate::system::{Failure, State};

/// What a kernel's functions are given beside the state.
#[pyclass(frozen, module = "ergode")]
pub struct Context {
    /// A `numpy.random.Generator`. Draw from it alone, and the seed decides the
    /// run.
    #[pyo3(get)]
    rng: Py<PyAny>,
    /// How far the innermost sweep has got, from 0.
    #[pyo3(get)]
    site: usize,
    /// A size for a Metropolis proposal, which warm-up tunes.
    #[pyo3(get)]
    scale: f64,
    beta: f64,
    beta_was_read: AtomicBool,
}

#[pymethods]
impl Context {
    /// The inverse temperature. Under tempering and annealing, a conditional
    /// that doesn't read it is an error.
    #[getter]
    fn beta(&self) -> f64 {
        self.beta_was_read.store(true, Relaxed);
        self.beta
    }
}

impl Context {
    pub fn generator(py: Python, context: &mut compose::Context) -> PyResult<Py<PyAny>> {
        static MAKE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        Ok(MAKE
            .import(py, "numpy.random", "default_rng")?
            .call1((context.random::<u64>(),))?
            .unbind())
    }
}

/// An `ergode.kernels.Kernel`.
#[derive(FromPyObject)]
pub struct Recipe {
    kind: String,
    functions: Vec<Py<PyAny>>,
    parts: Vec<Recipe>,
    weights: Vec<f64>,
    sites: usize,
}

type Boxed<'a> = Box<dyn Kernel<State> + 'a>;

impl Recipe {
    pub fn build<'a>(&'a self, failure: &Failure) -> Boxed<'a> {
        let caller = Arc::new(Caller {
            rng: OnceLock::new(),
            beta: 0.into(),
            failure: failure.clone(),
        });
        let outer = caller.clone();
        let functions = &self.functions;
        let parts = self.parts.iter().map(|part| part.build(failure));
        let kernel = match (self.kind.as_str(), &functions[..]) {
            ("cycle", []) => {
                return parts
                    .reduce(|first, next| first.then(next).boxed())
                    .expect("Python checked");
            }
            ("mixture", []) => {
                return compose::mixture(self.weights.iter().copied().zip(parts).collect()).boxed();
            }
            ("sweep", []) => return self.parts[0].build(failure).sweep(self.sites).boxed(),
            ("metropolis", [propose]) => compose::metropolis(move |state: &mut State, context| {
                let proposed = caller.call(propose, state, context, |result| {
                    let (new, log_hastings) = pair(result, "an asymmetric proposal")?;
                    Ok((
                        new.unbind(),
                        number(&log_hastings, "the log Hastings ratio")?,
                    ))
                });
                proposed.map_or(f64::NAN, |(new, log_hastings)| {
                    state.replace(Some(new));
                    log_hastings
                })
            })
            .boxed(),
            ("local_metropolis", [propose, apply]) => compose::local_metropolis(
                move |state: &State, context| {
                    let proposed = caller.call(propose, state, context, |result| {
                        let (change, difference, reference_difference, log_hastings) =
                            result.extract()?;
                        Ok(Proposal {
                            change: Some(change),
                            difference,
                            reference_difference,
                            log_hastings,
                        })
                    });
                    proposed.unwrap_or(Proposal::new(None, f64::NAN))
                },
                move |state: &mut State, change: Option<Py<PyAny>>| {
                    let new = state
                        .failure
                        .guard(|py| apply.call1(py, (state.object(py)?, change)));
                    state.replace(new);
                },
            )
            .boxed(),
            ("gibbs", [draw]) => compose::gibbs(move |state: &mut State, context| {
                let new = caller.call(draw, state, context, |new| Ok(new.clone().unbind()));
                state.replace(new);
            })
            .boxed(),
            ("slice", [select]) => {
                compose::slice(|state: &mut State, site| &mut state.select(select, site, true)[0])
                    .boxed()
            }
            ("slice", [select, conditional]) => compose::local_slice(
                |state: &mut State, site| &mut state.select(select, site, true)[0],
                move |state, context| {
                    let value = caller.call(conditional, state, context, |value| {
                        number(value, "a conditional")
                    });
                    value.unwrap_or(f64::NAN)
                },
            )
            .boxed(),
            ("block", [select, conditional]) => compose::block(
                |state: &mut State, site| state.select(select, site, false),
                move |state, context, gradient| {
                    let read =
                        |result: &Bound<PyAny>| split(result, gradient, "a block's conditional");
                    caller
                        .call(conditional, state, context, read)
                        .unwrap_or(f64::NAN)
                },
            )
            .boxed(),
            _ => unreachable!("ergode.kernels makes no other"),
        };
        Guarded {
            caller: outer,
            kernel,
        }
        .boxed()
    }
}

/// What one kernel of one replica needs to call its functions.
struct Caller {
    rng: OnceLock<Py<PyAny>>,
    /// The bits of β. Asking the sampler for it at each call would count as the
    /// function's having read it.
    beta: AtomicU64,
    failure: Failure,
}

impl Caller {
    fn call<T>(
        &self,
        function: &Py<PyAny>,
        state: &State,
        context: &compose::Context,
        read: impl FnOnce(&Bound<PyAny>) -> PyResult<T>,
    ) -> Option<T> {
        self.failure.guard(|py| {
            let rng = self.rng.get().expect("the step made it").clone_ref(py);
            let site = context.site();
            let scale = context.scale();
            let beta = f64::from_bits(self.beta.load(Relaxed));
            let own = Bound::new(
                py,
                Context {
                    rng,
                    site,
                    scale,
                    beta,
                    beta_was_read: false.into(),
                },
            )?;
            let result = function.bind(py).call1((state.object(py)?, &own))?;
            if own.get().beta_was_read.load(Relaxed) {
                context.beta();
            }
            read(&result)
        })
    }
}

/// Readies a kernel's [`Caller`] for each step, and ends the run after a
/// failure.
struct Guarded<'a> {
    caller: Arc<Caller>,
    kernel: Boxed<'a>,
}

impl Kernel<State> for Guarded<'_> {
    fn step(&mut self, replica: &mut Replica<State>) -> Result<(), Error> {
        let Caller { rng, beta, failure } = &*self.caller;
        let (_, context) = replica.look();
        beta.store(context.beta().to_bits(), Relaxed);
        let stepped = failure.guard(|py| {
            if rng.get().is_none() {
                let _ = rng.set(Context::generator(py, replica.look().1)?);
            }
            Ok(self.kernel.step(replica))
        });
        stepped
            .filter(|_| !failure.happened())
            .unwrap_or_else(|| Err(Error::Fatal("a callback failed".into())))
    }
}
