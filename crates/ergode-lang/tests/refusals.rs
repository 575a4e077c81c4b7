//! Programs that are refused, and what the user is told.

use ergode_lang::{Error, check_source};

/// `expected` is the text under the caret, the message, and any help, with
/// ` | ` between them. It need only be the start of that.
#[track_caller]
fn refused(source: &str, expected: &str) {
    let Err(Error::Invalid {
        mut diagnostics,
        sources,
    }) = check_source("test.stan", source, &[])
    else {
        panic!("accepted")
    };
    assert_eq!(diagnostics.len(), 1, "{diagnostics:?}");
    let diagnostic = diagnostics.remove(0);
    let help = diagnostic.help.unwrap_or_default();
    let told = format!(
        "{} | {} | {help}",
        sources.text(diagnostic.span),
        diagnostic.message
    );
    assert!(
        told.starts_with(expected),
        "\n    told: {told}\nexpected: {expected}"
    );
}

#[track_caller]
fn refused_model(statements: &str, expected: &str) {
    refused(
        &format!("data {{ vector[2] v; }} parameters {{ real p; }} model {{\n{statements}\n}}"),
        expected,
    );
}

#[track_caller]
fn refused_functions(functions: &str, expected: &str) {
    refused(&format!("functions {{\n{functions}\n}}"), expected);
}

#[test]
fn an_error_shows_its_place_its_line_and_what_to_change() {
    let source = "parameters { real sigma; }\r\nmodel {\r\n  /* é */ sigam ~ normal(0, 1);\r\n}";
    let expected = "\
error: `sigam` is not declared here
 --> test.stan:3:11
  |
3 |   /* é */ sigam ~ normal(0, 1);
  |           ^^^^^
  |
  = help: did you mean `sigma`?";
    assert_eq!(
        check_source("test.stan", source, &[])
            .unwrap_err()
            .to_string(),
        expected
    );
}

#[test]
fn bad_tokens() {
    refused_model("/* open", "/* | this comment is never closed");
    refused_model("print(\"open);", "\"open); | this string is never closed");
    refused_model("real é;", "é | unexpected character 'é'");
    refused_model(
        "target += 2147483648;",
        "2147483648 | an int can be at most 2147483647",
    );
    refused_model("target += _sum(v);", "_sum | `_sum` is not a valid name");
    refused_model("real until;", "until | `until` is a reserved word");
    refused_model(
        "#include\"a.stan\"",
        "#include\"a.stan\" | `#include` needs a file name",
    );
}

#[test]
fn bad_syntax() {
    refused("model { target += 1 }", " | expected `;`, but found `}`");
    refused("model { if (1) {", "{ | this brace is never closed");
    refused(
        "model { } data { }",
        "data | the data block is repeated or out of order",
    );
    refused(
        "data { int n = 1; }",
        "= | the data block only declares variables",
    );
    refused("data { float x; }", "float | expected a type");
    refused(
        "data { real<lower=0, lower=1> x; }",
        "lower | expected `upper`",
    );
    refused_model(
        "real<lower=0> x;",
        "real | a local variable cannot have a constraint",
    );
    refused_model("p + 1;", "p + 1 | an expression is not a statement");
    refused_functions(
        "real f(vector[3] x);",
        "[ | the types of a function's arguments and result have no sizes",
    );
}

