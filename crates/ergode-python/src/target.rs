//! A target made of a user's functions.

use std::sync::Arc;

use ergode::gibbs::Integer;
use ergode::{Curvature, Density, Minibatch, Target, TargetError, Variable};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::callback::{Callback, split};
use crate::convert::{array, fill};

/// What `ergode.Target` hands over. It has a log density, alone or with its
/// gradient.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Functions {
    dimension: usize,
    log_density: Option<Callback>,
    gradient: Option<Callback>,
    value_and_gradient: Option<Callback>,
    constrain: Option<Callback>,
    pub layout: Layout,
    integers: Vec<(usize, [i32; 2])>,
    cost: Option<f64>,
    /// The number of rows, and the function of a point and some of them.
    minibatch: Option<(usize, Py<PyAny>)>,
    /// Whether it is a metric rather than the Hessian, the matrix, and its
    /// derivatives.
    curvature: Option<(bool, Callback, Callback)>,
}

/// Named arrays, which Python writes last index fastest, and a draw has first
/// index fastest.
#[derive(FromPyObject)]
pub struct Layout(Vec<(String, Vec<usize>, bool)>, Vec<usize>);

impl Layout {
    pub fn variables(&self) -> Vec<Variable> {
        self.0
            .iter()
            .cloned()
            .map(|(name, dims, derived)| Variable {
                name,
                dims,
                derived,
                integer: false,
            })
            .collect()
    }

    pub fn width(&self) -> usize {
        self.1.len()
    }

    pub fn arrange(&self, values: &[f64], row: &mut [f64]) {
        for (cell, &position) in row.iter_mut().zip(&self.1) {
            *cell = values[position];
        }
    }
}

pub struct FunctionTarget {
    pub functions: Arc<Functions>,
    /// Maps a random starting point to the one to use.
    pub start: Option<Py<PyAny>>,
}

impl Target for FunctionTarget {
    fn dimension(&self) -> usize {
        self.functions.dimension
    }

    fn density(&self) -> impl Density {
        let values = vec![0.0; self.functions.layout.width()];
        Caller {
            functions: &self.functions,
            values,
            differentiated: Vec::new(),
            derivatives: Vec::new(),
        }
    }

    fn variables(&self) -> Vec<Variable> {
        self.functions.layout.variables()
    }

    fn integers(&self) -> Vec<Integer> {
        self.functions
            .integers
            .iter()
            .map(|&(coordinate, bounds)| Integer { coordinate, bounds })
            .collect()
    }

    fn initialise(&self, point: &mut [f64]) -> Result<(), TargetError> {
        let Some(start) = &self.start else {
            return Ok(());
        };
        Ok(Python::attach(|py| {
            fill(
                &start.bind(py).call1((array(py, point),))?,
                point,
                "a starting point",
            )
        })?)
    }

    fn explain(&self, point: &[f64]) -> Option<TargetError> {
        let value = self.density().log_density(point).ok()?;
        let shown = &point[..point.len().min(8)];
        let fault = if value.is_finite() {
            ", but its gradient is not finite"
        } else {
            ""
        };
        let more = if shown.len() < point.len() { "..." } else { "" };
        Some(format!("the log density at {shown:.3?}{more} is {value}{fault}").into())
    }

    fn cost(&self) -> f64 {
        // A call of Python and a few of NumPy.
        const INTERPRETED: f64 = 5000.0;
        let is_compiled = [
            &self.functions.value_and_gradient,
            &self.functions.log_density,
        ]
        .iter()
        .any(|function| matches!(function, Some(Callback::Compiled(..))));
        let overhead = if is_compiled { 0.0 } else { INTERPRETED };
        self.functions
            .cost
            .unwrap_or(overhead + ergode_sample::typical_cost(self.dimension()))
    }
}

struct Caller<'a> {
    functions: &'a Functions,
    values: Vec<f64>,
    /// The derivatives of the matrix at one point, which an implicit step
    /// contracts many times.
    differentiated: Vec<f64>,
    derivatives: Vec<f64>,
}

