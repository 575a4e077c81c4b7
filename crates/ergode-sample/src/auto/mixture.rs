//! Exact moves between modes, and along heavy tails.
//!
//! The state is a point x and a label k, with density p(x) r_k(x). The responsibilities r_k are those of a mixture
//! with a Student distribution under each mode's map, so they sum to 1, and x has the target's distribution however
//! poor the maps and the weights are (Pompe, Holmes and Łatuszyński 2020). A cycle makes these moves:
//!
//! - The label is drawn given the point.
//! - A *jump* carries the point to the same whitened place in another mode (Tjelmeland and Hegstad 2001).
//! - A *rescaling* multiplies the whitened point, or one coordinate of it, by a random factor (Ostmeyer 2025).
//! - The mode's own kernel makes a draw, which is kept by the ratio of responsibilities.

use std::ops::Range;

use rand::Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::kernel::Kernel;
use super::region::Visit;
use crate::logs::{log_total, pick};
use crate::map::{Image, Transport};
use crate::moments::correlation_time;
use crate::policy::kernel::CHEAP_DRAW;
use crate::policy::moves::*;
use crate::probe::Probe;
use crate::random::Random;
use crate::{Error, Transition};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Component {
    pub transport: Transport,
    pub kernel: Kernel,
    /// The log of its estimated share of the mass.
    pub log_weight: f64,
}

