//! Tests a map far out, where warm-up has seldom been.
//!
//! Under the map of a normal target, the gradient at z is -z however far out
//! that is. Where it is weaker, the tail may be heavy along one axis, or the
//! mode may lie inside a wider one, which no climb would stop in.

use std::f64::consts::TAU;

use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::frame::Frame;
use super::peak::Top;
use crate::error::Error;
use crate::math::random::Random;
use crate::settings::policy::moves::{HEAVY_SHARE, TAIL_REACHES, WIDER};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct HeavyTails {
    pub are_heavy: bool,
    /// The whitened coordinates along which they are, if there are any such.
    pub axes: Vec<usize>,
}

impl HeavyTails {
    pub fn add(&mut self, other: HeavyTails) {
        self.are_heavy |= other.are_heavy;
        self.axes.extend(other.axes);
    }
}

#[derive(Default)]
pub(super) struct Tails {
    pub heavy_axes: Vec<usize>,
    /// Points of what may be wider modes, each with a rough log mass.
    pub outliers: Vec<(Top, f64)>,
}

impl Tails {
    /// Tests one random direction at each reach.
    pub fn test(&mut self, frame: &mut Frame, random: &mut Random) -> Result<(), Error> {
        let dimension = frame.transport.dimension();
        let centre = frame.height(&vec![0.0; dimension])?;
        for reach in TAIL_REACHES {
            let corner: Vec<f64> = (0..dimension)
                .map(|_| if random.random() { reach } else { -reach })
                .collect();
            let place = frame.place(corner)?;
            if !place.value.is_finite() {
                continue;
            }
            // Those of the normal that would pull as hard, and at most that of
            // the corner itself.
            let variance = |(z, slope): (&f64, &f64)| (-slope / z).max(reach.powi(-2)).recip();
            let variances: Vec<f64> = place
                .point
                .iter()
                .zip(&place.gradient)
                .map(variance)
                .collect();
            let widest = (0..dimension)
                .max_by(|&a, &b| variances[a].total_cmp(&variances[b]))
                .unwrap_or(0);
            if variances[widest] < WIDER {
                continue;
            }
            let mut on_axis = vec![0.0; dimension];
            on_axis[widest] = place.point[widest];
            let share = (frame.height(&on_axis)? - centre).exp() * reach.powi(3) / TAU.sqrt();
            self.heavy_axes
                .extend((share > HEAVY_SHARE).then_some(widest));
            self.outliers.push(outlier(&variances, frame, random)?);
        }
        Ok(())
    }
}

/// A draw from the normal with these variances, and its importance weight.
fn outlier(variances: &[f64], frame: &mut Frame, random: &mut Random) -> Result<(Top, f64), Error> {
    let mut whitened = Vec::new();
    let mut log_proposal = 0.0;
    for &variance in variances {
        let variance = if variance < WIDER { 1.0 } else { variance };
        let noise: f64 = random.sample(StandardNormal);
        whitened.push(variance.sqrt() * noise);
        log_proposal -= 0.5 * (noise * noise + (TAU * variance).ln());
    }
    let height = frame.height(&whitened)?;
    Ok((Top { whitened, height }, height - log_proposal))
}
