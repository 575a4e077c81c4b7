//! Second and third derivatives, from one rewrite of the term graph.
//!
//! The log density becomes `trace(M H(x))`, where `H` is its Hessian and the
//! matrix `M` is a new input. The usual reverse pass then does the rest: the
//! gradient by `M` is `H`, and the gradient by `x` is the third derivatives
//! contracted with `M`. Each takes one run, where directional derivatives would
//! take one for each dimension, and neither touches an entry that the structure
//! of the model makes zero.
//!
//! Call `trace(M H)` of a value its *curvature*. For `v = g(a, b, ...)` it is
//! the sum of `g_a curvature(a)` and of `g_ab grad(a)' M grad(b)`. The last is
//! a sum, over the axes that `a` depends on, of its derivative along the axis
//! times that of `b` along the axis's row of `M`. Both come from forward mode,
//! on demand. Only the lower triangle of `M` is used, which halves the work for
//! the usual case, where `a` is `b`.
//!
//! A Laplace approximation wants the Hessian by only the first inputs, and only
//! its diagonal blocks. It also adds a derivative in a direction, which follows
//! the chain rule as the curvature does, and so is just the curvature given to
//! the inputs.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::partials::Partials;
use crate::arithmetic::{Arithmetic, Key};
use crate::entity::Entity;
use crate::fault::{Fault, Outcome, Severity};
use crate::graph::{Graph, Held, MAX_WIDTH, SiteKind};
use crate::graph::{first_added_input, input};
use crate::scalar::Op;
use crate::value::{Scalar, SiteId, Symbol};

/// The most operands that are looked at, which holds compiling to a few
/// seconds.
const MAX_WORK: usize = 40_000_000;
/// What a new row counts as, in operands.
const ROW_WORK: usize = 20;
/// The longest chain of operations that is followed, which the compiler's stack
/// has room for.
const MAX_DEPTH: usize = 100_000;
/// Dot products up to this long are cut into pieces whose items are columns, so
/// that rows run as vectors.
const MAX_UNROLLED: usize = 8 * MAX_WIDTH;

/// Which derivative of `trace(M H(x))` is wanted.
#[derive(Clone, Copy)]
pub enum By {
    Matrix,
    Point,
}

/// The shape of `M`.
#[derive(Clone, Copy)]
pub struct Blocks {
    /// How many of the inputs the Hessian is by.
    pub axes: usize,
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    Axis(u32),
    /// A row of `M`, up to the diagonal.
    Row(u32),
}

/// What is known of one row. A derivative of `None` is zero everywhere, as
/// opposed to zero for these data.
#[derive(Default)]
struct RowDerivatives {
    /// The operands that derivatives flow through, and the partial by each.
    operands: Vec<Scalar>,
    slopes: Vec<Scalar>,
    /// If it chooses between its two operands, by what. The other side may be
    /// NaN, so it has no slopes.
    condition: Option<Scalar>,
    /// The axes that it depends on, in rising order.
    support: Vec<u32>,
    curvature: Option<Scalar>,
}

/// Two operands, and the second partial by them.
type Second = ([Scalar; 2], Scalar);

struct Rewrite<'a> {
    graph: &'a mut Graph,
    blocks: Blocks,
    /// The first input of `M`.
    matrix: usize,
    /// The first input of the direction, if there is one.
    direction: Option<usize>,
    /// What does not depend on the axes.
    fixed: Held,
    /// Whether a factor of zero cuts a dependence, which keeps blocks apart but
    /// makes rows unlike.
    skips_zeros: bool,
    /// If the size of the blocks is all that is wanted: for each axis, the last
    /// that must be in its block.
    reaches: Option<Vec<u32>>,
    partials: FxHashMap<SiteId, Rc<Partials>>,
    locals: FxHashMap<Scalar, Rc<RowDerivatives>>,
    tangents: FxHashMap<(Scalar, Direction), Option<Scalar>>,
    work: usize,
}

/// Turns a log density into `trace(M H)`. The matrix `M` is row-major, and is
/// the first of the added inputs. Its entries below the diagonal must be
/// doubled, and the gradient by those is `H`'s.
pub fn weigh_hessian(graph: &mut Graph) -> Outcome<()> {
    let axes = graph.inputs();
    Rewrite::new(graph, Blocks { axes, size: axes }).run()
}

