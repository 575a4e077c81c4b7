//! Tuples, from source and data to gradients and columns.

use ergode_compile::Data;

use crate::programs::{assert_differentiates, draw, model, scattered, shown, with_data};

#[test]
fn members_are_read_and_written_through_arrays() {
    let declared =
        "array[2] tuple(int, tuple(real, vector[2])) a = {(1, (2, [3, 4]')), (5, (6.5, [7, 8]'))};";
    let after = |statements: &str, parts| shown("", &format!("{declared} {statements}"), parts);
    assert_eq!(after("", "a"), "[(1,(2,[3,4])),(5,(6.5,[7,8]))]");
    assert_eq!(
        after("", "a[{2, 1}][1].2.2[2], a[2:], (1,)"),
        "8[(5,(6.5,[7,8]))](1)"
    );
    assert_eq!(
        after("a[1].2.2[2] *= 3; a[2].2 = a[1].2;", "a"),
        "[(1,(2,[3,12])),(5,(2,[3,12]))]"
    );
    assert_eq!(after("a[{2, 1}] = a;", "a[1].1, a[2].2.1"), "52");
    assert_eq!(
        after("real s = 0; for (t in a) s += t.1 * t.2.2[1];", "s"),
        "38"
    );
}

#[test]
fn the_right_side_is_read_before_anything_is_written() {
    assert_eq!(
        shown("", "int a = 1, b = 2; (a, b) = (b, a);", "a, b"),
        "21"
    );
    assert_eq!(
        shown("", "tuple(real, real) t = (1, 2); t = (t.2, t.1);", "t"),
        "(2,1)"
    );
    assert_eq!(
        shown(
            "",
            "real a; vector[2] v; complex z; (a, (v[2], z)) = (1, (2, 3));",
            "a, v, z"
        ),
        "1[NaN,2](3,0)"
    );
}

#[test]
fn promotion_goes_member_by_member_and_picks_the_overload() {
    let functions =
        "int f(tuple(real, real) t) { return 1; } int f(tuple(complex, real) t) { return 2; }
        tuple(complex, array[] real) g(tuple(int, array[] int) t) { return t; }";
    assert_eq!(
        shown(functions, "", "f((1, 2)), f((1i, 2)), g((3, {4}))"),
        "12((3,0),[4])"
    );
    assert_eq!(
        shown("", "", "{(1, 2i), (3i, 4)}, 0 ? (1i, 2) : (3, 4.5)"),
        "[((1,0),(0,2)),((0,3),(4,0))]((3,0),4.5)"
    );
}

#[test]
fn what_has_an_effect_runs_exactly_once() {
    let model = model(
        "functions { tuple(real, real) both_lp() { target += 1; return (1, 2); }
           int first_lp() { target += 10; return 1; } real sum_of(tuple(real, real) t) { return t.1 + t.2; } }
         model { array[1] tuple(real, real) a; a[first_lp()] = both_lp();
           real x = sum_of(both_lp()) + sum_of(a[first_lp()]) + (both_lp(), 1).2; }",
    );
    assert_eq!(
        model
            .evaluator()
            .log_density_gradient(&[], &mut [])
            .unwrap(),
        23.0
    );
}

#[test]
fn gradients_pass_through_results_branches_and_solvers() {
    assert_differentiates(
        "functions {
           tuple(real, vector) step_on(tuple(real, vector) state, real x) {
             if (x > 0) return (state.1 * x, state.2 + state.1);
             return (sin(state.1), x * state.2);
           }
           real part(array[] real x, int i, int j, tuple(real, complex) t) { return t.1 * norm(t.2 + sum(x)); }
           vector decay(real t, vector y, tuple(real, array[] real) rates) { return -rates.1 * y + rates.2[2]; }
         }
         parameters { array[20] tuple(real, real<lower=0>) a; tuple(real, simplex[3]) start; }
         transformed parameters { tuple(real, vector[3]) state = start; for (t in a) state = step_on(state, t.1); }
         model {
           for (n in 1:20) (a[n].1 > 0.2 ? a[n] : (1, 2)).1 ~ normal(state.2[2], a[n].2);
           target += reduce_sum(part, {a[3].1}, 1, a[4]);
           target += ode_rk45_tol(decay, start.2, 0, {1}, 1e-12, 1e-12, 10000, (a[1].2, {1, a[2].1}))[1, 1];
         }",
        scattered,
    );
}

