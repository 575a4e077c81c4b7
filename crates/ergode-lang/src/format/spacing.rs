//! Which tokens of a line have a space between them, and where it may be wrapped.

use std::ops::Range;

use crate::brackets::Bracketed;
use crate::lex::Kind;
use crate::parse::{Precedence, precedence};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A name, a literal, or what ends one, such as `'`.
    Operand,
    /// A word that a condition or a range follows.
    Keyword,
    /// A bracket that follows its function or container, or a constraint's `<`.
    Applied,
    Open,
    Close,
    /// The braces of a block, and the `else` between them.
    Block,
    /// `,`, `;` and `|`.
    Separator,
    /// What a value follows: `=` and its like, `~` and `return`.
    Assignment,
    Prefix,
    Infix(Precedence),
    /// An operator with no spaces around it.
    Tight,
}

/// How reluctantly a line is wrapped at a place: by the number of brackets around
/// it, and then by its operator, which a comma comes before.
pub(super) type Rank = (usize, Option<Precedence>);

pub(super) struct Item {
    pub at: usize,
    pub role: Role,
    pub has_space_before: bool,
    pub wrap_before: Option<Rank>,
}

pub(super) fn items(run: &Bracketed, line: Range<usize>) -> Vec<Item> {
    use Role::*;
    let roles = roles(run, line.clone());
    let mut depth = 0;
    let mut items = Vec::with_capacity(roles.len());
    let mut previous = Open;
    for (at, role) in line.zip(roles) {
        let text = run.text(at);
        let has_space_before = match (previous, role) {
            (Open | Applied | Prefix | Tight, _) | (_, Applied) => false,
            // `T[0, ]`, but `array[,]`.
            (Separator, Close | Separator) => text != "," && !matches!(run.text(at - 2), "[" | ","),
            (_, Separator) => text == "|",
            (Separator, _) => true,
            (_, Close | Tight) => false,
            (Operand | Close, Operand) => text != "'" && run.kind(at) != Kind::DotDigits,
            _ => true,
        };
        let wrap_before = match (previous, role) {
            (_, Close | Separator) => None,
            (Separator | Applied | Open, _) if depth > 0 || previous == Separator => {
                Some((depth, None))
            }
            (_, Infix(precedence)) => Some((depth, Some(precedence))),
            _ => None,
        };
        depth += usize::from(matches!(role, Open | Applied));
        depth -= usize::from(role == Close);
        previous = role;
        items.push(Item {
            at,
            role,
            has_space_before,
            wrap_before,
        });
    }
    items
}

/// What is known of the part of a line since the last bracket or comma.
#[derive(Default)]
struct Part {
    is_constraint: bool,
    /// How many `?` still lack their `:`.
    questions: usize,
    /// The place of a range's `:` in the line.
    colon: Option<usize>,
    has_operator: bool,
}

fn roles(run: &Bracketed, line: Range<usize>) -> Vec<Role> {
    use Role::*;
    let mut roles: Vec<Role> = Vec::with_capacity(line.len());
    let mut outer = Vec::new();
    let mut part = Part::default();
    for at in line.clone() {
        let text = run.text(at);
        let follows_operand = matches!(roles.last(), Some(Operand | Close));
        let role = match (text, run.partner(at)) {
            (_, Some(partner)) if !line.contains(&partner) => Block,
            (_, Some(partner)) if partner < at => Close,
            (_, Some(_)) if follows_operand => Applied,
            (_, Some(_)) => Open,
            ("else", _) => Block,
            ("if" | "for" | "while" | "in", _) => Keyword,
            ("return", _) => Assignment,
            ("," | ";" | "|", _) => Separator,
            _ if run.kind(at) != Kind::Symbol || text == "'" => Operand,
            ("-" | "+" | "!", _) if !follows_operand => Prefix,
            ("^", _) => Tight,
            ("=", _) if part.is_constraint => Tight,
            ("?", _) => {
                part.questions += 1;
                Infix(Precedence::Conditional)
            }
            (":", _) if part.questions > 0 => {
                part.questions -= 1;
                Infix(Precedence::Conditional)
            }
            (":", _) => {
                part.colon = Some(roles.len());
                Tight
            }
            _ => precedence(text).map_or(Assignment, Infix),
        };
        part.has_operator |= matches!(role, Infix(_));
        // `1:N - 1` would look like a range less 1.
        if matches!(role, Close | Separator)
            && let Some(colon) = part.colon.take().filter(|_| part.has_operator)
        {
            roles[colon] = Infix(Precedence::Conditional);
        }
        match role {
            Open | Applied => {
                let inner = Part {
                    is_constraint: text == "<",
                    ..Part::default()
                };
                outer.push(std::mem::replace(&mut part, inner));
            }
            Close => part = outer.pop().unwrap_or_default(),
            Separator => part.has_operator = false,
            _ => {}
        }
        roles.push(role);
    }
    roles
}
