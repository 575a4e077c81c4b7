//! Statements.

use super::{Parser, expression};
use crate::lex::Kind;
use crate::problem::{Problem, Result};
use crate::syntax::{Call, Expr, ExprKind, Statement, StatementKind};

impl<'s> Parser<'s, '_> {
    /// A statement or a local declaration.
    pub(super) fn statement(&mut self) -> Result<Statement<'s>> {
        if self.at_type() {
            return self.declaration(None);
        }
        let start = self.span();
        let kind = self.nested(|parser| match parser.text {
            "{" if !parser.at_array_literal() => {
                parser.braced(Self::statement).map(StatementKind::Block)
            }
            "if" => parser.if_statement(),
            "for" => parser.for_statement(),
            "while" => Ok(StatementKind::While {
                condition: parser.condition()?,
                body: parser.body()?,
            }),
            "profile" => parser.profile(),
            _ => {
                let kind = parser.simple_statement()?;
                parser.expect(";")?;
                Ok(kind)
            }
        })?;
        Ok(Statement {
            kind,
            span: self.since(start),
        })
    }

    /// Whether the brace at the cursor opens an array, as in
    /// `{a, b} ~ normal(0, 1);`. It does if it closes with no statement inside,
    /// and `~` follows.
    fn at_array_literal(&self) -> bool {
        let mut texts = self.tokens[self.position..]
            .iter()
            .map(|token| token.matched(self.sources));
        let mut open = 0;
        let last = texts.find(|&text| {
            match text {
                "{" => open += 1,
                "}" => open -= 1,
                _ => {}
            }
            open == 0 || matches!(text, ";" | "if" | "for" | "while")
        });
        last == Some("}") && texts.next() == Some("~")
    }

    fn body(&mut self) -> Result<Box<Statement<'s>>> {
        self.statement().map(Box::new)
    }

    /// Takes the keyword at the cursor and the token that must follow it.
    fn keyword_then(&mut self, next: &str) -> Result<()> {
        self.advance();
        self.expect(next)
    }

    fn condition(&mut self) -> Result<Expr<'s>> {
        self.keyword_then("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn if_statement(&mut self) -> Result<StatementKind<'s>> {
        let condition = self.condition()?;
        let then = self.body()?;
        let otherwise = if self.eat("else") {
            Some(self.body()?)
        } else {
            None
        };
        Ok(StatementKind::If {
            condition,
            then,
            otherwise,
        })
    }

    fn for_statement(&mut self) -> Result<StatementKind<'s>> {
        self.keyword_then("(")?;
        let variable = self.name()?;
        self.expect("in")?;
        let first = self.expression()?;
        let high = if self.eat(":") {
            Some(self.expression()?)
        } else {
            None
        };
        self.expect(")")?;
        let body = self.body()?;
        Ok(match high {
            Some(high) => StatementKind::For {
                variable,
                low: first,
                high,
                body,
            },
            None => StatementKind::ForEach {
                variable,
                container: first,
                body,
            },
        })
    }

    fn profile(&mut self) -> Result<StatementKind<'s>> {
        self.keyword_then("(")?;
        if self.kind() != Kind::Text {
            return Err(self.expected("a name in double quotes"));
        }
        self.keyword_then(")")?;
        self.braced(Self::statement).map(StatementKind::Block)
    }

    /// A statement that ends in a semicolon, up to it.
    fn simple_statement(&mut self) -> Result<StatementKind<'s>> {
        let first = self.text;
        Ok(match first {
            ";" => StatementKind::Block(Vec::new()),
            "print" => StatementKind::Print(self.printables()?),
            "reject" => StatementKind::Reject(self.printables()?),
            "fatal_error" => StatementKind::FatalError(self.printables()?),
            "target" if self.ahead(1).1 != "(" => StatementKind::Target(self.increment()?),
            "jacobian" => StatementKind::Jacobian(self.increment()?),
            _ if self.eat("break") => StatementKind::Break,
            _ if self.eat("continue") => StatementKind::Continue,
            _ if self.eat("return") => StatementKind::Return(self.expression_before(&[";"])?),
            _ if self.library && self.eat("auto") => {
                let name = self.name()?;
                self.expect("=")?;
                StatementKind::Auto(name, self.expression()?)
            }
            _ if self.at_name() && self.ahead(1).0 == Kind::Word => return Err(self.unknown_type()),
            _ => self.expression_statement()?,
        })
    }

    fn printables(&mut self) -> Result<Vec<Expr<'s>>> {
        self.keyword_then("(")?;
        self.list(")", Self::printable)
    }

    fn increment(&mut self) -> Result<Expr<'s>> {
        self.keyword_then("+=")?;
        self.expression()
    }

    fn expression_statement(&mut self) -> Result<StatementKind<'s>> {
        let first = self.expression()?;
        let operator = expression::compound(self.text);
        if operator.is_some() || self.text == "=" {
            self.advance();
            return Ok(StatementKind::Assign {
                target: first,
                operator,
                value: self.expression()?,
            });
        }
        if self.eat("~") {
            return self.tilde(first);
        }
        match first.kind {
            ExprKind::Call(call) if !call.bar => Ok(StatementKind::Call(call)),
            _ if self.text == ";" => Err(Problem::UnusedValue.at(first.span)),
            _ => Err(self.expected("`=` or `~`")),
        }
    }

    fn tilde(&mut self, variate: Expr<'s>) -> Result<StatementKind<'s>> {
        let name = self.name()?;
        self.expect("(")?;
        let mut arguments = vec![variate];
        arguments.extend(self.list_or_none(")", Self::expression)?);
        let mut lower = None;
        let mut upper = None;
        if self.eat("T") {
            self.expect("[")?;
            lower = self.expression_before(&[","])?;
            self.expect(",")?;
            upper = self.expression_before(&["]"])?;
            self.expect("]")?;
        }
        Ok(StatementKind::Tilde {
            call: Box::new(Call {
                name,
                arguments,
                bar: true,
            }),
            lower,
            upper,
        })
    }
}
