//! The latest draws of one chain's warm-up.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::fit::dot;
use crate::moments::Moments;

/// The share of warm-up that is kept, so that the way in from the starting point is soon forgotten.
const KEPT_SHARE: f64 = 0.6;

/// Draws are thinned to about this many coordinates (32 MB with their gradients), but to no fewer than that.
const MOST_VALUES: f64 = 2e6;
const FEWEST_DRAWS: f64 = 40.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Window {
    pub draws: VecDeque<Draw>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Draw {
    pub time: u64,
    log_density: f64,
    /// The point, and then its gradient.
    pub values: Vec<f64>,
}

/// Where a chain has been of late.
pub(super) struct Region<'a> {
    window: &'a Window,
    points: Moments,
    pub log_density: f64,
}

impl Draw {
    pub fn point(&self) -> &[f64] {
        &self.values[..self.values.len() / 2]
    }

    fn gradient(&self) -> &[f64] {
        &self.values[self.values.len() / 2..]
    }
}

impl Window {
    pub fn push(&mut self, time: u64, log_density: f64, point: &[f64], gradient: &[f64]) {
        let (span, room) = (KEPT_SHARE * time as f64, FEWEST_DRAWS.max(MOST_VALUES / point.len() as f64));
        if time.is_multiple_of((span / room).ceil() as u64) {
            self.draws.push_back(Draw { time, log_density, values: [point, gradient].concat() });
        }
        while self.draws.front().is_some_and(|draw| (time - draw.time) as f64 > span.max(5.0)) {
            self.draws.pop_front();
        }
    }

    /// Whether the log density has risen by more than it fluctuates.
    pub fn is_climbing(&self) -> bool {
        let mut halves = [Moments::new(1), Moments::new(1)];
        for (n, draw) in self.draws.iter().enumerate() {
            halves[2 * n / self.draws.len()].push(&[draw.log_density]);
        }
        let [old, new] = halves;
        new.means[0] - old.means[0] > 1.0 + 2.0 * (new.squares[0] / new.count).sqrt()
    }

    pub fn region(&self, dimension: usize) -> Region<'_> {
        let points = self.moments(dimension, Draw::point);
        let log_density = self.draws.iter().map(|draw| draw.log_density).sum::<f64>() / points.count;
        Region { window: self, points, log_density }
    }

    fn moments(&self, dimension: usize, of: fn(&Draw) -> &[f64]) -> Moments {
        let mut moments = Moments::new(dimension);
        self.draws.iter().for_each(|draw| moments.push(of(draw)));
        moments
    }
}

impl Region<'_> {
    /// Whether two chains may well be in one mode.
    ///
    /// The spread of the gradient along the line between them is their distance in standard deviations. It
    /// needs no metric, so chains that are far apart on one straight ridge are still seen to agree.
    pub fn agrees_with(&self, other: &Region) -> bool {
        let line: Vec<f64> = self.points.means.iter().zip(&other.points.means).map(|(a, b)| a - b).collect();
        [self, other].iter().all(|region| {
            let mut slopes: Vec<f64> =
                region.window.draws.iter().map(|draw| dot(draw.gradient(), &line).abs()).collect();
            let middle = slopes.len() / 2;
            let distance = 1.5 * *slopes.select_nth_unstable_by(middle, f64::total_cmp).1;
            distance * distance < 30.0 + 4.0 * line.len() as f64
        })
    }

    /// Whether it is so far below `other` that no difference in their widths could give it any weight.
    ///
    /// A chain in the neck of a funnel is high, and may wander as widely as any. Only its gradients show how narrow
    /// the neck is.
    pub fn is_negligible_beside(&self, other: &Region) -> bool {
        let dimension = self.points.means.len();
        let [own_gradients, other_gradients] =
            [self, other].map(|region| region.window.moments(dimension, Draw::gradient));
        let wider = |i: usize| {
            let by_points = self.points.squares[i] / other.points.squares[i];
            let by_gradients = other_gradients.squares[i] / own_gradients.squares[i];
            0.5 * by_points.max(by_gradients).ln().max(0.0)
        };
        let room: f64 = (0..dimension).map(wider).sum();
        self.log_density + room + 20.0 + (dimension as f64) < other.log_density
    }
}

#[test]
fn the_neck_of_a_funnel_does_not_outweigh_its_mouth() {
    // Fifty coordinates move together, as far in one chain as in another.
    let window = |log_density: f64, slope: f64| {
        let mut window = Window::default();
        for (time, side) in (1..9).zip([1.0, -1.0].into_iter().cycle()) {
            window.push(time, log_density, &[side; 50], &[side * slope; 50]);
        }
        window
    };
    let (mouth, neck, peak) = (window(0.0, 1.0), window(200.0, 4_f64.exp()), window(200.0, 1.0));
    assert!(!mouth.region(50).is_negligible_beside(&neck.region(50)));
    assert!(mouth.region(50).is_negligible_beside(&peak.region(50)));
}
