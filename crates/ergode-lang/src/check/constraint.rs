//! Declared constraints, as calls of the library's checks and transforms.
//!
//! A constraint called `c` uses `_check_c`, `c_jacobian` and `c_unconstrain`.
//! Where there are fewer free values than elements, `_c_free_size` counts them.

use super::frame::Local;
use super::{Checker, Value, exprs_of};
use crate::problem::{Problem, Result};
use crate::program::{Base, Constraint, ConstraintKind, Expr, Transform, Type};
use crate::source::Span;
use crate::syntax::{self, BlockKind, DeclaredType, Structure};

fn kind_of(constraint: &syntax::Constraint) -> Option<ConstraintKind> {
    Some(match constraint {
        syntax::Constraint::None => return None,
        syntax::Constraint::Bounds([_, None]) => ConstraintKind::LowerBound,
        syntax::Constraint::Bounds([None, _]) => ConstraintKind::UpperBound,
        syntax::Constraint::Bounds(_) => ConstraintKind::BothBounds,
        syntax::Constraint::Affine(_) => ConstraintKind::Affine,
        syntax::Constraint::Structure(structure) => ConstraintKind::Structure(*structure),
    })
}

fn library_name(kind: ConstraintKind) -> &'static str {
    match kind {
        ConstraintKind::LowerBound => "lower_bound",
        ConstraintKind::UpperBound => "upper_bound",
        ConstraintKind::BothBounds => "lower_upper_bound",
        ConstraintKind::Affine => "offset_multiplier",
        ConstraintKind::Structure(structure) => match structure {
            Structure::Ordered => "ordered",
            Structure::PositiveOrdered => "positive_ordered",
            Structure::Simplex => "simplex",
            Structure::UnitVector => "unit_vector",
            Structure::SumToZero => "sum_to_zero",
            Structure::CholeskyFactorCorr => "cholesky_factor_corr",
            Structure::CholeskyFactorCov => "cholesky_factor_cov",
            Structure::CorrMatrix => "corr_matrix",
            Structure::CovMatrix => "cov_matrix",
            Structure::StochasticColumn => "stochastic_column",
            Structure::StochasticRow => "stochastic_row",
        },
    }
}

/// How the free values of one vector or matrix are laid out.
enum FreeLayout {
    /// In its own shape, less one along each dimension whose flag is set.
    Trimmed(&'static [bool]),
    /// In a vector, for a matrix whose transform must then be told this many of
    /// its sizes.
    Packed(usize),
}

impl FreeLayout {
    fn of(declared: &DeclaredType) -> FreeLayout {
        use Structure::*;
        match declared.constraint {
            syntax::Constraint::Structure(Simplex | StochasticColumn) => {
                FreeLayout::Trimmed(&[true])
            }
            syntax::Constraint::Structure(StochasticRow) => FreeLayout::Trimmed(&[false, true]),
            syntax::Constraint::Structure(SumToZero) => FreeLayout::Trimmed(&[true, true]),
            syntax::Constraint::Structure(CholeskyFactorCorr | CorrMatrix | CovMatrix) => {
                FreeLayout::Packed(1)
            }
            syntax::Constraint::Structure(CholeskyFactorCov) => FreeLayout::Packed(2),
            _ => FreeLayout::Trimmed(&[]),
        }
    }
}

impl Checker<'_> {
    pub(super) fn constraint(
        &mut self,
        declared: &DeclaredType,
        local: Local,
        span: Span,
    ) -> Result<Option<Constraint>> {
        let Some(kind) = kind_of(&declared.constraint) else {
            return Ok(None);
        };
        let stem = library_name(kind);
        let mut constraint = Constraint {
            kind,
            bounds: [None, None],
            check: None,
            transform: None,
        };
        if let syntax::Constraint::Bounds(written) = &declared.constraint {
            let mut settings = self.settings(declared)?.into_iter();
            constraint.bounds = written
                .each_ref()
                .map(|end| Some(end.as_ref().and_then(|_| settings.next())?.expr));
        }
        if !matches!(declared.constraint, syntax::Constraint::Affine(_)) {
            let mut arguments = vec![self.text("the value", span), self.read(local, span)];
            arguments.extend(self.settings(declared)?);
            constraint.check = Some(
                self.library_call(&format!("_check_{stem}"), arguments, span)?
                    .expr,
            );
        }
        if self.frame.in_block(BlockKind::Parameters) {
            let stem = if declared.ty.base == Base::Int {
                "_integer"
            } else {
                stem
            };
            constraint.transform = Some(self.transform(declared, stem, local, span)?);
        }
        Ok(Some(constraint))
    }

