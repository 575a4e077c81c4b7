//! The times at which a user's function switches, read from its expressions.
//!
//! A solver that samples a function can miss a dose that falls between its samples. But the function says where
//! its doses are: each comparison, `floor` or `fmod` of the time, data and parameters has a *level*, and the function
//! takes another branch where that level changes sign or passes a whole number. The peaks of smooth pulses and the
//! middles of smooth steps are found in the same way, from the operands of `exp`, `tanh` and the like.
//!
//! A level that turns round might cross and come back unseen. So its turning points are marked too, which leaves it
//! monotone between marks, and comparing the two ends of an interval then tells whether anything switches inside.
//!
//! For an integral, the time is the variable of integration.

use std::f64::consts::FRAC_1_PI;

use ergode_jit::ir::Unary;

use super::callback::Layout;
use crate::scalar::{Exprs, Id, Node, Numbers, Op, Primitive, pullback};

/// Compiled code may round a level differently, so a switch is placed only to within this part of its time.
const MARGIN: f64 = 4.0 * f64::EPSILON;
/// Times near zero are resolved as finely as this part of the interval that is searched.
const NEAR_ZERO: f64 = 1e-6;

#[derive(Clone)]
pub struct Switches {
    /// A leaf is a slot of the callback's workspace. An expression varies if it depends on the time, and is active
    /// if it depends on the arguments.
    exprs: Exprs,
    layout: Layout,
    /// Inner ones come first, and those that only find peaks last.
    marks: Vec<Mark>,
    /// How many marks it takes to find the jumps.
    essential: usize,
    /// What the levels need, in order: those that don't depend on the time, and those that do.
    fixed: Vec<Id>,
    moving: Vec<Id>,
    /// Whether the function is made of arithmetic alone, so that error control can't miss any part of it.
    pub is_rational: bool,
    pub branches_on_state: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Mark {
    level: Id,
    /// Whether it switches at every whole number, and not only at zero.
    is_periodic: bool,
    /// Whether the function or its slope may jump there.
    is_jump: bool,
}

/// The function has one branch at `before`, and another at `after`, which is all but the same time.
pub struct Switch {
    pub before: f64,
    pub after: f64,
    /// The last of the given times that is short of it.
    pub since: f64,
    pub is_jump: bool,
    /// The derivative of its time by each argument. It is empty if it is no jump, or doesn't depend on them.
    pub shifts: Vec<f64>,
}

impl Mark {
    fn side(self, values: &[f64]) -> f64 {
        let level = values[self.level.index()];
        if self.is_periodic && level.is_finite() { level.floor() } else { f64::from(level < 0.0) }
    }
}

impl Switches {
    /// `build` makes the function's results and conditions from an expression for each input, and one more that
    /// stands for whatever can't be followed.
    pub fn new(layout: Layout, build: impl FnOnce(&mut Exprs, &[Id]) -> Vec<Id>) -> Switches {
        let mut exprs = Exprs::default();
        let arguments = layout.argument_slots();
        let leaf = |slot: usize| exprs.leaf(slot as u32, slot == 0, arguments.contains(&slot));
        let inputs: Vec<Id> = (0..=layout.inputs()).map(leaf).collect();
        let roots = build(&mut exprs, &inputs);
        let mut on_state = vec![false; exprs.end().index()];
        for &input in inputs[..arguments.start].iter().skip(1).chain(inputs.last()) {
            on_state[input.index()] = true;
        }
        let (mut on_time, mut is_rational, mut branches_on_state) = (Vec::new(), true, false);
        for id in exprs.reach(roots, |_| true) {
            let Node::Apply(op, operands) = exprs.node(id) else { continue };
            on_state[id.index()] = operands.iter().any(|operand| on_state[operand.index()]);
            if on_state[id.index()] {
                branches_on_state |= is_decision(op);
            } else if exprs.varies(id) {
                on_time.push((op, operands));
            } else {
                continue;
            }
            is_rational &= matches!(op, Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::NEGATE);
        }
        let mut marker =
            Marker { exprs, marks: Vec::new(), seen: Default::default(), slopes: Default::default() };
        on_time.iter().for_each(|&(op, operands)| marker.mark_jump(op, operands));
        let essential = marker.marks.len();
        on_time.iter().for_each(|&(op, operands)| marker.mark_peak(op, operands));
        let Marker { exprs, marks, .. } = marker;
        let needed = exprs.reach(marks.iter().map(|mark| mark.level), |_| true);
        let (moving, fixed) = needed.into_iter().partition(|&id| exprs.varies(id));
        Switches { exprs, layout, marks, essential, fixed, moving, is_rational, branches_on_state }
    }

    /// Looks for switches with the arguments that a workspace holds, unless there can be none.
    pub fn search(&self, workspace: &[f64]) -> Option<Search<'_>> {
        if self.marks.is_empty() {
            return None;
        }
        let mut near = vec![0.0; self.exprs.end().index()];
        self.evaluate(&self.fixed, workspace, &mut near);
        Some(Search { switches: self, marks: &self.marks, far: near.clone(), trial: near.clone(), near })
    }

