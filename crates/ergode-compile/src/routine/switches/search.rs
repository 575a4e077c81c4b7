//! Finding where a mark's level changes sides.

use super::{Mark, Marks, Switches};

/// Compiled code may round a level differently, so a switch is placed only to
/// within this part of its time.
const MARGIN: f64 = 4.0 * f64::EPSILON;
/// Times near zero are resolved as finely as this part of the interval that is
/// searched.
const NEAR_ZERO: f64 = 1e-6;
/// The most crossings that are looked for in one step.
const MAX_CROSSINGS: usize = 16;

/// The function has one branch at `before`, and another at `after`, which is
/// all but the same time.
pub struct Switch {
    pub before: f64,
    pub after: f64,
    /// The last of the given times that is short of it.
    pub since: f64,
    pub is_jump: bool,
    /// The derivative of its time by each argument. It is empty if it is no
    /// jump, or doesn't depend on them.
    pub shifts: Vec<f64>,
}

/// A switch that depends on the state.
pub struct Crossing {
    /// The function's inputs on each side of it, of which the time is the
    /// first.
    pub before: Vec<f64>,
    pub after: Vec<f64>,
    /// The derivative of its level by each of those.
    pub partials: Vec<f64>,
}

/// Writes the state at a time.
pub type Trajectory<'a> = &'a dyn Fn(f64, &mut [f64]);

pub struct SwitchSearch<'a> {
    switches: &'a Switches,
    set: &'a Marks,
    marks: &'a [Mark],
    inputs: Vec<f64>,
    /// The values of the expressions at the two ends of an interval, and at a
    /// time between them.
    values: [Vec<f64>; 3],
}

const NEAR: usize = 0;
const FAR: usize = 1;
const TRIAL: usize = 2;

