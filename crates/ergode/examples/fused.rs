//! Times three compiled likelihoods against the same ones fused by hand, on the
//! widest instructions.
//!
//! `cargo run --release --example fused`

use std::array::from_fn;
use std::f64::consts::{LN_2, LOG2_E};
use std::hint::black_box;
use std::time::Instant;

use ergode::{Data, Density, Model, Target};
use pulp::bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};

/// The rows of each model, and the persons and items that they are shared among
/// in the last.
const ROWS: usize = 4096;
const PERSONS: usize = 256;
const ITEMS: usize = ROWS / PERSONS;

/// Three columns of numbers, and one of signs.
#[repr(align(64))]
struct Columns([[f64; ROWS]; 4]);

/// Four vectors of rows, whose latencies overlap.
#[derive(Clone, Copy)]
struct Rows<S: Simd>(S, [S::f64s; 4]);

macro_rules! each {
    ($simd:expr, $i:ident => $vector:expr) => {{
        let mut vectors = [$simd.splat_f64s(0.0); 4];
        for $i in 0..4 {
            vectors[$i] = $vector;
        }
        Rows($simd, vectors)
    }};
}

macro_rules! operators {
    ($($operator:ident $name:ident $method:ident),*) => {$(
        impl<S: Simd> std::ops::$operator for Rows<S> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                each!(self.0, i => self.0.$method(self.1[i], other.1[i]))
            }
        }
    )*};
}
operators!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

#[inline(always)]
fn all<S: Simd>(simd: S, value: f64) -> Rows<S> {
    Rows(simd, [simd.splat_f64s(value); 4])
}

#[inline(always)]
fn chunks<S: Simd>(column: &[f64]) -> &[[S::f64s; 4]] {
    S::as_simd_f64s(column).0.as_chunks().0
}

impl<S: Simd> Rows<S> {
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        each!(self.0, i => self.0.mul_add_e_f64s(self.1[i], factor.1[i], addend.1[i]))
    }

    /// Adds its products with `factor` to one vector of sums, which leaves
    /// registers for the rest.
    #[inline(always)]
    fn add_to(self, factor: Self, sum: &mut S::f64s) {
        for i in 0..4 {
            *sum = self.0.mul_add_e_f64s(self.1[i], factor.1[i], *sum);
        }
    }

    /// exp(-|x|), to about 1e-15 until it nears underflow.
    #[inline(always)]
    fn decay(self) -> Self {
        let s = self.0;
        let round = all(self.0, 6755399441055744.0 + 1023.0);
        let x = each!(s, i => s.min_f64s(s.abs_f64s(self.1[i]), s.splat_f64s(700.0)));
        let mut biased = x.mul_add(all(s, -LOG2_E), round);
        let r = (biased - round).mul_add(all(s, LN_2), x);
        let mut series = all(s, 1.0 / 479001600.0);
        let mut coefficient = 1.0 / 479001600.0;
        for degree in (1..=12).rev() {
            coefficient *= -f64::from(degree);
            series = series.mul_add(r, all(s, coefficient));
        }
        for vector in &mut biased.1 {
            cast_slice_mut::<_, u64>(std::slice::from_mut(vector))
                .iter_mut()
                .for_each(|bits| *bits <<= 52);
        }
        series * biased
    }
}

/// The sum of the logs of logistic functions, with the logs taken of a running
/// product.
struct Logistics<S: Simd> {
    linear: S::f64s,
    product: Rows<S>,
}

impl<S: Simd> Logistics<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Logistics {
            linear: simd.splat_f64s(0.0),
            product: all(simd, 1.0),
        }
    }

    /// Adds log(1 / (1 + exp(-x))), and returns its slope.
    #[inline(always)]
    fn add(&mut self, x: Rows<S>) -> Rows<S> {
        let s = x.0;
        let small = x.decay();
        let [zero, one] = [all(x.0, 0.0), all(x.0, 1.0)];
        each!(s, i => s.min_f64s(x.1[i], zero.1[i])).add_to(one, &mut self.linear);
        self.product = self.product * (one + small);
        each!(s, i => s.select_f64s(s.less_than_f64s(zero.1[i], x.1[i]), small.1[i], one.1[i]))
            / (one + small)
    }

    #[inline(always)]
    fn sum(&self) -> f64 {
        let products: &[f64] = cast_slice(&self.product.1);
        let logs = products
            .chunks((products.len() * 1000 / ROWS).max(1))
            .map(|few| few.iter().product::<f64>().ln());
        self.product.0.reduce_sum_f64s(self.linear) - logs.sum::<f64>()
    }
}

