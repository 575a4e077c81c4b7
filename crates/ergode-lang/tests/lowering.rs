//! What valid programs become, shown as text.

use std::collections::HashSet;

use ergode_lang::{
    Body, Combine, Expr, ExprKind, Function, Index, NodeId, Program, Statement, StatementKind,
    check_source,
};

const DECLARATIONS: &str = "
    data { int n; array[n] int k; real d; vector[n] v; matrix[n, n] M; }
    parameters { real p; vector[n] q; }";

fn program(source: &str) -> Program {
    check_source("test.stan", source, &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// Checks the statements in a model block, after [`DECLARATIONS`].
#[track_caller]
fn lowers(model: &str, expected: &str) {
    let program = program(&format!("{DECLARATIONS} model {{ {model} }}"));
    assert_eq!(
        Printer::new(&program).statements(&program.model.statements),
        expected
    );
}

/// Also insists that no node is met twice.
struct Printer<'p> {
    program: &'p Program,
    seen: HashSet<NodeId>,
}

impl<'p> Printer<'p> {
    fn new(program: &'p Program) -> Self {
        Printer {
            program,
            seen: HashSet::new(),
        }
    }

    fn statements(&mut self, statements: &[Statement]) -> String {
        statements
            .iter()
            .map(|statement| self.statement(statement))
            .collect::<Vec<_>>()
            .join("; ")
    }

    fn statement(&mut self, statement: &Statement) -> String {
        use StatementKind::*;
        assert!(self.seen.insert(statement.id));
        match &statement.kind {
            Declare { slot, ty, sizes } => format!("{ty}({}) ${}", self.exprs(sizes), slot.0),
            Bind { slot, value } => format!("${} := {}", slot.0, self.expr(value)),
            Assign {
                slot,
                indices,
                value,
            } => {
                format!(
                    "${}[{}] = {}",
                    slot.0,
                    self.indices(indices),
                    self.expr(value)
                )
            }
            Target(value) => format!("target {}", self.expr(value)),
            Jacobian(value) => format!("jacobian {}", self.expr(value)),
            Call(value) => self.expr(value),
            If {
                condition,
                then,
                otherwise,
            } => {
                format!(
                    "if {} {{{}}} {{{}}}",
                    self.expr(condition),
                    self.statements(then),
                    self.statements(otherwise)
                )
            }
            For {
                slot,
                low,
                high,
                body,
            } => {
                format!(
                    "for ${} {}:{} {{{}}}",
                    slot.0,
                    self.expr(low),
                    self.expr(high),
                    self.statements(body)
                )
            }
            While { condition, body } => {
                format!(
                    "while {} {{{}}}",
                    self.expr(condition),
                    self.statements(body)
                )
            }
            Return(value) => format!("return {}", self.exprs(value.as_slice())),
            Print(said) | Reject(said) | FatalError(said) => {
                format!("say {}", self.exprs(&said.parts))
            }
            Break | Continue => "jump".into(),
        }
    }

    fn exprs(&mut self, exprs: &[Expr]) -> String {
        exprs
            .iter()
            .map(|expr| self.expr(expr))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn indices(&mut self, indices: &[Index]) -> String {
        let shown = indices.iter().map(|index| match index {
            Index::Single(at) => self.expr(at),
            Index::Multiple(at) => format!("*{}", self.expr(at)),
            Index::Range(low, high) => {
                format!(
                    "{}:{}",
                    self.exprs(low.as_slice()),
                    self.exprs(high.as_slice())
                )
            }
        });
        shown.collect::<Vec<_>>().join(", ")
    }

    fn expr(&mut self, expr: &Expr) -> String {
        assert!(self.seen.insert(expr.id));
        let program = self.program;
        match &expr.kind {
            ExprKind::Number(number) => number.to_string(),
            ExprKind::Text(text) => format!("{text:?}"),
            ExprKind::Variable(slot) => {
                let mut named = program
                    .data
                    .variables
                    .iter()
                    .chain(&program.parameters.variables);
                named
                    .find(|variable| variable.slot == *slot)
                    .map_or(format!("${}", slot.0), |it| it.name.clone())
            }
            ExprKind::Call(id, arguments) => {
                format!(
                    "{}({})",
                    program.functions[id.0 as usize].name,
                    self.exprs(arguments)
                )
            }
            ExprKind::Index(container, indices) => {
                format!("{}[{}]", self.expr(container), self.indices(indices))
            }
            ExprKind::Stack(elements) => format!("{{{}}}", self.exprs(elements)),
            ExprKind::Conditional(parts) => format!("?({})", self.exprs(&parts[..])),
            ExprKind::After(before, value) => {
                format!("({}; {})", self.statements(before), self.expr(value))
            }
            ExprKind::Tuple(leaves) => format!("<{}>", self.exprs(leaves)),
            ExprKind::Leaf(slot, number) => format!("${}.{number}", slot.0),
            ExprKind::Target => "target()".into(),
            ExprKind::HigherOrder(call) => {
                format!(
                    "{:?}({}; {})",
                    call.method,
                    self.exprs(&call.controls),
                    self.exprs(&call.arguments)
                )
            }
        }
    }
}

#[test]
fn operators_follow_stans_precedence() {
    lowers("target += -d^2;", "target minus(pow(d, 2))");
    lowers("target += d^-p^2;", "target pow(d, minus(pow(p, 2)))");
    lowers(
        "target += n * n %/% 2;",
        "target multiply(n, _quotient(n, 2))",
    );
    lowers("target += d - p - 1;", "target subtract(subtract(d, p), 1)");
    lowers(
        "target += v' * M \\ q;",
        "target multiply(transpose(v), mdivide_left(M, q))",
    );
    lowers(
        "target += n + 1 == 2 || n;",
        "target ?(logical_eq(add(n, 1), 2), 1, logical_neq(n, 0))",
    );
    lowers(
        "target += n ? 1 : n < 2 && !n;",
        "target ?(n, 1, ?(logical_lt(n, 2), logical_negation(n), 0))",
    );
}

#[test]
fn dividing_by_a_matrix_solves() {
    lowers(
        "target += M / M + M ./ M;",
        "target add(mdivide_right(M, M), elt_divide(M, M))",
    );
}

#[test]
fn numbers_take_every_form() {
    lowers(
        "target += {1_000, .5, 2., 1e3, .1E-1, -0};",
        "target {1000, 0.5, 2, 1000, 0.01, 0}",
    );
}

#[test]
fn only_single_indices_merge() {
    lowers("target += M[1][k];", "target M[1, *k]");
    lowers("target += M[k][1];", "target M[*k][1]");
    lowers("target += M[, 2:][:n];", "target M[:, 2:][:n]");
}

#[test]
fn declarations_and_compound_assignments_become_plain_ones() {
    lowers("real a = d, b;", "real() $7; $7[] = d; real() $8");
    lowers(
        "matrix[n, 2] A; A[1][2] *= p;",
        "matrix(n, 2) $7; $7[1, 2] = multiply($7[1, 2], p)",
    );
}

#[test]
fn a_loop_over_a_matrix_goes_row_by_row() {
    lowers(
        "for (x in M) target += x;",
        "$7 := _flatten(M); for $8 1:size($7) {$9 := $7[$8]; target $9}",
    );
}

#[test]
fn constant_conditions_fold() {
    lowers(
        "if (0) target += d; else profile(\"a\") { target += 1 ? p : d; }",
        "target p",
    );
}

#[test]
fn a_statement_can_start_with_an_array() {
    lowers(
        "{p, d} ~ std_normal(); { } { print(n); }",
        "target std_normal_lpdf({p, d}); say n",
    );
}

#[test]
fn truncation_renormalises_once_for_each_element() {
    let start = "$9 := 1; $10 := 0";
    let density = "target normal_lpdf($7, $8, $9)";
    lowers(
        "q ~ normal(d, 1) T[0, ];",
        &format!(
            "$7 := q; $8 := d; {start}; {density}; if _any_outside($7, $10, inf) {{target -inf}} \
             {{target minus(multiply(size($7), normal_lccdf($10, $8, $9)))}}"
        ),
    );
    let program = program(&format!(
        "{DECLARATIONS} model {{ p ~ normal(v, 1) T[0, d]; }}"
    ));
    let shown = Printer::new(&program).statements(&program.model.statements);
    let opening = format!(
        "$7 := p; $8 := v; {start}; $11 := d; {density}; if _any_outside($7, $10, $11) {{target -inf}} \
         {{for $12 1:size($8) {{target minus(($13 := $11; $14 := $8[$12]; $15 := $9; $16 := $10; $17 := $8[$12]; \
         $18 := $9; $19 := normal_lcdf($13, $14, $15); $20 := normal_lcdf($16, $17, $18); ?(_rarely("
    );
    assert!(shown.starts_with(&opening), "{shown}");
    assert!(shown.ends_with("log_diff_exp($19, $20))))}}"), "{shown}");
}

#[test]
fn the_log_of_a_tail_is_taken_by_its_own_function() {
    lowers(
        "target += log(normal_cdf(d | p, 1));",
        "target normal_lcdf(d, p, 1)",
    );
    lowers(
        "target += log1m_exp(gamma_lcdf(d | p, 1));",
        "target gamma_lccdf(d, p, 1)",
    );
    lowers("target += log(1 - Phi(q));", "target _log1m_Phi(q)");
    // The complement of a product of cdfs is not the product of their
    // complements.
    lowers(
        "target += log1m(normal_cdf(v | p, 1));",
        "target log1m(normal_cdf(v, p, 1))",
    );
}

#[test]
fn a_discrete_lower_bound_is_inside_the_range() {
    let program = program(
        "functions { real a_lpmf(int y) { return 0; } real a_lccdf(int y) { return 0; } } model { 3 ~ a() T[2, ]; }",
    );
    let shown = Printer::new(&program).statements(&program.model.statements);
    assert!(
        shown.ends_with("{target minus(a_lccdf(subtract($1, 1)))}"),
        "{shown}"
    );
}

fn instances<'p>(program: &'p Program, name: &'p str) -> impl Iterator<Item = &'p Function> {
    program
        .functions
        .iter()
        .filter(move |function| function.name == name)
}

/// How many of its three terms the last instance of `normal_lpdf` keeps. The
/// third is log √(2π).
fn normal_terms(functions: &str, model: &str) -> usize {
    let program = program(&format!(
        "functions {{ {functions} }} {DECLARATIONS} model {{ {model} }}"
    ));
    let Body::Statements(body) = &instances(&program, "normal_lpdf").last().unwrap().body else {
        panic!()
    };
    let text = Printer::new(&program).statements(body);
    ["square(", "log(", "0.9189"]
        .iter()
        .filter(|term| text.contains(**term))
        .count()
}

#[test]
fn constants_are_dropped_by_static_type() {
    assert_eq!(normal_terms("", "target += normal_lpdf(d | 0, 1);"), 3);
    assert_eq!(normal_terms("", "d ~ normal(0, p);"), 2);
    assert_eq!(normal_terms("", "target += normal_lupdf(p | 0, d);"), 1);
    assert_eq!(normal_terms("", "d ~ normal(0, 1);"), 0);
    assert_eq!(normal_terms("", "real s = 1; p ~ normal(0, s);"), 2);
    assert_eq!(normal_terms("", "int s = 1; p ~ normal(0, s);"), 1);
}

#[test]
fn a_users_density_drops_constants_only_if_its_caller_does() {
    let direct = "real a_lpdf(real y, real s) { return normal_lupdf(y | 0, s); }";
    assert_eq!(normal_terms(direct, "target += a_lpdf(p | d);"), 3);
    assert_eq!(normal_terms(direct, "p ~ a(d);"), 1);
    let local = "void a_lp(real y) { real s = 1; y ~ normal(0, s); }";
    assert_eq!(normal_terms(local, "a_lp(p);"), 2);
    assert_eq!(normal_terms(local, "a_lp(d);"), 0);
}

#[test]
fn library_functions_map_over_containers() {
    let program = program(&format!(
        "{DECLARATIONS} generated quantities {{
            real a = normal_lpdf(v | k, 1) + normal_cdf(v | 0, 1);
            array[2] matrix[n, n] b = inv_logit({{M, M}});
            array[n] int c = bernoulli_rng(q);
            array[1] vector[n] e = simplex_constrain({{v}});
        }}"
    ));
    let lift = |name| {
        instances(&program, name)
            .next()
            .unwrap()
            .lift
            .clone()
            .map(|it| (it.mapped, it.combine))
    };
    assert_eq!(lift("normal_lpdf"), Some((vec![1, 1, 0], Combine::Sum)));
    assert_eq!(lift("normal_cdf"), Some((vec![1, 0, 0], Combine::Product)));
    assert_eq!(lift("inv_logit"), Some((vec![3], Combine::Collect(0))));
    assert_eq!(lift("bernoulli_rng"), Some((vec![1], Combine::Collect(0))));
    assert_eq!(
        lift("simplex_constrain"),
        Some((vec![1], Combine::Collect(1)))
    );
    assert_eq!(lift("Phi"), None);
}

