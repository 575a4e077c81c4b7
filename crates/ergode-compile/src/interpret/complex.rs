//! The intrinsics on complex values, whose two parts lie along a last
//! dimension.

use std::sync::Arc;

use super::{Arithmetic, Key, Machine, count, mismatch};
use crate::fault::Outcome;
use crate::routine::Operation;
use crate::routine::fourier::Fourier;
use crate::routine::spectral::Spectral;
use crate::value::{Dims, Value};

#[derive(Debug, Clone, Copy)]
pub enum Complex {
    Join,
    /// The real part is 0, and the imaginary part 1.
    Part(usize),
    Fourier,
    Schur {
        is_hermitian: bool,
    },
    Svd,
}

impl Complex {
    pub fn named(name: &str) -> Option<Complex> {
        Some(match name {
            "complex" => Complex::Join,
            "real_part" => Complex::Part(0),
            "imaginary_part" => Complex::Part(1),
            "fourier" => Complex::Fourier,
            "schur" => Complex::Schur {
                is_hermitian: false,
            },
            "hermitian_schur" => Complex::Schur { is_hermitian: true },
            "complex_svd" => Complex::Svd,
            _ => return None,
        })
    }
}

impl<A: Arithmetic> Machine<'_, A> {
    pub(super) fn call_complex(
        &mut self,
        key: Key,
        intrinsic: Complex,
        arguments: &[Value],
    ) -> Outcome<Value> {
        let z = &arguments[0];
        let (operation, dims) = match (intrinsic, z.dims()) {
            (Complex::Join, _) => return join(z, &arguments[1]),
            (Complex::Part(which), _) => return Ok(part(z, which)),
            (Complex::Fourier, _) if z.scalars().is_empty() => return Ok(z.clone()),
            (Complex::Fourier, [outer @ .., len, _]) => {
                let is_inverse = arguments[1].scalars()[0].as_number() > 0.0;
                let fourier = Fourier::new(outer.iter().product(), *len, is_inverse);
                (Operation::Fourier(Arc::new(fourier)), z.dims().into())
            }
            (Complex::Schur { is_hermitian }, &[n, _, _]) => (
                Operation::Spectral(Spectral::Schur { n, is_hermitian }),
                Dims::from_slice(&[3, n, n, 2]),
            ),
            (Complex::Svd, &[rows, cols, _]) => (
                Operation::Spectral(Spectral::Svd { rows, cols }),
                Dims::from_slice(&[rows + 1 + cols, cols, 2]),
            ),
            _ => unreachable!("the library passes {intrinsic:?} a value of the wrong rank"),
        };
        Ok(Value::new(
            &dims,
            self.routine(key, &operation, &[z.scalars()])?,
        ))
    }
}

/// A scalar part goes with every element of the other.
pub fn join(real: &Value, imaginary: &Value) -> Outcome<Value> {
    let mut dims: Dims = match (real.dims(), imaginary.dims()) {
        ([], dims) | (dims, []) => dims.into(),
        (dims, other) if dims == other => dims.into(),
        (dims, other) => return Err(mismatch(dims, other)),
    };
    dims.push(2);
    let pairs = real
        .scalars()
        .iter()
        .cycle()
        .zip(imaginary.scalars().iter().cycle());
    Ok(Value::new(
        &dims,
        pairs
            .flat_map(|(&x, &y)| [x, y])
            .take(count(&dims)?)
            .collect(),
    ))
}

pub fn part(z: &Value, which: usize) -> Value {
    match z.dims() {
        [_] => Value::Scalar(z.scalars()[which]),
        dims => Value::new(
            &dims[..dims.len() - 1],
            z.scalars().chunks(2).map(|pair| pair[which]).collect(),
        ),
    }
}
