//! Function definitions and the unsized types in them, with the library's
//! additions.

use super::Parser;
use super::declaration::{TypeWord, type_word};
use crate::lex::Kind;
use crate::problem::{Problem, Result};
use crate::program::{Base, Type};
use crate::syntax::{Body, Function, Parameter, Pattern, STRING};

/// The words that can follow `complex` or `real` in one pattern.
const PATTERN_WORDS: [&str; 5] = ["any", "array", "container", "sequence", "typeof"];

impl<'s> Parser<'s, '_> {
    pub(super) fn function(&mut self) -> Result<Function<'s>> {
        let start = self.span();
        let result = if self.eat("void") {
            None
        } else {
            Some(self.pattern()?)
        };
        let name = self.name()?;
        self.expect("(")?;
        let parameters = self.list_or_none(")", |parser| {
            Ok(Parameter {
                data_only: parser.eat("data"),
                pattern: parser.pattern()?,
                name: parser.name()?,
            })
        })?;
        let header = self.since(start);
        let body = if self.eat(";") {
            Body::Absent
        } else if self.library && self.eat("=") {
            self.library_body()?
        } else {
            Body::Statements(self.braced(Self::statement)?)
        };
        Ok(Function {
            header,
            result,
            name,
            parameters,
            body,
        })
    }

    fn library_body(&mut self) -> Result<Body<'s>> {
        let body = match self.kind() {
            _ if self.eat("partwise") => Body::Partwise,
            Kind::Word => Body::Intrinsic(self.advance().trim_start_matches('_')),
            _ if self.eat("-") => Body::Constant(-self.real()?),
            _ => Body::Constant(self.real()?),
        };
        self.expect(";")?;
        Ok(body)
    }

    fn pattern(&mut self) -> Result<Pattern<'s>> {
        if !self.library {
            return self.unsized_type(0).map(Pattern::Exact);
        }
        let first = self.library_pattern()?;
        if self.text != "|" {
            return Ok(first);
        }
        let mut choices = vec![first];
        while self.eat("|") {
            choices.push(self.library_pattern()?);
        }
        Ok(Pattern::OneOf(choices))
    }

    /// `outer` counts the dimensions of the arrays of tuples that it is a
    /// member of.
    fn unsized_type(&mut self, outer: u8) -> Result<Type> {
        let array_rank = if self.eat("array") {
            self.unsized_dimensions()?
        } else {
            0
        };
        let start = self.span();
        let outer = self.array_rank(usize::from(outer + array_rank))?;
        let ty = match type_word(self.text) {
            Some(TypeWord::Plain(base)) => Type { base, array_rank },
            Some(TypeWord::Tuple) => {
                let members = self.tuple_type(|parser| parser.unsized_type(outer))?;
                return Ok(Type::tuple(members).array(array_rank));
            }
            Some(TypeWord::Structured(..)) => return Err(Problem::SizedSignature.at(start)),
            Some(TypeWord::Array) => return Err(Problem::ArrayOfArrays.at(start)),
            None => return Err(self.unknown_type()),
        };
        self.advance();
        match self.text {
            "[" | "<" => Err(Problem::SizedSignature.at(self.span())),
            _ => Ok(ty),
        }
    }

    /// `[]`, `[,]` and so on.
    fn unsized_dimensions(&mut self) -> Result<u8> {
        self.expect("[")?;
        let mut count = 1;
        while self.eat(",") {
            count += 1;
        }
        if !self.eat("]") {
            return Err(Problem::SizedSignature.at(self.span()));
        }
        self.array_rank(count)
    }

    fn library_pattern(&mut self) -> Result<Pattern<'s>> {
        let one_of =
            |types: &[Type]| Pattern::OneOf(types.iter().copied().map(Pattern::Exact).collect());
        let pattern = match self.text {
            "complex" | "real" if PATTERN_WORDS.contains(&self.ahead(1).1) => {
                let of = if self.advance() == "real" {
                    Pattern::Real
                } else {
                    Pattern::Complex
                };
                return Ok(of(Box::new(self.library_pattern()?)));
            }
            "any" => Pattern::Any,
            "string" => Pattern::Exact(STRING),
            "ints" => Pattern::Sequence(Base::Int),
            "reals" => Pattern::Sequence(Base::Real),
            "vectors" => Pattern::Sequence(Base::Vector),
            "container" => one_of(&[Type::VECTOR, Type::ROW_VECTOR, Type::MATRIX]),
            "sequence" => one_of(&[Type::VECTOR, Type::ROW_VECTOR, Type::REAL.array(1)]),
            "points" => one_of(&[
                Type::VECTOR,
                Type::ROW_VECTOR,
                Type::VECTOR.array(1),
                Type::ROW_VECTOR.array(1),
            ]),
            "each" if self.ahead(1).1 == "complex" => {
                self.advance();
                Pattern::Complex(Box::new(Pattern::Each(Base::Real)))
            }
            "each" => {
                self.advance();
                Pattern::Each(self.base().ok_or_else(|| self.unknown_type())?)
            }
            "array" if self.ahead(2).1 == "*" => {
                ["array", "[", "*", "]"]
                    .into_iter()
                    .try_for_each(|text| self.expect(text))?;
                Pattern::Arrays(self.base())
            }
            _ if self.at_type_of() => return self.type_of(),
            _ => return self.unsized_type(0).map(Pattern::Exact),
        };
        self.advance();
        Ok(pattern)
    }

    fn base(&self) -> Option<Base> {
        if let Some(TypeWord::Plain(base)) = type_word(self.text) {
            Some(base)
        } else {
            None
        }
    }

    fn at_type_of(&self) -> bool {
        let mut texts = (0..).map(|count| self.ahead(count).1);
        texts.find(|&text| !matches!(text, "array" | "[" | "," | "]")) == Some("typeof")
    }

    /// `typeof(x)`, or an array of it.
    fn type_of(&mut self) -> Result<Pattern<'s>> {
        let array_rank = if self.eat("array") {
            self.unsized_dimensions()?
        } else {
            0
        };
        self.expect("typeof")?;
        self.expect("(")?;
        let name = self.name()?;
        self.expect(")")?;
        Ok(Pattern::TypeOf {
            parameter: name.text,
            array_rank,
        })
    }
}
