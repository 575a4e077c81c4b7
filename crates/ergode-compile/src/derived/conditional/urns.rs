//! Ints that only pick elements of simplexes, as the topics of words do. The
//! simplexes can then be integrated out, which leaves Pólya's urns.

use super::Domain;
use super::net::{Few, Net, id_of};
use super::state::StateParameter;
use super::terms::Term;
use crate::scalar::Op;

/// Given the rest, each value of each int has a probability in proportion to a
/// weight times one element from each of a few simplexes.
#[derive(Debug, Default)]
pub struct Urns {
    /// For each value of each int, in the order of their slots.
    pub weights: Vec<f64>,
    /// The slots of those elements, equally many for each value.
    pub elements: Vec<u32>,
}

impl Urns {
    /// `None` unless every term that has an int is of that form.
    pub(super) fn find(net: &Net, terms: &[Term], parameters: &[StateParameter]) -> Option<Urns> {
        // By slot: the first slot of its simplex, or the first value of its int
        // among all the values.
        let mut simplexes = Vec::new();
        let mut firsts = Vec::new();
        let mut values = 0;
        for parameter in parameters {
            for (offset, &(input, _)) in parameter.inputs.iter().enumerate() {
                firsts.push(values);
                simplexes.push(match parameter.domain {
                    Domain::Simplex(len) => Some(parameter.slots.start + offset / len * len),
                    Domain::Integer => None,
                    Domain::Real => return None,
                });
                if parameter.domain == Domain::Integer {
                    values += net.count(id_of(input)?);
                }
            }
        }
        // Each value will need a term.
        if values == 0 || values > terms.len() {
            return None;
        }
        let has_ints = |scalar| net.node(scalar).is_some_and(|node| node.ints != Few::NONE);
        let mut logs = vec![0.0; values];
        let mut picks = Vec::new();
        for term in terms
            .iter()
            .filter(|it| has_ints(it.guard) || has_ints(it.value))
        {
            let (int, value) = net.equation(term.guard).filter(|it| it.1.fract() == 0.0)?;
            let cell = firsts[net.slot(int)?] + (value as i64 - net.values(int).start) as usize;
            if let Some(number) = term.value.number() {
                logs[cell] += term.weight * number;
                continue;
            }
            let [element] = net
                .matches(Op::LOG, term.value)
                .filter(|_| term.weight == 1.0)?;
            let slot = net.slot(id_of(element)?)?;
            picks.push((cell, simplexes[slot]?, slot as u32));
        }
        picks.sort_unstable();
        let each = picks.len() / values;
        let is_even = (0..)
            .zip(&picks)
            .all(|(at, pick)| Some(pick.0) == usize::checked_div(at, each));
        let repeats = picks
            .windows(2)
            .any(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1));
        let weights: Vec<f64> = logs.into_iter().map(libm::exp).collect();
        let is_sound = each > 0 && weights.iter().all(|weight| weight.is_normal());
        (is_sound && is_even && !repeats).then(|| Urns {
            weights,
            elements: picks.into_iter().map(|(_, _, slot)| slot).collect(),
        })
    }
}
