//! Seeded programs over every instruction, address and order.

use ergode_jit::Isa;
use ergode_jit::ir::{
    Address, Binary, CodeBlock, Compare, Function, Inst, Order, Program, Unary, Value,
};
use rand::prelude::*;

use crate::{assert_agrees, push};

/// The workspace is four regions of this size: one that is only read, one that
/// is read and written by any address, one for sums, and one for flags.
const REGION: u32 = 128;
const MOST_TRIPS: u32 = 6;

extern "C" fn mix(x: f64, y: f64, z: f64) -> f64 {
    (x + 0.5 * y - 0.25 * z).sin()
}

struct Generator {
    rng: SmallRng,
    program: Program,
    block: CodeBlock,
    lanes: u32,
    /// Values with a bound on their size, which keeps rounding errors from
    /// growing.
    numbers: Vec<(Value, f64)>,
    masks: Vec<Value>,
    /// How far back operands are taken from, and so about how many values are
    /// live.
    reach: usize,
    /// How many slots the writes fall in; when few, addresses collide.
    spread: u32,
}

impl Generator {
    fn push(&mut self, inst: Inst) -> Value {
        push(&mut self.block.body, inst)
    }

    fn recent(&mut self, count: usize) -> usize {
        let reach = if self.rng.random() { 2 } else { self.reach };
        self.rng.random_range(count.saturating_sub(reach)..count)
    }

    fn number(&mut self) -> (Value, f64) {
        let index = self.recent(self.numbers.len());
        self.numbers[index]
    }

    /// A number of size at most 4.
    fn small(&mut self) -> Value {
        let (x, bound) = self.number();
        if bound <= 4.0 {
            x
        } else {
            self.with(Binary::Multiply, x, 2.0 / bound)
        }
    }

    fn positive(&mut self) -> Value {
        let x = self.small();
        self.with(Binary::Add, x, 4.5)
    }

    fn with(&mut self, op: Binary, x: Value, constant: f64) -> Value {
        let constant = self.push(Inst::Constant(constant));
        self.push(Inst::Binary(op, x, constant))
    }

    fn mask(&mut self) -> Value {
        let index = self.recent(self.masks.len());
        self.masks[index]
    }

    /// Data in quarters, so that comparisons are exact and often tie.
    fn data(&mut self) -> Value {
        let start = self.rng.random_range(0..REGION / 2);
        self.push(Inst::Data(start))
    }

    fn table(&mut self, count: u32, first: u32, spread: u32) -> u32 {
        let start = self.program.tables.len();
        self.program
            .tables
            .extend((0..count).map(|_| first + self.rng.random_range(0..spread)));
        if self.rng.random() {
            self.program.tables[start..].sort_unstable();
        }
        start as u32
    }

    fn address(&mut self, first: u32, fixed: bool, splat: bool) -> Address {
        let trips = self.block.trips;
        let spread = self.spread;
        match self.rng.random_range(0..7) {
            0 | 1 if fixed => Address::Fixed(first + self.rng.random_range(0..spread)),
            2 if splat => Address::Splat(self.table(trips, first, spread)),
            3 => Address::Slice(self.table(trips, first, spread)),
            4 => Address::Gather(self.table(trips * self.lanes, first, spread)),
            _ => Address::Stream(first + self.rng.random_range(0..spread)),
        }
    }

    fn new_number(&mut self) -> (Value, f64) {
        let (x, a) = self.number();
        let (y, b) = self.number();
        let (inst, bound) = match self.rng.random_range(0..20) {
            0 => (Inst::Constant(f64::from(self.rng.random_range(-2..3))), 2.0),
            1 => return (self.data(), 2.0),
            2 => (Inst::Load(self.address(0, true, true)), 2.0),
            3 | 4 => (
                Inst::Load(self.address(REGION, self.block.trips == 1, true)),
                8.0,
            ),
            _ if a.max(b) > 30.0 => (Inst::Unary(Unary::Tanh, self.small()), 1.0),
            5..=7 => (Inst::Binary(Binary::Add, x, y), a + b),
            8 | 9 => (Inst::Binary(Binary::Subtract, x, y), a + b),
            10..=13 => (Inst::Binary(Binary::Multiply, x, self.small()), 4.0 * a),
            14 => (Inst::Binary(Binary::Divide, x, self.positive()), 2.0 * a),
            15 => (Inst::Select(self.mask(), x, y), a.max(b)),
            16 => {
                let mut sides = [x, self.push(Inst::Constant(0.0))];
                sides.shuffle(&mut self.rng);
                (Inst::Select(self.mask(), sides[0], sides[1]), a)
            }
            17 => (
                Inst::Unary(
                    if self.rng.random() {
                        Unary::Negate
                    } else {
                        Unary::Abs
                    },
                    x,
                ),
                a,
            ),
            18 if self.rng.random_ratio(1, 4) => (Inst::Call(mix, [x, y, self.small()]), 1.0),
            _ => self.function(),
        };
        (self.push(inst), bound)
    }

