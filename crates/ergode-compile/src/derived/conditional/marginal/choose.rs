//! Which int parameters to sum out. The choice rests on which ints share terms,
//! before any term is evaluated.

use std::collections::BTreeSet;

use super::counts::find_counts;
use super::scopes::{Int, NO_INTS, ScopeId, Scopes, TOO_MANY, WIDEST_SCOPE};
use super::trace::Traced;
use crate::routine::sum_product::order;

/// The most sets of values of the ints of one term.
const LARGEST_TABLE: usize = 1 << 20;

/// Three or more ints may share any number of terms if they have this many sets
/// of values. With up to that many, they may share only a few terms.
const SMALL_TABLE: usize = 64;
const MIDDLING_TABLE: usize = 1024;
const FEW_TERMS: usize = 32;

/// A bucket may have this many cells, or as many as the largest table. All of
/// them may have that many times the cells of all the tables.
const LARGE_BUCKET: usize = 4096;
const GROWTH: usize = 32;

/// Counts that depend on one another are left to Gibbs if their tables of over
/// [`MIDDLING_TABLE`] cells have more than this many in all. Such a sum takes
/// time in a power of the bound, while a count given its neighbours has a few
/// likely values whatever its bound.
const LINKED_COUNT_CELLS: usize = 1 << 16;

/// Labels that are independent given simplexes with more free values than this
/// are a topic model. NUTS takes hundreds of steps through the long tails of
/// such simplexes, where Gibbs draws them exactly.
const MANY_PROBABILITIES: usize = 200;

/// Scalars with no more sets of values than this are taken to pick a model.
/// The sampler sums over those itself, and searches each model for its modes.
const FEW_MODELS: usize = 8;

/// So many binary ints are left to Gibbs if each switches the scale of a normal
/// parameter, as in variable selection. Their sum would have a spike for every
/// subset, where Gibbs can integrate each parameter out to move its switch.
const SWITCHES: std::ops::RangeInclusive<usize> = 7..=512;

/// Why a variable is not summed out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    WideTerm,
    ManyValues,
    Loops,
    LinkedCounts,
    Topics,
    Switches,
    Costly,
    Fault,
    Impossible,
    PicksModel,
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Obstacle::WideTerm => write!(
                f,
                "one term depends on over {WIDEST_SCOPE} integers, or on one through a long recursion"
            ),
            Obstacle::ManyValues => {
                f.write_str("the integers of one term have too many sets of values")
            }
            Obstacle::Loops => {
                f.write_str("the integers depend on one another through too many loops")
            }
            Obstacle::LinkedCounts => {
                f.write_str("counts with so many values depend on one another")
            }
            Obstacle::Topics => f.write_str("Gibbs sampling suits so many simplexes better"),
            Obstacle::Switches => {
                f.write_str("each element switches the scale of a normal parameter")
            }
            Obstacle::Costly => {
                f.write_str("the sum would take too long to compile and to compute")
            }
            Obstacle::Fault => {
                f.write_str("some value leads to an error, such as an index out of range")
            }
            Obstacle::Impossible => f.write_str("no set of values is possible"),
            Obstacle::PicksModel => f.write_str("it picks one of a few models"),
        }
    }
}

/// The terms of the log density, by the ints that they depend on.
pub struct Grouping {
    pub scopes: Scopes,
    /// The scope and the number of each term, in the order of the scopes.
    pub terms: Vec<(ScopeId, u32)>,
    /// The most cells that a bucket may have.
    pub most_cells: usize,
}

impl Grouping {
    pub fn groups(&self) -> impl Iterator<Item = &[(ScopeId, u32)]> {
        self.terms.chunk_by(|a, b| a.0 == b.0)
    }
}

