//! A program's own functions whose names Stan has since taken for built-in ones.

use rustc_hash::FxHashSet;

use super::edits::Edits;
use super::functions::{applied_words, headers};
use crate::brackets::Bracketed;
use crate::names::{self, Suffix};

/// Renames the function, or all those of its distribution. The program knew of no
/// built-in one, so every call is of its own.
pub(super) fn translate(run: &Bracketed, has_functions_alone: bool, name: &str, edits: &mut Edits) {
    let taken = family(name);
    if !is_recent(taken) {
        return;
    }
    let defined: FxHashSet<_> = headers(run, has_functions_alone)
        .map(|at| run.text(at))
        .collect();
    let is_free = |new: &String| defined.iter().all(|&other| family(other) != new);
    let Some(new) = Some(format!("own_{taken}")).filter(is_free) else {
        return;
    };
    for at in applied_words(run).filter(|&at| family(run.text(at)) == taken) {
        let word = run.text(at);
        let normalised = names::normalised(word);
        if run.before(at) == "~" || defined.contains(normalised.as_deref().unwrap_or(word)) {
            edits.replace(at, word.replacen(taken, &new, 1));
        }
    }
}

/// The name without any suffix of a distribution's function.
fn family(name: &str) -> &str {
    let suffix = Suffix::of(name);
    match name.rsplit_once('_') {
        Some((family, _)) if suffix.is_probability() || suffix == Suffix::Rng => family,
        _ => name,
    }
}

/// Whether the built-in function or family came after the first stanc3.
#[rustfmt::skip]
fn is_recent(name: &str) -> bool {
    const PREFIXES: [&str; 18] = [
        "complex_schur_", "dae", "eigendecompose", "fft", "hmm_", "hypergeometric_", "inv_fft",
        "lambert_w", "laplace_", "linspaced_", "ode_", "one_hot_", "ones_", "reduce_sum", "solve_",
        "svd", "to_complex", "zeros_",
    ];
    const SUFFIXES: [&str; 4] = ["_constrain", "_unconstrain", "_qf", "wishart_cholesky"];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || matches!(
            name,
            "beta_neg_binomial" | "binomial_logit_glm" | "categorical_logit_glm" | "chol2inv"
                | "csr_extract" | "dirichlet_multinomial" | "discrete_range" | "eigenvalues"
                | "eigenvectors" | "generalized_inverse" | "identity_matrix" | "inv_erfc"
                | "inv_inc_beta" | "ldexp" | "log_determinant_spd" | "log_inv_logit_diff"
                | "log_modified_bessel_first_kind" | "loglogistic" | "matrix_power"
                | "multi_student_t_cholesky" | "multinomial_logit" | "norm1" | "norm2"
                | "ordered_logistic_glm" | "qr" | "qr_thin" | "quantile" | "reverse"
                | "skew_double_exponential" | "symmetrize_from_lower_tri" | "to_int" | "trace_dot"
                | "uniform_simplex" | "yule_simon"
        )
}
