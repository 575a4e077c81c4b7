//! Procedures and deferred statements against the plain interpreter. Under the
//! tests' options every loop that the interpreter meets is compiled at once.

use ergode_compile::{Data, Evaluator, Model, Options};
use ergode_jit::Isa;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{compare, compile};

const FUNCTIONS: &str = "functions {
  int positive_rng(real rate) { while (1) { int n = poisson_rng(rate); if (n > 0) return n; } return 0; }
  int first_above(vector v, real x) { for (i in 1:size(v)) if (v[i] > x) return i; return size(v); }
  vector doubled(vector v, int i) { vector[size(v)] w = v; w[i] *= 2; return i > 3 ? w : v; }
  real walk_rng(int n) { return n < 1 ? 0 : normal_rng(0, 1) + walk_rng(n - 1 - bernoulli_rng(0.5)); }
  tuple(int, vector) split(vector v, int i) { return (i + 1, v[1:i]); }
  vector refused(vector v) { reject(\"never\"); }
  void insist(real x) { if (x > 6) reject(\"it is \", x); }
}";

/// The bits of a draw's columns, and the message of its fault.
fn draw(model: &Model, evaluator: &mut Evaluator, point: &[f64], key: u64) -> (Vec<u64>, String) {
    let lengths = model
        .variables()
        .iter()
        .map(|it| it.dims.iter().product::<usize>());
    let mut row = vec![0.0; lengths.sum()];
    match evaluator.write_draw(point, key, &mut row) {
        Ok(rejection) => {
            let bits = |x: &f64| if x.is_nan() { 1 } else { x.to_bits() };
            let message = rejection.map(|it| it.to_string()).unwrap_or_default();
            (row.iter().map(bits).collect(), message)
        }
        Err(error) => (Vec::new(), format!("fatal: {error}")),
    }
}

/// Insists on the same bits and messages, and returns the messages.
#[track_caller]
fn same_draws(model: &Model, source: &str, draws: u64) -> Vec<String> {
    let mut evaluators = [model.interpreter(), model.evaluator()];
    let both = |key| {
        let point = [0.25 * (key % 5) as f64];
        let [expected, found] = (evaluators.each_mut()).map(|it| draw(model, it, &point, key));
        assert_eq!(expected, found, "draw {key} of\n{source}");
        found.1
    };
    (0..draws).map(both).collect()
}

fn generating(body: &str) -> String {
    format!("{FUNCTIONS} parameters {{ real x; }} generated quantities {{\n{body}\n}}")
}

#[test]
fn random_control_flow_gives_the_interpreters_draws() {
    for body in [
        "vector[30] y; for (n in 1:30) { y[n] = normal_rng(x, 1); while (y[n] < 0) y[n] = normal_rng(x, 1); }",
        "array[9] int y; for (n in 1:9) y[n] = positive_rng(0.1 + x); int<lower=9> total = sum(y);",
        "array[640] int wins = rep_array(0, 640); for (n in 1:900) wins[discrete_range_rng(1, 640)] += 1;",
        "matrix[20, 30] m = rep_matrix(x, 20, 30); matrix[20, 30] old = m;
         for (n in 1:50) { m[discrete_range_rng(1, 20), positive_rng(2)] = n; if (n == 25) old = m; }",
        "real total; { int n = poisson_rng(5); vector[n] v = to_vector(normal_rng(rep_vector(x, n), 1)); total = sum(v); }",
        "real y = walk_rng(8); real before = x; real z = x; while (uniform_rng(0, 1) < 0.8) z += before; before = 7;",
        "tuple(int, complex) t = (0, x); while (t.1 < 4) { t.1 += bernoulli_rng(0.5); t.2 *= 1 + 2i; }",
        "real y = 0; for (n in 1:poisson_rng(9)) { if (n % 3 == 0) continue; y += n; }",
        "vector[20] v = rep_vector(x, 20); v[positive_rng(1)] = log(-1.0 - x) * 0; real y = 0; for (e in v) y += is_nan(e);",
    ] {
        let source = generating(body);
        let model = compile(&source, Isa::best());
        assert_eq!(model.is_native(), [true; 2], "{source}");
        let description = model.describe();
        assert!(!description.contains("again"), "{description}");
        assert!(same_draws(&model, &source, 40).iter().all(String::is_empty));
    }
}

#[test]
fn faults_in_a_procedure_have_the_interpreters_messages() {
    for (statement, expected) in [
        ("v[n] = 1;", "index 21 is out of range"),
        ("y = v[n - 5];", "out of range"),
        ("int unset; y = v[unset];", "never given a value"),
        ("y = normal_rng(0, 7 - n);", "normal_rng: the scale is 0"),
        ("y = sum(normal_rng(0, [1, 7 - n]));", "at element [2]"),
        ("insist(n);", "it is 7"),
        ("v = n == 4 ? refused(v) : v;", "never"),
        ("y = 1 %/% (n - 9);", "integer division by zero"),
        ("v = v[1:n];", "cannot be assigned"),
        ("vector[5 - n] w;", "must not be negative"),
        (
            "if (n > 3) fatal_error(\"at \", n, v[1:2]);",
            "fatal: error: at 4[NaN,NaN]",
        ),
    ] {
        let source = generating(&format!(
            "real early = x; real y; vector[20] v; int n = 0;
             while (n < 30 + poisson_rng(1)) {{ n += 1;\n{statement} }}"
        ));
        let messages = same_draws(&compile(&source, Isa::best()), &source, 2);
        assert!(messages[0].contains(expected), "{}", messages[0]);
    }
}

#[test]
fn a_loop_that_is_compiled_part_way_goes_on_where_it_was() {
    let source = generating(
        "real y = 0; int n = 0;
         while (n < 9000 + poisson_rng(1)) { n += 1; for (k in 1:3) y += normal_rng(x, k); }",
    );
    let program = ergode_lang::check_source("test.stan", &source, &[]).unwrap();
    let options = Options {
        seed: 1,
        isa: Isa::best(),
        verify: false,
    };
    let model = Model::new(program, Data::default(), options).unwrap();
    same_draws(&model, &source, 2);
}

const STATEMENTS: &[&str] = &[
    "r = $;",
    "s += $;",
    "i = @;",
    "{ int N = @; v[N] = $; }",
    "{ int N = @; v[N] += $; }",
    "{ int N = @; m[N, i] = $; }",
    "{ int N = @; k[N] = @; }",
    "v = #;",
    "w = #;",
    "m[i] = #';",
    "v[k] = #;",
    "v[2:] = v[:13];",
    "insist($);",
    "if (?) { ~ }",
    "if (?) { ~ } else { ~ ~ }",
    "for (N in 1:@) { ~ if (?) continue; s += N; ~ }",
    "for (N in @:14) { ~ if (?) break; r = v[N]; }",
    "while (uniform_rng(0, 1) < 0.6) { ~ ~ }",
    "{ vector[@] N = rep_vector($, @); r = sum(N); }",
    "{ vector[14] N = #; ~ N[i] = $; w = N; }",
    "{ tuple(int, vector[3]) N = split(#, 3); r = N.2[2] + N.1; }",
];
const REALS: &[&str] = &[
    "x",
    "r",
    "s",
    "0.5",
    "i",
    "v[@]",
    "w[@]",
    "m[@, @]",
    "#[@]",
    "($ + $)",
    "($ * $)",
    "($ / $)",
    "(-$)",
    "sqrt($)",
    "tanh($)",
    "log_sum_exp($, $)",
    "fmax($, $)",
    "pow($, 3)",
    "floor($)",
    "(? ? $ : $)",
    "normal_rng(0, 1)",
    "gamma_rng(2, @)",
    "walk_rng(2)",
    "sum(#)",
    "max(#)",
    "min(#)",
    "prod(#)",
    "sum(exp(-square(m[:@, :@])))",
    "dot_product(#, #)",
    "student_t_lpdf(1 | 3, 0, @)",
    "normal_lpdf(linspaced_vector(14, 0, 1) | 0, @)",
    "mean(v[@:])",
    "sum(v[2:@])",
    "log_sum_exp(w[:@])",
];
const INTS: &[&str] = &[
    "i",
    "3",
    "14",
    "k[@]",
    "discrete_range_rng(1, 14)",
    "(15 - @)",
    "min(@, @)",
    "(1 + @ % 5)",
    "first_above(#, $)",
    "(1 + (?))",
    "size(#)",
    "(? ? @ : @)",
    "positive_rng(4)",
    "categorical_rng([0.2, 0.3, 0.5]')",
];
const VECTORS: &[&str] = &[
    "v",
    "w",
    "m[@]'",
    "m[:, @]",
    "(# * $)",
    "inv_logit(#)",
    "doubled(#, @)",
    "(? ? # : #)",
    "#[k]",
    "cumulative_sum(#)",
    "(# + #)",
    "(# ./ (1 + #))",
    "fmin(#, $)",
    "[$, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, $]'",
    "(m * m + m)[i]'",
    "to_vector(normal_rng(rep_vector(1, 14), @))",
];
const CONDITIONS: &[&str] = &[
    "bernoulli_rng(0.5)",
    "$ < $",
    "$ >= $",
    "@ == @",
    "!(?)",
    "(? && ?)",
    "(? || ?)",
    "is_nan($)",
];

/// A pattern with its holes filled. At depth 0 nothing is nested.
fn fill(patterns: &[&str], depth: u32, rng: &mut SmallRng) -> String {
    let is_plain = |pattern: &&str| !pattern.contains(['$', '@', '#', '?']);
    let simple: Vec<_> = match patterns[0] {
        "r = $;" => patterns
            .iter()
            .copied()
            .filter(|it| !it.contains('~'))
            .collect(),
        _ => patterns.iter().copied().filter(is_plain).collect(),
    };
    let choices = if depth == 0 { &simple } else { patterns };
    let name = format!("n{}", rng.random::<u32>());
    let pattern = choices.choose(rng).unwrap().replace('N', &name);
    let pattern = pattern.replace("? ? ", "? ¿ ");
    let inner = depth.saturating_sub(1);
    let hole = |letter| match letter {
        '~' => fill(STATEMENTS, inner, rng),
        '$' => fill(REALS, inner, rng),
        '@' => fill(INTS, inner, rng),
        '#' => fill(VECTORS, inner, rng),
        '?' => fill(CONDITIONS, inner, rng),
        '¿' => "?".to_owned(),
        other => other.to_string(),
    };
    pattern.chars().map(hole).collect()
}

const VARIABLES: &str = "real r = x; real s = 1; int i = 2; array[14] int k = linspaced_int_array(14, 1, 14);
    vector[14] v = rep_vector(x, 14); vector[14] w = v; matrix[14, 14] m = rep_matrix(0.5, 14, 14);";

#[test]
fn random_procedures_match_the_interpreter_to_the_bit() {
    let mut clean = 0;
    for seed in crate::seeds() {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let body: Vec<_> = (0..4).map(|_| fill(STATEMENTS, 3, rng)).collect();
        let body = body.join("\n");
        let source = generating(&format!(
            "{VARIABLES} for (trip in 1:3 + poisson_rng(1)) {{\n{body}\n}}"
        ));
        let messages = same_draws(&compile(&source, Isa::best()), &source, 6);
        clean += usize::from(messages.iter().any(String::is_empty));
    }
    assert!(
        2 * clean > crate::seeds().count(),
        "only {clean} ran to their ends"
    );
}

/// Here some statements are traced, and others deferred.
#[test]
fn random_statements_keep_their_order_where_it_matters() {
    for seed in crate::seeds() {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let body: Vec<_> = (0..6).map(|_| fill(STATEMENTS, 1, rng)).collect();
        let source = generating(&format!("{VARIABLES}\n{}", body.join("\n")));
        let (gap, _) = compare::disagreement(&compile(&source, Isa::best()), 1.0);
        assert!(gap < 1e-9, "off by {gap:e} in\n{source}");
    }
}

#[test]
fn a_procedure_on_symbols_gives_the_interpreters_gradient() {
    // The size makes compiled code miss at first, and leave it to the tape.
    let source = "parameters { vector[3] b; } model {
          vector[3 + (b[1] > 0)] v = rep_vector(b[2], 3 + (b[1] > 0));
          real total = 0;
          int n = 0;
          while (total < 20) {
            n += 1;
            v[1 + n % 3] += abs(b[1 + n % 3]) / n;
            total += b[3] > 0 ? exp(-v[2]) + 1 : sqrt(n) + inv_logit(v[1]);
            target += normal_lpdf(v | 0.01 * target(), 9 + n);
          }
          target += total;
        }";
    let model = compile(source, Isa::best());
    let rng = &mut SmallRng::seed_from_u64(1);
    for _ in 0..20 {
        let point = compare::scatter(&model, 1.0, rng);
        let [expected, found] = [model.interpreter(), model.evaluator()]
            .map(|mut it| compare::Reading::new(&model, &mut it, &point, 0));
        assert!(expected.log_density.is_finite() && expected.gap(&found) < 1e-13);
    }
}

/// Compares the two at many points, and returns how many compiled code missed.
#[track_caller]
fn misses_in_agreement(source: &str) -> usize {
    let model = compile(source, Isa::best());
    let mut evaluators = [model.interpreter(), model.evaluator()];
    let rng = &mut SmallRng::seed_from_u64(1);
    for _ in 0..200 {
        let point = compare::scatter(&model, 1.0, rng);
        let read = |evaluator| compare::Reading::of_gradient(evaluator, &point);
        let [expected, found] = evaluators.each_mut().map(read);
        assert!(expected.gap(&found) < 1e-9, "at {point:?} in\n{source}");
    }
    evaluators[1].misses()
}

#[test]
fn a_series_that_ends_apart_in_each_row_is_compiled() {
    for (len, total) in [
        (1000, "log_sum_exp(terms[1:k])"),
        (
            1000,
            "sum(terms[2:k]) / 100 + dot_self(terms[:k - 9]) / 1e4",
        ),
        (1000, "prod(terms[3:k]) / tgamma(k + 9)"),
        (30, "log_sum_exp(terms[1:k])"),
        // Some points go past the end.
        (12, "sum(terms[1:k + 1])"),
    ] {
        let source = format!(
            "functions {{ real series(real a) {{
               vector[{len}] terms; int k = 1; terms[1] = 0;
               while (terms[k] > -9) {{ terms[k + 1] = k * a - lgamma(k + 1); k += 1; }}
               return {total};
             }} }}
             parameters {{ vector[2] b; }}
             model {{ for (n in 1:20) target += series(b[1] + b[2] * n / 20); }}"
        );
        let misses = misses_in_agreement(&source);
        assert!(misses < 15, "{misses} misses in\n{source}");
    }
}