/// The same for an `M` that is given as its blocks, one after another. For the
/// gradient by the point, the derivative is added in a direction, which is the
/// second of the added inputs.
pub fn weigh_blocks(graph: &mut Graph, blocks: Blocks, by: By) -> Outcome<()> {
    let mut rewrite = Rewrite::of_blocks(graph, blocks);
    if let By::Point = by {
        rewrite.direction = Some(rewrite.graph.add_inputs(blocks.axes));
    }
    rewrite.run()
}

/// The least size of equal blocks outside which the Hessian by the first inputs
/// is zero. The graph is of no further use.
pub fn block_size(graph: &mut Graph, axes: usize) -> Outcome<usize> {
    let mut rewrite = Rewrite::of_blocks(graph, Blocks { axes, size: 1 });
    rewrite.reaches = Some((0..axes as u32).collect());
    rewrite.run()?;
    let reaches = rewrite.reaches.unwrap_or_default();
    let fits = |&size: &usize| {
        let mut pairs = reaches.iter().enumerate();
        axes.is_multiple_of(size) && pairs.all(|(axis, &last)| axis / size == last as usize / size)
    };
    Ok((1..axes).find(fits).unwrap_or(axes))
}

/// Leaves `trace(M H)` with just one of its two gradients.
pub fn hold_all_but(graph: &mut Graph, by: By, dimension: usize) {
    graph.hold(match by {
        By::Matrix => 0..dimension,
        By::Point => first_added_input(dimension)..graph.inputs(),
    });
}

impl<'a> Rewrite<'a> {
    fn new(graph: &'a mut Graph, blocks: Blocks) -> Self {
        Rewrite {
            matrix: graph.add_inputs(blocks.axes * blocks.size),
            graph,
            blocks,
            direction: None,
            fixed: Held::default(),
            skips_zeros: false,
            reaches: None,
            partials: FxHashMap::default(),
            locals: FxHashMap::default(),
            tangents: FxHashMap::default(),
            work: 0,
        }
    }

    fn of_blocks(graph: &'a mut Graph, blocks: Blocks) -> Self {
        graph.hold(blocks.axes..graph.inputs());
        Rewrite {
            fixed: std::mem::take(&mut graph.held),
            skips_zeros: true,
            ..Rewrite::new(graph, blocks)
        }
    }

    fn run(&mut self) -> Outcome<()> {
        let terms = self.graph.take_terms();
        for site in self.graph.sites.values_mut() {
            site.skips_checks = vec![true; site.rows];
        }
        self.graph.needs_no_value = true;
        for (term, weight) in terms {
            if let Some(curvature) = self.local(term, 0)?.curvature {
                self.graph.weigh(curvature, weight);
            }
        }
        Ok(())
    }

    fn local(&mut self, scalar: Scalar, depth: usize) -> Outcome<Rc<RowDerivatives>> {
        if let Some(local) = self.locals.get(&scalar) {
            return Ok(local.clone());
        }
        let local = Rc::new(match scalar.symbol() {
            None => RowDerivatives::default(),
            Some(_) if !self.fixed.varies(scalar) => RowDerivatives::default(),
            Some(Symbol {
                site: SiteId::INPUTS,
                row,
            }) => RowDerivatives {
                support: vec![row],
                curvature: self.direction.map(|first| input(first + row as usize)),
                ..RowDerivatives::default()
            },
            Some(_) if depth > MAX_DEPTH => return Err(too_large()),
            Some(symbol) => self.derive(symbol, depth)?,
        });
        if self.work > MAX_WORK || self.graph.is_full() {
            return Err(too_large());
        }
        self.locals.insert(scalar, local.clone());
        Ok(local)
    }

