//! The generalised hypergeometric function pFq of a real argument.
//!
//! Its series is slow next to 1, and cancels where the function oscillates.
//! There the series is summed at a smaller argument, and the function is
//! carried on from it by Taylor steps of its differential equation, DLMF
//! 16.8.3. That needs no special case where parameters differ by whole numbers,
//! as the connection formulas do.

use super::{Backward, Routine};
use crate::fault::Outcome;
use crate::scalar::Dual;

/// A sum this far below its largest term has lost too many digits.
const CANCELLATION: f64 = 1e3;
/// The most terms of a series that converges everywhere, and of one that is
/// slow near its radius.
const MAX_TERMS: [usize; 2] = [1_000_000, 1_000];
const MAX_STEPS: usize = 20_000;
/// A step goes at most a third of the way to a singularity, so this many terms
/// reach double precision.
const TAYLOR_TERMS: usize = 36;

/// The one input is the argument, the upper parameters and the lower ones. The
/// result is NaN where there is none.
#[derive(Debug, Clone, Copy)]
pub struct Hypergeometric {
    pub upper: usize,
}

impl Hypergeometric {
    /// With its slope by one element of the input.
    fn at<const N: usize>(&self, input: &[f64], by: usize) -> Dual<N> {
        let mut input: Vec<Dual<N>> = input.iter().map(|&x| x.into()).collect();
        input[by].slopes.fill(1.0);
        let z = input[0];
        let (upper, lower) = input[1..].split_at(self.upper);
        let series = Series { upper, lower };
        match (upper, lower) {
            _ if input.iter().any(|x| !x.value.is_finite()) => f64::NAN.into(),
            ([], []) => z.exp(),
            (&[a], []) if z.value < 1.0 => (-a * (-z).ln_1p()).exp(),
            // Pfaff's and Kummer's transformations make the argument positive.
            (&[a, b], &[c]) if z.value < 0.0 && !series.ends() => {
                let (a, b) = if a.value < b.value { (a, b) } else { (b, a) };
                Series {
                    upper: &[a, c - b],
                    lower,
                }
                .at(z / (z - 1.0), -(-z.recip()).ln_1p(), -a * (-z).ln_1p())
            }
            (&[a], &[b]) if z.value < 0.0 && !series.ends() => Series {
                upper: &[b - a],
                lower,
            }
            .at(-z, (-z).ln(), z),
            _ => series.at(z, (z * z.value.signum()).ln(), 0.0.into()),
        }
    }
}

impl Routine for Hypergeometric {
    fn outputs(&self) -> usize {
        1
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], _: &mut [f64]) -> Outcome<()> {
        output[0] = self.at::<0>(inputs[0], 0).value;
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, _: usize, adjoint: &mut [f64]) {
        for (by, adjoint) in adjoint.iter_mut().enumerate() {
            *adjoint += pass.output_adjoint[0] * self.at::<1>(pass.inputs[0], by).slopes[0];
        }
    }
}

struct Series<'a, const N: usize> {
    upper: &'a [Dual<N>],
    lower: &'a [Dual<N>],
}

/// The function and its derivatives by the log of the argument's size, each
/// divided by `exp(log_scale)`.
struct Derivatives<const N: usize> {
    derivatives: Vec<Dual<N>>,
    log_scale: f64,
}

impl<const N: usize> Derivatives<N> {
    fn divide(&mut self, scale: f64) {
        for x in self.derivatives.iter_mut() {
            *x = *x * scale.recip();
        }
        self.log_scale += libm::log(scale);
    }
}

