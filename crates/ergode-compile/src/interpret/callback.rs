//! Turning a function of the user's, with its arguments, into a [`Callback`]
//! for a solver.
//!
//! It is recorded as a formula, with its data built in, and compiled. One that
//! has no formula, because it loops on the state, prints or calls a routine, is
//! run by the interpreter on a tape.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use ergode_jit::Isa;
use ergode_lang::{FunctionId, NodeId};
use rustc_hash::FxHashMap;

use super::likelihood::CompiledLikelihood;
use super::{Arithmetic, Linked, Machine, mismatch};
use crate::fault::{Outcome, Severity};
use crate::routine::callback::{Callback, Layout, Switching};
use crate::routine::switches::Switches;
use crate::tape::Tape;
use crate::value::{Scalar, Symbol, Value};

/// The interpreter can meet new data for a callback at every draw, so the cache
/// is bounded.
const MAX_CACHED: usize = 256;

/// A call that is reached more often than this is likely to have other data
/// each time, such as one observation. So the fractions in its short arguments
/// are held in the workspace. Whole numbers may be sizes or indices, and stay
/// built in.
const SHARED_REPEATS: usize = 16;
const MAX_HELD: usize = 16;

/// The sensitivities of a larger system fill the lanes by themselves.
const MOST_WIDE_STATES: usize = 16;

/// About how much memory an entry of a Jacobian takes to compile.
const ENTRY_BYTES: usize = 64;

pub struct Callbacks {
    pub(super) isa: Isa,
    /// Their owner, which an interpreted callback runs.
    linked: Weak<Linked>,
    made: Cache<Callback>,
    pub(super) likelihoods: Cache<Arc<CompiledLikelihood>>,
}

impl Callbacks {
    pub fn new(isa: Isa, linked: Weak<Linked>) -> Self {
        Callbacks {
            isa,
            linked,
            made: Cache(Mutex::default()),
            likelihoods: Cache(Mutex::default()),
        }
    }

    pub(super) fn interpreted(&self, pattern: &CallPattern) -> Interpreted {
        Interpreted {
            pattern: pattern.clone(),
            linked: self.linked.clone(),
            is_likelihood: false,
        }
    }
}

/// What has been compiled for each call.
pub(super) struct Cache<T>(Mutex<FxHashMap<CallPattern, T>>);

impl<T: Clone> Cache<T> {
    pub fn get(
        &self,
        pattern: CallPattern,
        make: impl FnOnce(&CallPattern) -> Outcome<T>,
    ) -> Outcome<T> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lock().get(&pattern) {
            return Ok(known.clone());
        }
        let new = make(&pattern)?;
        let mut made = lock();
        if made.len() >= MAX_CACHED {
            made.clear();
        }
        made.insert(pattern, new.clone());
        Ok(new)
    }
}

/// A call in which each input is a symbol, whose row is its slot in the
/// workspace.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CallPattern {
    pub node: NodeId,
    pub function: FunctionId,
    pub arguments: Vec<Value>,
    pub layout: Layout,
}

impl<A: Arithmetic> Machine<'_, A> {
    /// The callback, and the symbols that are its arguments. The function first
    /// takes the solver's own inputs, which `layout` counts.
    pub(super) fn callback(
        &self,
        node: NodeId,
        function: FunctionId,
        layout: Layout,
        arguments: &[Value],
    ) -> Outcome<(Callback, Vec<Scalar>)> {
        let attempt = |longest_held: usize| {
            let (pattern, symbols, held) =
                CallPattern::new(node, function, layout, arguments, longest_held);
            let made = &self.linked.callbacks.made;
            let callback = made.get(pattern, |pattern| self.compile_callback(pattern))?;
            Outcome::Ok((Callback { held, ..callback }, symbols))
        };
        let shares = self.context.repeats > SHARED_REPEATS;
        match attempt(if shares { MAX_HELD } else { 0 })? {
            (callback, _) if callback.code.is_none() && !callback.held.is_empty() => attempt(0),
            made => Ok(made),
        }
    }

    fn compile_callback(&self, pattern: &CallPattern) -> Outcome<Callback> {
        let callbacks = &self.linked.callbacks;
        let layout = pattern.layout;
        let call = Arc::new(callbacks.interpreted(pattern));
        let followed = call.clone();
        let interpreter =
            Arc::new(move |workspace: &mut [f64], jacobians| call.run(workspace, jacobians));
        let switching = Switching::Followed(Arc::new(move |workspace: &[f64]| {
            followed.switches(workspace)
        }));
        let workspace = layout.flag() + 1;
        let held = Vec::new();
        let refusal = |why| Severity::Fatal.fault(format!("the Jacobian of its function {why}"));
        crate::resources::memory::require(workspace * ENTRY_BYTES).map_err(refusal)?;
        let mut callback = Callback {
            layout,
            code: None,
            wide: None,
            why_interpreted: None,
            interpreter,
            switching,
            workspace,
            held,
            can_be_fatal: true,
        };
        match self.record(
            pattern.node,
            pattern.function,
            &pattern.arguments,
            Scalar::is_symbol,
        ) {
            Ok((formula, dims)) => {
                pattern.check_result(&dims)?;
                let inputs = pattern
                    .arguments
                    .iter()
                    .flat_map(Value::scalars)
                    .filter_map(|x| x.symbol());
                let slots: Vec<_> = inputs.map(|input| input.row as usize).collect();
                let (code, workspace) =
                    crate::emit::callback(&formula, &slots, layout, callbacks.isa)?;
                callback.code = Some(Arc::new(code));
                callback.workspace = workspace;
                callback.can_be_fatal = formula.can_be_fatal;
                // An algebraic system has no time, so its switches are never
                // asked for.
                if layout.given > 0 {
                    let switches = Switches::new(layout, |exprs, inputs| {
                        formula
                            .eval(
                                exprs,
                                &slots.iter().map(|&slot| inputs[slot]).collect::<Vec<_>>(),
                            )
                            .0
                    });
                    callback.switching = Switching::Known(Arc::new(switches));
                }
                let is_ode = (1..=MOST_WIDE_STATES).contains(&layout.states) && layout.rates == 0;
                if is_ode && callback.is_rational() {
                    let wide = crate::emit::wide_callback(&formula, &slots, layout, callbacks.isa)?;
                    callback.wide = Some(Arc::new(wide));
                }
            }
            Err(fault) if fault.severity == Severity::Untraceable => {
                callback.why_interpreted = Some(fault);
            }
            Err(fault) => return Err(fault),
        }
        Ok(callback)
    }
}

