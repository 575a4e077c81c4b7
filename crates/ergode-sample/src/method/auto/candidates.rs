//! The peaks that scouts have reached, and which of them need more work.
//!
//! Throughout, `floor` is the log mass under which a mode is negligible.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use super::modes::Mode;
use super::peak::{Kind, Peak, Shape, Top, squared_distance};
use crate::settings::policy::search::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Candidates(Vec<Candidate>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Candidate {
    pub peak: Peak,
    pub shape: Option<Shape>,
    /// Whether a chain has been sent to it.
    is_settled: bool,
}

impl Candidate {
    pub fn is_sound(&self) -> bool {
        self.shape.as_ref().is_some_and(|shape| shape.is_sound)
    }

    pub fn is_curved(&self) -> bool {
        self.shape.as_ref().is_some_and(|shape| shape.is_curved)
    }

    pub fn is_rare(&self) -> bool {
        self.peak.kind == Kind::Outer && self.peak.hits < CONFIRMATIONS
    }

    /// The bounds on its log mass, once it has been examined.
    pub fn least(&self) -> f64 {
        self.shape
            .as_ref()
            .map_or(f64::NEG_INFINITY, |shape| shape.least)
    }

    pub fn most(&self) -> f64 {
        self.shape
            .as_ref()
            .map_or(f64::NEG_INFINITY, |shape| shape.most)
    }

    fn height(&self) -> f64 {
        self.peak.top.height
    }
}

impl Index<usize> for Candidates {
    type Output = Candidate;

    fn index(&self, number: usize) -> &Candidate {
        &self.0[number]
    }
}

impl Candidates {
    pub fn iter(&self) -> impl Iterator<Item = &Candidate> {
        self.0.iter()
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Candidate> {
        self.iter().filter(move |it| it.peak.kind == kind)
    }

    fn numbers(&self, is_wanted: impl Fn(&Candidate) -> bool) -> Vec<usize> {
        (0..self.0.len())
            .filter(|&number| is_wanted(&self[number]))
            .collect()
    }

    /// Of those that a climb came to rest at.
    fn highest(&self) -> Option<&Candidate> {
        self.of_kind(Kind::Inner)
            .chain(self.of_kind(Kind::Outer))
            .max_by(|a, b| a.height().total_cmp(&b.height()))
    }

    pub fn tops(&self) -> Vec<Top> {
        self.iter().map(|it| it.peak.top.clone()).collect()
    }

    pub fn hit(&mut self, number: usize) {
        self.0[number].peak.hits += 1;
    }

    /// Another chain may have found the same peak in the same round.
    pub fn add(&mut self, peak: Peak) {
        let is_same = |other: &&mut Candidate| {
            (other.height() - peak.top.height).abs() < SAME_PEAK
                && squared_distance(&other.peak.top.whitened, &peak.top.whitened) < SAME_PEAK
        };
        let Some(same) = self.0.iter_mut().find(is_same) else {
            return self.0.push(Candidate {
                peak,
                shape: None,
                is_settled: false,
            });
        };
        same.peak.hits += peak.hits;
        if peak.kind == Kind::Inner {
            same.peak.kind = Kind::Inner;
        }
    }

    pub fn set_shape(&mut self, number: usize, shape: Shape) {
        self.0[number].shape = Some(shape);
    }

    pub fn set_settled(&mut self, number: usize) {
        self.0[number].is_settled = true;
    }

    /// Those whose shapes are to be measured, the highest first and at most
    /// `affordable`. The others get a guess.
    ///
    /// A lone peak among the chains needs neither, and that is the usual case.
    pub fn unexamined(&mut self, modes: usize, mut affordable: usize) -> Vec<usize> {
        let has_rivals = modes > 1
            || self.of_kind(Kind::Inner).count() > 1
            || self.of_kind(Kind::Outer).any(Candidate::is_curved);
        let mut numbers =
            self.numbers(|it| it.shape.is_none() && (has_rivals || it.peak.kind != Kind::Inner));
        numbers.sort_by(|&a, &b| self[b].height().total_cmp(&self[a].height()));
        let mut inner = self
            .of_kind(Kind::Inner)
            .filter(|it| it.shape.is_some())
            .count();
        numbers.retain(|&number| {
            let kind = self[number].peak.kind;
            if kind == Kind::Inner {
                inner += 1;
            }
            let is_wanted =
                kind == Kind::Outer || (kind == Kind::Inner && inner <= MOST_INNER_PEAKS);
            let is_examined = is_wanted && affordable > 0;
            if is_examined {
                affordable -= 1;
            } else {
                self.set_shape(number, Shape::guessed(&self[number].peak.top));
            }
            is_examined
        });
        numbers
    }

    /// Makes outer peaks of the inner ones that need regions of their own.
    ///
    /// A region with one sound peak is that peak's mode. Any other sound peak
    /// is a mode in its own right, which the chains may reach only seldom. And
    /// a peak may be inner only to chains that had yet to arrive at it.
    pub fn separate_inner_peaks(&mut self, modes: &mut [Mode], floor: f64) {
        let has_stragglers = modes.iter().any(|mode| !mode.matters(floor));
        let doubted = self.numbers(|it| {
            it.peak.kind == Kind::Inner && it.most() > floor && (it.is_sound() || has_stragglers)
        });
        let mut separate = doubted.clone();
        for mode in modes.iter_mut().filter(|mode| mode.matters(floor)) {
            let mut held = doubted.clone();
            held.retain(|&number| mode.region.extent.holds(&self[number].peak.entrance));
            if held
                .iter()
                .filter(|&&number| self[number].is_sound())
                .count()
                > 1
            {
                held.retain(|&number| !self[number].is_sound());
            }
            separate.retain(|number| !held.contains(number));
        }
        for number in separate.into_iter() {
            self.0[number].peak.kind = Kind::Outer;
        }
    }

    /// Whether more scouts should follow so many. A climb that stalled far down
    /// is no sign of other modes.
    pub fn may_find_more(&self, scouts: usize, floor: f64) -> bool {
        let highest = self.highest();
        let is_high = |it: &Candidate| {
            highest.is_some_and(|top| it.height() > top.height() + NEGLIGIBLE_SHARE.ln())
        };
        let outer = || {
            self.of_kind(Kind::Outer)
                .filter(|it| it.is_curved() || is_high(it))
        };
        if outer().next().is_none() {
            return false;
        }
        // The share of scouts whose peak no other reached estimates the chance
        // that the next finds a new one (Good 1953). The more modes there are
        // that matter, the smaller is the basin of each.
        let singletons = outer().filter(|it| it.peak.hits == 1).count();
        let that_matter = outer().filter(|it| it.most() > floor).count();
        let is_complete = scouts >= (1 + singletons + that_matter / 2) * SCOUTS_PER_NOVELTY;
        let is_thorough = highest.is_some_and(|it| it.peak.hits >= THOROUGH_HITS);
        outer().any(|it| it.least() > floor && it.is_rare()) || !(is_complete || is_thorough)
    }

    /// Those that may matter and have no region yet, the surest first. Unless
    /// `is_hopeful`, only sound ones count.
    pub fn unsettled(&self, modes: &mut [Mode], floor: f64, is_hopeful: bool) -> Vec<usize> {
        let highest = self.highest().map_or(f64::INFINITY, Candidate::height);
        let matters = |it: &Candidate| match it.peak.kind {
            Kind::Inner => false,
            Kind::Outer => it.most() > floor,
            Kind::Unfinished => it.height() > highest + 1.0,
            Kind::Outlier => true,
        };
        let mut numbers =
            self.numbers(|it| !it.is_settled && matters(it) && (is_hopeful || it.is_sound()));
        for mode in modes
            .iter_mut()
            .filter(|mode| mode.matters(floor) && !mode.region.extent.is_loose())
        {
            numbers.retain(|&number| {
                self[number].is_sound() || !mode.region.extent.holds(&self[number].peak.entrance)
            });
        }
        let is_finished = |it: &Candidate| it.peak.kind != Kind::Unfinished;
        numbers.sort_by(|&a, &b| {
            let a = &self[a];
            let b = &self[b];
            (is_finished(b).cmp(&is_finished(a)))
                .then(b.least().total_cmp(&a.least()))
                .then(b.most().total_cmp(&a.most()))
        });
        numbers
    }
}
