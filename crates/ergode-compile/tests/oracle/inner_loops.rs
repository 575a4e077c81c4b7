//! Double loops over pairs, whose later runs become calls of one routine.

use ergode_compile::Model;
use ergode_jit::Isa;

use crate::compare::Reading;
use crate::compile;

/// `work` adds to `rate` for event `i`, from the events before it.
fn program(events: usize, work: &str) -> String {
    format!(
        "functions {{ real decay(real gap, real speed) {{ return speed * exp(-speed * gap); }} }}
         transformed data {{
           int N = {events}; vector[N] t = linspaced_vector(N, 0.01, 9); array[N] int kind;
           for (n in 1:N) {{ t[n] += 0.001 * sin(n); kind[n] = 1 + (n * n) % 3; }}
         }}
         parameters {{ real<lower=0> a, b; matrix<lower=0>[3, 3] A; matrix[N, 2] z; }}
         model {{
           vector[N] w = exp(a * t / 9); vector[N] rates = zeros_vector(N); real gap = 0;
           for (i in 2:N) {{ real rate = a; {work} target += log(rate + rates[i]) + gap; }}
         }}"
    )
}

/// The rows in the log density's term graph.
fn size(model: &Model) -> usize {
    let listing = model.listing().unwrap();
    let trace = listing.split("after spread_terms").next().unwrap();
    let rows = trace.split(" rows").filter_map(|before| {
        let count = before.rsplit(|it: char| !it.is_ascii_digit()).next()?;
        count.parse::<usize>().ok()
    });
    rows.sum()
}

fn agrees(model: &Model) {
    let point = Vec::from_iter((0..model.dimension()).map(|index| (index as f64 + 0.5).sin()));
    let expected = Reading::of_gradient(&mut model.interpreter(), &point);
    assert!(expected.log_density.is_finite());
    let mut evaluator = model.evaluator();
    let alone = Reading::of_gradient(&mut evaluator, &point);
    assert!(expected.gap(&alone) < 1e-9, "{:e}", expected.gap(&alone));
    assert_eq!(evaluator.misses(), 0);
    evaluator.use_threads(3);
    assert_eq!(
        alone.gap(&Reading::of_gradient(&mut evaluator, &point)),
        0.0
    );
}

fn has_calls(model: &Model) -> bool {
    let description = model.describe();
    let density = description.lines().nth(1).unwrap();
    !density.contains("solver calls: 0")
}

#[test]
fn pairs_become_calls_that_agree_with_the_interpreter() {
    let isas = Isa::available();
    for (work, isa) in [
        "for (j in 1:(i - 1)) rate += w[j] * (t[i] - t[j] + b) ^ -a;",
        "rate += sum(w[1:(i - 1)] .* exp(-b * (t[i] - t[1:(i - 1)])));",
        // Backwards, through a function, into an element.
        "for (j in 1:(i - 1)) rates[i] += decay(t[i] - t[i - j], b);",
        // Through indices that are data, with a variable that is overwritten.
        "for (j in 1:(i - 1)) { gap = t[i] - t[j]; rate += A[kind[i], kind[j]] * exp(-b * gap); }",
        // Branches, rows of a matrix, and two sums at once.
        "for (j in 1:(i - 1)) {
           if (kind[j] == kind[i] && j % 4 == 0) continue;
           real d = distance(z[i], z[j]);
           if (d < 1) rate += d; else d ~ normal(1, b);
         }",
    ]
    .into_iter()
    .zip(isas.iter().rev().cycle())
    {
        let model = compile(&program(800, work), *isa);
        assert!(has_calls(&model), "{work}");
        agrees(&model);
    }
}

#[test]
fn the_graph_does_not_grow_with_the_pairs() {
    let work = "for (j in 1:(i - 1)) rate += exp(-b * (t[i] - t[j]));";
    let [small, large] =
        [1000, 3000].map(|events| size(&compile(&program(events, work), Isa::best())));
    assert!(
        small > 1 << 18 && large < small + small / 10,
        "{small}, {large}"
    );
}

#[test]
fn iterations_that_depend_on_each_other_stay_rows() {
    for work in [
        "for (j in 1:(i - 1)) rate = 0.5 * rate + exp(-b * (t[i] - t[j]));",
        "for (j in 1:(i - 1)) { rate += exp(-b * gap); gap = t[i] - t[j]; }",
        "for (j in 1:(i - 1)) { rate += exp(-b * (t[i] - t[j])); if (j > 780) break; }",
        "for (j in 1:(i - 1)) rates[i] += exp(-b * (t[i] - t[j]) - rates[j]);",
    ] {
        let model = compile(&program(800, work), Isa::best());
        assert!(!has_calls(&model), "{work}");
    }
}

#[test]
fn a_check_in_a_late_pair_rejects() {
    let work = "for (j in 1:(i - 1)) { if (b * (t[i] - t[j]) > 8.9) reject(\"far\"); rate += exp(-b * t[j] * t[i]); }";
    let model = compile(&program(800, work), Isa::best());
    assert!(has_calls(&model));
    let mut point = vec![0.0; model.dimension()];
    assert_eq!(
        model.evaluator().log_density(&point).unwrap(),
        f64::NEG_INFINITY
    );
    point[1] = -0.1;
    assert!(model.evaluator().log_density(&point).unwrap().is_finite());
}
