//! What Stan's names mean: reserved words, built-in functions and suffixes.

/// Whether the word is reserved for something other than a type.
#[rustfmt::skip]
pub(crate) fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "functions" | "data" | "transformed" | "parameters" | "model" | "generated" | "quantities"
            | "if" | "else" | "for" | "in" | "while" | "break" | "continue" | "return" | "void"
            | "target" | "jacobian" | "print" | "reject" | "fatal_error" | "profile"
            | "repeat" | "until" | "then" | "true" | "false" | "typedef" | "struct" | "var" | "export"
            | "extern" | "static" | "auto"
    ) || is_setting(word)
}

/// Whether the word names a part of a constraint, between `<` and `>`.
pub(crate) fn is_setting(word: &str) -> bool {
    matches!(word, "lower" | "upper" | "offset" | "multiplier")
}

/// Every function of Stan 2.39, whether the library has it or not, and then all
/// the library's, so names repeat.
pub(crate) fn builtins() -> impl Iterator<Item = &'static str> {
    include_str!("builtins.txt")
        .lines()
        .chain(crate::library::public_names())
}

pub(crate) fn is_builtin(name: &str) -> bool {
    builtins().any(|builtin| builtin == name)
}

/// Whether the function takes another function as an argument, and so cannot be
/// overloaded.
pub(crate) fn is_higher_order(name: &str) -> bool {
    const PREFIXES: [&str; 7] = [
        "ode_",
        "dae",
        "solve_",
        "reduce_sum",
        "laplace_",
        "integrate_",
        "algebra_solver",
    ];
    name == "map_rect" || PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && is_builtin(name)
}

/// Whether the built-in function is linear in its real arguments together.
#[rustfmt::skip]
pub(crate) fn is_linear(name: &str) -> bool {
    ["to_", "rep_", "append_", "sub_"].iter().any(|prefix| name.starts_with(prefix))
        || matches!(
            name,
            "add" | "subtract" | "minus" | "plus" | "sum" | "mean" | "cumulative_sum" | "trace"
                | "transpose" | "reverse" | "head" | "tail" | "segment" | "block" | "row" | "col"
                | "diagonal" | "diag_matrix" | "add_diag" | "symmetrize_from_lower_tri"
                | "get_real" | "get_imag" | "conj" | "fft" | "fft2" | "inv_fft" | "inv_fft2"
                // These are linear in pieces, with slopes of size 1.
                | "abs" | "min" | "max" | "fmin" | "fmax" | "sort_asc" | "sort_desc"
        )
}

/// Whether the built-in function is linear in any one argument, given the others.
#[rustfmt::skip]
pub(crate) fn is_product(name: &str) -> bool {
    matches!(
        name,
        "multiply" | "elt_multiply" | "dot_product" | "rows_dot_product" | "columns_dot_product"
            | "diag_pre_multiply" | "diag_post_multiply" | "csr_matrix_times_vector" | "fma"
            | "mdivide_left" | "mdivide_left_tri_low" | "mdivide_left_spd"
            | "mdivide_right" | "mdivide_right_tri_low" | "mdivide_right_spd"
    )
}

/// What the end of a function's name says about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Suffix {
    None,
    /// `_lpdf` and `_lpmf`.
    Density,
    /// `_lupdf` and `_lupmf`.
    Unnormalised,
    /// `_lcdf` and `_lccdf`.
    LogCdf,
    Cdf,
    Rng,
    Lp,
    Jacobian,
}

impl Suffix {
    pub fn of(name: &str) -> Suffix {
        match name.rsplit_once('_').map_or("", |(_, suffix)| suffix) {
            "lpdf" | "lpmf" => Suffix::Density,
            "lupdf" | "lupmf" => Suffix::Unnormalised,
            "lcdf" | "lccdf" => Suffix::LogCdf,
            "cdf" => Suffix::Cdf,
            "rng" => Suffix::Rng,
            "lp" => Suffix::Lp,
            "jacobian" => Suffix::Jacobian,
            _ => Suffix::None,
        }
    }

    /// Whether calls put `|` after the first argument.
    pub fn is_probability(self) -> bool {
        matches!(
            self,
            Suffix::Density | Suffix::Unnormalised | Suffix::LogCdf | Suffix::Cdf
        )
    }
}

/// `normal_lpdf` for `normal_lupdf`, and likewise for mass functions.
pub(crate) fn normalised(name: &str) -> Option<String> {
    let density = name
        .strip_suffix("_lupdf")
        .map(|family| format!("{family}_lpdf"));
    density.or_else(|| {
        name.strip_suffix("_lupmf")
            .map(|family| format!("{family}_lpmf"))
    })
}

/// The candidate that `name` is most likely a misspelling of.
pub(crate) fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<String> {
    let limit = (name.len() / 3).min(3);
    candidates
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= limit)
        .map(|candidate| {
            (
                edit_distance(name.as_bytes(), candidate.as_bytes()),
                candidate,
            )
        })
        .filter(|&(distance, _)| distance <= limit)
        .min()
        .map(|(_, candidate)| candidate.to_owned())
}

/// Counts insertions, deletions, changes and swaps of neighbours, and ignores
/// case. Only the first 64 bytes are compared, which bounds the work.
fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    let [a, b] = [a, b].map(|word| word[..word.len().min(64)].to_ascii_lowercase());
    let mut table = vec![vec![0; b.len() + 1]; a.len() + 1];
    for i in 0..=a.len() {
        for j in 0..=b.len() {
            table[i][j] = if i == 0 || j == 0 {
                i + j
            } else {
                let change = if a[i - 1] == b[j - 1] { 0 } else { 1 };
                let changed = table[i - 1][j - 1] + change;
                let best = changed.min(table[i - 1][j] + 1).min(table[i][j - 1] + 1);
                let swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
                if swapped {
                    best.min(table[i - 2][j - 2] + 1)
                } else {
                    best
                }
            };
        }
    }
    table[a.len()][b.len()]
}
