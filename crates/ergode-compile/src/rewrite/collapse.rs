//! Collapsing a normal likelihood to its sufficient statistics.
//!
//! Take the rows that share a scale, and whose residuals `y - mu` are affine in
//! the same *atoms* (any symbols). With the coefficients and the constants as a
//! matrix `A`, their sum of squares is `|A (atoms, 1)|^2`, and that equals
//! `|R (atoms, 1)|^2` for the triangular factor in `A = QR`. So the rows of `R`
//! can stand in for those of `A`. QR keeps the digits that the normal equations
//! would lose.

use std::rc::Rc;

use ergode_lang::Family;
use rustc_hash::FxHashMap;

use super::triangles::{RowGroup, RowGroups};
use crate::arithmetic::{Arithmetic, Key};
use crate::entity::Entity;
use crate::graph::{Cycles, Graph, Site, SiteKind};
use crate::routine::Operation;
use crate::routine::dense::Dense;
use crate::scalar::{Exprs, Formula, FormulaName, Id, Numbers, Op};
use crate::value::{Scalar, SiteId, Symbol};

/// The most operations that are looked through for one residual.
const MAX_STEPS: usize = 1024;
/// The work in a row besides its atoms, as a number of atoms.
const ROW_COST: usize = 4;
/// Triangles wider than this keep their zeros, so that their rows have one
/// shape and run as vectors.
const WIDE: usize = 12;

/// The formula of a site whose columns are the variate, the location and the
/// scale of a normal density, and then its guard.
pub fn normal_density(site: &Site) -> Option<&Rc<Formula>> {
    match &site.kind {
        SiteKind::Call(formula)
            if formula.name == FormulaName::Density(Family::Normal) && site.columns.len() == 4 =>
        {
            Some(formula)
        }
        _ => None,
    }
}

/// One observation: `(y - mu) / sigma` is `(coefficients . atoms + constant) /
/// (factor * scale)`.
#[derive(Default)]
struct Residual {
    /// The scale, then the atoms in rising order.
    signature: Vec<Scalar>,
    /// The coefficients, then the constant.
    row: Vec<f64>,
    factor: f64,
    pending: Vec<(Scalar, f64)>,
    parts: Vec<(Scalar, f64)>,
}

pub fn collapse_normals(graph: &mut Graph) {
    let cycles = Cycles::find(graph);
    for id in graph.sites.ids() {
        if let Some(formula) = normal_density(&graph.sites[id]).cloned()
            && pays(graph, id, &cycles)
        {
            collapse(graph, id, &formula, &cycles);
        }
    }
}

/// Whether the triangles would be clearly less work than the rows.
fn pays(graph: &Graph, id: SiteId, cycles: &Cycles) -> bool {
    let mut residual = Residual::default();
    let mut counts = FxHashMap::default();
    let mut before = 0;
    let mut after = 0;
    for row in 0..graph.sites[id].weights.len() {
        if residual.read(graph, cycles, id, row) {
            let hash = residual
                .signature
                .iter()
                .fold(0, |hash, atom| crate::scalar::mix(hash, atom.bits()));
            let count = counts.entry(hash).or_insert(0);
            let atoms = residual.signature.len() - 1;
            *count += 1;
            before += atoms + ROW_COST;
            after += if *count <= atoms { atoms + ROW_COST } else { 0 };
        }
    }
    10 * after + 10 * ROW_COST < 7 * before
}

fn collapse(graph: &mut Graph, id: SiteId, formula: &Rc<Formula>, cycles: &Cycles) {
    let mut residual = Residual::default();
    let mut groups = RowGroups::default();
    let density_at_mean = |sigma| formula.eval(&mut Numbers, &[0.0, 0.0, sigma]).0[0];
    // By scale: the weight of its observations, and the sum of squares that
    // no atom explains.
    let mut scales = std::collections::BTreeMap::<Scalar, (f64, f64)>::new();
    graph.sites[id].skips_checks = vec![false; graph.sites[id].rows];
    for row in 0..graph.sites[id].weights.len() {
        if residual.read(graph, cycles, id, row) {
            let weight = std::mem::take(&mut graph.sites[id].weights[row]);
            graph.sites[id].skips_checks[row] = true;
            if residual.factor != 1.0 {
                graph.constant +=
                    weight * (density_at_mean(residual.factor) - density_at_mean(1.0));
            }
            scales.entry(residual.signature[0]).or_default().0 += weight;
            let stretch = weight.sqrt() / residual.factor;
            groups.add(
                &residual.signature,
                residual.row.iter().map(|entry| entry * stretch),
            );
        }
    }
    let key = Key(0).part(id.index()).part(usize::MAX);
    let square = Rc::new(half_square());
    for (level, groups) in groups.eliminate().into_iter().enumerate() {
        for RowGroup { scale, atoms, rows } in groups {
            for (index, row) in rows.chunks(atoms.len() + 1).enumerate() {
                let constant = row[atoms.len()];
                let first = if atoms.len() > WIDE { 0 } else { index };
                if first == atoms.len() {
                    scales.entry(scale).or_default().1 += constant * constant;
                    continue;
                }
                let coefficients: Vec<Scalar> =
                    row[first..].iter().map(|&entry| entry.into()).collect();
                let key = key.part(level).part(coefficients.len());
                let residual = graph.dot(
                    key,
                    &coefficients,
                    &[&atoms[first..], &[Scalar::ONE]].concat(),
                );
                let term = graph.call(key, &square, &[residual, scale, Scalar::ONE]);
                graph.weigh(term, 1.0);
            }
        }
    }
    // These carry what the density has besides its square, and its check on
    // the scale.
    for (scale, (weight, squares)) in scales {
        let operands = [
            (squares / weight).sqrt().into(),
            Scalar::ZERO,
            scale,
            Scalar::ONE,
        ];
        let term = graph.call(key.part(usize::MAX), formula, &operands);
        graph.weigh(term, weight);
    }
}

