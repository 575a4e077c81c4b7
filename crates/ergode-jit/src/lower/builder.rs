//! Appends operations to a kernel, sharing equal ones and moving invariant ones
//! out of the loop.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::Isa;
use crate::ir::{Binary, Compare};
use crate::kernel::{Action, Avx512, Id, Integer, Kernel, Op, Section};

const SIGN: u64 = 1 << 63;

pub struct Builder {
    pub isa: Isa,
    pub kernel: Kernel,
    /// Where operations go, unless they are invariant.
    pub section: Section,
    /// An open-addressed set of the pure operations. It holds only ids, as
    /// touching fresh memory is most of the cost of compiling a small program.
    numbers: Vec<Id>,
    /// Values known to be from 0 to 1, or NaN.
    pub fractions: FxHashSet<Id>,
}

impl Builder {
    pub fn new(isa: Isa, kernel: Kernel) -> Builder {
        let numbers = vec![Id::NONE; (2 * kernel.ops.capacity()).max(16).next_power_of_two()];
        Builder {
            isa,
            kernel,
            section: Section::Body,
            numbers,
            fractions: FxHashSet::default(),
        }
    }

    /// Whether the set has an instruction for [`Action::Fma`].
    pub fn has_fma(&self) -> bool {
        self.isa != Isa::Portable || cfg!(target_arch = "aarch64")
    }

    /// Appends an operation that is neither shared nor moved.
    pub fn push(&mut self, section: Section, action: Action, operands: &[Id]) -> Id {
        self.append(Op {
            action,
            inputs: inputs(operands, Id::NONE),
            section,
        })
    }

    /// Appends, to the current section, an operation that touches the workspace
    /// or a variable.
    pub fn ordered(&mut self, action: Action, operands: &[Id]) -> Id {
        self.push(self.section, action, operands)
    }

    pub fn flag(&mut self, slot: u32, mask: Id) {
        self.append(Op {
            action: Action::Flag(slot),
            inputs: inputs(&[], mask),
            section: self.section,
        });
    }

    fn append(&mut self, op: Op) -> Id {
        self.kernel.ops.push(op);
        Id(self.kernel.ops.len() as u32 - 1)
    }

    pub fn pure(&mut self, action: Action, operands: &[Id]) -> Id {
        self.masked(action, operands, Id::NONE)
    }

    /// An operation whose result depends only on its inputs and, for data, the
    /// trip.
    pub fn masked(&mut self, action: Action, operands: &[Id], mask: Id) -> Id {
        let mut op = Op {
            action,
            inputs: inputs(operands, mask),
            section: self.section,
        };
        let is_invariant = |id: Id| {
            let input = &self.kernel[id];
            input.section == Section::Before && input.action != Action::Variable
        };
        let follows_trip = matches!(action, Action::Data(_) | Action::Lanes(_));
        if self.kernel.is_loop() && !follows_trip && op.used().all(is_invariant) {
            op.section = Section::Before;
        }
        if 2 * self.kernel.ops.len() >= self.numbers.len() {
            let larger = vec![Id::NONE; (4 * self.kernel.ops.len()).next_power_of_two()];
            for id in std::mem::replace(&mut self.numbers, larger)
                .into_iter()
                .filter(|&id| id != Id::NONE)
            {
                let place = self.place(&self.kernel[id]);
                self.numbers[place] = id;
            }
        }
        let place = self.place(&op);
        if self.numbers[place] == Id::NONE {
            self.numbers[place] = self.append(op);
        }
        self.numbers[place]
    }

    /// Where an operation is in `numbers`, or would go.
    fn place(&self, op: &Op) -> usize {
        let mut place = FxBuildHasher.hash_one(op) as usize;
        loop {
            place &= self.numbers.len() - 1;
            if self.numbers[place] == Id::NONE || self.kernel[self.numbers[place]] == *op {
                return place;
            }
            place += 1;
        }
    }

