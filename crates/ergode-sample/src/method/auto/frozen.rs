//! Tells whether an integer that Gibbs never moves could have another value.
//!
//! Given the reals, another value may look impossible only because the reals
//! have fitted themselves to this one. So the reals are integrated out under
//! each value, by Laplace's approximation, and the two masses are compared.

use serde::{Deserialize, Serialize};

use super::climb::{Climb, Climbed};
use super::describe::element_name;
use super::frame::Frame;
use super::peak::Shape;
use crate::error::Error;
use crate::map::{Transport, Whitening};
use crate::math::random::Random;
use crate::probe::Probe;
use crate::report::{Doubt, DoubtKind};
use crate::settings::policy::integers::{FEW_INTEGERS, MOST_TESTED, STILL_DRAWS, TEST_ALLOWANCE};
use crate::settings::policy::moves::VISIBLE_SHARE;
use crate::settings::policy::search::MOST_CURVED;
use crate::target::Integer;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FrozenIntegers {
    draws: u64,
    /// The integers that have kept one value in every draw.
    still: Vec<Unmoved>,
    random: Random,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Unmoved {
    /// Which of the target's integers.
    number: usize,
    coordinate: usize,
    value: f64,
    /// Its name and another value, if that was not ruled out.
    rival: Option<(String, f64)>,
}

impl FrozenIntegers {
    pub fn new(random: Random) -> FrozenIntegers {
        FrozenIntegers {
            draws: 0,
            still: Vec::new(),
            random,
        }
    }

    /// Takes a draw.
    pub fn follow(&mut self, point: &[f64], probe: &mut Probe) -> Result<(), Error> {
        if self.draws == 0 {
            let still = |(number, Integer { coordinate, .. })| Unmoved {
                number,
                coordinate,
                value: point[coordinate],
                rival: None,
            };
            self.still = probe
                .target
                .integers()
                .into_iter()
                .enumerate()
                .map(still)
                .collect();
        }
        self.draws += 1;
        self.still
            .retain(|still| point[still.coordinate] == still.value);
        if self.draws == STILL_DRAWS && !self.still.is_empty() {
            probe.aside(|probe| self.test(point, probe))?;
        }
        Ok(())
    }

    /// Scalars and short arrays come first: they pick models, where long ones
    /// hold labels that may well be sure.
    fn test(&mut self, point: &[f64], probe: &mut Probe) -> Result<(), Error> {
        let integers = probe.target.integers();
        let reals: Vec<f64> = Integer::other_coordinates(&integers, point.len())
            .into_iter()
            .map(|i| point[i])
            .collect();
        if reals.is_empty() {
            return Ok(());
        }
        let variables = probe.target.variables();
        let sizes = variables
            .iter()
            .filter(|it| it.integer && !it.derived)
            .map(|it| it.size());
        let sizes: Vec<usize> = sizes
            .flat_map(|size| std::iter::repeat_n(size, size))
            .collect();
        let size = |still: &Unmoved| sizes.get(still.number).copied().unwrap_or(integers.len());
        self.still.sort_by_key(size);
        let values: Vec<f64> = integers
            .iter()
            .map(|integer| point[integer.coordinate])
            .collect();
        probe.hold_integers(&values);
        let own = log_mass(&reals, probe, &mut self.random)?;
        for still in self.still.iter_mut().take(MOST_TESTED) {
            let is_few = size(still) <= FEW_INTEGERS;
            if !is_few
                && (own.is_none() || probe.evaluations() as f64 * probe.cost() > TEST_ALLOWANCE)
            {
                break;
            }
            let [low, high] = integers[still.number].bounds.map(f64::from);
            for rival in [still.value - 1.0, still.value + 1.0]
                .into_iter()
                .filter(|it| (low..=high).contains(it))
            {
                let mut changed = values.clone();
                changed[still.number] = rival;
                probe.hold_integers(&changed);
                let could = match (own, log_mass(&reals, probe, &mut self.random)?) {
                    (_, Some(f64::NEG_INFINITY)) => false,
                    (Some(own), Some(other)) => other - own > VISIBLE_SHARE.ln(),
                    _ => is_few,
                };
                if could {
                    still.rival =
                        Some((name_of_change(&reals, [&values, &changed], probe)?, rival));
                }
            }
        }
        Ok(())
    }

    pub fn doubt(&self) -> Option<Doubt> {
        let (still, (name, rival)) = self
            .still
            .iter()
            .find_map(|still| Some((still, still.rival.as_ref()?)))?;
        Some(Doubt {
            kind: DoubtKind::Frozen,
            message: format!(
                "A chain is stuck: {name} is {} in all its draws, though it could be {rival} if the real parameters \
                 changed with it.",
                still.value
            ),
            advice: "Sum it out, as with log_sum_exp or log_mix.".into(),
        })
    }
}

/// That of the reals about the peak that is nearest to these, if it can be
/// measured.
fn log_mass(reals: &[f64], probe: &mut Probe, random: &mut Random) -> Result<Option<f64>, Error> {
    if probe.height(reals)? == f64::NEG_INFINITY {
        return Ok(Some(f64::NEG_INFINITY));
    }
    if reals.len() > MOST_CURVED {
        return Ok(None);
    }
    let mut transport = Transport::new(
        Whitening::diagonal(&vec![1.0; reals.len()]).into(),
        [reals].into_iter(),
    );
    let mut frame = Frame {
        transport: &mut transport,
        probe,
    };
    let start = frame.place(vec![0.0; reals.len()])?;
    let Climbed::New(peak) = Climb::new(start, f64::INFINITY).finish(&[], &mut frame)? else {
        return Ok(None);
    };
    let shape = Shape::measured(&peak.top, f64::NEG_INFINITY, &mut frame, random)?;
    Ok(Some(shape.least).filter(|least| least.is_finite()))
}

/// The name of the integer parameter that differs between two sets of values.
fn name_of_change(reals: &[f64], values: [&[f64]; 2], probe: &mut Probe) -> Result<String, Error> {
    let variables = probe.target.variables();
    let elements: Vec<_> = variables
        .iter()
        .flat_map(|it| (0..it.size()).map(move |at| (it, at)))
        .collect();
    let mut rows = [vec![0.0; elements.len()], vec![0.0; elements.len()]];
    for (row, values) in rows.iter_mut().zip(values) {
        probe.hold_integers(values);
        probe.write_draw(reals, 0, row)?;
    }
    let mut changed = (0..elements.len()).filter(|&i| rows[0][i] != rows[1][i]);
    let column = changed
        .clone()
        .find(|&i| elements[i].0.integer)
        .or(changed.next());
    Ok(column.map_or("an integer".into(), |i| {
        element_name(elements[i].0, elements[i].1)
    }))
}
