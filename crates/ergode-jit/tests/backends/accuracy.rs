//! Each function over its whole domain.

use ergode_jit::ir::{Address, Inst, Unary, Value};
use rand::prelude::*;

use crate::{one_block, push, run, same, shapes};

/// Special values and their neighbours, then random ones of every size and in
/// the busy ranges.
fn arguments() -> Vec<f64> {
    let landmarks = [
        0.0,
        f64::MIN_POSITIVE,
        1e-17,
        0.5,
        0.75,
        1.0,
        1.4616321449683622,
        1.5,
        2.0,
        4.0,
        20.0,
        40.0,
    ];
    let limits = [
        709.782712893384,
        745.1332191019411,
        2f64.powi(52),
        2.556e305,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    let mut all: Vec<f64> = landmarks
        .into_iter()
        .chain(limits)
        .flat_map(|x| [x.next_down(), x, x.next_up()])
        .collect();
    let mut rng = SmallRng::seed_from_u64(1);
    for _ in 0..20_000 {
        all.push(f64::from_bits(rng.random()));
        all.push(f64::from_bits(rng.random_range(0..1 << 52)));
        all.push(2f64.powf(rng.random_range(-60.0..60.0)));
        all.extend([1.0, 3.0, 10.0, 750.0].map(|limit| rng.random_range(0.0..limit)));
    }
    let mut all: Vec<f64> = all.into_iter().flat_map(|x| [x, -x]).collect();
    all.resize(all.len().next_multiple_of(8), 1.0);
    all
}

/// Checks that compiled code is within `ulps` of [`Unary::eval`], which is
/// itself out by one or two.
fn sweep(op: Unary, ulps: f64) {
    let arguments = arguments();
    let expected: Vec<f64> = arguments.iter().map(|&x| op.eval(x)).collect();
    let body = vec![
        Inst::Load(Address::Stream(0)),
        Inst::Unary(op, Value(0)),
        Inst::Store(Address::Stream(0), Value(1)),
    ];
    for (isa, wide, lanes) in shapes() {
        let program = one_block(wide, arguments.len() / lanes, body.clone(), arguments.len());
        let results = run(&program, isa, &arguments, 0..0);
        for ((x, &got), &want) in arguments.iter().zip(results.iter()).zip(&expected) {
            let ulp = want.abs() - want.abs().next_down();
            let close = want.is_finite() && (got - want).abs() <= ulps * ulp;
            assert!(
                close || same(got, want),
                "{op:?}({x:e}) is {got:e}, not {want:e}, on {lanes} lanes of {isa}"
            );
        }
    }
}

#[test]
fn exact_functions() {
    [Unary::Negate, Unary::Abs, Unary::Sqrt, Unary::Floor]
        .into_iter()
        .for_each(|op| sweep(op, 0.0));
}

#[test]
fn exponentials() {
    sweep(Unary::Exp, 2.0);
    sweep(Unary::Expm1, 2.0);
    sweep(Unary::Tanh, 5.0);
}

#[test]
fn logarithms() {
    sweep(Unary::Log, 2.0);
    sweep(Unary::Log1p, 2.0);
}

#[test]
fn gamma_functions() {
    // At most 1e-14, relatively.
    sweep(Unary::Lgamma, 45.0);
    sweep(Unary::Digamma, 10.0);
}

#[test]
fn digamma_matches_mpmath() {
    let known = [
        (1e-05, -100000.57719921567),
        (0.5, -1.9635100260214235),
        (1.4616, -3.110625123034165e-05),
        (1.4616321449683622, -9.241265521729427e-17),
        (2.0, 0.42278433509846713),
        (7.99, 2.014309222046224),
        (30.0, 3.384438132685525),
        (-0.5, 0.03648997397857652),
        (-7.25, 5.189977214956288),
    ];
    for (x, want) in known {
        assert!(
            (Unary::Digamma.eval(x) / want - 1.0).abs() < 1e-14,
            "at {x}"
        );
    }
    assert!(
        [0.0, -3.0, f64::NEG_INFINITY]
            .iter()
            .all(|&x| Unary::Digamma.eval(x).is_nan())
    );
}

#[test]
fn digamma_obeys_its_recurrence() {
    for x in (1..2000).map(|step| f64::from(step) / 128.0) {
        let step = Unary::Digamma.eval(x + 1.0) - Unary::Digamma.eval(x);
        assert!((step - 1.0 / x).abs() < 3e-15 * (1.0 + 1.0 / x), "at {x}");
    }
}

/// Code for `exp(-|x|)` and the logs of 1 plus it leaves out the cases that
/// can't arise.
#[test]
fn the_parts_of_a_logistic_keep_their_tails_and_nan() {
    use ergode_jit::ir::{Binary, Compare};
    for x in [
        0.0,
        -0.0,
        1e-300,
        0.3,
        -2.5,
        40.0,
        -708.5,
        744.0,
        -800.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
        -f64::NAN,
    ] {
        for (isa, wide, lanes) in shapes() {
            let mut body = Vec::new();
            let mut add = |inst| push(&mut body, inst);
            let [zero, one, value] = [
                Inst::Constant(0.0),
                Inst::Constant(1.0),
                Inst::Load(Address::Fixed(0)),
            ]
            .map(&mut add);
            let rises = add(Inst::Compare(Compare::Less, zero, value));
            let negated = add(Inst::Unary(Unary::Negate, value));
            let low = add(Inst::Select(rises, negated, value));
            let small = add(Inst::Unary(Unary::Exp, low));
            let log = add(Inst::Unary(Unary::Log1p, small));
            let sum = add(Inst::Binary(Binary::Add, one, small));
            add(Inst::Store(Address::Stream(8), small));
            add(Inst::Store(Address::Stream(24), log));
            add(Inst::AddLog(1, sum));
            let found = run(&one_block(wide, 2, body, 40), isa, &[x], 0..0);
            let small = (-x.abs()).exp();
            let expected = [
                small,
                small.ln_1p(),
                (2 * lanes) as f64 * (1.0 + small).ln(),
            ];
            for (found, expected) in [found[8], found[24], found[1]].into_iter().zip(expected) {
                let is_close = (found - expected).abs() <= 2e-15 * expected + 1e-323;
                assert!(
                    is_close || same(found, expected),
                    "{x} on {isa}: {found:e}, not {expected:e}"
                );
            }
        }
    }
}