    /// Refuses an int among the parameters or the transformed parameters,
    /// unless Gibbs can move it.
    pub(super) fn admit_int(
        &mut self,
        block: BlockKind,
        declared: &DeclaredType,
        span: Span,
    ) -> Result<()> {
        if block == BlockKind::TransformedParameters {
            return if self.has_int_parameters {
                Ok(())
            } else {
                Err(Problem::TransformedInt.at(span))
            };
        }
        if !matches!(
            declared.constraint,
            syntax::Constraint::Bounds([Some(_), Some(_)])
        ) {
            return Err(Problem::UnboundedInt.at(span));
        }
        self.frame.sizing = true;
        let bounds = self.settings(declared);
        self.frame.sizing = false;
        bounds.map(drop).map_err(|refusal| match refusal.problem {
            Problem::SizeNotData { name, .. } => Problem::IntBoundNotData(name).at(refusal.span),
            _ => refusal,
        })
    }

    /// The values in angle brackets, with an offset's or a multiplier's default
    /// filled in.
    fn settings(&mut self, declared: &DeclaredType) -> Result<Vec<Value>> {
        let (written, defaults, what) = match &declared.constraint {
            syntax::Constraint::Bounds(bounds) => (bounds, [None, None], "a bound"),
            syntax::Constraint::Affine(parts) => {
                (parts, [Some(0), Some(1)], "an offset or multiplier")
            }
            _ => return Ok(Vec::new()),
        };
        let scalar = if declared.ty.base == Base::Int {
            Type::INT
        } else {
            Type::REAL
        };
        let whole = declared.written();
        let mut settings = Vec::new();
        for (expr, default) in written.iter().zip(defaults) {
            match expr.as_ref().map(|expr| self.value(expr)).transpose()? {
                Some(value) if scalar.accepts(value.ty) => settings.push(value),
                Some(value) if whole.accepts(value.ty) => {
                    settings.push(self.for_each_tuple(value, declared)?)
                }
                Some(value) if whole == scalar => return Err(value.wrong_type(what, scalar)),
                Some(value) => return Err(value.wrong_type(what, format!("{scalar} or {whole}"))),
                None => settings.extend(default.map(|default| self.int(default, declared.span))),
            }
        }
        Ok(settings)
    }

    /// Repeats a setting of a tuple's member along the arrays of tuples around
    /// it.
    fn for_each_tuple(&mut self, setting: Value, declared: &DeclaredType) -> Result<Value> {
        declared.sizes[..declared.inherited.into()]
            .iter()
            .try_rfold(setting, |setting, size| {
                let arguments = vec![setting, self.value(size)?];
                self.library_value("rep_array", arguments, size.span)
            })
    }

    fn transform(
        &mut self,
        declared: &DeclaredType,
        stem: &str,
        local: Local,
        span: Span,
    ) -> Result<Transform> {
        let arrays = usize::from(declared.ty.array_rank);
        let mut free_sizes = self.sizes(declared)?;
        let own_sizes = free_sizes.split_off(arrays);
        let (free_type, extra) = match FreeLayout::of(declared) {
            FreeLayout::Trimmed(trimmed) => {
                for (dimension, size) in own_sizes.into_iter().enumerate() {
                    free_sizes.push(if trimmed.get(dimension) == Some(&true) {
                        self.less_one(size)?
                    } else {
                        size
                    });
                }
                (declared.ty, self.settings(declared)?)
            }
            FreeLayout::Packed(told) => {
                free_sizes.push(self.library_value(
                    &format!("_{stem}_free_size"),
                    own_sizes,
                    span,
                )?);
                let sizes = self.sizes(declared)?.into_iter().skip(arrays).take(told);
                (
                    Type {
                        base: Base::Vector,
                        ..declared.ty
                    },
                    sizes.collect(),
                )
            }
        };
        let constrain = self.map(
            &format!("{stem}_jacobian"),
            Local {
                ty: free_type,
                ..local
            },
            extra,
            span,
        )?;
        let settings = self.settings(declared)?;
        let unconstrain = self.map(&format!("{stem}_unconstrain"), local, settings, span)?;
        Ok(Transform {
            free_type,
            free_sizes: exprs_of(free_sizes),
            constrain,
            unconstrain,
        })
    }

    fn map(
        &mut self,
        function: &str,
        local: Local,
        mut arguments: Vec<Value>,
        span: Span,
    ) -> Result<Expr> {
        arguments.insert(0, self.read(local, span));
        Ok(self.library_value(function, arguments, span)?.expr)
    }

    pub(super) fn less_one(&mut self, value: Value) -> Result<Value> {
        let span = value.expr.span;
        let one = self.int(1, span);
        self.library_value("subtract", vec![value, one], span)
    }
}