#[test]
fn several_syntax_errors_are_reported_at_once() {
    let lines = |source: &str| match check_source("test.stan", source, &[]) {
        Err(Error::Invalid {
            diagnostics,
            sources,
        }) => Vec::from_iter(diagnostics.iter().map(|it| sources.line(it.span))),
        _ => panic!("accepted"),
    };
    let source = "functions { real f(vector[2] v) {
          return 1 +; } }
        data { int N
          vector[N y;
          real fine; }
        model { print({1, 2 3}, {4});
          for (n in 1:N {
            y[n] ~ normal(0, \u{2212}1);
          }
          if (N > ) print(1); else print(2);
          print(fine); }";
    assert_eq!(lines(source), [1, 2, 3, 4, 6, 7, 8, 10]);
    assert_eq!(
        lines(&format!("model {{ {} }}", "1 +;".repeat(50))).len(),
        10
    );
    // The rest would only follow from the missing brace.
    assert_eq!(
        lines("data { int N;\nparameters { real a; }\nmodel { a ~ std_normal(); }"),
        [2]
    );
}

#[test]
fn tuples_and_complex_numbers_keep_to_stans_rules() {
    refused_model(
        "print((1, 2).3);",
        "(1, 2).3 | tuple(int, int) has no such member",
    );
    refused_model(
        "print({(1,)}.1);",
        "{(1,)}.1 | only a tuple has members, but this is array[] tuple(int,)",
    );
    refused_model(
        "real a; (a, a) = (1, 2);",
        "a | this statement already assigns to this variable",
    );
    refused_model(
        "int i; vector[2] w; (w[i], i) = (1, 2);",
        "i | `i` is being assigned to",
    );
    refused_model(
        "real a = 2i;",
        "2i | the value assigned must be real, but this is complex",
    );
    refused_model(
        "target += 2i;",
        "2i | what is added must be a real or a container of reals",
    );
    refused_model(
        "print(2i < 1);",
        "2i < 1 | `<` cannot be applied to complex and int",
    );
    refused(
        "data { complex<lower=0> z; }",
        "lower | a complex type cannot have a constraint",
    );
    refused(
        "parameters { tuple(real, int) t; }",
        "int) t | an int parameter cannot be in a tuple",
    );
}

#[test]
fn laplace_functions_are_checked() {
    let program = |call: &str| {
        format!(
            "functions {{ real f(vector x, real a) {{ return a; }} matrix K(data int n) {{ return [[n]]; }} }}
             parameters {{ real p; }} model {{ {call}; }}"
        )
    };
    refused(
        &program("{1} ~ laplace_marginal_poisson_log({1}, [p]', 1, K, (1,)) T[0, ]"),
        "0 | a Laplace approximation has no cdf",
    );
    refused(
        &program("target += laplace_marginal_tol(f, (p,), 1, K, (1,), ([p]', p, 9, 1, 9, 1))"),
        "p | the tolerance",
    );
    refused(
        &program("target += laplace_marginal(f, p, 1, K, (1,))"),
        "p | the arguments to pass on must be a tuple",
    );
    refused(
        &program("target += laplace_marginal(f, (p, p), 1, K, (1,))"),
        "f | this is not a function that",
    );
    refused(
        &program("target += laplace_marginal(f, (p,))"),
        "laplace_marginal(f, (p,)) | wrong number of arguments",
    );
}

#[test]
fn a_misspelling_gets_a_suggestion() {
    refused_model(
        "p ~ nromal(0, 1);",
        "nromal | there is no distribution `nromal` | did you mean `normal`?",
    );
    refused_model(
        "print(invlogit(p));",
        "invlogit | there is no function `invlogit` | did you mean `inv_logit`?",
    );
    refused_model(
        "p ~ normal_lpdf(0, 1);",
        "normal_lpdf | `~` takes a distribution's name, with no suffix",
    );
}

#[test]
fn bad_types() {
    refused_model(
        "int n = 1.5;",
        "1.5 | the value assigned must be int, but this is real",
    );
    refused_model(
        "if (v) { }",
        "v | a condition must be int, but this is vector",
    );
    refused_model(
        "print(v * v);",
        "v * v | `*` cannot be applied to vector and vector | write `.*`",
    );
    refused_model(
        "print(v + v');",
        "v + v' | `+` cannot be applied to vector and row_vector",
    );
    refused_model(
        "print(v[1, 1]);",
        "v[1, 1] | too many indices: vector takes at most 1, but has 2",
    );
    refused_model(
        "print(v[p]);",
        "p | an index must be int, array[] int or a range",
    );
    refused_model(
        "print({1, v});",
        "v | the elements of an array must have one type, but have int and vector",
    );
    refused_model(
        "print(pow(v, v'));",
        "pow(v, v') | `pow` cannot be called with (vector, row_vector)",
    );
    refused_model(
        "p ~ poisson(1);",
        "p ~ poisson(1); | `poisson_lpmf` cannot be called with (real, int)",
    );
    refused_model(
        "if (0) print(v && v);",
        "v && v | `&&` cannot be applied to vector and vector",
    );
    refused(
        "data { int<lower=0.5> n; }",
        "0.5 | a bound must be int, but this is real",
    );
}

#[test]
fn effects_stay_in_their_blocks() {
    refused_model(
        "print(normal_rng(0, 1));",
        "normal_rng | random numbers cannot be drawn here",
    );
    refused_model(
        "jacobian += 1;",
        "jacobian += 1; | the Jacobian cannot be changed here",
    );
    refused(
        "transformed parameters { target += 1; }",
        "target += 1; | the log density cannot be changed here",
    );
    refused(
        "generated quantities { real a = target(); }",
        "target() | `target()` and `_lp` functions cannot",
    );
    refused(
        "transformed data { real a = std_normal_lupdf(1); }",
        "std_normal_lupdf | `_lupdf` and `_lupmf`",
    );
    refused(
        "transformed data { vector[poisson_rng(1)] a; }",
        "poisson_rng | random numbers cannot be drawn",
    );
    refused_functions(
        "real f() { return std_normal_rng(); }",
        "std_normal_rng | random numbers cannot be drawn",
    );
}

#[test]
fn bad_declarations_and_assignments() {
    refused(
        "parameters { int n; }",
        "int n | no method can sample an int parameter that lacks a bound",
    );
    refused(
        "parameters { int<lower=0> n; }",
        "int<lower=0> n | no method can sample an int parameter",
    );
    refused(
        "parameters { int<lower=0, upper=5> a; int<lower=a, upper=5> b; }",
        "a | the bounds of an int parameter must be data",
    );
    refused(
        "transformed parameters { int n; }",
        "int n | the transformed parameters block cannot declare an int",
    );
    refused(
        "generated quantities { int n; vector[n] a; }",
        "n | this size depends on `n`",
    );
    refused(
        "parameters { real<lower=a> a; }",
        "a | `a` is not declared here",
    );
    refused_model("real v;", "v | `v` is already declared, on line 1");
    refused_model("{ real a; } print(a);", "a | `a` is not declared here");
    refused_model(
        "for (i in 1:2) i = 1;",
        "i | `i` is a function argument or loop variable",
    );
    refused_model(
        "vector[2] a; a[1:2][1] = 1;",
        "a[1:2][1] | on the left of an assignment, only the last",
    );
    refused_model(
        "array[2] int a; a[a[1]] = 1;",
        "a | `a` is being assigned to, so its indices cannot use it",
    );
    refused_model("p = 1;", "p | `p` belongs to the parameters block");
    refused_model(
        "break;",
        "break; | `break` and `continue` can be used only in a loop",
    );
}

#[test]
fn bad_calls() {
    refused_model(
        "print(normal_lpdf(p, 0, 1));",
        "normal_lpdf | `normal_lpdf` needs `|` after its first",
    );
    refused_model(
        "print(pow(p | 2));",
        "pow | `pow` is not a probability function",
    );
    refused_model("exp(p);", "exp | the result of `exp` is not used");
    refused_model("print(v(1));", "v | `v` is a variable here, not a function");
    refused_functions(
        "void f(data real x) { } void g(real y) { f(y); }",
        "y | the argument `x` of `f` must be data",
    );
    refused_functions(
        "void f(int a, real b) { } void f(real a, int b) { } void g() { f(1, 1); }",
        "f(1, 1); | this call of `f` is ambiguous",
    );
    refused(
        "functions { real f(real t, vector y) { return t; } } model { print(ode_rk45(f, [1]', 0, {1})); }",
        "f | this is not a function that can be passed here",
    );
}

#[test]
fn bad_definitions_are_refused_even_if_unused() {
    refused_functions(
        "real f(int n) { if (n) return 1; }",
        "f | `f` can reach its end without returning",
    );
    refused_functions(
        "real f() { while (1) { break; } }",
        "f | `f` can reach its end without returning",
    );
    refused_functions(
        "int f() { return 1.5; }",
        "1.5 | the value returned must be int, but this is real",
    );
    refused_functions("real f(real x);", "f | `f` is declared but never defined");
    refused_functions(
        "void f() { }\nvoid f() { }",
        "f | `f` with these arguments is already on line 2",
    );
    refused_functions(
        "real exp(int x) { return x; }",
        "exp | this would redefine Stan's own `exp`",
    );
    refused_functions(
        "real a_lpdf(int y) { return 0; }",
        "a_lpdf | the first argument of `a_lpdf` must hold reals",
    );
}
