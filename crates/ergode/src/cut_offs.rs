//! Counts whose upper bounds cut off a visible part of their posteriors.
//!
//! An int parameter must have bounds, and for a count the upper one is usually
//! a guess. The mass past a bound is about that within a quarter of a standard
//! deviation before it, so the draws that come so close are counted.

use std::collections::BTreeMap;

use ergode_compile::Model;
use ergode_draws::first_few;
use ergode_sample::CutOff;

use crate::{Problem, ProblemKind, Report};

/// An int with fewer values is not taken for a count.
const FEWEST_VALUES: u32 = 3;
const CLOSE_DEVIATIONS: f64 = 0.25;
/// It is a problem if this share of the draws is close, and at least so many.
const VISIBLE_SHARE: f64 = 0.01;
const FEWEST_DRAWS: u64 = 5;
/// A chain reports only this many counts.
const MOST_REPORTED: usize = 16;

/// One chain's watch on its draws of the int parameters that may be counts.
pub(crate) struct CountWatch {
    variables: Vec<Watched>,
    draws: f64,
}

struct Watched {
    name: String,
    dims: Vec<usize>,
    elements: Vec<Element>,
    /// Whether it has been found to be a count that could pass its bound.
    is_count: bool,
}

struct Element {
    number: usize,
    coordinate: usize,
    bound: i32,
    /// Of its distances from the bound, and of their squares.
    sums: [f64; 2],
    close_draws: u64,
}

impl CountWatch {
    pub fn new(model: &Model) -> CountWatch {
        let mut integers = model.integers().iter();
        let mut variables = Vec::new();
        // The parameters come first.
        for output in model.variables().iter().filter(|it| it.integer) {
            let own = integers.by_ref().take(output.dims.iter().product());
            let mut elements = Vec::new();
            for (number, &(coordinate, [low, bound])) in own.enumerate() {
                elements.extend(
                    (bound.abs_diff(low) >= FEWEST_VALUES - 1).then_some(Element {
                        number,
                        coordinate,
                        bound,
                        sums: [0.0; 2],
                        close_draws: 0,
                    }),
                );
            }
            variables.extend((!elements.is_empty()).then(|| Watched {
                name: output.name.clone(),
                dims: output.dims.clone(),
                elements,
                is_count: false,
            }));
        }
        CountWatch {
            variables,
            draws: 0.0,
        }
    }

    pub fn note_draw(&mut self, model: &Model, point: &[f64]) {
        self.draws += 1.0;
        let share = self.draws.recip();
        self.variables.retain_mut(|variable| {
            for element in &mut variable.elements {
                let distance = f64::from(element.bound) - point[element.coordinate];
                element.sums[0] += distance;
                element.sums[1] += distance * distance;
                let variance = element.sums[1] * share - (element.sums[0] * share).powi(2);
                if distance.powi(2) > CLOSE_DEVIATIONS.powi(2) * variance.max(0.0) {
                    continue;
                }
                element.close_draws += 1;
                let beyond = f64::from(element.bound) + 1.0;
                variable.is_count = variable.is_count
                    || model.could_count_to(point, (&variable.name, element.number), beyond);
                if !variable.is_count {
                    return false;
                }
            }
            true
        });
    }

    pub fn cut_offs(&self) -> Vec<CutOff> {
        let mut close = Vec::new();
        for variable in self.variables.iter().filter(|it| it.is_count) {
            let elements = variable.elements.iter().filter(|it| it.close_draws > 0);
            close.extend(elements.map(|element| (variable, element)));
        }
        close.sort_by_key(|(_, element)| std::cmp::Reverse(element.close_draws));
        let cut_off = |(variable, element): (&Watched, &Element)| CutOff {
            name: variable.element_name(element.number),
            bound: element.bound,
            draws: element.close_draws,
            share: element.close_draws as f64 / self.draws,
        };
        close.into_iter().take(MOST_REPORTED).map(cut_off).collect()
    }
}

impl Watched {
    /// A point has the last index fastest.
    fn element_name(&self, mut number: usize) -> String {
        let mut indices = Vec::new();
        for size in self.dims.iter().rev() {
            indices.insert(0, (number % size + 1).to_string());
            number /= size;
        }
        match indices.is_empty() {
            true => self.name.clone(),
            false => format!("{}[{}]", self.name, indices.join(",")),
        }
    }
}

pub(crate) fn problem(reports: &[Report]) -> Option<Problem> {
    let mut totals = BTreeMap::<(&str, i32), (u64, f64)>::new();
    for cut_off in reports.iter().flat_map(|it| &it.defects.cut_offs) {
        let (draws, share) = totals.entry((&cut_off.name, cut_off.bound)).or_default();
        *draws += cut_off.draws;
        *share += cut_off.share / reports.len() as f64;
    }
    totals.retain(|_, &mut (draws, share)| draws >= FEWEST_DRAWS && share >= VISIBLE_SHARE);
    let mut visible: Vec<_> = totals
        .into_iter()
        .map(|(count, (_, share))| (count, share))
        .collect();
    visible.sort_by(|a, b| b.1.total_cmp(&a.1));
    let &((worst, bound), share) = visible.first()?;
    let variables: Vec<String> = visible.iter().map(|&((name, _), _)| name.into()).collect();
    let percent = 100.0 * share;
    Some(Problem {
        kind: ProblemKind::CutOff,
        message: format!(
            "An upper bound cuts off the posterior of {}: {worst} is at or near {bound} in {percent:.0}% of the draws.",
            first_few(variables.iter().cloned())
        ),
        advice: "Raise the bound. If the estimates rise with it, the data don't limit the count, and it needs a \
                 stronger prior."
            .into(),
        variables,
    })
}
