//! Old syntax and the formatter. What runs is what the formatter prints, so its
//! output shows the meaning that each old form is given.

use ergode_lang::{Style, check_source, format_source};

/// Also asserts that a second run changes nothing.
#[track_caller]
fn formatted_bytes(source: &[u8], style: Style) -> Vec<u8> {
    let format =
        |text| format_source("test.stan", text, &[], style).unwrap_or_else(|why| panic!("{why}"));
    let once = format(source).text;
    let twice = format(&once).text;
    assert_eq!(
        String::from_utf8_lossy(&twice),
        String::from_utf8_lossy(&once)
    );
    once.clone()
}

#[track_caller]
fn formatted(source: &str) -> String {
    String::from_utf8(formatted_bytes(source.as_bytes(), Style::default())).unwrap()
}

#[track_caller]
fn notice(source: &str) -> Option<String> {
    let program = check_source("test.stan", source, &[]);
    program.unwrap_or_else(|why| panic!("{why}")).notice
}

#[track_caller]
fn translates(old: &str, new: &str) {
    assert!(
        notice(old).is_some_and(|it| it.contains("will update it")),
        "{old}"
    );
    assert_eq!(notice(new), None);
    assert_eq!(formatted(old), formatted(new));
}

fn model(statements: &str) -> String {
    format!("data {{ int n; array[2] int k; }} parameters {{ real p; }} model {{\n{statements}\n}}")
}

#[test]
fn old_statements_have_their_old_meaning() {
    for (old, new) in [
        ("real y[2, n];", "array[2, n] real y;"),
        (
            "matrix[2, 3] y[n] = rep_array(rep_matrix(0, 2, 3), n);",
            "array[n] matrix[2, 3] y = rep_array(rep_matrix(0, 2, 3), n);",
        ),
        (
            "real y[2]; y[1]<-p<-1; if (n<-1) y[2] <- -p;",
            "array[2] real y; y[1] = p < -1; if (n < -1) y[2] = -p;",
        ),
        ("# a note", "// a note"),
        ("#included for show", "//included for show"),
        (
            "increment_log_prob(-p * get_lp());",
            "target += -p * target();",
        ),
        (
            "target += normal_log(p, 0, 1);",
            "target += normal_lpdf(p | 0, 1);",
        ),
        (
            "target += poisson_log(n, p) + poisson_log_log(n, p);",
            "target += poisson_lpmf(n | p) + poisson_log_lpmf(n | p);",
        ),
        (
            "target += normal_cdf(fmax(p, 0), 0, 1);",
            "target += normal_cdf(fmax(p, 0) | 0, 1);",
        ),
        (
            "target += poisson_cdf_log(1, p) + poisson_ccdf_log(1, p);",
            "target += poisson_lcdf(1 | p) + poisson_lccdf(1 | p);",
        ),
        (
            "target += multiply_log(p, 2) + binomial_coefficient_log(n, 2);",
            "target += lmultiply(p, 2) + lchoose(n, 2);",
        ),
        (
            "target += cov_exp_quad({[p]}, 1, 2);",
            "target += gp_exp_quad_cov({[p]}, 1, 2);",
        ),
        (
            "target += 2 * if_else(n ? 0 : 1, p, if_else(n, 1, 2));",
            "target += 2 * ((n ? 0 : 1) ? p : (n ? 1 : 2));",
        ),
        (
            "target += fabs(p) + fabs(n) / 2 + fabs(n - 1);",
            "target += abs(p) + abs(1.0 * n) / 2 + abs(1.0 * (n - 1));",
        ),
        (
            "target += sum(fabs(k)) / 2;",
            "target += sum(abs(pow(k, 1.0))) / 2;",
        ),
        (
            "if (p) while (!p || n && -p) break;",
            "if (p != 0) while (!(p != 0) || n && -p != 0) break;",
        ),
        (
            "if (n ? p : 0) print(1);",
            "if ((n ? p : 0) != 0) print(1);",
        ),
        (
            "if (if_else(n, p, 0)) print(1);",
            "if ((n ? p : 0) != 0) print(1);",
        ),
        (
            "array[2, 2] real y; y[k][1] = {p, p};",
            "array[2, 2] real y; y[k, 1] = {p, p};",
        ),
    ] {
        translates(&model(old), &model(new));
    }
    translates(
        "data { int<lower=0> n[2]; vector<lower=0, upper=(n[1] > 0)>[2] v[n[2]]; simplex[2] s[3]; }",
        "data { array[2] int<lower=0> n; array[n[2]] vector<lower=0, upper=(n[1] > 0)>[2] v; array[3] simplex[2] s; }",
    );
}

