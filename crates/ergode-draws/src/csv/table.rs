//! One table that holds several chains, as cmdstanpy, posterior and ArviZ write
//! it.

use std::collections::HashMap;

use super::CsvChain;
use crate::columns::{BLOCK_VALUES, Columns};
use crate::{Error, Header};

/// The names of a column that numbers the chains, and of those that number the
/// draws beside it.
const STYLES: [(&str, &[&str]); 3] = [
    ("chain__", &["iter__", "draw__"]),
    (".chain", &[".iteration", ".draw"]),
    ("chain", &["iteration", "iter", "draw"]),
];

/// The chains of a file, in the order in which they first appear. `header`
/// loses the columns that only number rows.
///
/// In a file from a sampler, which `is_one_chain`, a column named `chain` is
/// one of the model's variables.
pub(super) fn split(
    whole: CsvChain,
    header: &mut Header,
    is_one_chain: bool,
) -> Result<Vec<CsvChain>, Error> {
    let names = &header.columns;
    let find = |name: &str| {
        names
            .iter()
            .position(|column| column.eq_ignore_ascii_case(name))
    };
    let mut styles = STYLES
        .iter()
        .filter(|(chain, _)| !(is_one_chain && *chain == "chain"));
    let style = styles.find_map(|(chain, draws)| Some((find(chain)?, *draws)));
    let Some((chain, draws)) = style else {
        return Ok(vec![whole]);
    };
    let labels = column(&whole, chain)?;
    if let Some(row) = labels.iter().position(|label| label.fract() != 0.0) {
        return Err(whole.complain_of(
            row,
            format!("`{}` numbers the chains, so it must be whole", names[chain]),
        ));
    }
    let counters: Vec<usize> = draws.iter().filter_map(|name| find(name)).collect();
    let mut chains = groups(&labels);
    if let Some(&counter) = counters.first() {
        let order = column(&whole, counter)?;
        for rows in chains.iter_mut() {
            rows.sort_by(|&a, &b| order[a].total_cmp(&order[b]));
        }
    }
    // pandas and R put the numbers of the rows first, with no name.
    let is_row_number = |at: usize| at == 0 && names[at].is_empty();
    let kept: Vec<usize> = (0..names.len())
        .filter(|&at| at != chain && !counters.contains(&at) && !is_row_number(at))
        .collect();
    header.columns = kept.iter().map(|&at| names[at].clone()).collect();
    let kept = kept.into();
    Ok(chains.iter().map(|rows| whole.part(rows, &kept)).collect())
}

/// The rows that have each label. A table with no rows is one empty chain.
fn groups(labels: &[f64]) -> Vec<Vec<usize>> {
    let mut places = HashMap::new();
    let mut groups = vec![Vec::new()];
    for (row, &label) in labels.iter().enumerate() {
        let count = places.len();
        let place = *places.entry(label as i64).or_insert(count);
        groups.resize_with(places.len(), Vec::new);
        groups[place].push(row);
    }
    groups
}

fn column(whole: &CsvChain, index: usize) -> Result<Vec<f64>, Error> {
    let mut reader = whole.clone();
    let block = (BLOCK_VALUES / whole.draws().max(1)).max(1);
    for first in (0..index).step_by(block) {
        reader.next(block.min(index - first))?;
    }
    reader.next(1)
}
