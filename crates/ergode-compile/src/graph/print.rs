//! A term graph as text, with a line for each site.
//!
//! ```text
//! site0 = input: 3 rows
//! site1 = Exp(site0[2]): 1 row
//! site2 = normal([0.5, 1.2, -0.3], site0[0, 1, 1], site1[0], 1): 3 rows, 3 terms
//! ```

use std::fmt::{self, Display, Formatter};

use super::{Column, Graph, SiteKind};
use crate::scalar::FormulaName;

/// The most elements of a column that are shown.
const SHOWN: usize = 6;

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, site) in self.sites.iter() {
            write!(f, "{id} = {}", site.kind)?;
            if !site.columns.is_empty() {
                let columns: Vec<_> = site.columns.iter().map(Column::to_string).collect();
                write!(f, "({})", columns.join(", "))?;
            }
            write!(f, ": {}", counted(site.rows, "row"))?;
            let terms = site.weighted_rows().count();
            if terms > 0 {
                write!(f, ", {}", counted(terms, "term"))?;
            }
            writeln!(f)?;
        }
        if !self.held.inputs.is_empty() {
            writeln!(f, "held inputs {:?}", self.held.inputs)?;
        }
        writeln!(f, "constant {}", self.constant)
    }
}

impl Display for SiteKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            SiteKind::Input => f.write_str("input"),
            SiteKind::Op(op) => write!(f, "{op}"),
            SiteKind::Fold(op) => write!(f, "fold {op}"),
            SiteKind::Dot => f.write_str("dot"),
            SiteKind::Call(formula) => match &formula.name {
                FormulaName::Density(family) => f.write_str(family.name()),
                FormulaName::Other(name) => f.write_str(name),
            },
            SiteKind::Check => f.write_str("check"),
            SiteKind::Sums { .. } => f.write_str("sums"),
            SiteKind::Take => f.write_str("take"),
            SiteKind::Routine(calls) => write!(f, "routine, {}", counted(calls.len(), "call")),
        }
    }
}

impl Display for Column {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Column::Uniform { scalar, .. } => write!(f, "{scalar}"),
            Column::Run {
                first,
                step: 1,
                len,
            } => {
                let start = first.row as usize;
                write!(f, "{}[{:?}]", first.site, start..start + len)
            }
            _ if let Some(site) = self.site() => write!(f, "{site}{}", abridged(self.rows())),
            _ => f.write_str(&abridged(self.iter())),
        }
    }
}

/// The start of a list, in brackets.
pub fn abridged(items: impl Iterator<Item = impl Display>) -> String {
    let mut shown: Vec<_> = items.take(SHOWN + 1).map(|item| item.to_string()).collect();
    if let Some(last) = shown.get_mut(SHOWN) {
        *last = "...".to_owned();
    }
    format!("[{}]", shown.join(", "))
}

pub fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}
