use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;

struct Table {
    sizes: Vec<usize>,
    elements: Vec<f64>,
    is_shared: bool,
}

impl Container for Table {
    fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    fn elements(&self) -> &[f64] {
        &self.elements
    }

    fn elements_mut(&mut self) -> Option<&mut [f64]> {
        (!self.is_shared).then_some(&mut self.elements)
    }
}

fn table(sizes: &[usize], len: usize) -> Table {
    Table {
        sizes: sizes.to_vec(),
        elements: vec![0.0; len],
        is_shared: false,
    }
}

/// The offset that a store reaches, with indices that the host supplies after
/// it has put `table` in place.
fn stored(table: Table, indices: &[f64]) -> Option<usize> {
    let registers: Vec<_> = (0..indices.len() as u32).map(Register).collect();
    let element = Element {
        container: 0,
        indices: registers.iter().map(|&it| it.into()).collect(),
        otherwise: Label(0),
    };
    let body = [
        Inst::Ask(0, Vec::new(), registers),
        Inst::Store(element, 1.0.into()),
        Inst::Place(Label(0)),
    ];
    let mut tables = [self::table(&[100], 100)];
    let mut table = Some(table);
    let procedure = Procedure::compile(&body, 1).unwrap();
    procedure.run(&mut tables, |_, cells, containers| {
        *containers.get(0) = table.take().unwrap();
        for (cell, index) in cells.iter_mut().zip(indices) {
            *cell = index.to_bits();
        }
        true
    });
    tables[0].elements.iter().position(|&x| x == 1.0)
}

#[test]
fn only_elements_that_exist_are_reached() {
    assert_eq!(stored(table(&[2, 3], 6), &[2.0, 1.0]), Some(3));
    assert_eq!(stored(table(&[2, 3], 6), &[6.0]), Some(5));
    for index in [0.0, -1.0, 7.0, 1e300, -SHIFTED, f64::INFINITY, f64::NAN] {
        assert_eq!(stored(table(&[2, 3], 6), &[index]), None);
        assert_eq!(stored(table(&[2, 3], 6), &[1.0, index]), None);
        assert_eq!(stored(table(&[2, 3], 6), &[index, 1.0]), None);
    }
    assert_eq!(stored(table(&[2, 3], 6), &[1.0, 4.0]), None);
    // Sizes that are wrong lead no further than the elements.
    assert_eq!(stored(table(&[9, 9], 6), &[2.0, 1.0]), None);
    let shared = Table {
        is_shared: true,
        ..table(&[6], 6)
    };
    assert_eq!(stored(shared, &[1.0]), None);
}

const SHIFTED: f64 = (1u64 << 52) as f64;

#[test]
fn hashes_are_those_of_the_host() {
    let [hash, bits] = [0, 1].map(Register);
    let body = [
        Inst::AddWords(hash, Source::Bits(u64::MAX), Source::Bits(1 << 63)),
        Inst::Mix(hash, hash.into(), Source::Bits(77)),
        Inst::LeadingBits(bits, hash.into()),
        Inst::Ask(0, vec![hash.into(), bits.into()], Vec::new()),
    ];
    let mut found = Vec::new();
    let procedure = Procedure::compile(&body, 0).unwrap();
    procedure.run::<Table, _>(&mut [], |_, cells, _| {
        found = cells.to_vec();
        true
    });
    let expected = mix(u64::MAX >> 1, 77);
    assert_eq!(found, [expected, leading_bits(expected).to_bits()]);
}

#[test]
fn a_panic_of_the_host_leaves_an_endless_loop() {
    let body = [Inst::Place(Label(0)), Inst::Poll(0), Inst::Jump(Label(0))];
    let procedure = Procedure::compile(&body, 0).unwrap();
    let leave = || procedure.run::<Table, _>(&mut [], |_, _, _| std::panic::panic_any(7));
    let payload = catch_unwind(AssertUnwindSafe(leave)).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&7));
}

#[test]
fn what_does_not_exist_is_refused() {
    for body in [
        &[Inst::Jump(Label(0))][..],
        &[Inst::Place(Label(0)), Inst::Place(Label(0))],
        &[Inst::Size(Register(0), 1, None)],
        &[Inst::Size(Register(0), 0, Some(MAX_RANK))],
    ] {
        assert!(Procedure::compile(body, 1).is_err(), "{body:?}");
    }
}