    pub fn bits(&mut self, bits: u64) -> Id {
        self.pure(Action::Constant(bits), &[])
    }

    pub fn arithmetic(&mut self, op: Binary, x: impl Operand, y: impl Operand) -> Id {
        let x = x.id(self);
        let y = y.id(self);
        if op == Binary::Add && self.kernel[x].action == Action::Constant(SIGN) {
            return y;
        }
        let (op, operands) = match (op, self.negated(x), self.negated(y)) {
            (Binary::Add, _, Some(y)) => (Binary::Subtract, [x, y]),
            (Binary::Add, Some(x), _) => (Binary::Subtract, [y, x]),
            (Binary::Subtract, _, Some(y)) => (Binary::Add, [x, y]),
            (Binary::Add | Binary::Multiply, ..) if y.0 < x.0 => (op, [y, x]),
            _ => (op, [x, y]),
        };
        self.pure(Action::Arithmetic(op), &operands)
    }

    pub fn add(&mut self, x: impl Operand, y: impl Operand) -> Id {
        self.arithmetic(Binary::Add, x, y)
    }

    pub fn subtract(&mut self, x: impl Operand, y: impl Operand) -> Id {
        self.arithmetic(Binary::Subtract, x, y)
    }

    pub fn multiply(&mut self, x: impl Operand, y: impl Operand) -> Id {
        self.arithmetic(Binary::Multiply, x, y)
    }

    pub fn divide(&mut self, x: impl Operand, y: impl Operand) -> Id {
        self.arithmetic(Binary::Divide, x, y)
    }

    /// `x * y + z`, rounded once or twice.
    pub fn multiply_add(&mut self, x: impl Operand, y: impl Operand, z: impl Operand) -> Id {
        let operands @ [x, y, z] = [x.id(self), y.id(self), z.id(self)];
        if self.has_fma() {
            return self.pure(
                Action::Fma {
                    negate_product: false,
                    negate_addend: false,
                },
                &operands,
            );
        }
        let product = self.multiply(x, y);
        self.add(product, z)
    }

    /// `x` lowered to `limit`; NaN stays NaN.
    pub fn at_most(&mut self, x: Id, limit: f64) -> Id {
        let limit = limit.id(self);
        self.pure(Action::Min, &[limit, x])
    }

    /// `x` raised to `limit`; NaN stays NaN.
    pub fn at_least(&mut self, x: Id, limit: f64) -> Id {
        let limit = limit.id(self);
        self.pure(Action::Max, &[limit, x])
    }

    pub fn integer(&mut self, op: Integer, x: impl Operand, y: impl Operand) -> Id {
        let operands = [x.id(self), y.id(self)];
        self.pure(Action::Integer(op), &operands)
    }

    pub fn negate(&mut self, x: Id) -> Id {
        self.negated(x)
            .unwrap_or_else(|| self.integer(Integer::Xor, x, SIGN))
    }

    /// What `x` is the negation of.
    fn negated(&self, x: Id) -> Option<Id> {
        let Op {
            action,
            inputs: [operand, bits, ..],
            ..
        } = self.kernel[x];
        let flips = action == Action::Integer(Integer::Xor)
            && self.kernel[bits].action == Action::Constant(SIGN);
        flips.then_some(operand)
    }

    /// Whether its sign bit is known to be set, as in the logistic function's
    /// `-|x|`.
    pub fn is_negative(&self, x: Id) -> bool {
        let Op {
            action,
            inputs: [_, bits, ..],
            ..
        } = self.kernel[x];
        action == Action::Integer(Integer::Or) && self.kernel[bits].action == Action::Constant(SIGN)
    }

    /// Whether it is known to be from 1 to 2, or NaN.
    pub fn is_mantissa(&self, x: Id) -> bool {
        let is_one = |id: Id| self.kernel[id].action == Action::Constant(1f64.to_bits());
        let Op {
            action,
            inputs: [a, b, ..],
            ..
        } = self.kernel[x];
        match action {
            Action::Arithmetic(Binary::Add) => [(a, b), (b, a)]
                .iter()
                .any(|(a, b)| is_one(*a) && self.fractions.contains(b)),
            Action::Select => is_one(b) && self.is_mantissa(a),
            _ => false,
        }
    }

