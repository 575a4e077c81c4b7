//! Each predictor as a combination of *effects*, with plain numbers for
//! coefficients.
//!
//! An effect is a combination of the field's coordinates whose coefficients
//! depend on the hyperparameters, such as `sigma * z[j]`. Rows of data are many
//! and effects are few. So the rows are summed once, into a precision for the
//! effects, and only the step from there is repeated as hyperparameters move.

use rustc_hash::FxHashMap;

use super::basis::{Basis, CONSTANT, Row};
use super::coefficient::{Coefficient, UNIT};
use super::net::{Kind, Net, Node, node_of};
use super::roles::{Role, Roles};
use super::terms::Term;
use crate::scalar::Op;

pub type Effect = u32;

/// The effect that is always 1.
pub const INTERCEPT: Effect = 0;

/// A recurrence is worth pivots if it is this long. Its last few states are
/// left, since what merely reads a state looks the same as they do.
const LONG_RECURRENCE: u8 = 24;
const LAST_STATES: u8 = 4;

/// Lists of effects with their coefficients, each in rising order.
#[derive(Default)]
pub struct Forms {
    ends: Vec<usize>,
    entries: Vec<(Effect, f64)>,
}

impl Forms {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, form: u32) -> &[(Effect, f64)] {
        let form = form as usize;
        let start = form.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.entries[start..self.ends[form]]
    }

    /// The entries must be in order.
    pub fn push(&mut self, entries: impl IntoIterator<Item = (Effect, f64)>) -> u32 {
        self.entries.extend(entries);
        self.ends.push(self.entries.len());
        self.len() as u32 - 1
    }

    fn truncate(&mut self, len: usize) {
        self.ends.truncate(len);
        self.entries
            .truncate(self.ends.last().copied().unwrap_or(0));
    }
}

/// Adds up multiples of effects.
#[derive(Default)]
pub struct Accumulator {
    sums: Vec<f64>,
    is_touched: Vec<bool>,
    touched: Vec<Effect>,
}

impl Accumulator {
    #[inline]
    pub fn add(&mut self, effect: Effect, value: f64) {
        let at = effect as usize;
        if at >= self.sums.len() {
            self.sums.resize(2 * at + 1, 0.0);
            self.is_touched.resize(2 * at + 1, false);
        }
        self.sums[at] += value;
        if !self.is_touched[at] {
            self.is_touched[at] = true;
            self.touched.push(effect);
        }
    }

    /// Empties it. The sums come in order.
    pub fn drain(&mut self) -> impl Iterator<Item = (Effect, f64)> {
        self.touched.sort_unstable();
        self.touched.drain(..).map(|effect| {
            self.is_touched[effect as usize] = false;
            (effect, std::mem::take(&mut self.sums[effect as usize]))
        })
    }
}

pub struct Predictors {
    /// In the coordinates of the basis.
    pub effects: Vec<Row>,
    pub basis: Basis,
    pub forms: Forms,
    /// By node, for those that have a form.
    form_of: Vec<u32>,
    /// The curved nodes that need a tangent, in order. Their forms come last.
    curved: Vec<Node>,
    /// The most entries that the forms may have.
    budget: usize,
}

struct Builder<'a> {
    net: &'a mut Net,
    roles: &'a Roles,
    predictors: Predictors,
    /// An effect times an atom.
    scaled: FxHashMap<(Effect, Node), Effect>,
    sum: Accumulator,
}

const NO_FORM: u32 = u32::MAX;

impl Predictors {
    /// `None` if the forms would have more than `budget` entries.
    pub fn find(
        net: &mut Net,
        roles: &Roles,
        terms: &[Term],
        dimension: usize,
        budget: usize,
    ) -> Option<Predictors> {
        let (uses, is_kept) = kept_nodes(net, roles, terms);
        let is_state = states(net, roles, &is_kept);
        let is_curved = |&node: &Node| is_kept[node as usize] && roles.of(node) == Role::Curved;
        let predictors = Predictors {
            effects: vec![Row::from_slice(&[(CONSTANT, Coefficient::ONE)])],
            basis: Basis::new(&uses[..dimension], budget),
            forms: Forms::default(),
            form_of: vec![NO_FORM; net.len()],
            curved: net.nodes().filter(is_curved).collect(),
            budget,
        };
        let nodes = net.nodes();
        let mut builder = Builder {
            net,
            roles,
            predictors,
            scaled: FxHashMap::default(),
            sum: Accumulator::default(),
        };
        for node in nodes.filter(|&node| is_kept[node as usize] && !is_curved(&node)) {
            builder.add(node, is_state[node as usize])?;
        }
        let mut predictors = builder.predictors;
        for row in &mut predictors.effects {
            let resolved = predictors.basis.resolve(row, net)?;
            *row = predictors.basis.in_coordinates(resolved);
        }
        for (form, &node) in (predictors.forms.len() as u32..).zip(&predictors.curved) {
            predictors.form_of[node as usize] = form;
        }
        Some(predictors)
    }

