//! Reading and writing parts of containers.

use std::ops::Range;

use ergode_lang::{Expr, ExprKind, Index, Slot};
use smallvec::SmallVec;

use super::expression::stack;
use super::{Arithmetic, Key, Machine};
use crate::fault::{Fault, Outcome, Severity, Unknown};
use crate::scalar::Op;
use crate::value::{Dims, Scalar, Value};

/// An unknown index becomes a select among all the elements if there are no
/// more than this, when reading and when writing. Past that a read looks the
/// element up, and a write assumes the index.
const READ_CANDIDATES: usize = 12;
const WRITE_CANDIDATES: usize = 256;

/// An evaluated index, still counting from 1.
#[derive(Clone)]
pub enum Pick {
    One(Scalar),
    Many(Value),
    Between(Option<f64>, Option<f64>),
}

pub type Picks = SmallVec<[Pick; 3]>;

/// The scalars that some picks choose, as runs of equal length.
struct Selection {
    dims: Dims,
    starts: SmallVec<[usize; 4]>,
    run: usize,
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    pub(super) fn eval_index(
        &mut self,
        key: Key,
        container: &'p Expr,
        indices: &'p [Index],
    ) -> Outcome<Value> {
        // An element of a vector is most of what a loop reads, so it takes no
        // detour.
        if let (&ExprKind::Variable(slot), [Index::Single(index)]) = (&container.kind, indices) {
            let index = self.eval_scalar(index)?;
            let container = self.get(slot);
            return match self.known(index) {
                Some(index) => Ok(self
                    .cases
                    .resolve(container.cell(1, position(index, container.dims()[0])?))),
                None => self.read(
                    key,
                    &container.clone(),
                    Picks::from_elem(Pick::One(index), 1),
                ),
            };
        }
        let picks = self.picks(indices)?;
        if let ExprKind::Variable(slot) = container.kind
            && let Some(cell) = self.single_cell(self.get(slot).dims(), &picks)?
        {
            return Ok(self.cases.resolve(self.get(slot).cell(picks.len(), cell)));
        }
        let container = self.eval(container)?;
        self.read(key, &container, picks)
    }

    pub(super) fn read(&mut self, key: Key, container: &Value, picks: Picks) -> Outcome<Value> {
        if let Some((axis, index)) = self.unknown_index(&picks) {
            return self.read_any(key, container, picks, axis, index);
        }
        let unknown = |pick: &Pick| matches!(pick, Pick::Many(indices) if indices.scalars().iter().any(|&x| self.known(x).is_none()));
        if let [pick @ Pick::Many(indices), rest @ ..] = &picks[..]
            && unknown(pick)
        {
            let picks = |&index| {
                [Pick::One(index)]
                    .into_iter()
                    .chain(rest.iter().cloned())
                    .collect()
            };
            let items = indices
                .scalars()
                .iter()
                .map(|index| self.read(key, container, picks(index)));
            return stack(indices.dims(), &items.collect::<Outcome<Vec<_>>>()?, 0);
        }
        let Selection { dims, starts, run } = self.selection(container.dims(), &picks)?;
        let source = container.scalars();
        let mut scalars = Vec::with_capacity(starts.len() * run);
        match run {
            1 => scalars.extend(starts.iter().map(|&start| source[start])),
            _ => starts
                .iter()
                .for_each(|&start| scalars.extend_from_slice(&source[start..][..run])),
        }
        Ok(Value::new(&dims, scalars))
    }

    fn unknown_index(&self, picks: &[Pick]) -> Option<(usize, Scalar)> {
        picks
            .iter()
            .enumerate()
            .find_map(|(axis, pick)| match *pick {
                Pick::One(index) if self.known(index).is_none() => Some((axis, index)),
                _ => None,
            })
    }

    fn read_any(
        &mut self,
        key: Key,
        container: &Value,
        mut picks: Picks,
        axis: usize,
        index: Scalar,
    ) -> Outcome<Value> {
        let size = container.dims()[axis];
        let key = key.part(axis);
        if A::LOOKS_UP || (size > READ_CANDIDATES && !A::IS_FORMULA) {
            let before = self.arithmetic.footprint();
            let value = self.look_up(key, container, picks)?;
            // A table that changes between look-ups is copied each time.
            let copied = (self.arithmetic.footprint() - before) / A::OPERATION_BYTES;
            if copied > size {
                self.use_allowance(copied)?;
            }
            return Ok(value);
        }
        self.check_index(key, index, size);
        picks[axis] = Pick::One(Scalar::ONE);
        let mut result = self.read(key, container, picks.clone())?;
        for candidate in 2..=size {
            let key = key.part(candidate);
            let number = Scalar::from(candidate as f64);
            picks[axis] = Pick::One(number);
            let value = self.read(key, container, picks.clone())?;
            let matches = self.binary(key, Op::Equal, index, number);
            result = self.merge(key, matches, &value, &result)?;
        }
        Ok(result)
    }

