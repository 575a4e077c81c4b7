use std::sync::Arc;

use ergode_jit::ir::{Address, Binary, CodeBlock, Compare, Function, Inst, Program, Value};
use ergode_jit::{Code, Isa};

use super::Ode;
use crate::fault::Severity;
use crate::routine::callback::{Callback, Layout, Switching};
use crate::routine::switches::Switches;
use crate::routine::{Backward, Routine};

/// A coefficient, and the slots (of time, states and arguments) that it
/// multiplies.
type Term = (f64, Vec<usize>);

/// A system whose slopes are polynomials, and which fails its check after time
/// 1e9.
fn system(slopes: &[Vec<Term>], arguments: usize) -> Callback {
    let derivative = |terms: &[Term], slot: usize| -> Vec<Term> {
        let without = |(coefficient, slots): &Term, at: usize| {
            (*coefficient, [&slots[..at], &slots[at + 1..]].concat())
        };
        let of_term = |term| -> Vec<Term> {
            let (_, slots): &Term = term;
            (0..slots.len())
                .filter(|&at| slots[at] == slot)
                .map(|at| without(term, at))
                .collect()
        };
        terms.iter().flat_map(of_term).collect()
    };
    let n = slopes.len();
    let inputs = 1 + slopes.len() + arguments;
    let mut outputs = slopes.to_vec();
    for slots in [1..1 + n, 1 + n..inputs] {
        outputs.extend(
            slopes
                .iter()
                .flat_map(|terms| slots.clone().map(|slot| derivative(terms, slot))),
        );
    }
    let flag = inputs + outputs.len();
    let function = |outputs: &[Vec<Term>]| {
        let mut body = Vec::new();
        let mut push = |inst| {
            body.push(inst);
            Value(body.len() as u32 - 1)
        };
        let loads: Vec<Value> = (0..inputs as u32)
            .map(|slot| push(Inst::Load(Address::Fixed(slot))))
            .collect();
        let [zero, late] = [0.0, 1e9].map(|x| push(Inst::Constant(x)));
        for (slot, terms) in (inputs as u32..).zip(outputs) {
            let sum = terms.iter().fold(zero, |sum, (coefficient, slots)| {
                let coefficient = push(Inst::Constant(*coefficient));
                let term = slots.iter().fold(coefficient, |x, &slot| {
                    push(Inst::Binary(Binary::Multiply, x, loads[slot]))
                });
                push(Inst::Binary(Binary::Add, sum, term))
            });
            push(Inst::Store(Address::Fixed(slot), sum));
        }
        let is_late = push(Inst::Compare(Compare::Less, late, loads[0]));
        let failed = push(Inst::Select(is_late, late, zero));
        push(Inst::Store(Address::Fixed(flag as u32), failed));
        Function {
            blocks: vec![CodeBlock::new(false, 1, body)],
        }
    };
    let program = Program {
        functions: vec![function(slopes), function(&outputs)],
        workspace: flag + 1,
        ..Program::default()
    };
    let layout = Layout {
        given: 1,
        states: n,
        arguments,
        results: n,
        ..Layout::default()
    };
    Callback {
        wide: None,
        why_interpreted: None,
        layout,
        // It has no marks, and is not known to be rational, so it is looked at
        // at every output time.
        switching: Switching::Followed(Arc::new(move |_| {
            Ok(Switches::new(layout, |_, _| Vec::new()))
        })),
        code: Some(Arc::new(Code::compile(program, Isa::best()).unwrap())),
        interpreter: Arc::new(|_, _| Err(Severity::Reject.fault("failed a check"))),
        workspace: flag + 1,
        held: Vec::new(),
        can_be_fatal: false,
    }
}

fn ode(slopes: &[Vec<Term>], inputs: &[&[f64]], stiff: bool) -> Ode {
    Ode {
        system: system(slopes, inputs[1].len()),
        stiff,
        states: slopes.len(),
        arguments: inputs[1].len(),
        times: inputs[3].len(),
        relative_tolerance: 1e-10,
        absolute_tolerance: 1e-10,
        max_steps: 10_000,
        sensitivities: true,
        state_varies: true,
    }
}

