//! What a recorded iteration adds to one sum, as a body that every run of the
//! loop shares and the values of this run.

use rustc_hash::FxHashMap;

use super::iteration::{Input, Iteration};
use crate::routine::inner_loop::{Body, BodyStep};
use crate::scalar::{Id, Node, Op};
use crate::value::Scalar;

/// These are built into the body, where they simplify its derivatives. Any other
/// number may differ from run to run.
const PLAIN_NUMBERS: [f64; 5] = [0.0, 0.5, 1.0, 2.0, f64::INFINITY];

pub struct Summand {
    pub body: Body,
    pub numbers: Vec<f64>,
    pub symbols: Vec<Scalar>,
}

impl Summand {
    /// `None` if it depends on earlier iterations, or on no parameter.
    pub fn new(iteration: &Iteration, summand: Id) -> Option<Summand> {
        let exprs = &iteration.exprs;
        let mut made = Summand {
            body: Body::default(),
            numbers: Vec::new(),
            symbols: Vec::new(),
        };
        let mut steps = FxHashMap::default();
        let roots = [Id::ZERO, summand].into_iter();
        for id in exprs.reach(roots.chain(iteration.failures.iter().copied()), |_| true) {
            let step = match exprs.node(id) {
                Node::Constant(bits) => made.number(f64::from_bits(bits)),
                Node::Apply(op, operands) => BodyStep::Apply(op, operands.map(|id| steps[&id])),
                Node::Leaf(_) => match iteration.input(id)? {
                    Input::Stream(stream) => BodyStep::Stream(stream, exprs.is_active(id)),
                    Input::Outer(symbol) => {
                        made.symbols.push(symbol);
                        BodyStep::Symbol(made.symbols.len() - 1)
                    }
                    Input::Earlier(_) => return None,
                },
            };
            steps.insert(id, made.body.steps.len());
            made.body.steps.push(step);
        }
        let body = &mut made.body;
        body.summand = steps[&summand];
        body.failures = iteration.failures.iter().map(|id| steps[id]).collect();
        body.layout.streams = 1 + iteration.lookups.len();
        body.layout.symbols = made.symbols.len();
        body.layout.numbers = made.numbers.len();
        (made.degree() > 0).then_some(made)
    }

    /// In the values that depend on parameters, where 2 stands for anything higher.
    pub fn degree(&self) -> u8 {
        let mut degrees: Vec<u8> = Vec::new();
        for step in &self.body.steps {
            let degree = match *step {
                BodyStep::Constant(_) | BodyStep::Number(_) => 0,
                BodyStep::Symbol(_) => 1,
                BodyStep::Stream(_, is_active) => is_active.into(),
                BodyStep::Apply(op, operands) => match (op, operands.map(|at| degrees[at])) {
                    (_, [0, 0, 0]) => 0,
                    (Op::Add | Op::Subtract | Op::NEGATE, [a, b, _]) => a.max(b),
                    (Op::Multiply, [a, b, _]) => (a + b).min(2),
                    (Op::Divide, [a, 0, _]) => a,
                    (Op::Select, [0, a, b]) => a.max(b),
                    _ => 2,
                },
            };
            degrees.push(degree);
        }
        degrees[self.body.summand]
    }

    fn number(&mut self, number: f64) -> BodyStep {
        if number.is_nan() || PLAIN_NUMBERS.contains(&number.abs()) {
            return BodyStep::Constant(number.to_bits());
        }
        self.numbers.push(number);
        BodyStep::Number(self.numbers.len() - 1)
    }
}
