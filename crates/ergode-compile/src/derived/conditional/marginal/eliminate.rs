//! From tables to the terms of the marginal density.
//!
//! An int that shares no table becomes a `log_sum_exp` in the net, which runs in
//! vector lanes, or a [`Series`] if it is a count. Ints that do share tables are
//! left to `graphs`. Equal sums are done once.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::assign::Assigner;
use super::choose::{Grouping, Obstacle};
use super::code::{Elimination, Roots};
use super::draw::Drawer;
use super::graphs::FactorGraphs;
use super::linear::Linear;
use super::picks::Slot;
use super::prune::{Live, prune};
use super::scopes::{NO_INTS, ScopeId};
use super::sets::{Distinct, connected};
use super::sums::{call, log_sum_exp};
use super::table::Table;
use super::trace::Traced;
use crate::derived::conditional::net::Net;
use crate::derived::conditional::sums::{Item, item};
use crate::routine::Operation;
use crate::routine::series::{Coefficients, Series};
use crate::routine::sum_product::Scope;
use crate::value::Scalar;

/// A count with fewer values than this is quicker to sum in vector lanes.
const SHORTEST_SERIES: usize = 16;

#[derive(Default)]
struct Eliminator {
    terms: Vec<Item>,
    live: Live,
    /// The log of each value of an int that is alone.
    singles: Distinct<Vec<Scalar>>,
    /// The number of a count's coefficients, and its `x`.
    counts: Distinct<(usize, Scalar)>,
    coefficients: Vec<Arc<Coefficients>>,
    known_coefficients: FxHashMap<Vec<Scalar>, usize>,
    graphs: FactorGraphs,
}

/// Sums out the ints of the variables that are `chosen`.
pub fn eliminate(
    traced: &mut Traced,
    grouping: &Grouping,
    chosen: &[bool],
) -> Result<Elimination, Obstacle> {
    let Traced {
        net, terms, ints, ..
    } = traced;
    let scopes = &grouping.scopes;
    let mut eliminator = Eliminator {
        live: vec![Default::default(); ints.len()],
        ..Eliminator::default()
    };
    let mut groups = Vec::<(Scope, &[(ScopeId, u32)])>::new();
    let mut is_used = vec![false; ints.len()];
    for group in grouping.groups() {
        let scope = &scopes.sets[group[0].0 as usize];
        if group[0].0 == NO_INTS {
            let items = group.iter().map(|it| item(net, terms[it.1 as usize]));
            eliminator.terms.extend(items);
        } else {
            scope.iter().for_each(|&int| is_used[int as usize] = true);
            groups.push((scope.clone(), group));
        }
    }
    for (number, int) in (0..).zip(&*ints) {
        if chosen[int.variable] && !is_used[number as usize] {
            groups.push((Scope::from_slice(&[number]), &[]));
        }
    }
    let mut assigner = Assigner::new(net, scopes, ints);
    for groups in connected(groups, |(scope, _)| scope) {
        let mut tables = Vec::with_capacity(groups.len());
        for (scope, group) in groups {
            let terms: Vec<_> = group.iter().map(|it| terms[it.1 as usize]).collect();
            tables.push(Table::new(&mut assigner, &scope, &terms)?);
            for int in scope {
                eliminator.live[int as usize] = (0..ints[int as usize].count() as u32).collect();
            }
        }
        if !prune(&mut tables, &mut eliminator.live) {
            return Err(Obstacle::Impossible);
        }
        eliminator.add(assigner.net, tables);
        assigner.check()?;
    }
    eliminator.finish(traced, grouping.most_cells)
}

impl Eliminator {
    fn add(&mut self, net: &mut Net, mut tables: Vec<Table>) {
        // Pruning may have left several tables of the same ints.
        tables.sort_by(|a, b| a.scope.cmp(&b.scope));
        tables.dedup_by(|later, earlier| {
            let is_same = later.scope == earlier.scope;
            for (sum, cell) in earlier
                .cells
                .iter_mut()
                .zip(&later.cells)
                .filter(|_| is_same)
            {
                sum.add(cell);
            }
            is_same
        });
        for table in &mut tables {
            table.cells.iter_mut().for_each(Linear::tidy);
            self.hoist(&mut table.cells);
        }
        tables.retain(|table| !table.scope.is_empty());
        for tables in connected(tables, |table| &table.scope) {
            match &tables[..] {
                [table] if table.scope.len() == 1 => self.add_single(net, table),
                _ => self.graphs.add(net, &tables, &self.live),
            }
        }
    }

