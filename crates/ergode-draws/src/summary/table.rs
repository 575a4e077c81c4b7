//! The summary as text.

use std::fmt;

use super::{Row, Summary};

/// The most lines of estimates that are shown unless all are asked for.
const SCREEN_ROWS: usize = 24;
/// Parameters leave other variables so many of those lines, if they can.
const DERIVED_LINES: usize = 4;
/// A variable's first element, and a line for the rest.
const FEWEST_LINES: usize = 2;

const TITLES: [&str; 10] = [
    "", "mean", "mcse", "sd", "5%", "50%", "95%", "ess_bulk", "ess_tail", "r_hat",
];

type Cells = [String; 10];

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = f.alternate() || self.variables.len() <= SCREEN_ROWS;
        let mut lines = vec![TITLES.map(String::from)];
        lines.extend(if all {
            self.variables.iter().map(line).collect()
        } else {
            abridged(&self.variables)
        });
        let shown: &[usize] = match &self.approximation {
            None => &[1, 2, 3, 4, 5, 6, 7, 8, 9],
            Some(approximation) if approximation.is_mode() => {
                lines[0][1] = "mode".into();
                &[1]
            }
            Some(_) => &[1, 3, 4, 5, 6],
        };
        let widths: [usize; 10] = std::array::from_fn(|column| {
            lines
                .iter()
                .map(|line| line[column].chars().count())
                .max()
                .unwrap_or(0)
        });
        for line @ [name, ..] in &lines {
            // The formatter refuses a width beyond 16 bits, and a name that
            // long can't line up anyway.
            write!(f, "{name:0$}", widths[0].min(60))?;
            shown
                .iter()
                .try_for_each(|&column| write!(f, "  {:>1$}", line[column], widths[column]))?;
            writeln!(f)?;
        }
        if !all {
            let hidden = match self.approximation {
                None => "Rows that stand for many show their worst diagnostics.",
                Some(_) => "Some rows are left out.",
            };
            writeln!(f, "{hidden} `{}` lists each.", self.full_listing)?;
        }
        write!(f, "\n{}\n{}", self.sampling(), self.verdict)
    }
}

impl Summary {
    /// A line about the chains.
    pub(crate) fn sampling(&self) -> String {
        let lengths = || self.chains.iter().map(|chain| chain.draws);
        if let Some(approximation) = &self.approximation {
            return approximation.describe(lengths().sum());
        }
        let fewest = lengths().min().unwrap_or(0);
        let most = lengths().max().unwrap_or(0);
        let range = if fewest == most {
            String::new()
        } else {
            format!("{fewest} to ")
        };
        let mut facts = vec![format!(
            "{} of {range}{}",
            counted(self.chains.len(), "chain"),
            counted(most, "draw")
        )];
        if self.chains.iter().any(|chain| chain.divergences.is_some()) {
            facts.push(counted(self.divergences(), "divergence"));
        }
        let depth_hits = self
            .chains
            .iter()
            .filter_map(|chain| chain.depth_hits)
            .reduce(|a, b| a + b);
        facts.extend(depth_hits.map(|hits| format!("{hits} at the depth limit")));
        let e_bfmi = self
            .chains
            .iter()
            .filter_map(|chain| chain.e_bfmi)
            .reduce(f64::min);
        facts.extend(
            e_bfmi
                .filter(|least| least.is_finite())
                .map(|least| format!("least E-BFMI {least:.2}")),
        );
        facts.join(", ") + "."
    }
}

/// The first few elements of each variable, as many as fit, and a line for the
/// rest. Parameters have the first claim to the room.
fn abridged(rows: &[Row]) -> Vec<Cells> {
    let mut variables: Vec<&[Row]> = rows.chunk_by(|a, b| a.variable() == b.variable()).collect();
    variables.sort_by_key(|rows| comes_last(&rows[0]));
    let (own, derived) = variables.split_at(variables.partition_point(|it| !comes_last(&it[0])));
    let reserved = lines_for(derived, FEWEST_LINES).min(DERIVED_LINES);
    let own_share = greatest_share(own, SCREEN_ROWS - reserved);
    let left = SCREEN_ROWS.saturating_sub(lines_for(own, own_share));
    let derived_share = greatest_share(derived, left);
    let fits = lines_for(own, own_share) + lines_for(derived, derived_share) <= SCREEN_ROWS;

    let mut lines = Vec::new();
    for (index, rows) in variables.iter().enumerate() {
        let share = if index < own.len() {
            own_share
        } else {
            derived_share
        };
        if !fits && lines.len() + rows.len().min(share) >= SCREEN_ROWS {
            let rest = variables[index..].concat();
            lines.push(worst(format!("... {} more", rest.len()), &rest));
            break;
        }
        let (shown, hidden) = rows.split_at(if rows.len() <= share {
            rows.len()
        } else {
            share - 1
        });
        lines.extend(shown.iter().map(line));
        if !hidden.is_empty() {
            lines.push(worst(
                format!("... {} more {}", hidden.len(), rows[0].variable()),
                hidden,
            ));
        }
    }
    lines
}

