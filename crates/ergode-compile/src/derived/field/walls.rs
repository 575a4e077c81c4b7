//! Latent values that are normal on their own scale, and have declared bounds.
//!
//! A bound's transform bends such a field, and badly so where the posterior
//! presses against it. So the field is read from the program without those
//! bounds, which are then *walls*: a `z` that leads past one has no point.

use ergode_lang::Program;

use super::roles::LONGEST_HYPERPARAMETER;
use crate::instance::Instance;
use crate::interpret::Linked;
use crate::tape::Tape;
use crate::value::Scalar;

/// A field's bounded coordinates.
#[derive(Default)]
pub struct Walls(Vec<Bounded>);

struct Bounded {
    coordinate: usize,
    /// One of them may be infinite.
    lower: f64,
    upper: f64,
}

/// How far each bounded value of a point is from its lower and its upper wall.
#[derive(Clone, Default)]
pub struct Gaps(Vec<[f64; 2]>);

impl Walls {
    /// Those of the long parameters whose bounds are data, and the program
    /// without them. `None` if there are none.
    pub fn remove_from(instance: &Instance) -> Option<(Walls, Instance)> {
        let mut machine = instance.machine(Tape::default(), Scalar::ZERO);
        let mut walls = Vec::new();
        let mut unbounded: Option<Program> = None;
        let mut end = 0;
        for (number, variable) in instance.program().parameters.variables.iter().enumerate() {
            let coordinates = end..end + instance.free_lengths[number];
            end = coordinates.end;
            if coordinates.len() > LONGEST_HYPERPARAMETER
                && let Some([lower, upper]) = machine.fixed_bounds(variable)
            {
                walls.extend(coordinates.map(|coordinate| Bounded {
                    coordinate,
                    lower,
                    upper,
                }));
                let program = unbounded.get_or_insert_with(|| instance.program().clone());
                program.parameters.variables[number].constraint = None;
            }
        }
        let linked = Linked::new(unbounded?, instance.options);
        Some((Walls(walls), instance.revised(&linked).ok()?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes a point from the program's coordinates to the values' own scale.
    pub fn constrain(&self, point: &mut [f64], gaps: &mut Gaps) {
        gaps.0.clear();
        for bounded in &self.0 {
            let own = &mut point[bounded.coordinate];
            let [below, above] = bounded.gaps_at(*own);
            *own = if below < above {
                bounded.lower + below
            } else {
                bounded.upper - above
            };
            gaps.0.push([below, above]);
        }
    }

    /// The inverse. A value that is past a wall is not finite afterwards.
    pub fn unconstrain(&self, point: &mut [f64], gaps: &mut Gaps) {
        gaps.0.clear();
        for bounded in &self.0 {
            let own = &mut point[bounded.coordinate];
            let [below, above] = [*own - bounded.lower, bounded.upper - *own];
            *own = if bounded.upper.is_infinite() {
                below.ln()
            } else if bounded.lower.is_infinite() {
                above.ln()
            } else {
                (below / above).ln()
            };
            gaps.0.push([below, above]);
        }
    }

    /// From a gradient by the program's coordinates to one by the values, with
    /// that of the log Jacobian.
    pub fn pull(&self, gaps: &Gaps, gradient: &mut [f64]) {
        for (bounded, gaps) in self.0.iter().zip(&gaps.0) {
            let [below, above] = gaps.map(f64::recip);
            let slope = if bounded.lower.is_infinite() {
                -above
            } else {
                below + above
            };
            let own = &mut gradient[bounded.coordinate];
            *own = *own * slope + above - below;
        }
    }
}

impl Bounded {
    fn gaps_at(&self, free: f64) -> [f64; 2] {
        if self.upper.is_infinite() {
            [free.exp(), f64::INFINITY]
        } else if self.lower.is_infinite() {
            [f64::INFINITY, free.exp()]
        } else {
            [-free, free].map(|it| (self.upper - self.lower) / (1.0 + it.exp()))
        }
    }
}

impl Gaps {
    /// That of [`Walls::unconstrain`].
    pub fn log_jacobian(&self) -> f64 {
        let log_slope = |[below, above]: &[f64; 2]| (below.recip() + above.recip()).ln();
        self.0.iter().map(log_slope).sum()
    }
}
