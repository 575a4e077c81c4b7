//! The state of one replica of a target.

use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::error::Error;
use crate::method::gibbs;
use crate::probe::Probe;
use crate::settings::Settings;
use crate::target::Integer;

/// A point, with what the target has there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Evaluated {
    pub point: Vec<f64>,
    /// The values of those that are not summed out.
    pub integers: Vec<f64>,
    pub log_density: f64,
    pub gradient: Option<Vec<f64>>,
}

impl Evaluated {
    /// Where chain number `index` starts.
    pub fn start(kernel: &Settings, index: usize, probe: &mut Probe) -> Result<Evaluated, Error> {
        let held = probe.held_integers().to_vec();
        let (point, integers) = if held.is_empty() {
            let mut first = Chain::new(kernel, index, probe.dimension(), probe.cost())?;
            probe.drive(&mut first)?;
            (first.position().to_vec(), Vec::new())
        } else {
            probe.release_integers();
            let whole = gibbs::starting_point(kernel, index, probe)?;
            let reals = Integer::other_coordinates(&held, whole.len())
                .into_iter()
                .map(|i| whole[i]);
            (
                reals.collect(),
                held.iter()
                    .map(|integer| whole[integer.coordinate])
                    .collect(),
            )
        };
        let gradient = kernel
            .method
            .uses_gradient()
            .then(|| vec![0.0; point.len()]);
        let mut start = Evaluated {
            point,
            integers,
            log_density: 0.0,
            gradient,
        };
        start.evaluate(probe)?;
        Ok(start)
    }

    pub fn evaluate(&mut self, probe: &mut Probe) -> Result<(), Error> {
        if !self.integers.is_empty() {
            probe.hold_integers(&self.integers);
        }
        let log_density = probe.evaluate(&self.point, self.gradient.as_deref_mut())?;
        let finite = log_density.is_finite()
            && self
                .gradient
                .iter()
                .flatten()
                .all(|slope| slope.is_finite());
        self.log_density = if finite {
            log_density
        } else {
            f64::NEG_INFINITY
        };
        Ok(())
    }

    /// Moves to `point` and `integers`, unless it is there already.
    pub fn reach(
        &mut self,
        point: &[f64],
        integers: &[f64],
        probe: &mut Probe,
    ) -> Result<&mut Evaluated, Error> {
        if self.point != point || self.integers != integers {
            self.point.copy_from_slice(point);
            self.integers.copy_from_slice(integers);
            self.evaluate(probe)?;
        }
        Ok(self)
    }
}
