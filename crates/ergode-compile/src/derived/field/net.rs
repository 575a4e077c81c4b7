//! A log density as a list of scalar nodes, each after its operands.
//!
//! Finding a field follows single values across sites, where the term graph
//! has whole columns. All linear algebra is spelt as sums of products here, so
//! the later steps tell only those from other functions.

use rustc_hash::FxHashMap;

use crate::routine::Operation;
use crate::scalar::{self, Algebra, Exprs, Formula, Op};
use crate::value::{Scalar, Symbol};

/// A place in the list. The first ones are the inputs.
pub type Node = u32;

/// A set of the program's parameters, one bit for each. The last bit stands
/// for all that have none of their own.
pub type Parameters = u64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Input,
    /// The sum of the products of its operands, taken in pairs. A number comes
    /// first in its pair.
    Sum,
    Op(Op),
    /// One of the net's functions.
    Call(u32),
    /// The first result of one of the net's routines. It computes the rest too.
    Routine(u32),
    /// A later result. Its operand is the first.
    Result,
}

#[derive(Clone, Default)]
pub struct Net {
    kinds: Vec<Kind>,
    /// Where the operands of each node end.
    ends: Vec<usize>,
    operands: Vec<Scalar>,
    /// What each node depends on.
    pub parameters: Vec<Parameters>,
    pub functions: Vec<Function>,
    /// Each with the lengths of its inputs.
    pub routines: Vec<(Operation, Vec<usize>)>,
    /// Nodes that depend only on these parameters are made once.
    short: Parameters,
    made: FxHashMap<(Kind, [Scalar; 4]), Node>,
}

/// The result of a formula, without its checks.
#[derive(Clone)]
pub struct Function {
    /// The formula's inputs that it reads.
    pub inputs: Vec<usize>,
    /// Values are numbered in this order: the inputs, these, and the steps'.
    constants: Vec<f64>,
    steps: Vec<(Op, [usize; 3])>,
    result: usize,
}

pub fn node_of(scalar: Scalar) -> Option<Node> {
    scalar.symbol().map(|symbol| symbol.row)
}

pub fn scalar_of(node: Node) -> Scalar {
    Symbol::flat(node).into()
}

#[inline(always)]
pub fn value_of(scalar: Scalar, values: &[f64]) -> f64 {
    match node_of(scalar) {
        Some(node) => values[node as usize],
        None => scalar.as_number(),
    }
}

impl Net {
    /// One with an input for each item, which says whose coordinate it is.
    pub fn new(owners: impl Iterator<Item = Parameters>, short: Parameters) -> Net {
        let parameters: Vec<_> = owners.collect();
        Net {
            kinds: vec![Kind::Input; parameters.len()],
            ends: vec![0; parameters.len()],
            parameters,
            short,
            ..Net::default()
        }
    }

    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn nodes(&self) -> std::ops::Range<Node> {
        0..self.len() as Node
    }

    /// The number of operands of all its nodes.
    pub fn size(&self) -> usize {
        self.operands.len()
    }

    pub fn kind(&self, node: Node) -> Kind {
        self.kinds[node as usize]
    }

    #[inline]
    pub fn operands(&self, node: Node) -> &[Scalar] {
        let node = node as usize;
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.operands[start..self.ends[node]]
    }

    /// The operands that are nodes.
    pub fn sources(&self, node: Node) -> impl Iterator<Item = Node> {
        self.operands(node).iter().copied().filter_map(node_of)
    }

    /// The products of a sum. Any other node has none.
    pub fn pairs(&self, node: Node) -> &[[Scalar; 2]] {
        match self.kind(node) {
            Kind::Sum => self.operands(node).as_chunks().0,
            _ => &[],
        }
    }

    pub fn push(&mut self, kind: Kind, operands: &[Scalar]) -> Node {
        let parameters = self.parameters_of(operands);
        self.operands.extend(operands);
        self.ends.push(self.operands.len());
        self.kinds.push(kind);
        self.parameters.push(parameters);
        self.len() as Node - 1
    }

    fn parameters_of(&self, operands: &[Scalar]) -> Parameters {
        let nodes = operands.iter().copied().filter_map(node_of);
        nodes.fold(0, |all, node| all | self.parameters[node as usize])
    }

