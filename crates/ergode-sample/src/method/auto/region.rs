//! A part of the target that a chain has explored: its extent, and its mass.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::kernel::LocalKernel;
use crate::error::Error;
use crate::map::{Image, Map, Transport};
use crate::math::logs::{log_mean, log_sum};
use crate::math::moments::Moments;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::settings::policy::search::*;

/// A point with its log density.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Visit {
    pub point: Vec<f64>,
    pub log_density: f64,
}

/// The latest draws of a warm-up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct RecentDraws(VecDeque<Visit>);

impl RecentDraws {
    /// Adds where a kernel is. Until its map is frozen its draws say little
    /// about that map, so one is enough.
    pub fn follow(&mut self, kernel: &LocalKernel) {
        let is_frozen = kernel.has_frozen_map();
        self.0.drain(
            ..self
                .0
                .len()
                .saturating_sub(if is_frozen { REGION_DRAWS - 1 } else { 0 }),
        );
        self.0.push_back(Visit {
            point: kernel.position().into(),
            log_density: kernel.log_density(),
        });
    }

    pub fn is_long_enough(&self) -> bool {
        self.0.len() >= FEWEST_CHAIN_DRAWS
    }

    pub fn visits(&self) -> impl ExactSizeIterator<Item = &Visit> + DoubleEndedIterator {
        self.0.iter()
    }
}

/// What tells whether a point belongs to a region.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Extent {
    pub transport: Transport,
    pub means: Vec<f64>,
    pub deviations: Vec<f64>,
    /// The median log weight of its points, and the greatest that one of them
    /// has.
    pub typical_weight: f64,
    ceiling: f64,
    pub mean_log_density: f64,
    /// Its draws, if its map is too loose to go by alone.
    anchors: Vec<Visit>,
}

impl Extent {
    /// A point of another mode is either far off in some coordinate, or much
    /// higher than the map expects.
    pub fn holds(&mut self, Visit { point, log_density }: &Visit) -> bool {
        let is_near =
            |i: usize| (point[i] - self.means[i]).abs() <= REGION_WIDTH * self.deviations[i];
        (0..point.len()).all(is_near)
            && self.transport.unplace(point).log_weight(*log_density) <= self.ceiling
    }

    /// Whether [`Extent::holds`] may be wrong about a point, which
    /// [`Extent::reaches`] would not be.
    pub fn is_loose(&self) -> bool {
        !self.anchors.is_empty()
    }

