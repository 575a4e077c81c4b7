//! Hamiltonian dynamics in whitened coordinates, split in two around the
//! gradient.
//!
//! States live in numbered slots. A step reads one slot and writes another, so
//! a kernel keeps a state by remembering its number, and nothing is copied.

use bytemuck::cast_slice_mut;
use pulp::Simd;
use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::map::{Map, Whitening};
use crate::math::lanes::{Arithmetic, LANES, Lanes, padded};
use crate::math::random::Random;

/// Whether a rise in energy shows that the steps have lost their way. The limit
/// is Stan's.
#[inline(always)]
pub(crate) fn diverges(error: f64) -> bool {
    !error.is_finite() || error > 1000.0
}

/// A step of the integrator that is exact for a standard normal (Shahbaba, Lan,
/// Johnson and Neal 2014).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Turn {
    kick: f64,
    sine: f64,
    cosine: f64,
}

impl Turn {
    /// Any size of kick gives a valid step. tan(angle)/2 cancels an error in
    /// the variances to first order. In a single quarter turn no kick cancels
    /// anything, and it would only add noise.
    pub fn new(angle: f64, is_single: bool) -> Turn {
        let (sine, cosine) = angle.sin_cos();
        Turn {
            kick: if is_single {
                0.0
            } else {
                0.5 * angle * (1.0 + angle * angle / 3.0)
            },
            sine,
            cosine,
        }
    }
}