/// Appends the parts of a symbol that is linear in others, or returns
/// false.
fn expand(graph: &Graph, Symbol { site, row }: Symbol, parts: &mut Vec<(Scalar, f64)>) -> bool {
    let site = &graph.sites[site];
    let row = row as usize;
    let SiteKind::Routine(calls) = &site.kind else {
        return site.linear_parts(row, parts);
    };
    let call = Site::call_of(calls, row);
    let Operation::Dense(Dense::Matmul { inner, cols: 1, .. }) = call.operation else {
        return false;
    };
    let left = call.inputs[0].start + (row - call.rows.start) * inner;
    let right = call.inputs[1].start;
    let part = |index| {
        Some((
            site.columns[0].get(right + index),
            site.columns[0].get(left + index).number()?,
        ))
    };
    let linear = inner < MAX_STEPS && (0..inner).all(|index| part(index).is_some());
    parts.extend((0..inner).filter(|_| linear).filter_map(part));
    linear
}

impl Residual {
    /// Reads a row of a normal density, if it is a term that can be collapsed.
    fn read(&mut self, graph: &Graph, cycles: &Cycles, id: SiteId, row: usize) -> bool {
        let site = &graph.sites[id];
        let [y, mu, sigma, guard] = [0, 1, 2, 3].map(|index| site.columns[index].get(row));
        if site.weights[row] <= 0.0 || guard != Scalar::ONE {
            return false;
        }
        let (scale, factor) = split_scale(graph, sigma, &mut self.parts);
        self.parts.clear();
        self.pending.clear();
        self.pending.extend([(y, 1.0), (mu, -1.0)]);
        // A running sum is looked into, but not a recurrence with anything else
        // on its cycle.
        let opens = |symbol: Symbol| {
            cycles.cycle[symbol.site].is_none_or(|group| {
                cycles.components[group]
                    .iter()
                    .all(|&member| matches!(graph.sites[member].kind, SiteKind::Op(Op::Add)))
            })
        };
        let mut constant = 0.0;
        let mut steps = 0;
        while let Some((scalar, coefficient)) = self.pending.pop() {
            let start = self.pending.len();
            match scalar.symbol() {
                None => constant += coefficient * scalar.as_number(),
                Some(symbol) if opens(symbol) && expand(graph, symbol, &mut self.pending) => {
                    for (_, inner) in &mut self.pending[start..] {
                        *inner *= coefficient;
                    }
                    steps += self.pending.len() - start;
                }
                Some(_) => self.parts.push((scalar, coefficient)),
            }
            if steps > MAX_STEPS {
                return false;
            }
        }
        self.parts.sort_unstable_by_key(|&(atom, _)| atom);
        self.signature.clear();
        self.signature.push(scale);
        self.row.clear();
        for same in self.parts.chunk_by(|a, b| a.0 == b.0) {
            self.signature.push(same[0].0);
            self.row
                .push(same.iter().map(|(_, coefficient)| coefficient).sum());
        }
        self.row.push(constant);
        self.factor = factor;
        // Squares of the entries must neither overflow nor vanish.
        let is_in_range = |x: f64| x == 0.0 || (1e-100..1e100).contains(&x.abs());
        factor > 0.0
            && is_in_range(factor)
            && self.row.iter().all(|entry| is_in_range(entry / factor))
    }
}

/// `-(residual / scale)^2 / 2`. It needs no checks, as a residual that is not
/// finite shows in it.
fn half_square() -> Formula {
    let mut exprs = Exprs::default();
    let [residual, scale] = [0, 1].map(|input| exprs.leaf(input, false, true));
    let inverse = exprs.binary(Op::Divide, Id::ONE, scale);
    let [square, precision] = [residual, inverse].map(|x| exprs.binary(Op::Multiply, x, x));
    let factor = exprs.scale(-0.5, precision);
    let term = exprs.binary(Op::Multiply, factor, square);
    Formula::new(
        FormulaName::Other("half_square".to_owned()),
        exprs,
        vec![term],
        Vec::new(),
        false,
    )
}

/// A scale as one that rows may share, times a number.
fn split_scale(graph: &Graph, sigma: Scalar, parts: &mut Vec<(Scalar, f64)>) -> (Scalar, f64) {
    let Some(Symbol { site, row }) = sigma.symbol() else {
        return (Scalar::ONE, sigma.as_number());
    };
    let site = &graph.sites[site];
    parts.clear();
    let scaled = matches!(site.kind, SiteKind::Op(Op::Multiply | Op::Divide))
        && site.linear_parts(row as usize, parts);
    if scaled { parts[0] } else { (sigma, 1.0) }
}
