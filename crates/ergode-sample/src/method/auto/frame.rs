//! The target in the coordinates of one map.
//!
//! Scouts climb in those of the map that warm-up fitted. There a climb to the
//! known mode takes few steps, and a hierarchy that has been re-centred has a
//! peak, where the program's own coordinates have a bottomless funnel.

use crate::error::Error;
use crate::map::Transport;
use crate::optimize::Place;
use crate::probe::Probe;

use super::region::Visit;

/// The step of a difference, in standard deviations, for a target that has no
/// gradient.
const DIFFERENCE: f64 = 1e-6;

pub(super) struct Frame<'a, 'b> {
    pub transport: &'a mut Transport,
    pub probe: &'a mut Probe<'b>,
}

impl Frame<'_, '_> {
    /// The log density of the whitened point.
    pub fn height(&mut self, whitened: &[f64]) -> Result<f64, Error> {
        let image = self.transport.place(whitened.into());
        let height = self.probe.height(&image.point)? + image.log_jacobian;
        Ok(if height.is_finite() {
            height
        } else {
            f64::NEG_INFINITY
        })
    }

    /// That, with its gradient.
    pub fn slope(&mut self, whitened: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        if self.probe.has_gradient() {
            let log_density = self
                .probe
                .evaluate(self.transport.locate(whitened), Some(gradient))?;
            return Ok(log_density + self.transport.pull(gradient));
        }
        let height = self.height(whitened)?;
        let mut moved = whitened.to_vec();
        for (axis, slope) in gradient
            .iter_mut()
            .enumerate()
            .filter(|_| height.is_finite())
        {
            moved[axis] += DIFFERENCE * (1.0 + DIFFERENCE * whitened[axis].abs());
            *slope = (self.height(&moved)? - height) / (moved[axis] - whitened[axis]);
            moved[axis] = whitened[axis];
        }
        Ok(height)
    }

    pub fn place(&mut self, whitened: Vec<f64>) -> Result<Place, Error> {
        Place::new(whitened, &mut |point, gradient| self.slope(point, gradient))
    }

    /// Up to as many places as the probe has lanes.
    pub fn places(&mut self, whitened: Vec<Vec<f64>>) -> Result<Vec<Place>, Error> {
        let points = Vec::from_iter(whitened.iter().map(|it| self.transport.locate(it).to_vec()));
        let mut gradients = points.clone();
        let points = Vec::from_iter(points.iter().map(Vec::as_slice));
        let log_densities = self.probe.evaluate_together(&points, &mut gradients)?;
        let place = |((whitened, mut gradient), log_density): ((Vec<f64>, Vec<f64>), f64)| {
            self.transport.locate(&whitened);
            let value = log_density + self.transport.pull(&mut gradient);
            Place::evaluated(whitened, gradient, value)
        };
        Ok(whitened
            .into_iter()
            .zip(gradients)
            .zip(log_densities)
            .map(place)
            .collect())
    }

    /// Whether the target's coordinates keep enough digits of a whitened point.
    /// Deep in a funnel they don't.
    pub fn resolves(&mut self, whitened: &[f64]) -> bool {
        let point = self.transport.locate(whitened).to_vec();
        let back = self.transport.unplace(&point).whitened;
        whitened
            .iter()
            .zip(back)
            .all(|(z, back)| (z - back).abs() < DIFFERENCE * (1.0 + z.abs()))
    }

    /// A whitened point of known height, in the target's own coordinates.
    pub fn visit(&mut self, whitened: &[f64], height: f64) -> Visit {
        let image = self.transport.place(whitened.into());
        Visit {
            point: image.point,
            log_density: height - image.log_jacobian,
        }
    }
}
