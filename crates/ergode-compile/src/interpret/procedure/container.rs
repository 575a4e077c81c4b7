//! Translating the commonest operations on whole containers of numbers.
//!
//! On a few elements an escape and its allocation cost far more than the work.
//! So each operation is first *attempted* as a loop, which writes over its own
//! last result. Wherever that won't do, as the first time, after a change of
//! size or at a failed check, the interpreter does it all from the start.

use ergode_jit::ir::Binary;
use ergode_jit::procedure::{Element, Inst, Label, MAX_RANK, Register, Source};
use ergode_lang::{Combine, Expr, FunctionId};

use super::builder::{Builder, Operand};
use crate::interpret::intrinsic::Intrinsic;
use crate::scalar::Op;

/// A longer container is shared, and copied only if it is then written.
const LONGEST_COPIED: f64 = 64.0;

/// A container, and its rank.
#[derive(Clone, Copy)]
pub struct Array {
    index: u32,
    rank: usize,
}

impl Array {
    pub fn of(operand: Operand<'_>, rank: Option<u8>) -> Option<Array> {
        let rank = usize::from(rank?);
        match operand {
            Operand::Container { index, .. } if (1..=MAX_RANK).contains(&rank) => {
                Some(Array { index, rank })
            }
            _ => None,
        }
    }

    fn operand<'p>(self) -> Operand<'p> {
        Operand::Container {
            index: self.index,
            is_temporary: false,
        }
    }
}

/// The element at a position that counts through all of them.
pub fn element(container: u32, position: Source, otherwise: Label) -> Element {
    Element {
        container,
        indices: vec![position],
        otherwise,
    }
}

impl<'p> Builder<'p> {
    /// Writes code that may give up, by a jump to its label or by any escape.
    /// `interpret` then does the work, and does it all if `write` declines.
    pub fn attempt(
        &mut self,
        write: impl FnOnce(&mut Self, Label) -> Option<()>,
        interpret: impl FnOnce(&mut Self),
    ) {
        if self.has_symbols || !self.may_inline() {
            return interpret(self);
        }
        let [give_up] = self.labels();
        let outer = self.give_up.replace(give_up);
        let written = write(self, give_up);
        self.give_up = outer;
        if written.is_some() {
            return self.aside(give_up, interpret);
        }
        self.place(give_up);
        interpret(self);
    }

