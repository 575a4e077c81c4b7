use rand_distr::StandardNormal;

use super::*;
use crate::map::{Map, Warp, Whitening};
use crate::settings::Settings;
use crate::target::{Density, Target};

/// Normals with weights 0.3 and 0.7, means -1 and 1.5, and standard deviations
/// 0.5 and 1, in both coordinates.
struct Overlapping;
const MODES: [[f64; 3]; 2] = [[0.3, -1.0, 0.5], [0.7, 1.5, 1.0]];
impl Target for Overlapping {
    fn dimension(&self) -> usize {
        2
    }

    fn density(&self) -> impl Density {
        |x: &[f64], gradient: &mut [f64]| {
            let parts = MODES.map(|[weight, mean, sd]| {
                weight / (sd * sd)
                    * (-0.5 * x.iter().map(|x| ((x - mean) / sd).powi(2)).sum::<f64>()).exp()
            });
            let total = parts[0] + parts[1];
            for (slope, x) in gradient.iter_mut().zip(x) {
                *slope = MODES
                    .iter()
                    .zip(parts)
                    .map(|([_, mean, sd], part)| part / total * (mean - x) / (sd * sd))
                    .sum();
            }
            total.ln()
        }
    }
}

/// Maps and weights that are far from right, and modes that overlap, must leave
/// exact draws exact.
#[test]
fn a_cycle_is_invariant() {
    let stop = false.into();
    let mut random = Random::new(1, 0);
    let probe = &mut Probe::new(&Overlapping, &stop);
    let mut component = |weight: f64, centre: f64, scale: f64| {
        let mut map = Map {
            centre: Some(vec![centre; 2]),
            ..Whitening::diagonal(&[scale; 2]).into()
        };
        map.untangling.warps.push(Warp::new(0, centre, scale, 0.4));
        let transport = Transport::new(map, [&[centre; 2][..]].into_iter());
        // The kernels differ in how far they move, so choosing between them by
        // the point would bias the draws.
        let settings = Settings {
            seed: 1,
            max_depth: if scale < 1.0 { 1 } else { 5 },
            ..Settings::default()
        };
        let mut kernel = LocalKernel::keeping(&settings, &[centre; 2], &transport, probe).unwrap();
        kernel.draw(probe).unwrap();
        Component {
            transport,
            kernel,
            log_weight: weight.ln(),
        }
    };
    let components = vec![component(0.6, -0.5, 0.7), component(0.4, 1.0, 1.4)];
    let mut mixture = Mixture::new(
        components,
        vec![1],
        &Visit {
            point: vec![0.0; 2],
            log_density: 0.0,
        },
        random.branch(),
    );

    const CYCLES: u32 = 100_000;
    let mut moments = crate::math::moments::Moments::new(2);
    for _ in 0..CYCLES {
        let [_, mean, sd] = MODES[usize::from(random.random::<f64>() > MODES[0][0])];
        let point = [(); 2].map(|()| mean + sd * random.sample::<f64, _>(StandardNormal));
        mixture.state = Located::new(
            &point,
            probe.height(&point).unwrap(),
            &mut mixture.components,
        );
        mixture.in_place = None;
        mixture.cycle(probe).unwrap();
        moments.push(&[mixture.position()[0], mixture.position()[1].powi(2)]);
    }
    assert!(
        mixture
            .entries
            .iter()
            .all(|&entries| entries > u64::from(CYCLES) / 20)
    );
    for (i, exact) in [0.75, 2.65].into_iter().enumerate() {
        let error = moments.deviations()[i] / f64::from(CYCLES).sqrt();
        assert!(
            (moments.means[i] - exact).abs() < 4.0 * error,
            "{} ± {error} is not {exact}",
            moments.means[i]
        );
    }
}