    pub fn form_of(&self, node: Node) -> u32 {
        self.form_of[node as usize]
    }

    pub fn has_tangents(&self) -> bool {
        !self.curved.is_empty()
    }

    /// Gives each curved predictor its tangent where the nodes have these
    /// values. `None` if that takes too many entries.
    pub fn linearise(&mut self, net: &Net, values: &mut [f64]) -> Option<()> {
        if let Some(&first) = self.curved.first() {
            self.forms.truncate(self.form_of(first) as usize);
        }
        let mut sum = Accumulator::default();
        let mut scratch = Vec::new();
        for &node in &self.curved {
            for (source, slope) in slopes(net, node, values, &mut scratch) {
                for &(effect, coefficient) in self.forms.get(self.form_of(source)) {
                    sum.add(effect, slope * coefficient);
                }
            }
            self.forms.push(sum.drain());
            if self.forms.entries.len() > self.budget {
                return None;
            }
        }
        Some(())
    }
}

/// The derivatives of a node by its operands.
fn slopes(net: &Net, node: Node, values: &mut [f64], scratch: &mut Vec<f64>) -> Vec<(Node, f64)> {
    let mut slopes = Vec::new();
    match net.kind(node) {
        Kind::Op(Op::Freeze) => {}
        Kind::Sum => {
            for [side, other] in net.pairs(node).iter().flat_map(|&[a, b]| [[a, b], [b, a]]) {
                let slope = super::net::value_of(other, values);
                slopes.extend(node_of(side).map(|side| (side, slope)));
            }
        }
        _ => {
            for source in net.sources(node) {
                let centre = values[source as usize];
                let step = 1e-6 * centre.abs().max(1e-4);
                let [above, below] = [step, -step].map(|step| {
                    values[source as usize] = centre + step;
                    net.value(node, values, scratch)
                });
                values[source as usize] = centre;
                let slope = (above - below) / (2.0 * step);
                if slope.is_finite() && slopes.iter().all(|&(other, _)| other != source) {
                    slopes.push((source, slope));
                }
            }
        }
    }
    slopes
}

/// By node: how often it is read on the way to a predictor, and whether it gets
/// a form. A linear node that only one other reads is opened up in that one's.
fn kept_nodes(net: &Net, roles: &Roles, terms: &[Term]) -> (Vec<u8>, Vec<bool>) {
    let mut uses = vec![0_u8; net.len()];
    let mut is_kept = vec![false; net.len()];
    for &node in terms.iter().flat_map(Term::predictors) {
        uses[node as usize] = 1;
        is_kept[node as usize] = true;
    }
    for node in net.nodes().rev() {
        let role = roles.of(node);
        let at = node as usize;
        if uses[at] == 0 || role == Role::Held {
            continue;
        }
        is_kept[at] |=
            uses[at] > 1 || net.kind(node) == Kind::Input || is_mixture(net, roles, node);
        if net.kind(node) != Kind::Op(Op::Freeze) {
            for source in net.sources(node) {
                uses[source as usize] = uses[source as usize].saturating_add(1);
                is_kept[source as usize] |= role == Role::Curved;
            }
        }
    }
    (uses, is_kept)
}

/// Whether it sums several parts of the field with held coefficients, as a row
/// of `L * z` does. That is one effect.
fn is_mixture(net: &Net, roles: &Roles, node: Node) -> bool {
    let is_scaled = |pair: &&[_; 2]| {
        let parts = roles.held_first(**pair);
        parts.is_some_and(|[held, part]| held.is_symbol() && roles.of_scalar(part) == Role::Linear)
    };
    net.pairs(node).iter().filter(is_scaled).count() > 1
}

