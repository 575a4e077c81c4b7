//! The marginal density and the joint draws of ints, against the interpreter at
//! every set of their values.

use ergode_compile::Model;
use ergode_jit::Isa;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{compile, seeds};

const DRAWS: u64 = 4000;

/// A set of the ints' values, as a whole point, with its probability.
type Case = (Vec<f64>, f64);

/// The log of the sum over the ints that are summed out, its gradient, and its
/// terms.
fn enumerate(model: &Model, point: &[f64]) -> (f64, Vec<f64>, Vec<Case>) {
    let left = &model.summation().unwrap().left;
    let mut points = vec![point.to_vec()];
    for &(coordinate, [low, high]) in model.integers().iter().filter(|it| !left.contains(it)) {
        let with = |point: &Vec<f64>, value: i32| {
            let mut point = point.clone();
            point[coordinate] = value.into();
            point
        };
        let each = |value| points.iter().map(move |point| with(point, value));
        points = (low..=high).flat_map(each).collect();
    }
    let mut interpreter = model.interpreter();
    let mut terms = Vec::new();
    for point in points {
        let mut slopes = vec![0.0; point.len()];
        let log = interpreter
            .log_density_gradient(&point, &mut slopes)
            .unwrap();
        terms.extend(log.is_finite().then_some((point, log, slopes)));
    }
    let most = terms.iter().map(|term| term.1).fold(f64::MIN, f64::max);
    let total = most
        + terms
            .iter()
            .map(|term| (term.1 - most).exp())
            .sum::<f64>()
            .ln();
    let mut gradient = vec![0.0; point.len()];
    let mut cases = Vec::new();
    for (point, log, slopes) in terms {
        let chance = (log - total).exp();
        for (sum, slope) in gradient.iter_mut().zip(slopes) {
            *sum += chance * slope;
        }
        cases.push((point, chance));
    }
    (total, gradient, cases)
}

/// Checks a program at a random point whose reals are within `radius`. Returns
/// whether it had a density there.
fn check(source: &str, radius: f64, rng: &mut SmallRng) -> bool {
    let model = compile(source, Isa::from_env().unwrap());
    let mut point = vec![0.0; model.dimension()];
    point.fill_with(|| rng.random_range(-radius..radius));
    for &(coordinate, [low, high]) in model.integers() {
        point[coordinate] = rng.random_range(low..=high).into();
    }
    let decisions = model.summation().unwrap().decisions.clone();
    let Some(mut marginal) = model.marginal() else {
        let why = decisions[0].obstacle.as_deref();
        assert_eq!(why, Some("no set of values is possible"), "{source}");
        return false;
    };
    let (expected, slopes, cases) = enumerate(&model, &point);
    let mut gradient = vec![0.0; point.len()];
    let found = marginal.evaluate(&point, Some(&mut gradient)).unwrap();
    if cases.is_empty() {
        assert_eq!(found, f64::NEG_INFINITY, "{source}");
        return false;
    }
    let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * (1.0 + b.abs());
    assert!(
        is_close(found, expected),
        "{found}, not {expected}, at {point:?} in {source}"
    );
    for &(coordinate, _) in model.integers() {
        gradient[coordinate] = slopes[coordinate];
    }
    let agrees = gradient.iter().zip(&slopes).all(|(&a, &b)| is_close(a, b));
    assert!(
        agrees,
        "{gradient:?}, not {slopes:?}, at {point:?} in {source}"
    );

    let name = |point: &[f64]| point.iter().map(|x| x.to_bits()).collect::<Vec<_>>();
    let mut counts: std::collections::HashMap<_, _> =
        cases.iter().map(|(point, _)| (name(point), 0.0)).collect();
    for key in 0..DRAWS {
        marginal.draw(&mut point, key).unwrap();
        let count = counts.get_mut(&name(&point));
        *count.unwrap_or_else(|| panic!("{point:?} is impossible in {source}")) += 1.0;
    }
    // Pearson's statistic, with neighbouring cases pooled until each pool
    // expects 20 draws.
    let mut pools = vec![(0.0, 0.0)];
    for (point, chance) in &cases {
        pools.extend((pools[pools.len() - 1].1 >= 20.0).then_some((0.0, 0.0)));
        let (seen, due) = pools.last_mut().unwrap();
        *seen += counts[&name(point)];
        *due += chance * DRAWS as f64;
    }
    let part = |&(seen, due): &(f64, f64)| (seen - due).powi(2) / due.max(20.0);
    let statistic: f64 = pools.iter().map(part).sum();
    // Laurent and Massart's bound, which is passed with a chance under e^-14.
    let freedom = pools.len() as f64;
    let bound = freedom + 2.0 * (14.0 * freedom).sqrt() + 28.0;
    assert!(
        statistic < bound,
        "{statistic} on {freedom} pools in {source}"
    );
    true
}