/// A block of whitened coordinates of one state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Phase {
    position: Lanes,
    velocity: Lanes,
    gradient: Lanes,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PhaseState {
    phases: Vec<Phase>,
    /// The target's own, without the Jacobian of the map.
    pub log_density: f64,
    log_jacobian: f64,
    pub energy: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Leapfrog {
    dimension: usize,
    map: Map,
    /// The point w at which z is zero.
    origin: Vec<Lanes>,
    /// Where the gradient is wanted, in the target's coordinates.
    point: Vec<Lanes>,
    /// Where the target puts it.
    gradient: Vec<Lanes>,
    states: Vec<PhaseState>,
}

impl Leapfrog {
    pub fn new(dimension: usize) -> Leapfrog {
        let zeros = vec![Lanes::ZERO; dimension.div_ceil(LANES)];
        Leapfrog {
            dimension,
            map: Whitening::diagonal(&vec![1.0; dimension]).into(),
            states: vec![PhaseState {
                phases: vec![Phase::default(); zeros.len()],
                ..PhaseState::default()
            }],
            origin: zeros.clone(),
            point: zeros.clone(),
            gradient: zeros,
        }
    }

    /// The point where the gradient is wanted, and room for it.
    #[inline]
    pub fn request(&mut self) -> (&mut [f64], &mut [f64]) {
        let point = cast_slice_mut(&mut self.point);
        let gradient = cast_slice_mut(&mut self.gradient);
        (
            &mut point[..self.dimension],
            &mut gradient[..self.dimension],
        )
    }

    #[inline(always)]
    pub fn state(&self, slot: usize) -> &PhaseState {
        &self.states[slot]
    }

    pub fn map(&self) -> &Map {
        &self.map
    }

    /// Puts the point and gradient of [`Self::request`] into `slot`, under a
    /// new `map` if there is one.
    pub fn rebase(&mut self, map: Option<Map>, slot: usize, log_density: f64) {
        if let Some(map) = map {
            self.map = map;
        }
        self.origin.copy_from_slice(&self.point);
        self.map.untangling.unplace(pulp::Scalar, &mut self.origin);
        self.states[slot].phases.fill(Phase::default());
        if let Some(centre) = &self.map.centre {
            let mut z = std::mem::replace(&mut self.origin, padded(centre));
            for (z, &origin) in z.iter_mut().zip(&self.origin) {
                *z = pulp::Scalar.sub(*z, origin);
            }
            self.map.whitening.solve(&mut z, self.dimension, false);
            for (phase, z) in self.states[slot].phases.iter_mut().zip(z) {
                phase.position = z;
            }
        }
        self.finish_step(pulp::Scalar, slot, 0.0, log_density);
    }

    /// Puts the position of `slot` into [`Self::request`].
    #[inline(always)]
    pub fn locate(&mut self, simd: impl Simd, slot: usize) {
        let z = self.states[slot].phases.iter().map(|phase| &phase.position);
        self.map
            .whitening
            .place(simd, z, &self.origin, &mut self.point);
        self.map.untangling.place(simd, &mut self.point);
    }

    /// Puts the gradient of `slot`, which was the last to be located, into
    /// [`Self::request`].
    pub fn recall_gradient(&mut self, slot: usize) {
        self.whitened_gradient(slot);
        self.map
            .whitening
            .solve(&mut self.gradient, self.dimension, true);
        self.map.untangling.unpull(&mut self.gradient);
    }

    /// Puts the gradient of `slot` there as it is, by the whitened coordinates.
    #[inline(always)]
    pub fn whitened_gradient(&mut self, slot: usize) -> &mut [f64] {
        for (gradient, phase) in self.gradient.iter_mut().zip(&self.states[slot].phases) {
            *gradient = phase.gradient;
        }
        self.request().1
    }

    /// Gives `slot` a fresh velocity.
    #[inline(always)]
    pub fn refresh(&mut self, slot: usize, random: &mut Random) {
        let state = &mut self.states[slot];
        let mut squares = 0.0;
        for (i, phase) in state.phases.iter_mut().enumerate() {
            for velocity in phase.velocity.0.iter_mut().take(self.dimension - i * LANES) {
                *velocity = random.sample(StandardNormal);
                squares += *velocity * *velocity;
            }
        }
        state.energy = 0.5 * squares - state.log_density - state.log_jacobian;
    }

    /// Half a kick and a drift.
    #[inline(always)]
    pub fn begin_step(&mut self, simd: impl Simd, from: usize, to: usize, step: f64) {
        let half = simd.splat(0.5 * step);
        let whole = simd.splat(step);
        for (old, new) in self.phases(from, to) {
            new.velocity = simd.mul_add(half, old.gradient, old.velocity);
            new.position = simd.mul_add(whole, new.velocity, old.position);
        }
        self.locate(simd, to);
    }

    /// The second half kick. Returns the energy, which is not finite if the
    /// density or gradient isn't.
    #[inline(always)]
    pub fn finish_step(
        &mut self,
        simd: impl Simd,
        slot: usize,
        step: f64,
        log_density: f64,
    ) -> f64 {
        self.kick(simd, slot, (0.5 * step, 0.0), log_density)
    }

    /// A kick by what the target's force has beyond a standard normal's, and
    /// then that normal's exact flow.
    #[inline(always)]
    pub fn begin_turn(&mut self, simd: impl Simd, from: usize, to: usize, turn: Turn) {
        let kick = simd.splat(turn.kick);
        let sine = simd.splat(turn.sine);
        let cosine = simd.splat(turn.cosine);
        for (old, new) in self.phases(from, to) {
            let velocity = simd.mul_add(kick, simd.add(old.gradient, old.position), old.velocity);
            new.position = simd.mul_add(sine, velocity, simd.mul(cosine, old.position));
            new.velocity = simd.sub(simd.mul(cosine, velocity), simd.mul(sine, old.position));
        }
        self.locate(simd, to);
    }

    /// The second such kick. Returns the energy.
    #[inline(always)]
    pub fn finish_turn(
        &mut self,
        simd: impl Simd,
        slot: usize,
        turn: Turn,
        log_density: f64,
    ) -> f64 {
        self.kick(simd, slot, (turn.kick, turn.kick), log_density)
    }

    #[inline(always)]
    fn phases(&mut self, from: usize, to: usize) -> impl Iterator<Item = (&Phase, &mut Phase)> {
        while to >= self.states.len() {
            self.states.push(self.states[0].clone());
        }
        let [old, new] = self
            .states
            .get_disjoint_mut([from, to])
            .expect("a step changes slot");
        old.phases.iter().zip(&mut new.phases)
    }

    /// Takes the gradient of the request, and adds these multiples of it and of
    /// the position to the velocity.
    #[inline(always)]
    fn kick(
        &mut self,
        simd: impl Simd,
        slot: usize,
        (force, spring): (f64, f64),
        log_density: f64,
    ) -> f64 {
        let state = &mut self.states[slot];
        state.log_jacobian = self.map.untangling.pull(simd, &mut self.gradient);
        self.map.whitening.pull(simd, &mut self.gradient);
        let force = simd.splat(force);
        let spring = simd.splat(spring);
        let mut squares = Lanes::ZERO;
        for (phase, &gradient) in state.phases.iter_mut().zip(&self.gradient) {
            phase.gradient = gradient;
            phase.velocity = simd.mul_add(
                force,
                gradient,
                simd.mul_add(spring, phase.position, phase.velocity),
            );
            squares = simd.mul_add(phase.velocity, phase.velocity, squares);
        }
        state.log_density = log_density;
        state.energy = 0.5 * simd.sum(squares) - log_density - state.log_jacobian;
        if !state.energy.is_finite() {
            // The map has spread the NaN to the padding, which the target never
            // writes, and every later step would meet it.
            self.gradient.fill(Lanes::ZERO);
        }
        state.energy
    }

    /// Minus the mean second derivative of the log density, along the line
    /// between two states.
    pub fn curvature(&self, from: usize, to: usize) -> f64 {
        let mut curvature = 0.0;
        let mut squares = 0.0;
        for (from, to) in self.states[from].phases.iter().zip(&self.states[to].phases) {
            for lane in 0..LANES {
                let distance = to.position.0[lane] - from.position.0[lane];
                curvature += distance * (from.gradient.0[lane] - to.gradient.0[lane]);
                squares += distance * distance;
            }
        }
        curvature / squares
    }

    /// Whether any of these paths, each from one slot to another by steps of
    /// `step`, has turned back.
    ///
    /// Stan tests each end's velocity against the sum of all the velocities. To
    /// first order in the step, that sum is the chord over the step plus half
    /// of each end's velocity, which needs no running total.
    #[inline(always)]
    pub fn turned<const N: usize>(
        &self,
        simd: impl Simd,
        paths: [[usize; 2]; N],
        step: f64,
    ) -> bool {
        let rate = simd.splat(step.recip());
        let half = simd.splat(0.5);
        let blocks = self.point.len();
        let mut ends: [[&[Phase]; 2]; N] = [[&[]; 2]; N];
        for (phases, &slot) in ends.as_flattened_mut().iter_mut().zip(paths.as_flattened()) {
            *phases = &self.states[slot].phases[..blocks];
        }
        let mut products = [[Lanes::ZERO; 2]; N];
        for i in 0..blocks {
            for ([first, last], [at_first, at_last]) in ends.iter().zip(&mut products) {
                let first = &first[i];
                let last = &last[i];
                let halves = simd.mul(half, simd.add(first.velocity, last.velocity));
                let total = simd.mul_add(rate, simd.sub(last.position, first.position), halves);
                *at_first = simd.mul_add(total, first.velocity, *at_first);
                *at_last = simd.mul_add(total, last.velocity, *at_last);
            }
        }
        let mut turned = false;
        for &product in products.as_flattened() {
            turned |= simd.sum(product) <= 0.0;
        }
        turned
    }
}
