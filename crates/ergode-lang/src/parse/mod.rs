//! Tokens to a syntax tree, by recursive descent. This file has the cursor and
//! the program's blocks.

mod declaration;
mod expression;
mod function;
mod recovery;
mod statement;

pub(crate) use declaration::is_type_word;
pub(crate) use expression::{Precedence, precedence};

use crate::lex::{self, Kind, Token};
use crate::names;
use crate::problem::{Limit, Problem, Refusal, Result};
use crate::source::{Sources, Span};
use crate::syntax::{BlockKind, Function, Name, Program, Statement};

/// The tree, or else the syntax errors in order.
pub(crate) fn program<'s>(
    sources: &'s Sources,
    tokens: &[Token],
) -> std::result::Result<Program<'s>, Vec<Refusal>> {
    let mut parser = Parser::new(sources, tokens, false);
    let outcome = if sources.has_functions_alone() {
        parser.functions_alone()
    } else {
        parser.program()
    };
    match outcome {
        Ok(program) if parser.refusals.is_empty() => return Ok(program),
        Ok(_) => {}
        Err(last) => parser.refusals.push(*last),
    }
    Err(parser.refusals)
}

/// Parses the one function that is the text under `span`.
pub(crate) fn library_entry(sources: &Sources, span: Span) -> Result<Function<'_>> {
    let tokens = lex::tokens(sources, span)?;
    let mut parser = Parser::new(sources, &tokens, true);
    let function = parser.function()?;
    if let Some(refusal) = parser.refusals.pop() {
        Err(Box::new(refusal))
    } else if parser.kind() == Kind::End {
        Ok(function)
    } else {
        Err(parser.expected("a new line"))
    }
}

struct Parser<'s, 't> {
    sources: &'s Sources,
    /// Ends with an `End`, which the cursor never passes.
    tokens: &'t [Token],
    position: usize,
    /// The text of the token at `position`.
    text: &'s str,
    /// Whether the library's dialect is allowed.
    library: bool,
    /// How many nodes of the tree lie above the cursor.
    depth: usize,
    /// The depth of the deepest node of the innermost subtree so far.
    deepest: usize,
    /// The syntax errors that the cursor has gone past.
    refusals: Vec<Refusal>,
}

impl<'s, 't> Parser<'s, 't> {
    fn new(sources: &'s Sources, tokens: &'t [Token], library: bool) -> Self {
        let text = tokens[0].matched(sources);
        Parser {
            sources,
            tokens,
            position: 0,
            text,
            library,
            depth: 0,
            deepest: 0,
            refusals: Vec::new(),
        }
    }

