//! Turns the operations on the time into marks.

use std::f64::consts::FRAC_1_PI;

use ergode_jit::ir::Unary;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Mark;
use crate::scalar::{Exprs, Id, Node, Op, Primitive, pullback};

#[derive(Default)]
pub struct Marker {
    pub exprs: Exprs,
    pub marks: Vec<Mark>,
    seen: FxHashSet<Mark>,
    /// The derivatives by the time that have been made.
    slopes: FxHashMap<Id, Id>,
}

impl Marker {
    pub fn new(exprs: Exprs) -> Marker {
        Marker {
            exprs,
            ..Marker::default()
        }
    }

    /// The mark of an operation that jumps, or whose slope does.
    pub fn jump(&mut self, op: Op, [a, b, _]: [Id; 3]) -> Option<Mark> {
        let (level, is_periodic) = match op {
            Op::Less => (self.exprs.binary(Op::Subtract, a, b), false),
            Op::LessOrEqual => (self.exprs.binary(Op::Subtract, b, a), false),
            Op::Unary(Unary::Abs) => (a, false),
            Op::Unary(Unary::Floor) => (a, true),
            Op::Primitive(Primitive::Fmod) => (self.exprs.binary(Op::Divide, a, b), true),
            _ => return None,
        };
        Some(Mark {
            level,
            is_periodic,
            is_jump: true,
        })
    }

    pub fn mark_jump(&mut self, op: Op, operands: [Id; 3]) {
        if let Some(mark) = self.jump(op, operands) {
            self.mark_turns(mark.level);
            self.add(mark);
        }
    }

    pub fn mark_peak(&mut self, op: Op, [a, b, _]: [Id; 3]) {
        use Primitive::{Atan, Erf, Erfc};
        match op {
            Op::EXP | Op::Unary(Unary::Tanh) | Op::Primitive(Atan | Erf | Erfc) => {
                // The exponential of something that turns round is a pulse, and
                // no step.
                let is_pulse = self.mark_turns(a) && op == Op::EXP;
                if !is_pulse {
                    self.add(Mark {
                        level: a,
                        is_periodic: false,
                        is_jump: false,
                    });
                }
            }
            Op::LOG | Op::Unary(Unary::Log1p) | Op::Pow => drop(self.mark_turns(a)),
            Op::Divide => drop(self.mark_turns(b)),
            _ => {}
        }
    }

    /// Marks where an expression turns round, and says whether it takes its
    /// slope to tell.
    fn mark_turns(&mut self, level: Id) -> bool {
        let mut may_turn = false;
        for id in self.steps_to(level, |_| true) {
            let Node::Apply(op, operands) = self.exprs.node(id) else {
                continue;
            };
            may_turn |=
                op == Op::Pow || self.moving_operands(op, operands).count() > 1 && op != Op::Select;
            if let Op::Primitive(wave @ (Primitive::Sin | Primitive::Cos)) = op {
                let half_turns = self.exprs.scale(FRAC_1_PI, operands[0]);
                let phase = self
                    .exprs
                    .constant(if wave == Primitive::Sin { 0.5 } else { 0.0 });
                let level = self.exprs.binary(Op::Add, half_turns, phase);
                self.add(Mark {
                    level,
                    is_periodic: true,
                    is_jump: false,
                });
            }
        }
        if may_turn {
            let level = self.slope(level);
            self.add(Mark {
                level,
                is_periodic: false,
                is_jump: false,
            });
        }
        may_turn
    }

    /// The expressions through which the time moves a level, in order, not
    /// looking past those that fail `enter`.
    fn steps_to(&self, level: Id, enter: impl Fn(Id) -> bool) -> Vec<Id> {
        let moves = |id| self.exprs.varies(id) && !self.exprs.is_truth(id);
        let mut steps = self.exprs.reach([level], |id| moves(id) && enter(id));
        steps.retain(|&id| moves(id) && enter(id));
        steps
    }

    fn moving_operands(&self, op: Op, operands: [Id; 3]) -> impl Iterator<Item = usize> {
        (0..op.arity())
            .filter(move |&index| op.differentiates(index) && self.exprs.varies(operands[index]))
    }

    fn slope(&mut self, level: Id) -> Id {
        for id in self.steps_to(level, |id| !self.slopes.contains_key(&id)) {
            let mut slope = Id::ONE;
            if let Node::Apply(op, operands) = self.exprs.node(id) {
                slope = Id::ZERO;
                for index in self.moving_operands(op, operands).collect::<Vec<_>>() {
                    if let Some(&inner) = self
                        .slopes
                        .get(&operands[index])
                        .filter(|&&inner| inner != Id::ZERO)
                    {
                        let part = pullback(&mut self.exprs, op, operands, id, index, inner);
                        slope = self.exprs.binary(Op::Add, slope, part);
                    }
                }
            }
            self.slopes.insert(id, slope);
        }
        self.slopes.get(&level).copied().unwrap_or(Id::ZERO)
    }

    fn add(&mut self, mark: Mark) {
        if self.exprs.varies(mark.level) && self.seen.insert(mark) {
            self.marks.push(mark);
        }
    }
}
