//! Sorts the terms and the hyperparameters of a regression by what they read
//! and what reads them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::product::Product;
use super::simplex::Simplex;
use super::{FEWEST_SCALES, refusal};
use crate::fault::Outcome;
use crate::graph::Term;
use crate::graph::{Graph, input};
use crate::value::{Scalar, Symbol};

/// The most operands that are visited for each term or scale, on average. A
/// recurrence would take quadratic time.
const MOST_WORK: usize = 200;
/// The most hyperparameters that are set apart as read by the likelihood alone.
/// They are taken from the variables that are no longer than this.
const MOST_UNSHARED: usize = 16;

pub struct Terms {
    /// Coordinates of a point, and then the elements of any simplex.
    pub hyperparameters: Vec<Scalar>,
    pub coordinates: Vec<usize>,
    /// By coefficient: the hyperparameters that only its scale reads, and the
    /// terms that read those and no other coefficient's.
    pub local_scales: Vec<Vec<usize>>,
    pub local_priors: Vec<Vec<Term>>,
    /// The hyperparameters that several scales read and the likelihood doesn't.
    pub global_scales: Vec<usize>,
    /// Those that the likelihood reads, and how many of them nothing else does.
    pub observed: Vec<usize>,
    pub unshared: usize,
    pub likelihood: Vec<Term>,
    pub prior: Vec<Term>,
}

/// Where a search through the operands ends.
#[derive(Clone, Copy)]
enum Leaf {
    Predictor,
    Variate,
    /// A coordinate of the simplex.
    SimplexCoordinate,
    Hyperparameter(usize),
}

/// The leaves that some scalars depend on.
#[derive(Default)]
struct Reads {
    predictor: bool,
    variate: bool,
    simplex_coordinate: bool,
    hyperparameters: Vec<usize>,
}

struct Search<'a> {
    graph: &'a Graph,
    leaves: FxHashMap<Scalar, Leaf>,
    budget: usize,
}

/// Which scales read a hyperparameter.
#[derive(Clone, Copy, PartialEq)]
enum Readers {
    None,
    One(usize),
    Several,
}

impl Readers {
    fn and(self, coefficient: usize) -> Readers {
        if self == Readers::None || self == Readers::One(coefficient) {
            Readers::One(coefficient)
        } else {
            Readers::Several
        }
    }

    fn only(self) -> Option<usize> {
        match self {
            Readers::One(coefficient) => Some(coefficient),
            _ => None,
        }
    }
}

impl Terms {
    /// `lengths` are those of the parameters' free values.
    pub fn sort(
        graph: &Graph,
        product: &Product,
        simplex: Option<&Simplex>,
        lengths: &[usize],
    ) -> Outcome<Terms> {
        let (mut search, coordinates, hyperparameters) = Search::new(graph, product, simplex)?;
        let readers = search.readers(product, hyperparameters.len())?;
        let mut local_scales = vec![Vec::new(); product.coefficients.len()];
        for (hyperparameter, readers) in readers.iter().enumerate() {
            if let Some(coefficient) = readers.only() {
                local_scales[coefficient].push(hyperparameter);
            }
        }
        if local_scales.iter().filter(|own| !own.is_empty()).count() < FEWEST_SCALES {
            return Err(refusal("few coefficients have a scale of their own"));
        }

        let (jacobian, terms): (Vec<_>, Vec<_>) =
            (search.terms(product)?.into_iter()).partition(|(_, reads)| reads.simplex_coordinate);
        let jacobian: Vec<Term> = jacobian.into_iter().map(|(term, _)| term).collect();
        if simplex.is_some_and(|simplex| !simplex.has_jacobian(graph, &jacobian)) {
            return Err(refusal("the simplex has no Jacobian of the usual form"));
        }
        let is_local = |&it: &usize| readers[it].only().is_some() || it >= coordinates.len();
        let mut meets_predictor = vec![false; hyperparameters.len()];
        let mut meets_local = meets_predictor.clone();
        for (_, reads) in &terms {
            let has_local = reads.hyperparameters.iter().any(is_local);
            if reads.predictor && has_local {
                return Err(refusal("the likelihood reads a local scale"));
            }
            for &hyperparameter in &reads.hyperparameters {
                meets_predictor[hyperparameter] |= reads.predictor;
                meets_local[hyperparameter] |= has_local;
            }
        }
        let is_short: Vec<bool> = (lengths.iter())
            .flat_map(|&len| std::iter::repeat_n(len <= MOST_UNSHARED, len))
            .collect();
        let unshared: Vec<usize> = (0..coordinates.len())
            .filter(|&it| meets_predictor[it] && !meets_local[it])
            .filter(|&it| readers[it] == Readers::None && is_short[coordinates[it]])
            .take(MOST_UNSHARED)
            .collect();

        let mut sorted = Terms {
            local_priors: vec![Vec::new(); local_scales.len()],
            global_scales: (0..coordinates.len())
                .filter(|&it| readers[it] == Readers::Several && !meets_predictor[it])
                .collect(),
            hyperparameters,
            coordinates,
            local_scales,
            unshared: unshared.len(),
            observed: unshared,
            likelihood: Vec::new(),
            prior: Vec::new(),
        };
        sorted.share_out(terms, &readers);
        Ok(sorted)
    }

