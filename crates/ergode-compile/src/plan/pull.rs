//! Building the body of a loop from the columns of sites.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::planner::Planner;
use super::{Conditions, Flag, Flags, Leaf, NO_FLAGS};
use crate::graph::{Column, ComponentId, SiteKind};
use crate::scalar::{Algebra, Formula, Id, Op};
use crate::value::{Scalar, SiteId, Symbol};

/// How often rows may be split, outside a recurrence and inside one.
const MAX_SPLITS: usize = 2;
const MAX_RECURRENT_SPLITS: usize = 8;
/// A split must leave this many rows in a part on average, and no more parts
/// than this.
const MIN_PART: usize = 16;
const MAX_PARTS: usize = 32;

/// Rows that share an operand get a loop of their own if there are this many on
/// average. Work on that operand is then hoisted, and its adjoint is one sum.
const MIN_RUN: usize = 256;

/// So few stored rows are cheaper to load one by one than in a loop.
const FEW_ROWS: usize = 6;

/// Rows of a site that one body computes. A single row outside a recurrence is
/// scalar code.
pub struct RowBody {
    pub rows: Column,
    pub value: Id,
    pub flags: Flags,
}

/// A body in the making.
#[derive(Default)]
struct OpenBody {
    recurrence: Option<ComponentId>,
    /// Whether its rows may run in lanes. In a recurrence, only the items of
    /// long sums do.
    is_wide: bool,
    history: Splits,
    /// The columns that it computes in place.
    inlined: FxHashMap<Column, Id>,
    conditions: Conditions,
}

/// How some rows came to be apart from the others.
#[derive(Clone, Copy, Default)]
struct Splits {
    by_site: usize,
    by_run: bool,
}

/// The rows need different bodies, according to these labels.
struct Split {
    labels: Vec<u32>,
    history: Splits,
}

/// The label of rows that give no reason to split. It sorts after every site.
const PLAIN: SiteId = SiteId(u32::MAX);