    /// Reads as if every unknown index were 1, at offsets moved by what they
    /// really are.
    fn look_up(&mut self, key: Key, container: &Value, mut picks: Picks) -> Outcome<Value> {
        let dims = container.dims();
        let mut shift = Scalar::ZERO;
        while let Some((axis, index)) = self.unknown_index(&picks) {
            let key = key.part(axis);
            let stride = dims[axis + 1..].iter().product::<usize>() as f64;
            self.check_index(key, index, dims[axis]);
            let steps = self.binary(key, Op::Subtract, index, Scalar::ONE);
            let steps = self.binary(key, Op::Multiply, steps, stride.into());
            shift = self.binary(key, Op::Add, shift, steps);
            picks[axis] = Pick::One(Scalar::ONE);
        }
        let Selection { dims, starts, run } = self.selection(dims, &picks)?;
        let take = |offset: usize| {
            let offset = self.binary(key, Op::Add, shift, (offset as f64).into());
            self.arithmetic.take(key, container, offset)
        };
        Ok(Value::new(
            &dims,
            starts
                .into_iter()
                .flat_map(|start| start..start + run)
                .map(take)
                .collect::<Outcome<_>>()?,
        ))
    }

    fn check_index(&mut self, key: Key, index: Scalar, size: usize) {
        if self.arithmetic.is_within(index, size) {
            return;
        }
        let below = self.binary(key.part(0), Op::Less, index, Scalar::ONE);
        let above = self.binary(key.part(1), Op::Less, (size as f64).into(), index);
        let outside = self.binary(key, Op::Or, below, above);
        let outside = self.guarded(key, outside);
        self.arithmetic
            .fail_if(key, outside, &Severity::Fatal.fault(""));
    }

    pub(super) fn assign(
        &mut self,
        key: Key,
        slot: Slot,
        indices: &'p [Index],
        value: Value,
    ) -> Outcome<()> {
        let picks = self.picks(indices)?;
        self.store(key, self.place(slot), picks, value)
    }

    fn store(&mut self, key: Key, place: usize, mut picks: Picks, value: Value) -> Outcome<()> {
        // A statement that can be deferred writes just the one element.
        let candidates = match self.limits.allowance {
            Some(_) => READ_CANDIDATES,
            None => WRITE_CANDIDATES,
        };
        if let Some((axis, index)) = self.unknown_index(&picks)
            && let size = self.stack[place].value.dims()[axis]
            && (1..=candidates).contains(&size)
        {
            let key = key.part(axis);
            self.check_index(key, index, size);
            for candidate in (1..=size).map(|candidate| Scalar::from(candidate as f64)) {
                picks[axis] = Pick::One(candidate);
                let old = self.read(key, &self.stack[place].value.clone(), picks.clone())?;
                check_fit(old.dims(), value.dims())?;
                let matches = self.binary(key, Op::Equal, index, candidate);
                let new = self.merge(key, matches, &value, &old)?;
                self.store(key, place, picks.clone(), new)?;
            }
            return Ok(());
        }
        let variable = &self.stack[place];
        let dims = variable.value.dims();
        if picks.is_empty() && !self.is_watched(variable) {
            // Stan lets a variable with no elements take a value of any size.
            if !variable.value.scalars().is_empty() {
                check_fit(dims, value.dims())?;
            }
            self.stack[place].value = value;
        } else if let Some(cell) = self.single_cell(dims, &picks)? {
            if picks.is_empty() && dims != value.dims() {
                return Err(Unknown::Size.fault());
            }
            check_fit(&dims[picks.len()..], value.dims())?;
            self.write(place, cell * value.scalars().len(), value.scalars());
        } else {
            let Selection { dims, starts, run } = self.selection(&Dims::from(dims), &picks)?;
            check_fit(&dims, value.dims())?;
            for (start, scalars) in starts.into_iter().zip(value.scalars().chunks(run.max(1))) {
                self.write(place, start, scalars);
            }
        }
        Ok(())
    }

