//! Fits the centrings of the coordinates whose widths seem to follow one
//! hyperparameter.
//!
//! Each is fitted alone, by a [`Regression`] for each centring that it tries.
//! Some are there by chance, or only move with a true child. The right centring
//! suits those worst, so they keep their plain fits and have no say in its
//! shape.

use super::regression::{ChildFit, Hyperparameters, Pivot, Regression, total};
use super::sample::Sample;
use crate::map::Centring;
use crate::settings::policy::hierarchy::{DECIDING_MEMBERS, HANDICAP, SHARES};

#[derive(Clone, Copy)]
pub(super) struct Siblings<'a> {
    pub sample: &'a Sample<'a>,
    pub hyperparameters: &'a Hyperparameters,
    /// The fit of every coordinate without a centring.
    pub plain: &'a [ChildFit],
    pub members: &'a [usize],
}

impl Siblings<'_> {
    /// The rate and the pivot that suit it. `centring` has a rate of ±1.
    pub fn shape(&self, centring: Centring) -> (Centring, Pivot) {
        let members: Vec<usize> = self
            .members
            .iter()
            .copied()
            .step_by(self.members.len().div_ceil(DECIDING_MEMBERS))
            .collect();
        let deciding = Siblings {
            members: &members,
            ..*self
        };
        let count = self.hyperparameters.means.len();
        let handicap = HANDICAP + (6 * count) as f64 / self.sample.len() as f64;
        let mut shapes = Vec::new();
        for centring in [
            centring,
            Centring {
                rate: 2.0 * centring.rate,
                ..centring
            },
        ] {
            let mut pivot = Pivot::Zero;
            if !centring.is_raw() {
                let fits = deciding.best_centrings(centring, Pivot::Fitted);
                let recentred: Vec<&ChildFit> =
                    fits.iter().filter(|fit| fit.is_recentred()).collect();
                let slope = |j: usize| {
                    recentred.iter().map(|fit| fit.child.outer[j]).sum::<f64>()
                        / recentred.len() as f64
                };
                let nearest = (0..count)
                    .min_by(|&a, &b| (slope(a) - 1.0).abs().total_cmp(&(slope(b) - 1.0).abs()));
                pivot = nearest
                    .filter(|&j| slope(j) > 0.5)
                    .map_or(pivot, Pivot::Hyperparameter);
                shapes.push((
                    total(&fits) + handicap * total(recentred),
                    centring,
                    Pivot::Fitted,
                ));
            }
            shapes.push((
                total(&deciding.best_centrings(centring, pivot)),
                centring,
                pivot,
            ));
        }
        shapes
            .into_iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or((centring, Pivot::Zero), |(_, centring, pivot)| {
                (centring, pivot)
            })
    }

    /// Each member goes on to the next share for as long as it gains.
    pub fn best_centrings(&self, centring: Centring, pivot: Pivot) -> Vec<ChildFit> {
        let Siblings {
            sample,
            hyperparameters,
            plain,
            members,
        } = *self;
        let mut fits = vec![
            ChildFit {
                loss: f64::INFINITY,
                ..ChildFit::default()
            };
            members.len()
        ];
        let mut gaining = (0..members.len()).collect::<Vec<_>>();
        let roots = hyperparameters.roots(centring);
        for share in SHARES {
            let mut regression = Regression::new(
                sample,
                hyperparameters,
                Centring { share, ..centring },
                &roots,
                pivot,
            );
            gaining.retain(|&m| {
                regression
                    .child(members[m], fits[m].loss)
                    .map(|fit| fits[m] = fit)
                    .is_some()
            });
            if gaining.is_empty() {
                break;
            }
        }
        // A centring has to do better than chance would, with the terms that it
        // adds.
        let terms = 6 + if pivot == Pivot::Fitted {
            2 * hyperparameters.means.len()
        } else {
            0
        };
        let chance = 1.0 - terms as f64 / sample.len() as f64;
        let better = |(fit, &i): (ChildFit, &usize)| {
            if fit.loss < chance * plain[i].loss {
                fit
            } else {
                plain[i].clone()
            }
        };
        fits.into_iter().zip(members).map(better).collect()
    }

    /// Every member in proportion to the parent's scale, as a regression's
    /// coefficients are to its noise.
    pub fn whole_centrings(&self, centring: Centring) -> Option<Vec<ChildFit>> {
        let whole = Centring {
            share: 1.0,
            ..centring
        };
        let roots = self.hyperparameters.roots(centring);
        let mut regression = Regression::new(
            self.sample,
            self.hyperparameters,
            whole,
            &roots,
            Pivot::Fitted,
        );
        self.members
            .iter()
            .map(|&i| regression.child(i, f64::INFINITY))
            .collect()
    }
}
