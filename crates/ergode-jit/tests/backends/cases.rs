//! Programs that random ones are unlikely to resemble, and programs that must
//! be refused.

use ergode_jit::ir::Address::{Fixed, Gather, Slice, Splat, Stream};
use ergode_jit::ir::{Binary, Inst, Order, Unary, Value};
use ergode_jit::{Code, Error, Isa, Workspace};

use crate::{assert_agrees, one_block, push, shapes};

#[test]
fn sums_of_logs_neither_overflow_nor_hide_special_terms() {
    const TERMS: usize = 4800;
    let specials: [&[f64]; 9] = [
        &[],
        &[0.0],
        &[-0.0],
        &[-1.0],
        &[-1.0, -2.0],
        &[f64::NAN],
        &[f64::INFINITY],
        &[0.0, f64::INFINITY],
        &[5e-324],
    ];
    for (isa, wide, lanes) in shapes() {
        // From one long loop to one long trip.
        for per_trip in [1, 3, TERMS / lanes] {
            let trips = TERMS / lanes / per_trip;
            let mut body = Vec::new();
            for term in 0..per_trip {
                let x = push(&mut body, Inst::Load(Stream((term * trips * lanes) as u32)));
                body.push(Inst::AddLog(TERMS as u32, x));
            }
            let program = one_block(wide, trips, body, TERMS + 1);
            let ordinary = [1.999, 0.999, f64::MAX, 1e-310].map(|x| (x, &[][..]));
            let special = specials.map(|special| (1.5, special));
            let cases = ordinary.into_iter().chain(special);
            for (filler, special) in cases.take(if isa == Isa::Portable && trips == 1 {
                1
            } else {
                usize::MAX
            }) {
                let mut terms = vec![filler; TERMS];
                special
                    .iter()
                    .enumerate()
                    .for_each(|(index, &x)| terms[5 + 8 * index] = x);
                assert_agrees(
                    &program,
                    isa,
                    &terms,
                    0..0,
                    &format!("{per_trip} of {filler} with {special:?}"),
                );
            }
        }
    }
}

#[test]
fn more_sums_than_registers() {
    for (isa, wide, _) in shapes() {
        let mut body = vec![Inst::Load(Stream(0))];
        for sum in 0..60 {
            let weight = push(&mut body, Inst::Load(Fixed(sum)));
            let term = push(&mut body, Inst::Binary(Binary::Multiply, Value(0), weight));
            body.push(Inst::Add(Fixed(100 + sum), term));
        }
        let start: Vec<f64> = (0..160).map(|slot| f64::from(slot).sin()).collect();
        assert_agrees(&one_block(wide, 10, body, 160), isa, &start, 0..0, "sums");
    }
}

#[test]
fn a_frame_of_many_pages() {
    for (isa, wide, _) in shapes() {
        let mut body = vec![Inst::Load(Stream(0))];
        let count = 3000;
        (0..count).for_each(|last| body.push(Inst::Unary(Unary::Sqrt, Value(last))));
        (0..count)
            .rev()
            .for_each(|early| body.push(Inst::Add(Stream(8), Value(early))));
        assert_agrees(
            &one_block(wide, 1, body, 16),
            isa,
            &[1e300; 8],
            0..0,
            "spills",
        );
    }
}

#[test]
fn a_recurrence_can_be_run_in_pieces() {
    // x[t + 2] = x[t + 1] - x[t] / 2, and a delay line, which passes variables
    // to one another.
    let body = vec![
        Inst::Load(Stream(0)),
        Inst::Load(Stream(1)),
        Inst::Constant(0.5),
        Inst::Binary(Binary::Multiply, Value(0), Value(2)),
        Inst::Binary(Binary::Subtract, Value(1), Value(3)),
        Inst::Store(Stream(2), Value(4)),
        Inst::Load(Stream(20)),
        Inst::Load(Stream(40)),
        Inst::Store(Stream(21), Value(7)),
        Inst::Store(Stream(41), Value(6)),
        Inst::Load(Stream(61)),
        Inst::Add(Stream(60), Value(10)),
    ];
    let start: Vec<f64> = (0..80).map(|slot| f64::from(slot).cos()).collect();
    let mut program = one_block(false, 12, body, 80);
    for order in [Order::Rising, Order::Falling] {
        program.functions[0].blocks[0].order = order;
        for isa in Isa::available() {
            for trips in [0..12, 0..1, 5..6, 3..12, 7..7] {
                assert_agrees(&program, isa, &start, trips, "recurrence");
            }
        }
    }
}

