//! The conditionals that the compiler derives from a program, as the sampler
//! asks for them.

use ergode_compile as compile;
use ergode_sample::TargetError;
use ergode_sample::gibbs::{
    Block, Conditionals, Domain, Error, Member, Remainder, Sufficient, Urns,
};

/// One chain's conditionals, which are derived when it first asks for them.
pub(crate) struct LazyConditionals {
    model: compile::Model,
    derived: Option<Adapter>,
}

impl LazyConditionals {
    pub fn new(model: &compile::Model) -> LazyConditionals {
        LazyConditionals {
            model: model.clone(),
            derived: None,
        }
    }

    pub fn get(&mut self) -> Result<&mut dyn Conditionals, TargetError> {
        if self.derived.is_none() {
            self.derived = Some(Adapter(self.model.conditionals().map_err(first_line)?));
        }
        Ok(self.derived.as_mut().expect("they were just derived"))
    }
}

/// The reason that an error gives, without its place in the source.
pub(crate) fn first_line(error: impl ToString) -> String {
    let text = error.to_string();
    let line = text.trim_start_matches("error: ").lines().next();
    line.unwrap_or_default().to_owned()
}

struct Adapter(compile::Conditionals);

impl Adapter {
    fn evaluate(&mut self, kernel: Option<usize>, state: &[f64]) -> Result<&[f64], Error> {
        kernel.map_or(Ok(&[]), |kernel| {
            self.0
                .evaluate(kernel, state)
                .map_err(|error| Error::Fatal(error.into()))
        })
    }
}

/// For `ergode check`.
pub(crate) fn describe(model: &compile::Model) -> String {
    match model.conditionals().map(Adapter) {
        Ok(derived) => format!(
            "Gibbs would update: {}",
            Block::describe(&derived.blocks()).join(", ")
        ),
        Err(reason) => {
            format!(
                "Gibbs would update: each on the whole density, which is far slower, since\n{reason}"
            )
        }
    }
}

fn block(block: &compile::ConditionalBlock) -> Block {
    let statistic = |statistic: &compile::Statistic| match *statistic {
        compile::Statistic::Power(halves) => Sufficient::Power(f64::from(halves) / 2.0),
        compile::Statistic::Log => Sufficient::Log,
        compile::Statistic::Log1m => Sufficient::Log1m,
    };
    Block {
        name: block.name.clone(),
        domain: match block.domain {
            compile::Domain::Integer if block.coefficients.is_some() => Domain::Finite,
            compile::Domain::Integer => Domain::Integer,
            compile::Domain::Real => Domain::Real,
            compile::Domain::Simplex(len) => Domain::Simplex(len),
        },
        members: block
            .members
            .iter()
            .map(|member| Member {
                slot: member.slot,
                bounds: member.bounds,
            })
            .collect(),
        statistics: block.statistics.iter().map(statistic).collect(),
        remainder: match block.remainder {
            None => Remainder::Nothing,
            Some(_) if block.only_constrains => Remainder::Constraint,
            Some(_) => Remainder::Anything,
        },
    }
}

impl Conditionals for Adapter {
    fn blocks(&self) -> Vec<Block> {
        self.0.blocks().iter().map(block).collect()
    }

    fn state(&mut self, point: &[f64]) -> Vec<f64> {
        self.0.state(point).to_vec()
    }

    fn write_point(&mut self, state: &[f64], point: &mut [f64]) {
        point.copy_from_slice(self.0.point(state));
    }

    fn coefficients(&mut self, block: usize, state: &[f64]) -> Result<&[f64], Error> {
        self.evaluate(self.0.blocks()[block].coefficients, state)
    }

    fn switches(&self) -> Vec<[usize; 2]> {
        let blocks = self.0.blocks().iter();
        blocks.flat_map(|block| &block.switches).copied().collect()
    }

    fn urns(&self) -> Option<Urns<'_>> {
        let compile::Urns { weights, elements } = self.0.urns()?;
        Some(Urns { weights, elements })
    }

    fn remainders(&mut self, block: usize, state: &[f64]) -> Result<&[f64], Error> {
        self.evaluate(self.0.blocks()[block].remainder, state)
    }
}