#[test]
fn a_solvers_search_through_a_table_is_compiled() {
    let source = "functions { vector slope(real t, vector y, real a, vector times) {
          int i = 1;
          while (times[i + 1] < t) i += 1;
          return a * sin(times[i]) - y;
        } }
        parameters { real a; }
        model { target += ode_rk45(slope, [1]', 0, {2.5}, a, linspaced_vector(90, 0, 9))[1]; }";
    assert_eq!(compile(source, Isa::best()).slow_code(), [""; 0]);
    assert_eq!(misses_in_agreement(source), 0);
}

#[test]
fn slow_code_is_named_with_its_line_and_a_remedy() {
    for (function, model, expected) in [
        (
            "",
            "vector[1 + (x > 0)] v;",
            "a size depends on parameters (test.stan:4). If that is slow, use the largest",
        ),
        (
            "",
            "real r = x;\nwhile (r < 9) {\nr += 1; }",
            "the number of iterations depends on parameters (test.stan:5)",
        ),
        (
            "",
            "if (x > 0) { vector[1 + (x > 1)] v; } else { vector[1 + (x < -1)] v; }",
            "a size depends on parameters (test.stan:4)",
        ),
        (
            "real r = t; while (r < 9) r += y[1];",
            "target += ode_rk45(slope, [x]', 0, {1})[1];",
            "interpreted, since the number of iterations depends on the solver or on parameters (test.stan:2)",
        ),
        (
            "print(t);",
            "target += ode_rk45(slope, [x]', 0, {1})[1];",
            "a solver calls is interpreted, since the program prints (test.stan:2).",
        ),
    ] {
        let source = format!(
            "functions {{ vector slope(real t, vector y) {{\n{function} return -y; }} }}
             parameters {{ real x; }} model {{\n{model} }}"
        );
        let model = compile(&source, Isa::best());
        let notes = model.slow_code();
        assert!(notes.len() == 1 && notes[0].contains(expected), "{notes:?}");
        assert!(model.describe().contains(&notes[0]));
    }
}

#[test]
fn simulated_data_does_not_depend_on_the_later_blocks() {
    let simulated = |statements: &str| {
        let source = format!(
            "transformed data {{ real y = normal_rng(0, 1); }}
            parameters {{ real x; }} model {{ {statements} }}
            generated quantities {{ real copy = y; }}"
        );
        let model = compile(&source, Isa::Portable);
        draw(&model, &mut model.evaluator(), &[0.0], 0).0
    };
    assert_eq!(simulated(""), simulated("y ~ student_t(3, x, 1);"));
}
