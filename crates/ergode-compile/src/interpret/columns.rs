//! The columns that variables have in a draw, in CmdStan's order.

use ergode_lang::{Type, Variable};

use super::Machine;
use crate::arithmetic::Arithmetic;
use crate::fault::Outcome;
use crate::value::{Scalar, Value, column_major_offsets};

/// The part of a leaf that is in one tuple, or all of a variable that is no
/// tuple.
pub(super) struct Piece {
    /// Which of the variable's leaves it is in.
    pub leaf: usize,
    /// Where, as for [`Value::cell`].
    pub depth: usize,
    pub cell: usize,
    /// As in Stan CSV, or empty if names are not wanted.
    name: String,
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// The name, sizes and type of each run of a variable's columns, as Stan
    /// CSV has them. A variable of ints or reals is one run, a tuple has one
    /// for each member, and a complex number one for each part.
    pub fn column_runs(
        &mut self,
        variable: &'p Variable,
    ) -> Outcome<Vec<(String, Vec<usize>, Type)>> {
        let leaves = variable.leaves();
        let mut runs = Vec::new();
        for Piece {
            leaf, depth, name, ..
        } in self.pieces(variable, true)?
        {
            let ty = leaves[leaf].ty;
            let dims = self.dims(leaves[leaf])?;
            if !ty.is_complex() {
                runs.push((name, dims[depth..].to_vec(), ty));
                continue;
            }
            let dims = &dims[depth..ty.rank()];
            for position in 0..dims.iter().product() {
                let element = indexed(&name, dims, position);
                runs.extend(
                    ["real", "imag"]
                        .map(|part| (format!("{element}.{part}"), Vec::new(), Type::REAL)),
                );
            }
        }
        Ok(runs)
    }

    /// Appends the values of a variable's columns.
    pub fn write_columns(
        &mut self,
        variable: &'p Variable,
        values: &mut Vec<Scalar>,
    ) -> Outcome<()> {
        let leaves = variable.leaves();
        for (leaf, offsets) in self.column_offsets(variable)? {
            let scalars = self.get(leaves[leaf].slot).scalars();
            values.extend(offsets.into_iter().map(|offset| scalars[offset]));
        }
        Ok(())
    }

    /// Gives a variable the values of its columns, from the front of `values`.
    pub fn read_columns(&mut self, variable: &'p Variable, values: &mut &[f64]) -> Outcome<()> {
        let leaves = variable.leaves();
        let mut read = Vec::new();
        for leaf in &leaves {
            let dims = self.dims(leaf)?;
            read.push(Value::new(&dims, vec![Scalar::ZERO; dims.iter().product()]));
        }
        for (leaf, offsets) in self.column_offsets(variable)? {
            let own = values.split_off(..offsets.len());
            let scalars = read[leaf].scalars_mut();
            for (offset, &value) in offsets
                .into_iter()
                .zip(own.expect("a value for each column"))
            {
                scalars[offset] = value.into();
            }
        }
        for (leaf, value) in leaves.into_iter().zip(read) {
            self.bind(leaf.slot, value);
        }
        Ok(())
    }

    /// For each run of a variable's columns, its leaf and their offsets there.
    fn column_offsets(&mut self, variable: &'p Variable) -> Outcome<Vec<(usize, Vec<usize>)>> {
        let leaves = variable.leaves();
        let dims = leaves
            .iter()
            .map(|leaf| self.dims(leaf))
            .collect::<Outcome<Vec<_>>>()?;
        // The declared sizes count: a variable with no elements can have been
        // given some, but has no columns.
        let run = |Piece {
                       leaf, depth, cell, ..
                   }| {
            let (own, parts) = dims[leaf][depth..].split_at(leaves[leaf].ty.rank() - depth);
            let len: usize = own.iter().product();
            let width: usize = parts.iter().product();
            let firsts = column_major_offsets(own).map(|offset| (cell * len + offset) * width);
            (
                leaf,
                firsts.flat_map(|first| first..first + width).collect(),
            )
        };
        Ok(self.pieces(variable, false)?.into_iter().map(run).collect())
    }

    /// The values of all the parameters' columns.
    pub fn parameter_columns(&mut self) -> Outcome<Vec<Scalar>> {
        let mut values = Vec::new();
        for variable in &self.program.parameters.variables {
            self.write_columns(variable, &mut values)?;
        }
        Ok(values)
    }

    /// A variable's pieces in CmdStan's order, for columns and free values
    /// alike: through an array of tuples with the first index fastest, and
    /// through each tuple member by member.
    pub(super) fn pieces(&mut self, variable: &'p Variable, named: bool) -> Outcome<Vec<Piece>> {
        let name = if named {
            variable.name.clone()
        } else {
            String::new()
        };
        let mut pieces = Vec::new();
        self.divide(
            variable,
            Piece {
                leaf: 0,
                depth: 0,
                cell: 0,
                name,
            },
            &mut pieces,
        )?;
        Ok(pieces)
    }

    /// Adds the pieces of `whole`, whose first leaf is that of `variable`.
    fn divide(
        &mut self,
        variable: &'p Variable,
        whole: Piece,
        pieces: &mut Vec<Piece>,
    ) -> Outcome<()> {
        if variable.members.is_empty() {
            pieces.push(whole);
            return Ok(());
        }
        let dims = self.dims(variable)?;
        let own = &dims[whole.depth..];
        let depth = dims.len();
        for (position, offset) in column_major_offsets(own).enumerate() {
            let mut leaf = whole.leaf;
            let cell = whole.cell * own.iter().product::<usize>() + offset;
            for (number, member) in (1..).zip(&variable.members) {
                let name = match whole.name.as_str() {
                    "" => String::new(),
                    name => format!("{}:{number}", indexed(name, own, position)),
                };
                self.divide(
                    member,
                    Piece {
                        leaf,
                        depth,
                        cell,
                        name,
                    },
                    pieces,
                )?;
                leaf += member.ty.leaf_count();
            }
        }
        Ok(())
    }
}

/// `name.2.1`, for the element at a column-major position.
fn indexed(name: &str, dims: &[usize], mut position: usize) -> String {
    dims.iter().fold(name.to_owned(), |name, size| {
        let index = position % size + 1;
        position /= size;
        format!("{name}.{index}")
    })
}