    pub fn abs(&mut self, x: Id) -> Id {
        self.integer(Integer::And, x, !SIGN)
    }

    /// `magnitude`, which is not negative, with the sign of `x`.
    pub fn with_sign(&mut self, magnitude: Id, x: Id) -> Id {
        let sign = self.integer(Integer::And, x, SIGN);
        self.integer(Integer::Or, magnitude, sign)
    }

    pub fn compare(&mut self, test: Compare, x: impl Operand, y: impl Operand) -> Id {
        let operands = [x.id(self), y.id(self)];
        self.pure(
            Action::Compare {
                test,
                negated: false,
            },
            &operands,
        )
    }

    pub fn and(&mut self, x: Id, y: Id) -> Id {
        match self.isa {
            Isa::Avx512 => self.pure(Action::Avx512(Avx512::MaskAnd), &[x, y]),
            _ => self.integer(Integer::And, x, y),
        }
    }

    pub fn or(&mut self, x: Id, y: Id) -> Id {
        match self.isa {
            Isa::Avx512 => self.pure(Action::Avx512(Avx512::MaskOr), &[x, y]),
            _ => self.integer(Integer::Or, x, y),
        }
    }

    pub fn not(&mut self, mask: Id) -> Id {
        let Op {
            action,
            inputs: [x, y, ..],
            ..
        } = self.kernel[mask];
        match (action, self.isa) {
            (Action::Compare { test, negated }, _) => self.pure(
                Action::Compare {
                    test,
                    negated: !negated,
                },
                &[x, y],
            ),
            (_, Isa::Avx512) => self.pure(Action::Avx512(Avx512::MaskNot), &[mask]),
            _ => self.integer(Integer::Xor, mask, u64::MAX),
        }
    }

    pub fn select(&mut self, mask: Id, x: impl Operand, y: impl Operand) -> Id {
        let x = x.id(self);
        let y = y.id(self);
        let is_zero = |id: Id| self.kernel[id].action == Action::Constant(0);
        let Op {
            action,
            inputs: [low, high, ..],
            ..
        } = self.kernel[mask];
        if action
            == (Action::Compare {
                test: Compare::Less,
                negated: false,
            })
            && is_zero(low)
            && (high, self.negated(x)) == (y, Some(y))
        {
            return self.integer(Integer::Or, y, SIGN);
        }
        // A comparison is negated for nothing, and zeroing is cheaper than
        // blending.
        let (mask, kept) = match self.kernel[mask].action {
            _ if is_zero(y) => (mask, x),
            Action::Compare { .. } if is_zero(x) => (self.not(mask), y),
            _ => return self.masked(Action::Select, &[x, y], mask),
        };
        let result = match self.isa {
            Isa::Avx512 => self.masked(Action::Copy, &[kept], mask),
            _ => self.integer(Integer::And, mask, kept),
        };
        self.fractions
            .extend(self.fractions.contains(&kept).then_some(result));
        result
    }
}

fn inputs(operands: &[Id], mask: Id) -> [Id; 4] {
    let operand = |index| operands.get(index).copied().unwrap_or(Id::NONE);
    [operand(0), operand(1), operand(2), mask]
}

/// A result, a number or a bit pattern.
pub trait Operand {
    fn id(self, builder: &mut Builder) -> Id;
}

impl Operand for Id {
    fn id(self, _: &mut Builder) -> Id {
        self
    }
}

impl Operand for f64 {
    fn id(self, builder: &mut Builder) -> Id {
        builder.bits(self.to_bits())
    }
}

impl Operand for u64 {
    fn id(self, builder: &mut Builder) -> Id {
        builder.bits(self)
    }
}
