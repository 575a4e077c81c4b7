//! Drawing one variate by the interpreter.

use ergode_lang::{Distribution, FunctionId, NodeId, Program, Span};

use crate::fault::{Outcome, Severity};
use crate::graph::DensityCalls;
use crate::interpret::Machine;
use crate::scalar::{Draw, mix, stream_offset};
use crate::tape::Tape;
use crate::value::{Scalar, Value};

/// The most draws that may fall outside the bounds, and the most counts that are
/// tried in turn.
const MOST_TRIES: u64 = 100_000;

pub const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The functions of the density at one place.
#[derive(Clone, Copy)]
pub struct Generator {
    pub distribution: Distribution,
    pub node: NodeId,
    pub span: Span,
}

impl Generator {
    pub fn of(program: &Program, calls: &DensityCalls) -> Option<Generator> {
        Some(Generator {
            distribution: *program.distributions.get(&calls.node)?,
            node: calls.node,
            span: calls.span,
        })
    }

    /// Whether it can draw a variate of this shape.
    pub fn can_draw(&self, variate: &Value) -> bool {
        self.distribution.rng.is_some()
            || (self.distribution.pmf.is_some() && variate.dims().is_empty())
    }

    /// Those that its `_rng` takes, out of the density's.
    pub fn rng_arguments<'a>(&self, arguments: &'a [Value]) -> &'a [Value] {
        &arguments[usize::from(!self.distribution.rng_takes_variate)..]
    }

    /// A variate within the bounds, given the density's arguments as numbers.
    pub fn draw(
        &self,
        machine: &mut Machine<Tape>,
        arguments: &mut [Value],
        [lower, upper]: [f64; 2],
        key: u64,
    ) -> Outcome<Value> {
        for attempt in 0..MOST_TRIES {
            let visit = mix(key, attempt);
            let variate = match self.distribution.rng {
                Some(rng) => {
                    machine.call_as_at(self.node, rng, self.rng_arguments(arguments), visit)
                }
                None => self.invert(machine, arguments, uniform(visit)),
            };
            let variate = variate.map_err(|fault| fault.at(self.span))?;
            let is_outside = |x: &Scalar| x.as_number() < lower || x.as_number() > upper;
            if !variate.scalars().iter().any(is_outside) {
                return Ok(variate);
            }
        }
        Err(Severity::Reject
            .fault("no draw fell within the bounds")
            .at(self.span))
    }

    /// The count at which the masses from 0 up first pass `share`.
    fn invert(
        &self,
        machine: &mut Machine<Tape>,
        arguments: &mut [Value],
        mut share: f64,
    ) -> Outcome<Value> {
        let pmf = self.distribution.pmf.expect("it can draw");
        for count in 0..MOST_TRIES {
            share -= self
                .probability(machine, pmf, arguments, count as f64)
                .unwrap_or(0.0);
            if share <= 0.0 {
                return Ok(Value::Scalar((count as f64).into()));
            }
        }
        let problem =
            format!("the probabilities of the counts up to {MOST_TRIES} don't add up to 1");
        Err(Severity::Reject.fault(problem))
    }

    /// The exponential of one of its functions at `variate`, unless that refuses.
    fn probability(
        &self,
        machine: &mut Machine<Tape>,
        function: FunctionId,
        arguments: &mut [Value],
        variate: f64,
    ) -> Option<f64> {
        arguments[0] = Value::Scalar(variate.into());
        let log = machine.call_as_at(self.node, function, arguments, 0).ok()?;
        Some(log.scalars()[0].as_number().exp())
    }

    /// The probability of falling within the bounds, or NaN if it can't be computed.
    pub fn mass(
        &self,
        machine: &mut Machine<Tape>,
        arguments: &mut [Value],
        [lower, upper]: [f64; 2],
    ) -> f64 {
        const FEW_COUNTS: f64 = 1000.0;
        if [lower, upper] == UNBOUNDED {
            return 1.0;
        }
        let mut at = |function, variate| self.probability(machine, function, arguments, variate);
        if let Some(pmf) = self.distribution.pmf
            && upper - lower < FEW_COUNTS
        {
            let counts = lower as i64..=upper as i64;
            return counts.filter_map(|count| at(pmf, count as f64)).sum();
        }
        let Some([cdf, ccdf]) = self.distribution.tails else {
            return f64::NAN;
        };
        // A cdf refuses a bound beyond its support, where there is no tail. If it
        // refuses the middle too, its other arguments are at fault.
        let middles = [0.5 * (lower + upper), lower + 1.0, upper - 1.0];
        let middle = middles.into_iter().find(|it| it.is_finite()).unwrap_or(0.0);
        let below = lower - f64::from(self.distribution.is_discrete);
        let tails = [(cdf, below), (ccdf, upper)]
            .map(|(tail, end)| end.is_finite().then(|| at(tail, end))?);
        if tails == [None; 2] && at(cdf, middle.floor()).or(at(cdf, middle)).is_none() {
            return f64::NAN;
        }
        1.0 - tails.into_iter().flatten().sum::<f64>()
    }
}

/// Between 0 and 1.
pub fn uniform(key: u64) -> f64 {
    Draw::Uniform.sample(stream_offset(key), 0.0, 0.0)
}
