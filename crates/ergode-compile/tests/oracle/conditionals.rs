//! Every conditional against the whole log density: moving one member must
//! change both by the same amount.

use ergode_compile::{ConditionalBlock, Conditionals, Domain, Evaluator, Member, Statistic};
use ergode_jit::Isa;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::generate::Case;
use crate::{compare, compile, compile_with, seeds};

/// The log density of a state, by the interpreter. The program with no model
/// gives the Jacobian to take off.
struct Oracle {
    conditionals: Conditionals,
    whole: Evaluator,
    jacobian: Evaluator,
    compared: usize,
}

impl Oracle {
    fn log_density(&mut self, state: &[f64]) -> f64 {
        let point = self.conditionals.point(state);
        self.whole.log_density(point).unwrap() - self.jacobian.log_density(point).unwrap()
    }

    fn outputs(&mut self, kernel: Option<usize>, state: &[f64], len: usize) -> Vec<f64> {
        kernel.map_or(vec![0.0; len], |kernel| {
            self.conditionals.evaluate(kernel, state).unwrap().to_vec()
        })
    }

    /// The largest error for some members of a block. All move at once, as they
    /// must not notice each other.
    fn error(&mut self, block: &ConditionalBlock, state: &[f64], rng: &mut SmallRng) -> f64 {
        let mut moved = state.to_vec();
        let count = block.members.len();
        let width = if let Domain::Simplex(len) = block.domain {
            len
        } else {
            1
        };
        for &Member {
            slot,
            bounds: [low, high],
        } in &block.members
        {
            match block.domain {
                Domain::Integer => moved[slot] = rng.random_range(low as i32..=high as i32).into(),
                Domain::Real => {
                    moved[slot] +=
                        0.3 * (rng.random_range(low.max(-3.0)..high.min(3.0)) - state[slot])
                }
                Domain::Simplex(_) => moved[slot..][..width].rotate_left(1),
            }
        }
        let coefficients = self.outputs(block.coefficients, &moved, 0);
        let [before, after] =
            [state, &moved].map(|state| self.outputs(block.remainder, state, count));
        let base = self.log_density(state);
        let mut rest = &coefficients[..];
        let mut worst = 0.0;
        for (
            number,
            &Member {
                slot,
                bounds: [low, high],
            },
        ) in block.members.iter().enumerate()
        {
            let is_listed = block.domain == Domain::Integer && block.coefficients.is_some();
            let own = rest
                .split_off(
                    ..if is_listed {
                        (high - low) as usize + 1
                    } else {
                        width * block.statistics.len()
                    },
                )
                .unwrap();
            let local = |state: &[f64]| match is_listed {
                true => own[(state[slot] - low) as usize].ln(),
                false => {
                    let statistics = state[slot..][..width].iter().flat_map(|&x| {
                        block
                            .statistics
                            .iter()
                            .map(move |statistic| match *statistic {
                                Statistic::Power(halves) => x.powf(f64::from(halves) / 2.0),
                                Statistic::Log => x.ln(),
                                Statistic::Log1m => (-x).ln_1p(),
                            })
                    });
                    statistics
                        .zip(own)
                        .map(|(statistic, coefficient)| statistic * coefficient)
                        .sum()
                }
            };
            if number.is_multiple_of(count.div_ceil(3)) {
                let mut alone = state.to_vec();
                alone[slot..][..width].copy_from_slice(&moved[slot..][..width]);
                let expected = (self.log_density(&alone) - base).max(f64::NEG_INFINITY);
                let found = (local(&moved) - local(state) + after[number] - before[number])
                    .max(f64::NEG_INFINITY);
                // A relative probability can underflow.
                if found != expected
                    && !(is_listed && expected.abs() > 600.0)
                    && !(is_listed && local(state) < -600.0)
                {
                    worst = ((found - expected).abs() / (1.0 + base.abs()))
                        .min(f64::MAX)
                        .max(worst);
                }
                self.compared += 1;
            }
        }
        worst
    }
}