#[inline(always)]
fn logistic<S: Simd>(
    s: S,
    Columns([u, v, w, signs]): &Columns,
    b: &[f64],
    gradient: &mut [f64],
) -> f64 {
    let mut terms = Logistics::new(s);
    let mut sums = [s.splat_f64s(0.0); 4];
    let b = [b[0], b[1], b[2], b[3]];
    for (((&u, &v), &w), &sign) in chunks::<S>(u)
        .iter()
        .zip(chunks::<S>(v))
        .zip(chunks::<S>(w))
        .zip(chunks::<S>(signs))
    {
        let [u, v, w, sign] = [Rows(s, u), Rows(s, v), Rows(s, w), Rows(s, sign)];
        let odds = w.mul_add(
            all(s, b[3]),
            v.mul_add(all(s, b[2]), u.mul_add(all(s, b[1]), all(s, b[0]))),
        );
        let slopes = terms.add(sign * odds) * sign;
        for (factor, sum) in [all(s, 1.0), u, v, w].into_iter().zip(&mut sums) {
            slopes.add_to(factor, sum);
        }
    }
    for (slope, sum) in gradient.iter_mut().zip(sums) {
        *slope = s.reduce_sum_f64s(sum);
    }
    terms.sum()
}

/// The parameters are the log odds of the first component, two means and the
/// logs of two scales.
#[inline(always)]
fn mixture<S: Simd>(s: S, Columns([y, ..]): &Columns, p: &[f64], gradient: &mut [f64]) -> f64 {
    let share = 1.0 / (1.0 + (-p[0]).exp());
    let r1 = (-p[3]).exp();
    let r2 = (-p[4]).exp();
    let one = all(s, 1.0);
    let lag = all(s, p[3] - p[4] - p[0]);
    let mut terms = Logistics::new(s);
    let mut sums = [s.splat_f64s(0.0); 6];
    for &y in chunks::<S>(y) {
        let a = Rows(s, y).mul_add(all(s, r1), all(s, -p[1] * r1));
        let b = Rows(s, y).mul_add(all(s, r2), all(s, -p[2] * r2));
        let first = terms.add((a * a - b * b).mul_add(all(s, 0.5), lag));
        first.add_to(one, &mut sums[0]);
        first.add_to(a, &mut sums[1]);
        (one - first).add_to(b, &mut sums[2]);
        first.add_to(a * a, &mut sums[3]);
        (one - first).add_to(b * b, &mut sums[4]);
        b.add_to(b, &mut sums[5]);
    }
    let mut totals = [0.0; 6];
    for (total, sum) in totals.iter_mut().zip(sums) {
        *total = s.reduce_sum_f64s(sum);
    }
    let n = ROWS as f64;
    let [count, a, b, aa, bb, squares] = totals;
    gradient.copy_from_slice(&[
        count - n * share,
        r1 * a,
        r2 * b,
        aa - count,
        bb - (n - count),
    ]);
    n * ((1.0 - share).ln() - p[4] - 0.5 * std::f64::consts::TAU.ln()) - 0.5 * squares - terms.sum()
}

/// The parameters are the persons' abilities, and the items' discriminations
/// and difficulties.
#[inline(always)]
fn items<S: Simd>(s: S, Columns([.., signs]): &Columns, p: &[f64], gradient: &mut [f64]) -> f64 {
    let mut terms = Logistics::new(s);
    let (persons, items) = gradient.split_at_mut(PERSONS);
    persons.fill(0.0);
    for (item, signs) in signs.chunks(PERSONS).enumerate() {
        let a = p[PERSONS + item];
        let b = p[PERSONS + ITEMS + item];
        let mut sums = [s.splat_f64s(0.0); 2];
        let abilities = chunks::<S>(p)
            .iter()
            .zip(S::as_mut_simd_f64s(persons).0.as_chunks_mut().0);
        for ((&ability, pull), &sign) in abilities.zip(chunks::<S>(signs)) {
            let gap = Rows(s, ability) - all(s, b);
            let sign = Rows(s, sign);
            let slopes = terms.add(sign * all(s, a) * gap) * sign;
            *pull = slopes.mul_add(all(s, a), Rows(s, *pull)).1;
            slopes.add_to(gap, &mut sums[0]);
            slopes.add_to(all(s, -a), &mut sums[1]);
        }
        items[item] = s.reduce_sum_f64s(sums[0]);
        items[ITEMS + item] = s.reduce_sum_f64s(sums[1]);
    }
    terms.sum()
}

