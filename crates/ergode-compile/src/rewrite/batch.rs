//! Writing a template into the graph, as new sites with a row for each row of a
//! batch.
//!
//! Its fields become inputs, so the planner and the emitter treat it like any
//! other model.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ergode_jit::Workspace;
use rustc_hash::FxHashMap;

use super::template::{Template, TemplateNode, TemplateOperand};
use crate::arithmetic::{Arithmetic, Key};
use crate::graph::input;
use crate::graph::{Column, Graph, MAX_WIDTH, Site, SiteKind};
use crate::routine::Operation;
use crate::routine::dense::Dense;
use crate::routine::records::Records;
use crate::value::{Scalar, SiteId, Symbol};

/// Fields are copied a cache line at a time.
pub const GROUP: usize = 8;
/// A product of matrices pays from this size on.
const MIN_LAYER: usize = 4;
/// A dot product with more fields than this reads them where they are.
const MAX_COPIED: usize = 8;

/// Rows of one shape.
pub struct Stratum {
    pub rows: usize,
    /// How many of them a batch has.
    pub count: usize,
    /// The first group of fields of every row, then the second, and so on.
    pub groups: usize,
    pub table: Workspace,
    /// The input of the first field of the batch's first row. Each field has
    /// `count` inputs together.
    pub first: usize,
}

struct Batch<'a> {
    template: &'a Template,
    count: usize,
    /// By node: its value in each row.
    values: Vec<Vec<Scalar>>,
}

/// Replaces the terms of a template by `count` rows that stand for them.
pub fn add_batch(graph: &mut Graph, template: &Template, count: usize) -> Stratum {
    let nodes = &template.nodes;
    let rows = template.rows.len();
    let mut batch = Batch {
        template,
        count,
        values: vec![Vec::new(); nodes.len()],
    };
    let (layers, in_place) = batch.products();
    let readers = (0..nodes.len()).filter(|node| !in_place.contains_key(node));
    let copied = readers
        .flat_map(|node| nodes[node].operands())
        .filter_map(|part| match part {
            TemplateOperand::Node(node) => Some((node, template.field(part)?)),
            TemplateOperand::Shared(_) => None,
        });
    let copied: BTreeMap<usize, &Column> = copied.collect();
    // A last field has the number of the row, for what is read in place.
    let row_numbers = if in_place.is_empty() { 0 } else { 1 };
    let width = (copied.len() + row_numbers)
        .next_multiple_of(GROUP)
        .max(GROUP);
    let first = graph.add_inputs(count * width);
    let mut table = Workspace::new(rows * width);
    let numbers: Column = (0..rows).map(|row| (row as f64).into()).collect();
    for (field, column) in copied
        .values()
        .copied()
        .chain([&numbers])
        .enumerate()
        .take(width)
    {
        let places = table[field / GROUP * GROUP * rows + field % GROUP..]
            .iter_mut()
            .step_by(GROUP);
        for (place, value) in places.zip(column.iter()) {
            *place = value.as_number();
        }
    }
    let inputs = |field: usize| {
        (0..count)
            .map(|row| input(first + field * count + row))
            .collect::<Vec<_>>()
    };
    for (field, &node) in copied.keys().enumerate() {
        batch.values[node] = inputs(field);
    }
    let in_layers: BTreeSet<usize> = layers.values().flatten().copied().collect();
    for (node, work) in nodes.iter().enumerate() {
        let key = Key(2).part(graph.sites.len());
        if let Some(units) = layers.get(&node) {
            batch.add_layer(graph, key, units);
        } else if let Some((weights, fields)) = in_place.get(&node) {
            let records = Records::new(
                [rows, fields.len()],
                |row, col| fields[col].get(row).as_number(),
                count,
            );
            let operands = [&batch.row(weights, 0)[..], &inputs(copied.len())];
            batch.values[node] = whole(graph, key, Operation::Records(Arc::new(records)), operands);
        } else if !in_layers.contains(&node) && !matches!(work, TemplateNode::Field(_)) {
            batch.values[node] = batch.add_node(graph, key, work);
        }
    }
    for Symbol { site, row } in template.rows.iter().filter_map(Scalar::symbol) {
        graph.sites[site].weights[row as usize] = 0.0;
    }
    batch
        .values
        .pop()
        .into_iter()
        .flatten()
        .for_each(|term| graph.weigh(term, rows as f64 / count as f64));
    Stratum {
        rows,
        count,
        groups: width / GROUP,
        table,
        first,
    }
}

fn whole(
    graph: &mut Graph,
    key: Key,
    operation: Operation,
    operands: [&[Scalar]; 2],
) -> Vec<Scalar> {
    graph
        .routine(key, &operation, &operands)
        .expect("a graph takes any routine")
}