    fn derive(&mut self, symbol: Symbol, depth: usize) -> Outcome<RowDerivatives> {
        let (mut local, second) = self.differentiate(symbol)?;
        if self.skips_zeros {
            local.drop_zeros();
        }
        let mut curvatures = Vec::new();
        for &operand in &local.operands {
            let operand = self.local(operand, depth + 1)?;
            local.support.extend(&operand.support);
            curvatures.push(operand.curvature);
        }
        self.work += ROW_WORK + local.support.len();
        local.support.sort_unstable();
        local.support.dedup();
        if self.reaches.is_some() {
            second.iter().for_each(|&(pair, _)| self.join(pair));
            return Ok(local);
        }
        let key = key_of(symbol.into(), 0);
        let mut factors = Vec::new();
        let mut forms = Vec::new();
        if let Some(inherited) = self.chain(key, &local, &curvatures) {
            factors.push(Scalar::ONE);
            forms.push(inherited);
        }
        for (index, ([a, b], partial)) in second.into_iter().enumerate() {
            let orders = if a == b { 1 } else { 2 };
            for (order, pair) in [[a, b], [b, a]].into_iter().enumerate().take(orders) {
                // Each pair of a short operation gets a site, and those of a
                // long sum share one.
                if let Some(form) = self.form(key.part(index % MAX_UNROLLED).part(order), pair) {
                    factors.push(partial);
                    forms.push(form);
                }
            }
        }
        local.curvature = self.dot(key.part(usize::MAX), &factors, &forms);
        Ok(local)
    }

    /// Notes that two operands' axes must be in one block.
    fn join(&mut self, pair: [Scalar; 2]) {
        let ends = pair.map(|operand| {
            let support = &self.locals.get(&operand)?.support;
            Some((*support.first()?, *support.last()?))
        });
        if let ([Some(a), Some(b)], Some(reaches)) = (ends, &mut self.reaches) {
            let reach = &mut reaches[a.0.min(b.0) as usize];
            *reach = a.1.max(b.1).max(*reach);
        }
    }

    /// The operands of a row with their slopes, and its second partials.
    fn differentiate(&mut self, symbol: Symbol) -> Outcome<(RowDerivatives, Vec<Second>)> {
        let site = &self.graph.sites[symbol.site];
        let row = symbol.row as usize;
        let mut local = RowDerivatives::default();
        let mut second = Vec::new();
        if !site.is_rowwise() && site.sides(row).is_none() {
            return Err(self.refuse(symbol, "a solver, a decomposition or a look-up"));
        }
        let operands = site.dependencies(row);
        match site.kind {
            SiteKind::Op(Op::Select) => {
                (local.condition, local.operands) = (Some(operands[0]), operands[1..].into())
            }
            SiteKind::Dot | SiteKind::Sums { .. } | SiteKind::Routine(_) => {
                let (left, right) = operands.split_at(operands.len() / 2);
                for (&a, &b) in left.iter().zip(right) {
                    local.depend(a, b);
                    local.depend(b, a);
                    second.extend(
                        (a.is_symbol() && b.is_symbol())
                            .then_some(([a, b], if a == b { 2.0 } else { 1.0 }.into())),
                    );
                }
            }
            _ => {
                let partials = self.partials(symbol)?;
                let key = key_of(symbol.into(), 1);
                for (a, partial) in partials
                    .first
                    .iter()
                    .filter(|(a, _)| operands[*a].is_symbol())
                {
                    local.depend(operands[*a], partial.at(self.graph, key, &operands));
                }
                for (columns, partial) in &partials.second {
                    let pair = columns.map(|column| operands[column]);
                    if pair.iter().all(|operand| operand.is_symbol()) {
                        // A mixed partial counts in both orders, even where its
                        // two operands are one.
                        let is_mixed = columns[0] != columns[1];
                        let copies = if is_mixed && pair[0] == pair[1] { 2 } else { 1 };
                        second.extend(std::iter::repeat_n(
                            (pair, partial.at(self.graph, key, &operands)),
                            copies,
                        ));
                    }
                }
            }
        }
        Ok((local, second))
    }

    fn partials(&mut self, symbol: Symbol) -> Outcome<Rc<Partials>> {
        if !self.partials.contains_key(&symbol.site) {
            let partials = Partials::of(&self.graph.sites[symbol.site], &self.fixed);
            let partials = partials.ok_or_else(|| self.refuse(symbol, "a special function"))?;
            self.partials.insert(symbol.site, Rc::new(partials));
        }
        Ok(self.partials[&symbol.site].clone())
    }

    fn refuse(&self, symbol: Symbol, what: &str) -> Box<Fault> {
        self.graph
            .blame(symbol.site, format!("{what} has no third derivative"))
    }

    /// `grad(a)' M grad(b)`, for the triangular `M`.
    fn form(&mut self, key: Key, [a, b]: [Scalar; 2]) -> Option<Scalar> {
        let local = self.locals.get(&a)?.clone();
        let mut left = Vec::new();
        let mut right = Vec::new();
        for (place, &axis) in local.support.iter().enumerate() {
            if self.work > MAX_WORK {
                break;
            }
            if let Some(along_row) = self.tangent(b, Direction::Row(axis), place) {
                left.push(self.tangent(a, Direction::Axis(axis), place)?);
                right.push(along_row);
            }
        }
        self.dot(key, &left, &right)
    }