    fn functions_alone(&mut self) -> Result<Program<'s>> {
        let mut program = Program::default();
        while self.kind() != Kind::End {
            program.functions.push(self.function()?);
        }
        Ok(program)
    }

    fn program(&mut self) -> Result<Program<'s>> {
        let mut program = Program::default();
        if self.eat("functions") {
            program.functions = self.braced(Self::function)?;
        }
        for (block, statements) in BlockKind::ALL.into_iter().zip(&mut program.blocks) {
            if self.at_words(block.name()) {
                block.name().split(' ').for_each(|_| _ = self.advance());
                *statements = self.braced(|parser| parser.block_item(block))?;
            }
        }
        if self.kind() == Kind::End {
            return Ok(program);
        }
        let mut names = BlockKind::ALL
            .into_iter()
            .map(BlockKind::name)
            .chain(["functions"]);
        Err(match names.find(|name| self.at_words(name)) {
            Some(name) => Problem::BlockOutOfOrder(name).at(self.span()),
            None => self.expected("a block, such as `data`, `parameters` or `model`"),
        })
    }

    fn block_item(&mut self, block: BlockKind) -> Result<Statement<'s>> {
        if block != BlockKind::Model && self.at_type() {
            self.declaration(Some(block))
        } else if block.is_input() && self.text != ";" && self.kind() != Kind::Stray {
            let misspelt_type = self.kind() == Kind::Word && self.ahead(1).0 == Kind::Word;
            Err(if misspelt_type {
                self.unknown_type()
            } else {
                Problem::OnlyDeclarations(block).at(self.span())
            })
        } else {
            self.statement()
        }
    }

    fn kind(&self) -> Kind {
        self.tokens[self.position].kind
    }

    fn span(&self) -> Span {
        self.tokens[self.position].span
    }

    fn ahead(&self, count: usize) -> (Kind, &'s str) {
        self.tokens
            .get(self.position + count)
            .map_or((Kind::End, ""), |token| {
                (token.kind, token.matched(self.sources))
            })
    }

    fn at_words(&self, words: &str) -> bool {
        words
            .split(' ')
            .enumerate()
            .all(|(count, word)| self.ahead(count).1 == word)
    }

    fn previous(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous())
    }

    /// Takes a token and returns its text.
    fn advance(&mut self) -> &'s str {
        let taken = self.text;
        if self.kind() != Kind::End {
            self.position += 1;
            self.text = self.ahead(0).1;
        }
        taken
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.text == text;
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            return Ok(());
        }
        let mut refusal = self.expected(&format!("`{text}`"));
        if text == ";" && self.kind() != Kind::Stray {
            // The next token may be lines away from where the semicolon
            // belongs.
            refusal.span = self.previous().after();
        }
        Err(refusal)
    }

    fn expected(&self, wanted: &str) -> Box<Refusal> {
        if let (Kind::Stray, Some(character)) = (self.kind(), self.text.chars().next()) {
            return Problem::StrayCharacter(character).at(self.span());
        }
        Problem::Expected {
            wanted: wanted.into(),
            found: self.spelt().into(),
        }
        .at(self.span())
    }

    /// The token at the cursor as a message or a name has it.
    fn spelt(&self) -> &'s str {
        self.tokens[self.position].spelt(self.sources)
    }

    fn at_name(&self) -> bool {
        self.kind() == Kind::Word && !names::is_keyword(self.text) && !self.at_type()
    }

    fn name(&mut self) -> Result<Name<'s>> {
        let span = self.span();
        if self.kind() != Kind::Word {
            Err(self.expected("a name"))
        } else if !self.at_name() {
            Err(Problem::Reserved(self.text.into()).at(span))
        } else if self.text.ends_with("__") || self.text.starts_with('_') && !self.library {
            Err(Problem::Underscores(self.text.into()).at(span))
        } else {
            let text = self.spelt();
            self.advance();
            Ok(Name { text, span })
        }
    }

    /// `{ item item ... }`.
    fn braced<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let open = self.span();
        self.expect("{")?;
        // Most bodies in the library are one statement, and untouched memory
        // makes start-up quicker.
        let mut items = Vec::with_capacity(1);
        while !self.eat("}") {
            if self.kind() == Kind::End {
                return Err(Problem::Unclosed("brace", "}").at(open));
            }
            let (start, depth) = (self.position, self.depth);
            match item(self) {
                Ok(item) => items.push(item),
                Err(refusal) => {
                    self.depth = depth;
                    self.recover(start, refusal)?;
                }
            }
        }
        Ok(items)
    }

    /// One or more items with commas between them, and then `close`.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while !self.eat(close) {
            if !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn list_or_none<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.eat(close) {
            Ok(Vec::new())
        } else {
            self.list(close, item)
        }
    }

    /// Parses a subtree one level down.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let around = std::mem::replace(&mut self.deepest, self.depth);
        self.depth += 1;
        self.deepen()?;
        let subtree = parse(self)?;
        self.depth -= 1;
        self.deepest = self.deepest.max(around);
        Ok(subtree)
    }

    /// Notes that the subtree so far becomes the child of a new node. A chain
    /// such as `a + b + c` makes a deep tree in this way, without any recursion
    /// here.
    fn deepen(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > crate::limits::DEPTH {
            return Err(Problem::OverLimit(Limit::Depth).at(self.span()));
        }
        Ok(())
    }
}
