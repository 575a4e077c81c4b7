//! Distributions and special functions: the edges of their ranges, their
//! checks, and that none is untested.

use std::path::Path;

use ergode_jit::Isa;

use crate::back_ends::{Expected, Tolerance, compile, mismatches};
use crate::table::Record;

const CDFS_AND_SPECIAL: &str = include_str!("tables/cdfs_and_special.jsonl");

fn program(term: &str) -> String {
    let term = term.replace("INF", "positive_infinity()");
    format!("parameters {{ real x; }} model {{ target += {term}; }}")
}

/// Each term at x = 0.5, where it has a value and a slope.
fn hold(cases: impl IntoIterator<Item = (String, f64, f64)>) {
    let mut report = String::new();
    for (term, log_density, slope) in cases {
        let expected = Expected {
            point: vec![0.5],
            log_density,
            gradient: vec![slope],
        };
        for mismatch in mismatches(
            &program(&term),
            "{}",
            &[expected],
            Tolerance::OfScale(1e-13),
        ) {
            report += &format!("{term}: {mismatch}\n");
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn cdfs_and_special_functions_match_mpmath() {
    let mut report = String::new();
    for case in CDFS_AND_SPECIAL.lines().map(Record::parse) {
        let source = case.text("program");
        let points = case.records("points");
        let points: Vec<Expected> = points.map(|point| point.expected()).collect();
        // Some of its forms are double integrals, with a fixed number of nodes.
        let tolerance = Tolerance::Relative(if source.contains("wiener") {
            1e-8
        } else {
            1e-9
        });
        for mismatch in mismatches(source, "{}", &points, tolerance) {
            report += &format!("{source}\n    {mismatch}\n");
        }
    }
    assert!(report.is_empty(), "{report}");
}

/// Truncation and censoring reach these ends, where a NaN slope would stop the
/// sampler.
#[test]
fn cdfs_are_flat_at_the_ends_of_the_support() {
    let families = [
        ("normal", "-INF", "INF", "x, x"),
        ("student_t", "-INF", "INF", "x, x, x"),
        ("cauchy", "-INF", "INF", "x, x"),
        ("logistic", "-INF", "INF", "x, x"),
        ("double_exponential", "-INF", "INF", "x, x"),
        ("gumbel", "-INF", "INF", "x, x"),
        ("skew_normal", "-INF", "INF", "x, x, x"),
        ("exp_mod_normal", "-INF", "INF", "x, x, x"),
        ("skew_double_exponential", "-INF", "INF", "x, x, x"),
        ("von_mises", "-pi()", "pi()", "x, x"),
        ("lognormal", "0", "INF", "x, x"),
        ("exponential", "0", "INF", "x"),
        ("weibull", "0", "INF", "x, x"),
        ("rayleigh", "0", "INF", "x"),
        ("gamma", "0", "INF", "x, x"),
        ("inv_gamma", "0", "INF", "x, x"),
        ("chi_square", "0", "INF", "x"),
        ("scaled_inv_chi_square", "0", "INF", "x, x"),
        ("pareto", "0.1", "INF", "x, x"),
        ("pareto_type_2", "0", "INF", "0, x, x"),
        ("beta", "0", "1", "x, x"),
        ("bernoulli", "-1", "1", "x"),
        ("binomial", "-1", "4", "4, x"),
        ("beta_binomial", "-1", "4", "4, x, x"),
        ("discrete_range", "0", "9", "1, 4"),
    ];
    hold(families.iter().flat_map(|(name, low, high, rest)| {
        let ends = [
            ("cdf", low, 0.0),
            ("lccdf", low, 0.0),
            ("cdf", high, 1.0),
            ("lcdf", high, 0.0),
        ];
        ends.map(|(form, end, value)| (format!("{name}_{form}({end} | {rest})"), value, 0.0))
    }));
}

#[test]
fn exact_values() {
    let cases = [
        (
            "poisson_lccdf(-1 | x) + neg_binomial_2_lccdf(-1 | x, x) + yule_simon_lccdf(0 | x)",
            0.0,
            0.0,
        ),
        (
            "beta_neg_binomial_lccdf(-1 | x, x, x) + poisson_lcdf(3 | 0 * x) + frechet_lcdf(INF | x, x)",
            0.0,
            0.0,
        ),
        (
            "inv_cloglog(2000 * x) + gumbel_cdf(-2000 | x, x) + frechet_cdf(1e-9 | 200 * x, x)",
            1.0,
            0.0,
        ),
        ("chi_square_lpdf(0 | 2) + log2() + x", 0.5, 1.0),
        (
            "x * (choose(3, 4) + choose(2000000000, 1) - 1999999999)",
            0.5,
            1.0,
        ),
        (
            "x * (rising_factorial(3, 4) %/% falling_factorial(5, 2) + rising_factorial(x, 0))",
            9.5,
            19.0,
        ),
        (
            "x * (hypot(5, 12) == 13) * (Phi(0) == 0.5) * (inv_Phi(0.5) == 0) * (lambert_w0(-1 / e()) == -1)",
            0.5,
            1.0,
        ),
        (
            "sum(ldexp([x, 1], {1, 2})) + sum(ldexp([[x, 1]], {{3, 0}}))",
            10.0,
            10.0,
        ),
        (
            "gamma_p(x, 0) + gamma_q(x, INF) + inv_inc_beta(x, x, 0) + inc_beta(1, 3, x - 0.5)",
            0.0,
            3.0,
        ),
        (
            "inv(inv_Phi(0)) + inv(std_normal_log_qf(0)) + inv(inv_erfc(2)) + x * 2 * owens_t(0, INF)",
            0.25,
            0.5,
        ),
    ];
    hold(cases.map(|(term, value, slope)| (term.to_owned(), value, slope)));
}

#[test]
fn bad_arguments_and_impossible_values_are_rejected() {
    let terms = "\
        beta_binomial_lpmf(5 | 4, x, x); beta_binomial_lcdf(1 | 4, -x, x); beta_proportion_lpdf(x | 2 * x, 1)
        beta_neg_binomial_lpmf(-1 | x, x, x); yule_simon_lpmf(0 | x); discrete_range_lpmf(5 | 1, 4)
        hypergeometric_lpmf(3 | 4, 2, 9); multinomial_lpmf({1, 2} | [x, 0.6]'); poisson_lcdf(-1 | x)
        ordered_probit_lpmf(2 | 0, [1, x]'); ordered_probit_lpmf(3 | 0, [x]'); chi_square_lpdf(-x | 2)
        inv_chi_square_lpdf(-x | 2); scaled_inv_chi_square_lpdf(x | 2, -x); gamma_lcdf(-x | 1, 1)
        frechet_lpdf(0 | x, x); pareto_lpdf(0.4 | x, 1); pareto_type_2_lpdf(0 | x, 1, 1); rayleigh_lpdf(0 | x)
        skew_normal_lpdf(0 | 0, -x, 1); exp_mod_normal_lpdf(0 | 0, 1, -x); gumbel_lpdf(0 | 0, -x)
        skew_double_exponential_lpdf(0 | 0, 1, 3 * x); von_mises_lpdf(0 | 0, -x); von_mises_lccdf(4 | 0, x)
        wiener_lpdf(x | 1, 0.5, 0.5, 1); wiener_lpdf(1 | 1, 0.5, 0.2, 1, 0, x, 0)
        wishart_lpdf([[1, 0], [0, 1]] | x, [[1, 0], [0, 1]])
        inv_wishart_lpdf([[x, 1], [1, x]] | 3, [[1, 0], [0, 1]])
        multi_student_t_lpdf([0]' | -x, [0]', [[1]]); multi_gp_lpdf([[1]] | [[1]], [-x]')
        gaussian_dlm_obs_lpdf([[1]] | [[1]], [[1]], [[9]], [[-x]], [0]', [[1]])
        acosh(x); lambert_w0(-x); lambert_wm1(x); tgamma(x - 1.5); gamma_p(-x, 1); inv_inc_beta(1, 1, 3 * x)
        std_normal_log_qf(x); bessel_second_kind(0, -x); log_modified_bessel_first_kind(-2, x); choose(34, 17)
        hypergeometric_2F1(1, 1, 1.5, 3 * x); hypergeometric_2F1(1, 1, -2, x); hypergeometric_1F0(1, 2 * x)";
    for term in terms.lines().flat_map(|line| line.split(';')) {
        let model = compile(&program(term), "{}", Isa::best());
        for mut evaluator in [model.evaluator(), model.interpreter()] {
            let log_density = evaluator.log_density_gradient(&[0.5], &mut [0.0]).unwrap();
            assert_eq!(log_density, f64::NEG_INFINITY, "{term}");
        }
    }
}

#[test]
fn every_distribution_and_special_function_has_a_case() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = |folder: &str| {
        std::fs::read_dir(root.join(folder))
            .unwrap()
            .map(|file| file.unwrap().path())
    };
    let read = |path| std::fs::read_to_string(path).unwrap();
    let tables =
        files("tests/reference/tables").filter(|path| path.extension() == Some("jsonl".as_ref()));
    let cases: String = tables.map(read).collect();
    let called: Vec<&str> = cases
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .collect();

    let special = [
        "bessel",
        "error_function",
        "hypergeometric",
        "incomplete",
        "special",
    ];
    let special =
        special.map(|name| root.join(format!("../ergode-lang/library/functions/{name}.stan")));
    let library: String = files("../ergode-lang/library/distributions")
        .chain(special)
        .map(read)
        .collect();
    let headers = library
        .lines()
        .filter(|line| line.starts_with(char::is_alphabetic));
    let names = headers.filter_map(|header| header.split('(').next()?.split(' ').next_back());
    let public: Vec<&str> = names.filter(|name| !name.starts_with('_')).collect();
    assert!(public.contains(&"normal_lcdf"));
    assert!(public.iter().filter(|name| name.ends_with("_lcdf")).count() >= 35);
    let untested: Vec<_> = public
        .iter()
        .filter(|name| !called.contains(name))
        .collect();
    assert!(untested.is_empty(), "{untested:?}");
}