#[test]
fn a_programs_own_functions_get_todays_names() {
    let with =
        |functions: &str, statements| format!("functions {{ {functions} }} {}", model(statements));
    for ([old_functions, old], [new_functions, new]) in [
        (
            ["real[] f(vector[,] x, data int[] k) { return {1.0}; }", ""],
            [
                "array[] real f(array[,] vector x, data array[] int k) { return {1.0}; }",
                "",
            ],
        ),
        (
            [
                "real d_log(int[] y, real a) { return a; }",
                "k ~ d(p); target += d_log(k, p);",
            ],
            [
                "real d_lpmf(array[] int y, real a) { return a; }",
                "k ~ d(p); target += d_lpmf(k | p);",
            ],
        ),
        (
            [
                "real d_log(real y) { return y; } real d_ccdf_log(real y) { return y; }",
                "p ~ d() T[0, ];",
            ],
            [
                "real d_lpdf(real y) { return y; } real d_lccdf(real y) { return y; }",
                "p ~ d() T[0, ];",
            ],
        ),
        (
            [
                "real d_cdf(real y, real a) { return y; }",
                "target += d_cdf(p, 1);",
            ],
            [
                "real d_cdf(real y, real a) { return y; }",
                "target += d_cdf(p | 1);",
            ],
        ),
        (
            [
                "real log_jacobian(real y) { return y; }",
                "target += log_jacobian(p);",
            ],
            [
                "real log_jacobian_(real y) { return y; }",
                "target += log_jacobian_(p);",
            ],
        ),
        (
            [
                "real loglogistic_lpdf(real y, real a, real b) { return y; }",
                "p ~ loglogistic(1, 2);",
            ],
            [
                "real own_loglogistic_lpdf(real y, real a, real b) { return y; }",
                "p ~ own_loglogistic(1, 2);",
            ],
        ),
    ] {
        translates(&with(old_functions, old), &with(new_functions, new));
    }
}

#[test]
fn names_that_are_now_reserved_still_work() {
    for word in [
        "offset",
        "lower",
        "array",
        "tuple",
        "jacobian",
        "profile",
        "complex",
        "sum_to_zero_vector",
    ] {
        let statements = "array[2] real W; W[1] = 1; { W[2] = W[1]; } target += W;";
        translates(
            &model(&statements.replace('W', word)),
            &model(&statements.replace('W', &format!("{word}_"))),
        );
    }
    translates(
        &model("real jacobian = 0; real jacobian_; jacobian += p;"),
        &model("real jacobian_2 = 0; real jacobian_; jacobian_2 += p;"),
    );

    // The data and the results go by these.
    let source =
        "data { real lower, upper; } parameters { real<lower=lower, upper=upper> offset; }";
    let program = check_source("test.stan", source, &[]).unwrap();
    assert_eq!(program.parameters.variables[0].name, "offset");
    assert!(
        program
            .notice
            .unwrap()
            .contains("`ergode format` leaves it")
    );
    assert!(formatted(source).contains("real<lower=lower, upper=upper> offset;"));
}

#[test]
fn todays_programs_are_not_taken_for_old_ones() {
    for source in [
        &model("n<-1 ~ bernoulli(p); {n<-1, n<-2} ~ bernoulli(p); n ~ poisson_log(p);"),
        &model("array[2] tuple(complex, complex_vector[2]) t; complex_matrix[2, 2] z; profile(\"a\") {}"),
        "functions { real fabs(real x) { return 1; } real my_log(real x, real y) { return x; }
                     real normal_log(real x) { return x; } vector reverse(vector x, int n) { return reverse(x); } }
         model { target += fabs(1) + my_log(1, 2) + normal_log(1); 1 ~ normal(0, 1); }",
        "functions { real f_jacobian(real x) { jacobian += x; return x; } }
         parameters { array[2] real<multiplier=2, offset=1> x; }
         transformed parameters { real y = f_jacobian(x[1]); jacobian += y; }",
    ] {
        assert_eq!(notice(source), None, "{source}");
    }
}

