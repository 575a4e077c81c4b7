//! Fits the bends of the coordinates whose widths seem to follow one hub.
//!
//! Each is fitted alone, by a [`Regression`] for each bend that it tries. Some
//! are there by chance, or only move with a true child. The right bend suits
//! those worst, so they keep their plain fits and have no say in its shape.

use super::regression::{Fit, Hubs, Pivot, Regression, total};
use super::sample::Sample;
use crate::map::Bend;
use crate::settings::policy::hierarchy::{DECIDING_MEMBERS, HANDICAP, SHARES};

#[derive(Clone, Copy)]
pub(super) struct Family<'a> {
    pub sample: &'a Sample<'a>,
    pub hubs: &'a Hubs,
    /// The fit of every coordinate without a bend.
    pub plain: &'a [Fit],
    pub members: &'a [usize],
}

impl Family<'_> {
    /// The rate and the pivot that suit it. `bend` has a rate of ±1.
    pub fn shape(&self, bend: Bend) -> (Bend, Pivot) {
        let members: Vec<usize> = self
            .members
            .iter()
            .copied()
            .step_by(self.members.len().div_ceil(DECIDING_MEMBERS))
            .collect();
        let (deciding, count) = (
            Family {
                members: &members,
                ..*self
            },
            self.hubs.means.len(),
        );
        let handicap = HANDICAP + (6 * count) as f64 / self.sample.len() as f64;
        let mut shapes = Vec::new();
        for bend in [
            bend,
            Bend {
                rate: 2.0 * bend.rate,
                ..bend
            },
        ] {
            let mut pivot = Pivot::Zero;
            if !bend.is_raw() {
                let fits = deciding.best_bends(bend, Pivot::Fitted);
                let bent: Vec<&Fit> = fits.iter().filter(|fit| fit.is_bent()).collect();
                let slope = |j: usize| {
                    bent.iter().map(|fit| fit.child.outer[j]).sum::<f64>() / bent.len() as f64
                };
                let nearest = (0..count)
                    .min_by(|&a, &b| (slope(a) - 1.0).abs().total_cmp(&(slope(b) - 1.0).abs()));
                pivot = nearest
                    .filter(|&j| slope(j) > 0.5)
                    .map_or(pivot, Pivot::Hub);
                shapes.push((total(&fits) + handicap * total(bent), bend, Pivot::Fitted));
            }
            shapes.push((total(&deciding.best_bends(bend, pivot)), bend, pivot));
        }
        shapes
            .into_iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or((bend, Pivot::Zero), |(_, bend, pivot)| (bend, pivot))
    }

    /// Each member goes on to the next share for as long as it gains.
    pub fn best_bends(&self, bend: Bend, pivot: Pivot) -> Vec<Fit> {
        let Family {
            sample,
            hubs,
            plain,
            members,
        } = *self;
        let mut fits = vec![
            Fit {
                loss: f64::INFINITY,
                ..Fit::default()
            };
            members.len()
        ];
        let (mut gaining, roots) = ((0..members.len()).collect::<Vec<_>>(), hubs.roots(bend));
        for share in SHARES {
            let mut regression =
                Regression::new(sample, hubs, Bend { share, ..bend }, &roots, pivot);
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
        // A bend has to do better than chance would, with the terms that it
        // adds.
        let terms = 6 + if pivot == Pivot::Fitted {
            2 * hubs.means.len()
        } else {
            0
        };
        let chance = 1.0 - terms as f64 / sample.len() as f64;
        let better = |(fit, &i): (Fit, &usize)| {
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
    pub fn whole_bends(&self, bend: Bend) -> Option<Vec<Fit>> {
        let (whole, roots) = (Bend { share: 1.0, ..bend }, self.hubs.roots(bend));
        let mut regression = Regression::new(self.sample, self.hubs, whole, &roots, Pivot::Fitted);
        self.members
            .iter()
            .map(|&i| regression.child(i, f64::INFINITY))
            .collect()
    }
}
