//! How scouts climb to a peak: alone, or side by side where the target evaluates
//! several points in little more time than one.

use std::sync::LazyLock;

use super::frame::Frame;
use super::peak::{Kind, Peak, Top, squared_distance};
use super::region::Visit;
use crate::error::Error;
use crate::optimize::line_search::LineSearch;
use crate::optimize::{Ascent, Optimize, Place};
use crate::settings::policy::search::*;

static SETTINGS: LazyLock<Optimize> = LazyLock::new(|| Optimize {
    history: CLIMB_HISTORY,
    ..Optimize::default()
});

/// How a climb ended.
pub(super) enum Climbed {
    /// At the peak with this number.
    Known(usize),
    New(Peak),
    /// Down the neck of a funnel, or where rounding swamps the density.
    Lost,
}

/// A climb by L-BFGS.
pub(super) struct Climb {
    ascent: Ascent<'static>,
    /// The log density of the best draws so far.
    level: f64,
    evaluations: usize,
    was_compared: bool,
    entrance: Option<Visit>,
}

impl Climb {
    pub fn new(start: Place, level: f64) -> Climb {
        Climb {
            ascent: Ascent::new(start, &SETTINGS),
            level,
            evaluations: 0,
            was_compared: false,
            entrance: None,
        }
    }

    pub fn finish(mut self, known: &[Top], frame: &mut Frame) -> Result<Climbed, Error> {
        loop {
            if let Some(end) = self.step(None, known, frame)? {
                return Ok(end);
            }
        }
    }

    /// Steps to the place that a line search has `found`, or else makes one.
    fn step(
        &mut self,
        found: Option<Place>,
        known: &[Top],
        frame: &mut Frame,
    ) -> Result<Option<Climbed>, Error> {
        let mut objective = |point: &[f64], gradient: &mut [f64]| {
            self.evaluations += 1;
            frame.slope(point, gradient)
        };
        let has_ended = self.ascent.step_to(found, &mut objective)?.is_some();
        let place = &self.ascent.place;
        let promise = self.ascent.promise();
        let is_flat = place.gradient.iter().all(|slope| slope.abs() < 1.0);
        if has_ended || (promise < LEAST_PROMISE && is_flat && self.ascent.iterations > 1) {
            return self.end(!is_plunging(place), known, frame).map(Some);
        }
        if self.evaluations >= LONGEST_CLIMB {
            return self.end(false, known, frame).map(Some);
        }
        if !self.was_compared && promise < NEARLY_THERE {
            let nearest = nearest(place, known, NEARLY_THERE);
            self.was_compared = nearest.is_some();
            if let Some(number) = nearest
                && is_on(place, &known[number], frame)?
            {
                return Ok(Some(Climbed::Known(number)));
            }
        }
        if self.entrance.is_none() && self.evaluations > SHORT_CLIMB {
            let visit = frame.visit(&place.point, place.value);
            self.entrance = (visit.log_density > self.level).then_some(visit);
        }
        Ok(None)
    }

    fn end(&self, is_reached: bool, known: &[Top], frame: &mut Frame) -> Result<Climbed, Error> {
        let place = &self.ascent.place;
        if let Some(number) = nearest(place, known, f64::INFINITY)
            && is_on(place, &known[number], frame)?
        {
            return Ok(Climbed::Known(number));
        }
        if !frame.resolves(&place.point)
            || (is_plunging(place) && place.point.len() > FEWEST_FOR_FUNNEL)
        {
            return Ok(Climbed::Lost);
        }
        // Deep in a funnel a chain would never get out.
        let entrance = self.entrance.clone().filter(|_| !is_reached);
        let entrance = entrance.unwrap_or_else(|| frame.visit(&place.point, place.value));
        let top = Top {
            whitened: place.point.clone(),
            height: place.value,
        };
        let kind = if is_reached {
            Kind::Outer
        } else {
            Kind::Unfinished
        };
        Ok(Climbed::New(Peak {
            top,
            entrance,
            hits: 1,
            kind,
        }))
    }
}

/// Climbs whose line searches try their points together.
#[derive(Default)]
pub(super) struct Abreast(Vec<(Climb, LineSearch)>);

impl Abreast {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn push(&mut self, climb: Climb) {
        let search = climb.ascent.line_search();
        self.0.push((climb, search));
    }

    /// Goes on until one of them ends, if there are any.
    pub fn next_end(&mut self, known: &[Top], frame: &mut Frame) -> Result<Option<Climbed>, Error> {
        while self.0.len() > 1 {
            for index in 0..self.0.len() {
                let (climb, search) = &mut self.0[index];
                while search.has_ended() {
                    if let Some(end) = climb.step(search.found.take(), known, frame)? {
                        self.0.swap_remove(index);
                        return Ok(Some(end));
                    }
                    *search = climb.ascent.line_search();
                }
            }
            let points = self
                .0
                .iter()
                .map(|(climb, search)| search.trial(&climb.ascent.place, &climb.ascent.direction));
            let places = frame.places(points.collect())?;
            for ((climb, search), place) in self.0.iter_mut().zip(places) {
                climb.evaluations += 1;
                search.tell(place, &climb.ascent.direction);
            }
        }
        let last = self.0.pop();
        last.map(|(climb, _)| climb.finish(known, frame))
            .transpose()
    }
}

fn is_plunging(place: &Place) -> bool {
    place
        .gradient
        .iter()
        .any(|slope| slope.abs() > STEEPEST_END)
}

/// The number of the nearest top that is above a place by at most `gap`.
fn nearest(place: &Place, known: &[Top], gap: f64) -> Option<usize> {
    let is_above = |&number: &usize| (-0.1..gap).contains(&(known[number].height - place.value));
    let distance = |number: usize| squared_distance(&known[number].whitened, &place.point);
    (0..known.len())
        .filter(is_above)
        .min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
}

/// Whether there is no valley between them. The points tried are not in any
/// simple ratio, as repeating peaks are.
fn is_on(place: &Place, top: &Top, frame: &mut Frame) -> Result<bool, Error> {
    for share in [0.382, 0.086] {
        let between = |(from, to): (&f64, &f64)| from + share * (to - from);
        let point: Vec<f64> = place.point.iter().zip(&top.whitened).map(between).collect();
        if frame.height(&point)? < place.value.min(top.height) - 0.01 {
            return Ok(false);
        }
    }
    Ok(true)
}