    /// The derivative in a direction. Rows of a site that ask from the same
    /// `place` in their supports run together, as when each has the intercept
    /// of its own group there.
    fn tangent(&mut self, scalar: Scalar, direction: Direction, place: usize) -> Option<Scalar> {
        let Symbol { site, row } = scalar.symbol()?;
        self.work += 1;
        let part = match direction {
            Direction::Axis(axis) if site == SiteId::INPUTS => {
                return (axis == row).then_some(Scalar::ONE);
            }
            Direction::Row(axis) if site == SiteId::INPUTS => {
                let row = row as usize;
                let axis = axis as usize;
                let size = self.blocks.size;
                return (row <= axis && row / size == axis / size)
                    .then(|| input(self.matrix + axis * size + row % size));
            }
            Direction::Axis(axis) => self.locals[&scalar]
                .support
                .binary_search(&axis)
                .ok()
                .map(|_| 2)?,
            Direction::Row(axis) => self
                .locals
                .get(&scalar)?
                .support
                .first()
                .filter(|&&first| first <= axis)
                .map(|_| 3)?,
        };
        if let Some(&known) = self.tangents.get(&(scalar, direction)) {
            return known;
        }
        self.work += ROW_WORK;
        let local = self.locals[&scalar].clone();
        let inner: Vec<_> = local
            .operands
            .iter()
            .map(|&operand| self.tangent(operand, direction, place))
            .collect();
        let tangent = self.chain(key_of(scalar, part).part(place), &local, &inner);
        self.tangents.insert((scalar, direction), tangent);
        tangent
    }

    /// The chain rule, given a derivative of each operand.
    fn chain(
        &mut self,
        key: Key,
        local: &RowDerivatives,
        inner: &[Option<Scalar>],
    ) -> Option<Scalar> {
        if let Some(condition) = local.condition {
            let [then, otherwise] = [0, 1].map(|side| inner[side].unwrap_or(Scalar::ZERO));
            return inner[0].or(inner[1]).map(|_| {
                self.graph
                    .apply(key, Op::Select, [condition, then, otherwise])
            });
        }
        let (slopes, inner): (Vec<_>, Vec<_>) = local
            .slopes
            .iter()
            .zip(inner)
            .filter_map(|(&slope, &inner)| Some((slope, inner?)))
            .unzip();
        self.dot(key, &slopes, &inner)
    }

    fn dot(&mut self, key: Key, left: &[Scalar], right: &[Scalar]) -> Option<Scalar> {
        let products = left
            .iter()
            .zip(right)
            .map(|(a, b)| Some(a.number()? * b.number()?));
        Some(match (left.len(), products.sum::<Option<f64>>()) {
            (0, _) => return None,
            (_, Some(sum)) => sum.into(),
            (len, None) if len <= MAX_WIDTH || len > MAX_UNROLLED => {
                self.graph.dot(key, left, right)
            }
            (_, None) => {
                let pieces = left
                    .chunks(MAX_WIDTH)
                    .zip(right.chunks(MAX_WIDTH))
                    .enumerate();
                let sums: Vec<_> = pieces
                    .map(|(index, (a, b))| self.graph.dot(key.part(index), a, b))
                    .collect();
                self.graph.fold(key, Op::Add, &sums)
            }
        })
    }
}

impl RowDerivatives {
    fn drop_zeros(&mut self) {
        let counts = |slope: &Scalar| slope.number() != Some(0.0);
        let mut slopes = self.slopes.iter();
        self.operands.retain(|_| slopes.next().is_none_or(counts));
        self.slopes.retain(counts);
    }

    fn depend(&mut self, operand: Scalar, slope: Scalar) {
        if operand.is_symbol() {
            self.operands.push(operand);
            self.slopes.push(slope);
        }
    }
}

fn too_large() -> Box<Fault> {
    Severity::Untraceable.fault("the higher derivatives are too large to compile")
}

/// The key of one kind of derivative of a row's site.
fn key_of(scalar: Scalar, kind: usize) -> Key {
    Key(1)
        .part(scalar.symbol().map_or(0, |symbol| symbol.site.index()))
        .part(kind)
}
