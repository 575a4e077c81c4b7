//! One table that holds several chains, as cmdstanpy, posterior and ArviZ write
//! it, in either format.

use std::collections::HashMap;

use crate::Error;

/// The names of a column that numbers the chains, and of those that number the
/// draws beside it.
const STYLES: [(&str, &[&str]); 3] = [
    ("chain__", &["iter__", "draw__"]),
    (".chain", &[".iteration", ".draw"]),
    ("chain", &["iteration", "iter", "draw"]),
];

/// A file whose columns may number its chains.
pub(crate) trait DrawTable {
    /// Every row of one column.
    fn column(&self, index: usize) -> Result<Vec<f64>, Error>;

    /// An error that says where this row is.
    fn error_at(&self, row: usize, problem: String) -> Error;
}

/// Where a table has its chains.
pub(crate) struct Grouping {
    /// The rows of each chain, of which there is at least one. The chains are
    /// in the order in which they first appear.
    pub chains: Vec<Vec<usize>>,
    /// The columns that hold draws, and don't only number the rows.
    pub kept: Vec<usize>,
}

impl Grouping {
    /// `None` if no column numbers the chains.
    ///
    /// In a file from a sampler, which `is_one_chain`, a column named `chain`
    /// is one of the model's variables.
    pub fn find(
        table: &impl DrawTable,
        names: &[String],
        is_one_chain: bool,
    ) -> Result<Option<Grouping>, Error> {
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
            return Ok(None);
        };
        let labels = table.column(chain)?;
        if let Some(row) = labels.iter().position(|label| label.fract() != 0.0) {
            let name = &names[chain];
            let problem = format!("`{name}` numbers the chains, so it must be whole");
            return Err(table.error_at(row, problem));
        }
        let counters: Vec<usize> = draws.iter().filter_map(|name| find(name)).collect();
        let mut chains = groups(&labels);
        if let Some(&counter) = counters.first() {
            let order = table.column(counter)?;
            for rows in &mut chains {
                rows.sort_by(|&a, &b| order[a].total_cmp(&order[b]));
            }
        }
        // pandas and R put the numbers of the rows first, with no name.
        let is_row_number = |at: usize| at == 0 && names[at].is_empty();
        let kept = (0..names.len())
            .filter(|&at| at != chain && !counters.contains(&at) && !is_row_number(at))
            .collect();
        Ok(Some(Grouping { chains, kept }))
    }

    pub fn kept_names(&self, names: &[String]) -> Vec<String> {
        self.kept.iter().map(|&at| names[at].clone()).collect()
    }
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