/// Checks that the two agree, and prints the least microseconds that each
/// takes, in turns.
fn race(
    name: &str,
    blocks: &str,
    columns: &Columns,
    mut by_hand: impl FnMut(&[f64], &mut [f64]) -> f64,
) {
    let mut data = Data::default();
    for (name, column) in ["u", "v", "w"].into_iter().zip(&columns.0) {
        data.insert(name, &[ROWS], *column);
    }
    data.insert(
        "y",
        &[ROWS],
        Vec::from_iter(columns.0[3].iter().map(|sign| sign.max(0.0))),
    );
    let source = format!("data {{ vector[{ROWS}] u, v, w; array[{ROWS}] int y; }} {blocks}");
    let model = Model::from_source(&source, data, 0).unwrap_or_else(|error| panic!("{error}"));
    let mut density = model.density();
    let mut compiled = |point: &[f64], gradient: &mut [f64]| {
        density.log_density_gradient(point, gradient).unwrap()
    };
    let point: Vec<f64> = (1..=model.dimension())
        .map(|index| (index as f64).sin())
        .collect();
    let mut ours = point.clone();
    let mut theirs = point.clone();
    let gap = compiled(&point, &mut ours) - by_hand(&point, &mut theirs);
    assert!(
        ours.iter()
            .zip(&theirs)
            .map(|(a, b)| a - b)
            .chain([gap])
            .all(|gap| gap.abs() < 1e-8),
        "{name} differs"
    );
    let mut least = [f64::INFINITY; 2];
    for _ in 0..200 {
        for (least, side) in least.iter_mut().zip([
            &mut compiled as &mut dyn FnMut(&[f64], &mut [f64]) -> f64,
            &mut by_hand,
        ]) {
            let started = Instant::now();
            (0..50).for_each(|_| _ = black_box(side(black_box(&point), &mut ours)));
            *least = least.min(1e6 * started.elapsed().as_secs_f64() / 50.0);
        }
    }
    println!(
        "{name}: compiled {:.2} µs, by hand {:.2} µs, ratio {:.2}",
        least[0],
        least[1],
        least[0] / least[1]
    );
}

fn main() {
    let number = |column: usize, row: usize| 2.0 * ((row * row + 7 * column * row) as f64).sin();
    let entry = |column, row| {
        if column < 3 {
            number(column, row)
        } else {
            number(column, row).signum()
        }
    };
    let columns = &Columns(from_fn(|column| from_fn(|row| entry(column, 1 + row))));
    macro_rules! race {
        ($name:ident, $blocks:expr) => {{
            struct Call<'a>(&'a Columns, &'a [f64], &'a mut [f64]);
            impl WithSimd for Call<'_> {
                type Output = f64;

                #[inline(always)]
                fn with_simd<S: Simd>(self, simd: S) -> f64 {
                    $name(simd, self.0, self.1, self.2)
                }
            }
            let by_hand = |point: &[f64], gradient: &mut [f64]| {
                Arch::new().dispatch(Call(columns, point, gradient))
            };
            race(stringify!($name), $blocks, columns, by_hand)
        }};
    }
    race!(
        logistic,
        "parameters { vector[4] b; } model { y ~ bernoulli_logit(b[1] + b[2] * u + b[3] * v + b[4] * w); }"
    );
    race!(
        mixture,
        "parameters { real odds; vector[2] mu, log_sigma; }
         model {
           for (x in u) target += log_mix(inv_logit(odds), normal_lpdf(x | mu[1], exp(log_sigma[1])),
                                          normal_lpdf(x | mu[2], exp(log_sigma[2])));
         }"
    );
    race!(
        items,
        &format!(
            "parameters {{ vector[{PERSONS}] theta; vector[{ITEMS}] a, b; }}
             model {{ for (i in 1:{ITEMS}) segment(y, 1 + (i - 1) * {PERSONS}, {PERSONS}) ~ bernoulli_logit(a[i] * (theta - b[i])); }}"
        )
    );
}
