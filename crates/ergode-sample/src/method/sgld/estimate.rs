//! The log density and its gradient from a random batch of rows, with control
//! variates (Baker et al. 2019).

use rand::RngCore;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::settings::Settings;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Estimator {
    size: usize,
    strata: Vec<(usize, usize)>,
    rows: Vec<usize>,
    /// `None` if there are no control variates.
    anchor: Option<Anchor>,
}

/// A point where the exact values are known. The error of a batch there is
/// nearly its error nearby.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Anchor {
    point: Vec<f64>,
    log_density: f64,
    gradient: Vec<f64>,
    /// The latest batch's estimate of that gradient.
    estimate: Vec<f64>,
    /// How many more steps it serves.
    life: usize,
}

impl Estimator {
    pub fn new(settings: &Settings, probe: &mut Probe) -> Result<Estimator, Error> {
        let dimension = probe.target.dimension();
        // The noise that control variates leave grows as the dimension over the
        // size.
        let size = settings
            .batch_size
            .unwrap_or((2 * dimension).next_multiple_of(8).clamp(32, 256));
        let refusal = |reason: &dyn std::fmt::Display| {
            let advice = "`nuts`, `mala` and `ula` use the whole gradient, and can serve it";
            Error::Unsuitable(format!(
                "`sgld` can't take minibatches of this target; {advice}.\n{reason}"
            ))
        };
        let strata = probe
            .density
            .minibatch(size)
            .map_err(|reason| refusal(&reason))?
            .strata(size);
        if strata.is_empty()
            || strata
                .iter()
                .any(|&(rows, count)| count == 0 || count > rows)
        {
            return Err(refusal(
                &"each set of rows must have from one to all of them in a batch",
            ));
        }
        let rows = vec![0; strata.iter().map(|(_, count)| count).sum()];
        let zeros = vec![0.0; dimension];
        let anchor = Anchor {
            point: zeros.clone(),
            log_density: 0.0,
            gradient: zeros.clone(),
            estimate: zeros,
            life: 0,
        };
        // A random starting point is too far from anything to be an anchor.
        let helps = settings.warmup != Some(0) && strata.iter().any(|(rows, count)| count < rows);
        Ok(Estimator {
            size,
            strata,
            rows,
            anchor: (settings.control_variates && helps).then_some(anchor),
        })
    }

    /// How many rows a batch has, and how many there are in all.
    pub fn counts(&self) -> (usize, usize) {
        self.strata
            .iter()
            .fold((0, 0), |(batch, all), (rows, count)| {
                (batch + count, all + rows)
            })
    }

    pub fn has_control_variates(&self) -> bool {
        self.anchor.is_some()
    }

    #[inline]
    pub fn wants_anchor(&self) -> bool {
        self.anchor.as_ref().is_some_and(|anchor| anchor.life == 0)
    }

    /// Takes the whole gradient at `point`. The next is due when the batches
    /// have read four times as many rows.
    pub fn anchor_at(&mut self, point: &[f64], probe: &mut Probe) -> Result<(), Error> {
        let (batch, all) = self.counts();
        if let Some(anchor) = &mut self.anchor {
            anchor.point.copy_from_slice(point);
            anchor.log_density = probe.evaluate(point, Some(&mut anchor.gradient))?;
            anchor.life = 2 * all / batch;
        }
        Ok(())
    }

    #[inline]
    pub fn estimate(
        &mut self,
        (point, gradient): (&mut [f64], &mut [f64]),
        probe: &mut Probe,
        random: &mut Random,
    ) -> Result<f64, Error> {
        self.draw_rows(random);
        probe.go_on()?;
        probe.gradient_evaluations += 1 + u64::from(self.anchor.is_some());
        let batch = probe.density.minibatch(self.size)?;
        let mut log_density = batch.estimate(&self.rows, point, gradient)?;
        let Some(anchor) = &mut self.anchor else {
            return Ok(log_density);
        };
        anchor.life = anchor.life.saturating_sub(1);
        log_density +=
            anchor.log_density - batch.estimate(&self.rows, &anchor.point, &mut anchor.estimate)?;
        let errors = anchor
            .estimate
            .iter()
            .zip(&anchor.gradient)
            .map(|(estimate, exact)| estimate - exact);
        for ((slope, error), (here, there)) in gradient
            .iter_mut()
            .zip(errors)
            .zip(point.iter().zip(&anchor.point))
        {
            *slope -= error;
            // The value's noise is then of second order too.
            log_density -= error * (here - there);
        }
        Ok(log_density)
    }

    /// With replacement, except from a set that the batch has room for.
    fn draw_rows(&mut self, random: &mut Random) {
        // A copy stays in registers.
        let mut first = 0;
        let mut stream = random.clone();
        let mut rest = &mut self.rows[..];
        for &(rows, count) in &self.strata {
            let own;
            (own, rest) = rest.split_at_mut(count);
            if count == rows {
                for (place, row) in own.iter_mut().zip(first..) {
                    *place = row;
                }
            } else {
                // A random fraction's digits in base `rows` are random rows,
                // while it has bits to spare.
                for places in own.chunks_mut((48 / (rows.ilog2() + 1)).max(1) as usize) {
                    let mut fraction = stream.next_u64();
                    for place in places {
                        let product = u128::from(fraction) * rows as u128;
                        *place = first + (product >> 64) as usize;
                        fraction = product as u64;
                    }
                }
            }
            first += rows;
        }
        *random = stream;
    }
}
