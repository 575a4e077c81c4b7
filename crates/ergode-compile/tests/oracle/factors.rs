//! The factor table: what it says of written programs, and that its factors add
//! up to the log density of any.

use ergode_compile::{Argument, Degree, Element, FactorFamily, FactorId, FactorTable, Model, Role};
use ergode_jit::Isa;
use ergode_lang::Family;
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::compare::scatter;
use crate::generate::Case;
use crate::{compile_with, seeds};

/// The second and the fourth rows are the same.
const DATA: &str = r#"{"y": [0.5, 1.5, -1, 1.5], "g": [1, 2, 3, 2], "k": [0, 1, 1, 1],
    "X": [[1, 2], [3, 4], [5, 6], [3, 4]]}"#;

/// The columns of a draw are `mu`, `sigma`, `u[1]` to `u[3]`, and then `more`.
fn program(functions: &str, more: &str, model: &str) -> Model {
    let source = format!(
        "functions {{ {functions} }}
         data {{ vector[4] y; array[4] int g; array[4] int k; matrix[4, 2] X; }}
         parameters {{ real mu; real<lower=0> sigma; vector[3] u; {more} }}
         model {{ {model} }}"
    );
    compile_with(&source, DATA, Isa::best())
}

/// How far the factors are from adding up, unless the point is rejected.
fn shortfall(model: &Model, table: &FactorTable, seed: u64) -> Option<f64> {
    let point = scatter(model, 1.0, &mut SmallRng::seed_from_u64(seed));
    let expected = model.interpreter().log_density(&point).ok()?;
    let values = table.values(&point);
    let total = table.constant() + values.iter().sum::<f64>();
    let size = 1.0 + values.iter().map(|value| value.abs()).sum::<f64>();
    expected
        .is_finite()
        .then_some((total - expected).abs() / size)
}

#[track_caller]
fn table_of(model: &Model) -> FactorTable {
    let table = model.factors().unwrap_or_else(|why| panic!("{why}"));
    let gaps: Vec<f64> = (0..8)
        .filter_map(|seed| shortfall(model, &table, seed))
        .collect();
    assert!(
        !gaps.is_empty() && gaps.iter().all(|&gap| gap < 1e-12),
        "{gaps:?}"
    );
    table
}

fn show(argument: &Argument) -> String {
    let element = |element: &Element| match element {
        Element::Number(number) => number.to_string(),
        Element::Parameter(column) => format!("p{column}"),
        Element::Derived => "f".to_owned(),
    };
    let elements: Vec<_> = argument.elements.iter().map(element).collect();
    match argument.dims[..] {
        [] => elements.concat(),
        _ => format!("[{}]", elements.join(" ")),
    }
}

/// A line for each factor but the Jacobians: its role, its row, and its call.
#[track_caller]
fn lines(model: &Model) -> Vec<String> {
    let table = table_of(model);
    let mut lines = Vec::new();
    for (id, factor) in table.iter().filter(|(_, it)| it.role != Role::Jacobian) {
        let family = match factor.family {
            FactorFamily::Library(family) => family.name(),
            FactorFamily::Custom(function) => &model.program().functions[function.0 as usize].name,
            FactorFamily::Truncation => "truncation",
            FactorFamily::Unnamed(degree) => &format!("{degree:?}"),
        };
        let mut line = format!("{:?} {} {family}", factor.role, factor.row);
        for argument in table.variate(id).iter().chain(&table.arguments(id)) {
            line += &format!(" {}", show(argument));
        }
        if factor.weight != 1.0 {
            line += &format!(" times {}", factor.weight);
        }
        if factor.is_conditional() {
            line += " if";
        }
        lines.push(line);
    }
    lines
}

#[test]
fn a_likelihood_has_the_same_factors_however_it_is_written() {
    let functions = "
        real one(real y, real mean, real scale) { return normal_lpdf(y | mean, scale); }
        void add_lp(vector y, vector mean, real scale) { y ~ normal(mean, scale); }
        real part_lpmf(array[] int g, int start, int end, vector y, vector u, real scale) {
          return normal_lupdf(y[start:end] | u[g], scale);
        }";
    for statements in [
        "y ~ normal(u[g], sigma);",
        "for (n in 1:4) y[n] ~ normal(u[g[n]], sigma);",
        "target += normal_lpdf(y | u[g], sigma);",
        "real lp = 0; for (n in 1:4) lp += normal_lpdf(y[n] | u[g[n]], sigma); target += lp;",
        "vector[4] lp; for (n in 1:4) lp[n] = one(y[n], u[g[n]], sigma); target += sum(lp);",
        "vector[4] lp; for (n in 1:4) lp[n] = one(y[n], u[g[n]], sigma); target += lp;",
        "add_lp(y, u[g], sigma);",
        "target += reduce_sum(part_lupmf, g, 1, y, u, sigma);",
    ] {
        let expected = [
            "Observation 0 normal 0.5 p2 p1",
            "Observation 1 normal 1.5 p3 p1",
            "Observation 2 normal -1 p4 p1",
            "Observation 3 normal 1.5 p3 p1",
        ];
        assert_eq!(
            lines(&program(functions, "", statements)),
            expected,
            "{statements}"
        );
    }
}

