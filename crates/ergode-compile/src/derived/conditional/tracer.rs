//! The arithmetic that builds a net. A check that can fail becomes a term of
//! minus infinity, under its condition.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::net::{Net, NodeKind};
use super::terms::{Term, first_within_limit};
use crate::arithmetic::{Arithmetic, Key};
use crate::fault::{Fault, Outcome, Severity};
use crate::routine::Operation;
use crate::routine::dense::Dense;
use crate::scalar::{Exprs, Formula, Id, Node, Op};
use crate::value::{Scalar, Tensor, Value};

/// The most operands in a net, which then takes some gigabytes.
pub const MAX_SIZE: usize = 100_000_000;

pub struct Tracer {
    pub net: Net,
    terms: Vec<Term>,
    /// The containers that were indexed, kept so that their addresses identify
    /// them.
    tables: FxHashMap<*const Tensor, (Value, Scalar)>,
    /// The first thing that the trace had to assume. Conditionals can't rest on
    /// that.
    assumption: Option<Box<Fault>>,
}

impl Tracer {
    pub fn new(net: Net) -> Tracer {
        Tracer {
            net,
            terms: Vec::new(),
            tables: FxHashMap::default(),
            assumption: None,
        }
    }

    pub fn finish(self) -> Outcome<(Net, Vec<Term>)> {
        if self.is_full() {
            return Err(too_large());
        }
        self.assumption.map_or(Ok((self.net, self.terms)), Err)
    }

    fn fail(&mut self, key: Key, condition: Scalar, is_fatal: bool) {
        let guard = self.net.truth(key, condition);
        if guard == Scalar::ZERO || (is_fatal && self.is_impossible(guard)) {
            return;
        }
        self.terms.push(match is_fatal {
            true => Term {
                guard: Scalar::ONE,
                value: self.net.make(key, NodeKind::Check, &[guard]),
                weight: 1.0,
            },
            false => Term {
                guard,
                value: f64::NEG_INFINITY.into(),
                weight: 1.0,
            },
        });
    }

    /// Whether a condition is false for all the values of its ints, as the
    /// index check in `if (z > 0) mu[z]` is.
    fn is_impossible(&mut self, condition: Scalar) -> bool {
        let net = &mut self.net;
        let Some(int) = net
            .node(condition)
            .and_then(|node| first_within_limit(net, node.ints))
        else {
            return condition == Scalar::ZERO;
        };
        let cone = net.cone([condition], |_, node| node.ints.may_contain(int));
        let cases: Vec<Scalar> = net
            .values(int)
            .map(|value| net.substitute(&cone, int, value as f64).of(net, condition))
            .collect();
        cases.into_iter().all(|case| self.is_impossible(case))
    }
}

fn too_large() -> Box<Fault> {
    let millions = MAX_SIZE / 1_000_000;
    Severity::Untraceable.fault(format!("with this data, the model's arithmetic reads more than {millions} million values, which is too many to analyse"))
}

/// Opens a formula into the net, with a key for each of its operations. Most of
/// a density is for extreme cases, so it leaves out the sides of selects that
/// bounds rule out.
struct Opener<'a> {
    net: &'a mut Net,
    key: Key,
    exprs: &'a Exprs,
    inputs: &'a [Scalar],
    opened: Vec<Option<Scalar>>,
}

impl Opener<'_> {
    fn open(&mut self, id: Id) -> Scalar {
        if let Some(value) = self.opened[id.index()] {
            return value;
        }
        let value = match self.exprs.node(id) {
            Node::Constant(bits) => f64::from_bits(bits).into(),
            Node::Leaf(input) => self.inputs[input as usize],
            Node::Apply(op, operands) => self.apply(self.key.part(id.index()), op, operands),
        };
        *self.opened[id.index()].insert(value)
    }

    fn apply(&mut self, key: Key, op: Op, operands: [Id; 3]) -> Scalar {
        if op == Op::Select {
            let condition = self.open(operands[0]);
            if let Some(truth) = self.net.interval(condition).truth() {
                return self.open(operands[if truth { 1 } else { 2 }]);
            }
        }
        let operands = operands.map(|operand| self.open(operand));
        self.net.op(key, op, &operands[..op.arity()])
    }
}