    /// Makes terms of what all the possible cells share.
    fn hoist(&mut self, cells: &mut [Linear]) {
        let mut possible = cells.iter().filter(|cell| cell.is_possible());
        let Some(mut shared) = possible.next().cloned() else {
            return;
        };
        for cell in possible {
            shared.items.retain(|item| has(&cell.items, item));
            if cell.constant != shared.constant {
                shared.constant = 0.0;
            }
        }
        for cell in cells {
            cell.items.retain(|item| !has(&shared.items, item));
            cell.constant -= shared.constant;
        }
        self.add_terms(&shared);
    }

    fn add_terms(&mut self, sum: &Linear) {
        self.terms.extend(&sum.items);
        self.terms.push((sum.constant.into(), 1.0));
    }

    fn add_single(&mut self, net: &mut Net, table: &Table) {
        if let Some(count) = self.as_series(net, table) {
            self.add_terms(&table.cells[0]);
            self.counts.add(count, &table.scope);
            return;
        }
        let logs = table.cells.iter().map(|cell| cell.node(net)).collect();
        self.singles.add(logs, &table.scope);
    }

    /// The coefficients and `x`, if each cell is the first plus `c[n] + n * x`.
    fn as_series(&mut self, net: &mut Net, table: &Table) -> Option<(usize, Scalar)> {
        let cells = table
            .cells
            .get(..)
            .filter(|it| it.len() >= SHORTEST_SERIES)?;
        let beyond_first = |cell: &Linear| {
            let mut weights = std::collections::BTreeMap::new();
            for (items, sign) in [(&cell.items, 1.0), (&cells[0].items, -1.0)] {
                for &(node, weight) in items {
                    *weights.entry(node).or_insert(0.0) += sign * weight;
                }
            }
            weights.into_iter().filter(|&(_, weight)| weight != 0.0)
        };
        let x = Linear {
            constant: 0.0,
            items: beyond_first(&cells[1]).collect(),
        };
        for (count, cell) in cells.iter().enumerate().skip(2) {
            let expected = x
                .items
                .iter()
                .map(|&(node, weight)| (node, count as f64 * weight));
            if !beyond_first(cell).eq(expected) {
                return None;
            }
        }
        let logs = || cells.iter().map(|cell| cell.constant - cells[0].constant);
        let name: Vec<Scalar> = logs().map(Scalar::from).collect();
        if !self.known_coefficients.contains_key(&name) {
            let coefficients = Coefficients::new(logs().collect())?;
            self.known_coefficients
                .insert(name.clone(), self.coefficients.len());
            self.coefficients.push(Arc::new(coefficients));
        }
        Some((self.known_coefficients[&name], x.node(net)))
    }

    fn finish(mut self, traced: &mut Traced, most_cells: usize) -> Result<Elimination, Obstacle> {
        let net = &mut traced.net;
        let mut drawer = Drawer::default();
        let mut slots: Vec<Slot> = Vec::new();
        for (int, places) in traced.ints.iter().zip(&self.live) {
            let values = places
                .iter()
                .map(|&at| (int.values.start + i64::from(at)) as f64);
            slots.push(drawer.slot(int.coordinate, values));
        }
        let slots_of = |ints: &[u32]| ints.iter().map(|&int| slots[int as usize]).collect();
        let mut needs = Vec::new();
        for (logs, ints) in self.singles.items.iter().zip(&self.singles.users) {
            let first = needs.len() as u32;
            let parts = log_sum_exp(net, logs, &mut needs);
            self.terms
                .extend(parts.map(|part| (part, ints.len() as f64)));
            for &int in ints {
                let row = first..needs.len() as u32;
                drawer.singles.add(slots[int as usize], row);
            }
        }
        drawer.singles.arrange();
        drawer.single_weights = needs.len();

        let (numbers, xs): (Vec<usize>, Vec<Scalar>) = self.counts.items.iter().copied().unzip();
        let series = numbers.iter().map(|&it| self.coefficients[it].clone());
        let series = Arc::new(Series(series.collect()));
        let sums = call(net, Operation::Series(series.clone()), &xs);
        for (number, (sum, ints)) in sums.into_iter().zip(&self.counts.users).enumerate() {
            self.terms.push((sum, ints.len() as f64));
            drawer
                .counts
                .push((series.0[number].clone(), slots_of(ints)));
        }
        needs.extend(xs);

        let roots = Roots {
            terms: self.terms,
            needs,
        };
        self.graphs.finish(net, roots, drawer, &slots, most_cells)
    }
}

/// Whether the items of a tidy cell have this one.
fn has(items: &[Item], item: &Item) -> bool {
    let first = items.partition_point(|other| other.0 < item.0);
    items.get(first) == Some(item)
}
