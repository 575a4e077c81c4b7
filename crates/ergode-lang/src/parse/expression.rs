//! Expressions, by precedence climbing.

use super::Parser;
use crate::lex::Kind;
use crate::problem::{Problem, Result};
use crate::syntax::{Call, Expr, ExprKind, Index, Operator};

/// From loosest to tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Conditional,
    Or,
    And,
    Equality,
    Comparison,
    Sum,
    Product,
    LeftDivision,
    Unary,
    Power,
}

/// An infix operator, its precedence, and the loosest that its right operand
/// can have.
fn infix(symbol: &str) -> Option<(Operator, Precedence, Precedence)> {
    use Precedence::*;
    let (symbol, function, own, right) = match symbol {
        "||" => ("||", "logical_or", Or, And),
        "&&" => ("&&", "logical_and", And, Equality),
        "==" => ("==", "logical_eq", Equality, Comparison),
        "!=" => ("!=", "logical_neq", Equality, Comparison),
        "<" => ("<", "logical_lt", Comparison, Sum),
        "<=" => ("<=", "logical_lte", Comparison, Sum),
        ">" => (">", "logical_gt", Comparison, Sum),
        ">=" => (">=", "logical_gte", Comparison, Sum),
        "+" => ("+", "add", Sum, Product),
        "-" => ("-", "subtract", Sum, Product),
        "*" => ("*", "multiply", Product, LeftDivision),
        "/" => ("/", "divide", Product, LeftDivision),
        "%" => ("%", "modulus", Product, LeftDivision),
        ".*" => (".*", "elt_multiply", Product, LeftDivision),
        "./" => ("./", "elt_divide", Product, LeftDivision),
        "\\" => ("\\", "mdivide_left", LeftDivision, Unary),
        "%/%" => ("%/%", "_quotient", LeftDivision, Unary),
        "^" => ("^", "pow", Power, Power),
        ".^" => (".^", "pow", Power, Power),
        _ => return None,
    };
    Some((Operator { symbol, function }, own, right))
}

/// That of an infix operator.
pub(crate) fn precedence(symbol: &str) -> Option<Precedence> {
    infix(symbol).map(|(_, own, _)| own)
}

fn prefix(symbol: &str) -> Option<Operator> {
    let (symbol, function) = match symbol {
        "-" => ("-", "minus"),
        "+" => ("+", "plus"),
        "!" => ("!", "logical_negation"),
        _ => return None,
    };
    Some(Operator { symbol, function })
}

/// The operator of `+=` and its like.
pub(super) fn compound(symbol: &str) -> Option<Operator> {
    let (operator, precedence, _) = infix(symbol.strip_suffix('=')?)?;
    (precedence >= Precedence::Sum).then_some(operator)
}

