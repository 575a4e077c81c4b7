//! Reads a program's field from its term graph, and cuts it into blocks.

use rustc_hash::FxHashMap;

use super::assemble::{Assembly, OUTSIDE, assemble};
use super::atoms::Atoms;
use super::flatten::flatten;
use super::forms::Predictors;
use super::net::{Net, Parameters};
use super::quadratic::{Quadratic, expand};
use super::roles::{self, LONGEST_HYPERPARAMETER, Roles, members, set_of};
use super::terms::{self, Shape, Term};
use crate::graph::Purpose;
use crate::instance::Instance;
use crate::resources::memory;
use crate::rewrite::{collapse_normals, spread_terms};

/// The net, its forms and a precision may each have this many entries, and that
/// many more for each nanosecond of a gradient. Any more would cost more time
/// than they could save.
const FREE_ENTRIES: f64 = 3e6;
const ENTRIES_PER_NANOSECOND: f64 = 40.0;
const ENTRY_BYTES: usize = 80;

/// A parameter of up to so many coordinates is in every block, unless it has a
/// scale of its own.
const SHORT: usize = 256;

/// Two parts of the field share a block unless that makes a factorisation this
/// many times as dear as both of theirs, and that many gradients dearer still.
const MOST_FILL: f64 = 2.5;
const FREE_FILL: f64 = 2.0;

/// They always do if it takes no more nanoseconds than this.
const QUICK_FACTOR: f64 = 1e5;

/// So many terms that are not normal are taken for the priors of coefficients.
const FEW_CURVES: usize = 12;

pub struct Structure {
    pub net: Net,
    pub terms: Vec<Term>,
    pub predictors: Predictors,
    pub atoms: Atoms,
    /// The number of coordinates for each bit of a set of parameters.
    lengths: Vec<usize>,
    /// The parameters of the field, and the rest.
    pub field: Parameters,
    pub held: Parameters,
    /// Those of the field that have a scale of their own.
    scaled: Parameters,
    /// The nanoseconds of a gradient.
    gradient_cost: f64,
    budget: usize,
}

/// The quadratic about one point.
pub struct Expansion {
    pub quadratic: Quadratic,
    /// Those of the nodes there.
    pub values: Vec<f64>,
}

/// The bit of the parameter with this number.
pub fn bit_of(parameter: usize) -> usize {
    parameter.min(Parameters::BITS as usize - 1)
}

impl Structure {
    /// `None` if the program has no field that can be served.
    pub fn read(instance: &Instance, gradient_cost: f64) -> Option<Structure> {
        let mut graph = instance.trace_everywhere(Purpose::Rewriting).ok()?.graph;
        spread_terms(&mut graph);
        collapse_normals(&mut graph);

        let mut lengths = vec![0; Parameters::BITS as usize];
        let mut owners = Vec::new();
        for (parameter, &len) in instance.free_lengths.iter().enumerate() {
            lengths[bit_of(parameter)] += len;
            owners.extend(std::iter::repeat_n(1 << bit_of(parameter), len));
        }
        let all = owners.iter().fold(0, |all, owner| all | owner);
        let short = set_of(members(all).filter(|&bit| lengths[bit] <= LONGEST_HYPERPARAMETER));
        let dimension = owners.len();
        let mut budget = (FREE_ENTRIES + ENTRIES_PER_NANOSECOND * gradient_cost) as usize;
        while budget > 0 && memory::require(budget * ENTRY_BYTES).is_err() {
            budget /= 2;
        }
        let mut net = Net::new(owners.into_iter(), short);
        let sums = flatten(&graph, &mut net, budget)?;
        drop(graph);

        let [held, scaled] = roles::hyperparameters(&net, &lengths);
        let mut roles = Roles::find(&net, held)?;
        let terms = terms::find(&mut net, &mut roles, sums)?;
        let predictors = Predictors::find(&mut net, &roles, &terms, dimension, budget)?;
        let is_held = |&at: &usize| net.parameters[at] & held != 0;
        let hyperparameters = (0..dimension).filter(is_held).collect();
        Some(Structure {
            atoms: Atoms::new(&net, hyperparameters, &terms, &predictors),
            net,
            terms,
            predictors,
            lengths,
            field: all & !held,
            held,
            scaled,
            gradient_cost,
            budget,
        })
    }