#[test]
fn a_programs_functions_neither_replace_operators_nor_leak_into_the_library() {
    let program = program(
        "functions { real square(int x, int y) { return 0; } real add(int a, real b) { return 0; } }
         parameters { real log; } model { target += 1 + log; log ~ normal(0, 1); }",
    );
    let mut printer = Printer::new(&program);
    assert_eq!(
        printer.statements(&program.model.statements),
        "target add(1, log); target normal_lpdf(log, 0, 1)"
    );
    let StatementKind::Target(Expr {
        kind: ExprKind::Call(add, _),
        ..
    }) = program.model.statements[0].kind
    else {
        panic!()
    };
    assert!(program.functions[add.0 as usize].from_library);
    for function in &program.functions {
        if let Body::Statements(body) = &function.body {
            printer.statements(body);
        }
    }
}

#[test]
fn overloads_take_the_fewest_promotions_and_may_recurse() {
    let program = program(
        "functions {
            real f(real x) { return x > 1 ? f(x - 1) : g(x); }
            int f(int x) { while (1) { return x; } }
            real g(real x);
            real g(real x) { if (x > 0) return f(x); else reject(x); }
         }
         transformed data { int a = f(1); }",
    );
    assert_eq!(
        (
            instances(&program, "f").count(),
            instances(&program, "g").count()
        ),
        (2, 1)
    );
}