impl Arithmetic for Tracer {
    const OPERATION_BYTES: usize = 2 * size_of::<super::net::NetNode>();

    fn footprint(&self) -> usize {
        Self::OPERATION_BYTES * self.net.nodes.len() + size_of_val(&self.terms[..])
    }

    const BATCHES: bool = true;

    fn differentiates(&self) -> bool {
        self.net.differentiates
    }

    fn is_full(&self) -> bool {
        self.net.size() > MAX_SIZE
    }

    fn apply(&mut self, key: Key, op: Op, operands: [Scalar; 3]) -> Scalar {
        self.net.op(key, op, &operands[..op.arity()])
    }

    fn fold(&mut self, key: Key, op: Op, items: &[Scalar]) -> Scalar {
        match op {
            Op::Add => self
                .net
                .products(key, items.iter().map(|&item| (Scalar::ONE, item))),
            _ => self.net.make(key, NodeKind::Fold(op), items),
        }
    }

    fn dot(&mut self, key: Key, left: &[Scalar], right: &[Scalar]) -> Scalar {
        self.net
            .products(key, left.iter().copied().zip(right.iter().copied()))
    }

    fn call(&mut self, key: Key, formula: &Rc<Formula>, operands: &[Scalar]) -> Scalar {
        let (exprs, results, failures) = formula.parts();
        let mut opener = Opener {
            net: &mut self.net,
            key,
            exprs,
            inputs: operands,
            opened: vec![None; exprs.end().index()],
        };
        let failures: Vec<Scalar> = failures.iter().map(|&id| opener.open(id)).collect();
        let result = opener.open(results[0]);
        for (number, failure) in failures.into_iter().enumerate() {
            let key = key.part(usize::MAX - number);
            let failure = self
                .net
                .op(key, Op::And, &[operands[operands.len() - 1], failure]);
            self.fail(key, failure, formula.can_be_fatal);
        }
        result
    }

    fn routine(
        &mut self,
        key: Key,
        operation: &Operation,
        inputs: &[&[Scalar]],
    ) -> Outcome<Vec<Scalar>> {
        // As dot products, `X * beta` is seen to be linear.
        if let Operation::Dense(Dense::Matmul { rows, inner, cols }) = *operation {
            if self.net.size() + 2 * rows * inner * cols > MAX_SIZE {
                return Err(too_large());
            }
            let factors = |at: usize, i| {
                (
                    inputs[0][at / cols * inner + i],
                    inputs[1][i * cols + at % cols],
                )
            };
            return Ok((0..rows * cols)
                .map(|at| self.net.products(key, (0..inner).map(|i| factors(at, i))))
                .collect());
        }
        let net = &mut self.net;
        let call = net.call(key, operation, inputs);
        if operation.can_fail() {
            // A term of zero, which makes sure that the call is made.
            let result = net.make(key, NodeKind::Take, &[call, Scalar::ZERO]);
            let value = net.op(key, Op::Less, &[result, result]);
            self.terms.push(Term {
                guard: Scalar::ONE,
                value,
                weight: 1.0,
            });
        }
        Ok(net.results(key, call, operation))
    }

    fn take(&mut self, key: Key, table: &Value, offset: Scalar) -> Outcome<Scalar> {
        let Value::Tensor(tensor) = table else {
            unreachable!("only containers are indexed")
        };
        let new = || {
            (
                table.clone(),
                self.net.make(key, NodeKind::Table, table.scalars()),
            )
        };
        let table = self.tables.entry(Arc::as_ptr(tensor)).or_insert_with(new).1;
        Ok(self.net.make(key, NodeKind::Take, &[table, offset]))
    }

    fn fail_if(&mut self, key: Key, condition: Scalar, fault: &Fault) {
        match fault.severity {
            Severity::Untraceable if self.is_impossible(condition) => {}
            Severity::Untraceable => {
                self.assumption
                    .get_or_insert_with(|| Box::new(fault.clone()));
            }
            severity => self.fail(key, condition, severity == Severity::Fatal),
        }
    }

    fn add_term(&mut self, value: Scalar) -> Outcome<()> {
        self.terms.push(Term {
            guard: Scalar::ONE,
            value,
            weight: 1.0,
        });
        if self.is_full() {
            Err(too_large())
        } else {
            Ok(())
        }
    }
}