impl Planner<'_> {
    /// Bodies for some rows of a site, which load them if they are stored,
    /// unless `recompute`.
    pub(super) fn parts(&mut self, site: SiteId, rows: Column, recompute: bool) -> Vec<RowBody> {
        if rows.len() == 0 {
            return Vec::new();
        }
        if recompute || !self.costs.is_kept(self.graph, site) {
            self.states[site].inlined += rows.len();
            return self.own_parts(site, rows, false);
        }
        if rows.len() > FEW_ROWS && !matches!(rows, Column::Uniform { .. }) {
            return vec![RowBody {
                value: self.gather(&rows),
                rows,
                flags: NO_FLAGS,
            }];
        }
        let part = |scalar| RowBody {
            rows: Column::Uniform { scalar, len: 1 },
            value: self.scalar(scalar),
            flags: NO_FLAGS,
        };
        rows.iter().map(part).collect()
    }

    /// Bodies that compute some rows of a site, or some products of `Sums`, and
    /// perhaps `store` them.
    pub(super) fn own_parts(&mut self, site: SiteId, rows: Column, store: bool) -> Vec<RowBody> {
        let recurrence = self.costs.recurrence(site).filter(|_| store);
        let mut pending = vec![(rows, Splits::default())];
        let mut parts = Vec::new();
        let rowwise = self.graph.sites[site].is_rowwise();
        while let Some((rows, history)) = pending.pop() {
            if rows.len() > 1
                && rowwise
                && recurrence.is_none()
                && self.costs.prefers_scalars(site, rows.len())
            {
                pending.extend(
                    rows.iter()
                        .map(|scalar| (Column::Uniform { scalar, len: 1 }, history)),
                );
                continue;
            }
            let mut body = OpenBody {
                recurrence,
                is_wide: recurrence.is_none() || !rowwise,
                history,
                ..OpenBody::default()
            };
            let computed = self.compute(site, &rows, &mut body).and_then(|value| {
                body.inlined.insert(rows.clone(), value);
                self.states[site].inlined += rows.len();
                // A check may need other stored sites, and those may need this
                // one.
                if !store && rows.len() > 1 {
                    self.take_checks_along(&mut body)?;
                }
                Ok(value)
            });
            match computed {
                Ok(value) => {
                    self.states[site].inlined -= rows.len();
                    for column in body.inlined.keys() {
                        self.mark_checked(column);
                    }
                    parts.push(RowBody {
                        rows,
                        value,
                        flags: body.conditions.flags(&mut self.plan.bodies),
                    });
                }
                Err(Split { labels, history }) => {
                    for (column, site) in body
                        .inlined
                        .keys()
                        .filter_map(|column| Some((column, column.site()?)))
                    {
                        self.states[site].inlined -= column.len();
                    }
                    let mut by_label = BTreeMap::<u32, Column>::new();
                    for (label, row) in labels.into_iter().zip(rows.iter()) {
                        by_label.entry(label).or_default().push(row);
                    }
                    pending.extend(by_label.into_values().map(|rows| (rows, history)));
                }
            }
        }
        parts
    }

    /// Adds the checks on values that the body computes anyway, which would
    /// otherwise need them stored.
    fn take_checks_along(&mut self, body: &mut OpenBody) -> Result<(), Split> {
        let mut wanted: Vec<(SiteId, &Column)> = Vec::new();
        for (site, column) in body
            .inlined
            .keys()
            .filter_map(|column| Some((column.site()?, column)))
        {
            wanted.extend(
                self.costs.checks_on[site]
                    .iter()
                    .map(|&check| (check, column)),
            );
        }
        wanted.sort_by_key(|&(check, column)| (check, column.site(), column.get(0)));
        wanted.dedup_by_key(|(check, _)| *check);
        wanted.retain(|&(check, column)| column.rows().any(|row| !self.states[check].checked[row]));
        let wanted: Vec<_> = wanted
            .into_iter()
            .map(|(check, column)| (check, Column::of_rows(check, column.rows())))
            .collect();
        for (check, rows) in wanted {
            if !body.inlined.contains_key(&rows) {
                let value = self.compute(check, &rows, body)?;
                self.states[check].inlined += rows.len();
                body.inlined.insert(rows, value);
            }
        }
        Ok(())
    }

    fn mark_checked(&mut self, rows: &Column) {
        if let Some(site) = rows
            .site()
            .filter(|&site| self.graph.sites[site].can_fail())
        {
            for row in rows.rows() {
                self.states[site].checked[row] = true;
            }
        }
    }

    /// A value that is the same for all rows.
    fn scalar(&mut self, scalar: Scalar) -> Id {
        let Some(Symbol { site, row }) = scalar.symbol() else {
            return self.plan.bodies.constant(scalar.as_number());
        };
        if let Some(&id) = self.scalars.get(&scalar) {
            return id;
        }

        let id = if self
            .costs
            .takes_scalar(self.graph, site, self.states[site].scalars + 1)
        {
            self.states[site].scalars += 1;
            self.own_parts(site, Column::Uniform { scalar, len: 1 }, false)[0].value
        } else {
            let slot = self.home(site).plus(row);
            self.plan.bodies.load(
                Leaf::Slot(slot),
                self.plan.differentiates && self.graph.held.varies(scalar),
            )
        };
        self.scalars.insert(scalar, id);
        id
    }

    fn gather(&mut self, column: &Column) -> Id {
        let slots = self.slots(column.iter());
        let active = self.plan.differentiates && self.graph.held.lets_through(column);
        self.plan.bodies.load(Leaf::Slots(Rc::new(slots)), active)
    }

    fn pull(&mut self, column: Column, body: &mut OpenBody) -> Result<Id, Split> {
        let site = column.site();
        let recurrent = body.recurrence.is_some()
            && site.is_some_and(|site| self.costs.recurrence(site) == body.recurrence);
        match column {
            Column::Uniform { scalar, .. } if !recurrent => return Ok(self.scalar(scalar)),
            Column::Numbers(numbers) => return Ok(self.plan.bodies.data(numbers)),
            Column::Mixed(_) => {
                return self
                    .split(&column, body)
                    .map_or_else(|| Ok(self.gather(&column)), Err);
            }
            _ if let Some(&id) = body.inlined.get(&column) => return Ok(id),
            _ if let Some(split) = split_into_runs(&column, body) => return Err(split),
            _ => {}
        }
        match site.filter(|&site| self.may_inline(site, body)) {
            Some(site)
                if self.costs.is_worth_inlining(
                    self.graph,
                    site,
                    &column,
                    self.states[site].inlined,
                ) =>
            {
                let id = self.compute(site, &column, body)?;
                self.states[site].inlined += column.len();
                body.inlined.insert(column, id);
                Ok(id)
            }
            _ => Ok(self.gather(&column)),
        }
    }

    /// A recurrence runs a row at a time, so what is off its cycle stays out of
    /// it, and wide.
    fn may_inline(&self, site: SiteId, body: &OpenBody) -> bool {
        self.graph.sites[site].is_rowwise()
            && !self.costs.stored[site]
            && !self.costs.small[site]
            && self.costs.recurrence(site) == body.recurrence
    }

    /// Asks for the rows to be split by the sites in a mixed column, if that
    /// lets those be inlined, or be loaded as whole vectors.
    fn split(&self, column: &Column, body: &OpenBody) -> Option<Split> {
        let max_splits = match body.recurrence {
            Some(_) => MAX_RECURRENT_SPLITS,
            None => MAX_SPLITS,
        };
        if body.history.by_site >= max_splits {
            return None;
        }
        let sites = || {
            column
                .iter()
                .map(|scalar| scalar.symbol().map_or(PLAIN, |symbol| symbol.site))
        };
        // By site: how many elements it has, and how many of those follow on
        // from the one before.
        let mut counts = FxHashMap::<SiteId, [usize; 2]>::default();
        let mut last = None;
        for symbol in column.iter().filter_map(Scalar::symbol) {
            let [count, following] = counts.entry(symbol.site).or_default();
            *count += 1;
            if last == Some((symbol.site, symbol.row)) {
                *following += 1;
            }
            last = Some((symbol.site, symbol.row + 1));
        }
        let inlines = |site: SiteId, count: usize| {
            self.may_inline(site, body)
                && (body.recurrence.is_some() || count <= self.graph.sites[site].rows)
        };
        counts.retain(|&site, &mut [count, following]| {
            inlines(site, count)
                || (body.is_wide && count >= MIN_PART && 8 * following >= 7 * count)
        });
        let pays = counts.len() < MAX_PARTS
            && column.len() >= MIN_PART * (counts.len() + 1)
            && 2 * counts.values().map(|[count, _]| count).sum::<usize>() >= column.len();
        let wanted = if body.recurrence.is_some() {
            !counts.is_empty()
        } else {
            pays
        };
        let label = |site| {
            if counts.contains_key(&site) {
                site
            } else {
                PLAIN
            }
        };
        wanted.then(|| Split {
            labels: sites().map(|site| label(site).0).collect(),
            history: Splits {
                by_site: body.history.by_site + 1,
                ..body.history
            },
        })
    }

    /// The site's own operation, on its columns at `rows`.
    fn compute(&mut self, site: SiteId, rows: &Column, body: &mut OpenBody) -> Result<Id, Split> {
        let site = &self.graph.sites[site];
        let operands = site
            .columns
            .iter()
            .map(|column| self.pull(column.at(rows), body));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        let bodies = &mut self.plan.bodies;
        let mut binary = |op, a, b| bodies.apply(op, [a, b, Id::ZERO]);
        Ok(match &site.kind {
            SiteKind::Op(Op::Rare) => self.raise(Flag::Rare, operands[0], body),
            SiteKind::Op(op) => bodies.apply(
                *op,
                [0, 1, 2].map(|i| operands.get(i).copied().unwrap_or(Id::ZERO)),
            ),
            SiteKind::Fold(Op::Add) => sum_in_chains(&operands, |a, b| binary(Op::Add, a, b)),
            SiteKind::Fold(op) => operands[1..]
                .iter()
                .fold(operands[0], |a, &b| binary(*op, a, b)),
            SiteKind::Dot | SiteKind::Sums { .. } => {
                let (left, right) = operands.split_at(operands.len() / 2);
                let products: Vec<_> = left
                    .iter()
                    .zip(right)
                    .map(|(&a, &b)| binary(Op::Multiply, a, b))
                    .collect();
                sum_in_chains(&products, |a, b| binary(Op::Add, a, b))
            }
            SiteKind::Call(formula) => self.call(formula, &operands, body),
            SiteKind::Check => self.raise(Flag::Failed, operands[0], body),
            SiteKind::Input | SiteKind::Take | SiteKind::Routine(_) => {
                unreachable!("these sites are always stored")
            }
        })
    }

    /// A formula's value, less any rare cases that the data rule out or that
    /// can be left to other code.
    fn call(&mut self, formula: &Formula, operands: &[Id], body: &mut OpenBody) -> Id {
        let bodies = &mut self.plan.bodies;
        let guard = operands[operands.len() - 1];
        let ordinary = formula
            .ordinary
            .as_ref()
            .map(|ordinary| ordinary.eval(bodies, operands));
        let can_wait =
            |&case: &Id| case == Id::ZERO || (self.graph.skips_rare && !bodies.is_known(case));
        let ordinary = ordinary.filter(|(results, _)| results[1..].iter().all(can_wait));
        let (results, failures) = ordinary.unwrap_or_else(|| formula.eval(bodies, operands));
        for (flag, conditions) in [(Flag::Failed, &failures[..]), (Flag::Rare, &results[1..])] {
            for &condition in conditions {
                let guarded = self
                    .plan
                    .bodies
                    .apply(Op::And, [guard, condition, Id::ZERO]);
                self.raise(flag, guarded, body);
            }
        }
        results[0]
    }

    /// Has a flag raised where a condition holds. That is an operation whose
    /// value is zero.
    fn raise(&mut self, flag: Flag, condition: Id, body: &mut OpenBody) -> Id {
        match self.plan.bodies.exprs.varies(condition) {
            true => body.conditions.push(flag, condition),
            false => self.plan.conditions.push(flag, condition),
        }
        Id::ZERO
    }
}

/// Asks for the rows to be split where a column changes, if it is a few long runs
/// of one value each, as a loop over series or groups makes.
fn split_into_runs(column: &Column, body: &OpenBody) -> Option<Split> {
    let Column::Rows { rows, .. } = column else {
        return None;
    };
    (body.recurrence.is_none() && !body.history.by_run).then_some(())?;
    let runs = || rows.chunk_by(u32::eq);
    let most = MAX_PARTS.min(rows.len() / MIN_RUN);
    let label = |(run, number): (&[u32], u32)| std::iter::repeat_n(number, run.len());
    runs().nth(most).is_none().then(|| Split {
        labels: runs().zip(0..).flat_map(label).collect(),
        history: Splits {
            by_run: true,
            ..body.history
        },
    })
}

/// Short chains of additions fuse with products, and a few side by side hide
/// each other's latency.
fn sum_in_chains(items: &[Id], mut add: impl FnMut(Id, Id) -> Id) -> Id {
    let mut sums = items.to_vec();
    while sums.len() > 1 {
        sums = sums
            .chunks(4)
            .map(|chain| chain[1..].iter().fold(chain[0], |a, &b| add(a, b)))
            .collect();
    }
    sums[0]
}
