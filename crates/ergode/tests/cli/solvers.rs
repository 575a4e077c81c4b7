//! Solvers and integrals on functions that switch, against closed forms.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ergode::{Data, Model, Target};

/// A statement that leaves a function without a formula, so that it is
/// interpreted.
const LOOP: &str = "real spin = t; while (spin > 1e30) spin /= 2;";

/// A model with the parameters `p`, whose log density is `value`.
fn model(functions: &str, value: &str) -> Model {
    let program = format!(
        "functions {{ {functions} }}
        transformed data {{ array[0] real xr; array[0] int xi; }}
        parameters {{ array[3] real p; }} model {{ target += {value}; }}"
    );
    Model::from_source(&program, Data::default(), 1).unwrap_or_else(|error| panic!("{error}"))
}

/// Compares the log density with `exact`, and its gradient with the differences
/// of that.
#[track_caller]
fn assert_exact(model: &Model, point: [f64; 3], exact: impl Fn([f64; 3]) -> f64, tolerance: f64) {
    let mut gradient = [0.0; 3];
    let value = model
        .evaluator()
        .log_density_gradient(&point, &mut gradient)
        .unwrap();
    let alone = model.evaluator().log_density(&point).unwrap();
    let slope = |index: usize| {
        let moved = |step: f64| {
            exact(std::array::from_fn(|i| {
                point[i] + if i == index { step } else { 0.0 }
            }))
        };
        (moved(1e-6) - moved(-1e-6)) / 2e-6
    };
    let found = [value, alone, gradient[0], gradient[1], gradient[2]];
    let wanted = [exact(point), exact(point), slope(0), slope(1), slope(2)];
    let is_close =
        |(found, wanted): (&f64, &f64)| (found - wanted).abs() <= tolerance * wanted.abs().max(1.0);
    assert!(
        found.iter().zip(&wanted).all(is_close),
        "{found:?} is not {wanted:?}\n{}",
        model.code()
    );
}

/// Each kind of solver, compiled and interpreted, on `c' = rate - 0.1 c`
/// from 0. `body` sets the rate, and the log density is the sum of `c` at
/// `times`.
fn compartments(body: &str, times: &str) -> Vec<Model> {
    let mut models = Vec::new();
    for extra in ["", LOOP] {
        let functions = format!(
            "real inflow(real t, array[] real p) {{ real rate = 0; {extra} {body} return rate; }}
            vector f(real t, vector c, array[] real p) {{ return inflow(t, p) - 0.1 * c; }}
            vector g(real t, vector c, vector dc, array[] real p) {{
              return [dc[1] - c[2] + 0.1 * c[1], c[2] + c[2]^3 - inflow(t, p) - inflow(t, p)^3]';
            }}"
        );
        for call in [
            "ode_ckrk(f, [0]'",
            "ode_bdf(f, [0]'",
            "dae(g, [0, 0]', [0, 0]'",
        ] {
            models.push(model(
                &functions,
                &format!("sum({call}, 0.0, {times}, p)[:, 1])"),
            ));
        }
    }
    models
}

/// What is left at `time` of an infusion at unit rate.
fn infused(start: f64, end: f64, time: f64) -> f64 {
    let left = |since: f64| (-0.1 * (time - since).max(0.0)).exp();
    10.0 * (left(end) - left(start))
}

#[test]
fn a_dose_is_seen_at_every_output_time() {
    let exact = |_| {
        (1..=48)
            .map(|half| 2.0 * infused(10.0, 12.0, 0.5 * f64::from(half)))
            .sum()
    };
    assert!((2.0 * infused(10.0, 12.0, 12.0) - 3.6254).abs() < 1e-4);
    for model in compartments(
        "rate = t > 10 && t < 12 ? 2 : 0;",
        "linspaced_array(48, 0.5, 24)",
    ) {
        assert_exact(&model, [0.0; 3], exact, 1e-5);
    }
}

#[test]
fn a_dose_between_output_times_is_found_however_it_is_written() {
    let exact = |[start, length, rate]: [f64; 3]| rate * infused(start, start + length, 24.0);
    for body in [
        "if (t >= p[1] && t <= p[1] + p[2]) rate = p[3];",
        "rate = p[3] * (step(t - p[1]) - step(t - p[1] - p[2]));",
        "rate = p[3] * (abs(t - p[1] - p[2] / 2) < p[2] / 2);",
        "rate = p[3] * ((t - p[1]) * (p[1] + p[2] - t) > 0);",
        "rate = p[3] * (fmin(fmax(t, p[1]), p[1] + p[2]) == t);",
        "rate = p[3] * (floor((t - p[1]) / p[2]) == 0);",
        "rate = p[3] * (log1p(t) > log1p(p[1]) && exp(-t) > exp(-p[1] - p[2]));",
        "array[3] real ends = {p[1], p[1] + p[2], 99}; int i = 1; while (ends[i] < t) i += 1; rate = {0, p[3], 0}[i];",
    ] {
        for model in compartments(body, "{1.0, 24}") {
            assert_exact(&model, [10.3, 0.01, 200.0], exact, 2e-5);
        }
    }
}