/// The largest error, and how many members were compared.
fn disagreement(source: &str, json: &str) -> (f64, usize) {
    let model = compile_with(source, json, Isa::best());
    let rng = &mut SmallRng::seed_from_u64(1);
    let Ok(conditionals) = model.conditionals() else {
        return (0.0, 0);
    };
    let declarations = &source[..source
        .find("transformed parameters")
        .or(source.find("model {"))
        .unwrap()];
    let jacobian = compile_with(declarations, json, Isa::best()).interpreter();
    let mut oracle = Oracle {
        conditionals,
        whole: model.interpreter(),
        jacobian,
        compared: 0,
    };
    let Some(point) = (0..200)
        .map(|_| compare::scatter(&model, 1.0, rng))
        .find(|point| oracle.whole.log_density(point).unwrap().is_finite())
    else {
        return (0.0, 0);
    };
    let state = oracle.conditionals.state(&point).to_vec();
    let blocks = oracle.conditionals.blocks().to_vec();
    let back = oracle.conditionals.point(&state);
    assert!(
        point.iter().zip(back).all(|(x, y)| (x - y).abs() < 1e-9),
        "{point:?} came back as {back:?}"
    );
    let blocks = blocks.iter().step_by(blocks.len().div_ceil(12).max(1));
    (
        blocks
            .map(|block| oracle.error(block, &state, rng))
            .fold(0.0, f64::max),
        oracle.compared,
    )
}

#[test]
fn generated_programs_have_the_right_conditionals() {
    let mut checked = 0;
    let seeds = seeds().step_by(9);
    for seed in seeds.clone() {
        // Recursion would leave most programs with no conditionals.
        let Case { source, json } = Case::tame(seed);
        let mut source = source.replace("0.1 + halve(v / 2)", "0.1 + v / 2");
        // In every other one, the groups and the flags are parameters.
        if seed % 2 == 1 {
            let ints = "array[N] int<lower=1, upper=J> g; array[N] int<lower=0, upper=1> flag;";
            source = (source.replacen("array[N] int g; array[N] int flag;", "", 1)).replacen(
                "parameters {",
                &format!("parameters {{ {ints}"),
                1,
            );
        }
        if source.contains("while") || source.contains("target()") {
            continue;
        }
        let (error, compared) = disagreement(&source, &json);
        assert!(
            error < 1e-9,
            "program {seed} is off by {error:e}:\n{source}"
        );
        checked += usize::from(compared > 0);
    }
    assert!(5 * checked > seeds.count(), "only {checked} were checked");
}

const DATA: &str = "
    transformed data {
      int N = 40; int K = 3; int L = 15;
      vector[N] y; array[N] int count, word, doc; array[N] vector[2] pair; array[K] simplex[L] known;
      for (n in 1:N) {
        y[n] = normal_rng(0, 1); count[n] = poisson_rng(2); word[n] = 1 + n * n % L; doc[n] = 1 + n % 4;
        pair[n] = [y[n], normal_rng(0, 1)]';
      }
      for (k in 1:K) known[k] = dirichlet_rng(rep_vector(1, L));
    }";