#[test]
fn priors_and_jacobians_have_their_places_and_coordinates() {
    let model = program(
        "",
        "",
        "sigma ~ exponential(2); head(u, 2) ~ normal(2 * mu, 1); log(sigma) ~ std_normal();",
    );
    let expected = [
        "Prior 0 exponential p1 2",
        "Prior 0 normal p2 f 1",
        "Prior 1 normal p3 f 1",
        "Prior 0 std_normal f",
    ];
    assert_eq!(lines(&model), expected);
    let table = table_of(&model);
    let text = |id| model.program().sources.text(table[FactorId(id)].span);
    assert_eq!(table[FactorId(0)].role, Role::Jacobian);
    assert!(text(0).contains("sigma") && !text(0).contains('~'));
    assert!(text(3).starts_with("head(u, 2) ~ normal"));
    let coordinates: Vec<_> = table.iter().map(|(id, _)| table.coordinates(id)).collect();
    assert_eq!(coordinates, [&[1][..], &[1], &[0, 2], &[0, 3], &[1]]);
}

#[test]
fn a_density_that_shares_work_has_a_factor_for_each_variate() {
    let more = "vector[2] b; ordered[2] c; matrix[2, 3] B;";
    let scale = "diag_matrix(rep_vector(sigma, 2))";
    let points = "{X[1], X[2], X[3], X[4]}";
    for statement in [
        "g ~ categorical(softmax(u));",
        "g ~ categorical_logit(u);",
        "g ~ ordered_logistic(mu * y, c);",
        "g ~ ordered_probit(mu * y, c);",
        "g ~ ordered_probit(mu, c);",
        "y ~ normal_id_glm(X, u[g], b, sigma);",
        "k ~ bernoulli_logit_glm(X, mu, b);",
        "k ~ bernoulli_logit_glm(X[1], u[g], b);",
        "k ~ binomial_logit_glm(g, X, mu, b);",
        "k ~ poisson_log_glm(X, mu, b);",
        "k ~ neg_binomial_2_log_glm(X, mu, b, sigma);",
        "g ~ ordered_logistic_glm(X, b, c);",
        "g ~ categorical_logit_glm(X, u, B);",
        &format!("{points} ~ multi_normal(b, {scale});"),
        &format!("{points} ~ multi_normal_cholesky({{b, c, b, c}}, {scale});"),
        &format!("{points} ~ multi_normal_prec(b, {scale});"),
        &format!("{points} ~ multi_student_t(3, b, {scale});"),
        &format!("{points} ~ multi_student_t_cholesky(3, b, {scale});"),
    ] {
        let lines = lines(&program("", more, statement));
        assert_eq!(lines.len(), 4, "{statement}");
        for (row, line) in lines.iter().enumerate() {
            assert!(line.starts_with(&format!("Observation {row} ")), "{line}");
        }
    }
    let regression = lines(&program("", more, "y ~ normal_id_glm(X, mu, b, sigma);"));
    assert_eq!(
        regression[2],
        "Observation 2 normal_id_glm -1 [5 6] p0 [p5 p6] p1"
    );
}

#[test]
fn a_program_s_own_density_is_one_factor_whatever_is_inside_it() {
    let functions = "
        real hurdle_lpmf(int k, real p, real rate) {
          return k == 0 ? bernoulli_lpmf(1 | p) : bernoulli_lpmf(0 | p) + poisson_lpmf(k | rate);
        }
        real walk_lpdf(vector x) { return -0.5 * dot_self(x[2:] - x[:2]); }";
    let model = program(
        functions,
        "",
        "u ~ walk(); for (n in 1:2) k[n] ~ hurdle(inv_logit(mu), sigma);",
    );
    let expected = [
        "Prior 0 walk_lpdf [p2 p3 p4]",
        "Observation 0 hurdle_lpmf 0 f p1",
        "Observation 1 hurdle_lpmf 1 f p1",
    ];
    assert_eq!(lines(&model), expected);
}

