//! Machine code touches nothing beyond what the verifier checked, and can't be
//! written to.
//!
//! Each of its four memories is moved up against an inaccessible page, so that
//! a stray access ends the process.

use region::{Allocation, Protection};

use super::Code;
use crate::Isa;
use crate::ir::{Address, Binary, CodeBlock, Function, Inst, Order, Program, Unary, Value};

/// A copy of some items between two inaccessible pages, which starts at the
/// first or ends at the second.
struct Fenced<T> {
    _pages: Allocation,
    start: *mut T,
}

impl<T: Copy> Fenced<T> {
    fn new(items: &[T], is_at_end: bool, protection: Protection) -> Fenced<T> {
        let page = region::page::size();
        let bytes = size_of_val(items);
        let room = bytes.max(1).next_multiple_of(page);
        let mut pages = region::alloc(room + 2 * page, Protection::NONE).unwrap();
        // SAFETY: The pages are fresh, and those between the first and the last
        // have room for the items.
        unsafe {
            let inner = pages.as_mut_ptr::<u8>().add(page);
            let start = inner
                .add(if is_at_end { room - bytes } else { 0 })
                .cast::<T>();
            region::protect(inner, room, Protection::READ_WRITE).unwrap();
            start.copy_from_nonoverlapping(items.as_ptr(), items.len());
            region::protect(inner, room, protection).unwrap();
            Fenced {
                _pages: pages,
                start,
            }
        }
    }
}

/// Runs between fences on either side, and expects the same workspace as
/// without them.
fn run_fenced(program: &Program, isa: Isa) {
    let code = Code::compile(program.clone(), isa).unwrap();
    let start: Vec<f64> = (0..program.workspace)
        .map(|slot| 1.5 + slot as f64)
        .collect();
    let trips = program.functions[0].blocks[0].trips;
    for (range, is_at_end) in [0..trips, trips - 1..trips, trips..trips, 0..0]
        .into_iter()
        .flat_map(|it| [(it.clone(), false), (it, true)])
    {
        let mut expected = start.clone();
        code.run(0, &mut expected, range.clone());
        let workspace = Fenced::new(&start, is_at_end, Protection::READ_WRITE);
        let [data, pool] =
            [&code.data, &code.pool].map(|it| Fenced::new(it, is_at_end, Protection::READ));
        let tables = Fenced::new(&code.tables, is_at_end, Protection::READ);
        // SAFETY: As in `Code::run`, since these are copies of the same
        // memories.
        let found = unsafe {
            let entry = code.functions[0].entry;
            entry(
                workspace.start,
                data.start,
                tables.start,
                pool.start,
                range.start.into(),
                range.end.into(),
            );
            std::slice::from_raw_parts(workspace.start, start.len())
        };
        assert_eq!(
            format!("{found:?}"),
            format!("{expected:?}"),
            "{program:?} on {isa}"
        );
    }
}

/// Every way to use an address, on its own and as an operand that an
/// instruction may read from memory.
fn bodies(address: Address, is_wide: bool) -> Vec<Vec<Inst>> {
    let [first, second, third] = [0, 1, 2].map(Value);
    let stream = Address::Stream(0);
    let load = Inst::Load(address);
    let two = Inst::Constant(2.0);
    let data = Inst::Data(0);
    let mut bodies = vec![
        vec![data, Inst::Add(address, first)],
        vec![
            two,
            data,
            Inst::Binary(Binary::Divide, first, second),
            Inst::Add(address, third),
        ],
        vec![load, Inst::Store(stream, first)],
        vec![
            data,
            load,
            Inst::Binary(Binary::Subtract, first, second),
            Inst::Store(stream, third),
        ],
        vec![
            two,
            Inst::Lanes(0),
            data,
            Inst::Select(second, third, first),
            Inst::Add(address, Value(3)),
        ],
    ];
    if !(is_wide && matches!(address, Address::Fixed(_) | Address::Splat(_))) {
        bodies.push(vec![data, Inst::Store(address, first)]);
    }
    if let Address::Fixed(slot) = address {
        bodies.extend([
            vec![data, Inst::AddLog(slot, first)],
            vec![Inst::Lanes(0), Inst::Flag(slot, first)],
        ]);
        let functions = [Unary::Exp, Unary::Log, Unary::Tanh, Unary::Lgamma];
        bodies.extend(
            functions.map(|op| vec![data, Inst::Unary(op, first), Inst::Add(address, second)]),
        );
    }
    bodies
}