const NESTED: &str = "parameters {
    array[2, 2] tuple(real, real) u;
    array[2] tuple(matrix<lower=[[0, 0], [10, 10]]>[2, 2], array[1] tuple(complex,)) t;
}";

#[test]
fn columns_and_free_values_are_in_cmdstans_order() {
    let model = model(NESTED);
    let names: Vec<_> = model
        .variables()
        .iter()
        .map(|run| run.name.as_str())
        .collect();
    assert_eq!(
        names.join(" "),
        "u.1.1:1 u.1.1:2 u.2.1:1 u.2.1:2 u.1.2:1 u.1.2:2 u.2.2:1 u.2.2:2 \
         t.1:1 t.1:2.1:1.real t.1:2.1:1.imag t.2:1 t.2:2.1:1.real t.2:2.1:1.imag"
    );
    let values = r#"{"u": [[{"1": 1, "2": 2}, {"1": 5, "2": 6}], [{"2": 4, "1": 3}, {"1": 7, "2": 8}]],
        "t": [{"1": [[1, 3], [12, 14]], "2": [{"1": [5, 6]}]}, {"1": [[7, 9], [18, 20]], "2": [{"1": [11, 12]}]}]}"#;
    let mut point = vec![0.0; 20];
    model
        .initialise(Data::from_json(values.as_bytes()).unwrap(), &mut point)
        .unwrap();
    let logs = |first: u8| (first..first + 4).map(|x| f64::from(x).ln());
    let free = (1..=8)
        .map(f64::from)
        .chain(logs(1))
        .chain([5.0, 6.0])
        .chain(logs(7))
        .chain([11.0, 12.0]);
    assert!(
        point
            .iter()
            .zip(free)
            .all(|(found, expected)| (found - expected).abs() < 1e-14),
        "{point:?}"
    );
    let columns: Vec<_> = draw(&model, &point)
        .into_iter()
        .map(|x| x.round() as u8)
        .collect();
    assert_eq!(
        columns,
        [
            1, 2, 3, 4, 5, 6, 7, 8, 1, 12, 3, 14, 5, 6, 7, 18, 9, 20, 11, 12
        ]
    );
}

#[test]
fn bad_data_names_the_member() {
    let source = "data { array[2] tuple(int<lower=0>, array[0] tuple(real,), vector[2]) t; }";
    for (json, expected) in [
        (
            r#"[{"1": 1, "3": [1, 2]}, {"1": -1, "3": [1, 2]}]"#,
            "t.1[2]: the value is -1",
        ),
        (
            r#"[{"1": 1, "3": [1, 2]}, {"1": 1.5, "3": [1, 2]}]"#,
            "`t.1[2]` is 1.5",
        ),
        (
            r#"[{"1": 1, "3": [1, 2]}, {"1": 1, "3": [1]}]"#,
            "`t.3[2]` has length 1",
        ),
        (
            r#"[{"1": 1, "3": [1, 2]}, {"1": 1}]"#,
            "`t.3` is missing from a tuple",
        ),
        (
            r#"[{"1": 1, "1": 1}, {"3": [1, 2]}]"#,
            "`t.1[1]` is missing from a tuple or repeated",
        ),
        (r#"[{"1": 1, "3": [1, 2]}, 4]"#, "mixes objects and numbers"),
        (
            "[[1, 2], [3, 4]]",
            "`t.1` is missing from the data; a tuple is an object",
        ),
    ] {
        let error = with_data(source, &format!(r#"{{"t": {json}}}"#))
            .err()
            .unwrap();
        assert!(error.contains(expected), "{error}");
    }
    with_data(
        source,
        r#"{"t": [{"1": 1, "2": [], "3": [1, 2]}, {"1": 1, "2": [], "3": [1, 2]}]}"#,
    )
    .unwrap();
}

#[test]
fn an_int_is_never_negative_zero() {
    let parts =
        "1.0 / (n * -1), 1.0 / -n, 1.0 / (-{n})[1], 1.0 / prod({n, -1}), 1.0 / to_int(-0.5)";
    assert_eq!(shown("", "int n = 0;", parts), "inf".repeat(5));
}