    /// A call of a function that works on each element, or reduces them.
    pub fn call_on_elements(
        &mut self,
        (expr, id, exprs): (&Expr, FunctionId, &[Expr]),
        arguments: &[Operand<'p>],
        result: Operand<'p>,
        give_up: Label,
    ) -> Option<()> {
        let function = &self.linked.program.functions[id.0 as usize];
        let intrinsic = self.linked.callee(id).intrinsic;
        let ranks = exprs.iter().map(|it| it.rank);
        let depths = match &function.lift {
            Some(lift) => lift.mapped.clone(),
            None => ranks.clone().collect::<Option<_>>()?,
        };
        let reduction = match (function.lift.as_ref().map(|it| it.combine), intrinsic) {
            (Some(Combine::Sum), _) | (None, Some(Intrinsic::Dot)) => Some(Op::Add),
            (Some(Combine::Product), _) => Some(Op::Multiply),
            (Some(Combine::Collect(0) | Combine::Discard), _) => None,
            (None, Some(Intrinsic::Fold(op))) => Some(op),
            (None, Some(Intrinsic::Elementwise(_) | Intrinsic::Swapped(_))) => None,
            _ => return None,
        };
        let mut arrays = Vec::new();
        for ((&argument, rank), &depth) in arguments.iter().zip(ranks).zip(&depths) {
            if depth > 0 {
                arrays.push(Array::of(argument, rank.filter(|&rank| rank == depth))?);
            }
        }
        let &first = arrays.first()?;
        if function
            .lift
            .as_ref()
            .is_none_or(|it| it.combine != Combine::Discard)
        {
            match (reduction, result) {
                (None, _) => arrays.push(Array::of(result, expr.rank)?),
                (Some(_), Operand::Scalar(_)) => {}
                _ => return None,
            }
        }
        let count = self.require_alike(&arrays, give_up)?;
        let total = self.register();
        let start = match reduction {
            Some(Op::Multiply) => 1.0.into(),
            Some(Op::Max | Op::Min) => self.load(first.index, 1.0.into(), give_up),
            // Adding to a negative zero changes nothing.
            _ => (-0.0).into(),
        };
        self.push(Inst::Copy(total, start));
        let outer = self.context;
        let repeats = |to| Inst::Binary(to, Binary::Multiply, outer.repeats, count);
        self.context.repeats = self.define(repeats);
        self.each_element(arguments, &depths, |builder, cells, position| {
            let value = match (intrinsic, cells) {
                (Some(Intrinsic::Fold(_)), &[cell]) => Some(cell),
                (Some(Intrinsic::Dot), &[Operand::Scalar(x), Operand::Scalar(y)]) => {
                    Some(Operand::Scalar(builder.binary(Op::Multiply, x, y)))
                }
                _ => builder.call(expr, id, cells),
            };
            let Some(value) = value else {
                return builder.push(Inst::Jump(give_up));
            };
            if let Some(op) = reduction {
                let value = builder.unbox(value);
                let sum = builder.binary(op, total.into(), value);
                builder.push(Inst::Copy(total, sum));
            } else if let Some(array) = Array::of(result, expr.rank) {
                let value = builder.unbox(value);
                builder.store(element(array.index, position, give_up), value);
            }
        });
        self.context = outer;
        if reduction.is_some() {
            let mut total = total.into();
            if let Some(Intrinsic::Dot) = intrinsic {
                total = self.binary(Op::Add, total, 0.0.into());
            }
            self.copy(Some(result), Operand::Scalar(total));
        }
        Some(())
    }

    /// Makes a container of these scalars.
    pub fn write_items(&mut self, to: Array, items: &[Source], give_up: Label) -> Option<()> {
        self.require_sizes(to, &[(items.len() as f64).into()], give_up)?;
        for (position, &item) in (1..).zip(items) {
            self.store(element(to.index, f64::from(position).into(), give_up), item);
        }
        Some(())
    }

    /// Makes a container of these sizes, with one value throughout.
    pub fn fill(&mut self, to: Array, sizes: &[Source], value: f64, give_up: Label) -> Option<()> {
        self.require_sizes(to, sizes, give_up)?;
        self.each_element(&[to.operand()], &[1], |builder, _, position| {
            builder.store(element(to.index, position, give_up), value.into());
        });
        Some(())
    }

    /// Gives a variable a value of the same sizes.
    pub fn copy_elements(
        &mut self,
        [to, from]: [Operand<'p>; 2],
        rank: Option<u8>,
        give_up: Label,
    ) -> Option<()> {
        let arrays @ [to, _] = [Array::of(to, rank)?, Array::of(from, rank)?];
        let count = self.require_alike(&arrays, give_up)?;
        if let Operand::Container {
            is_temporary: false,
            ..
        } = from
        {
            self.require(Op::LessOrEqual, [count, LONGEST_COPIED.into()], give_up);
        }
        self.each_element(&[from], &[1], |builder, cells, position| {
            let value = builder.unbox(cells[0]);
            builder.push(Inst::Store(element(to.index, position, give_up), value));
        });
        Some(())
    }

    /// Writes a loop through the operands whose depth is not 0. There must be
    /// one, as the loop ends where their elements do. `write` gets the elements
    /// and the other operands, and the position.
    pub fn each_element(
        &mut self,
        operands: &[Operand<'p>],
        depths: &[u8],
        write: impl FnOnce(&mut Self, &[Operand<'p>], Source),
    ) {
        let [next, end] = self.labels();
        let [position, step]: [Register; 2] = [(); 2].map(|()| self.register());
        self.push(Inst::Copy(position, 1.0.into()));
        self.push(Inst::AddWords(step, Source::Bits(0), Source::Bits(0)));
        self.place(next);
        let cell = |(&operand, &depth): (&Operand<'p>, &u8)| match operand {
            Operand::Container { index, .. } if depth > 0 => {
                Operand::Scalar(self.load(index, position.into(), end))
            }
            whole => whole.lasting(),
        };
        let cells: Vec<_> = operands.iter().zip(depths).map(cell).collect();
        let outer = self.context.visit;
        self.context.visit = self.define(|to| Inst::Mix(to, outer, step.into()));
        write(self, &cells, position.into());
        self.context.visit = outer;
        self.advance(step);
        self.push(Inst::Binary(
            position,
            Binary::Add,
            position.into(),
            1.0.into(),
        ));
        self.push(Inst::Jump(next));
        self.place(end);
    }

    pub fn load(&mut self, container: u32, position: Source, otherwise: Label) -> Source {
        self.define(|to| Inst::Load(to, element(container, position, otherwise)))
    }

    /// Goes on if the containers have the same sizes, and gives the number of
    /// elements in each.
    fn require_alike(&mut self, arrays: &[Array], give_up: Label) -> Option<Source> {
        let (&first, others) = arrays.split_first()?;
        let size = |axis| self.define(|to| Inst::Size(to, first.index, Some(axis)));
        let sizes: Vec<_> = (0..first.rank).map(size).collect();
        for &other in others {
            self.require_sizes(other, &sizes, give_up)?;
        }
        let count = self.define(|to| Inst::Size(to, first.index, None));
        self.require(Op::Less, [0.0.into(), count], give_up);
        Some(count)
    }

    /// A container that has no value yet has sizes of 0, which never pass.
    fn require_sizes(&mut self, array: Array, sizes: &[Source], give_up: Label) -> Option<()> {
        if array.rank != sizes.len() {
            return None;
        }
        for (axis, &wanted) in sizes.iter().enumerate() {
            let size = self.define(|to| Inst::Size(to, array.index, Some(axis)));
            self.require(Op::Equal, [size, wanted], give_up);
            self.require(Op::Less, [0.0.into(), size], give_up);
        }
        Some(())
    }

    fn require(&mut self, op: Op, operands: [Source; 2], give_up: Label) {
        let [holds] = self.labels();
        self.branch(op, operands, [holds, give_up]);
        self.place(holds);
    }
}
