//! Proposals for a block's hyperparameters.
//!
//! With `z` held they have nearly their marginal distribution, so a draw from a
//! fit to that is often accepted. Where the fit is poor or `z` pins them down, it
//! is better to turn the point a part of the way towards a draw. Both stick where
//! the fit is too thin, so some steps are a random walk's, and some redraw one
//! coordinate that has strayed into its tail.

use std::f64::consts::FRAC_PI_2;

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::shape::Shape;
use crate::math::logs::{log_total, pick};
use crate::math::moments::correlation_time;
use crate::settings::policy::field::*;
use crate::target::FieldPeak;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Proposal {
    /// From Laplace's approximation, the highest first.
    peaks: Vec<Component>,
    /// The fit, about which points are turned.
    shape: Shape,
    /// The fit with no powers, which shapes the random walk.
    plain: Shape,
    /// What is drawn from: the fit, wider ones, and any peaks but the only one.
    mixture: Vec<Component>,
    angle: f64,
    /// The share of the proposals that are draws.
    independent_share: f64,
    /// What this chain has seen since the fit: of the other steps, and of draws.
    seen: [Record; 2],
    /// Where it was at each of its recent steps.
    visited: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Component {
    log_weight: f64,
    shape: Shape,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Record {
    steps: f64,
    /// The sum of the expected squares of the jumps, whitened.
    jumps: f64,
}

pub(super) struct Proposed {
    /// It is not finite if the proposal fell outside the space.
    pub point: Vec<f64>,
    /// The log of the density of proposing the way back, over that of the way
    /// there.
    pub log_ratio: f64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A turn, or a step of the random walk.
    Local,
    Independent,
    Redraw,
}

impl Proposal {
    pub fn new(peaks: &[FieldPeak]) -> Proposal {
        let total = log_total(peaks.iter().map(|peak| peak.log_mass));
        let component = |peak: &FieldPeak| {
            // The approximation may underrate a peak by far.
            let weight = (peak.log_mass - total).exp() + LEAST_PEAK_SHARE;
            Component {
                log_weight: (weight / (1.0 + LEAST_PEAK_SHARE * peaks.len() as f64)).ln(),
                shape: Shape::of(peak),
            }
        };
        let peaks: Vec<_> = peaks.iter().map(component).collect();
        Proposal {
            mixture: peaks.clone(),
            shape: peaks[0].shape.clone(),
            plain: peaks[0].shape.clone(),
            peaks,
            angle: 1.0,
            independent_share: 0.5,
            seen: Default::default(),
            visited: Vec::new(),
        }
    }

    /// Chains start at different peaks, so that R-hat shows it if they can't
    /// pass between them.
    pub fn start(&self, chain: usize, random: &mut impl Rng) -> Vec<f64> {
        self.peaks[chain % self.peaks.len()].shape.draw(random)
    }

    /// Whether the chain is the first to start at one of several peaks.
    pub fn has_peak_for(&self, chain: usize) -> bool {
        self.peaks.len() > chain.max(1)
    }

    pub fn propose(&self, from: &[f64], random: &mut impl Rng) -> Proposed {
        let mut kind = Kind::Local;
        let (point, log_ratio);
        if from.len() > 1 && random.random::<f64>() < REDRAW_SHARE {
            kind = Kind::Redraw;
            (point, log_ratio) = self.plain.redraw(from, random);
        } else if random.random::<f64>() < self.independent_share {
            kind = Kind::Independent;
            let chosen = pick(self.mixture.iter().map(|it| it.log_weight), random);
            point = self.mixture[chosen].shape.draw(random);
            log_ratio = self.log_density(from) - self.log_density(&point);
        } else if random.random::<f64>() < WALK_SHARE {
            let step = self.angle.min(WALK_STEP / (from.len() as f64).sqrt());
            point = self.plain.walk(from, step, random);
            log_ratio = 0.0;
        } else {
            let angle = self.angle * random.random_range(0.5..1.0);
            point = self.shape.turn(from, angle, random);
            log_ratio = self.shape.log_density(from) - self.shape.log_density(&point);
        }
        Proposed {
            point,
            log_ratio,
            kind,
        }
    }

    fn log_density(&self, point: &[f64]) -> f64 {
        log_total(
            self.mixture
                .iter()
                .map(|it| it.log_weight + it.shape.log_density(point)),
        )
    }

    /// Notes a step of warm-up, and the probability that it had of being
    /// accepted.
    pub fn learn(&mut self, from: &[f64], proposed: &Proposed, acceptance: f64) {
        self.visited.push(from.to_vec());
        if proposed.kind == Kind::Redraw {
            return;
        }
        let [a, b] = [from, &proposed.point].map(|it| self.shape.whiten(it));
        let square = |(a, b): (&f64, &f64)| (a - b).powi(2).min(LONGEST_JUMP);
        let record = &mut self.seen[usize::from(proposed.kind == Kind::Independent)];
        record.steps += 1.0;
        record.jumps += acceptance * a.iter().zip(&b).map(square).sum::<f64>() / a.len() as f64;
        if proposed.kind == Kind::Local {
            let error = (acceptance - TURN_ACCEPTANCE) / (record.steps + 3.0).sqrt();
            self.angle = FRAC_PI_2.min(self.angle * error.exp());
        }
    }

    /// Fits one proposal to what a group has seen, and gives it to them all.
    /// Returns how many steps make an effective draw, if they have taken any.
    pub fn pool(group: &mut [&mut Proposal]) -> Option<f64> {
        let mut pooled = group[0].clone();
        let mut points = Vec::new();
        let mut seen = [Record::default(); 2];
        for proposal in group.iter_mut() {
            proposal
                .visited
                .drain(..proposal.visited.len() / FORGOTTEN_DIVISOR);
            points.extend(proposal.visited.iter().cloned());
            for (all, own) in seen.iter_mut().zip(proposal.seen) {
                all.steps += own.steps;
                all.jumps += own.jumps;
            }
        }
        (!points.is_empty()).then_some(())?;
        let draws = points.len() as f64 / correlation_time(&points).max(1.0);
        pooled.fit(&points, draws);
        let angles = group.iter().map(|it| it.angle.ln());
        pooled.angle = (angles.sum::<f64>() / group.len() as f64).exp();
        let [turning, drawing] = seen.map(|it| (it.jumps + 0.1) / (it.steps + 1.0));
        let share = drawing.powi(2) / (drawing.powi(2) + turning.powi(2));
        pooled.independent_share = share.clamp(INDEPENDENT_SHARES[0], INDEPENDENT_SHARES[1]);
        pooled.seen = Default::default();
        for proposal in group {
            pooled.visited = std::mem::take(&mut proposal.visited);
            proposal.clone_from(&pooled);
        }
        let jumps = (seen[0].jumps + seen[1].jumps + 0.01) / (seen[0].steps + seen[1].steps + 1.0);
        Some((4.0 / jumps - 1.0).max(1.0))
    }

    pub fn forget(&mut self) {
        self.visited = Vec::new();
    }

    fn fit(&mut self, points: &[Vec<f64>], draws: f64) {
        self.shape = self.peaks[0].shape.bent_fit(points, draws);
        self.plain = self.peaks[0].shape.plain_fit(points, draws);
        let wide = |shape| Component {
            log_weight: (WIDE_SHARE / points[0].len() as f64).ln(),
            shape,
        };
        self.mixture = self.plain.stretched().map(wide).collect();
        self.mixture.push(Component {
            log_weight: (1.0 - WIDE_SHARE).ln(),
            shape: self.shape.clone(),
        });
        if self.peaks.len() > 1 {
            self.mixture.extend(self.peaks.iter().cloned());
            self.mixture
                .iter_mut()
                .for_each(|it| it.log_weight += 0.5_f64.ln());
        }
    }
}
