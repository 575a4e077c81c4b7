//! Sums the pieces of a quadratic into the precision of one block of the field,
//! as a polynomial in the atoms.

use super::basis::{CONSTANT, Row};
use super::coefficient::Coefficient;
use super::forms::{Accumulator, Effect, Forms, INTERCEPT, Predictors};
use super::gram;
use super::net::Node;
use super::quadratic::{CONSTANT_FORM, Piece, Quadratic};
use crate::resources::interrupt;

/// The square of a long sum, as in a soft sum to zero, would fill the whole
/// precision. Up to so many, of at least that length, are kept apart.
const MOST_LONG_SUMS: usize = 16;
const LONG_SUM: usize = 100;

/// The square of an effect of so many coordinates is not multiplied out.
const LONG_EFFECT: usize = 24;

/// Stands for the index of a coordinate that is not in the block.
pub const OUTSIDE: u32 = u32::MAX;

/// A number times three atoms, which is added to an entry of the precision. In
/// the row [`CONSTANT`] it is taken from the precision times the mean.
#[derive(Clone, Copy)]
pub struct Monomial {
    /// The greater comes first.
    pub indices: [u32; 2],
    pub atoms: [Node; 3],
    pub factor: f64,
}

/// Half the weight times the square of a row.
#[derive(Clone)]
pub struct Square {
    pub weight: Coefficient,
    pub row: Row,
}

pub struct Assembly {
    pub monomials: Vec<Monomial>,
    pub long_effects: Vec<Square>,
    pub long_sums: Vec<Square>,
}

/// What a block sees of the predictors, with the rest of the field held where
/// the quadratic was made.
struct View {
    /// By the block's own indices. An effect that is held has an empty row.
    effects: Vec<Row>,
    /// How far each predictor is from its value there. The last is the form
    /// that is always 1.
    changes: Forms,
}

/// `indices` has each coordinate's place in the block, and `values` has the
/// nodes' where the quadratic was made. `None` if the precision would have more
/// than `most` monomials.
pub fn assemble(
    predictors: &Predictors,
    quadratic: &Quadratic,
    values: &[f64],
    indices: &[u32],
    most: usize,
) -> Option<Assembly> {
    let view = View::new(predictors, values, indices);
    let long = view.long_forms(&quadratic.pieces);
    let (starts, sides) = view.sides_by_effect(&quadratic.pieces, &long, most)?;
    let mut monomials = Vec::new();
    let mut long_effects = Vec::new();
    let mut sum = Accumulator::default();
    for (effect, ends) in (0..).zip(starts.windows(2)) {
        interrupt::check();
        for same in sides[ends[0]..ends[1]].chunk_by(|a, b| a.weight == b.weight) {
            for side in same.iter() {
                let entries = view.changes.get(side.other).iter();
                for &(other, coefficient) in entries.take_while(|entry| entry.0 <= effect) {
                    sum.add(other, side.factor * coefficient);
                }
            }
            for (other, entry) in sum.drain() {
                let weight = Coefficient {
                    factor: entry,
                    atom: same[0].weight,
                };
                let row = &view.effects[effect as usize];
                if other == effect && row.len() >= LONG_EFFECT && entry >= 0.0 {
                    let row = row.clone();
                    long_effects.push(Square { weight, row });
                } else {
                    view.multiply_out([effect, other], weight, &mut monomials);
                }
            }
        }
        if monomials.len() > most {
            return None;
        }
    }
    if gram::columns(&long_effects).len().pow(2) > most {
        return None;
    }
    let is_long = |piece: &&Piece| piece.forms.iter().all(|form| long.contains(form));
    let long_pieces = quadratic.pieces.iter().filter(is_long);
    let long_sums = long_pieces.map(|piece| view.long_sum(piece));
    Some(Assembly {
        monomials,
        long_effects,
        long_sums: long_sums.collect(),
    })
}

/// One of the two forms of a piece, as one of its effects sees it.
#[derive(Clone, Copy, Default)]
struct Side {
    other: u32,
    weight: Node,
    /// The piece's, times the effect's coefficient.
    factor: f64,
}

impl View {
    fn new(predictors: &Predictors, values: &[f64], indices: &[u32]) -> View {
        let mut effects = Vec::with_capacity(predictors.effects.len());
        let mut centres = Vec::with_capacity(predictors.effects.len());
        for row in &predictors.effects {
            let value = |coordinate| match coordinate {
                CONSTANT => 1.0,
                _ => values[predictors.basis.nodes[coordinate as usize] as usize],
            };
            let index = |coordinate: u32| indices.get(coordinate as usize).copied();
            let local = |&(coordinate, coefficient): &(u32, Coefficient)| match index(coordinate) {
                Some(OUTSIDE) | None => (CONSTANT, coefficient.scaled(value(coordinate))),
                Some(index) => (index, coefficient),
            };
            let mut own = row.iter().filter_map(|entry| index(entry.0)).peekable();
            let is_held = own.peek().is_some() && own.all(|index| index == OUTSIDE);
            effects.push(row.iter().filter(|_| !is_held).map(local).collect::<Row>());
            let parts = row.iter().map(|&(at, it)| it.value(values) * value(at));
            centres.push(parts.sum::<f64>());
        }
        let mut changes = Forms::default();
        for form in 0..predictors.forms.len() as u32 {
            let moves = |entry: &(Effect, f64)| {
                entry.0 != INTERCEPT && !effects[entry.0 as usize].is_empty()
            };
            let entries = predictors.forms.get(form).iter().copied().filter(moves);
            let centre: f64 = entries
                .clone()
                .map(|(it, c)| c * centres[it as usize])
                .sum();
            changes.push([(INTERCEPT, -centre)].into_iter().chain(entries));
        }
        changes.push([(INTERCEPT, 1.0)]);
        View { effects, changes }
    }

