//! The passes from a term graph to machine code, in order.

use std::fmt::{Display, Write};

use ergode_jit::Isa;

use crate::emit::{Lanes, emit};
use crate::executable::Executable;
use crate::fault::Outcome;
use crate::graph::Graph;
use crate::plan::{Goal, plan};
use crate::rewrite::{
    Blocks, By, Stratum, collapse_normals, hold_all_but, spread_terms, subsample, weigh_blocks,
    weigh_hessian,
};

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Seeds the random draws of transformed data.
    pub seed: u64,
    pub isa: Isa,
    /// Whether to verify the result of every pass, and to panic if the compiler
    /// has broken it. The interpreter's loops are then compiled at once, too. It
    /// is slow, and meant for tests.
    pub verify: bool,
}

/// What is made of a graph's log density.
#[derive(Clone, Copy)]
pub enum Variant {
    Exact,
    /// The same, at a point in each vector lane.
    Points,
    /// An estimate from about so many rows of data.
    Minibatch(usize),
    /// Its Hessian, or its third derivatives.
    Curvature(By),
    /// The same for a Hessian by its first inputs that is block-diagonal.
    Blocks(Blocks, By),
}

pub struct Passes {
    options: Options,
    /// If there is one, the result of each pass is printed to it.
    pub listing: Option<String>,
}

impl Passes {
    pub fn new(options: Options) -> Passes {
        Passes {
            options,
            listing: None,
        }
    }

    /// Runs every pass. The strata are those of a minibatch.
    pub fn run(
        &mut self,
        mut graph: Graph,
        goal: Goal<'_>,
        variant: Variant,
    ) -> Outcome<(Executable, Vec<Stratum>)> {
        let isa = self.options.isa;
        let dimension = graph.inputs();
        let mut strata = Vec::new();
        self.inspect("trace", &graph, Graph::verify);

        spread_terms(&mut graph);
        self.inspect("spread_terms", &graph, Graph::verify);

        if let Variant::Minibatch(size) = variant {
            strata = subsample(&mut graph, size)?;
            self.inspect("subsample", &graph, Graph::verify);
        } else if let Variant::Blocks(blocks, by) = variant {
            // Collapsing normal terms would mix the blocks.
            weigh_blocks(&mut graph, blocks, by)?;
            spread_terms(&mut graph);
            hold_all_but(&mut graph, by, dimension);
            self.inspect("weigh_blocks", &graph, Graph::verify);
        } else {
            collapse_normals(&mut graph);
            self.inspect("collapse_normals", &graph, Graph::verify);
        }
        graph.stop_merging();

        if let Variant::Curvature(by) = variant {
            weigh_hessian(&mut graph)?;
            spread_terms(&mut graph);
            collapse_normals(&mut graph);
            graph.stop_merging();
            hold_all_but(&mut graph, by, dimension);
            self.inspect("weigh_hessian", &graph, Graph::verify);
        }

        let lanes = match variant {
            Variant::Points => Lanes::Points,
            _ => Lanes::Rows,
        };
        let plan = plan(&graph, goal, lanes.rows(isa));
        drop(graph);
        self.inspect("plan", &plan, |plan| plan.verify());

        Ok((emit(plan, isa, lanes)?, strata))
    }

    fn inspect<T: Display>(
        &mut self,
        pass: &str,
        result: &T,
        verify: fn(&T) -> Result<(), String>,
    ) {
        if let Some(listing) = &mut self.listing {
            writeln!(listing, "after {pass}:\n{result}").expect("a string takes any text");
        }
        if self.options.verify
            && let Err(broken) = verify(result)
        {
            panic!("after {pass}: {broken}\n{result}");
        }
    }
}
