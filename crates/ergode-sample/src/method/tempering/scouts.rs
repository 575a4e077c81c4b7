//! Looks for modes before tempering begins.
//!
//! A ladder in equilibrium meets a far mode only as often as the reference
//! lands on it. A short chain from far out meets it as often as it starts
//! anywhere in its basin. What the scouts find shapes only the reference, so
//! their mistakes cost time and nothing else.

use rand::{Rng, RngCore};

use crate::chain::Chain;
use crate::error::Error;
use crate::kernel::Scaling;
use crate::math::moments::Moments;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::report::Event;
use crate::settings::Settings;

/// Each scout starts in a box whose half width is the next of these.
const REACHES: [f64; 8] = [2.0, 2.0, 5.0, 5.0, 15.0, 50.0, 200.0, 1000.0];
const SCOUTS: usize = 48;
const WARMUP: u64 = 80;
const DRAWS: u64 = 60;
const DEPTH: u32 = 6;
const MOST_MODES: usize = 24;

/// Modes in one place are two if one is this many times as wide.
const OTHER_WIDTH: f64 = 4.0;

pub(super) struct Basin {
    pub centre: Vec<f64>,
    pub scales: Vec<f64>,
    /// Roughly, and up to a constant.
    log_mass: f64,
}

/// The distinct modes that may matter, the greatest first. The first scout sets
/// out from `start`.
pub(super) fn find(
    kernel: &Settings,
    start: &[f64],
    probe: &mut Probe,
    random: &mut Random,
) -> Result<Vec<Basin>, Error> {
    let mut found = Vec::new();
    let mut point = start.to_vec();
    for (number, reach) in REACHES.into_iter().cycle().take(SCOUTS).enumerate() {
        // Each takes one set of the integers' values, or a narrow model could
        // hide inside a wide one.
        if number > 0 && !probe.held_integers().is_empty() {
            probe.hold_integers(&super::integers::draw(probe.held_integers(), random));
        }
        let term = number + number / REACHES.len();
        let seed = random.next_u64();
        match probe.within_term(term, |probe| scout(kernel, &point, probe, seed)) {
            Ok(mode) => found.extend(mode),
            Err(Error::Initialisation { .. }) => {}
            Err(error) => return Err(error),
        }
        point.fill_with(|| random.random_range(-reach..reach));
    }
    found.sort_by(|a: &Basin, b| b.log_mass.total_cmp(&a.log_mass));
    let least = found
        .first()
        .map_or(0.0, |best| best.log_mass - 12.0 - start.len() as f64);
    let mut modes: Vec<Basin> = Vec::new();
    for mode in found {
        if mode.log_mass > least
            && modes.len() < MOST_MODES
            && modes.iter().all(|other| other.is_apart(&mode))
        {
            modes.push(mode);
        }
    }
    Ok(modes)
}

fn scout(
    kernel: &Settings,
    start: &[f64],
    probe: &mut Probe,
    seed: u64,
) -> Result<Option<Basin>, Error> {
    let stride = Scaling::stride_of(kernel.method, start.len());
    let warmup = Some(WARMUP * stride);
    let max_depth = kernel.max_depth.min(DEPTH);
    let settings = Settings {
        seed,
        warmup,
        max_depth,
        ..kernel.clone()
    };
    let mut chain = Chain::new(&settings, 0, start.len(), probe.cost())?;
    let mut draws = Moments::new(start.len());
    let mut heights = Moments::new(1);
    while draws.count < (DRAWS * stride) as f64 {
        if let Some(point) = chain.start() {
            point.copy_from_slice(start);
        }
        let (point, gradient) = chain.ask();
        let log_density = probe.evaluate(point, gradient)?;
        if let Event::Draw(transition) = chain.tell(log_density)? {
            draws.push(chain.position());
            heights.push(&[transition.log_density]);
        }
    }
    let scales = draws.deviations();
    let log_mass = heights.means[0] + scales.iter().map(|scale| scale.ln()).sum::<f64>();
    Ok(log_mass.is_finite().then_some(Basin {
        centre: draws.means,
        scales,
        log_mass,
    }))
}

impl Basin {
    fn is_apart(&self, other: &Basin) -> bool {
        let apart = |i: usize| {
            (self.centre[i] - other.centre[i]).abs() > 2.0 * (self.scales[i] + other.scales[i])
                || (self.scales[i] / other.scales[i]).ln().abs() > OTHER_WIDTH.ln()
        };
        (0..self.centre.len()).any(apart)
    }
}
