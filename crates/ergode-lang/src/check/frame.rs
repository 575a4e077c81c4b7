//! Variables in scope, and what the enclosing block or function allows.

use rustc_hash::FxHashMap;

use super::{Checker, Origin, Value};
use crate::names::{self, Suffix};
use crate::problem::{Effect, Problem, Result};
use crate::program::{Expr, ExprKind, Slot, Statement, StatementKind, Type};
use crate::source::Span;
use crate::syntax::{BlockKind, Name};

pub(super) struct Frame<'a> {
    pub place: Place,
    /// How many loops enclose the statement being checked.
    pub loops: usize,
    /// Set while checking the sizes of a block's variable, which must be the
    /// same for every draw.
    pub sizing: bool,
    /// The variables being assigned to, while their indices are checked.
    pub assigning: Vec<Slot>,
    /// The variables that are certain to hold a cdf here, each with its call.
    pub cdfs: Vec<(Slot, Expr)>,
    /// Stan has no shadowing, so a name means at most one variable.
    variables: FxHashMap<&'a str, Local>,
    /// The names in scope, in order of declaration.
    order: Vec<&'a str>,
    slots: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Block(BlockKind),
    Function {
        suffix: Suffix,
        result: Option<Type>,
        from_library: bool,
        drops_constants: bool,
        /// The origin of its real local variables.
        locals: Origin,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Local {
    /// That of its first leaf. Any others follow.
    pub slot: Slot,
    pub ty: Type,
    pub origin: Origin,
    pub access: Access,
    pub declared_at: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Writable,
    ReadOnly,
    /// Writable only in the block that declares it.
    Block(BlockKind),
}

impl<'a> Frame<'a> {
    pub fn new(place: Place) -> Self {
        Frame {
            place,
            loops: 0,
            sizing: false,
            assigning: Vec::new(),
            cdfs: Vec::new(),
            variables: FxHashMap::default(),
            order: Vec::new(),
            slots: 0,
        }
    }

    pub fn slots(&self) -> usize {
        self.slots as usize
    }

    pub fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        Slot(self.slots - 1)
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    pub fn in_library(&self) -> bool {
        matches!(
            self.place,
            Place::Function {
                from_library: true,
                ..
            }
        )
    }

    pub fn in_function(&self) -> bool {
        matches!(self.place, Place::Function { .. })
    }

    pub fn in_block(&self, block: BlockKind) -> bool {
        matches!(self.place, Place::Block(current) if current == block)
    }

    /// Whether `~` and `_lupdf` drop constants here.
    pub fn drops_constants(&self) -> bool {
        !matches!(
            self.place,
            Place::Function {
                drops_constants: false,
                ..
            }
        )
    }

    /// The origin of a real variable declared here. Stan goes by the place, not
    /// by what is assigned.
    pub fn declared_origin(&self) -> Origin {
        use BlockKind::*;
        match self.place {
            Place::Block(Data | TransformedData | GeneratedQuantities) => Origin::Data,
            Place::Block(Parameters | TransformedParameters | Model) => Origin::Parameter,
            Place::Function { locals, .. } => locals,
        }
    }

    pub fn permit(&self, effect: Effect, span: Span) -> Result<()> {
        use BlockKind::*;
        let (blocks, suffixes): (&[_], &[_]) = match effect {
            Effect::Draw => (&[TransformedData, GeneratedQuantities], &[Suffix::Rng]),
            Effect::AddToTarget => (&[Model], &[Suffix::Lp]),
            Effect::ReadTarget => (&[TransformedParameters, Model], &[Suffix::Lp]),
            Effect::AddToJacobian => (&[TransformedParameters], &[Suffix::Jacobian]),
            Effect::DropConstants => (&[Model], &[Suffix::Density]),
        };
        let permitted = match self.place {
            Place::Block(block) => blocks.contains(&block) && !self.sizing,
            Place::Function { suffix, .. } => suffixes.contains(&suffix),
        };
        if permitted {
            Ok(())
        } else {
            Err(Problem::Misplaced(effect).at(span))
        }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn declare(
        &mut self,
        name: Name<'a>,
        ty: Type,
        origin: Origin,
        access: Access,
    ) -> Result<Local> {
        let local = self.new_local(ty, origin, access, name.span);
        self.give_name(name, local).map(|()| local)
    }

    pub(super) fn new_local(
        &mut self,
        ty: Type,
        origin: Origin,
        access: Access,
        declared_at: Span,
    ) -> Local {
        let slot = Slot(self.frame.slots);
        self.frame.slots += ty.leaf_count() as u32;
        Local {
            slot,
            ty,
            origin,
            access,
            declared_at,
        }
    }

    pub(super) fn give_name(&mut self, name: Name<'a>, local: Local) -> Result<()> {
        if Suffix::of(name.text) == Suffix::Unnormalised {
            return Err(Problem::UnnormalisedName.at(name.span));
        }
        if let Some(earlier) = self.frame.variables.insert(name.text, local) {
            let line = self.sources.line(earlier.declared_at);
            return Err(Problem::Redeclared {
                name: name.text.into(),
                line,
            }
            .at(name.span));
        }
        self.frame.order.push(name.text);
        Ok(())
    }

    /// Runs `check`, and then forgets the variables that it declared and the
    /// cdfs that it assigned.
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.frame.order.len();
        let first = self.nodes;
        let checked = check(self)?;
        self.frame.cdfs.retain(|(_, call)| call.id.0 < first);
        for name in self.frame.order.drain(outer..) {
            self.frame.variables.remove(name);
        }
        Ok(checked)
    }

    /// A variable that is to be read.
    pub(super) fn find(&self, name: &str, span: Span) -> Result<Local> {
        let local = self.variable(name, span)?;
        if self.frame.assigning.contains(&local.slot) {
            return Err(Problem::IndexedBySelf(name.into()).at(span));
        }
        Ok(local)
    }

    pub(super) fn variable(&self, name: &str, span: Span) -> Result<Local> {
        let problem = match self.frame.variables.get(name) {
            Some(&Local {
                access: Access::Block(block),
                ..
            }) if self.frame.sizing
                && !matches!(block, BlockKind::Data | BlockKind::TransformedData) =>
            {
                Problem::SizeNotData {
                    name: name.into(),
                    block,
                }
            }
            Some(&local) => return Ok(local),
            None if self.user_functions.contains_key(name) => Problem::NotAVariable(name.into()),
            None => {
                let nearest = names::nearest(name, self.frame.order.iter().copied());
                Problem::Undeclared {
                    name: name.into(),
                    nearest,
                }
            }
        };
        Err(problem.at(span))
    }

    pub(super) fn read(&mut self, local: Local, span: Span) -> Value {
        if local.ty.has_members() {
            let leaves = local.leaves().map(|leaf| self.read(leaf, span)).collect();
            return self.join_leaves(Vec::new(), leaves, local.ty, span);
        }
        // Nothing in generated quantities is differentiated, so everything
        // there passes as data.
        let origin = if self.frame.in_block(BlockKind::GeneratedQuantities) {
            Origin::Data
        } else {
            local.origin
        };
        Value::new(
            self.expr(ExprKind::Variable(local.slot), span),
            local.ty,
            origin,
        )
    }

    /// Keeps a value in a nameless variable, so that it can be read more than
    /// once.
    pub(super) fn temporary(
        &mut self,
        value: Value,
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Local {
        self.keep(value, Access::ReadOnly, span, out)
    }

    /// A new variable with the type and size of its value.
    pub(super) fn keep(
        &mut self,
        value: Value,
        access: Access,
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Local {
        let local = self.new_local(value.ty, value.origin, access, span);
        for (slot, leaf) in (local.slot.0..).map(Slot).zip(value.into_leaves(out)) {
            self.emit(
                StatementKind::Bind {
                    slot,
                    value: leaf.expr,
                },
                span,
                out,
            );
        }
        local
    }
}
