//! The terms of the log density that involve the field, each as a function of a
//! few *predictors*.
//!
//! A term's second derivatives by its predictors are kept. A predictor that is
//! itself curved, such as a product of a loading and a score, is replaced by
//! its tangent, as in the method of Gauss and Newton.

use smallvec::SmallVec;

use super::coefficient::Coefficient;
use super::net::{Kind, Net, Node, node_of, scalar_of};
use super::roles::{Role, Roles};
use crate::scalar::Op;

/// Differences by so many predictors take 43 evaluations of a term.
pub const MOST_PREDICTORS: usize = 6;

/// A curved node is a predictor if it has more paths than this to earlier
/// predictors, or a longer one.
const MOST_PATHS: u8 = 8;

pub struct Term {
    pub weight: Coefficient,
    pub shape: Shape,
}

pub enum Shape {
    /// The predictor itself.
    Straight(Node),
    Product([Node; 2]),
    Curve(Box<Curve>),
}

pub struct Curve {
    pub predictors: SmallVec<[Node; 4]>,
    /// The nodes that lead from those to the term, in order. It is the last.
    pub path: SmallVec<[Node; 4]>,
}

impl Term {
    pub fn predictors(&self) -> &[Node] {
        match &self.shape {
            Shape::Straight(node) => std::slice::from_ref(node),
            Shape::Product(nodes) => nodes,
            Shape::Curve(curve) => &curve.predictors,
        }
    }
}

struct Search<'a> {
    net: &'a mut Net,
    roles: &'a mut Roles,
    /// By node: whether it is a curved predictor.
    is_cut: Vec<bool>,
}

/// Takes sums and held factors apart. It gives up if they share so many parts
/// that this would take long.
pub fn find(net: &mut Net, roles: &mut Roles, sums: Vec<(Node, f64)>) -> Option<Vec<Term>> {
    let mut budget = 4 * (net.size() + sums.len());
    let mut search = Search {
        is_cut: cuts(net, roles),
        net,
        roles,
    };
    let weighted = |(node, weight)| (node, Coefficient::number(weight));
    let mut pending: Vec<_> = sums.into_iter().rev().map(weighted).collect();
    let mut terms = Vec::new();
    while let Some((node, weight)) = pending.pop() {
        budget = budget.checked_sub(1)?;
        match search.roles.of(node) {
            Role::Held => {}
            Role::Linear => terms.push(Term {
                weight,
                shape: Shape::Straight(node),
            }),
            Role::Curved if search.net.kind(node) != Kind::Sum => terms.push(Term {
                weight,
                shape: search.curve(node, node),
            }),
            Role::Curved => {
                for at in 0..search.net.pairs(node).len() {
                    let pair = search.net.pairs(node)[at];
                    match (search.roles.held_first(pair), pair.map(node_of)) {
                        (Some([held, part]), _) if let Some(part) = node_of(part) => {
                            let factor = Coefficient::of(held, search.net);
                            pending.push((part, weight.times(factor, search.net)));
                        }
                        (None, [Some(a), Some(b)]) => terms.push(search.product([a, b], weight)),
                        _ => {}
                    }
                }
            }
        }
    }
    Some(terms)
}

/// Whether a product has the field on both sides, and is no square.
fn is_bilinear(net: &Net, roles: &Roles, node: Node) -> bool {
    let mut pairs = net.pairs(node).iter();
    pairs.any(|&pair| pair[0] != pair[1] && roles.held_first(pair).is_none())
}

fn cuts(net: &Net, roles: &Roles) -> Vec<bool> {
    let mut is_cut = vec![false; net.len()];
    let mut uses = vec![0_u8; net.len()];
    for source in net.nodes().flat_map(|node| net.sources(node)) {
        uses[source as usize] = uses[source as usize].saturating_add(1);
    }
    // By node: how many paths lead to predictors, and how long the longest is.
    let mut reach = vec![(1_u8, 0_u8); net.len()];
    for node in net.nodes().filter(|&node| roles.of(node) == Role::Curved) {
        let join = |(paths, depth): (u8, u8), source: Node| {
            let (more, deeper) = reach[source as usize];
            (paths.saturating_add(more), depth.max(deeper + 1))
        };
        let (paths, depth) = match net.kind(node) {
            Kind::Op(Op::Freeze) => (0, 0),
            _ => net.sources(node).fold((0, 0), join),
        };
        // Terms are concave in what they share, such as ordered thresholds, and
        // not in the parts of that.
        let is_shared = paths > 1 && uses[node as usize] > MOST_PATHS;
        if paths.max(depth) > MOST_PATHS || is_shared || is_bilinear(net, roles, node) {
            is_cut[node as usize] = true;
        } else {
            reach[node as usize] = (paths, depth);
        }
    }
    is_cut
}

impl Search<'_> {
    fn product(&mut self, [mut a, mut b]: [Node; 2], mut weight: Coefficient) -> Term {
        // A scale comes out of a square, so that the weight follows it exactly.
        while a == b
            && let &[pair] = self.net.pairs(a)
            && let Some([held, inner]) = self.roles.held_first(pair)
            && let Some(inner) = node_of(inner)
        {
            let scale = Coefficient::of(held, self.net);
            let square = scale.times(scale, self.net);
            weight = weight.times(square, self.net);
            a = inner;
            b = inner;
        }
        let is_quadratic = if a == b {
            self.net.pairs(a).len() != 1 || !is_bilinear(self.net, self.roles, a)
        } else {
            [a, b].map(|it| self.roles.of(it)) == [Role::Linear; 2]
        };
        let shape = if is_quadratic {
            Shape::Product([a, b])
        } else {
            let node = self.net.push(Kind::Sum, &[a, b].map(scalar_of));
            self.roles.add_curved(node);
            // A square of a product is a normal density whose scale is in the
            // field. Its residual and its scale are both predictors.
            self.curve(node, if a == b { a } else { node })
        };
        Term { weight, shape }
    }

    /// The shape of a term. The node `opened` is looked into even if it is a
    /// predictor elsewhere.
    fn curve(&self, term: Node, opened: Node) -> Shape {
        let is_inner = |node: Node| {
            let is_whole = self.roles.of(node) != Role::Curved || self.is_cut[node as usize];
            node == opened || !is_whole
        };
        let mut curve = self.cone(term, is_inner);
        if curve.predictors.len() > MOST_PREDICTORS {
            curve = self.cone(term, |_| false);
        }
        if curve.predictors.len() > MOST_PREDICTORS {
            return Shape::Straight(term);
        }
        Shape::Curve(Box::new(curve))
    }

    fn cone(&self, term: Node, is_inner: impl Fn(Node) -> bool) -> Curve {
        let mut predictors = SmallVec::new();
        let mut path = SmallVec::<[Node; 4]>::from_slice(&[term]);
        let mut next = 0;
        while next < path.len() && predictors.len() <= MOST_PREDICTORS {
            for source in self.net.sources(path[next]) {
                let is_frozen = self.net.kind(source) == Kind::Op(Op::Freeze);
                let list = if is_inner(source) {
                    &mut path
                } else {
                    &mut predictors
                };
                if !is_frozen && !list.contains(&source) {
                    list.push(source);
                }
            }
            next += 1;
        }
        path.sort_unstable();
        Curve { predictors, path }
    }
}
