//! Truncation in either tail, for every distribution with a cdf, however it is
//! written.

use ergode_jit::Isa;

use crate::back_ends::Tolerance::{OfScale, Relative};
use crate::back_ends::{assert_gives, compile};

/// A family, its arguments in `x`, and a range far in its lower tail and one
/// far in its upper.
const CONTINUOUS: [(&str, &str, [[f64; 2]; 2]); 23] = [
    ("normal", "x, x", [[-1000.1, -1000.0], [1000.0, 1000.1]]),
    (
        "student_t",
        "500 * x, x, x",
        [[-1001.0, -1000.0], [1000.0, 1001.0]],
    ),
    ("cauchy", "x, x", [[-2e250, -1e250], [1e250, 2e250]]),
    ("logistic", "x, x", [[-2001.0, -2000.0], [2000.0, 2001.0]]),
    (
        "double_exponential",
        "x, x",
        [[-2001.0, -2000.0], [2000.0, 2001.0]],
    ),
    (
        "skew_double_exponential",
        "x, x, x / 4",
        [[-2001.0, -2000.0], [2000.0, 2001.0]],
    ),
    ("gumbel", "x, x", [[-9.01, -9.0], [2000.0, 2001.0]]),
    ("skew_normal", "x, x, x", [[-100.1, -100.0], [100.0, 100.1]]),
    (
        "exp_mod_normal",
        "x, x, x",
        [[-100.1, -100.0], [1000.0, 1001.0]],
    ),
    (
        "von_mises",
        "x - 1.5, 1000 * x",
        [[-2.01, -2.0], [2.0, 2.01]],
    ),
    ("lognormal", "x, x", [[1e-40, 1.1e-40], [1e40, 1.1e40]]),
    ("exponential", "x", [[1e-250, 2e-250], [1000.0, 1001.0]]),
    ("weibull", "2 * x, x", [[1e-150, 2e-150], [20.0, 20.1]]),
    ("frechet", "2 * x, x", [[0.1, 0.1001], [1e150, 2e150]]),
    ("rayleigh", "x", [[1e-200, 2e-200], [100.0, 100.1]]),
    ("gamma", "2 * x, x", [[1e-150, 2e-150], [1000.0, 1001.0]]),
    ("inv_gamma", "2 * x, x", [[1e-3, 1.001e-3], [1e150, 2e150]]),
    ("chi_square", "4 * x", [[1e-150, 2e-150], [2000.0, 2001.0]]),
    (
        "scaled_inv_chi_square",
        "4 * x, x",
        [[5e-3, 5.01e-3], [1e150, 2e150]],
    ),
    ("pareto", "x, 2 * x", [[1.6, 1.7], [1e150, 2e150]]),
    (
        "pareto_type_2",
        "0, x, 2 * x",
        [[1e-250, 2e-250], [1e150, 2e150]],
    ),
    ("beta", "400 * x, 400 * x", [[0.01, 0.0101], [0.9899, 0.99]]),
    (
        "beta_proportion",
        "x / 3, 800 * x",
        [[0.01, 0.0101], [0.9899, 0.99]],
    ),
];

const DISCRETE: [(&str, &str, [i32; 2]); 7] = [
    ("poisson", "1000 * x", [10, 5000]),
    ("binomial", "5000, x / 3", [10, 4980]),
    ("neg_binomial", "1000 * x, 1", [10, 9000]),
    ("neg_binomial_2", "1000 * x, 1000 * x", [10, 9000]),
    ("beta_binomial", "30, x, 1e12 * x", [1, 26]),
    ("beta_neg_binomial", "x, 1e12 * x, x", [0, 26]),
    ("yule_simon", "500 * x", [1, 3000]),
];

fn program(model: &str) -> String {
    format!("parameters {{ real x; }} model {{ {model} }}")
}

/// Each way of writing the log chance of a range has the value and the slope of
/// `sum`, which adds up the density.
fn assert_forms_match(
    family: &str,
    arguments: &str,
    [low, high]: [String; 2],
    statement: &str,
    sum: &str,
) {
    let mut slope = [0.0];
    let mut interpreter =
        compile(&program(&format!("target += {sum};")), "{}", Isa::best()).interpreter();
    let value = interpreter
        .log_density_gradient(&[1.5], &mut slope)
        .unwrap();
    assert!(value.is_finite(), "{sum}");
    let call = |suffix, end: &str| format!("{family}_{suffix}({end} | {arguments})");
    let mut forms = vec![
        statement.to_owned(),
        format!(
            "target += log_diff_exp({}, {});",
            call("lcdf", &high),
            call("lcdf", &low)
        ),
        format!(
            "target += log_diff_exp({}, {});",
            call("lccdf", &low),
            call("lccdf", &high)
        ),
        format!(
            "target += log(exp({}) - exp({}));",
            call("lcdf", &high),
            call("lcdf", &low)
        ),
    ];
    if family != "beta_proportion" {
        forms.push(format!(
            "target += log({} - {});",
            call("cdf", &high),
            call("cdf", &low)
        ));
    }
    forms
        .iter()
        .for_each(|form| assert_gives(&program(form), &[1.5], value, &slope, OfScale(1e-9)));
}

/// A statement that adds the log chance of its range to the target, as the
/// difference that truncation makes.
fn by_truncation(family: &str, arguments: &str, low: &str, high: &str) -> String {
    let statement = format!("{high} ~ {family}({arguments})");
    format!("{statement} T[{low}, {high}]; target += -2 * target(); {statement};")
}

