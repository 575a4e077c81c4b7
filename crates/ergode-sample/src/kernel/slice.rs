//! Univariate slice sampling by stepping out and shrinking (Neal 2003, figures
//! 3 and 5).
//!
//! It needs only the log density, never rejects, and is exact for any width.
//! The width just sets the cost, which is about six evaluations once it is
//! tuned.

use rand::Rng;
use rand_distr::Exp1;
use serde::{Deserialize, Serialize};

/// The most widths that an interval can grow to. It bounds the work on a flat
/// density.
const MAX_WIDTHS: u32 = 32;
/// A good width, as a multiple of the geometric mean of the moves: about four
/// standard deviations of a normal.
const WIDTH_PER_MOVE: f64 = 5.0;
/// An interval shrinks to nothing long before this, unless the density changes
/// between evaluations.
const MAX_SHRINKS: u32 = 2500;

/// A slice sampler for one real variable.
///
/// ```
/// # use rand::SeedableRng;
/// let mut random = rand::rngs::SmallRng::seed_from_u64(1);
/// let (mut slice, mut x) = (ergode_sample::Slice::default(), 1.0);
/// for iteration in 0..200 {
///     let from = x;
///     x = slice.draw(x, &mut random, |x| if x > 0.0 { -x } else { f64::NEG_INFINITY });
///     if iteration < 100 {
///         slice.tune(x - from);
///     }
/// }
/// assert!(x > 0.0);
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slice {
    width: f64,
    moves: u32,
}

impl Default for Slice {
    fn default() -> Slice {
        Slice::new(1.0)
    }
}

impl Slice {
    /// A sampler whose intervals start at this width, which must be positive.
    pub fn new(width: f64) -> Slice {
        Slice { width, moves: 0 }
    }

    pub fn width(&self) -> f64 {
        self.width
    }

    /// Learns the width from how far a draw moved. Draws are exact only once
    /// this is no longer called.
    pub fn tune(&mut self, distance: f64) {
        let wanted = WIDTH_PER_MOVE * distance.abs();
        if wanted.is_normal() {
            self.moves = self.moves.saturating_add(1);
            // On the log scale and with a short memory, so that a first width
            // of any size is soon forgotten.
            self.width *= (wanted / self.width).powf((f64::from(self.moves) + 1.0).powf(-0.6));
        }
    }

    /// The next value of a chain that is at `x`. A log density that is NaN
    /// counts as minus infinity.
    pub fn draw(
        &self,
        x: f64,
        random: &mut (impl Rng + ?Sized),
        mut log_density: impl FnMut(f64) -> f64,
    ) -> f64 {
        let mut search = self.begin(x, log_density(x), random);
        while !search.tell(log_density(search.point()), random) {}
        search.point()
    }

    /// Starts a draw as a state machine, for a caller that evaluates many at
    /// once or whose density can fail.
    pub fn begin(&self, x: f64, log_density: f64, random: &mut (impl Rng + ?Sized)) -> Search {
        let low = x - self.width * random.random::<f64>();
        let left = random.random_range(0..MAX_WIDTHS);
        let mut search = Search {
            origin: x,
            level: log_density.max(f64::NEG_INFINITY) - random.sample::<f64, _>(Exp1),
            width: self.width,
            ends: [low, low + self.width],
            steps: [left, MAX_WIDTHS - 1 - left],
            shrinks: 0,
            point: x,
        };
        search.choose(random);
        search
    }
}

/// One draw of a [`Slice`] in the making: evaluate [`point`](Search::point),
/// then [`tell`](Search::tell).
#[derive(Clone, Copy, Debug)]
pub struct Search {
    origin: f64,
    level: f64,
    width: f64,
    ends: [f64; 2],
    /// How many more widths each end may move out by.
    steps: [u32; 2],
    shrinks: u32,
    point: f64,
}

impl Search {
    /// The point whose log density is wanted, or else the draw.
    #[inline]
    pub fn point(&self) -> f64 {
        self.point
    }

    /// Takes the log density at the point, and says whether that point is the
    /// draw.
    #[inline]
    pub fn tell(&mut self, log_density: f64, random: &mut (impl Rng + ?Sized)) -> bool {
        let inside = log_density > self.level;
        match self.growing() {
            Some(end) if inside => {
                self.ends[end] += [-self.width, self.width][end];
                self.steps[end] -= 1;
            }
            Some(end) => self.steps[end] = 0,
            None if inside || self.point == self.origin => return true,
            None => {
                self.ends[usize::from(self.point > self.origin)] = self.point;
                self.shrinks += 1;
            }
        }
        self.choose(random);
        false
    }

    fn growing(&self) -> Option<usize> {
        self.steps.iter().position(|&steps| steps > 0)
    }

    fn choose(&mut self, random: &mut (impl Rng + ?Sized)) {
        let [low, high] = self.ends;
        self.point = match self.growing() {
            Some(end) => self.ends[end],
            None if self.shrinks < MAX_SHRINKS => low + (high - low) * random.random::<f64>(),
            None => self.origin,
        };
        // Only a start or a width that is not finite gives such a point, and it
        // must not be searched for ever.
        if !self.point.is_finite() {
            self.origin = if self.origin.is_finite() {
                self.origin
            } else {
                0.0
            };
            self.steps = [0, 0];
            self.point = self.origin;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::SmallRng;

    use super::*;

    /// Exact draws must stay exact after one step, at a width that is too
    /// small, right or too large.
    #[test]
    fn a_step_keeps_an_exponential_and_moves() {
        let random = &mut SmallRng::seed_from_u64(1);
        let count = 40_000;
        for width in [0.02, 2.0, 500.0] {
            // The z score of the mean, where the true rate is 1.
            let mut score = |rate: f64| {
                let step = |_| {
                    let x = random.sample(Exp1);
                    let next = Slice::new(width)
                        .draw(x, random, |x| if x > 0.0 { -rate * x } else { f64::NAN });
                    assert_ne!(next, x);
                    next - 1.0
                };
                (0..count).map(step).sum::<f64>() / f64::from(count).sqrt()
            };
            assert!(score(1.0).abs() < 4.0, "{width}");
            assert!(
                score(2.5).abs() > 4.0,
                "a wrong density must show at width {width}"
            );
        }
    }

    #[test]
    fn the_width_finds_any_scale() {
        let random = &mut SmallRng::seed_from_u64(2);
        for scale in [1e-9, 1.0, 1e9] {
            let mut slice = Slice::default();
            let mut x = 0.0;
            for _ in 0..200 {
                let next = slice.draw(x, random, |x| -0.5 * (x / scale).powi(2));
                slice.tune(next - std::mem::replace(&mut x, next));
            }
            assert!((1.5..10.0).contains(&(slice.width() / scale)), "{slice:?}");
        }
    }

    #[test]
    fn hopeless_densities_end() {
        let random = &mut SmallRng::seed_from_u64(3);
        assert_eq!(Slice::default().draw(0.0, random, |_| f64::NAN), 0.0);
        assert_eq!(Slice::new(f64::INFINITY).draw(2.0, random, |_| 0.0), 2.0);
        assert!(Slice::default().draw(f64::NAN, random, |_| 0.0).is_finite());
        assert!(Slice::default().draw(0.0, random, |_| 0.0).abs() < f64::from(MAX_WIDTHS));
    }
}
