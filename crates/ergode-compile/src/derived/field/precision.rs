//! The precision of a block and its product with the mean, laid out to be
//! computed again for each value of the hyperparameters.

use rustc_hash::FxHashMap;

use super::assemble::{Assembly, Monomial, Square};
use super::atoms::Atoms;
use super::basis::CONSTANT;
use super::cholesky::{Ordering, Pattern, Symbolic};
use super::coefficient::UNIT;
use super::gram::{self, Gram};

pub struct Precision {
    /// Those of the block, in their order of elimination.
    pub coordinates: Vec<u32>,
    pub ordering: Ordering,
    pub symbolic: Symbolic,
    /// What no atom changes: the entries of the matrix, and then those of its
    /// product with the mean.
    fixed: Vec<f64>,
    /// The places of three atoms, for each distinct product of them.
    products: Vec<[u32; 3]>,
    addends: Vec<Addend>,
    gram: Gram,
    /// By turn of elimination, with places for atoms.
    pub long_sums: Vec<Square>,
}

/// A multiple of a product, which is added to an entry.
struct Addend {
    entry: u32,
    product: u32,
    factor: f64,
}

impl Assembly {
    /// For a block of `len` coordinates.
    pub fn order(&self, len: usize) -> Option<Ordering> {
        let columns = gram::columns(&self.long_effects);
        let entries = self.monomials.iter().map(|it| it.indices);
        let keys = distinct(entries.chain(gram::indices(&columns)), len);
        pattern_of(&keys, len).order()
    }
}

/// A number that sorts entries by column, and then by row.
fn key([column, row]: [u32; 2]) -> u64 {
    u64::from(column) << 32 | u64::from(row)
}

/// The keys of a matrix's entries, with its diagonal, in order.
fn distinct(entries: impl Iterator<Item = [u32; 2]>, len: usize) -> Vec<u64> {
    let diagonal = (0..len as u32).map(|index| [index; 2]);
    let entries = entries.filter(|entry| entry[0] != CONSTANT).chain(diagonal);
    let mut keys: Vec<_> = entries.map(key).collect();
    keys.sort();
    keys.dedup();
    keys
}

fn pattern_of(keys: &[u64], len: usize) -> Pattern {
    Pattern::new(
        len,
        keys.iter().map(|&key| [(key >> 32) as u32, key as u32]),
    )
}

impl Precision {
    /// The order and the analysis of an `earlier` one of the same block are
    /// used again. `None` if the factor would not fit in memory.
    pub fn new(
        assembly: Assembly,
        members: &[u32],
        atoms: &Atoms,
        earlier: Option<Precision>,
    ) -> Option<Precision> {
        let len = members.len();
        let (ordering, symbolic) = match earlier {
            Some(earlier) => (earlier.ordering, Some(earlier.symbolic)),
            None => (assembly.order(len).filter(Ordering::fits_in_memory)?, None),
        };
        let Assembly {
            monomials,
            long_effects,
            long_sums,
        } = renumbered(assembly, &ordering.turns, atoms);
        let mut gram = Gram::new(long_effects);
        let entries = monomials.iter().map(|monomial| monomial.indices);
        let keys = distinct(entries.chain(gram.indices()), len);
        let pattern = pattern_of(&keys, len);
        let symbolic = match symbolic {
            Some(symbolic) if *symbolic.pattern() == pattern => symbolic,
            _ => Symbolic::new(pattern)?,
        };
        let place = |indices: [u32; 2]| match indices {
            [CONSTANT, row] => keys.len() as u32 + row,
            _ => keys.partition_point(|&it| it < key(indices)) as u32,
        };
        gram.places = gram.indices().map(place).collect();

        let mut fixed = vec![0.0; keys.len() + len];
        let mut products = Vec::new();
        let mut numbers = FxHashMap::default();
        let mut addends = Vec::new();
        for monomial in monomials {
            let entry = place(monomial.indices);
            let factor = match monomial.indices {
                [CONSTANT, _] => -monomial.factor,
                _ => monomial.factor,
            };
            if monomial.atoms == [UNIT; 3] {
                fixed[entry as usize] += factor;
                continue;
            }
            let product = *numbers.entry(monomial.atoms).or_insert_with(|| {
                products.push(monomial.atoms.map(|atom| atoms.place(atom)));
                products.len() as u32 - 1
            });
            addends.push(Addend {
                entry,
                product,
                factor,
            });
        }
        // Additions to one entry would each wait for the last.
        addends.sort_by_key(|addend| addend.product);

        let mut coordinates = vec![0; len];
        for (&coordinate, &turn) in members.iter().zip(&ordering.turns) {
            coordinates[turn as usize] = coordinate;
        }
        Some(Precision {
            coordinates,
            ordering,
            symbolic,
            fixed,
            products,
            addends,
            gram,
            long_sums,
        })
    }

    pub fn len(&self) -> usize {
        self.coordinates.len()
    }

    /// The entries of the matrix, and then those of its product with the mean.
    pub fn evaluate(&self, atoms: &[f64], entries: &mut Vec<f64>) {
        let atom = |place: u32| atoms[place as usize];
        let products = self
            .products
            .iter()
            .map(|&[a, b, c]| atom(a) * atom(b) * atom(c));
        let products = Vec::from_iter(products);
        entries.clone_from(&self.fixed);
        let entries = &mut entries[..];
        for addend in &self.addends {
            entries[addend.entry as usize] += addend.factor * products[addend.product as usize];
        }
        self.gram.add_to(atoms, entries);
    }

    /// The places of the atoms that it reads.
    pub fn atoms(&self) -> impl Iterator<Item = u32> {
        let squares = self.long_sums.iter().chain(self.gram.squares());
        let of_squares = squares.flat_map(|square| {
            let row = square.row.iter().map(|entry| entry.1.atom);
            row.chain([square.weight.atom])
        });
        self.products.iter().flatten().copied().chain(of_squares)
    }

    /// Roughly the nanoseconds of a solve with one triangle.
    pub fn solve_cost(&self) -> f64 {
        self.ordering.solve_cost() + (self.len() * self.long_sums.len()) as f64
    }

    /// Likewise, of going from the atoms to the factor and the mean.
    pub fn factor_cost(&self) -> f64 {
        let entries = self.products.len() as f64 + 0.5 * self.addends.len() as f64;
        let solves = 1.0 + self.long_sums.len() as f64;
        entries + self.gram.cost() + self.ordering.factor_cost() + solves * self.solve_cost()
    }
}

/// With turns for indices, its monomials merged and in order, and places for the
/// atoms of its squares.
fn renumbered(mut assembly: Assembly, turns: &[u32], atoms: &Atoms) -> Assembly {
    let turn = |index: u32| turns.get(index as usize).copied().unwrap_or(CONSTANT);
    let monomials = &mut assembly.monomials;
    for Monomial { indices, .. } in monomials.iter_mut() {
        let [a, b] = indices.map(turn);
        *indices = [a.max(b), a.min(b)];
    }
    monomials.sort_unstable_by_key(|monomial| (key(monomial.indices), monomial.atoms));
    monomials.dedup_by(|later, first| {
        let is_same = later.indices == first.indices && later.atoms == first.atoms;
        if is_same {
            first.factor += later.factor;
        }
        is_same
    });
    for Square { weight, row } in assembly
        .long_sums
        .iter_mut()
        .chain(&mut assembly.long_effects)
    {
        weight.atom = atoms.place(weight.atom);
        for (index, coefficient) in row {
            *index = turn(*index);
            coefficient.atom = atoms.place(coefficient.atom);
        }
    }
    assembly
}