/// A factor graph of a few small ints `z`, perhaps with a wide one `w` and a
/// scalar `m` that picks a model.
fn random_program(rng: &mut SmallRng) -> String {
    let has_wide = rng.random_bool(0.4);
    let has_model = rng.random_bool(0.2);
    let count = rng.random_range(2..if has_wide { 4 } else { 7 });
    let upper = |_| ["1", "2", "2", "3", "3"][rng.random_range(0..5)];
    let uppers = (0..count).map(upper).collect::<Vec<_>>().join(", ");
    let mut statements = String::new();
    for _ in 0..rng.random_range(1..12) {
        let [a, b, c] = [(); 3].map(|()| format!("z[{}]", rng.random_range(1..=count)));
        let y = rng.random_range(0..3);
        let t = rng.random_range(0..22);
        let statement = match rng.random_range(0..if has_wide { 19 } else { 12 }) {
            0 => format!("{y} ~ normal(x[{a}], s);"),
            1 => format!("{a} ~ categorical(move[{b}]);"),
            2 => format!("{y} ~ poisson(({a} - 1) * s);"),
            3 => format!("if ({a} == {b} + 1) reject(\"no\");"),
            4 => format!("{y} ~ student_t(4, x[1] * {a} + x[{b}] - {c}, s);"),
            5 => format!("if ({a} > 1) {{ {b} - 1 ~ binomial(2, p); {c} ~ normal(x[2], 2); }}"),
            6 => format!("if (x[{a}] > 1) reject(\"high\");"),
            7 => format!("target += x[3] * ({a} == {b});"),
            8 => format!("{y} ~ normal(0, x[{a}] + 1);"),
            9 => format!("{y} ~ binomial_logit(3, {a} > 1 ? x[1] : x[2] * {b});"),
            10 => format!("{y} ~ neg_binomial_2(s * {a}, exp(x[2]));"),
            11 => format!("{{ real lp = 0; for (k in 1:{a}) lp += x[k] * {b}; target += lp; }}"),
            12 | 13 => format!("w ~ poisson(s); {y} ~ binomial(w, p);"),
            14 => format!("for (t in 1:20) sin(t) ~ normal(t < w ? x[1] : x[{a}], s);"),
            15 => "for (t in 1:20) t % 3 ~ poisson(t >= w ? s : p);".into(),
            16 => format!("if (w == {t} || (w > 4 && w < 9)) target += x[2];"),
            17 => "for (t in 1:20) cos(t) ~ normal(x[1 + (t > w)], 2);".into(),
            _ => format!("{t} ~ normal(x[1] * w, 5);"),
        };
        statements += &match has_model && rng.random() {
            true => format!("if (m) {{ {statement} }}\n"),
            false => format!("{statement}\n"),
        };
    }
    let wide = if has_wide {
        "int<lower=0, upper=20> w;"
    } else {
        ""
    };
    let model = if has_model {
        "int<lower=0, upper=1> m;"
    } else {
        ""
    };
    format!(
        "parameters {{
          array[{count}] int<lower=1, upper={{{uppers}}}> z; vector[3] x; {wide} real<lower=0> s;
          real<lower=0, upper=1> p; {model} array[3] simplex[3] move;
        }}
        model {{ {statements} }}"
    )
}

#[test]
fn random_factor_graphs_agree_with_enumeration() {
    let mut finite = 0;
    for seed in seeds() {
        let rng = &mut SmallRng::seed_from_u64(seed);
        finite += usize::from(check(&random_program(rng), 2.0, rng));
    }
    assert!(2 * finite > seeds().count(), "only {finite} had a density");
}