    /// Whether it holds a point, with no valley on the way from its draws.
    pub fn reaches(&mut self, visit: &Visit, probe: &mut Probe) -> Result<bool, Error> {
        let holds = self.holds(visit);
        if !(holds && self.is_loose()) {
            return Ok(holds);
        }
        let distance = |anchor: &Visit| {
            let gaps = anchor.point.iter().zip(&visit.point).zip(&self.deviations);
            gaps.map(|((a, b), deviation)| ((a - b) / deviation).powi(2))
                .sum::<f64>()
        };
        self.anchors
            .sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        for anchor in self.anchors.iter().take(NEAREST_DRAWS) {
            let middle: Vec<f64> = anchor
                .point
                .iter()
                .zip(&visit.point)
                .map(|(a, b)| 0.5 * (a + b))
                .collect();
            if probe.height(&middle)? > anchor.log_density.min(visit.log_density) - DEEP_VALLEY {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The log weights of some draws from its approximation.
    pub fn weigh(
        &mut self,
        count: usize,
        probe: &mut Probe,
        random: &mut Random,
    ) -> Result<Vec<f64>, Error> {
        let mut weigh_one = || {
            let image = self.transport.draw(random);
            Ok(image.log_weight(probe.height(&image.point)?))
        };
        (0..count).map(|_| weigh_one()).collect()
    }
}

/// The log of a mass, up to the constant that the density leaves out.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Mass {
    pub estimate: f64,
    pub least: f64,
    pub most: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Region {
    pub extent: Extent,
    pub draws: Vec<Visit>,
    /// The log weights of its draws, and of draws from its approximation.
    own_weights: Vec<f64>,
    pub proposed_weights: Vec<f64>,
}

impl Region {
    /// That of draws which `map` was not fitted to.
    pub fn new(map: Map, draws: Vec<Visit>) -> Region {
        let mut transport = Transport::new(map, draws.iter().map(|draw| &draw.point[..]));
        let images: Vec<_> = draws
            .iter()
            .map(|draw| transport.unplace(&draw.point))
            .collect();
        let mut own_weights: Vec<f64> = images
            .iter()
            .zip(&draws)
            .map(|(image, draw)| image.log_weight(draw.log_density))
            .collect();
        own_weights.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarters| own_weights[quarters * draws.len() / 4]);
        // A normal's quartiles are 1.35 standard deviations apart.
        let ceiling = median + WEIGHT_SPREADS * (high - low) / 1.35 + WEIGHT_SLACK;
        let mut moments = Moments::new(transport.dimension());
        for draw in draws.iter() {
            moments.push(&draw.point);
        }
        let deviations = moments.deviations();
        let mean_log_density =
            draws.iter().map(|draw| draw.log_density).sum::<f64>() / moments.count;
        let dimension = transport.dimension();
        let mean_square = images.iter().map(Image::squared_radius).sum::<f64>()
            / (draws.len() * dimension) as f64;
        let is_loose = ceiling - median > LOOSE_WEIGHTS || mean_square > LOOSE_SQUARE;
        let anchors = if is_loose && dimension <= MOST_ANCHORED {
            draws.clone()
        } else {
            Vec::new()
        };
        let extent = Extent {
            transport,
            means: moments.means,
            deviations,
            typical_weight: median,
            ceiling,
            anchors,
            mean_log_density,
        };
        Region {
            extent,
            draws,
            own_weights,
            proposed_weights: Vec::new(),
        }
    }

    /// The log mass is the mean log density plus the entropy, and any
    /// distribution's cross-entropy is more than that. Two are at hand: the
    /// approximation's, and that of independent normals, each e times as wide
    /// as the draws.
    pub fn most_log_mass(&self) -> f64 {
        let by_map = self.own_weights.iter().sum::<f64>() / self.own_weights.len() as f64;
        let entropy = |deviation: &f64| deviation.ln() + 1.0 + 0.5 * (1.0 + TAU.ln());
        let by_spread =
            self.extent.mean_log_density + self.extent.deviations.iter().map(entropy).sum::<f64>();
        if by_spread.is_finite() {
            by_map.min(by_spread)
        } else {
            by_map
        }
    }

    pub fn is_against_wall(&self) -> bool {
        let rejected = self
            .proposed_weights
            .iter()
            .filter(|weight| !weight.is_finite())
            .count();
        rejected as f64 > WALLED_SHARE * self.proposed_weights.len() as f64
    }

    /// Importance sampling seldom overshoots.
    pub fn least_log_mass(&self) -> f64 {
        log_mean(self.proposed_weights.iter().copied()).min(self.most_log_mass())
    }

    /// The estimate is by the optimal bridge (Meng and Wong 1996).
    pub fn mass(&self) -> Mass {
        let most = self.most_log_mass();
        let least = self.least_log_mass();
        let mut estimate = most;
        for _ in 0..if least.is_finite() { 50 } else { 0 } {
            let above = self
                .proposed_weights
                .iter()
                .map(|&weight| weight - log_sum(weight, estimate));
            let below = self
                .own_weights
                .iter()
                .map(|&weight| -log_sum(weight, estimate));
            // Half a step, since whole ones swing to and fro where the two sets
            // of weights don't overlap.
            estimate = 0.5 * (estimate + log_mean(above) - log_mean(below));
        }
        let estimate = estimate.min(most).max(least);
        // A few draws far out in the map inflate the upper bound, so where the
        // others agree they are trusted more.
        Mass {
            estimate,
            least,
            most: most.min(estimate + 1.0 + 2.0 * (estimate - least)),
        }
    }
}
