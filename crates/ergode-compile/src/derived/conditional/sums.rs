//! Adding terms up in a net, in shapes that compile well.

use super::net::Net;
use super::terms::Term;
use crate::arithmetic::Key;
use crate::graph::MAX_WIDTH;
use crate::scalar::Op;
use crate::value::Scalar;

/// The width of the partial sums that the values of an int with a wide range
/// share.
const BRANCHING: usize = 8;

/// A value, and its weight in a sum.
pub type Item = (Scalar, f64);

/// A term with its guard applied.
pub fn item(
    net: &mut Net,
    Term {
        guard,
        value,
        weight,
    }: Term,
) -> Item {
    match (net.node(guard), value.number()) {
        (None, _) => (if guard == Scalar::ZERO { guard } else { value }, weight),
        (_, Some(value)) if (value * weight).is_finite() => (guard, value * weight),
        (Some(node), _) => {
            let key = node
                .key()
                .part(net.node(value).map_or(0, |node| node.key().0 as usize));
            (
                net.op(key, Op::Select, &[guard, value, Scalar::ZERO]),
                weight,
            )
        }
    }
}

fn weighted(net: &mut Net, key: Key, items: &[Item]) -> Scalar {
    net.products(
        key,
        items.iter().map(|&(value, weight)| (weight.into(), value)),
    )
}

/// A long sum has a part for each site, which the planner can then fuse with
/// that site.
pub fn sum(net: &mut Net, key: Key, items: &mut [Item]) -> Scalar {
    if items.len() <= MAX_WIDTH {
        return weighted(net, key, items);
    }
    let site = |net: &Net, item: &Item| net.node(item.0).map_or(0, |node| node.key().0 as usize);
    items.sort_by_cached_key(|item| site(net, item));
    let parts: Vec<&[Item]> = items
        .chunk_by(|a, b| site(net, a) == site(net, b))
        .collect();
    let parts: Vec<Item> = parts
        .into_iter()
        .map(|part| (weighted(net, key.part(site(net, &part[0])), part), 1.0))
        .collect();
    weighted(net, key, &parts)
}

/// A long sum as a tree. The values of a change point differ in few terms, so
/// they share most of its branches.
pub fn shared_sum(net: &mut Net, key: Key, items: &[Item]) -> Scalar {
    if items.len() <= MAX_WIDTH {
        return weighted(net, key, items);
    }
    let parts: Vec<Item> = items
        .chunks(BRANCHING)
        .map(|part| (weighted(net, key, part), 1.0))
        .collect();
    shared_sum(net, key.part(0), &parts)
}