/// By node: whether it is a state of a long linear recurrence.
fn states(net: &Net, roles: &Roles, is_kept: &[bool]) -> Vec<bool> {
    let linear = || net.nodes().filter(|&node| roles.of(node) == Role::Linear);
    let own = |node: Node| u8::from(is_kept[node as usize]);
    // The most kept nodes on a path to each node, and on one from it.
    let mut before = vec![0_u8; net.len()];
    let mut after = vec![0_u8; net.len()];
    for node in linear() {
        let through = |source: Node| before[source as usize].saturating_add(own(source));
        let sources = net.sources(node).filter(|&it| roles.of(it) == Role::Linear);
        before[node as usize] = sources.map(through).max().unwrap_or(0);
    }
    for node in linear().rev() {
        let through = after[node as usize].saturating_add(own(node));
        for source in net.sources(node) {
            after[source as usize] = after[source as usize].max(through);
        }
    }
    let is_state = |(before, after): (u8, u8)| {
        after >= LAST_STATES && before.saturating_add(after) >= LONG_RECURRENCE
    };
    before.into_iter().zip(after).map(is_state).collect()
}

impl Builder<'_> {
    /// Gives a held or linear node its form.
    fn add(&mut self, node: Node, is_state: bool) -> Option<()> {
        let form = match self.roles.of(node) {
            Role::Held => {
                let coefficient = Coefficient::of(super::net::scalar_of(node), self.net);
                vec![self.scale(INTERCEPT, coefficient)]
            }
            _ if self.net.kind(node) == Kind::Input => self.alone(&[(node, Coefficient::ONE)]),
            _ if is_state || is_mixture(self.net, self.roles, node) => {
                let parts = self.open(node);
                let row = self.row_of(&parts)?;
                let basis = &mut self.predictors.basis;
                match is_state.then(|| basis.pivot(node, row.clone(), self.net)) {
                    Some(Some(state)) => self.alone(&[(state, Coefficient::ONE)]),
                    _ => self.alone(&row),
                }
            }
            _ => {
                for (effect, coefficient) in self.open(node) {
                    let (effect, factor) = self.scale(effect, coefficient);
                    self.sum.add(effect, factor);
                }
                self.sum.drain().collect()
            }
        };
        let predictors = &mut self.predictors;
        predictors.form_of[node as usize] = predictors.forms.push(form);
        (predictors.forms.entries.len() <= predictors.budget).then_some(())
    }

    /// The form of a new effect.
    fn alone(&mut self, row: &[(u32, Coefficient)]) -> Vec<(Effect, f64)> {
        self.predictors.effects.push(Row::from_slice(row));
        vec![(self.predictors.effects.len() as Effect - 1, 1.0)]
    }

    /// A linear node as multiples of the effects that there are already.
    fn open(&mut self, node: Node) -> Vec<(Effect, Coefficient)> {
        let mut parts = Vec::new();
        let mut pending = vec![(node, Coefficient::ONE)];
        while let Some((node, outer)) = pending.pop() {
            let form = self.predictors.form_of(node);
            if form != NO_FORM {
                let entries = self.predictors.forms.get(form).iter();
                parts.extend(entries.map(|&(effect, factor)| (effect, outer.scaled(factor))));
                continue;
            }
            for at in 0..self.net.pairs(node).len() {
                let pair = self.net.pairs(node)[at];
                let [held, part] = self.roles.held_first(pair).unwrap_or(pair);
                let coefficient = outer.times(Coefficient::of(held, self.net), self.net);
                match node_of(part).filter(|&part| self.roles.of(part) == Role::Linear) {
                    Some(part) => pending.push((part, coefficient)),
                    None => {
                        let offset = Coefficient::of(part, self.net);
                        parts.push((INTERCEPT, coefficient.times(offset, self.net)));
                    }
                }
            }
        }
        parts
    }

    fn row_of(&mut self, parts: &[(Effect, Coefficient)]) -> Option<Row> {
        let mut row = Row::new();
        for &(effect, outer) in parts {
            for &(variable, inner) in &self.predictors.effects[effect as usize] {
                row.push((variable, outer.times(inner, self.net)));
            }
        }
        self.predictors.basis.resolve(&row, self.net)
    }

    /// A multiple of an effect, as a number times another.
    fn scale(&mut self, effect: Effect, coefficient: Coefficient) -> (Effect, f64) {
        let Coefficient { factor, atom } = coefficient;
        if atom == UNIT {
            return (effect, factor);
        }
        let effects = &mut self.predictors.effects;
        let make = || {
            let outer = Coefficient { factor: 1.0, atom };
            let mut row = effects[effect as usize].clone();
            for (_, inner) in &mut row {
                *inner = outer.times(*inner, self.net);
            }
            effects.push(row);
            effects.len() as Effect - 1
        };
        (
            *self.scaled.entry((effect, atom)).or_insert_with(make),
            factor,
        )
    }
}