    fn function(&mut self) -> (Inst, f64) {
        use Unary::*;
        let op = *[Sqrt, Floor, Exp, Expm1, Log, Log1p, Tanh, Lgamma, Digamma]
            .choose(&mut self.rng)
            .unwrap();
        let argument = match op {
            Floor => self.data(),
            Exp | Expm1 | Tanh => self.small(),
            Lgamma | Digamma if self.rng.random() => {
                let quarters = self.data();
                self.with(Binary::Add, quarters, 0.125)
            }
            _ => self.positive(),
        };
        (
            Inst::Unary(op, argument),
            if matches!(op, Exp | Expm1) {
                55.0
            } else {
                10.0
            },
        )
    }

    fn new_mask(&mut self) -> Value {
        use Compare::*;
        let inst = match self.rng.random_range(0..8) {
            _ if self.masks.is_empty() => Inst::Lanes(self.table(self.block.trips, 0, 1024)),
            0 => Inst::Lanes(self.table(self.block.trips, 0, 1024)),
            1 | 2 => Inst::And(self.mask(), self.mask()),
            3 => Inst::Or(self.mask(), self.mask()),
            4 => Inst::Not(self.mask()),
            _ => {
                let test = *[Less, LessOrEqual, Equal, NotEqual]
                    .choose(&mut self.rng)
                    .unwrap();
                let mut sides = [(); 2].map(|()| match self.rng.random_range(0..8) {
                    0 => self.push(Inst::Constant(f64::NAN)),
                    1 | 2 => {
                        let slot = self.rng.random_range(0..REGION);
                        self.push(Inst::Load(Address::Fixed(slot)))
                    }
                    _ => self.data(),
                });
                sides.shuffle(&mut self.rng);
                Inst::Compare(test, sides[0], sides[1])
            }
        };
        self.push(inst)
    }

    fn effect(&mut self) {
        let slot = self.rng.random_range(0..self.spread);
        let scalar = !self.block.wide;
        let inst = match self.rng.random_range(0..9) {
            0 | 1 => {
                let x = self.small();
                let bounded = self.push(Inst::Unary(Unary::Tanh, x));
                Inst::Store(self.address(REGION, scalar, scalar), bounded)
            }
            2 | 3 => {
                let x = self.small();
                let damped = self.with(Binary::Multiply, x, 1.0 / 64.0);
                Inst::Add(self.address(REGION, false, true), damped)
            }
            4..=6 => Inst::Add(Address::Fixed(2 * REGION + slot), self.number().0),
            7 => Inst::AddLog(2 * REGION + slot, self.positive()),
            _ => Inst::Flag(3 * REGION + slot, self.mask()),
        };
        self.push(inst);
    }

    fn block(&mut self, isa: Isa, least_ranged_trips: u32) -> CodeBlock {
        let order = *[Order::All, Order::All, Order::Rising, Order::Falling]
            .choose(&mut self.rng)
            .unwrap();
        let least = if order == Order::All {
            0
        } else {
            least_ranged_trips
        };
        let trips = if self.rng.random_ratio(1, 3) {
            least.max(1)
        } else {
            self.rng.random_range(least..=MOST_TRIPS)
        };
        let step = *[1, 1, 1, 2, 4].choose(&mut self.rng).unwrap();
        self.block = CodeBlock {
            wide: self.rng.random(),
            trips,
            order,
            step,
            body: Vec::new(),
        };
        self.lanes = self.block.lanes(isa) as u32;
        self.reach = *[3, 12, 300].choose(&mut self.rng).unwrap();
        self.spread = *[2, 5, REGION / 2].choose(&mut self.rng).unwrap();
        self.numbers = vec![(self.data(), 2.0)];
        self.masks.clear();
        self.masks = vec![self.new_mask()];
        for _ in 0..*[8, 40, 500].choose(&mut self.rng).unwrap() {
            match self.rng.random_range(0..10) {
                0 | 1 => self.effect(),
                2 => {
                    let mask = self.new_mask();
                    self.masks.push(mask);
                }
                _ => {
                    let number = self.new_number();
                    self.numbers.push(number);
                }
            }
        }
        self.block.clone()
    }
}

#[test]
fn random_programs_agree_with_the_reference() {
    for isa in Isa::available() {
        // Cranelift takes far longer over each program.
        for seed in 0..if isa == Isa::Portable { 150 } else { 1500 } {
            let mut rng = SmallRng::seed_from_u64(seed);
            let mut quarters = || {
                (0..REGION)
                    .map(|_| f64::from(rng.random_range(-8..=8)) / 4.0)
                    .collect::<Vec<_>>()
            };
            let data = quarters();
            let start = [quarters(), quarters(), quarters()].concat();
            let end = rng.random_range(0..=MOST_TRIPS);
            let trips = rng.random_range(0..=end) / 2..end;
            let mut generator = Generator {
                rng,
                program: Program {
                    data,
                    workspace: 4 * REGION as usize,
                    ..Program::default()
                },
                block: CodeBlock::new(false, 0, Vec::new()),
                lanes: 0,
                numbers: Vec::new(),
                masks: Vec::new(),
                reach: 0,
                spread: 0,
            };
            for count in [2, 1] {
                let blocks = (0..count).map(|_| generator.block(isa, end)).collect();
                generator.program.functions.push(Function { blocks });
            }
            assert_agrees(
                &generator.program,
                isa,
                &start,
                trips,
                &format!("seed {seed}"),
            );
        }
    }
}