    fn evaluate(&self, ids: &[Id], slots: &[f64], values: &mut [f64]) {
        for &id in ids {
            values[id.index()] = match self.exprs.node(id) {
                Node::Constant(bits) => f64::from_bits(bits),
                Node::Leaf(slot) => slots[slot as usize],
                Node::Apply(op, operands) => op.eval(operands.map(|operand| values[operand.index()])),
            };
        }
    }

    fn set_time(&self, time: f64, values: &mut [f64]) {
        self.evaluate(&self.moving, &[time], values);
    }

    /// How the time at which a level is reached moves with each argument, by the implicit function theorem.
    fn shifts(&self, level: Id, values: &[f64]) -> Vec<f64> {
        if !self.exprs.is_active(level) {
            return Vec::new();
        }
        let mut adjoints = vec![0.0; values.len()];
        let mut by_slot = vec![0.0; self.layout.inputs()];
        adjoints[level.index()] = 1.0;
        for &id in self.fixed.iter().chain(&self.moving).rev() {
            let adjoint = adjoints[id.index()];
            match self.exprs.node(id) {
                Node::Leaf(slot) => by_slot[slot as usize] = adjoint,
                Node::Apply(op, operands) if adjoint != 0.0 => {
                    let (numbers, result) =
                        (operands.map(|operand| values[operand.index()]), values[id.index()]);
                    for index in (0..op.arity()).filter(|&index| op.differentiates(index)) {
                        adjoints[operands[index].index()] +=
                            pullback(&mut Numbers, op, numbers, result, index, adjoint);
                    }
                }
                _ => {}
            }
        }
        let shifts = by_slot[self.layout.argument_slots()].iter().map(|partial| -partial / by_slot[0]);
        shifts.map(|shift| if shift.is_finite() { shift } else { 0.0 }).collect()
    }
}

/// Whether an operation chooses between branches, and so has no derivative.
pub fn is_decision(op: Op) -> bool {
    matches!(op, Op::Less | Op::LessOrEqual | Op::Unary(Unary::Floor))
}

/// Turns the operations on the time into marks.
struct Marker {
    exprs: Exprs,
    marks: Vec<Mark>,
    seen: rustc_hash::FxHashSet<(Id, bool, bool)>,
    /// The derivatives by the time that have been made.
    slopes: rustc_hash::FxHashMap<Id, Id>,
}

impl Marker {
    fn mark_jump(&mut self, op: Op, [a, b, _]: [Id; 3]) {
        let (level, is_periodic) = match op {
            Op::Less => (self.exprs.binary(Op::Subtract, a, b), false),
            Op::LessOrEqual => (self.exprs.binary(Op::Subtract, b, a), false),
            Op::Unary(Unary::Abs) => (a, false),
            Op::Unary(Unary::Floor) => (a, true),
            Op::Primitive(Primitive::Fmod) => (self.exprs.binary(Op::Divide, a, b), true),
            _ => return,
        };
        self.mark_turns(level);
        self.add(Mark { level, is_periodic, is_jump: true });
    }

    fn mark_peak(&mut self, op: Op, [a, b, _]: [Id; 3]) {
        use Primitive::{Atan, Erf, Erfc};
        match op {
            Op::EXP | Op::Unary(Unary::Tanh) | Op::Primitive(Atan | Erf | Erfc) => {
                if !self.mark_turns(a) || op != Op::EXP {
                    self.add(Mark { level: a, is_periodic: false, is_jump: false });
                }
            }
            Op::LOG | Op::Unary(Unary::Log1p) | Op::Pow => drop(self.mark_turns(a)),
            Op::Divide => drop(self.mark_turns(b)),
            _ => {}
        }
    }

    /// Marks where an expression turns round, and says whether it takes its slope to tell.
    fn mark_turns(&mut self, level: Id) -> bool {
        let mut may_turn = false;
        for id in self.steps_to(level, |_| true) {
            let Node::Apply(op, operands) = self.exprs.node(id) else { continue };
            may_turn |= op == Op::Pow || self.moving_operands(op, operands).count() > 1 && op != Op::Select;
            if let Op::Primitive(wave @ (Primitive::Sin | Primitive::Cos)) = op {
                let half_turns = self.exprs.scale(FRAC_1_PI, operands[0]);
                let phase = self.exprs.constant(if wave == Primitive::Sin { 0.5 } else { 0.0 });
                let level = self.exprs.binary(Op::Add, half_turns, phase);
                self.add(Mark { level, is_periodic: true, is_jump: false });
            }
        }
        if may_turn {
            let level = self.slope(level);
            self.add(Mark { level, is_periodic: false, is_jump: false });
        }
        may_turn
    }

