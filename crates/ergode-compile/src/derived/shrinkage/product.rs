//! Finds a matrix of data times coefficients that are normal about zero.

use ergode_lang::Family;
use rustc_hash::FxHashMap;

use super::{FEWEST_SCALES, refusal};
use crate::fault::Outcome;
use crate::graph::{Graph, Site, SiteKind};
use crate::scalar::{FormulaName, Op};
use crate::value::{Scalar, SiteId, Symbol};

/// The most multiplications between a coefficient and its variate.
const MOST_FACTORS: usize = 8;
/// The matrix is kept whole, so it may have only this many entries for each
/// that the program multiplies by.
const MOST_PADDING: usize = 2;

pub struct Product {
    pub predictors: Vec<Scalar>,
    pub coefficients: Vec<Coefficient>,
    /// Column by column.
    pub design: Vec<f64>,
}

/// A product of a normal variate and of other factors, if any.
pub struct Coefficient {
    pub value: Scalar,
    /// The coordinate of the variate.
    pub variate: usize,
    pub factors: Vec<Scalar>,
    pub prior: NormalPrior,
}

#[derive(Clone, Copy)]
pub struct NormalPrior {
    pub term: Scalar,
    pub deviation: Scalar,
}

impl Product {
    /// The largest product of the graph, if it has this form.
    pub fn find(graph: &Graph) -> Outcome<Product> {
        let sized = |(id, site)| Some((entries(site)?, id));
        let (entries, id) = (graph.sites.iter().filter_map(sized))
            .max()
            .ok_or_else(|| refusal("no matrix of data multiplies a long vector"))?;
        let site = &graph.sites[id];
        let priors = normal_priors(graph);
        let mut columns = FxHashMap::default();
        let mut coefficients = Vec::new();
        let mut design = Vec::new();
        for row in 0..site.rows {
            for (value, entry) in row_parts(site, row)? {
                let column = *columns.entry(value).or_insert(coefficients.len());
                if column == coefficients.len() {
                    coefficients.push(Coefficient::find(graph, value, &priors)?);
                    if coefficients.len() * site.rows > MOST_PADDING * entries {
                        return Err(refusal("the matrix is sparse"));
                    }
                    design.resize(coefficients.len() * site.rows, 0.0);
                }
                design[column * site.rows + row] += entry;
            }
        }
        if coefficients.len() < FEWEST_SCALES {
            return Err(refusal("there are few coefficients"));
        }
        Ok(Product {
            predictors: (0..site.rows)
                .map(|row| Symbol::new(id, row).into())
                .collect(),
            coefficients,
            design,
        })
    }
}

/// How many products a site adds up, if all its rows are dot products.
fn entries(site: &Site) -> Option<usize> {
    (0..site.rows)
        .map(|row| Some(site.sides(row)?[0].len))
        .sum()
}

/// The symbols that a dot product combines, each with its factor.
fn row_parts(site: &Site, row: usize) -> Outcome<Vec<(Scalar, f64)>> {
    let sides = site.sides(row).expect("its entries were counted");
    let part = |at| {
        let [a, b] = sides.map(|side| site.element(side, at));
        match (a.number(), b.number()) {
            (Some(entry), None) if entry.is_finite() => Ok((b, entry)),
            (None, Some(entry)) if entry.is_finite() => Ok((a, entry)),
            _ => Err(refusal("the largest product is not of data and parameters")),
        }
    };
    (0..sides[0].len).map(part).collect()
}

/// By variate: a normal density about zero that always counts, and counts once.
fn normal_priors(graph: &Graph) -> FxHashMap<Scalar, NormalPrior> {
    let mut priors = FxHashMap::default();
    for (id, site) in graph.sites.iter() {
        let SiteKind::Call(formula) = &site.kind else {
            continue;
        };
        for row in site.weighted_rows().filter(|&row| site.weights[row] == 1.0) {
            let (variate, deviation) = match (&formula.name, &site.operands(row)[..]) {
                (FormulaName::Density(Family::StdNormal), &[variate, Scalar::ONE]) => {
                    (variate, Scalar::ONE)
                }
                (
                    FormulaName::Density(Family::Normal),
                    &[variate, Scalar::ZERO, deviation, Scalar::ONE],
                ) => (variate, deviation),
                _ => continue,
            };
            let term = Symbol::new(id, row).into();
            priors.insert(variate, NormalPrior { term, deviation });
        }
    }
    priors
}

impl Coefficient {
    fn find(
        graph: &Graph,
        value: Scalar,
        priors: &FxHashMap<Scalar, NormalPrior>,
    ) -> Outcome<Coefficient> {
        let mut pending = vec![(value, Vec::new())];
        while let Some((scalar, factors)) = pending.pop() {
            let Some(Symbol { site, row }) = scalar.symbol() else {
                continue;
            };
            if let Some(&prior) = priors.get(&scalar).filter(|_| site == SiteId::INPUTS) {
                return Ok(Coefficient {
                    value,
                    variate: row as usize,
                    factors,
                    prior,
                });
            }
            let site = &graph.sites[site];
            let orders: &[[usize; 2]] = match site.kind {
                _ if factors.len() == MOST_FACTORS => &[],
                SiteKind::Op(Op::Multiply) => &[[1, 0], [0, 1]],
                SiteKind::Op(Op::Divide) => &[[0, 1]],
                _ => &[],
            };
            for order in orders {
                let [inner, factor] = order.map(|column| site.columns[column].get(row as usize));
                pending.push((inner, [&factors[..], &[factor]].concat()));
            }
        }
        Err(refusal("a coefficient is not normal about zero"))
    }
}
