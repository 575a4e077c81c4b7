//! The factors that a target offers.

use ergode::factors::{Argument, Degree, Element, Factor, FactorFamily, Place, Role};
use ergode::{Data, Density, Model, Target};

const SOURCE: &str = "data { vector[3] y; }
parameters { real mu; real<lower=0> sigma; }
model {
  target += -0.5 * square(mu);
  sigma ~ exponential(1);
  target += normal_lpdf(y | mu, sigma);
}";

fn scalar(element: Element) -> Argument {
    Argument {
        dims: Vec::new(),
        elements: vec![element],
    }
}

#[test]
fn a_program_offers_its_factors() {
    let data = Data::from_json(br#"{"y": [2, 1, 2]}"#).unwrap();
    let model = Model::from_source(SOURCE, data, 0).unwrap();
    let factors = model.factors().unwrap();
    let kind = |index| {
        let factor = factors.factor(index);
        (factor.role, factor.family, factor.place.line)
    };
    assert_eq!(factors.count(), 6);
    assert_eq!(kind(0).0, Role::Jacobian);
    assert_eq!(
        kind(1),
        (Role::Unknown, FactorFamily::Unnamed(Degree::Quadratic), 4)
    );
    assert_eq!(
        kind(2),
        (Role::Prior, FactorFamily::Named("exponential"), 5)
    );
    let repeated = Factor {
        family: FactorFamily::Normal,
        role: Role::Observation,
        variate: Some(scalar(Element::Number(2.0))),
        arguments: vec![scalar(Element::Parameter(0)), scalar(Element::Parameter(1))],
        weight: 1.0,
        is_conditional: false,
        place: Place {
            file: "model.stan".to_owned(),
            line: 6,
            text: "normal_lpdf(y | mu, sigma)".to_owned(),
        },
        row: 2,
    };
    assert_eq!(factors.factor(5), repeated);
    assert_eq!(factors.coordinates(2), [1]);

    let point = [0.3, -0.2];
    let total: f64 = factors.values(&point).iter().sum();
    let log_density = model.density().log_density(&point).unwrap();
    assert!((total - log_density).abs() < 1e-12);
}

#[test]
fn a_function_has_none() {
    struct Flat;

    impl Target for Flat {
        fn dimension(&self) -> usize {
            1
        }

        fn density(&self) -> impl Density {
            ergode::NoGradient(|_: &[f64]| 0.0)
        }
    }

    assert!(Flat.factors().is_err());
}
