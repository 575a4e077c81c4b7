//! Exact moves between modes, and along heavy tails.
//!
//! The state is a point x and a label k, with density p(x) r_k(x). The
//! responsibilities r_k are those of a mixture with a Student distribution
//! under each mode's map, so they sum to 1, and x has the target's distribution
//! however poor the maps and the weights are (Pompe, Holmes and Łatuszyński
//! 2020). A cycle makes these moves:
//!
//! - The label is drawn given the point.
//! - A *jump* carries the point to the same whitened place in another mode
//!   (Tjelmeland and Hegstad 2001).
//! - A *rescaling* multiplies the whitened point, or one coordinate of it, by a
//!   random factor (Ostmeyer 2025).
//! - The mode's own kernel makes a draw, which is kept by the ratio of
//!   responsibilities.

#[cfg(test)]
mod tests;

use std::ops::Range;

use rand::Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::kernel::LocalKernel;
use super::region::Visit;
use crate::error::Error;
use crate::map::{Image, Transport};
use crate::math::logs::{log_total, pick};
use crate::math::moments::correlation_time;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::report::Transition;
use crate::settings::policy::kernel::CHEAP_DRAW;
use crate::settings::policy::moves::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Component {
    pub transport: Transport,
    pub kernel: LocalKernel,
    /// The log of its estimated share of the mass.
    pub log_weight: f64,
}