/// The output and the scratch space, which both start as rubbish.
fn solve(ode: &Ode, inputs: &[&[f64]]) -> Result<(Vec<f64>, Vec<f64>), String> {
    let mut output = vec![f64::NAN; ode.outputs()];
    let mut scratch = vec![f64::NAN; ode.scratch()];
    ode.forward(inputs, &mut output, &mut scratch)
        .map(|()| (output, scratch))
        .map_err(|fault| fault.message)
}

#[track_caller]
fn assert_close(got: f64, want: f64, tolerance: f64) {
    assert!(
        (got - want).abs() <= tolerance * want.abs().max(1.0),
        "{got} is not {want}"
    );
}

/// Compares the adjoints of some inputs with central differences of a much
/// finer solution.
fn assert_adjoints(ode: &Ode, inputs: &[&[f64]], varying: &[usize]) {
    let fine = Ode {
        relative_tolerance: 1e-13,
        absolute_tolerance: 1e-13,
        sensitivities: false,
        ..ode.clone()
    };
    let seed: Vec<f64> = (0..ode.outputs())
        .map(|index| (index as f64).cos())
        .collect();
    let (output, mut scratch) = solve(ode, inputs).unwrap();
    for &input in varying {
        let mut adjoint = vec![1.0; inputs[input].len()];
        ode.backward(
            Backward {
                inputs,
                output: &output,
                output_adjoint: &seed,
                scratch: &mut scratch,
            },
            input,
            &mut adjoint,
        );
        for (index, sum) in adjoint.into_iter().enumerate() {
            let step = 1e-4 * inputs[input][index].abs().max(0.01);
            let [ahead, behind] = [step, -step].map(|step| {
                let mut moved = inputs[input].to_vec();
                let mut inputs = inputs.to_vec();
                moved[index] += step;
                inputs[input] = &moved;
                solve(&fine, &inputs)
                    .unwrap()
                    .0
                    .iter()
                    .zip(&seed)
                    .map(|(y, seed)| y * seed)
                    .sum::<f64>()
            });
            assert_close(sum - 1.0, (ahead - behind) / (2.0 * step), 1e-4);
        }
    }
}

/// `y' = -theta t y`.
fn decay() -> [Vec<Term>; 1] {
    [vec![(-1.0, vec![0, 1, 2])]]
}

#[test]
fn a_system_that_depends_on_time() {
    let inputs: [&[f64]; 4] = [&[3.0], &[0.7], &[0.5], &[0.6, 1.0, 2.5]];
    for stiff in [false, true] {
        let ode = ode(&decay(), &inputs, stiff);
        for (y, t) in solve(&ode, &inputs).unwrap().0.into_iter().zip(inputs[3]) {
            assert_close(y, 3.0 * (-0.35 * (t * t - 0.25)).exp(), 1e-8);
        }
        assert_adjoints(&ode, &inputs, &[0, 1, 2, 3]);
        assert_adjoints(
            &Ode {
                state_varies: false,
                ..ode
            },
            &inputs,
            &[1, 3],
        );
    }
}

#[test]
fn chains_of_every_size() {
    // Each state drains into the next at its own rate. When all are 1, the
    // contents are Poisson's.
    for (n, stiff) in [1, 2, 3, 4, 5, 9]
        .into_iter()
        .flat_map(|n| [(n, false), (n, true)])
    {
        let flow = |i: usize, sign: f64| (sign, vec![i, n + i]);
        let slopes: Vec<_> = (1..=n)
            .map(|i| [flow(i, -1.0), flow(i - 1, 1.0)][..i.min(2)].to_vec())
            .collect();
        let state: Vec<f64> = (0..n).map(|i| f64::from(i == 0)).collect();
        let inputs: [&[f64]; 4] = [&state, &vec![1.0; n], &[0.0], &[2.0, 3.0]];
        let ode = ode(&slopes, &inputs, stiff);
        let mut want = (-2f64).exp();
        for (i, &y) in solve(&ode, &inputs).unwrap().0[..n].iter().enumerate() {
            assert_close(y, want, 1e-8);
            want *= 2.0 / (i + 1) as f64;
        }
        assert_adjoints(&ode, &inputs, &[0, 1, 2, 3]);
    }
}

