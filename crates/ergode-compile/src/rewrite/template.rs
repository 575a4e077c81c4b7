//! The work of one row of a term, with a gap wherever the rows differ.
//!
//! It is found by following the term's columns back through the graph. A column
//! of numbers becomes a *field*. One that picks among a few shared values, such
//! as group effects, becomes a look-up by a field. Any other is the site that
//! it refers to, with columns of its own. Where the rows turn out to take
//! different paths, they are split, and each part gets a template.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::entity::Entity;
use crate::graph::Stretch;
use crate::graph::{Column, Cycles, Graph, SiteKind};
use crate::value::{Scalar, SiteId};

/// The most templates for one term, and the most operations in one.
const MAX_SHAPES: usize = 64;
const MAX_NODES: usize = 20_000;
/// A table this long costs a step little, whatever the dimension.
const SHORT_TABLE: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TemplateOperand {
    /// The same in every row.
    Shared(Scalar),
    Node(usize),
}

/// Each comes after its operands.
pub(super) enum TemplateNode {
    Field(Rc<Column>),
    Take {
        table: Column,
        offsets: TemplateOperand,
    },
    /// The operation of a site.
    Row {
        site: SiteId,
        operands: Vec<TemplateOperand>,
    },
    /// If only one side is shared, it is the first.
    Dot([Vec<TemplateOperand>; 2]),
}

#[derive(Default)]
pub(super) struct Template {
    /// The rows of the term that it stands for.
    pub rows: Column,
    /// The last is the weighted term.
    pub nodes: Vec<TemplateNode>,
    /// Whether a field holds data, and not only an offset, or it reads a site
    /// that is as long as data are.
    pub has_data: bool,
    by_column: FxHashMap<Rc<Column>, TemplateOperand>,
    by_side: FxHashMap<(SiteId, Vec<Stretch>), Vec<TemplateOperand>>,
}

enum Stop {
    /// The rows need different templates, according to these labels.
    Split(Vec<usize>),
    TooLarge,
}

pub(super) struct Search<'a> {
    graph: &'a Graph,
    cycles: &'a Cycles,
    /// The rows of the whole term.
    rows: usize,
    /// Sites with no more rows than this are shared in any case.
    whole: usize,
    /// How many more elements may be looked at. Rows that depend on earlier
    /// ones would take their square.
    budget: usize,
    depth: usize,
    template: Template,
}

impl TemplateNode {
    pub fn operands(&self) -> impl Iterator<Item = TemplateOperand> {
        let lists: [&[TemplateOperand]; 2] = match self {
            TemplateNode::Field(_) => [&[], &[]],
            TemplateNode::Take { offsets, .. } => [std::slice::from_ref(offsets), &[]],
            TemplateNode::Row { operands, .. } => [operands, &[]],
            TemplateNode::Dot([left, right]) => [left, right],
        };
        lists.into_iter().flatten().copied()
    }
}

impl Template {
    pub fn field(&self, part: TemplateOperand) -> Option<&Column> {
        let TemplateOperand::Node(node) = part else {
            return None;
        };
        if let TemplateNode::Field(column) = &self.nodes[node] {
            Some(column)
        } else {
            None
        }
    }
}

impl<'a> Search<'a> {
    /// The templates for some rows of a term, unless there would be too many or
    /// too large.
    pub fn templates(graph: &'a Graph, cycles: &'a Cycles, rows: Column) -> Option<Vec<Template>> {
        // The transform of a simplex has no rows of its own to follow, but then
        // it costs no more than a step.
        [0, 2 * graph.inputs()]
            .into_iter()
            .find_map(|whole| Search::run(graph, cycles, rows.clone(), whole))
    }

    fn run(
        graph: &'a Graph,
        cycles: &'a Cycles,
        rows: Column,
        whole: usize,
    ) -> Option<Vec<Template>> {
        let id = rows.site()?;
        let weights = &graph.sites[id].weights;
        let size: usize = graph
            .sites
            .values()
            .flat_map(|site| &site.columns)
            .map(Column::len)
            .sum();
        let budget = 32 * size + 100_000;
        let template = Template::default();
        let mut search = Search {
            graph,
            cycles,
            rows: rows.len(),
            whole,
            budget,
            depth: 0,
            template,
        };
        let mut pending = vec![rows];
        let mut found = Vec::new();
        while let Some(rows) = pending.pop() {
            let outcome = search
                .part(rows.rows().map(|row| weights[row].into()).collect())
                .and_then(|weight| {
                    let term = search
                        .expand(id, &rows)
                        .and_then(|node| search.push(node))?;
                    search.push(TemplateNode::Dot([vec![weight], vec![term]]))
                });
            let template = std::mem::take(&mut search.template);
            match outcome {
                Ok(_) => found.push(Template { rows, ..template }),
                Err(Stop::TooLarge) => return None,
                Err(Stop::Split(labels)) => {
                    let mut parts = BTreeMap::<usize, Column>::new();
                    for (label, row) in labels.into_iter().zip(rows.iter()) {
                        parts.entry(label).or_default().push(row);
                    }
                    pending.extend(parts.into_values());
                }
            }
            if found.len() + pending.len() > MAX_SHAPES.min(3 + search.rows / 4) {
                return None;
            }
        }
        Some(found)
    }

    fn push(&mut self, node: TemplateNode) -> Result<TemplateOperand, Stop> {
        self.template.nodes.push(node);
        if self.template.nodes.len() > MAX_NODES {
            return Err(Stop::TooLarge);
        }
        Ok(TemplateOperand::Node(self.template.nodes.len() - 1))
    }