    #[inline]
    fn picks(&mut self, indices: &'p [Index]) -> Outcome<Picks> {
        let mut picks = Picks::new();
        for index in indices {
            picks.push(match index {
                Index::Single(index) => Pick::One(self.eval_scalar(index)?),
                Index::Multiple(indices) => Pick::Many(self.eval(indices)?),
                Index::Range(low, high) => {
                    let mut bound = |bound: &'p Option<Expr>| {
                        bound
                            .as_ref()
                            .map(|bound| self.eval_known(bound, Unknown::SliceEnd))
                            .transpose()
                    };
                    Pick::Between(bound(low)?, bound(high)?)
                }
            });
        }
        Ok(picks)
    }

    /// The [`Value::cell`] that the picks choose, if each is one known index.
    #[inline]
    fn single_cell(&self, dims: &[usize], picks: &[Pick]) -> Outcome<Option<usize>> {
        let mut cell = 0;
        for (pick, &size) in picks.iter().zip(dims) {
            let Pick::One(index) = *pick else {
                return Ok(None);
            };
            let Some(index) = self.known(index) else {
                return Ok(None);
            };
            cell = cell * size + position(index, size)?;
        }
        Ok(Some(cell))
    }

    fn selection(&mut self, dims: &[usize], picks: &[Pick]) -> Outcome<Selection> {
        let mut selection = Selection {
            dims: Dims::new(),
            starts: SmallVec::from_elem(0, 1),
            run: 1,
        };
        for (axis, (pick, &size)) in picks.iter().zip(dims).enumerate() {
            let mut known = |index, size| position(self.need(index, Unknown::Index)?, size);
            let positions: SmallVec<[usize; 8]> = match pick {
                Pick::One(index) => SmallVec::from_elem(known(*index, size)?, 1),
                Pick::Many(indices) => {
                    selection.dims.push(indices.scalars().len());
                    indices
                        .scalars()
                        .iter()
                        .map(|&index| known(index, size))
                        .collect::<Outcome<_>>()?
                }
                Pick::Between(low, high) => {
                    let range = slice(low.unwrap_or(1.0), high.unwrap_or(size as f64), size)?;
                    selection.dims.push(range.len());
                    if axis + 1 == picks.len() {
                        selection.run = range.len();
                        range.take(1).collect()
                    } else {
                        range.collect()
                    }
                }
            };
            if positions.len() > 1 {
                self.room(&[selection.starts.len(), positions.len()])?;
            }
            let inner = |&outer: &usize| {
                positions
                    .iter()
                    .map(move |position| outer * size + position)
            };
            selection.starts = selection.starts.iter().flat_map(inner).collect();
        }
        let rest = &dims[picks.len()..];
        let cell: usize = rest.iter().product();
        selection.dims.extend_from_slice(rest);
        selection.starts.iter_mut().for_each(|start| *start *= cell);
        selection.run *= cell;
        self.room(&selection.dims)?;
        Ok(selection)
    }
}

#[inline]
fn position(index: f64, size: usize) -> Outcome<usize> {
    let position = (index as i64).wrapping_sub(1) as usize;
    if position < size {
        Ok(position)
    } else {
        Err(out_of_range(index, size))
    }
}

#[cold]
fn out_of_range(index: f64, size: usize) -> Box<Fault> {
    Severity::Fatal.fault(match size {
        _ if index == f64::from(i32::MIN) => {
            "an index is an int that was never given a value".to_owned()
        }
        0 => format!("index {index} is out of range: the container is empty"),
        _ => format!("index {index} is out of range: it must be between 1 and {size}"),
    })
}

fn slice(low: f64, high: f64, size: usize) -> Outcome<Range<usize>> {
    Ok(if high < low {
        0..0
    } else {
        position(low, size)?..position(high, size)? + 1
    })
}

#[inline]
fn check_fit(target: &[usize], value: &[usize]) -> Outcome<()> {
    if target.iter().eq(value) || (target.first() == Some(&0) && value.first() == Some(&0)) {
        return Ok(());
    }
    Err(Severity::Fatal.fault(format!(
        "a value of size {value:?} cannot be assigned to a place of size {target:?}"
    )))
}
