//! Taking an offset back off a sum.
//!
//! A parameter with an offset is `m + s * z`, and its density subtracts `m`
//! again. Once `s * z` is below the last digit of `m` that leaves zero, and the
//! density stops holding `z` in. So `(m + e) - m` is taken to be `e`.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Arithmetic, Key, Machine};
use crate::scalar::{Formula, Op};
use crate::value::Scalar;

/// The most operands that are compared, to tell that an offset was worked out
/// twice.
const MAX_COMPARED: usize = 256;

impl<A: Arithmetic> Machine<'_, A> {
    /// `a - b`, if one is the other plus something.
    #[inline]
    pub(super) fn excess(&mut self, key: Key, a: Scalar, b: Scalar) -> Option<Scalar> {
        self.rest_of(a, b).or_else(|| {
            // An observation may equal a part of its mean by chance, and should
            // stay with the other rows.
            let rest = a.symbol().and_then(|_| self.rest_of(b, a))?;
            Some(self.binary(key, Op::NEGATE, rest, Scalar::ZERO))
        })
    }

    /// A formula that takes one of its differences as given, if that is known,
    /// which is then added to the operands.
    #[inline]
    pub(super) fn with_excess(
        &mut self,
        key: Key,
        formula: Rc<Formula>,
        operands: &mut SmallVec<[Scalar; 8]>,
    ) -> Rc<Formula> {
        for difference in &formula.differences {
            let [a, b] = difference.inputs.map(|input| operands[input]);
            if let Some(excess) = self.excess(key, a, b) {
                operands.push(excess);
                return formula.given(difference, operands.len() - 1).clone();
            }
        }
        formula
    }

    #[inline]
    fn rest_of(&self, sum: Scalar, part: Scalar) -> Option<Scalar> {
        if part.number().is_some_and(|number| !number.is_normal()) {
            return None;
        }
        let [a, b] = self.arithmetic.addends(sum.symbol()?)?;
        [(a, b), (b, a)]
            .into_iter()
            .find(|&(addend, _)| self.is_same(addend, part))
            .map(|(_, rest)| rest)
    }

    /// Whether two scalars come from the same work on the same things.
    fn is_same(&self, a: Scalar, b: Scalar) -> bool {
        let mut pending = SmallVec::<[[Scalar; 2]; 8]>::from_slice(&[[a, b]]);
        for _ in 0..MAX_COMPARED {
            match pending.pop() {
                None => return true,
                Some([a, b]) if a == b => {}
                Some([a, b]) => {
                    let symbols = a.symbol().zip(b.symbol());
                    let Some(pairs) =
                        symbols.and_then(|(a, b)| self.arithmetic.paired_operands([a, b]))
                    else {
                        return false;
                    };
                    pending.extend(pairs);
                }
            }
        }
        false
    }
}