    /// Whether a step computes all of a site, and not just the rows that its
    /// batch needs.
    fn is_shared(&self, id: SiteId) -> bool {
        let site = &self.graph.sites[id];
        let dimension = self.graph.inputs();
        let is_short = site.rows <= dimension.max(SHORT_TABLE) || self.cycles.cycle[id].is_some();
        !(site.is_rowwise() || site.rows > 0 && site.sides(0).is_some())
            || site.rows <= self.whole
            || (is_short && 4 * site.rows <= self.rows)
    }

    fn part(&mut self, column: Column) -> Result<TemplateOperand, Stop> {
        let is_small = |id: SiteId| self.graph.sites[id].rows <= 2 * self.graph.inputs();
        if let Column::Uniform { scalar, .. } = column
            && column
                .site()
                .is_none_or(|id| is_small(id) || self.is_shared(id))
        {
            return Ok(TemplateOperand::Shared(scalar));
        }
        self.budget = self
            .budget
            .checked_sub(column.len())
            .filter(|_| self.depth < MAX_NODES)
            .ok_or(Stop::TooLarge)?;
        if let Some(&part) = self.template.by_column.get(&column) {
            return Ok(part);
        }
        self.depth += 1;
        let column = Rc::new(column);
        let node = match column.site() {
            Some(id) if self.is_shared(id) => {
                self.take(Column::whole(id, self.graph.sites[id].rows), column.rows())
            }
            Some(id) => self.expand(id, &column),
            None if column.is_data() => {
                self.template.has_data = true;
                Ok(TemplateNode::Field(column.clone()))
            }
            None => self.mixed(&column),
        };
        self.depth -= 1;
        let part = self.push(node?)?;
        self.template.by_column.insert(column, part);
        Ok(part)
    }

    fn take(
        &mut self,
        table: Column,
        offsets: impl Iterator<Item = usize>,
    ) -> Result<TemplateNode, Stop> {
        let has_data = self.template.has_data;
        let offsets = self.part(offsets.map(|offset| (offset as f64).into()).collect())?;
        self.template.has_data = has_data;
        Ok(TemplateNode::Take { table, offsets })
    }

    /// A column of several sites, or of numbers and symbols.
    fn mixed(&mut self, column: &Column) -> Result<TemplateNode, Stop> {
        const SHARED: usize = 0;
        const DATA: usize = usize::MAX;
        let numbers: FxHashSet<Scalar> =
            column.iter().filter(|scalar| !scalar.is_symbol()).collect();
        let label = |scalar: Scalar| match scalar.symbol() {
            None if numbers.len() > SHORT_TABLE => DATA,
            Some(symbol) if !self.is_shared(symbol.site) => symbol.site.index(),
            _ => SHARED,
        };
        alike(column.iter().map(label).collect())?;
        let mut table: Vec<Scalar> = column.iter().collect();
        table.sort_unstable();
        table.dedup();
        let offsets = column
            .iter()
            .map(|scalar| table.partition_point(|&earlier| earlier < scalar));
        self.take(table.iter().copied().collect(), offsets)
    }

    fn expand(&mut self, id: SiteId, rows: &Column) -> Result<TemplateNode, Stop> {
        let site = &self.graph.sites[id];
        self.template.has_data |= site.rows > 2 * self.graph.inputs();
        let mut sides = if site.is_rowwise() {
            let operands = site.columns.iter().map(|column| self.part(column.at(rows)));
            let mut operands = operands.collect::<Result<Vec<_>, _>>()?;
            if !matches!(site.kind, SiteKind::Dot) {
                return Ok(TemplateNode::Row { site: id, operands });
            }
            [operands.split_off(operands.len() / 2), operands]
        } else {
            let products: Option<Vec<[Stretch; 2]>> =
                rows.rows().map(|row| site.sides(row)).collect();
            let products = products.ok_or(Stop::TooLarge)?;
            alike(products.iter().map(|[left, _]| left.len).collect())?;
            let mut side =
                |side: usize| self.side(id, products.iter().map(|sides| sides[side]).collect());
            [side(0)?, side(1)?]
        };
        sides.sort_by_key(|side| {
            side.iter()
                .any(|part| matches!(part, TemplateOperand::Node(_)))
        });
        Ok(TemplateNode::Dot(sides))
    }

    /// One side of a long dot product. The units of a layer have one side in
    /// common, which is read once.
    fn side(&mut self, id: SiteId, stretches: Vec<Stretch>) -> Result<Vec<TemplateOperand>, Stop> {
        let site = &self.graph.sites[id];
        let key = (id, stretches);
        if let Some(parts) = self.template.by_side.get(&key) {
            return Ok(parts.clone());
        }
        let first = key.1[0];
        let len = key.1.len();
        let is_uniform = key.1.iter().all(|&stretch| stretch == first);
        let column = |index| match is_uniform {
            true => Column::Uniform {
                scalar: site.element(first, index),
                len,
            },
            false => key
                .1
                .iter()
                .map(|&stretch| site.element(stretch, index))
                .collect(),
        };
        let parts = (0..first.len)
            .map(|index| self.part(column(index)))
            .collect::<Result<Vec<_>, _>>()?;
        if !is_uniform {
            self.template.by_side.insert(key, parts.clone());
        }
        Ok(parts)
    }
}

fn alike(labels: Vec<usize>) -> Result<(), Stop> {
    if labels.iter().all(|&label| label == labels[0]) {
        Ok(())
    } else {
        Err(Stop::Split(labels))
    }
}