/// Parameters, a model, and for each parameter how many blocks it has, with `?`
/// if any has a remainder.
const WRITTEN: &[[&str; 3]] = &[
    [
        "simplex[K] w; vector[K] mu; vector<lower=0>[K] s; array[N] int<lower=1, upper=K> z;",
        "mu ~ normal(0, 5); s ~ inv_gamma(2, 2); z ~ categorical(w); y ~ normal(mu[z], sqrt(s[z]));",
        "w 1, mu 1, s 1, z 1",
    ],
    [
        "simplex[L] w; vector[L] mu; real<lower=0> s; array[N] int<lower=1, upper=L> z;",
        "s ~ cauchy(0, 1); for (n in 1:N) { real m = mu[z[n]]; z[n] ~ categorical(w); y[n] ~ normal(m, s); }",
        "w 1, mu 1, s 1?, z 1",
    ],
    [
        "real<lower=0, upper=1> p; real a, b; array[N] int<lower=0, upper=1> z;",
        "real lp = 0; z ~ bernoulli(p);
         for (n in 1:N) if (z[n]) lp += normal_lpdf(y[n] | a, 1); else lp += normal_lpdf(y[n] | b, 2);
         target += lp;",
        "p 1, a 1, b 1, z 1",
    ],
    [
        "array[4] simplex[L] theta; array[L] simplex[L] phi; array[N] int<lower=1, upper=L> z;",
        "for (n in 1:N) { z[n] ~ categorical(theta[doc[n]]); word[n] ~ categorical(phi[z[n]]); }",
        "theta 1, phi 1, z 1",
    ],
    [
        "row_stochastic_matrix[K, K] A; array[N] int<lower=1, upper=K> z;",
        "for (n in 2:N) z[n] ~ categorical(A[z[n - 1]]'); for (n in 1:N) word[n] ~ categorical(known[z[n]]);",
        "A 1, z 2",
    ],
    [
        "real<lower=0> a, b; int<lower=1, upper=N> t;",
        "count[:t] ~ poisson(a); for (n in t + 1:N) count[n] ~ poisson(b);",
        "a 1, b 1, t 1",
    ],
    [
        "vector<lower=0>[K] rate; array[2] int<lower=1, upper=N> t;",
        "if (t[2] < t[1]) reject(\"order\");
         for (n in 1:N) count[n] ~ poisson(n < t[1] ? rate[1] : n < t[2] ? rate[2] : rate[3]);",
        "rate 1, t 2",
    ],
    [
        "real<lower=0> rate; real<lower=0, upper=1> p; array[N] int<lower=count, upper=500> size;",
        "size ~ poisson(rate); count ~ binomial(size, p);",
        "rate 1, p 1, size 1?",
    ],
    [
        "vector[K] mu; array[N] int<lower=0, upper=K> z;",
        "for (n in 1:N) if (z[n] > 0) y[n] ~ normal(mu[z[n]], 1); else y[n] ~ normal(0, 3);",
        "mu 1, z 1",
    ],
    [
        "array[2] vector[2] mu; real<lower=0> v; array[N] int<lower=1, upper=2> z;",
        "for (n in 1:N) pair[n] ~ multi_normal(mu[z[n]], [[v + 1, 0.5], [0.5, 1]]);",
        "mu 2, v 1?, z 1",
    ],
    [
        "vector<lower=0>[2] v; array[N] int<lower=1, upper=2> z;",
        "for (n in 1:N) target += cholesky_decompose(diag_matrix(rep_vector(v[1] + 1, 9)))[2, 2] * y[n] * v[z[n]];",
        "v 2?, z 1",
    ],
    [
        "simplex[K] w; ordered[K] mu; real<lower=mu[1]> above;",
        "above ~ normal(0, 1);
         for (n in 1:N) target += log_sum_exp(log(w) - square(y[n] - mu));",
        "w 1?, mu 3?, above 1?",
    ],
];

#[test]
fn written_programs_have_the_right_conditionals_in_few_passes() {
    for [parameters, statements, expected] in WRITTEN {
        let source = format!("{DATA} parameters {{ {parameters} }} model {{ {statements} }}");
        let model = compile(&source, Isa::best());
        let conditionals = model
            .conditionals()
            .unwrap_or_else(|error| panic!("{error}"));
        let describe = |same: &[ConditionalBlock]| {
            let mark = if same.iter().any(|block| block.remainder.is_some()) {
                "?"
            } else {
                ""
            };
            format!("{} {}{mark}", same[0].name, same.len())
        };
        let found: Vec<_> = conditionals
            .blocks()
            .chunk_by(|a, b| a.name == b.name)
            .map(describe)
            .collect();
        assert_eq!(found.join(", "), *expected, "{statements}");
        let (error, compared) = disagreement(&source, "{}");
        assert!(
            error < 1e-10 && compared > 0,
            "off by {error:e} in {compared}: {statements}"
        );
        let (error, accepted) = compare::disagreement(&model, 1.0);
        assert!(
            error < 1e-10 && accepted > 0 && model.is_native() == [true; 2],
            "off by {error:e}: {statements}"
        );
    }
}

#[test]
fn huge_counts_and_shapes_stay_conjugate() {
    let source =
        "parameters { real<lower=0> rate; real<lower=0, upper=1> p; real<lower=0> shape; real<lower=0> y; }
        model {
          target += poisson_lpmf({300000, 7} | rate) + binomial_lpmf(300000 | 1000000, p);
          shape ~ lognormal(0, 1);
          y ~ gamma(1e6 * shape, 3);
        }";
    let conditionals = compile_with(source, "{}", Isa::best())
        .conditionals()
        .unwrap();
    let sliced = conditionals
        .blocks()
        .iter()
        .filter(|block| block.remainder.is_some() && !block.only_constrains);
    assert_eq!(
        sliced.map(|block| block.name.as_str()).collect::<Vec<_>>(),
        ["shape"]
    );
    let (error, compared) = disagreement(source, "{}");
    assert!(error < 1e-9 && compared >= 4, "{error} in {compared}");
}