/// The zeroed pages are never touched, so they take no memory.
#[test]
#[cfg(target_os = "linux")]
fn slots_beyond_a_32_bit_offset() {
    const FAR: u32 = 1 << 28;
    for (isa, wide, lanes) in shapes() {
        let body = vec![Inst::Load(Fixed(FAR)), Inst::Add(Stream(FAR + 8), Value(0))];
        let code = Code::compile(one_block(wide, 2, body, FAR as usize + 32), isa).unwrap();
        let mut workspace = Workspace::new(FAR as usize + 32);
        workspace[FAR as usize] = 3.0;
        code.run(0, &mut workspace, 0..0);
        assert_eq!(
            workspace[FAR as usize + 8..].iter().sum::<f64>(),
            6.0 * lanes as f64
        );
    }
}

#[test]
fn invalid_programs_are_refused() {
    let x = Value(0);
    let cases = [
        (Inst::Load(Fixed(4)), "outside the workspace"),
        (Inst::Load(Stream(1)), "outside the workspace"),
        (Inst::Load(Stream(u32::MAX)), "outside the workspace"),
        (Inst::Load(Slice(1)), "outside the workspace"),
        (Inst::Add(Splat(2), x), "outside the workspace"),
        (Inst::Store(Gather(0), x), "outside the workspace"),
        (Inst::AddLog(4, x), "outside the workspace"),
        (Inst::Load(Gather(1)), "outside the tables"),
        (Inst::Lanes(3), "outside the tables"),
        (Inst::Data(0), "outside the data"),
        (Inst::Store(Fixed(0), x), "a wide store to a single slot"),
        (Inst::Flag(0, x), "an operand has the wrong type"),
        (
            Inst::Unary(Unary::Exp, Value(1)),
            "an operand is used before it is defined",
        ),
    ];
    for (inst, reason) in cases {
        let mut program = one_block(true, 2, vec![Inst::Constant(1.0), inst], 4);
        program.tables = vec![0, 1, 3, 4];
        let expected = Error::Invalid {
            function: 0,
            block: 0,
            inst: 1,
            reason,
        };
        assert_eq!(
            Code::compile(program, Isa::Portable).unwrap_err(),
            expected,
            "{inst}"
        );
    }
}

#[test]
#[should_panic(expected = "the workspace is too short")]
fn a_short_workspace_is_refused() {
    Code::compile(one_block(false, 1, Vec::new(), 4), Isa::best())
        .unwrap()
        .run(0, &mut [0.0; 3], 0..0);
}

#[test]
#[should_panic(expected = "the range has more trips")]
fn a_long_range_is_refused() {
    let mut program = one_block(false, 3, Vec::new(), 0);
    program.functions[0].blocks[0].order = Order::Falling;
    Code::compile(program, Isa::best())
        .unwrap()
        .run(0, &mut [], 0..4);
}

#[test]
fn workspaces_and_their_clones_are_aligned() {
    for len in 0..20 {
        let mut workspace = Workspace::new(len);
        workspace.fill(2.0);
        let clone = workspace.clone();
        assert_eq!(*clone, vec![2.0; len]);
        assert_eq!((workspace.as_ptr().addr() | clone.as_ptr().addr()) % 64, 0);
    }
}

#[test]
fn instruction_sets_are_read_by_name() {
    Isa::available()
        .into_iter()
        .for_each(|isa| assert_eq!(isa.to_string().parse(), Ok(isa)));
    assert_eq!("sse".parse::<Isa>(), Err(Error::UnknownIsa("sse".into())));
}

#[test]
fn programs_print_as_text() {
    let body = vec![
        Inst::Load(Stream(0)),
        Inst::Unary(Unary::Exp, Value(0)),
        Inst::Add(Fixed(16), Value(1)),
    ];
    let expected = "workspace 17, data 0, tables 0\nfunction 0\n  wide block, 2 trips by 1, All\n    \
        v0 = Stream(0)\n    v1 = Exp v0\n    Fixed(16) += v1\n";
    assert_eq!(one_block(true, 2, body, 17).to_string(), expected);
}
