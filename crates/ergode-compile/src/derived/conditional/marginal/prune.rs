//! Dropping the values that the data rule out (arc consistency, Mackworth
//! 1977).
//!
//! An animal was alive whenever it was seen, and so at all times before that.
//! Such ints need no sum, and the chains that they cut are shorter.

use smallvec::{SmallVec, smallvec};

use super::table::{Places, Table, advance};

/// By int: the places of the values that it may have, in rising order.
pub type Live = Vec<SmallVec<[u32; 4]>>;

/// Narrows `live` until each value has a possible cell in every table, and
/// cuts the tables down to those values. An int with one value leaves their
/// scopes. Returns false if an int has none.
pub fn prune(tables: &mut [Table], live: &mut Live) -> bool {
    let mut uses = Vec::new();
    for (number, table) in tables.iter().enumerate() {
        uses.extend(table.scope.iter().map(|&int| (int, number)));
    }
    uses.sort_unstable();
    let mut pending: Vec<usize> = (0..tables.len()).collect();
    let mut is_pending = vec![true; tables.len()];
    while let Some(number) = pending.pop() {
        is_pending[number] = false;
        let table = &tables[number];
        for (&int, supported) in table.scope.iter().zip(support(table, live)) {
            if supported.iter().all(|&it| it) {
                continue;
            }
            let mut supported = supported.into_iter();
            live[int as usize].retain(|_| supported.next() == Some(true));
            if live[int as usize].is_empty() {
                return false;
            }
            let own = &uses[uses.partition_point(|&(other, _)| other < int)..];
            for &(_, other) in own.iter().take_while(|&&(other, _)| other == int) {
                if !std::mem::replace(&mut is_pending[other], true) {
                    pending.push(other);
                }
            }
        }
    }
    tables.iter_mut().for_each(|table| restrict(table, live));
    true
}

/// Shows `visit` each cell whose values are all live: their numbers among the
/// live ones, and its index.
fn for_live_cells(table: &Table, live: &Live, mut visit: impl FnMut(&[usize], usize)) {
    let axes = || table.scope.iter().map(|&int| &live[int as usize]);
    let counts: Places = axes().map(|axis| axis.len()).collect();
    let mut picks: Places = smallvec![0; counts.len()];
    loop {
        let places = axes().zip(&picks).map(|(axis, &pick)| axis[pick] as usize);
        visit(&picks, table.index(&places.collect::<Places>()));
        if !advance(&mut picks, &counts) {
            return;
        }
    }
}

/// For each live value of each int of a table, whether it has a possible cell.
fn support(table: &Table, live: &Live) -> SmallVec<[SmallVec<[bool; 16]>; 2]> {
    let none = |&int: &u32| smallvec![false; live[int as usize].len()];
    let mut support: SmallVec<[SmallVec<_>; 2]> = table.scope.iter().map(none).collect();
    for_live_cells(table, live, |picks, index| {
        for (axis, &pick) in support.iter_mut().zip(picks) {
            axis[pick] |= table.cells[index].is_possible();
        }
    });
    support
}

fn restrict(table: &mut Table, live: &Live) {
    let mut cells = std::mem::take(&mut table.cells);
    let mut kept = Vec::new();
    for_live_cells(table, live, |_, index| {
        kept.push(std::mem::take(&mut cells[index]));
    });
    table.cells = kept;
    table.scope.retain(|int| live[*int as usize].len() > 1);
    let size = |&int: &u32| live[int as usize].len();
    table.sizes = table.scope.iter().map(size).collect();
}
