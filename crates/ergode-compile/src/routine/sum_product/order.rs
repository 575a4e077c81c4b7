//! The order in which to eliminate the variables of a factor graph.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use smallvec::SmallVec;

/// The variables of a table. The last runs fastest through its cells.
pub type Scope = SmallVec<[u32; 4]>;

/// A variable with more neighbours than this is never next, so their values
/// need no counting.
const MOST_NEIGHBOURS: usize = 32;

/// The elimination of one variable.
pub struct Bucket {
    pub variable: u32,
    /// The variables that it shares a table with when its turn comes.
    pub separator: Scope,
    /// How many sets of values it and those have.
    pub cells: usize,
}

/// Takes the variable with the smallest bucket each time, which is the best
/// order for a chain or a tree. It stops before a bucket of over `most_cells`.
pub fn order<'a>(
    sizes: &[usize],
    scopes: impl Iterator<Item = &'a Scope>,
    most_cells: usize,
) -> Option<Vec<Bucket>> {
    let mut neighbours = vec![BTreeSet::new(); sizes.len()];
    for scope in scopes {
        connect(&mut neighbours, scope);
    }
    let cells_of = |neighbours: &[BTreeSet<u32>], variable: u32| {
        let own = &neighbours[variable as usize];
        if own.len() > MOST_NEIGHBOURS {
            return usize::MAX;
        }
        own.iter().fold(sizes[variable as usize], |cells, &other| {
            cells.saturating_mul(sizes[other as usize])
        })
    };
    let mut waiting: BinaryHeap<_> = (0..sizes.len() as u32)
        .map(|variable| Reverse((cells_of(&neighbours, variable), variable)))
        .collect();
    let mut is_done = vec![false; sizes.len()];
    let mut buckets = Vec::with_capacity(sizes.len());
    while let Some(Reverse((cells, variable))) = waiting.pop() {
        if is_done[variable as usize] || cells != cells_of(&neighbours, variable) {
            continue;
        }
        if cells > most_cells {
            return None;
        }
        is_done[variable as usize] = true;
        let own = std::mem::take(&mut neighbours[variable as usize]);
        let separator: Scope = own.into_iter().collect();
        connect(&mut neighbours, &separator);
        for &other in &separator {
            neighbours[other as usize].remove(&variable);
            waiting.push(Reverse((cells_of(&neighbours, other), other)));
        }
        buckets.push(Bucket {
            variable,
            separator,
            cells,
        });
    }
    Some(buckets)
}

fn connect(neighbours: &mut [BTreeSet<u32>], scope: &Scope) {
    for &variable in scope {
        let others = scope.iter().filter(|&&other| other != variable);
        neighbours[variable as usize].extend(others);
    }
}
