//! The names of columns.

use std::fmt::Write;

/// Whether a column has a row in the summary.
pub(crate) fn is_summarised(column: &str) -> bool {
    !column.ends_with("__") || column == "lp__"
}

/// The column names of a variable's elements, first index fastest.
pub fn element_names(name: &str, dims: &[usize]) -> impl Iterator<Item = String> {
    (0..dims.iter().product()).map(move |mut position: usize| {
        let mut column = name.to_owned();
        for dim in dims {
            let _ = write!(column, ".{}", position % dim + 1);
            position /= dim;
        }
        column
    })
}

/// A column as a Stan program spells it: `theta[1,2]` for `theta.1.2`, `t[3].2`
/// for `t.3:2`, and `z[1].real` for `z.1.real`. Other names stay as they are.
pub fn bracketed(column: &str) -> String {
    // Names come from files and go to terminals.
    let column = column.replace(char::is_control, "?");
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    let (path, part) = match column.rsplit_once('.') {
        Some((path, "real" | "imag")) => column.split_at(path.len()),
        _ => (column.as_str(), ""),
    };
    if !path.split(['.', ':']).skip(1).all(is_number) {
        return column;
    }
    let step = |step: &str| match step.split_once('.') {
        Some((name, indices)) => format!("{name}[{}]", indices.replace('.', ",")),
        None => step.to_owned(),
    };
    path.split(':').map(step).collect::<Vec<_>>().join(".") + part
}

/// Only the sampler's names end in two underscores, so their letter case can be
/// put right.
pub(crate) fn with_sampler_case(name: String) -> String {
    if name.ends_with("__") {
        name.to_ascii_lowercase()
    } else {
        name
    }
}

/// Refuses the names of the columns that hold draws, if those would be
/// misjudged.
pub(crate) fn check(names: &[String]) -> Result<(), &'static str> {
    if names.is_empty() {
        Err("it has only the numbers of its rows, and no draws")
    } else if names.iter().any(String::is_empty) {
        Err("a column has no name; if it numbers the rows, save the file without it")
    } else if names.iter().any(|name| name == ".log_weight") {
        Err("its draws have weights in `.log_weight`; resample them first")
    } else if let [first, second, ..] = names
        && [first, second].map(|name| name.to_ascii_lowercase().replace(['_', ' ', '.', '-'], ""))
            == ["lp", "acceptstat"]
        && [first, second] != ["lp__", "accept_stat__"]
    {
        Err(
            "the sampler's columns have been renamed, which would hide divergences; they must start `lp__,accept_stat__`",
        )
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_are_spelt_as_in_a_program() {
        let columns = [
            "a.1.2",
            "t:2.1",
            "t.3.1:2:1.4",
            "z.real",
            "t.1:2.3.imag",
            "n.obs",
            "a:b",
        ];
        let spelt = [
            "a[1,2]",
            "t.2[1]",
            "t[3,1].2.1[4]",
            "z.real",
            "t[1].2[3].imag",
            "n.obs",
            "a:b",
        ];
        assert_eq!(columns.map(super::bracketed), spelt);
    }
}