#[test]
fn parameters_have_transforms_with_their_free_sizes() {
    let program = program(
        "data { int n; } parameters {
            real<multiplier=2> a; array[2] simplex[n] b; cholesky_factor_cov[n] c; row_stochastic_matrix[2, n] d;
         }",
    );
    let mut printer = Printer::new(&program);
    let shown: Vec<_> = (program.parameters.variables.iter())
        .map(|variable| {
            let it = variable
                .constraint
                .as_ref()
                .unwrap()
                .transform
                .as_ref()
                .unwrap();
            format!(
                "{}({}) {}",
                it.free_type,
                printer.exprs(&it.free_sizes),
                printer.expr(&it.constrain)
            )
        })
        .collect();
    let expected = [
        "real() offset_multiplier_jacobian(a, 0, 2)",
        "array[] vector(2, subtract(n, 1)) simplex_jacobian(b)",
        "vector(_cholesky_factor_cov_free_size(n, n)) cholesky_factor_cov_jacobian(c, n, n)",
        "matrix(2, subtract(n, 1)) stochastic_row_jacobian(d)",
    ];
    assert_eq!(shown, expected);
}

#[test]
fn ode_calls_get_their_solvers_defaults() {
    let program = program(
        "functions {
            vector f(real t, vector y, real a) { return a * y; }
            array[] real g(real t, array[] real y, array[] real a, data array[] real r, array[] int i) { return y; }
         }
         model {
            target += ode_rk45(f, [1]', 0, {1}, 2);
            target += ode_bdf_tol(f, [1]', 0, {1}, 0.1, 0.2, 30, 2);
            target += integrate_ode_bdf(g, {1}, 0, {1}, {2}, {3}, {4});
         }",
    );
    assert_eq!(
        Printer::new(&program).statements(&program.model.statements),
        "target Ode { stiff: false }(0.000001, 0.000001, 1000000; 2); \
         target Ode { stiff: true }(0.1, 0.2, 30; 2); \
         target Ode { stiff: true }(0.0000000001, 0.0000000001, 100000000; {2}, {3}, {4})"
    );
}