    /// The likelihood takes the priors of what nothing else reads.
    fn share_out(&mut self, terms: Vec<(Term, Reads)>, readers: &[Readers]) {
        let mut shared: Vec<usize> = Vec::new();
        for (term, reads) in terms {
            let is_unshared = |it: &usize| self.observed.contains(it);
            if reads.predictor || reads.hyperparameters.iter().any(is_unshared) {
                self.likelihood.push(term);
                shared.extend(reads.hyperparameters.iter().filter(|it| !is_unshared(it)));
                continue;
            }
            self.prior.push(term);
            let owners = reads.hyperparameters.iter();
            let owners = owners.filter_map(|&it| readers[it].only());
            if let Some(coefficient) = owners.fold(Readers::None, Readers::and).only() {
                self.local_priors[coefficient].push(term);
            }
        }
        shared.sort_unstable();
        shared.dedup();
        self.observed.extend(shared);
    }
}

impl<'a> Search<'a> {
    /// Also returns the coordinates that are hyperparameters, and then every
    /// hyperparameter.
    fn new(
        graph: &'a Graph,
        product: &Product,
        simplex: Option<&Simplex>,
    ) -> Outcome<(Search<'a>, Vec<usize>, Vec<Scalar>)> {
        let mut leaves = FxHashMap::default();
        for coefficient in &product.coefficients {
            let earlier = leaves.insert(input(coefficient.variate), Leaf::Variate);
            if earlier.is_some() {
                return Err(refusal("two coefficients have the same variate"));
            }
        }
        leaves.extend(product.predictors.iter().map(|&it| (it, Leaf::Predictor)));
        let of_simplex = simplex.iter().flat_map(|it| it.coordinates.clone());
        leaves.extend(of_simplex.map(|it| (input(it), Leaf::SimplexCoordinate)));
        let coordinates: Vec<usize> = (0..graph.inputs())
            .filter(|&it| !leaves.contains_key(&input(it)))
            .collect();
        let mut hyperparameters: Vec<Scalar> = coordinates.iter().map(|&it| input(it)).collect();
        hyperparameters.extend(simplex.iter().flat_map(|it| &it.elements));
        let numbered = (0..).map(Leaf::Hyperparameter);
        leaves.extend(hyperparameters.iter().copied().zip(numbered));
        let search = Search {
            graph,
            budget: MOST_WORK * leaves.len(),
            leaves,
        };
        Ok((search, coordinates, hyperparameters))
    }

    /// By hyperparameter.
    fn readers(&mut self, product: &Product, count: usize) -> Outcome<Vec<Readers>> {
        let mut readers = vec![Readers::None; count];
        for (index, coefficient) in product.coefficients.iter().enumerate() {
            let roots = [&coefficient.factors[..], &[coefficient.prior.deviation]].concat();
            let reads = self.reads(roots)?;
            if reads.variate || reads.predictor || reads.simplex_coordinate {
                return Err(refusal("a scale depends on the coefficients"));
            }
            for hyperparameter in reads.hyperparameters {
                readers[hyperparameter] = readers[hyperparameter].and(index);
            }
        }
        Ok(readers)
    }

    /// All but the coefficients' priors.
    fn terms(&mut self, product: &Product) -> Outcome<Vec<(Term, Reads)>> {
        let priors = product.coefficients.iter().map(|it| it.prior.term);
        let priors: FxHashSet<Scalar> = priors.collect();
        let mut terms = Vec::new();
        for (id, site) in self.graph.sites.iter() {
            let can_fail = site.can_fail();
            for row in 0..site.rows {
                let value = Symbol::new(id, row).into();
                let weight = site.weights.get(row).copied().unwrap_or(0.0);
                if priors.contains(&value) || (weight == 0.0 && !can_fail) {
                    continue;
                }
                self.budget += MOST_WORK;
                let reads = self.reads(vec![value])?;
                if reads.variate {
                    return Err(refusal("the coefficients are used outside their product"));
                }
                terms.push((Term { value, weight }, reads));
            }
        }
        Ok(terms)
    }

    fn reads(&mut self, mut pending: Vec<Scalar>) -> Outcome<Reads> {
        let mut reads = Reads::default();
        let mut seen = FxHashSet::default();
        while let Some(scalar) = pending.pop() {
            self.budget = (self.budget.checked_sub(1))
                .ok_or_else(|| refusal("each term depends on too much"))?;
            let Some(Symbol { site, row }) = scalar.symbol().filter(|_| seen.insert(scalar)) else {
                continue;
            };
            match self.leaves.get(&scalar) {
                Some(Leaf::Predictor) => reads.predictor = true,
                Some(Leaf::Variate) => reads.variate = true,
                Some(Leaf::SimplexCoordinate) => reads.simplex_coordinate = true,
                Some(&Leaf::Hyperparameter(index)) => reads.hyperparameters.push(index),
                None => pending.extend(self.graph.sites[site].operands(row as usize)),
            }
        }
        Ok(reads)
    }
}
