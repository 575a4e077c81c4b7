//! The times at which a user's function switches, read from its expressions.
//!
//! A solver that samples a function can miss a dose that falls between its
//! samples. But the function says where its doses are: each comparison, `floor`
//! or `fmod` of the time, data and parameters has a *level*, and the function
//! takes another branch where that level changes sign or passes a whole number.
//! The peaks of smooth pulses and the middles of smooth steps are found in the
//! same way, from the operands of `exp`, `tanh` and the like.
//!
//! A level that turns round might cross and come back unseen. So its turning
//! points are marked too, which leaves it monotone between marks, and comparing
//! the two ends of an interval then tells whether anything switches inside.
//!
//! A level that depends on the state is a *threshold*, and can be followed only
//! along a solution.
//!
//! For an integral, the time is the variable of integration.

mod marker;
mod search;

use ergode_jit::ir::Unary;

use super::callback::Layout;
use crate::scalar::{Exprs, Id, Node, Numbers, Op, pullback};
use marker::Marker;
pub use search::{Crossing, Switch, SwitchSearch};

#[derive(Clone)]
pub struct Switches {
    /// A leaf is a slot of the callback's workspace. An expression varies if it
    /// depends on the time, and is active if it depends on the arguments.
    exprs: Exprs,
    layout: Layout,
    /// Those whose levels don't depend on the state, and those whose levels do.
    in_time: Marks,
    in_state: Marks,
    /// Whether the function is made of arithmetic alone, so that error control
    /// can't miss any part of it.
    pub is_rational: bool,
    pub branches_on_state: bool,
}

#[derive(Clone)]
struct Marks {
    /// Inner ones come first, and those that only find peaks last.
    all: Vec<Mark>,
    /// How many it takes to find the jumps.
    essential: usize,
    /// What the levels need, in order: the expressions that stay the same
    /// during a search, and the rest.
    fixed: Vec<Id>,
    moving: Vec<Id>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Mark {
    level: Id,
    /// Whether it switches at every whole number, and not only at zero.
    is_periodic: bool,
    /// Whether the function or its slope may jump there.
    is_jump: bool,
}

/// What an expression depends on, beside the time, the data and the arguments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Needs {
    Nothing,
    State,
    /// Something that a search can't know, such as the result of another
    /// solver.
    Unknown,
}

impl Mark {
    fn side(self, values: &[f64]) -> f64 {
        let level = values[self.level.index()];
        if self.is_periodic && level.is_finite() {
            level.floor()
        } else {
            f64::from(level < 0.0)
        }
    }
}

impl Switches {
    /// `build` makes the function's results and conditions from an expression
    /// for each input, and one more that stands for whatever can't be followed.
    pub fn new(layout: Layout, build: impl FnOnce(&mut Exprs, &[Id]) -> Vec<Id>) -> Switches {
        let mut exprs = Exprs::default();
        let arguments = layout.argument_slots();
        let leaf = |slot: usize| exprs.leaf(slot as u32, slot == 0, arguments.contains(&slot));
        let inputs: Vec<Id> = (0..=layout.inputs()).map(leaf).collect();
        let roots = build(&mut exprs, &inputs);
        let needs = all_needs(&exprs, layout);
        let mut on_time = Vec::new();
        let mut on_state = Vec::new();
        let mut is_rational = true;
        let mut branches_on_state = false;
        for id in exprs.reach(roots, |_| true) {
            let Node::Apply(op, operands) = exprs.node(id) else {
                continue;
            };
            match needs[id.index()] {
                Needs::Nothing if !exprs.varies(id) => continue,
                Needs::Nothing => on_time.push((op, operands)),
                Needs::State => on_state.push((op, operands)),
                Needs::Unknown => {}
            }
            branches_on_state |= needs[id.index()] != Needs::Nothing && is_decision(op);
            is_rational &= matches!(
                op,
                Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::NEGATE
            );
        }

        let mut marker = Marker::new(exprs);
        for &(op, operands) in on_time.iter() {
            marker.mark_jump(op, operands);
        }
        let essential = marker.marks.len();
        for &(op, operands) in on_time.iter() {
            marker.mark_peak(op, operands);
        }
        let thresholds: Vec<_> = on_state
            .iter()
            .filter_map(|&(op, operands)| marker.jump(op, operands))
            .collect();
        let Marker { exprs, marks, .. } = marker;
        let needs = all_needs(&exprs, layout);
        let set = |essential, all: Vec<Mark>| {
            let needed = exprs
                .reach(all.iter().map(|mark| mark.level), |_| true)
                .into_iter();
            let (moving, fixed) =
                needed.partition(|&id| exprs.varies(id) || needs[id.index()] == Needs::State);
            Marks {
                all,
                essential,
                fixed,
                moving,
            }
        };
        let in_time = set(essential, marks);
        let in_state = set(thresholds.len(), thresholds);
        Switches {
            exprs,
            layout,
            in_time,
            in_state,
            is_rational,
            branches_on_state,
        }
    }