impl<const N: usize> Series<'_, N> {
    /// The function times `exp(log_factor)`. Next to 1, the log of the size of
    /// `z` has more digits than `z`.
    fn at(&self, z: Dual<N>, log_size: Dual<N>, log_factor: Dual<N>) -> Dual<N> {
        let is_inside = self.upper.len() < self.order()
            || (self.has_radius() && (z.value < 0.0 || log_size.value < 0.0));
        let state = match self.sum(z, CANCELLATION) {
            None if is_inside => self.continued(z.value.signum(), log_size),
            None if self.ends() => self.sum(z, CANCELLATION * CANCELLATION),
            None if self.has_radius() && z.value == 1.0 => self.extrapolated(z),
            state => state,
        };
        state.map_or(
            Dual {
                value: f64::NAN,
                slopes: [f64::NAN; N],
            },
            |state| state.derivatives[0] * (log_factor + state.log_scale).exp(),
        )
    }

    /// That of the differential equation.
    fn order(&self) -> usize {
        self.lower.len() + 1
    }

    /// Whether it converges up to 1 and no further.
    fn has_radius(&self) -> bool {
        self.upper.len() == self.order()
    }

    /// Whether it is a polynomial.
    fn ends(&self) -> bool {
        self.upper
            .iter()
            .any(|a| a.value <= 0.0 && a.value.fract() == 0.0)
    }

    fn parameters(&self) -> impl Iterator<Item = f64> {
        self.upper.iter().chain(self.lower).map(|x| x.value)
    }

    /// Term `k + 1` over term `k`.
    fn ratio(&self, z: Dual<N>, k: f64) -> Dual<N> {
        let top = self.upper.iter().fold(z, |product, &a| product * (a + k));
        top / self
            .lower
            .iter()
            .fold(Dual::from(k + 1.0), |product, &b| product * (b + k))
    }

    /// The series, if it converges soon enough and its terms cancel by no more
    /// than `cancellation`.
    fn sum(&self, z: Dual<N>, cancellation: f64) -> Option<Derivatives<N>> {
        // Terms can grow again until every parameter has passed zero.
        let settled = -self.parameters().fold(0.0, f64::min);
        let most = MAX_TERMS[usize::from(self.upper.len() >= self.order())]
            .max(2 * settled.min(1e6) as usize);
        let mut state = Derivatives {
            derivatives: vec![0.0.into(); self.order()],
            log_scale: 0.0,
        };
        let mut term = Dual::from(1.0);
        let mut largest = 1f64;
        for k in (0..most).map(|k| k as f64) {
            let mut weighted = term;
            for derivative in &mut state.derivatives {
                *derivative = *derivative + weighted;
                weighted = weighted * k;
            }
            let ratio = self.ratio(z, k);
            term = term * ratio;
            largest = largest.max(term.value.abs());
            let is_spent = k > settled
                && ratio.value.abs() < 1.0
                && term.is_negligible_in(state.derivatives[0] * 1e-3);
            if !term.value.is_finite() {
                return None;
            } else if is_spent || (term.value == 0.0 && term.slopes == [0.0; N]) {
                return (largest <= cancellation * state.derivatives[0].value.abs().max(1e-3))
                    .then_some(state);
            } else if largest > 1e100 {
                state.divide(largest);
                term = term * largest.recip();
                largest = 1.0;
            }
        }
        None
    }

    /// From the nearest argument of this sign at which the series is sound.
    fn continued(&self, sign: f64, log_size: Dual<N>) -> Option<Derivatives<N>> {
        let first = if self.has_radius() {
            log_size.value.min(0.0)
        } else {
            log_size.value
        };
        let starts = (1..60).map(|index| first - 0.5 * f64::from(index));
        let mut sums =
            starts.filter_map(|t| Some((t, self.sum((sign * libm::exp(t)).into(), 30.0)?)));
        let (mut t, mut state) = sums.next()?;
        // The equation is P(D) F = z Q(D) F, where D differentiates by t.
        let p = self.polynomial(self.lower.iter().map(|&b| b - 1.0).chain([0.0.into()]));
        let q = self.polynomial(self.upper.iter().copied());
        for _ in 0..MAX_STEPS {
            let remaining = log_size.value - t;
            let step = self.step([&p, &q], sign, t, remaining, &mut state.derivatives);
            state.divide(
                state
                    .derivatives
                    .iter()
                    .map(|x| x.value.abs())
                    .fold(f64::MIN_POSITIVE, f64::max),
            );
            if step == remaining {
                state.derivatives[0] =
                    state.derivatives[0] + (log_size - log_size.value) * state.derivatives[1];
                return Some(state);
            }
            t += step;
        }
        None
    }

    /// The coefficients of the product of `D + x`, lowest first, up to the
    /// order.
    fn polynomial(&self, roots: impl Iterator<Item = Dual<N>>) -> Vec<Dual<N>> {
        let mut coefficients = vec![Dual::from(0.0); self.order() + 1];
        coefficients[0] = 1.0.into();
        for x in roots {
            let mut lower = Dual::from(0.0);
            for own in coefficients.iter_mut() {
                lower = std::mem::replace(own, *own * x + lower);
            }
        }
        coefficients
    }

    /// Moves the derivatives on from `t` by no more than `remaining`, and says
    /// how far.
    fn step(
        &self,
        [p, q]: [&[Dual<N>]; 2],
        sign: f64,
        t: f64,
        remaining: f64,
        derivatives: &mut [Dual<N>],
    ) -> f64 {
        let z = sign * libm::exp(t);
        let order = self.order();
        let is_singular = self.has_radius() && sign > 0.0;
        let leading = if is_singular {
            -libm::expm1(t)
        } else {
            1.0 - z * q[order].value
        };
        let own: Vec<_> = (0..order).map(|j| q[j] * z - p[j]).collect();
        // A bound on how fast any solution grows.
        let rates =
            (0..order).map(|j| libm::pow((own[j].value / leading).abs(), 1.0 / (order - j) as f64));
        let rate = rates.fold(
            if is_singular {
                (-3.0 / t).max(2.0)
            } else {
                2.0
            },
            f64::max,
        );
        let step = remaining.min(rate.recip());
        // The Taylor terms of each derivative, and all those so far of Q(D) F.
        let mut terms = derivatives.to_vec();
        let mut driving = Vec::with_capacity(TAYLOR_TERMS);
        let dot = |a: &[Dual<N>], b: &[Dual<N>]| {
            a.iter()
                .zip(b)
                .fold(Dual::from(0.0), |sum, (&a, &b)| sum + a * b)
        };
        for k in 0..TAYLOR_TERMS {
            // What the earlier terms give through the series of exp(step), by
            // Horner's rule.
            let earlier = (0..k).fold(Dual::from(0.0), |sum, i| {
                (sum + driving[i]) * (step / (k - i) as f64)
            });
            terms.push((dot(&own, &terms) + earlier * z) * leading.recip());
            driving.push(dot(q, &terms));
            terms.remove(0);
            for (term, derivative) in terms.iter_mut().zip(&mut *derivatives) {
                *term = *term * (step / (k + 1) as f64);
                *derivative = *derivative + *term;
            }
        }
        step
    }

    /// At 1, the rest of the series after n terms is a series in 1 / n that
    /// starts at the power `decay`, and one power earlier in its derivative.
    /// Richardson's method removes those.
    fn extrapolated(&self, z: Dual<N>) -> Option<Derivatives<N>> {
        let total =
            |parameters: &[Dual<N>]| parameters.iter().fold(Dual::from(0.0), |sum, &x| sum + x);
        let decay = total(self.lower) - total(self.upper);
        let count = 32.0
            + 8.0
                * self
                    .parameters()
                    .fold(0.0, |largest, x| x.abs().max(largest))
                    .floor();
        if decay.value <= 0.0 || count > 8000.0 {
            return None;
        }
        let mut term = Dual::from(1.0);
        let mut sum = Dual::from(0.0);
        let mut sums = Vec::new();
        for k in 0..(count as u32) << 7 {
            sum = sum + term;
            term = term * self.ratio(z, k.into());
            sums.extend((k + 1 == (count as u32) << sums.len()).then_some(sum));
        }
        let mut power = decay - if decay.value > 1.01 { 1.0 } else { 0.0 };
        while sums.len() > 1 {
            let excess = (power * std::f64::consts::LN_2).exp_m1();
            sums = sums
                .windows(2)
                .map(|pair| pair[1] + (pair[1] - pair[0]) / excess)
                .collect();
            power = power + 1.0;
        }
        Some(Derivatives {
            derivatives: sums,
            log_scale: 0.0,
        })
    }
}