impl Density for Caller<'_> {
    #[inline]
    fn log_density_gradient(
        &mut self,
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        Ok(match self.functions {
            Functions {
                value_and_gradient: Some(both),
                ..
            } => both.value_and_gradient(point, gradient)?,
            Functions {
                log_density: Some(value),
                gradient: Some(slopes),
                ..
            } => {
                let value = value.value(point)?;
                if value.is_finite() {
                    slopes.values(point, gradient, "the gradient")?;
                }
                value
            }
            _ => Err("the target has no gradient")?,
        })
    }

    #[inline]
    fn log_density(&mut self, point: &[f64]) -> Result<f64, TargetError> {
        match &self.functions.log_density {
            Some(function) => Ok(function.value(point)?),
            None => self.log_density_gradient(point, &mut vec![0.0; point.len()]),
        }
    }

    fn has_gradient(&self) -> bool {
        self.functions.gradient.is_some() || self.functions.value_and_gradient.is_some()
    }

    fn minibatch(&mut self, _: usize) -> Result<&mut dyn Minibatch, TargetError> {
        self.functions
            .minibatch
            .as_ref()
            .ok_or("give the target `minibatch` and `rows`")?;
        Ok(self)
    }

    fn curvature(&mut self) -> Result<&mut dyn Curvature, TargetError> {
        self.functions
            .curvature
            .as_ref()
            .ok_or("the target has no `hessian` or `metric`")?;
        Ok(self)
    }

    fn write_draw(
        &mut self,
        point: &[f64],
        _: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        let Functions {
            constrain, layout, ..
        } = self.functions;
        if let Some(constrain) = constrain {
            constrain.values(point, &mut self.values, "constrain's result")?;
        }
        layout.arrange(
            if constrain.is_some() {
                &self.values
            } else {
                point
            },
            row,
        );
        Ok(None)
    }
}

impl Minibatch for Caller<'_> {
    fn rows(&self) -> usize {
        self.functions
            .minibatch
            .as_ref()
            .map_or(0, |(rows, _)| *rows)
    }

    fn estimate(
        &mut self,
        rows: &[usize],
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        let (_, function) = self
            .functions
            .minibatch
            .as_ref()
            .expect("`minibatch` found one");
        Ok(Python::attach(|py| {
            let rows = PyArray1::from_iter(py, rows.iter().map(|&row| row as i64));
            split(
                &function.bind(py).call1((array(py, point), rows))?,
                gradient,
                "minibatch's result",
            )
        })?)
    }
}

impl Functions {
    fn curvature(&self) -> &(bool, Callback, Callback) {
        self.curvature
            .as_ref()
            .expect("`Density::curvature` found one")
    }
}

impl Curvature for Caller<'_> {
    fn is_metric(&self) -> bool {
        self.functions.curvature().0
    }

    fn matrix(&mut self, point: &[f64], matrix: &mut [f64]) -> Result<(), TargetError> {
        let what = if self.is_metric() {
            "the metric"
        } else {
            "the Hessian"
        };
        Ok(self.functions.curvature().1.values(point, matrix, what)?)
    }

    fn contract(
        &mut self,
        point: &[f64],
        weights: &[f64],
        gradient: &mut [f64],
    ) -> Result<(), TargetError> {
        if self.differentiated != point {
            self.derivatives.resize(point.len().pow(3), 0.0);
            self.functions.curvature().2.values(
                point,
                &mut self.derivatives,
                "the matrix's derivative",
            )?;
            point.clone_into(&mut self.differentiated);
        }
        gradient.fill(0.0);
        for (slopes, weight) in self.derivatives.chunks_exact(point.len()).zip(weights) {
            for (total, slope) in gradient.iter_mut().zip(slopes) {
                *total += weight * slope;
            }
        }
        Ok(())
    }
}