    /// `deviations` is as in [`expand`].
    pub fn expand(&mut self, point: &[f64], deviations: &[f64]) -> Option<Expansion> {
        let mut values = point.to_vec();
        self.net.evaluate(&mut values);
        self.predictors.linearise(&self.net, &mut values)?;
        let quadratic = expand(
            &self.net,
            &self.terms,
            &self.predictors,
            &mut values,
            deviations,
        );
        Some(Expansion { quadratic, values })
    }

    /// Whether nearly all its terms are their own quadratics.
    pub fn is_quadratic(&self) -> bool {
        !self.predictors.has_tangents() && self.curves() <= FEW_CURVES
    }

    /// How many of its terms are not quadratic in their predictors.
    pub fn curves(&self) -> usize {
        let is_curve = |term: &&Term| matches!(term.shape, Shape::Curve(_));
        self.terms.iter().filter(is_curve).count()
    }

    pub fn coordinates(&self, block: Parameters) -> Vec<u32> {
        let all = 0..self.predictors.basis.nodes.len() as u32;
        all.filter(|&at| self.net.parameters[at as usize] & block != 0)
            .collect()
    }

    pub fn assemble(&self, expansion: &Expansion, coordinates: &[u32]) -> Option<Assembly> {
        let mut indices = vec![OUTSIDE; self.predictors.basis.nodes.len()];
        for (index, &coordinate) in (0..).zip(coordinates) {
            indices[coordinate as usize] = index;
        }
        let Expansion { quadratic, values } = expansion;
        assemble(&self.predictors, quadratic, values, &indices, self.budget)
    }

    /// Sets of parameters that cover the field, and may overlap.
    ///
    /// Crossed effects fill a factor in, so they go in different blocks. What
    /// is slow about them is each one's mean against the intercept and the other
    /// short parameters, and those are in every block (Papaspiliopoulos,
    /// Roberts and Zanella, arXiv 1803.09460).
    pub fn blocks(&self, expansion: &Expansion) -> Vec<Parameters> {
        let is_long = |&bit: &usize| self.lengths[bit] > SHORT || self.scaled >> bit & 1 == 1;
        let mut long = Vec::from_iter(members(self.field).filter(is_long));
        if long.len() < 2 {
            return vec![self.field];
        }
        long.sort_by_key(|&bit| std::cmp::Reverse(self.lengths[bit]));
        let short = self.field & !set_of(long.iter().copied());
        let mut costs = FxHashMap::default();
        let mut cost = |block| {
            *costs
                .entry(block)
                .or_insert_with(|| self.cost(expansion, block))
        };
        let mut blocks = Vec::new();
        for &first in &long {
            if blocks.iter().any(|block| block >> first & 1 == 1) {
                continue;
            }
            let mut block = short | 1 << first;
            for &other in long.iter().filter(|&&other| other != first) {
                let apart = cost(block) + cost(short | 1 << other);
                let most = MOST_FILL * apart + FREE_FILL * self.gradient_cost;
                if cost(block | 1 << other) <= most.max(QUICK_FACTOR) {
                    block |= 1 << other;
                }
            }
            blocks.push(block);
        }
        // A factor that fills a block in is well crossed with the rest of it, and
        // so mixes without it. It stays there only if no other block suits it better.
        for &bit in long.iter().rev() {
            let mut fill = |block: Parameters| cost(block) / cost(block & !(1 << bit));
            let holders = blocks.iter_mut().filter(|block| **block >> bit & 1 == 1);
            let mut holders = Vec::from_iter(holders);
            if holders.len() > 1 {
                holders.sort_by(|a, b| fill(**a).total_cmp(&fill(**b)));
                for block in holders.into_iter().skip(1) {
                    let is_longest =
                        members(*block).all(|it| self.lengths[it] <= self.lengths[bit]);
                    if !is_longest && fill(*block) > MOST_FILL {
                        *block &= !(1 << bit);
                    }
                }
            }
        }
        blocks
    }

    fn cost(&self, expansion: &Expansion, block: Parameters) -> f64 {
        let coordinates = self.coordinates(block);
        let assembly = self.assemble(expansion, &coordinates);
        let ordering = assembly.and_then(|assembly| assembly.order(coordinates.len()));
        ordering.map_or(f64::MAX / 16.0, |ordering| ordering.factor_cost())
    }
}