#[test]
fn continuous_ranges_match_the_integral_of_the_density() {
    // Simpson's rule.
    let weights =
        "append_row(1, append_row(3 - cos(pi() * linspaced_vector(1999, 1, 1999)), 1)) / 6000";
    for (family, arguments, ranges) in CONTINUOUS {
        for ends in ranges {
            let [low, high] = ends.map(|end| format!("{end:e}"));
            let sum = format!(
                "0; vector[2001] logs = log({weights}) + log({high} - {low});
                 for (k in 0:2000) logs[k + 1] += {family}_lpdf({low} + ({high} - {low}) * k / 2000.0 | {arguments});
                 target += log_sum_exp(logs)"
            );
            let statement = by_truncation(family, arguments, &low, &high);
            assert_forms_match(family, arguments, [low, high], &statement, &sum);
        }
    }
}

#[test]
fn discrete_ranges_match_the_sum_of_their_masses() {
    for (family, arguments, starts) in DISCRETE {
        for start in starts {
            let masses = [0, 1, 2].map(|k| format!("{family}_lpmf({} | {arguments})", start + k));
            let [before, low, high] = [start - 1, start, start + 2].map(|end| end.to_string());
            let statement = by_truncation(family, arguments, &low, &high);
            let sum = format!("log_sum_exp({{{}}})", masses.join(", "));
            assert_forms_match(family, arguments, [before, high], &statement, &sum);
        }
    }
}

/// It forgets the past, so this is the exponential on (0, 1).
#[test]
fn an_exponential_far_from_zero_has_a_finite_density() {
    for rate in [0.5, 7.5, 40.0] {
        let value = 2.0 * (f64::ln(rate) - f64::ln_1p(-f64::exp(-rate))) - 0.75 * rate;
        let slope = 2.0 / rate - 2.0 / rate.exp_m1() - 0.75;
        assert_gives(
            &program("[100.25, 100.5] ~ exponential(x) T[100, 101];"),
            &[rate],
            value,
            &[slope],
            Relative(1e-11),
        );
    }
}

/// The rows have their own means, of which some are far below the range.
#[test]
fn a_regression_is_its_mirror_image() {
    let source = |sign: &str, range: &str| {
        program(&format!(
            "rep_vector({sign}1001, 40) ~ normal({sign}x * linspaced_vector(40, 0, 1000), 2) T[{range}];"
        ))
    };
    let mut slope = [0.0];
    let mut mirror = compile(&source("-", "-2000, -1000"), "{}", Isa::best()).interpreter();
    let value = mirror.log_density_gradient(&[1.2], &mut slope).unwrap();
    assert_gives(
        &source("", "1000, 2000"),
        &[1.2],
        value,
        &slope,
        Relative(1e-10),
    );
}

#[test]
fn a_range_far_narrower_than_the_scale_is_uniform() {
    assert_gives(
        &program("0.3 ~ normal(0, exp(x)) T[0, 2];"),
        &[50.0],
        0.5 * (std::f64::consts::PI / 2.0).ln(),
        &[0.0],
        OfScale(1e-12),
    );
}

/// Its lcdf is 0 in doubles from 37 on, and its lccdf does not lean on it.
#[test]
fn a_programs_own_distribution_is_truncated_by_its_smaller_tail() {
    let source = "functions {
          real decay_lpdf(real y, real rate) { return log(rate) - rate * y; }
          real decay_lcdf(real y, real rate) { return log(1 - exp(-rate * y)); }
          real decay_lccdf(real y, real rate) { return -rate * y; }
        }
        parameters { real x; } model { 50 ~ decay(x) T[50, 51]; }";
    assert_gives(
        source,
        &[1.0],
        -f64::ln_1p(-f64::exp(-1.0)),
        &[1.0 - 1.0 / f64::exp_m1(1.0)],
        Relative(1e-12),
    );
}

/// The last three assign to `low` again, on the way to its use or around a
/// loop, so it must be taken as it stands.
#[test]
fn a_cdf_is_followed_through_a_variable_while_that_holds_it() {
    let ends = "real rate = x; real high = exponential_lcdf(1001 | rate); real low = exponential_lcdf(1000 | rate);";
    let far = (
        -1500.0 + f64::ln_1p(-f64::exp(-1.5)),
        -1000.0 + 1.0 / f64::exp_m1(1.5),
    );
    let whole = (f64::ln_1p(-f64::exp(-1.5)), 1.0 / f64::exp_m1(1.5));
    for (rest, (value, slope)) in [
        ("rate = 7; target += log_diff_exp(high, low);", far),
        ("if (x > 0) target += log(exp(high) - exp(low));", far),
        (
            "real p = exponential_cdf(1001 | x) - exponential_cdf(1000 | x); target += log(p);",
            far,
        ),
        ("target += log1m_exp(low);", (-1500.0, -1000.0)),
        ("low -= x; target += log_diff_exp(high, low);", whole),
        (
            "if (x > 0) low = -x; else low = exponential_lcdf(1 | x); target += log1m_exp(low);",
            whole,
        ),
        (
            "for (k in 1:2) { if (k == 2) target += log1m_exp(low); low = -x; }",
            whole,
        ),
    ] {
        assert_gives(
            &program(&format!("{ends} {rest}")),
            &[1.5],
            value,
            &[slope],
            Relative(1e-12),
        );
    }
}