    /// Like `push`, but what many rows share comes out as one node.
    fn share(&mut self, kind: Kind, operands: &[Scalar]) -> Node {
        let mut key = [Scalar::ZERO; 4];
        if operands.len() > key.len() || self.parameters_of(operands) & !self.short != 0 {
            return self.push(kind, operands);
        }
        key[..operands.len()].copy_from_slice(operands);
        if let Some(&node) = self.made.get(&(kind, key)) {
            return node;
        }
        let node = self.push(kind, operands);
        self.made.insert((kind, key), node);
        node
    }

    pub fn sum(&mut self, pairs: impl IntoIterator<Item = [Scalar; 2]>) -> Scalar {
        let mut operands = smallvec::SmallVec::<[Scalar; 16]>::new();
        let mut constant = 0.0;
        for pair in pairs {
            // Numbers sort before symbols.
            let [a, b] = [pair[0].min(pair[1]), pair[0].max(pair[1])];
            match [a.number(), b.number()] {
                [Some(a), Some(b)] => constant += a * b,
                [Some(0.0), None] => {}
                _ => operands.extend([a, b]),
            }
        }
        match operands[..] {
            [] => return constant.into(),
            [Scalar::ONE, only] if constant == 0.0 => return only,
            _ if constant != 0.0 => operands.extend([constant.into(), Scalar::ONE]),
            _ => {}
        }
        scalar_of(self.share(Kind::Sum, &operands))
    }

    pub fn product(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.sum([[a, b]])
    }

    pub fn reciprocal(&mut self, a: Scalar) -> Scalar {
        if let Some(number) = a.number() {
            return number.recip().into();
        }
        scalar_of(self.share(Kind::Op(Op::Divide), &[Scalar::ONE, a]))
    }

    /// Appends the values of the nodes that `values` lacks.
    pub fn evaluate(&self, values: &mut Vec<f64>) {
        let mut scratch = Vec::new();
        while values.len() < self.len() {
            let node = values.len() as Node;
            match self.kind(node) {
                Kind::Routine(index) => values.extend(self.results(node, index, values)),
                _ => values.push(self.value(node, values, &mut scratch)),
            }
        }
    }

    /// The value of a node that is no input or result of a routine.
    #[inline]
    pub fn value(&self, node: Node, values: &[f64], scratch: &mut Vec<f64>) -> f64 {
        let value = |scalar: &Scalar| value_of(*scalar, values);
        let operands = self.operands(node);
        match self.kind(node) {
            Kind::Sum => {
                let pairs = operands.as_chunks().0.iter();
                pairs.map(|[a, b]| value(a) * value(b)).sum()
            }
            Kind::Op(op) => {
                let operand = |at| operands.get(at).map_or(0.0, value);
                op.eval([operand(0), operand(1), operand(2)])
            }
            Kind::Call(index) => {
                scratch.clear();
                scratch.extend(operands.iter().map(value));
                self.functions[index as usize].apply(&mut scalar::Numbers, scratch)
            }
            Kind::Input | Kind::Routine(_) | Kind::Result => values[node as usize],
        }
    }

    /// They are NaN if the routine rejects its inputs.
    fn results(&self, node: Node, index: u32, values: &[f64]) -> Vec<f64> {
        let (operation, lengths) = &self.routines[index as usize];
        let mut operands = self.operands(node).iter().map(|&it| value_of(it, values));
        let input = |&len: &usize| operands.by_ref().take(len).collect();
        let inputs: Vec<Vec<f64>> = lengths.iter().map(input).collect();
        match operation.eval(&inputs) {
            Ok((results, _)) => results,
            Err(_) => vec![f64::NAN; operation.routine().outputs()],
        }
    }

    /// The part that the `wanted` nodes need, as a net with these `inputs`, and
    /// where each node of that part is in it.
    pub fn extract(&self, inputs: &[usize], wanted: &[Node]) -> (Net, Vec<Node>) {
        let mut is_needed = vec![false; self.len()];
        for &node in wanted {
            is_needed[node as usize] = true;
        }
        for node in self.nodes().rev() {
            if is_needed[node as usize] {
                for source in self.sources(node) {
                    is_needed[source as usize] = true;
                }
            }
        }
        let mut part = Net::new(inputs.iter().map(|&input| self.parameters[input]), 0);
        part.functions.clone_from(&self.functions);
        part.routines.clone_from(&self.routines);
        let mut places = vec![0; self.len()];
        for (place, &input) in inputs.iter().enumerate() {
            places[input] = place as Node;
        }
        for node in self.nodes() {
            let is_kept = match self.kind(node) {
                Kind::Input => false,
                Kind::Result => self.sources(node).any(|first| is_needed[first as usize]),
                _ => is_needed[node as usize],
            };
            if is_kept {
                let moved =
                    |&it: &Scalar| node_of(it).map_or(it, |n| scalar_of(places[n as usize]));
                let operands: Vec<_> = self.operands(node).iter().map(moved).collect();
                places[node as usize] = part.push(self.kind(node), &operands);
            }
        }
        (part, places)
    }

