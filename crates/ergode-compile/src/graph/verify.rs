//! What every pass may assume of a term graph, and must leave true.
//!
//! - The first site holds the inputs, and no other does.
//! - A site has the columns that its kind calls for, with elements for all its
//!   rows and no more.
//! - Every symbol is a row that exists and has a value.
//! - The rows of each site can run in order, each after its operands. Sites may
//!   form cycles, but rows may not.

use super::{Column, Cycles, Graph, Site, SiteKind};
use crate::value::{Scalar, SiteId};

impl Graph {
    /// Says what is wrong, if anything is.
    pub fn verify(&self) -> Result<(), String> {
        for (id, site) in self.sites.iter() {
            if matches!(site.kind, SiteKind::Input) != (id == SiteId::INPUTS) {
                return Err(format!("{id}: the first site, and only that, holds inputs"));
            }
            let blame = |problem| format!("{id}: {problem}");
            verify_width(site).map_err(blame)?;
            verify_lengths(site).map_err(blame)?;
            for operand in site.columns.iter().flat_map(Column::iter) {
                self.verify_operand(operand).map_err(blame)?;
            }
        }
        if self.held.inputs.end > self.inputs() {
            return Err("more inputs are held than there are".to_owned());
        }
        self.verify_order()
    }

    fn verify_operand(&self, operand: Scalar) -> Result<(), String> {
        let Some(symbol) = operand.symbol() else {
            return Ok(());
        };
        match self.sites.get(symbol.site) {
            Some(site) if matches!(site.kind, SiteKind::Check) => {
                Err(format!("{operand} is a check, and has no value"))
            }
            Some(site) if (symbol.row as usize) < site.rows => Ok(()),
            _ => Err(format!("{operand} does not exist")),
        }
    }

    /// Runs the sites of each component in turn, each as far as it can go.
    fn verify_order(&self) -> Result<(), String> {
        let mut done = self.sites.map(|_| 0);
        for component in Cycles::find(self).components.values() {
            let mut is_moving = true;
            while is_moving {
                is_moving = false;
                for &id in component {
                    let site = &self.sites[id];
                    while done[id] < site.rows {
                        let operands = site.operands(done[id]);
                        let mut symbols = operands.into_iter().filter_map(Scalar::symbol);
                        if symbols.any(|symbol| symbol.row as usize >= done[symbol.site]) {
                            break;
                        }
                        done[id] = site.made_with(done[id]).end;
                        is_moving = true;
                    }
                }
            }
            if let Some(&id) = component.iter().find(|&&id| done[id] < self.sites[id].rows) {
                return Err(format!(
                    "{id}: row {} needs itself or a later row",
                    done[id]
                ));
            }
        }
        Ok(())
    }
}

fn verify_width(site: &Site) -> Result<(), String> {
    let width = site.columns.len();
    let fits = match &site.kind {
        SiteKind::Input => width == 0,
        SiteKind::Op(op) => width == op.arity(),
        SiteKind::Fold(_) => width > 0,
        SiteKind::Dot => width > 0 && width.is_multiple_of(2),
        SiteKind::Call(formula) => width >= formula.arity().max(1),
        SiteKind::Check | SiteKind::Routine(_) => width == 1,
        SiteKind::Sums { .. } | SiteKind::Take => width == 2,
    };
    if fits {
        Ok(())
    } else {
        Err(format!("{} can't have {width} columns", site.kind))
    }
}

fn verify_lengths(site: &Site) -> Result<(), String> {
    let columns = &site.columns;
    let all_have = |len| columns.iter().all(|column| column.len() == len);
    let fits = match &site.kind {
        SiteKind::Sums { ends } => {
            let items = ends.last().copied().unwrap_or(0);
            ends.len() == site.rows && ends.is_sorted() && all_have(items)
        }
        SiteKind::Take => columns[0].len() > 0 && columns[1].len() == site.rows,
        SiteKind::Routine(calls) => {
            let mut next = 0;
            for call in calls {
                if call.rows != (next..next + call.operation.routine().outputs()) {
                    return Err(format!("the call at row {next} has rows {:?}", call.rows));
                }
                next = call.rows.end;
            }
            let mut inputs = calls.iter().flat_map(|call| &call.inputs);
            next == site.rows && inputs.all(|input| input.end <= columns[0].len())
        }
        _ => all_have(site.rows),
    };
    if !fits {
        return Err(format!("its columns don't fit its {} rows", site.rows));
    }
    if site.weights.len().max(site.skips_checks.len()) > site.rows {
        return Err("it has weights or flags for rows that it lacks".to_owned());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arithmetic::{Arithmetic, Key};
    use crate::fault::Severity;
    use crate::graph::Purpose;
    use crate::scalar::Op;
    use crate::value::Symbol;

    const SUM: SiteId = SiteId(1);
    const EXP: SiteId = SiteId(2);
    const CHECK: SiteId = SiteId(3);
    const SUMS: SiteId = SiteId(4);

    /// The recurrence `x = exp(x + input)`, a check, and a long sum.
    fn graph() -> Graph {
        let (mut graph, inputs) = Graph::new(3, None, Purpose::Density);
        let mut x = Scalar::ONE;
        for &input in &inputs {
            let sum = graph.apply(Key(0), Op::Add, [x, input, Scalar::ZERO]);
            x = graph.apply(Key(1), Op::EXP, [sum, Scalar::ZERO, Scalar::ZERO]);
        }
        graph.fail_if(Key(2), x, &Severity::Reject.fault(""));
        let total = graph.fold(Key(3), Op::Add, &[x; 40]);
        graph.weigh(total, 1.0);
        graph
    }

    #[test]
    fn a_graph_prints_a_line_for_each_site() {
        let expected = "\
site0 = input: 3 rows
site1 = Add([1, site2[0], site2[1]], site0[0..3]): 3 rows
site2 = Exp(site1[0..3]): 3 rows
site3 = check(site2[2]): 1 row
site4 = sums(site2[2], 1): 1 row, 1 term
constant 0
";
        assert_eq!(graph().to_string(), expected);
    }

    #[test]
    fn broken_graphs_are_caught() {
        fn read(graph: &mut Graph, site: SiteId, rows: [usize; 3]) {
            let symbols = rows.map(|row| Symbol::new(site, row).into());
            graph.sites[EXP].columns[0] = symbols.into_iter().collect();
        }
        assert_eq!(graph().verify(), Ok(()));
        let catches = |expected: &str, damage: fn(&mut Graph)| {
            let mut graph = graph();
            damage(&mut graph);
            let found = graph.verify().expect_err(expected);
            assert!(found.contains(expected), "{found}");
        };
        catches("site1[3] does not exist", |it| read(it, SUM, [0, 1, 3]));
        catches("site9[0] does not exist", |it| read(it, SiteId(9), [0; 3]));
        catches("is a check", |it| read(it, CHECK, [0; 3]));
        catches("needs itself or a later row", |it| read(it, SUM, [0, 2, 1]));
        catches("site2: row 0 needs itself", |it| read(it, EXP, [0; 3]));
        catches("Add can't have 1 columns", |it| {
            it.sites[SUM].columns.truncate(1)
        });
        catches("site2: its columns don't fit", |it| it.sites[EXP].rows += 1);
        catches("site4: its columns don't fit", |it| {
            it.sites[SUMS].kind = SiteKind::Sums { ends: vec![39] }
        });
        catches("rows that it lacks", |it| it.sites[SUMS].weights.push(1.0));
        catches("holds inputs", |it| it.sites[CHECK].kind = SiteKind::Input);
        catches("more inputs are held", |it| it.held.inputs = 2..4);
    }
}
