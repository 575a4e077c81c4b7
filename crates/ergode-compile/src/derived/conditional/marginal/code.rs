//! Machine code for the marginal density.
//!
//! As for the program itself, the usual code leaves out rare cases: the
//! library's, and underflow in the unrolled sums. A complete twin is compiled
//! when it first flags one.

use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::draw::Drawer;
use super::linear::shape;
use crate::arithmetic::Key;
use crate::derived::conditional::kernel::{Lowered, StateKernel, gather, lower};
use crate::derived::conditional::net::Net;
use crate::derived::conditional::sums::{Item, sum};
use crate::executable::{Executable, Memory, copy};
use crate::fault::Outcome;
use crate::graph::Purpose;
use crate::instance::on_deep_stack;
use crate::passes::{Options, Passes, Variant};
use crate::plan::Goal;
use crate::scalar::Op;
use crate::value::Scalar;

/// The marginal density, and how to draw the ints.
pub struct Elimination {
    pub usual: Roots,
    /// The conditions under which underflow may have spoilt those, and roots
    /// that hold everywhere.
    pub underflows: Vec<Scalar>,
    pub complete: Roots,
    pub drawer: Drawer,
}

#[derive(Clone)]
pub struct Roots {
    pub terms: Vec<Item>,
    /// What the drawer is given.
    pub needs: Vec<Scalar>,
}

pub struct Code {
    pub density: DensityKernel,
    /// Gives what the drawer needs, and then whether that has underflowed.
    pub weights: StateKernel,
    pub drawer: Drawer,
    complete_density: OnceLock<Outcome<DensityKernel>>,
    complete_weights: OnceLock<Outcome<StateKernel>>,
    /// What the twins are made from, if there are rare cases.
    source: Option<Mutex<(Source, Roots)>>,
}

pub struct Source {
    pub net: Net,
    /// The inputs that get a slope even if no term reads them.
    pub reals: Vec<Scalar>,
    pub options: Options,
}

pub struct DensityKernel {
    /// The coordinates of a point that are its inputs.
    inputs: Vec<Range<usize>>,
    pub executable: Executable,
    /// Whether a failed check may be worse than a rejection.
    pub can_be_fatal: bool,
}

/// How a run of a [`DensityKernel`] ended.
pub enum Run {
    Done(f64),
    Failed,
    Rare,
}

impl Code {
    pub fn new(mut source: Source, elimination: Elimination) -> Outcome<Code> {
        let Elimination {
            mut usual,
            underflows,
            complete,
            drawer,
        } = elimination;
        let net = &mut source.net;
        let may_underflow = !underflows.is_empty();
        let mut values: Vec<Scalar> = usual.terms.iter().map(|&(value, _)| value).collect();
        values.extend(&underflows);
        let mut rare = net.without_rare_cases(&mut values);
        let (values, conditions) = values.split_at(usual.terms.len());
        for ((term, _), &value) in usual.terms.iter_mut().zip(values) {
            *term = value;
        }
        for &condition in conditions.iter().filter(|&&it| it != Scalar::ZERO) {
            let key = shape(net, [condition].into_iter());
            rare.push(net.op(key, Op::Rare, &[condition]));
        }
        let mut underflows: Vec<Item> = underflows.into_iter().map(|it| (it, 1.0)).collect();
        usual.needs.push(sum(net, Key(4), &mut underflows));
        Ok(Code {
            weights: StateKernel::new(net, &usual.needs, Vec::new(), source.options)?,
            density: DensityKernel::new(&mut source, &usual.terms, &rare)?,
            drawer,
            complete_density: OnceLock::new(),
            complete_weights: OnceLock::new(),
            source: (!rare.is_empty() || may_underflow).then(|| Mutex::new((source, complete))),
        })
    }

    pub fn complete_density(&self) -> &Outcome<DensityKernel> {
        let compile =
            |source: &mut Source, roots: &Roots| DensityKernel::new(source, &roots.terms, &[]);
        self.complete_density.get_or_init(|| self.twin(compile))
    }

    pub fn complete_weights(&self) -> &Outcome<StateKernel> {
        let compile = |source: &mut Source, roots: &Roots| {
            StateKernel::new(&mut source.net, &roots.needs, Vec::new(), source.options)
        };
        self.complete_weights.get_or_init(|| self.twin(compile))
    }

    fn twin<T>(&self, compile: impl FnOnce(&mut Source, &Roots) -> Outcome<T>) -> Outcome<T> {
        let kept = self.source.as_ref().expect("a rare case has been flagged");
        let (source, roots) = &mut *kept.lock().unwrap_or_else(PoisonError::into_inner);
        on_deep_stack(|| compile(source, roots))
    }
}

impl DensityKernel {
    /// It flags the conditions that are `rare`.
    fn new(source: &mut Source, terms: &[Item], rare: &[Scalar]) -> Outcome<DensityKernel> {
        let mut values: Vec<Scalar> = terms.iter().map(|&(value, _)| value).collect();
        values.extend(rare);
        values.extend(&source.reals);
        let Lowered {
            mut graph,
            inputs,
            roots,
        } = lower(&mut source.net, &values, Purpose::Density, !rare.is_empty())?;
        for (root, &(_, weight)) in roots.into_iter().zip(terms) {
            graph.weigh(root, weight);
        }
        let can_be_fatal = graph.can_be_fatal;
        let (executable, _) =
            Passes::new(source.options).run(graph, Goal::Density, Variant::Exact)?;
        Ok(DensityKernel {
            inputs,
            executable,
            can_be_fatal,
        })
    }

    #[inline]
    pub fn run(&self, memory: &mut Memory, point: &[f64], gradient: Option<&mut [f64]>) -> Run {
        let executable = &self.executable;
        gather(&self.inputs, point, &mut memory.workspace);
        let passed = executable.run(memory);
        let workspace = &mut memory.workspace[..];
        if std::mem::take(&mut workspace[executable.rare]) != 0.0 {
            return Run::Rare;
        }
        if !passed {
            return Run::Failed;
        }
        if let Some(gradient) = gradient {
            let mut slopes = &workspace[executable.adjoint..];
            for run in &self.inputs {
                copy(&mut gradient[run.clone()], &slopes[..run.len()]);
                slopes = &slopes[run.len()..];
            }
        }
        // `max` turns NaN into a rejection.
        Run::Done(workspace[executable.log_density].max(f64::NEG_INFINITY))
    }
}