impl<'s> Parser<'s, '_> {
    pub(super) fn expression(&mut self) -> Result<Expr<'s>> {
        self.operand(Precedence::Conditional)
    }

    /// An expression inside `<...>`, where `>` is not a comparison.
    pub(super) fn bound(&mut self) -> Result<Expr<'s>> {
        self.operand(Precedence::Sum)
    }

    /// An expression, unless one of `ends` comes first.
    pub(super) fn expression_before(&mut self, ends: &[&str]) -> Result<Option<Expr<'s>>> {
        if ends.contains(&self.text) {
            Ok(None)
        } else {
            self.expression().map(Some)
        }
    }

    /// An expression or a string.
    pub(super) fn printable(&mut self) -> Result<Expr<'s>> {
        if self.kind() != Kind::Text {
            return self.expression();
        }
        Ok(Expr {
            span: self.span(),
            kind: ExprKind::Text(self.advance().trim_matches('"')),
        })
    }

    fn operand(&mut self, loosest: Precedence) -> Result<Expr<'s>> {
        self.nested(|parser| {
            let start = parser.span();
            let kind = parser.primary()?;
            let mut left = Expr {
                kind,
                span: parser.since(start),
            };
            while parser.continues(loosest) {
                parser.deepen()?;
                let kind = parser.extend(left)?;
                left = Expr {
                    kind,
                    span: parser.since(start),
                };
            }
            Ok(left)
        })
    }

    /// Whether the next token applies to the operand before it.
    fn continues(&self, loosest: Precedence) -> bool {
        match self.text {
            "[" | "'" => true,
            "?" => loosest == Precedence::Conditional,
            symbol => {
                self.kind() == Kind::DotDigits
                    || precedence(symbol).is_some_and(|own| own >= loosest)
            }
        }
    }

    fn extend(&mut self, left: Expr<'s>) -> Result<ExprKind<'s>> {
        Ok(match self.advance() {
            "[" => ExprKind::Index(Box::new(left), self.list("]", Self::index)?),
            "'" => ExprKind::Unary(
                Operator {
                    symbol: "'",
                    function: "transpose",
                },
                Box::new(left),
            ),
            "?" => {
                let then = self.expression()?;
                self.expect(":")?;
                ExprKind::Conditional(Box::new([left, then, self.expression()?]))
            }
            symbol => match infix(symbol) {
                Some((operator, _, right)) => {
                    ExprKind::Binary(operator, Box::new([left, self.operand(right)?]))
                }
                // No tuple is long enough for a number that overflows.
                None => ExprKind::Member(Box::new(left), symbol[1..].parse().unwrap_or(usize::MAX)),
            },
        })
    }

    fn index(&mut self) -> Result<Index<'s>> {
        let low = self.expression_before(&[":", ",", "]"])?;
        if self.eat(":") {
            return Ok(Index::Range(low, self.expression_before(&[",", "]"])?));
        }
        Ok(low.map_or(Index::Range(None, None), Index::At))
    }

    fn primary(&mut self) -> Result<ExprKind<'s>> {
        match self.kind() {
            Kind::Int => {
                let span = self.span();
                let value = self.advance().replace('_', "").parse();
                value
                    .map(ExprKind::Int)
                    .map_err(|_| Problem::IntTooLarge.at(span))
            }
            Kind::Real | Kind::DotDigits => self.real().map(ExprKind::Real),
            Kind::Imaginary => self.real().map(ExprKind::Imaginary),
            Kind::Text if self.library => Ok(self.printable()?.kind),
            Kind::Word => self.named(),
            _ => self.punctuated(),
        }
    }

    pub(super) fn real(&mut self) -> Result<f64> {
        let value = self
            .text
            .replace(['_', 'i'], "")
            .parse()
            .map_err(|_| self.expected("a number"))?;
        self.advance();
        Ok(value)
    }

    fn named(&mut self) -> Result<ExprKind<'s>> {
        if self.eat("target") {
            self.expect("(")?;
            self.expect(")")?;
            return Ok(ExprKind::Target);
        }
        if !self.at_name() {
            return Err(self.expected("an expression"));
        }
        let name = self.name()?;
        if !self.eat("(") {
            return Ok(ExprKind::Variable(name.text));
        }
        let mut call = Call {
            name,
            arguments: Vec::new(),
            bar: false,
        };
        if !self.eat(")") {
            call.arguments.push(self.expression()?);
            call.bar = self.eat("|");
            let rest = match () {
                () if call.bar => self.list_or_none(")", Self::expression)?,
                () if self.eat(",") => self.list(")", Self::expression)?,
                () if self.eat(")") => Vec::new(),
                () => return Err(self.expected("`,` or `)`")),
            };
            call.arguments.extend(rest);
        }
        Ok(ExprKind::Call(Box::new(call)))
    }

    fn punctuated(&mut self) -> Result<ExprKind<'s>> {
        if let Some(operator) = prefix(self.text) {
            self.advance();
            Ok(ExprKind::Unary(
                operator,
                Box::new(self.operand(Precedence::Unary)?),
            ))
        } else if self.eat("{") {
            self.list("}", Self::expression).map(ExprKind::Array)
        } else if self.eat("[") {
            self.list_or_none("]", Self::expression).map(ExprKind::Row)
        } else if self.eat("(") {
            let first = self.expression()?;
            if self.eat(",") {
                let mut members = self.list_or_none(")", Self::expression)?;
                members.insert(0, first);
                return Ok(ExprKind::Tuple(members));
            }
            self.expect(")")?;
            Ok(first.kind)
        } else {
            Err(self.expected("an expression"))
        }
    }
}