impl Component {
    /// A copy whose kernel has a stream of its own.
    pub fn copied(&self, random: &mut Random) -> Component {
        Component { transport: self.transport.clone(), kernel: self.kernel.copied(random), ..*self }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mixture {
    components: Vec<Component>,
    /// The whitened coordinates that are also rescaled alone.
    heavy_axes: Vec<usize>,
    state: State,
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
struct State {
    log_density: f64,
    images: Vec<Image>,
    log_responsibilities: Vec<f64>,
}

impl State {
    fn new(point: &[f64], log_density: f64, components: &mut [Component]) -> State {
        let images: Vec<Image> = components.iter_mut().map(|it| it.transport.unplace(point)).collect();
        // Its tails are heavy, so that a wide mode doesn't claim the tail of a narrow one that is nearer.
        let freedom = 4.0 + point.len() as f64;
        let student = |(image, component): (&Image, &Component)| {
            let shape = -0.5 * (freedom + point.len() as f64) * (image.squared_radius() / freedom).ln_1p();
            let log_density = component.log_weight + shape - image.log_jacobian;
            // A map that has overflowed has no say, unless all have.
            if log_density.is_finite() { log_density } else { -1e15 }
        };
        let mut log_responsibilities: Vec<f64> = images.iter().zip(&*components).map(student).collect();
        let total = log_total(log_responsibilities.iter().copied());
        log_responsibilities.iter_mut().for_each(|log| *log -= total);
        State { log_density, images, log_responsibilities }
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
        components.iter_mut().for_each(|component| component.kernel.distrust_tails());
        Mixture {
            state: State::new(&start.point, start.log_density, &mut components),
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
    pub fn kernel(&self) -> &Kernel {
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

    /// Makes some cycles, which also forget the start, and returns how many a draw needs.
    fn pilot(&mut self, probe: &mut Probe) -> Result<u32, Error> {
        let (mut jumps, mut accepted, mut rows) = (0.0, 0.0, Vec::new());
        let before = probe.evaluations();
        for _ in 0..PILOT_CYCLES {
            if let Some(acceptance) = self.cycle(probe)?.1 {
                jumps += 1.0;
                accepted += acceptance;
            }
            let radius = self.state.images[self.label].squared_radius();
            rows.push(self.position().iter().take(WATCHED).copied().chain([radius.ln()]).collect());
        }
        self.entries.fill(0);
        // Where no jump is accepted, more cycles would only make a failure slower.
        if accepted < 0.2 && jumps > 20.0 {
            return Ok(1);
        }
        let needed = JUMPS_PER_DRAW * (jumps + 1.0) / (accepted + 1.0);
        let cost =
            (probe.evaluations() - before) as f64 / f64::from(PILOT_CYCLES) * (probe.cost() + CYCLE_OVERHEAD);
        let wanted = 2.0 * correlation_time(&rows) - 1.0;
        let wanted = if self.components.len() > 1 { wanted.max(CHEAP_JUMP_FACTOR * needed) } else { wanted };
        Ok(wanted.min(CHEAP_DRAW / cost).max(needed).clamp(1.0, MOST_CYCLES) as u32)
    }

    /// Returns the kernel's transition, and the probability of the jump if one was proposed.
    fn cycle(&mut self, probe: &mut Probe) -> Result<(Transition, Option<f64>), Error> {
        self.label = pick(self.state.log_responsibilities.iter().copied(), &mut self.random);
        let acceptance = self.jump(probe)?;
        self.rescale(0..self.position().len(), probe)?;
        if let Some(&axis) = self.heavy_axes.choose(&mut self.random) {
            self.rescale(axis..axis + 1, probe)?;
        }
        Ok((self.explore(probe)?, acceptance))
    }

    fn jump(&mut self, probe: &mut Probe) -> Result<Option<f64>, Error> {
        let (from, to) = (self.label, pick(self.components.iter().map(|it| it.log_weight), &mut self.random));
        if from == to {
            return Ok(None);
        }
        let log_odds = self.components[from].log_weight - self.components[to].log_weight;
        let acceptance = self.propose(to, self.state.images[from].whitened.clone(), log_odds, probe)?;
        self.entries[to] += u64::from(self.label == to);
        Ok(Some(acceptance))
    }

    fn rescale(&mut self, axes: Range<usize>, probe: &mut Probe) -> Result<(), Error> {
        let count = axes.len() as f64;
        let narrowest = NARROWEST_RESCALING / count.sqrt();
        let width = narrowest * (WIDEST_RESCALING / narrowest).powf(self.random.random());
        let log_factor = width * self.random.random_range(-1.0..1.0);
        let mut whitened = self.state.images[self.label].whitened.clone();
        whitened[axes].iter_mut().for_each(|z| *z *= log_factor.exp());
        self.propose(self.label, whitened, count * log_factor, probe).map(drop)
    }

    /// A Metropolis test of a whitened point and a label. `log_odds` has the ratio of the proposals and their Jacobian.
    /// Returns the probability of acceptance.
    fn propose(
        &mut self,
        label: usize,
        whitened: Vec<f64>,
        log_odds: f64,
        probe: &mut Probe,
    ) -> Result<f64, Error> {
        let point = self.components[label].transport.locate(&whitened).to_vec();
        let log_density =
            if point.iter().all(|x| x.is_finite()) { probe.far_height(&point)? } else { f64::NEG_INFINITY };
        if !log_density.is_finite() {
            return Ok(0.0);
        }
        let proposed = State::new(&point, log_density, &mut self.components);
        let gain = proposed.height(label) - self.state.height(self.label) + log_odds;
        let acceptance = if gain.is_finite() { gain.exp().min(1.0) } else { 0.0 };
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
        let proposed = State::new(&point, transition.log_density, &mut self.components);
        let gain = proposed.log_responsibilities[label] - self.state.log_responsibilities[label];
        if self.random.random::<f64>() < gain.exp() {
            self.state = proposed;
            self.in_place = Some(label);
        }
        Ok(Transition { log_density: self.state.log_density, ..transition })
    }
}

/// Maps and weights that are far from right, and modes that overlap, must leave exact draws exact.
#[test]
fn a_cycle_is_invariant() {
    use rand_distr::StandardNormal;

    use crate::map::{Map, Warp, Whitening};
    use crate::{Density, Settings, Target};

    /// Normals with weights 0.3 and 0.7, means -1 and 1.5, and standard deviations 0.5 and 1, in both coordinates.
    struct Overlapping;
    const MODES: [[f64; 3]; 2] = [[0.3, -1.0, 0.5], [0.7, 1.5, 1.0]];
    impl Target for Overlapping {
        fn dimension(&self) -> usize {
            2
        }

        fn density(&self) -> impl Density {
            |x: &[f64], gradient: &mut [f64]| {
                let parts = MODES.map(|[weight, mean, sd]| {
                    weight / (sd * sd)
                        * (-0.5 * x.iter().map(|x| ((x - mean) / sd).powi(2)).sum::<f64>()).exp()
                });
                let total = parts[0] + parts[1];
                for (slope, x) in gradient.iter_mut().zip(x) {
                    *slope = MODES
                        .iter()
                        .zip(parts)
                        .map(|([_, mean, sd], part)| part / total * (mean - x) / (sd * sd))
                        .sum();
                }
                total.ln()
            }
        }
    }

    let (stop, mut random) = (false.into(), Random::new(1, 0));
    let probe = &mut Probe::new(&Overlapping, &stop);
    let mut component = |weight: f64, centre: f64, scale: f64| {
        let mut map = Map { centre: Some(vec![centre; 2]), ..Whitening::diagonal(&[scale; 2]).into() };
        map.untangling.warps.push(Warp::new(0, centre, scale, 0.4));
        let transport = Transport::new(map, [&[centre; 2][..]].into_iter());
        // The kernels differ in how far they move, so choosing between them by the point would bias the draws.
        let settings =
            Settings { seed: 1, max_depth: if scale < 1.0 { 1 } else { 5 }, ..Settings::default() };
        let mut kernel = Kernel::keeping(&settings, &[centre; 2], &transport, probe).unwrap();
        kernel.draw(probe).unwrap();
        Component { transport, kernel, log_weight: weight.ln() }
    };
    let components = vec![component(0.6, -0.5, 0.7), component(0.4, 1.0, 1.4)];
    let mut mixture =
        Mixture::new(components, vec![1], &Visit { point: vec![0.0; 2], log_density: 0.0 }, random.branch());

    const CYCLES: u32 = 100_000;
    let mut moments = crate::moments::Moments::new(2);
    for _ in 0..CYCLES {
        let [_, mean, sd] = MODES[usize::from(random.random::<f64>() > MODES[0][0])];
        let point = [(); 2].map(|()| mean + sd * random.sample::<f64, _>(StandardNormal));
        mixture.state = State::new(&point, probe.height(&point).unwrap(), &mut mixture.components);
        mixture.in_place = None;
        mixture.cycle(probe).unwrap();
        moments.push(&[mixture.position()[0], mixture.position()[1].powi(2)]);
    }
    assert!(mixture.entries.iter().all(|&entries| entries > u64::from(CYCLES) / 20));
    for (i, exact) in [0.75, 2.65].into_iter().enumerate() {
        let error = moments.deviations()[i] / f64::from(CYCLES).sqrt();
        assert!(
            (moments.means[i] - exact).abs() < 4.0 * error,
            "{} ± {error} is not {exact}",
            moments.means[i]
        );
    }
}
