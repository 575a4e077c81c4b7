//! Logs of probabilities, of their complements and of their differences.
//!
//! A cdf near 1 has lost its tail before `log1m` or `log_diff_exp` sees it, and
//! one near 0 underflows before `log` does. So where such a function is applied
//! to a call of a cdf or of an inverse link, the log of each tail is computed
//! by its own function instead. `T[a, b]` becomes the same expression as a
//! program would write. A cdf is also followed through a variable, for as long
//! as that is certain to hold it.

use super::frame::Local;
use super::{Checker, Origin, Value};
use crate::library;
use crate::problem::Result;
use crate::program::{Expr, ExprKind, FunctionId, Slot, Statement, Type};
use crate::source::Span;

/// The functions that give the log of a probability and the log of its
/// complement, and what they take.
struct Tails {
    names: [String; 2],
    types: Vec<Type>,
    /// The log density, if the probability is its cdf.
    density: Option<String>,
    is_users: bool,
}

/// Tails, with their arguments in temporaries.
struct Probability {
    tails: Tails,
    arguments: Vec<Local>,
}

impl Tails {
    fn complement(mut self) -> Tails {
        self.names.reverse();
        self
    }
}

impl Checker<'_> {
    /// The value of a call of the library, if it takes the log of
    /// probabilities. Otherwise the arguments are left alone.
    pub(super) fn log_of_probabilities(
        &mut self,
        name: &str,
        arguments: &mut [Value],
        span: Span,
    ) -> Result<Option<Expr>> {
        let direct = self.log_of_calls(name, arguments, true, span)?;
        if direct.is_some() || self.frame.cdfs.is_empty() || !name.starts_with("log") {
            return Ok(direct);
        }
        let recalled = |it: &Value| Value::new(self.recall(&it.expr), it.ty, it.origin);
        let mut arguments: Vec<Value> = arguments.iter().map(recalled).collect();
        self.log_of_calls(name, &mut arguments, false, span)
    }

    /// Notes that a variable is about to hold a cdf or a difference of two,
    /// whose arguments go into temporaries.
    pub(super) fn remember_cdfs(&mut self, slot: Slot, value: &mut Expr, out: &mut Vec<Statement>) {
        let calls = match self.is_call("subtract", value) {
            true if let ExprKind::Call(_, sides) = &mut value.kind => &mut sides[..],
            _ => std::slice::from_mut(value),
        };
        let cdf = |call: &Expr| {
            let ExprKind::Call(id, arguments) = &call.kind else {
                return None;
            };
            let name = self.instances.callee(*id).0.name.text;
            let tails = name
                .ends_with("cdf")
                .then(|| self.tails_of_function(*id, Type::REAL, !name.ends_with("_cdf")))??;
            (tails.types.len() == arguments.len()).then_some(tails)
        };
        let Some(tails) = calls.iter().map(cdf).collect::<Option<Vec<Tails>>>() else {
            return;
        };
        for (call, tails) in calls.iter_mut().zip(tails) {
            let ExprKind::Call(_, arguments) = &mut call.kind else {
                unreachable!("it is a call")
            };
            self.keep_arguments(tails, arguments, out);
        }
        self.frame.cdfs.push((slot, value.clone()));
    }

    /// A copy of an expression, with the cdfs that its variables hold in their
    /// places.
    fn recall(&mut self, expr: &Expr) -> Expr {
        let kind = match &expr.kind {
            ExprKind::Variable(slot) => {
                match self.frame.cdfs.iter().find(|(known, _)| known == slot) {
                    Some((_, held)) => return self.recall(&held.clone()),
                    None => expr.kind.clone(),
                }
            }
            ExprKind::Call(id, arguments) => {
                ExprKind::Call(*id, arguments.iter().map(|it| self.recall(it)).collect())
            }
            other => other.clone(),
        };
        self.expr(kind, expr.span)
    }

    /// If the calls are all `in_place`, arguments with the same text have the
    /// same value.
    fn log_of_calls(
        &mut self,
        name: &str,
        arguments: &mut [Value],
        in_place: bool,
        span: Span,
    ) -> Result<Option<Expr>> {
        match (name, arguments) {
            ("log", [x])
                if x.ty == Type::REAL
                    && self.is_call("subtract", &x.expr)
                    && !self.is_complement(&x.expr) =>
            {
                let ExprKind::Call(_, ends) = &mut x.expr.kind else {
                    unreachable!("it is a call")
                };
                let [high, low] = &mut ends[..] else {
                    unreachable!("a difference has two sides")
                };
                self.log_difference([high, low], false, in_place, span)
            }
            ("log", [x]) => self.log_tail(x, false, 0, span),
            ("log1m", [x]) => self.log_tail(x, false, 1, span),
            ("log1m_exp", [x]) => self.log_tail(x, true, 1, span),
            ("log_diff_exp", [one, x]) if one.constant() == Some(0.0) => {
                self.log_tail(x, true, 1, span)
            }
            ("log_diff_exp", [high, low]) if high.ty == Type::REAL && low.ty == Type::REAL => {
                self.log_difference([&mut high.expr, &mut low.expr], true, in_place, span)
            }
            _ => Ok(None),
        }
    }

    /// A program's own tails may be written in terms of each other, so this
    /// takes only the library's.
    fn log_tail(
        &mut self,
        probability: &mut Value,
        is_log: bool,
        side: usize,
        span: Span,
    ) -> Result<Option<Expr>> {
        let found = self
            .tails(&mut probability.expr, probability.ty, is_log)
            .filter(|(tails, _)| !tails.is_users);
        let Some((Tails { names, types, .. }, arguments)) = found else {
            return Ok(None);
        };
        let arguments = arguments
            .drain(..)
            .zip(types)
            .map(|(expr, ty)| Value::new(expr, ty, Origin::Data));
        Ok(Some(
            self.library_value(&names[side], arguments.collect(), span)?
                .expr,
        ))
    }

    /// The difference as it is written, unless that has lost its digits.
    fn log_difference(
        &mut self,
        ends: [&mut Expr; 2],
        is_log: bool,
        in_place: bool,
        span: Span,
    ) -> Result<Option<Expr>> {
        let [high, low] = ends;
        let Some((high_call, low_call)) =
            self.tails(high, Type::REAL, is_log)
                .zip(self.tails(low, Type::REAL, is_log))
        else {
            return Ok(None);
        };
        let texts = |arguments: &[Expr]| -> Vec<&str> {
            arguments
                .iter()
                .map(|it| self.sources.text(it.span))
                .collect()
        };
        let is_one_cdf = in_place
            && high_call.0.names == low_call.0.names
            && texts(&high_call.1[1..]) == texts(&low_call.1[1..]);
        let mut before = Vec::new();
        let probabilities = [high_call, low_call]
            .map(|(tails, arguments)| self.keep_arguments(tails, arguments, &mut before));
        let written = [high, low].map(|end| {
            let value = Value::new(self.take(end), Type::REAL, Origin::Data);
            self.temporary(value, span, &mut before)
        });
        let scale = if is_log { "logs" } else { "probabilities" };
        let mut arguments = self.read_all(&written, span);
        arguments.push(
            self.int(
                probabilities
                    .iter()
                    .any(|probability| probability.tails.is_users)
                    .into(),
                span,
            ),
        );
        let is_lost = self.library_value(&format!("_{scale}_cancel"), arguments, span)?;
        let is_lost = self.library_value("_rarely", vec![is_lost], span)?;
        let careful = self.careful_difference(&probabilities, is_one_cdf, span)?;
        let arguments = self.read_all(&written, span);
        let plain = self.library_value(
            if is_log {
                "log_diff_exp"
            } else {
                "_log_difference"
            },
            arguments,
            span,
        )?;
        let chosen = self.choose(is_lost, careful, plain.expr, span);
        Ok(Some(
            self.expr(ExprKind::After(before, Box::new(chosen)), span),
        ))
    }

    /// The difference of the smaller tails. Where even those agree, it is the
    /// integral of the density.
    fn careful_difference(
        &mut self,
        probabilities: &[Probability; 2],
        is_one_cdf: bool,
        span: Span,
    ) -> Result<Expr> {
        let mut before = Vec::new();
        let mut logs = Vec::new();
        for Probability { tails, arguments } in probabilities {
            for name in &tails.names {
                let arguments = self.read_all(arguments, span);
                let log = self.call_named(name, arguments, span)?;
                logs.push(self.temporary(log, span, &mut before));
            }
        }
        let arguments = self.read_all(&logs, span);
        let mut result = self.library_value("_log_between", arguments, span)?.expr;
        if let Some(density) = probabilities[0]
            .tails
            .density
            .as_ref()
            .filter(|_| is_one_cdf)
        {
            let ends = probabilities
                .each_ref()
                .map(|probability| probability.arguments[0]);
            let mut parts = self.read_all(&[&logs[..], &ends].concat(), span);
            for number in 1..=3 {
                let mut node = self.read_all(&ends, span);
                node.push(self.int(number, span));
                let mut arguments = vec![self.library_value("_node_between", node, span)?];
                arguments.extend(self.read_all(&probabilities[0].arguments[1..], span));
                parts.push(self.call_named(density, arguments, span)?);
            }
            let integral = self.library_value("_log_narrow_between", parts, span)?.expr;
            let arguments = self.read_all(&logs, span);
            let is_narrow = self.library_value("_is_narrow", arguments, span)?;
            result = self.choose(is_narrow, integral, result, span);
        }
        Ok(self.expr(ExprKind::After(before, Box::new(result)), span))
    }

    /// The tails of a probability of type `ty`, or of its log, and the
    /// arguments of the call that it comes from.
    fn tails<'e>(
        &self,
        expr: &'e mut Expr,
        ty: Type,
        is_log: bool,
    ) -> Option<(Tails, &'e mut Vec<Expr>)> {
        let is_exp = self.is_call("exp", expr);
        let is_complement = self.is_complement(expr);
        let ExprKind::Call(id, arguments) = &mut expr.kind else {
            return None;
        };
        if is_exp && !is_log {
            return self.tails(&mut arguments[0], ty, true);
        }
        if is_complement && !is_log {
            return self
                .tails(&mut arguments[1], ty, false)
                .map(|(tails, rest)| (tails.complement(), rest));
        }
        let tails = self.tails_of_function(*id, ty, is_log)?;
        (tails.types.len() == arguments.len() && !arguments.is_empty())
            .then_some((tails, arguments))
    }

    fn tails_of_function(&self, id: FunctionId, ty: Type, is_log: bool) -> Option<Tails> {
        let (function, passed) = self.instances.callee(id);
        let name = function.name.text;
        let is_users = !function.header.in_library();
        let types: Vec<Type> = match passed {
            [_] if ty.rank() > 0 => vec![ty],
            _ if passed
                .iter()
                .any(|it| it.mapped > 0 || it.ty.has_members() || it.ty.is_complex()) =>
            {
                return None;
            }
            _ => passed.iter().map(|it| it.ty).collect(),
        };
        let exists = |name: &String| self.has_overload(name, &types, is_users);
        let (names, density, is_upper) = match (name.rsplit_once('_'), is_log) {
            (Some((family, suffix @ ("lcdf" | "lccdf"))), true)
            | (Some((family, suffix @ "cdf")), false) => {
                let density = Some(format!("{family}_lpdf")).filter(exists);
                (
                    ["lcdf", "lccdf"].map(|suffix| format!("{family}_{suffix}")),
                    density,
                    suffix == "lccdf",
                )
            }
            _ if is_users => return None,
            (_, false) => (link_tails(name)?, None, false),
            (_, true) => {
                let (log, link) = name.trim_start_matches('_').split_once('_')?;
                let names =
                    link_tails(link).filter(|names| names.iter().any(|tail| tail == name))?;
                (names, None, log == "log1m")
            }
        };
        // Within a function, a program's other tail might be the very one that
        // is being defined.
        let is_usable = names.iter().all(exists) && !(is_users && self.frame.in_function());
        let tails = is_usable.then_some(Tails {
            names,
            types,
            density,
            is_users,
        })?;
        Some(if is_upper { tails.complement() } else { tails })
    }

    /// Whether the overload that a call would pick is the program's or the
    /// library's, as wanted, and gives a real.
    fn has_overload(&self, name: &str, types: &[Type], is_users: bool) -> bool {
        let resolved = self.resolve(name, &self.functions_named(name), types, Span::default());
        resolved.is_ok_and(|(function, fit)| {
            function.header.in_library() != is_users
                && fit.element_result(function) == Some(Type::REAL)
        })
    }

    fn is_call(&self, name: &str, expr: &Expr) -> bool {
        let ExprKind::Call(id, _) = expr.kind else {
            return false;
        };
        let function = self.instances.callee(id).0;
        function.header.in_library() && function.name.text == name
    }

    fn is_complement(&self, expr: &Expr) -> bool {
        let from_one = |sides: &[Expr]| {
            matches!(
                sides,
                [
                    Expr {
                        kind: ExprKind::Number(1.0),
                        ..
                    },
                    _
                ]
            )
        };
        self.is_call("subtract", expr)
            && matches!(&expr.kind, ExprKind::Call(_, sides) if from_one(sides))
    }

    /// Moves the arguments of a call into temporaries, which the call then
    /// reads.
    fn keep_arguments(
        &mut self,
        tails: Tails,
        arguments: &mut [Expr],
        out: &mut Vec<Statement>,
    ) -> Probability {
        let keep = |(argument, &ty): (&mut Expr, &Type)| {
            let span = argument.span;
            let value = Value::new(self.take(argument), ty, Origin::Data);
            let local = self.temporary(value, span, out);
            *argument = self.read(local, span).expr;
            local
        };
        let arguments = arguments.iter_mut().zip(&tails.types).map(keep).collect();
        Probability { tails, arguments }
    }

    fn take(&mut self, expr: &mut Expr) -> Expr {
        let nothing = self.expr(ExprKind::Number(0.0), expr.span);
        std::mem::replace(expr, nothing)
    }

    fn read_all(&mut self, locals: &[Local], span: Span) -> Vec<Value> {
        locals.iter().map(|&local| self.read(local, span)).collect()
    }
}

/// The library's logs of an inverse link and of its complement, if it has them.
fn link_tails(link: &str) -> Option<[String; 2]> {
    let named = |prefix| ["log", "log1m"].map(|log| format!("{prefix}{log}_{link}"));
    ["", "_"].into_iter().map(named).find(|names| {
        names
            .iter()
            .all(|name| !library::overloads(name).is_empty())
    })
}