/// The operation of a site, on other operands.
fn repeat(graph: &mut Graph, key: Key, site: SiteId, operands: &[Scalar]) -> Scalar {
    match &graph.sites[site].kind {
        &SiteKind::Op(op) => graph.apply(
            key,
            op,
            [0, 1, 2].map(|i| operands.get(i).copied().unwrap_or(Scalar::ZERO)),
        ),
        &SiteKind::Fold(op) => graph.fold(key, op, operands),
        SiteKind::Call(formula) => graph.call(key, &formula.clone(), operands),
        _ => unreachable!("a template has nodes of its own for the other sites"),
    }
}

/// By node: the weights of a dot product, and its fields.
type InPlace<'a> = FxHashMap<usize, (&'a [TemplateOperand], Vec<Cow<'a, Column>>)>;

impl<'a> Batch<'a> {
    fn value(&self, part: TemplateOperand, row: usize) -> Scalar {
        match part {
            TemplateOperand::Shared(scalar) => scalar,
            TemplateOperand::Node(node) => self.values[node][row],
        }
    }

    fn row(&self, parts: &[TemplateOperand], row: usize) -> Vec<Scalar> {
        parts.iter().map(|&part| self.value(part, row)).collect()
    }

    fn sides(&self, node: usize) -> Option<&'a [Vec<TemplateOperand>; 2]> {
        if let TemplateNode::Dot(sides) = &self.template.nodes[node] {
            Some(sides)
        } else {
            None
        }
    }

    /// The dot products of shared weights that are better off as routines.
    /// First *layers*, which have their operands in common, by their first
    /// unit; then those that read their fields in place.
    fn products(&self) -> (FxHashMap<usize, Vec<usize>>, InPlace<'a>) {
        let mut alike =
            FxHashMap::<&[TemplateOperand], Vec<(usize, &[TemplateOperand])>>::default();
        for node in 0..self.values.len() {
            if let Some([weights, operands]) = self.sides(node)
                && weights
                    .iter()
                    .all(|part| matches!(part, TemplateOperand::Shared(_)))
            {
                alike.entry(operands).or_default().push((node, weights));
            }
        }
        let mut layers = FxHashMap::default();
        let mut in_place = InPlace::default();
        for (operands, units) in alike {
            let field = |&part: &TemplateOperand| match part {
                TemplateOperand::Shared(scalar) => scalar
                    .number()
                    .map(|_| Cow::Owned(Column::Uniform { scalar, len: 1 })),
                TemplateOperand::Node(_) => self.template.field(part).map(Cow::Borrowed),
            };
            let fields: Option<Vec<_>> = operands.iter().map(field).collect();
            if let Some(fields) =
                fields.filter(|fields| fields.len() > MAX_COPIED && units.len() < MIN_LAYER)
            {
                in_place.extend(
                    units
                        .into_iter()
                        .map(|(node, weights)| (node, (weights, fields.clone()))),
                );
            } else if operands.len() > MAX_WIDTH || operands.len().min(units.len()) >= MIN_LAYER {
                layers.insert(units[0].0, units.iter().map(|&(node, _)| node).collect());
            }
        }
        (layers, in_place)
    }

    /// The batch's rows are the columns of the product, so that the values of a
    /// unit lie together.
    fn add_layer(&mut self, graph: &mut Graph, key: Key, units: &[usize]) {
        let sides: Vec<_> = units.iter().filter_map(|&unit| self.sides(unit)).collect();
        let weights: Vec<_> = sides
            .iter()
            .flat_map(|[weights, _]| self.row(weights, 0))
            .collect();
        let parts = &sides[0][1];
        let batch = &*self;
        let operands = parts
            .iter()
            .flat_map(|&part| (0..batch.count).map(move |row| batch.value(part, row)));
        let product = Operation::Dense(Dense::Matmul {
            rows: units.len(),
            inner: parts.len(),
            cols: self.count,
        });
        let results = whole(
            graph,
            key,
            product,
            [&weights, &operands.collect::<Vec<_>>()],
        );
        for (&unit, values) in units.iter().zip(results.chunks(self.count)) {
            self.values[unit] = values.into();
        }
    }

    fn add_node(&self, graph: &mut Graph, key: Key, node: &TemplateNode) -> Vec<Scalar> {
        let rows = 0..self.count;
        match node {
            TemplateNode::Field(_) => unreachable!("fields are inputs"),
            TemplateNode::Take { table, offsets } => {
                let columns = vec![
                    table.clone(),
                    rows.map(|row| self.value(*offsets, row)).collect(),
                ];
                let mut site = Site::new(SiteKind::Take, 0);
                site.rows = self.count;
                site.columns = columns;
                let id = graph.sites.push(site);
                Column::whole(id, self.count).iter().collect()
            }
            TemplateNode::Dot([left, right]) => rows
                .map(|row| graph.dot(key, &self.row(left, row), &self.row(right, row)))
                .collect(),
            TemplateNode::Row { site, operands } => rows
                .map(|row| repeat(graph, key, *site, &self.row(operands, row)))
                .collect(),
        }
    }
}