impl CallPattern {
    /// Also the scalars that it takes out of the arguments: the symbols, and
    /// the numbers to be held, which are the fractions in those that are no
    /// longer than `longest_held`.
    pub fn new(
        node: NodeId,
        function: FunctionId,
        mut layout: Layout,
        arguments: &[Value],
        longest_held: usize,
    ) -> (CallPattern, Vec<Scalar>, Vec<f64>) {
        let mut slots = (0..).map(|row| Scalar::from(Symbol::flat(row)));
        let mut next = || slots.next().expect("there is no end to them");
        let mut all: Vec<_> = (0..layout.given).map(|_| Value::Scalar(next())).collect();
        let vectors = [layout.states, layout.rates]
            .into_iter()
            .filter(|&len| len > 0);
        all.extend(vectors.map(|len| Value::new(&[len], (0..len).map(|_| next()).collect())));
        let supplied = all.len();
        let mut symbols = Vec::new();
        let mut held = Vec::new();
        all.extend_from_slice(arguments);
        for argument in all[supplied..]
            .iter_mut()
            .filter(|value| value.scalars().iter().any(|x| x.is_symbol()))
        {
            let varying = argument
                .scalars_mut()
                .iter_mut()
                .filter(|scalar| scalar.is_symbol());
            symbols.extend(varying.map(|scalar| std::mem::replace(scalar, next())));
        }
        for argument in all[supplied..]
            .iter_mut()
            .filter(|value| value.scalars().len() <= longest_held)
        {
            let fractions = argument
                .scalars_mut()
                .iter_mut()
                .filter(|x| x.as_number().fract().abs() > 0.0);
            held.extend(fractions.map(|scalar| std::mem::replace(scalar, next()).as_number()));
        }
        layout.arguments = symbols.len();
        layout.held = held.len();
        (
            CallPattern {
                node,
                function,
                arguments: all,
                layout,
            },
            symbols,
            held,
        )
    }

    fn check_result(&self, dims: &[usize]) -> Outcome<()> {
        let wanted = self.layout.results;
        if dims.iter().product::<usize>() == wanted {
            Ok(())
        } else {
            Err(mismatch(&[wanted], dims))
        }
    }
}

/// A call that the interpreter makes.
pub(super) struct Interpreted {
    pub pattern: CallPattern,
    pub is_likelihood: bool,
    linked: Weak<Linked>,
}

impl Interpreted {
    /// The inputs are symbols even for values alone, so that a solver within is
    /// not compiled for each.
    fn call(&self, mut tape: Tape, workspace: &[f64]) -> Outcome<(Tape, Value)> {
        let CallPattern {
            node,
            function,
            arguments,
            layout,
        } = &self.pattern;
        let linked = self
            .linked
            .upgrade()
            .expect("a model outlives its evaluations");
        // A new tape numbers its rows as the pattern does.
        tape.given(&workspace[..layout.inputs()]);
        let mut machine = Machine::new(&linked, &[], tape, Scalar::ZERO);
        machine.in_likelihood = self.is_likelihood;
        let result = machine.call(*node, *function, arguments)?;
        self.pattern.check_result(result.dims())?;
        Ok((machine.into_arithmetic(), result))
    }

    pub fn run(&self, workspace: &mut [f64], jacobians: bool) -> Outcome<()> {
        let layout = self.pattern.layout;
        let (mut tape, result) = self.call(Tape::default(), workspace)?;
        let (values, partials) = workspace[layout.inputs()..].split_at_mut(layout.results);
        let mut gradients = Vec::new();
        for (value, &scalar) in values.iter_mut().zip(result.scalars()) {
            *value = tape.number(scalar);
            if jacobians {
                gradients.push(tape.adjoints(&[scalar], layout.inputs())?);
            }
        }
        let entries = partials
            .iter_mut()
            .zip(layout.partials())
            .filter(|_| jacobians);
        entries.for_each(|(partial, (result, input))| *partial = gradients[result][input]);
        Ok(())
    }

    fn switches(&self, workspace: &[f64]) -> Outcome<Switches> {
        let layout = self.pattern.layout;
        let (tape, _) = self.call(Tape::keeping_decisions(), workspace)?;
        Ok(Switches::new(layout, |exprs, inputs| {
            tape.expressions(exprs, inputs, layout.argument_slots().start)
        }))
    }
}
