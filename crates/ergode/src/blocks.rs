//! A model's values block by block, for callers that run their own sampler.

use ergode_compile::DeclaredAs;
use ergode_draws::element_names;

use crate::{Error, Model, Variable};

impl Model {
    /// The columns of a draw: the parameters', the transformed parameters', and the
    /// generated quantities'.
    pub fn columns_by_block(&self) -> [Vec<String>; 3] {
        use DeclaredAs::{Generated, Parameter, Transformed};
        [Parameter, Transformed, Generated].map(|block| {
            let variables = self.compiled().variables().iter();
            let own = variables.filter(|variable| variable.declared_as == block);
            own.flat_map(|it| element_names(&it.name, &it.dims))
                .collect()
        })
    }

    /// The values of the parameters alone at an unconstrained point.
    pub fn constrain(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        let values = self.compiled().constrain(point);
        values.map_err(|error| Error::Data(error.into()))
    }

    /// Fails if a check or a `reject` stops the program at this point. A density of
    /// zero is no failure.
    pub fn check_point(&self, point: &[f64]) -> Result<(), Error> {
        let outcome = self.compiled().check_point(point);
        outcome.map_err(|error| Error::Data(error.into()))
    }

    /// The same model, whose draws end with the transformed parameters.
    pub fn without_generated_quantities(&self) -> Result<Model, Error> {
        self.revised(ergode_lang::Program {
            generated_quantities: Default::default(),
            ..self.compiled().program().clone()
        })
    }

    /// The parameters as a point has them. One that has fewer free values than
    /// elements, such as a simplex, is a vector of those.
    pub(crate) fn free_variables(&self) -> Vec<Vec<Variable>> {
        let parameters = self.parameters();
        let parts = |(name, free): (&str, usize)| {
            let parts = parameters.iter().filter(|part| part.stem() == name);
            match parts.clone().map(Variable::size).sum::<usize>() == free {
                true => parts.cloned().collect(),
                false => vec![Variable::new(name, &[free])],
            }
        };
        self.compiled().free_lengths().map(parts).collect()
    }

    /// The name of each coordinate of a point, as Stan CSV spells names.
    pub fn coordinate_names(&self) -> Vec<String> {
        // A point has an array's elements one after another, while a draw has the
        // first index running fastest.
        let coordinates = self.untransformed().map(|(_, coordinates)| coordinates);
        let [columns, ..] = self.columns_by_block();
        let places = columns.iter().zip(coordinates.unwrap_or_default());
        let places = std::collections::HashMap::<_, _>::from_iter(places);
        let names = |parts: Vec<Variable>| {
            let names = parts
                .iter()
                .flat_map(|it| element_names(&it.name, &it.dims));
            let mut names = Vec::from_iter(names);
            names.sort_by_cached_key(|name| places.get(name));
            names
        };
        self.free_variables().into_iter().flat_map(names).collect()
    }
}