#[test]
fn hard_cases_agree_with_enumeration() {
    let programs = [
        // A state that can't be left is all but ruled out, and then wins.
        "parameters { array[8] int<lower=0, upper=1> z; real x; }
        model { for (t in 1:8) { if (t > 1 && z[t] != z[t - 1]) reject(\"moved\");
          target += z[t] * (t <= 4 ? -400 : 400.2 + x / 10); } }",
        // Two change points in order.
        "parameters { int<lower=1, upper=18> a, b; vector[3] mu; }
        model { if (b < a) reject(\"order\");
          for (t in 1:18) sin(t) ~ normal(t < a ? mu[1] : t < b ? mu[2] : mu[3], 2); }",
        // A count whose bound is far past its last visible term.
        "parameters { int<lower=0, upper=3000> n; real<lower=0, upper=1> p; real x; }
        model { n ~ poisson_log(6 + x / 4); {40, 55} ~ binomial(n, p); }",
        // A grid, a slice that an int ends, and a real whose bound is an int.
        "parameters { array[3, 3] int<lower=0, upper=1> z; real x; }
        model { for (i in 1:3) for (j in 1:2) target += x * ((z[i, j] == z[i, j + 1]) + z[j, i] * z[j + 1, i]); }",
        "parameters { int<lower=1, upper=20> k; real x; real<lower=0, upper=k> u; }
        model { linspaced_vector(20, 0, 1)[:k] ~ normal(x, 0.5); u ~ normal(1, 3); }",
        // The library's rare case for huge shapes.
        "parameters { array[2] int<lower=0, upper=1> z; real x; }
        model { for (n in 1:2) 1 ~ gamma(exp(20 + x + z[n]), exp(20 + x + z[n])); }",
        // Many short chains of one shape, in which a real can rule a move out.
        "parameters { array[6, 2] int<lower=0, upper=1> z; vector[6] x; real<lower=0, upper=1> p; }
        model { for (n in 1:6) { z[n, 1] ~ bernoulli_logit(x[n]);
          z[n, 2] ~ bernoulli(z[n, 1] * inv_logit(x[n])); 0 ~ bernoulli(z[n, 2] * p);
          if (z[n, 2] && x[n] > 0.3) reject(\"high\"); } }",
        // Such chains with densities in them, whose products underflow or not.
        "parameters { array[6, 2] int<lower=0, upper=1> z; vector[6] x; }
        model { for (n in 1:6) { if (z[n, 1] != z[n, 2]) reject(\"moved\");
          40 ~ normal(80 * z[n, 1] + x[n] / 40, 1); target += x[n] * z[n, 2]; } }",
        "parameters { array[6, 2] int<lower=0, upper=1> z; vector[6] x; }
        model { for (n in 1:6) { if (z[n, 1] != z[n, 2]) reject(\"moved\");
          0 ~ normal(40 * z[n, 1] + x[n] / 40, 1); 40 ~ normal(40 * z[n, 2], 1); } }",
        // Each value picks a decomposition.
        "parameters { array[3] int<lower=1, upper=2> z; array[2] cov_matrix[2] S; }
        model { for (n in 1:3) [n, 1]' ~ multi_normal([0, 0]', S[z[n]]); }",
    ];
    let rng = &mut SmallRng::seed_from_u64(1);
    for source in programs {
        assert!(check(source, 1.0, rng), "{source}");
    }
}

/// The counted cost of a gradient, for a change point among so many rows.
fn change_point_cost(rows: usize) -> f64 {
    let source = format!(
        "parameters {{ int<lower=1, upper={rows}> k; real a, b; }}
        model {{ for (t in 1:{rows}) sin(t) ~ normal(t < k ? a : b, 1); }}"
    );
    let model = compile(&source, Isa::from_env().unwrap());
    model.marginal().unwrap().cost()
}

#[test]
fn a_change_point_costs_time_in_proportion_to_its_series() {
    assert!(change_point_cost(4000) < 12.0 * change_point_cost(400));
}