    /// The forms that are far longer than most.
    fn long_forms(&self, pieces: &[Piece]) -> Vec<u32> {
        let length = |form: u32| -> usize {
            let entries = self.changes.get(form).iter();
            entries.map(|it| self.effects[it.0 as usize].len()).sum()
        };
        let curved = pieces.iter().filter(|it| it.forms[1] != CONSTANT_FORM);
        let forms = curved.flat_map(|piece| piece.forms);
        let lengths = forms.map(|form| (length(form), form));
        let mut longest = Vec::from_iter(lengths.filter(|it| 4 * it.0 > LONG_SUM));
        longest.sort_unstable_by(|a, b| b.cmp(a));
        longest.dedup();
        let usual = longest.get(MOST_LONG_SUMS).map_or(0, |next| next.0);
        let is_long = |&&(length, _): &&_| length > LONG_SUM.max(4 * usual);
        longest.iter().filter(is_long).map(|it| it.1).collect()
    }

    /// A piece of two long forms as the square of the first, on which the second
    /// is projected.
    fn long_sum(&self, piece: &Piece) -> Square {
        let [first, second] = piece.forms.map(|form| self.changes.get(form));
        let mut row = Row::new();
        for &(effect, factor) in first {
            let entries = self.effects[effect as usize].iter();
            row.extend(entries.map(|&(index, it)| (index, it.scaled(factor))));
        }
        let with_first = |other: &[(Effect, f64)]| -> f64 {
            let product = |&(effect, factor): &(Effect, f64)| {
                let at = first.binary_search_by_key(&effect, |it| it.0).ok()?;
                Some(factor * first[at].1)
            };
            other[1..].iter().filter_map(product).sum()
        };
        let count = if piece.forms[0] == piece.forms[1] {
            1.0
        } else {
            2.0
        };
        Square {
            weight: piece
                .weight
                .scaled(count * with_first(second) / with_first(first)),
            row,
        }
    }

    /// The sides that each effect is in, and where each one's start. The `long`
    /// forms keep only their slopes. `None` if summing them would take many
    /// times `most` steps.
    fn sides_by_effect(
        &self,
        pieces: &[Piece],
        long: &[u32],
        most: usize,
    ) -> Option<(Vec<usize>, Vec<Side>)> {
        let visit = |visit: &mut dyn FnMut(usize, Side)| {
            for piece in pieces {
                let is_slope = piece.forms[1] == CONSTANT_FORM;
                if !is_slope && piece.forms.iter().any(|form| long.contains(form)) {
                    continue;
                }
                let [a, b] = piece.forms.map(|form| match form {
                    CONSTANT_FORM => self.changes.len() as u32 - 1,
                    form => form,
                });
                let count = 1 + usize::from(a != b);
                for [own, other] in [[a, b], [b, a]].into_iter().take(count) {
                    for &(effect, coefficient) in &self.changes.get(own)[1..] {
                        let side = Side {
                            other,
                            weight: piece.weight.atom,
                            factor: piece.weight.factor * coefficient,
                        };
                        visit(effect as usize, side);
                    }
                }
            }
        };
        let mut starts = vec![0; self.effects.len() + 1];
        let mut steps = 0;
        visit(&mut |effect, side| {
            starts[effect + 1] += 1;
            steps += self.changes.get(side.other).len();
        });
        if steps > 50 * most {
            return None;
        }
        for effect in 1..starts.len() {
            starts[effect] += starts[effect - 1];
        }
        let mut sides = vec![Side::default(); starts[self.effects.len()]];
        let mut next = starts.clone();
        visit(&mut |effect, side| {
            sides[next[effect]] = side;
            next[effect] += 1;
        });
        Some((starts, sides))
    }

    /// Appends what an entry of the effects' precision comes to.
    fn multiply_out(&self, effects: [Effect; 2], weight: Coefficient, all: &mut Vec<Monomial>) {
        let [first, second] = effects.map(|effect| &self.effects[effect as usize][..]);
        let is_diagonal = effects[0] == effects[1];
        for (at, &(i, a)) in first.iter().enumerate() {
            for &(j, b) in if is_diagonal { &second[..=at] } else { second } {
                // An entry and its mirror image both fall on the diagonal.
                let count = if i == j && !is_diagonal { 2.0 } else { 1.0 };
                if i.min(j) != CONSTANT {
                    all.push(Monomial {
                        indices: [i.max(j), i.min(j)],
                        atoms: [weight.atom, a.atom.min(b.atom), a.atom.max(b.atom)],
                        factor: count * weight.factor * a.factor * b.factor,
                    });
                }
            }
        }
    }
}