impl<'a> SwitchSearch<'a> {
    pub(super) fn new(
        switches: &'a Switches,
        set: &'a Marks,
        workspace: &[f64],
    ) -> Option<SwitchSearch<'a>> {
        if set.all.is_empty() {
            return None;
        }
        let mut near = vec![0.0; switches.exprs.end().index()];
        switches.evaluate(&set.fixed, workspace, &mut near);
        let inputs = workspace[..switches.layout.inputs()].to_vec();
        Some(SwitchSearch {
            switches,
            set,
            marks: &set.all,
            inputs,
            values: [near.clone(), near.clone(), near],
        })
    }

    /// From now on it finds only what it must to find the jumps.
    pub fn ignore_peaks(&mut self) {
        self.marks = &self.set.all[..self.set.essential];
    }

    /// The first switch on the way from `start` through `times`, which may rise
    /// or fall.
    pub fn first(&mut self, start: f64, times: &[f64]) -> Option<Switch> {
        let end = *times.last()?;
        let no_state = &|_: f64, _: &mut [f64]| {};
        let direction = (end - start).signum();
        let mut since = start;
        self.evaluate(NEAR, start, no_state);
        for &time in times
            .iter()
            .filter(|&&time| direction * (time - start) > 0.0)
        {
            self.evaluate(FAR, time, no_state);
            if self.changed(FAR).next().is_some() {
                let [near, far, margin] = self.narrow(since, time, no_state);
                let within = |time: f64| time.clamp(start.min(end), start.max(end));
                let before = within(near - direction * margin);
                let after = within(far + direction * margin);
                self.evaluate(FAR, after, no_state);
                // An outer level may change only because an inner one has, so
                // the innermost says when.
                let jump = self.changed(FAR).find(|mark| mark.is_jump);
                let shifts = jump.map(|mark| self.shifts(mark)).unwrap_or_default();
                return Some(Switch {
                    before,
                    after,
                    since,
                    is_jump: jump.is_some(),
                    shifts,
                });
            }
            self.values.swap(NEAR, FAR);
            since = time;
        }
        None
    }

    /// The switches along a path, in order.
    pub fn crossings(&mut self, mut start: f64, end: f64, path: Trajectory<'_>) -> Vec<Crossing> {
        let mut crossings = Vec::new();
        self.evaluate(NEAR, start, path);
        while crossings.len() < MAX_CROSSINGS {
            self.evaluate(FAR, end, path);
            if self.changed(FAR).next().is_none() {
                break;
            }
            let [near, far, _] = self.narrow(start, end, path);
            let partials = self.partials(self.changed(FAR).next().expect("the ends differ"));
            let [before, after] = [near, far].map(|time| self.place(time, path).to_vec());
            crossings.push(Crossing {
                before,
                after,
                partials,
            });
            self.values.swap(NEAR, FAR);
            start = far;
        }
        crossings
    }

    fn place(&mut self, time: f64, path: Trajectory<'_>) -> &[f64] {
        self.inputs[0] = time;
        path(time, &mut self.inputs[1..=self.switches.layout.states]);
        &self.inputs
    }

    fn evaluate(&mut self, which: usize, time: f64, path: Trajectory<'_>) {
        self.place(time, path);
        self.switches
            .evaluate(&self.set.moving, &self.inputs, &mut self.values[which]);
    }

    /// The marks that are on another side than they are at the near end.
    fn changed(&self, which: usize) -> impl Iterator<Item = Mark> {
        let near = &self.values[NEAR];
        let other = &self.values[which];
        self.marks
            .iter()
            .copied()
            .filter(|mark| mark.side(other) != mark.side(near))
    }

    /// Closes in on the first change by the Illinois method, which takes two
    /// steps if its level is linear. Returns the times on its two sides, and
    /// the margin for rounding there.
    fn narrow(&mut self, mut near: f64, mut far: f64, path: Trajectory<'_>) -> [f64; 3] {
        let direction = (far - near).signum();
        let floor = NEAR_ZERO * (far - near).abs();
        let mut weights = [1.0, 1.0];
        for iteration in 1.. {
            let margin = (MARGIN * near.abs().max(far.abs()).max(floor)).max(f64::MIN_POSITIVE);
            let width = (far - near).abs();
            if width <= 2.0 * margin {
                return [near, far, margin];
            }
            let mark = self.changed(FAR).next().expect("the ends differ");
            let [from, to] = [NEAR, FAR].map(|end| self.values[end][mark.level.index()]);
            let goal = if mark.is_periodic {
                from.floor() + f64::from(to > from)
            } else {
                0.0
            };
            let behind = weights[NEAR] * (goal - from);
            let ahead = weights[FAR] * (to - goal);
            let fraction = behind / (behind + ahead);
            let bisects = iteration % 4 == 0 || !(0.0..=1.0).contains(&fraction);
            let distance = width * if bisects { 0.5 } else { fraction };
            let time = near + direction * distance.clamp(margin, width - margin);
            self.evaluate(TRIAL, time, path);
            if self.changed(TRIAL).next().is_some() {
                self.values.swap(FAR, TRIAL);
                far = time;
                weights = [weights[NEAR] * 0.5, 1.0];
            } else {
                self.values.swap(NEAR, TRIAL);
                near = time;
                weights = [1.0, weights[FAR] * 0.5];
            }
        }
        unreachable!("the interval keeps shrinking")
    }

    fn partials(&self, mark: Mark) -> Vec<f64> {
        self.switches
            .partials(self.set, mark.level, &self.values[NEAR])
    }

    /// How the time of a switch moves with each argument, by the implicit
    /// function theorem.
    fn shifts(&self, mark: Mark) -> Vec<f64> {
        if !self.switches.exprs.is_active(mark.level) {
            return Vec::new();
        }
        let partials = self.partials(mark);
        let shifts = partials[self.switches.layout.argument_slots()]
            .iter()
            .map(|partial| -partial / partials[0]);
        shifts
            .map(|shift| if shift.is_finite() { shift } else { 0.0 })
            .collect()
    }
}