#[test]
fn repeated_doses_are_all_given() {
    let exact = |[period, length, rate]: [f64; 3]| {
        let starts = (0..9).map(|dose| f64::from(dose) * period + 1.0);
        starts
            .map(|start| rate * infused(start, start + length, 50.0))
            .sum()
    };
    for body in [
        "if (t > 1 && fmod(t - 1, p[1]) < p[2]) rate = p[3];",
        "if (t - 1 - p[1] * floor((t - 1) / p[1]) < p[2]) rate = p[3];",
        "for (i in 0:8) { real at = (8 - i) * p[1] + 1; if (t > at && t < at + p[2]) rate += p[3]; }",
        "rate = p[3] * (cos(2 * pi() * (t - 1 - p[2] / 2) / p[1]) > cos(pi() * p[2] / p[1]));",
    ] {
        for model in compartments(body, "{50.0}") {
            assert_exact(&model, [5.9, 0.05, 20.0], exact, 2e-5);
        }
    }
}

#[test]
fn smooth_pulses_are_found() {
    let normal =
        |[at, width, amount]: [f64; 3]| amount * (-0.1 * (24.0 - at) + 0.005 * width * width).exp();
    for model in compartments("rate = p[3] * exp(normal_lpdf(t | p[1], p[2]));", "{24.0}") {
        assert_exact(&model, [10.3, 0.02, 4.0], normal, 1e-4);
    }
    let boxed = |[start, length, rate]: [f64; 3]| rate * infused(start, start + length, 24.0);
    for step in [
        "inv_logit(1e3 * (t - @))",
        "0.5 * tanh(1e3 * (t - @))",
        "1 / (1 + exp(30 * (@ - t)))",
    ] {
        let body = format!(
            "rate = p[3] * ({} - {});",
            step.replace('@', "p[1]"),
            step.replace('@', "p[1] - p[2]")
        );
        for model in compartments(
            &body.replace("(p[1] - p[2] - t)", "(p[1] + p[2] - t)"),
            "{24.0}",
        ) {
            assert_exact(&model, [10.3, 0.2, 4.0], boxed, 1e-4);
        }
    }
}

/// The explicit solvers, compiled and interpreted, on a system from zero. The
/// log density is its first state at the last time.
fn systems(slopes: &str, times: &str) -> Vec<Model> {
    let solved = |(extra, solver)| {
        let functions =
            format!("vector f(real t, vector y, array[] real p) {{ {extra} return [{slopes}]'; }}");
        model(
            &functions,
            &format!("reverse({solver}(f, [0, 0]', 0, {times}, p))[1, 1]"),
        )
    };
    ["", LOOP]
        .into_iter()
        .flat_map(|extra| [(extra, "ode_rk45"), (extra, "ode_bdf")])
        .map(solved)
        .collect()
}

#[test]
fn a_pulse_that_a_state_times_is_seen_at_an_output_time() {
    for model in systems(
        "exp(normal_lpdf(y[2] | 10.5, 0.02)) - 0.1 * y[1], 1",
        "{10.5, 24}",
    ) {
        assert_exact(&model, [0.0; 3], |_| (-1.35 + 2e-6_f64).exp(), 1e-4);
    }
}

#[test]
fn a_window_that_a_state_opens_is_found_with_its_gradient() {
    let exact =
        |[low, width, speed]: [f64; 3]| 20.0 * infused(low / speed, (low + width) / speed, 24.0);
    for window in [
        "y[2] > p[1] && y[2] < p[1] + p[2]",
        "abs(y[2] - p[1] - p[2] / 2) < p[2] / 2",
    ] {
        for model in systems(&format!("20 * ({window}) - 0.1 * y[1], p[3]"), "{24.0}") {
            // Which side of a threshold a step ends on is a matter of rounding,
            // so many places are tried.
            for place in 0..12 {
                assert_exact(
                    &model,
                    [15.2 - 0.93 * f64::from(place), 0.1, 1.5],
                    exact,
                    1e-3,
                );
            }
        }
    }
}

#[test]
fn a_state_may_change_its_slope_at_a_threshold_or_slide_along_it() {
    let exact = |[level, first, second]: [f64; 3]| level + second * (5.0 - level / first);
    for model in systems("y[1] < p[1] ? p[2] : p[3], 0", "{5.0}") {
        assert_exact(&model, [3.0, 2.0, 0.5], exact, 1e-3);
    }
    for model in systems("y[1] < p[1] ? p[2] : p[3], 0", "{5.0}")
        .iter()
        .step_by(2)
    {
        let value = model
            .evaluator()
            .log_density_gradient(&[3.0, 2.0, -0.5], &mut [0.0; 3])
            .unwrap();
        assert!((value - 3.0).abs() < 1e-3, "{value}");
    }
}