impl Component {
    /// A copy whose kernel has a stream of its own.
    pub fn copied(&self, random: &mut Random) -> Component {
        Component {
            transport: self.transport.clone(),
            kernel: self.kernel.copied(random),
            ..*self
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mixture {
    components: Vec<Component>,
    /// The whitened coordinates that are also rescaled alone.
    heavy_axes: Vec<usize>,
    state: Located,
    label: usize,
    /// The component whose kernel is at the state's point, if any is.
    in_place: Option<usize>,
    /// How many make a draw. It is 0 until that has been measured.
    cycles: u32,
    random: Random,
    /// By component: the draws in it, and the jumps into it.
    pub visits: Vec<u64>,
    pub entries: Vec<u64>,
}

/// A point as each component sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Located {
    log_density: f64,
    images: Vec<Image>,
    log_responsibilities: Vec<f64>,
}

impl Located {
    fn new(point: &[f64], log_density: f64, components: &mut [Component]) -> Located {
        let images: Vec<Image> = components
            .iter_mut()
            .map(|it| it.transport.unplace(point))
            .collect();
        // Its tails are heavy, so that a wide mode doesn't claim the tail of a
        // narrow one that is nearer.
        let freedom = 4.0 + point.len() as f64;
        let student = |(image, component): (&Image, &Component)| {
            let shape =
                -0.5 * (freedom + point.len() as f64) * (image.squared_radius() / freedom).ln_1p();
            let log_density = component.log_weight + shape - image.log_jacobian;
            // A map that has overflowed has no say, unless all have.
            if log_density.is_finite() {
                log_density
            } else {
                -1e15
            }
        };
        let mut log_responsibilities: Vec<f64> =
            images.iter().zip(&*components).map(student).collect();
        let total = log_total(log_responsibilities.iter().copied());
        for log in log_responsibilities.iter_mut() {
            *log -= total;
        }
        Located {
            log_density,
            images,
            log_responsibilities,
        }
    }

    fn is_far_above(&self, height: f64, label: usize) -> bool {
        self.log_density + self.images[label].log_jacobian > height + DEEPEST_CROSSING
    }

    /// The log density of the whitened point and this label.
    fn height(&self, label: usize) -> f64 {
        self.log_density + self.log_responsibilities[label] + self.images[label].log_jacobian
    }
}

impl Mixture {
    pub fn new(
        mut components: Vec<Component>,
        heavy_axes: Vec<usize>,
        start: &Visit,
        random: Random,
    ) -> Mixture {
        for component in components.iter_mut() {
            component.kernel.distrust_tails();
        }
        Mixture {
            state: Located::new(&start.point, start.log_density, &mut components),
            heavy_axes,
            label: 0,
            in_place: None,
            cycles: 0,
            random,
            visits: vec![0; components.len()],
            entries: vec![0; components.len()],
            components,
        }
    }

    pub fn position(&self) -> &[f64] {
        &self.state.images[0].point
    }

    /// That of the greatest mode.
    pub fn kernel(&self) -> &LocalKernel {
        &self.components[0].kernel
    }

    pub fn draw(&mut self, probe: &mut Probe) -> Result<Transition, Error> {
        if self.cycles == 0 {
            self.cycles = self.pilot(probe)?;
        }
        let mut transition = Transition::default();
        for _ in 0..self.cycles {
            transition = self.cycle(probe)?.0.after(&transition);
        }
        self.visits[self.label] += 1;
        Ok(transition)
    }

    /// Makes some cycles, which also forget the start, and returns how many a
    /// draw needs.
    fn pilot(&mut self, probe: &mut Probe) -> Result<u32, Error> {
        let mut jumps = 0.0;
        let mut accepted = 0.0;
        let mut rows = Vec::new();
        let before = probe.evaluations();
        for _ in 0..PILOT_CYCLES {
            if let Some(acceptance) = self.cycle(probe)?.1 {
                jumps += 1.0;
                accepted += acceptance;
            }
            let radius = self.state.images[self.label].squared_radius();
            rows.push(
                self.position()
                    .iter()
                    .take(WATCHED)
                    .copied()
                    .chain([radius.ln()])
                    .collect(),
            );
        }
        self.entries.fill(0);
        // Where no jump is accepted, more cycles would only make a failure
        // slower.
        if accepted < 0.2 && jumps > 20.0 {
            return Ok(1);
        }
        let needed = JUMPS_PER_DRAW * (jumps + 1.0) / (accepted + 1.0);
        let cost = (probe.evaluations() - before) as f64 / f64::from(PILOT_CYCLES)
            * (probe.cost() + CYCLE_OVERHEAD);
        let wanted = 2.0 * correlation_time(&rows) - 1.0;
        let wanted = if self.components.len() > 1 {
            wanted.max(CHEAP_JUMP_FACTOR * needed)
        } else {
            wanted
        };
        let affordable = (DEAR_DRAW / cost).max(FEWEST_AFFORDED);
        Ok(wanted
            .min(CHEAP_DRAW / cost)
            .max(needed.min(affordable))
            .clamp(1.0, MOST_CYCLES) as u32)
    }

    /// Returns the kernel's transition, and the probability of the jump if one
    /// was proposed.
    fn cycle(&mut self, probe: &mut Probe) -> Result<(Transition, Option<f64>), Error> {
        self.label = pick(
            self.state.log_responsibilities.iter().copied(),
            &mut self.random,
        );
        let acceptance = self.jump(probe)?;
        self.rescale(0..self.position().len(), probe)?;
        if let Some(&axis) = self.heavy_axes.choose(&mut self.random) {
            self.rescale(axis..axis + 1, probe)?;
        }
        Ok((self.explore(probe)?, acceptance))
    }

    fn jump(&mut self, probe: &mut Probe) -> Result<Option<f64>, Error> {
        let from = self.label;
        let to = pick(
            self.components.iter().map(|it| it.log_weight),
            &mut self.random,
        );
        if from == to {
            return Ok(None);
        }
        let whitened = self.state.images[from].whitened.clone();
        let log_odds = self.components[from].log_weight - self.components[to].log_weight;
        let acceptance = self.propose(to, &whitened, log_odds, f64::INFINITY, probe)?;
        if self.label == to {
            self.entries[to] += 1;
        }
        Ok(Some(acceptance))
    }

    /// Far out a function may take very long, so the way there is tried in
    /// stages. A move is refused if any of them is far below either end. The
    /// move back has the same stages, so that keeps the balance.
    fn rescale(&mut self, axes: Range<usize>, probe: &mut Probe) -> Result<(), Error> {
        let count = axes.len() as f64;
        let narrowest = NARROWEST_RESCALING / count.sqrt();
        let width = narrowest * (WIDEST_RESCALING / narrowest).powf(self.random.random());
        let log_factor = width * self.random.random_range(-1.0..1.0);
        let start = self.state.images[self.label].whitened.clone();
        let rescaled = |share: f64| {
            let mut whitened = start.clone();
            for z in whitened[axes.clone()].iter_mut() {
                *z *= (share * log_factor).exp();
            }
            whitened
        };
        let stages = (log_factor.abs() / RESCALING_STAGE).ceil() as u32;
        let mut lowest = f64::INFINITY;
        for stage in 1..stages {
            let image = self.components[self.label]
                .transport
                .place(rescaled(f64::from(stage) / f64::from(stages)));
            lowest = lowest.min(probe.far_height(&image.point)? + image.log_jacobian);
            if self.state.is_far_above(lowest, self.label) {
                return Ok(());
            }
        }
        self.propose(
            self.label,
            &rescaled(1.0),
            count * log_factor,
            lowest,
            probe,
        )
        .map(drop)
    }

    /// A Metropolis test of a whitened point and a label, given the log of the
    /// ratio of the proposals with their Jacobian, and the lowest point on the
    /// way. Returns the probability of acceptance.
    fn propose(
        &mut self,
        label: usize,
        whitened: &[f64],
        log_odds: f64,
        lowest: f64,
        probe: &mut Probe,
    ) -> Result<f64, Error> {
        let point = self.components[label].transport.locate(whitened).to_vec();
        let log_density = probe.far_height(&point)?;
        if !log_density.is_finite() {
            return Ok(0.0);
        }
        let proposed = Located::new(&point, log_density, &mut self.components);
        let gain = proposed.height(label) - self.state.height(self.label) + log_odds;
        let is_allowed = gain.is_finite() && !proposed.is_far_above(lowest, label);
        let acceptance = if is_allowed { gain.exp().min(1.0) } else { 0.0 };
        if self.random.random::<f64>() < acceptance {
            self.state = proposed;
            self.label = label;
            self.in_place = None;
        }
        Ok(acceptance)
    }

    fn explore(&mut self, probe: &mut Probe) -> Result<Transition, Error> {
        let label = self.label;
        let kernel = &mut self.components[label].kernel;
        if self.in_place.take() != Some(label) {
            kernel.move_to(&self.state.images[0].point, self.state.log_density);
        }
        let transition = kernel.draw(probe)?;
        let point = kernel.position().to_vec();
        let proposed = Located::new(&point, transition.log_density, &mut self.components);
        let gain = proposed.log_responsibilities[label] - self.state.log_responsibilities[label];
        if self.random.random::<f64>() < gain.exp() {
            self.state = proposed;
            self.in_place = Some(label);
        }
        Ok(Transition {
            log_density: self.state.log_density,
            ..transition
        })
    }
}