    /// Looks for the switches in time, with the arguments that a workspace
    /// holds, unless there can be none.
    pub fn search(&self, workspace: &[f64]) -> Option<SwitchSearch<'_>> {
        SwitchSearch::new(self, &self.in_time, workspace)
    }

    /// The same for those that depend on the state.
    pub fn search_thresholds(&self, workspace: &[f64]) -> Option<SwitchSearch<'_>> {
        SwitchSearch::new(self, &self.in_state, workspace)
    }

    fn evaluate(&self, ids: &[Id], inputs: &[f64], values: &mut [f64]) {
        for &id in ids {
            values[id.index()] = match self.exprs.node(id) {
                Node::Constant(bits) => f64::from_bits(bits),
                Node::Leaf(slot) => inputs[slot as usize],
                Node::Apply(op, operands) => {
                    op.eval(operands.map(|operand| values[operand.index()]))
                }
            };
        }
    }

    /// The derivative of one of a set's levels by each input, given the values
    /// of the set's expressions.
    fn partials(&self, set: &Marks, level: Id, values: &[f64]) -> Vec<f64> {
        let mut adjoints = vec![0.0; values.len()];
        let mut partials = vec![0.0; self.layout.inputs()];
        adjoints[level.index()] = 1.0;
        for &id in set.fixed.iter().chain(&set.moving).rev() {
            let adjoint = adjoints[id.index()];
            match self.exprs.node(id) {
                Node::Leaf(slot) => partials[slot as usize] = adjoint,
                Node::Apply(op, operands) if adjoint != 0.0 => {
                    let numbers = operands.map(|operand| values[operand.index()]);
                    let result = values[id.index()];
                    for index in (0..op.arity()).filter(|&index| op.differentiates(index)) {
                        adjoints[operands[index].index()] +=
                            pullback(&mut Numbers, op, numbers, result, index, adjoint);
                    }
                }
                _ => {}
            }
        }
        partials
    }
}

fn all_needs(exprs: &Exprs, layout: Layout) -> Vec<Needs> {
    let states = layout.given..layout.given + layout.states;
    let known = layout.argument_slots().start..layout.inputs();
    let mut needs: Vec<Needs> = Vec::new();
    for id in (0..exprs.end().0).map(Id) {
        needs.push(match exprs.node(id) {
            Node::Leaf(slot) if states.contains(&(slot as usize)) => Needs::State,
            Node::Leaf(slot) if slot > 0 && !known.contains(&(slot as usize)) => Needs::Unknown,
            _ => exprs
                .operands(id)
                .iter()
                .map(|operand| needs[operand.index()])
                .max()
                .unwrap_or(Needs::Nothing),
        });
    }
    needs
}

/// Whether an operation chooses between branches, and so has no derivative.
pub fn is_decision(op: Op) -> bool {
    matches!(op, Op::Less | Op::LessOrEqual | Op::Unary(Unary::Floor))
}
