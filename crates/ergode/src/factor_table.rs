//! The factor table that the compiler makes of a program, as a target offers
//! it.

use ergode_compile::{self as compile, FactorId};
use ergode_lang::{Family, Program};
use ergode_sample::factors::{
    Argument, Degree, Element, Factor, FactorFamily, Factors, Place, Role, Spread,
};

pub(crate) struct ProgramFactors<'a> {
    pub program: &'a Program,
    pub table: compile::FactorTable,
}

impl Factors for ProgramFactors<'_> {
    fn count(&self) -> usize {
        self.table.len()
    }

    fn factor(&self, index: usize) -> Factor {
        let id = id(index);
        let factor = &self.table[id];
        let sources = &self.program.sources;
        Factor {
            family: family(self.program, factor.family),
            role: match factor.role {
                compile::Role::Observation => Role::Observation,
                compile::Role::Prior => Role::Prior,
                compile::Role::Jacobian => Role::Jacobian,
                compile::Role::Unknown => Role::Unknown,
            },
            variate: self.table.variate(id).map(argument),
            arguments: self.table.arguments(id).into_iter().map(argument).collect(),
            weight: factor.weight,
            is_conditional: factor.is_conditional(),
            place: Place {
                file: sources.name(factor.span).to_owned(),
                line: sources.line(factor.span),
                text: sources.text(factor.span).to_owned(),
            },
            row: factor.row as usize,
        }
    }

    fn coordinates(&self, index: usize) -> Vec<usize> {
        self.table.coordinates(id(index))
    }

    fn values(&self, point: &[f64]) -> Vec<f64> {
        self.table.values(point)
    }
}

fn id(index: usize) -> FactorId {
    FactorId(index.try_into().expect("an index is below the count"))
}

fn family(program: &Program, family: compile::FactorFamily) -> FactorFamily {
    match family {
        compile::FactorFamily::Library(family) => match family {
            Family::Normal => FactorFamily::Normal,
            Family::StdNormal => FactorFamily::StandardNormal,
            Family::MultiNormal => FactorFamily::MultiNormal(Spread::Covariance),
            Family::MultiNormalCholesky => FactorFamily::MultiNormal(Spread::Cholesky),
            Family::MultiNormalPrec => FactorFamily::MultiNormal(Spread::Precision),
            other => FactorFamily::Named(other.name()),
        },
        compile::FactorFamily::Custom(function) => {
            FactorFamily::Custom(program.functions[function.0 as usize].name.clone())
        }
        compile::FactorFamily::Truncation => FactorFamily::Truncation,
        compile::FactorFamily::Unnamed(degree) => FactorFamily::Unnamed(match degree {
            compile::Degree::Constant => Degree::Constant,
            compile::Degree::Linear => Degree::Linear,
            compile::Degree::Quadratic => Degree::Quadratic,
            compile::Degree::Higher => Degree::Higher,
        }),
    }
}

fn argument(argument: compile::Argument) -> Argument {
    let element = |element| match element {
        compile::Element::Number(number) => Element::Number(number),
        compile::Element::Parameter(column) => Element::Parameter(column),
        compile::Element::Derived => Element::Derived,
    };
    Argument {
        dims: argument.dims,
        elements: argument.elements.into_iter().map(element).collect(),
    }
}