/// CmdStan's files don't say which columns are parameters, but by custom these
/// names have an element for each observation.
fn comes_last(row: &Row) -> bool {
    let is_customary = row.variable() == "log_lik" || row.variable().ends_with("_rep");
    row.is_derived() || row.parameter.is_none() && is_customary
}

/// How many lines some variables take, if each may take `share`.
fn lines_for(variables: &[&[Row]], share: usize) -> usize {
    variables.iter().map(|rows| rows.len().min(share)).sum()
}

fn greatest_share(variables: &[&[Row]], room: usize) -> usize {
    let shares = FEWEST_LINES..SCREEN_ROWS;
    let fitting = shares.take_while(|&share| lines_for(variables, share) <= room);
    fitting.last().unwrap_or(FEWEST_LINES)
}

/// A row's name, then its rounded estimates.
pub(crate) fn line(row: &Row) -> Cells {
    let e = &row.estimates;
    let mut line = worst(row.shown().into(), std::slice::from_ref(row));
    let numbers = [e.mean, e.mcse_mean, e.sd, e.q5, e.median, e.q95];
    // Outliers inflate the sd, and would round the quantiles away.
    let spread = [e.sd, e.q95 - e.q5]
        .into_iter()
        .filter(|spread| spread.is_normal())
        .reduce(f64::min);
    for (cell, number) in line[1..7].iter_mut().zip(numbers) {
        *cell = rounded(number, spread);
    }
    line
}

/// A line with only the worst diagnostics of `rows`.
fn worst(name: String, rows: &[Row]) -> Cells {
    let estimates = || rows.iter().map(|row| row.estimates);
    let cell = |value: f64, decimals: usize| {
        if value.is_nan() {
            "-".into()
        } else {
            format!("{value:.decimals$}")
        }
    };
    let mut line = Cells::default();
    line[0] = name;
    line[7] = cell(
        estimates()
            .map(|e| e.ess_bulk)
            .fold(f64::NAN, f64::min)
            .floor(),
        0,
    );
    line[8] = cell(
        estimates()
            .map(|e| e.ess_tail)
            .fold(f64::NAN, f64::min)
            .floor(),
        0,
    );
    line[9] = cell(estimates().map(|e| e.r_hat).fold(f64::NAN, f64::max), 3);
    line
}

/// Rounds at the third digit of the spread of the draws.
fn rounded(value: f64, spread: Option<f64>) -> String {
    let magnitude = |value: f64| value.abs().log10().floor().max(-400.0) as i32;
    let Some(last) = spread
        .map(|spread| magnitude(spread) - 2)
        .filter(|_| value.is_finite())
    else {
        return match value {
            _ if value.is_nan() => "-".into(),
            _ if value == 0.0 || value.is_infinite() || (-4..9).contains(&magnitude(value)) => {
                format!("{value:.6}")
                    .trim_end_matches('0')
                    .trim_end_matches('.')
                    .into()
            }
            _ => format!("{value:.3e}"),
        };
    };
    if last >= -6 && magnitude(value) < 7 {
        format!("{value:.0$}", (-last).max(0) as usize)
    } else {
        format!(
            "{value:.0$e}",
            (magnitude(value) - last).clamp(0, 6) as usize
        )
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A list for a sentence, which counts all but its first few items.
pub fn first_few(mut items: impl ExactSizeIterator<Item = String>) -> String {
    const NAMED: usize = 3;
    let count = if items.len() == NAMED + 1 {
        NAMED + 1
    } else {
        NAMED
    };
    let first = items.by_ref().take(count).collect::<Vec<_>>().join(", ");
    if items.len() == 0 {
        first
    } else {
        format!("{first} and {} more", items.len())
    }
}