    /// The expressions through which the time moves a level, in order, not looking past those that fail `enter`.
    fn steps_to(&self, level: Id, enter: impl Fn(Id) -> bool) -> Vec<Id> {
        let moves = |id| self.exprs.varies(id) && !self.exprs.is_truth(id);
        let mut steps = self.exprs.reach([level], |id| moves(id) && enter(id));
        steps.retain(|&id| moves(id) && enter(id));
        steps
    }

    fn moving_operands(&self, op: Op, operands: [Id; 3]) -> impl Iterator<Item = usize> {
        (0..op.arity()).filter(move |&index| op.differentiates(index) && self.exprs.varies(operands[index]))
    }

    fn slope(&mut self, level: Id) -> Id {
        for id in self.steps_to(level, |id| !self.slopes.contains_key(&id)) {
            let mut slope = Id::ONE;
            if let Node::Apply(op, operands) = self.exprs.node(id) {
                slope = Id::ZERO;
                for index in self.moving_operands(op, operands).collect::<Vec<_>>() {
                    if let Some(&inner) =
                        self.slopes.get(&operands[index]).filter(|&&inner| inner != Id::ZERO)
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
        if self.exprs.varies(mark.level) && self.seen.insert((mark.level, mark.is_periodic, mark.is_jump)) {
            self.marks.push(mark);
        }
    }
}

/// The values of the expressions at the two ends of an interval, and at a time between them.
pub struct Search<'a> {
    switches: &'a Switches,
    marks: &'a [Mark],
    near: Vec<f64>,
    far: Vec<f64>,
    trial: Vec<f64>,
}

impl Search<'_> {
    /// From now on it finds only what it must to find the jumps.
    pub fn ignore_peaks(&mut self) {
        self.marks = &self.switches.marks[..self.switches.essential];
    }

    /// The first switch on the way from `start` through `times`, which may rise or fall.
    pub fn first(&mut self, start: f64, times: &[f64]) -> Option<Switch> {
        let end = *times.last()?;
        let direction = (end - start).signum();
        let mut since = start;
        self.switches.set_time(start, &mut self.near);
        for &time in times.iter().filter(|&&time| direction * (time - start) > 0.0) {
            self.switches.set_time(time, &mut self.far);
            if self.changed(&self.far).next().is_some() {
                let [before, after] = self.narrow(since, time);
                let within = |time: f64| time.clamp(start.min(end), start.max(end));
                return Some(self.describe(within(before), within(after), since));
            }
            std::mem::swap(&mut self.near, &mut self.far);
            since = time;
        }
        None
    }

    /// The marks that are on another side than they are at the near end.
    fn changed(&self, values: &[f64]) -> impl Iterator<Item = Mark> {
        self.marks.iter().copied().filter(|mark| mark.side(values) != mark.side(&self.near))
    }

    /// Closes in on the first change by the Illinois method, which takes two steps if its level is linear.
    fn narrow(&mut self, mut near: f64, mut far: f64) -> [f64; 2] {
        let (direction, floor) = ((far - near).signum(), NEAR_ZERO * (far - near).abs());
        let mut weights = [1.0, 1.0];
        for iteration in 1.. {
            let margin = (MARGIN * near.abs().max(far.abs()).max(floor)).max(f64::MIN_POSITIVE);
            let width = (far - near).abs();
            if width <= 2.0 * margin {
                return [near - direction * margin, far + direction * margin];
            }
            let mark = self.changed(&self.far).next().expect("the ends differ");
            let [from, to] = [&self.near, &self.far].map(|values| values[mark.level.index()]);
            let goal = if mark.is_periodic { from.floor() + f64::from(to > from) } else { 0.0 };
            let (behind, ahead) = (weights[0] * (goal - from), weights[1] * (to - goal));
            let fraction = behind / (behind + ahead);
            let bisects = iteration % 4 == 0 || !(0.0..=1.0).contains(&fraction);
            let distance = width * if bisects { 0.5 } else { fraction };
            let time = near + direction * distance.clamp(margin, width - margin);
            self.switches.set_time(time, &mut self.trial);
            if self.changed(&self.trial).next().is_some() {
                std::mem::swap(&mut self.far, &mut self.trial);
                far = time;
                weights = [weights[0] * 0.5, 1.0];
            } else {
                std::mem::swap(&mut self.near, &mut self.trial);
                near = time;
                weights = [1.0, weights[1] * 0.5];
            }
        }
        unreachable!("the interval keeps shrinking")
    }

    fn describe(&mut self, before: f64, after: f64, since: f64) -> Switch {
        self.switches.set_time(after, &mut self.far);
        // An outer level may change only because an inner one has, so the innermost says when.
        let jump = self.changed(&self.far).find(|mark| mark.is_jump);
        let shifts = jump.map(|mark| self.switches.shifts(mark.level, &self.near)).unwrap_or_default();
        Switch { before, after, since, is_jump: jump.is_some(), shifts }
    }
}