#[test]
fn robertsons_stiff_reactions() {
    let [slow, medium, fast] = [vec![4, 1], vec![5, 2, 3], vec![6, 2, 2]];
    let slopes = [
        vec![(-1.0, slow.clone()), (1.0, medium.clone())],
        vec![(1.0, slow), (-1.0, medium), (-1.0, fast.clone())],
        vec![(1.0, fast)],
    ];
    let inputs: [&[f64]; 4] = [&[1.0, 0.0, 0.0], &[0.04, 1e4, 3e7], &[0.0], &[40.0, 4e5]];
    let ode = Ode {
        max_steps: 3000,
        ..ode(&slopes, &inputs, true)
    };
    // From SciPy's Radau at a tolerance of 1e-13.
    let known = [
        0.71582706872,
        9.1855347646e-06,
        0.28416374575,
        0.004938274521,
        1.984994088e-08,
        0.99506170563,
    ];
    for (y, want) in solve(&ode, &inputs).unwrap().0.into_iter().zip(known) {
        assert_close(y, want, 1e-8);
    }
    assert_adjoints(&ode, &inputs, &[1]);
    assert!(
        solve(
            &Ode {
                stiff: false,
                ..ode
            },
            &inputs
        )
        .unwrap_err()
        .contains("output time 40 within 3000 steps")
    );
}

#[test]
fn loose_tolerances_give_the_same_answer_as_stan() {
    // Lotka and Volterra's system. The sum is from stanli; the exact one is
    // 1062.0995548.
    let slopes = [
        vec![(1.0, vec![3, 1]), (-1.0, vec![4, 1, 2])],
        vec![(-1.0, vec![5, 2]), (1.0, vec![6, 1, 2])],
    ];
    let times: Vec<f64> = (1..=20).map(f64::from).collect();
    let inputs: [&[f64]; 4] = [&[34.0, 5.9], &[0.55, 0.028, 0.8, 0.024], &[0.0], &times];
    let ode = Ode {
        relative_tolerance: 1e-5,
        absolute_tolerance: 1e-3,
        ..ode(&slopes, &inputs, false)
    };
    assert_close(
        solve(&ode, &inputs).unwrap().0.iter().sum(),
        1062.0990701889386,
        1e-11,
    );
}

#[test]
fn repeated_times_and_no_arguments() {
    let inputs: [&[f64]; 4] = [&[1.0], &[], &[0.0], &[1.0, 1.0]];
    for stiff in [false, true] {
        let ode = ode(&[vec![(1.0, vec![1])]], &inputs, stiff);
        for y in solve(&ode, &inputs).unwrap().0.into_iter() {
            assert_close(y, 1f64.exp(), 1e-8);
        }
        assert_adjoints(&ode, &inputs, &[0, 2]);
    }
}

#[test]
fn bad_inputs_are_rejected() {
    let cases: [([&[f64]; 4], &str); 7] = [
        (
            [&[f64::NAN], &[1.0], &[0.0], &[1.0]],
            "initial state must be finite",
        ),
        (
            [&[1.0], &[f64::INFINITY], &[0.0], &[1.0]],
            "arguments must be finite",
        ),
        (
            [&[1.0], &[1.0], &[f64::NAN], &[1.0]],
            "initial time must be finite",
        ),
        (
            [&[1.0], &[1.0], &[0.0], &[f64::INFINITY]],
            "times must be finite",
        ),
        ([&[1.0], &[1.0], &[0.0], &[2.0, 1.0]], "1 comes after 2"),
        (
            [&[1.0], &[1.0], &[1.0], &[1.0]],
            "less than its first output time",
        ),
        ([&[1.0], &[0.0], &[0.0], &[2e9]], "failed a check"),
    ];
    for ((inputs, reason), stiff) in cases
        .into_iter()
        .flat_map(|case| [(case, false), (case, true)])
    {
        let message = solve(&ode(&decay(), &inputs, stiff), &inputs).unwrap_err();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn a_solution_that_blows_up_is_rejected() {
    let inputs: [&[f64]; 4] = [&[1.0], &[], &[0.0], &[2.0]];
    for stiff in [false, true] {
        let ode = Ode {
            max_steps: u64::MAX,
            ..ode(&[vec![(1.0, vec![1, 1])]], &inputs, stiff)
        };
        assert!(
            solve(&ode, &inputs)
                .unwrap_err()
                .contains("shrank to nothing")
        );
    }
}