#[test]
fn a_term_with_no_family_is_classified_by_its_arithmetic() {
    for (term, degree) in [
        ("-2 * sigma + sum(u) / 3", Degree::Linear),
        ("dot_product(y, X * head(u, 2))", Degree::Linear),
        ("-0.5 * dot_self(u[g] - u[{3, 1, 1, 1}])", Degree::Quadratic),
        ("-square(mu - 1) - sigma^2", Degree::Quadratic),
        ("-quad_form(diag_matrix([1, 2, 3]'), u)", Degree::Quadratic),
        ("-sigma * dot_self(u)", Degree::Higher),
        ("-log(sigma)", Degree::Higher),
        ("-abs(mu)", Degree::Higher),
        ("y[1] * mu - log1p_exp(mu)", Degree::Higher),
    ] {
        let model = program("", "", &format!("target += {term};"));
        assert_eq!(lines(&model), [format!("Unknown 0 {degree:?}")], "{term}");
    }
    let elements = lines(&program("", "", "target += -square(u);"));
    assert_eq!(
        elements,
        [0, 1, 2].map(|row| format!("Unknown {row} Quadratic"))
    );
}

#[test]
fn a_mixture_takes_its_role_from_the_densities_inside_it() {
    let mix =
        |a, b| format!("log_mix(0.3, normal_lpdf({a} | u[1], 1), normal_lpdf({b} | u[2], sigma))");
    let statements = format!(
        "vector[2] lp; for (n in 1:2) lp[n] = {}; target += sum(lp); target += {}; target += {};",
        mix("y[n]", "y[n]"),
        mix("mu", "mu"),
        mix("mu", "y[1]"),
    );
    let expected = [
        "Observation 0 Higher",
        "Observation 1 Higher",
        "Prior 0 Higher",
        "Unknown 0 Higher",
    ];
    assert_eq!(lines(&program("", "", &statements)), expected);
}

#[test]
fn weights_truncations_and_conditions_are_kept() {
    let statements = "
        target += 0.25 * normal_lpdf(y[:2] | mu, 1) - square(mu);
        y[2] ~ normal(mu, sigma) T[0, ];
        if (mu > 0) u[1] ~ cauchy(0, 1);
        y[1] ~ normal(0, 1);";
    let expected = [
        "Observation 0 normal 0.5 p0 1 times 0.25",
        "Observation 1 normal 1.5 p0 1 times 0.25",
        "Unknown 0 Quadratic times -1",
        "Observation 0 normal 1.5 p0 p1",
        "Observation 0 truncation",
        "Prior 0 cauchy p2 0 1 if",
    ];
    assert_eq!(lines(&program("", "", statements)), expected);
}

#[test]
fn the_cases_of_an_int_share_a_row_and_keep_it_as_their_variate() {
    let more = "array[2] int<lower=1, upper=2> z; array[2] simplex[3] phi;";
    let statements =
        "for (n in 1:2) { z[n] ~ categorical_logit(u[:2]); g[n] ~ categorical(phi[z[n]]); }";
    let model = program("", more, statements);
    let expected = [
        "Prior 0 categorical_logit p5 [p2 p3] if",
        "Prior 0 categorical_logit p5 [p2 p3] if",
        "Observation 0 categorical 1 [p7 p9 p11] if",
        "Observation 0 categorical 1 [p8 p10 p12] if",
        "Prior 1 categorical_logit p6 [p2 p3] if",
        "Prior 1 categorical_logit p6 [p2 p3] if",
        "Observation 1 categorical 2 [p7 p9 p11] if",
        "Observation 1 categorical 2 [p8 p10 p12] if",
    ];
    assert_eq!(lines(&model), expected);
    let table = table_of(&model);
    let (last, factor) = table.iter().last().unwrap();
    assert_eq!(factor.family, FactorFamily::Library(Family::Categorical));
    assert_eq!(table.coordinates(last), [6, 9, 10]);
}

#[test]
fn a_program_with_no_fixed_terms_says_why() {
    let model = program(
        "",
        "",
        "real x = sigma; while (x > 0.1) { x /= 2; x ~ normal(mu, 1); }",
    );
    let why = model.factors().err().unwrap().to_string();
    assert!(
        why.contains("the number of iterations depends on parameters"),
        "{why}"
    );
}

#[test]
fn a_sum_that_doubles_again_and_again_is_not_opened_for_ever() {
    let statements =
        "real lp = normal_lpdf(mu | 0, 1); for (i in 1:80) lp = (lp + lp) / 2; target += lp;";
    assert!(table_of(&program("", "", statements)).len() < 10_000);
}

#[test]
fn the_factors_of_generated_programs_add_up_to_the_log_density() {
    let mut compared = 0;
    for seed in seeds() {
        let Case { source, json } = Case::tame(seed);
        let model = compile_with(&source, &json, Isa::best());
        let table = match model.factors() {
            Ok(table) => table,
            Err(_) if model.recompiles() => continue,
            Err(why) => panic!("program {seed} has no table: {why}"),
        };
        if let Some(gap) = shortfall(&model, &table, seed) {
            assert!(gap < 1e-9, "program {seed} is off by {gap:e}\n{source}");
            compared += 1;
        }
    }
    println!("{compared} programs were compared");
    assert!(2 * compared > seeds().count());
}