#[test]
fn an_old_programs_functions_can_be_called_from_outside() {
    let source = "functions { real f(real[] lower) { return lower[1]; } }";
    let signatures = ergode_lang::signatures(&check_source("test.stan", source, &[]).unwrap());
    let (name, ty) = &signatures[0].parameters[0];
    assert_eq!(format!("{ty} {name}"), "array[] real lower");
}

#[test]
fn an_error_in_old_syntax_points_at_what_was_written() {
    let error = check_source(
        "test.stan",
        &model("real y[m];\nincrement_log_prob(y);"),
        &[],
    );
    let told = error.unwrap_err().to_string();
    assert!(
        told.contains("test.stan:2:8") && told.contains("2 | real y[m];"),
        "{told}"
    );
}

const TIDY: &str = "\
/* A header
 * of two lines. */
functions {
  array[] real f(array[,] real x, data int k) {
    return {x[1, 1], -k, 2^-1};
  }
}

data {
  int<lower=0> N;  // rows
  matrix<lower=-1, upper=(N > 2 ? 1 : 2)>[N, 2] X;
}
model {
  tuple(real, int) t = (1., 2);

  // On its own line.
  for (n in 1 : N - 1)
    if (!n)
      target += X'[1, :][2:N] * X[, 1] .* t.1;
    else if (n > 1) {
      {1.0, .5} ~ normal(0, /* scale */ 1e0) T[0, ];
    } else {
      print(\"a // b\", [[1, 2],  // first row
                       [3, 4]]);
    }
  target += normal_lpdf(X[1, 1] | 1000000 * X[1, 2] + 2000000 * X[2, 2],
                        3000000 * X[2, 1]) - 1;
  // Last in its block.
}
// Last of all.
";

#[test]
fn the_layout_does_not_depend_on_the_white_space_given() {
    assert_eq!(formatted(TIDY), TIDY);
    let ragged = TIDY
        .replace("  ", "\t")
        .replace(", ", " ,")
        .replace(" {\n", "\n{")
        .replace(";\n}", " ;}");
    assert_eq!(formatted(&ragged), TIDY);
    let windows = TIDY.replace('\n', "\r\n");
    assert_eq!(formatted(&windows), windows);
    assert_eq!(formatted(""), "");
}

#[test]
fn a_comment_is_kept_wherever_it_stands() {
    let old = "data { int<lower=0> k [ 2 ] ; } model { real y ; y <- if_else ( k [ 1 ] , 1 , 2 ) ;
        if ( y ) { increment_log_prob ( normal_log ( y , 0 , 1 ) ) ; } else ; }";
    let words: Vec<_> = old.split_whitespace().collect();
    for comment in [
        "// N\n",
        "\n# N\n",
        "/* N */",
        "\n\n/* N */",
        "/* N\n */\n",
        "\n   /* N\n    */",
    ] {
        for width in [0, 30, 80] {
            let each = words.iter().enumerate();
            let numbered = each
                .map(|(at, word)| format!("{word} {}", comment.replace('N', &format!("@{at}@"))));
            let source = Vec::from_iter(numbered).join(" ");
            let text = formatted_bytes(
                source.as_bytes(),
                Style {
                    width,
                    inline: false,
                },
            );
            let text = String::from_utf8(text).unwrap();
            let numbers = text
                .split('@')
                .skip(1)
                .step_by(2)
                .map(|it| it.parse::<usize>().unwrap());
            assert!(numbers.eq(0..words.len()), "{text}");
        }
    }
}

#[test]
fn bytes_that_are_not_utf_8_are_kept() {
    let text = formatted_bytes(
        b"\xef\xbb\xbfmodel{print(\"\xfc\");}# caf\xe9 \xc3\xa9",
        Style::default(),
    );
    assert_eq!(
        text,
        b"model {\n  print(\"\xfc\");\n}  // caf\xe9 \xc3\xa9\n"
    );
}

#[test]
fn the_deepest_programs_are_formatted() {
    let [open, close] = ["{", "}"].map(|brace| brace.repeat(2000));
    let sum = "1 + ".repeat(2000);
    assert!(formatted(&model(&format!("{open} target += {sum} 1; {close}"))).len() < 1 << 20);
}