/// For each int parameter, what stands in the way of summing it out. The
/// larger come first where not all can be. `has_switches` says whether each
/// element of a parameter sets the precision of a normal one, and is slow.
pub fn choose(
    traced: &Traced,
    has_switches: impl Fn(&str) -> bool,
) -> (Vec<Option<Obstacle>>, Option<Grouping>) {
    let variables = &traced.variables;
    let mut obstacles = vec![None; variables.len()];
    let mut largest_first: Vec<usize> = (0..variables.len()).collect();
    largest_first.sort_by_key(|&variable| std::cmp::Reverse(variables[variable].1.len()));
    let mut chosen = vec![true; variables.len()];
    let mut models = 1;
    for &variable in &largest_first {
        if let [int] = &traced.ints[variables[variable].1.clone()]
            && models * int.count() <= FEW_MODELS
        {
            models *= int.count();
            chosen[variable] = false;
            obstacles[variable] = Some(Obstacle::PicksModel);
        }
        let (name, ints) = &variables[variable];
        let ints = &traced.ints[ints.clone()];
        if SWITCHES.contains(&ints.len())
            && ints.len() <= traced.reals.len()
            && ints.iter().all(|int| int.count() == 2)
            && has_switches(name)
        {
            chosen[variable] = false;
            obstacles[variable] = Some(Obstacle::Switches);
        }
    }
    for variable in linked_counts(traced) {
        chosen[variable] = false;
        obstacles[variable] = Some(Obstacle::LinkedCounts);
    }
    if let Ok(grouping) = group(traced, &chosen) {
        return (obstacles, chosen.contains(&true).then_some(grouping));
    }
    let mut best = None;
    chosen.fill(false);
    largest_first.retain(|&it| matches!(obstacles[it], None | Some(Obstacle::PicksModel)));
    for variable in largest_first {
        chosen[variable] = true;
        let outcome = group(traced, &chosen);
        chosen[variable] = outcome.is_ok();
        obstacles[variable] = outcome.as_ref().err().copied();
        best = outcome.ok().or(best);
    }
    (obstacles, best)
}

/// The variables that [`LINKED_COUNT_CELLS`] rules out, perhaps with repeats.
fn linked_counts(traced: &Traced) -> Vec<usize> {
    let is_count = find_counts(traced);
    if !is_count.contains(&true) {
        return Vec::new();
    }
    let mut scopes = Scopes::find(&traced.net, &traced.ints, &is_count);
    let tables: BTreeSet<ScopeId> = traced.terms.iter().map(|it| scopes.of_term(it)).collect();
    let mut variables = Vec::new();
    let mut total: usize = 0;
    for scope in tables.into_iter().map(|id| &scopes.sets[id as usize]) {
        let ints = scope.iter().map(|&int| &traced.ints[int as usize]);
        let cells = ints.clone().map(Int::count).fold(1, usize::saturating_mul);
        if scope.len() > 1 && cells > MIDDLING_TABLE {
            total = total.saturating_add(cells);
            variables.extend(ints.map(|int| int.variable));
        }
    }
    if total <= LINKED_COUNT_CELLS {
        variables.clear();
    }
    variables
}

fn group(traced: &Traced, chosen: &[bool]) -> Result<Grouping, Obstacle> {
    let mut scopes = Scopes::find(&traced.net, &traced.ints, chosen);
    let scoped = |(number, term)| (scopes.of_term(term), number);
    let mut terms: Vec<(ScopeId, u32)> = (0..).zip(&traced.terms).map(scoped).collect();
    terms.sort_unstable();
    let mut grouping = Grouping {
        scopes,
        terms,
        most_cells: 0,
    };
    let size = |int: &Int| if chosen[int.variable] { int.count() } else { 1 };
    let sizes: Vec<usize> = traced.ints.iter().map(size).collect();
    let mut largest = LARGE_BUCKET;
    let mut total = sizes.iter().sum::<usize>();
    let mut joint = Vec::new();
    for terms in grouping.groups().filter(|terms| terms[0].0 != NO_INTS) {
        if terms[0].0 == TOO_MANY {
            return Err(Obstacle::WideTerm);
        }
        let scope = &grouping.scopes.sets[terms[0].0 as usize];
        let cells = scope.iter().fold(1, |cells: usize, &int| {
            cells.saturating_mul(sizes[int as usize])
        });
        let most = match scope.len() {
            ..=2 => LARGEST_TABLE,
            _ if terms.len() <= FEW_TERMS => MIDDLING_TABLE,
            _ => SMALL_TABLE,
        };
        if cells > most {
            return Err(Obstacle::ManyValues);
        }
        largest = largest.max(cells);
        total += cells;
        joint.extend((scope.len() > 1).then_some(scope));
    }
    if sizes.iter().any(|&size| size > LARGEST_TABLE) {
        return Err(Obstacle::ManyValues);
    }
    if joint.is_empty() && traced.has_only_simplexes && traced.reals.len() > MANY_PROBABILITIES {
        return Err(Obstacle::Topics);
    }
    let buckets = order(&sizes, joint.into_iter(), largest).ok_or(Obstacle::Loops)?;
    let cells: usize = buckets.iter().map(|bucket| bucket.cells).sum();
    if cells > GROWTH * total.max(LARGE_BUCKET) {
        return Err(Obstacle::Loops);
    }
    grouping.most_cells = largest;
    Ok(grouping)
}
