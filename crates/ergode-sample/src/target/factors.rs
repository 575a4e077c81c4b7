//! A log density as a sum of factors, for a target that knows its own terms.

/// A target's terms, from [`Target::factors`](super::Target::factors). Their
/// sum is its log density, up to a constant.
///
/// There may be one for each row of the data, so each is put together only when
/// it is asked for.
pub trait Factors {
    /// How many there are.
    fn count(&self) -> usize;

    /// # Panics
    /// Unless `index` is below the count.
    fn factor(&self, index: usize) -> Factor;

    /// The coordinates of a point that a factor depends on, in rising order.
    fn coordinates(&self, index: usize) -> Vec<usize>;

    /// What each factor adds to the log density, at a point where that is
    /// finite. It may be slow.
    fn values(&self, point: &[f64]) -> Vec<f64>;
}

/// The density of one variate, or one term that is no density.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    pub family: FactorFamily,
    pub role: Role,
    /// `None` unless it is a density.
    pub variate: Option<Argument>,
    /// The arguments after the variate.
    pub arguments: Vec<Argument>,
    /// What it is multiplied by.
    pub weight: f64,
    /// Whether it counts only at some points.
    pub is_conditional: bool,
    pub place: Place,
    /// Which of the variates or terms at that place it is, from 0. Equal ones
    /// have a row each. The cases of an integer parameter share one.
    pub row: usize,
}

/// The families whose form a sampler can use have cases of their own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FactorFamily {
    /// It takes a mean and a standard deviation.
    Normal,
    StandardNormal,
    /// It takes a mean and a matrix.
    MultiNormal(Spread),
    /// Another well-known family, by its name.
    Named(&'static str),
    /// A density that the target defines for itself, by its name.
    Custom(String),
    /// What a truncation adds to the density at the same place.
    Truncation,
    /// Any other term, by its degree as a polynomial in the parameters.
    Unnamed(Degree),
}

/// What the matrix of a multivariate normal is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    Covariance,
    /// The lower triangular factor of the covariance.
    Cholesky,
    Precision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Degree {
    Constant,
    Linear,
    Quadratic,
    /// Any other function, whether or not it is a polynomial.
    Higher,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its variate is data. So are those of all the densities inside an unnamed
    /// term that has this role, such as a mixture.
    Observation,
    /// Its variate is made of parameters, or all of theirs are.
    Prior,
    /// It accounts for a change of variables.
    Jacobian,
    /// An unnamed term with no density inside it, or with both kinds.
    Unknown,
}

/// A variate, or another argument of a density.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// Empty for a scalar.
    pub dims: Vec<usize>,
    /// With the last index fastest.
    pub elements: Vec<Element>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    Number(f64),
    /// An element of a parameter, by its place in the row that
    /// [`Density::write_draw`](super::Density::write_draw) fills.
    Parameter(usize),
    /// Any other function of the parameters.
    Derived,
}

/// Where a factor is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// The call of its density, or else the statement that adds it.
    pub text: String,
}