#[test]
fn no_access_crosses_either_end_of_a_memory() {
    let loops = [
        (1, Order::All, 1),
        (3, Order::All, 2),
        (4, Order::Rising, 1),
        (3, Order::Falling, 1),
        (5, Order::Falling, 4),
    ];
    for (isa, wide) in Isa::available()
        .into_iter()
        .flat_map(|isa| [(isa, false), (isa, true)])
    {
        for (trips, order, step) in loops {
            let lanes = if wide { isa.lanes() as u32 } else { 1 };
            let len = trips * lanes;
            // Each memory is exactly as long as the address needs, and its
            // first and last elements are both used.
            let spread = |count: u32, last: u32| {
                (0..count)
                    .map(|at| last * ((count - at) % 2))
                    .collect::<Vec<_>>()
            };
            for (address, tables) in [
                (Address::Fixed(0), spread(trips, 5)),
                (Address::Fixed(len - 1), spread(trips, 5)),
                (Address::Stream(0), spread(trips, 5)),
                (Address::Splat(0), spread(trips, len - 1)),
                (Address::Slice(0), spread(trips, len - lanes)),
                (Address::Gather(0), spread(len, len - 1)),
                (
                    Address::Gather(0),
                    (0..len)
                        .map(|at| at / lanes * (len - 1) / (trips - 1).max(1))
                        .collect(),
                ),
            ] {
                for body in bodies(address, wide) {
                    let functions = vec![Function {
                        blocks: vec![CodeBlock {
                            wide,
                            trips,
                            order,
                            step,
                            body,
                        }],
                    }];
                    let data = (0..len).map(|at| 0.25 + f64::from(at)).collect();
                    run_fenced(
                        &Program {
                            functions,
                            data,
                            tables: tables.clone(),
                            workspace: len as usize,
                            concurrent: Vec::new(),
                        },
                        isa,
                    );
                }
            }
        }
    }
}

/// Once its pages are executable they are not writable, and while code is being
/// made no page of the process is both.
#[test]
fn executable_memory_is_never_writable() {
    let is_both = |it: &region::Region| it.is_executable() && it.is_writable();
    let compile = |isa| {
        let blocks = vec![CodeBlock::new(
            false,
            1,
            vec![
                Inst::Constant(1.0),
                Inst::Store(Address::Fixed(0), Value(0)),
            ],
        )];
        let program = Program {
            functions: vec![Function { blocks }],
            workspace: 1,
            ..Program::default()
        };
        let code = Code::compile(program, isa).unwrap();
        let own = region::query(code.functions[0].entry as *const u8).unwrap();
        assert!(own.is_executable() && !own.is_writable());
    };
    std::thread::scope(|scope| {
        let compiler = scope.spawn(|| {
            Isa::available()
                .into_iter()
                .cycle()
                .take(300)
                .for_each(compile)
        });
        while !compiler.is_finished() {
            let all = region::query_range(std::ptr::null::<u8>(), usize::MAX).unwrap();
            assert!(!all.flatten().any(|it| is_both(&it)));
        }
    });
}

#[test]
fn functions_run_at_once_only_if_they_keep_out_of_each_others_way() {
    let copy = |from, to| {
        let body = vec![
            Inst::Load(Address::Fixed(from)),
            Inst::Store(Address::Fixed(to), Value(0)),
        ];
        Function {
            blocks: vec![CodeBlock::new(false, 1, body)],
        }
    };
    let compile = |second| {
        let program = Program {
            functions: vec![copy(0, 1), second],
            workspace: 3,
            concurrent: Vec::from_iter(std::iter::once(0..2)),
            ..Program::default()
        };
        Code::compile(program, Isa::best())
    };
    for racing in [copy(0, 1), copy(1, 2), copy(2, 0)] {
        assert!(compile(racing).unwrap_err().to_string().contains("race"));
    }
    let code = compile(copy(0, 2)).unwrap();
    let mut workspace = [5.0, 0.0, 0.0];
    let parts = code.parts(0, &mut workspace);
    std::thread::scope(|scope| {
        scope.spawn(|| parts.run(1));
        parts.run(0);
    });
    assert_eq!(workspace, [5.0; 3]);
}