    /// Roughly how many nanoseconds `evaluate` takes.
    pub fn cost(&self) -> f64 {
        let own = |node| match self.kind(node) {
            Kind::Op(op) => op.cost(),
            Kind::Call(index) => {
                let steps = self.functions[index as usize].steps.iter();
                steps.map(|(op, _)| 2.0 + 0.5 * op.cost()).sum()
            }
            Kind::Routine(_) => 0.05 * (self.operands(node).len() as f64).powf(1.5),
            _ => 0.0,
        };
        self.nodes().map(|node| 3.0 + own(node)).sum::<f64>() + self.size() as f64
    }
}

impl Algebra for Net {
    type Value = Scalar;

    fn constant(&mut self, value: f64) -> Scalar {
        value.into()
    }

    fn apply(&mut self, op: Op, operands: [Scalar; 3]) -> Scalar {
        let [a, b, _] = operands;
        let used = &operands[..op.arity()];
        let minus = Scalar::from(-1.0);
        let is_exponential = node_of(a).is_some_and(|a| self.kind(a) == Kind::Op(Op::EXP));
        match op {
            _ if !used.iter().any(|it| it.is_symbol()) => {
                op.eval(operands.map(Scalar::as_number)).into()
            }
            Op::Add => self.sum([[Scalar::ONE, a], [Scalar::ONE, b]]),
            Op::Subtract => self.sum([[Scalar::ONE, a], [minus, b]]),
            Op::NEGATE => self.product(minus, a),
            Op::Multiply => self.product(a, b),
            Op::Pow if b.number() == Some(2.0) => self.product(a, a),
            Op::Divide => {
                let reciprocal = self.reciprocal(b);
                self.product(a, reciprocal)
            }
            Op::LOG if is_exponential && let Some(a) = node_of(a) => self.operands(a)[0],
            _ => scalar_of(self.share(Kind::Op(op), used)),
        }
    }
}

impl Function {
    pub fn new(formula: &Formula) -> Function {
        let mut exprs = Exprs::default();
        let leaves = 0..formula.arity() as u32;
        let leaves: Vec<_> = leaves.map(|leaf| exprs.leaf(leaf, false, true)).collect();
        let result = formula.eval(&mut exprs, &leaves).0[0];
        let mut used = exprs.reach([result], |_| true);
        used.sort_by_key(|&id| match exprs.node(id) {
            scalar::Node::Leaf(_) => 0,
            scalar::Node::Constant(_) => 1,
            scalar::Node::Apply(..) => 2,
        });
        let places: FxHashMap<_, _> = used.iter().zip(0..).collect();
        let step = |id: &scalar::Id| match exprs.node(*id) {
            scalar::Node::Apply(op, operands) => {
                Some((op, operands.map(|id| places.get(&id).copied().unwrap_or(0))))
            }
            _ => None,
        };
        Function {
            inputs: used.iter().filter_map(|&id| exprs.input(id)).collect(),
            constants: used.iter().filter_map(|&id| exprs.number(id)).collect(),
            steps: used.iter().filter_map(step).collect(),
            result: places[&result],
        }
    }

    /// Whether it has only the four operations of arithmetic.
    pub fn is_rational(&self) -> bool {
        use Op::{Add, Divide, Multiply, Subtract};
        let mut ops = self.steps.iter().map(|&(op, _)| op);
        ops.all(|op| matches!(op, Add | Subtract | Multiply | Divide | Op::NEGATE))
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    /// `values` holds the inputs, and is then used as scratch space.
    #[inline]
    pub fn apply<A: Algebra>(&self, algebra: &mut A, values: &mut Vec<A::Value>) -> A::Value {
        values.extend(self.constants.iter().map(|&it| algebra.constant(it)));
        for &(op, [a, b, c]) in &self.steps {
            values.push(algebra.apply(op, [values[a], values[b], values[c]]));
        }
        values[self.result]
    }
}
