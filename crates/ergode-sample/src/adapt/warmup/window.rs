//! The latest draws of one chain's warm-up.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::math::moments::Moments;
use crate::math::vector::products;
use crate::settings::policy::fitting::{FEWEST_KEPT, KEPT_SHARE, MOST_VALUES};
use crate::settings::policy::pooling::{AGREEMENT, AGREEMENT_PER_DIMENSION};
use crate::settings::policy::schedule::SHORTEST_ROUND;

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
pub(super) struct Locale<'a> {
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
        let span = KEPT_SHARE * time as f64;
        let room = FEWEST_KEPT.max(MOST_VALUES / point.len() as f64);
        if time.is_multiple_of((span / room).ceil() as u64) {
            self.draws.push_back(Draw {
                time,
                log_density,
                values: [point, gradient].concat(),
            });
        }
        while self
            .draws
            .front()
            .is_some_and(|draw| (time - draw.time) as f64 > span.max(SHORTEST_ROUND as f64))
        {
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

    pub fn locale(&self, dimension: usize) -> Locale<'_> {
        let mut points = Moments::new(dimension);
        for draw in self.draws.iter() {
            points.push(draw.point());
        }
        let log_density =
            self.draws.iter().map(|draw| draw.log_density).sum::<f64>() / points.count;
        Locale {
            window: self,
            points,
            log_density,
        }
    }
}

impl Locale<'_> {
    pub fn dimension(&self) -> usize {
        self.points.means.len()
    }

    /// Whether two chains may well be in one mode.
    ///
    /// The spread of the gradient along the line between them is their distance
    /// in standard deviations. It needs no metric, so chains that are far apart
    /// on one straight ridge are still seen to agree.
    pub fn agrees_with(&self, other: &Locale) -> bool {
        let line: Vec<f64> = self
            .points
            .means
            .iter()
            .zip(&other.points.means)
            .map(|(a, b)| a - b)
            .collect();
        [self, other].iter().all(|locale| {
            let mut slopes: Vec<f64> = locale
                .window
                .draws
                .iter()
                .map(|draw| products([draw.gradient(), &line], [0.0; 2]).abs())
                .collect();
            let middle = slopes.len() / 2;
            // The median size of a standard normal is two thirds.
            let distance = 1.5 * *slopes.select_nth_unstable_by(middle, f64::total_cmp).1;
            distance * distance < AGREEMENT + AGREEMENT_PER_DIMENSION * line.len() as f64
        })
    }
}