#[test]
fn a_switch_may_be_at_the_initial_time_or_at_an_output_time() {
    let exact =
        |[start, end, rate]: [f64; 3]| rate * (infused(start, end, end) + infused(start, end, 9.0));
    for condition in ["t > p[1] && t < p[2]", "t >= p[1] && t <= p[2]"] {
        let functions = format!(
            "vector f(real t, vector c, array[] real p) {{ return p[3] * ({condition}) - 0.1 * c; }}"
        );
        for solver in ["ode_rk45", "ode_bdf"] {
            let model = model(
                &functions,
                &format!("sum({solver}(f, [0]', p[1], {{p[2], 9}}, p)[:, 1])"),
            );
            assert_exact(&model, [0.3, 2.1, 4.0], exact, 1e-5);
        }
    }
}

#[test]
fn an_integral_finds_boxes_jumps_and_peaks() {
    let check = |integrand: &str, limits: &str, point, exact: fn([f64; 3]) -> f64| {
        for extra in ["", LOOP] {
            let functions = format!(
                "real f(real t, real tc, array[] real p, array[] real xr, array[] int xi) {{ {extra} return {integrand}; }}"
            );
            let limits = limits.replace("inf", "positive_infinity()");
            assert_exact(
                &model(&functions, &format!("integrate_1d(f, {limits}, p, xr, xi)")),
                point,
                exact,
                1e-6,
            );
        }
    };
    for limits in ["-50, 100", "-9, inf", "-inf, 50", "-inf, inf"] {
        for start in [-7.3, 0.0, 31.0] {
            let area = |[a, b, c]: [f64; 3]| c * ((a + b).powi(2) - a * a) / 2.0 + b;
            check(
                "t > p[1] && t < p[1] + p[2] ? 1 + p[3] * t : 0",
                limits,
                [start, 1e-3, 50.0],
                area,
            );
            check(
                "p[3] * exp(normal_lpdf(t | p[1], p[2]))",
                limits,
                [start, 1e-3, 2.0],
                |p| p[2],
            );
        }
    }
    check(
        "p[3] * exp(-t) * (t < p[1] ? 1 : p[2])",
        "0, inf",
        [0.7, 3.0, 2.0],
        |[a, b, c]| c * (1.0 + (b - 1.0) * (-a).exp()),
    );
    check(
        "floor(t / p[1]) * exp(-t)",
        "0, inf",
        [0.7, 0.0, 0.0],
        |p| 1.0 / p[0].exp_m1(),
    );
    // The distance is still to the limit, though the range is cut in the
    // middle.
    check(
        "1 / sqrt(t * (t > 0.5 ? tc : 1 - t))",
        "0, 1",
        [0.0; 3],
        |_| std::f64::consts::PI,
    );
}

#[test]
fn a_hopeless_system_is_given_up_long_before_its_limit() {
    for solver in ["ode_bdf", "ode_adams", "ode_rk45"] {
        let functions = "vector f(real t, vector y, real a) { return [a * cos(t)]'; }";
        let model = model(
            functions,
            &format!("{solver}(f, [0]', 0, {{1e10}}, p[1])[1, 1]"),
        );
        let reason = model.explain(&[1.0; 3]).unwrap().to_string();
        assert!(
            reason.contains("steps to reach the output time 1e10"),
            "{reason}"
        );
    }
    // This takes as many steps at first, but its swings die away.
    let functions = "vector f(real t, vector y) { return 1 - y + exp(-t / 1e3) * cos(t); }";
    assert_exact(
        &model(functions, "ode_bdf(f, [0]', 0, {1e10})[1, 1]"),
        [0.0; 3],
        |_| 1.0,
        1e-8,
    );
}

#[test]
fn solvers_and_matrix_routines_are_interrupted() {
    let functions = "vector f(real t, vector y, real a) { return [a * cos(t)]'; }
        vector g(vector y, real a) { return y^3 - a; }
        real h(real x, real xc, array[] real p, array[] real xr, array[] int xi) { return exp(p[1] * x); }
        matrix m(real a) { return add_diag(rep_matrix(a, 160, 160), 3); }";
    for value in [
        "ode_rk45(f, [0]', 0, {1e3}, p[1])[1, 1]",
        "ode_bdf(f, [0]', 0, {1e3}, p[1])[1, 1]",
        "solve_newton(g, [2]', p[1])[1]",
        "integrate_1d(h, 0, 1, p, xr, xi)",
        "cholesky_decompose(m(p[1]))[9, 3]",
        "log_determinant(m(p[1]))",
        "matrix_exp(m(p[1]))[9, 3]",
        "eigenvalues_sym(m(p[1]))[1]",
        "qr_thin_R(m(p[1]))[1, 1]",
    ] {
        let model = model(functions, value);
        assert!(
            model.describe().contains("log density: machine code"),
            "{value}"
        );
        let mut evaluator = model.evaluator();
        let mut evaluate = |stop: bool| {
            let stop = Arc::new(AtomicBool::new(stop));
            ergode::interruptible(&stop, || {
                evaluator
                    .log_density_gradient(&[1.0; 3], &mut [0.0; 3])
                    .unwrap()
            })
        };
        let whole = evaluate(false);
        assert!(whole.is_some_and(f64::is_finite), "{value}");
        assert_eq!([evaluate(true), evaluate(false)], [None, whole], "{value}");
    }
}
