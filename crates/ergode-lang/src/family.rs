//! The library's families of distributions.
//!
//! `build.rs` finds them, so a new `_lpdf` or `_lpmf` in the library is a new
//! case of [`Family`].

macro_rules! families {
    ($($case:ident = $name:literal,)*) => {
        /// A family of distributions that the library defines.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Family {
            $($case,)*
        }

        impl Family {
            /// As it is written after `~`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Family::$case => $name,)*
                }
            }

            fn named(name: &str) -> Option<Family> {
                match name {
                    $($name => Some(Family::$case),)*
                    _ => None,
                }
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/families.rs"));

impl Family {
    /// The family of one of the library's `_lpdf` and `_lpmf` functions.
    pub(crate) fn of_density(function: &str) -> Option<Family> {
        let (name, _suffix) = function.rsplit_once('_')?;
        Family::named(name)
    }

    /// The rank that each argument has for a single variate, in a family whose
    /// density takes many variates at once so that they can share work. An
    /// argument of higher rank has a part for each variate.
    ///
    /// The other densities are written for one variate, and
    /// [lifted](crate::Lift).
    pub fn ranks_for_one_variate(self) -> Option<&'static [usize]> {
        use Family::*;
        Some(match self {
            Categorical | CategoricalLogit => &[0, 1],
            OrderedLogistic | OrderedProbit => &[0, 0, 1],
            MultiNormal | MultiNormalCholesky | MultiNormalPrec => &[1, 1, 2],
            MultiStudentT | MultiStudentTCholesky => &[1, 0, 1, 2],
            BernoulliLogitGlm | PoissonLogGlm => &[0, 1, 0, 1],
            NormalIdGlm | NegBinomial2LogGlm => &[0, 1, 0, 1, 0],
            BinomialLogitGlm => &[0, 0, 1, 0, 1],
            OrderedLogisticGlm => &[0, 1, 1, 1],
            CategoricalLogitGlm => &[0, 1, 1, 2],
            _ => return None,
        })
    }
}
