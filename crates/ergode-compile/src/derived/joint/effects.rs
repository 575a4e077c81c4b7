//! Finding the coordinates that belong to one observation alone.
//!
//! Leaving such an observation out changes its effect's posterior too much for
//! importance sampling. With the effect integrated out, it changes little.

use rustc_hash::FxHashSet;

use super::{Code, Joint, code};
use crate::derived::factors::FactorId;
use crate::fault::Error;
use crate::plan::Goal;
use crate::value::SiteId;

/// The search gives up after visiting so many rows for each factor. Factors that
/// read so much share their coordinates.
const ROWS_BY_FACTOR: usize = 500;

pub struct OwnEffect {
    pub observation: usize,
    pub coordinate: usize,
    /// The factors that depend on it, but for the observation's.
    prior: Vec<FactorId>,
}

impl Joint {
    /// Those of some observations, of which no two share a factor.
    pub fn own_effects(&self, observations: &[usize]) -> Vec<OwnEffect> {
        let Some(readers) = self
            .readers()
            .filter(|_| !self.split.observations.is_empty())
        else {
            return Vec::new();
        };
        let prior = FxHashSet::from_iter(self.split.prior.iter().copied());
        let mut taken = FxHashSet::default();
        let mut effect_of = |observation: usize| {
            let own = &self.split.observations[observation].factors;
            let coordinates =
                FxHashSet::from_iter(own.iter().flat_map(|&id| self.table.coordinates(id)));
            let is_private =
                |id: &FactorId| own.contains(id) || (prior.contains(id) && !taken.contains(id));
            let mut private = coordinates
                .into_iter()
                .filter(|&it| readers[it].iter().all(is_private));
            let coordinate = private.next().filter(|_| private.next().is_none())?;
            let prior = Vec::from_iter(
                readers[coordinate]
                    .iter()
                    .copied()
                    .filter(|id| !own.contains(id)),
            );
            taken.extend(prior.iter().copied());
            Some(OwnEffect {
                observation,
                coordinate,
                prior,
            })
        };
        observations
            .iter()
            .filter_map(|&observation| effect_of(observation))
            .collect()
    }

    /// The factors that depend on each coordinate.
    fn readers(&self) -> Option<Vec<Vec<FactorId>>> {
        let mut readers = vec![Vec::new(); self.instance.dimension()];
        let mut budget = ROWS_BY_FACTOR * self.table.len();
        for (id, factor) in self.table.iter() {
            self.table.walk([factor.value, factor.guard], |symbol| {
                if symbol.site == SiteId::INPUTS {
                    readers[symbol.row as usize].push(id);
                }
                budget = budget.saturating_sub(1);
                budget > 0
            });
        }
        (budget > 0).then_some(readers)
    }

    /// Code with two values for each effect: its observation's log likelihood, and
    /// its own log prior.
    pub fn effect_terms(&self, effects: &[OwnEffect]) -> Result<Code, Error> {
        self.rendered(|| {
            let mut copier = code::value_copier(&self.table);
            let mut values = Vec::new();
            for effect in effects {
                values.push(self.log_likelihood(&mut copier, effect.observation)?);
                values.push(code::sum(
                    &mut copier,
                    &self.table,
                    effect.prior.iter().copied(),
                    0.0,
                )?);
            }
            Code::new(copier, Goal::Values(&values), self.instance.options)
        })
    }
}
