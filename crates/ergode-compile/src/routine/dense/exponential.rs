//! The matrix exponential: Taylor's series of `A / 2^s`, squared `s` times.
//!
//! The adjoint of `A` is the derivative of the exponential at `A'` in the
//! direction of the result's adjoint. So the backward pass is the same steps on
//! pairs of a matrix and its derivative.

use faer::Accum;

use super::add_scaled;
use super::product::{Factor, multiply};

/// The series is a polynomial in `A^BLOCK`, whose coefficients are made of the
/// lower powers. That is Paterson and Stockmeyer's scheme, and takes seven
/// products for twenty terms.
const BLOCK: usize = 4;
const TERMS: usize = 20;
/// Up to this norm, the terms left out are below rounding.
const MAX_NORM: f64 = 1.25;
/// Up to this size, plain loops multiply faster than faer.
const PLAIN: usize = 4;

/// The powers and two more, each with its derivative.
pub fn scratch(n: usize) -> usize {
    2 * (BLOCK + 2) * n * n
}

pub fn forward(n: usize, matrix: &[f64], output: &mut [f64], scratch: &mut [f64]) {
    scratch[..n * n].copy_from_slice(matrix);
    output.copy_from_slice(exponentiate::<1>(n, scratch));
}

pub fn backward(n: usize, matrix: &[f64], seed: &[f64], scratch: &mut [f64], adjoint: &mut [f64]) {
    (0..n * n).for_each(|at| scratch[at] = matrix[at % n * n + at / n]);
    scratch[n * n..][..n * n].copy_from_slice(seed);
    add_scaled(adjoint, 1.0, &exponentiate::<2>(n, scratch)[n * n..]);
}

/// The argument is at the start of the scratch space, in so many parts: a matrix,
/// and perhaps its derivative.
fn exponentiate<const PARTS: usize>(n: usize, scratch: &mut [f64]) -> &[f64] {
    // Each small size gets code of its own, with no loops left in it.
    match n {
        2 => sum_series(2, PARTS, scratch),
        3 => sum_series(3, PARTS, scratch),
        PLAIN => sum_series(PLAIN, PARTS, scratch),
        _ => sum_series(n, PARTS, scratch),
    }
}

#[inline(always)]
fn sum_series(n: usize, parts: usize, scratch: &mut [f64]) -> &[f64] {
    let len = parts * n * n;
    let (powers, rest) = scratch.split_at_mut(BLOCK * len);
    let (mut sum, mut spare) = rest[..2 * len].split_at_mut(len);
    let row_sums = powers[..n * n]
        .chunks_exact(n)
        .map(|row| row.iter().map(|x| x.abs()).sum::<f64>());
    let norm = row_sums.fold(MAX_NORM, f64::max);
    if norm.is_infinite() {
        sum.fill(f64::NAN);
        return sum;
    }
    let squarings = if norm > MAX_NORM {
        libm::frexp(norm / MAX_NORM).1
    } else {
        0
    };
    let scale = libm::ldexp(1.0, -squarings);
    for entry in powers[..len].iter_mut() {
        *entry *= scale;
    }
    for known in 1..BLOCK {
        let (lower, next) = powers.split_at_mut(known * len);
        product(
            n,
            &mut next[..len],
            &lower[(known - 1) * len..],
            &lower[..len],
        );
    }
    let (lower, highest) = powers.split_at((BLOCK - 1) * len);
    sum.fill(0.0);
    for (step, coefficients) in COEFFICIENTS.chunks_exact(BLOCK).rev().enumerate() {
        if step > 0 {
            product(n, spare, sum, highest);
            std::mem::swap(&mut sum, &mut spare);
        }
        for (power, &coefficient) in lower.chunks_exact(len).zip(&coefficients[1..]) {
            add_scaled(sum, coefficient, power);
        }
        (0..n).for_each(|i| sum[i * n + i] += coefficients[0]);
    }
    for _ in 0..squarings {
        product(n, spare, sum, sum);
        std::mem::swap(&mut sum, &mut spare);
    }
    sum
}

/// One over each factorial.
const COEFFICIENTS: [f64; TERMS] = {
    let mut coefficients = [1.0; TERMS];
    let mut k = 1;
    while k < TERMS {
        coefficients[k] = coefficients[k - 1] / k as f64;
        k += 1;
    }
    coefficients
};

/// Sets `result` to `left * right`, and its derivative too if they have one.
#[inline(always)]
fn product(n: usize, result: &mut [f64], left: &[f64], right: &[f64]) {
    result.fill(0.0);
    let (value, derivative) = result.split_at_mut(n * n);
    add_product(n, value, left, right);
    if !derivative.is_empty() {
        add_product(n, derivative, left, &right[n * n..]);
        add_product(n, derivative, &left[n * n..], right);
    }
}

#[inline(always)]
fn add_product(n: usize, result: &mut [f64], left: &[f64], right: &[f64]) {
    match n {
        2 => add_plain_product::<2>(result, left, right),
        3 => add_plain_product::<3>(result, left, right),
        PLAIN => add_plain_product::<PLAIN>(result, left, right),
        _ => multiply(
            result,
            Accum::Add,
            Factor::new(&left[..n * n], n, n),
            Factor::new(&right[..n * n], n, n),
        ),
    }
}

#[inline(always)]
fn add_plain_product<const N: usize>(result: &mut [f64], left: &[f64], right: &[f64]) {
    let left = &left.as_chunks::<N>().0[..N];
    let right = &right.as_chunks::<N>().0[..N];
    for (sums, row) in result.as_chunks_mut::<N>().0.iter_mut().zip(left) {
        for (&factor, other) in row.iter().zip(right) {
            add_scaled(sums, factor, other);
        }
    }
}
