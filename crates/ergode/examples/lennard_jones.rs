//! The lowest energy of 13 Lennard-Jones atoms, by simulated annealing. They
//! form an icosahedron.
//!
//! `cargo run --release --example lennard_jones`

use ergode::Variable;
use ergode::compose::{
    Annealing, Context, Kernel, Proposal, Rng, System, anneal, local_metropolis,
};

const ATOMS: usize = 13;
/// The least energy known, in units of a pair's well depth.
const KNOWN_MINIMUM: f64 = -44.326801;
/// Half the side of the box, which keeps hot atoms from flying off.
const WALL: f64 = 1.6;

type Atom = [f64; 3];
type Atoms = [Atom; ATOMS];

struct Cluster;

/// The energy between one atom, were it at `place`, and all the others.
fn energy_of(atoms: &Atoms, atom: usize, place: &Atom) -> f64 {
    let pair = |[x, y, z]: &Atom| {
        let attraction =
            ((x - place[0]).powi(2) + (y - place[1]).powi(2) + (z - place[2]).powi(2)).powi(-3);
        4.0 * attraction * (attraction - 1.0)
    };
    atoms[..atom]
        .iter()
        .chain(&atoms[atom + 1..])
        .map(pair)
        .sum()
}

fn log_wall(atom: &Atom) -> f64 {
    if atom.iter().all(|x| x.abs() < WALL) {
        0.0
    } else {
        f64::NEG_INFINITY
    }
}

impl System for Cluster {
    type State = Atoms;

    fn start(&self, context: &mut Context) -> Atoms {
        [(); ATOMS].map(|()| [(); 3].map(|()| context.random_range(-WALL..WALL)))
    }

    fn log_density(&self, atoms: &Atoms) -> f64 {
        -0.5 * (0..ATOMS)
            .map(|atom| energy_of(atoms, atom, &atoms[atom]))
            .sum::<f64>()
    }

    fn log_reference(&self, atoms: &Atoms) -> f64 {
        atoms.iter().map(log_wall).sum()
    }

    fn kernel(&self) -> impl Kernel<Atoms> {
        let propose = |atoms: &Atoms, context: &mut Context| {
            let atom = context.site();
            let place = atoms[atom].map(|x| x + context.scale() * context.random_range(-1.0..1.0));
            let gain = energy_of(atoms, atom, &atoms[atom]) - energy_of(atoms, atom, &place);
            Proposal {
                reference_difference: log_wall(&place),
                ..Proposal::new((atom, place), gain)
            }
        };
        local_metropolis(propose, |atoms, (atom, place)| atoms[atom] = place)
            .sweep(ATOMS)
            .sweep(3)
    }

    fn variables(&self) -> Vec<Variable> {
        vec![Variable::new("position", &[3, ATOMS])]
    }

    fn write_draw(&self, atoms: &Atoms, row: &mut [f64]) {
        row.copy_from_slice(atoms.as_flattened());
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let best = anneal(
        &Cluster,
        &Annealing {
            seed: 1,
            ..Annealing::default()
        },
    )?;
    best.state.iter().for_each(|atom| println!("{atom:7.3?}"));
    println!(
        "Energy {:.6}; the least known is {KNOWN_MINIMUM}.",
        -best.log_density
    );
    println!("Each search reached minus {:.3?}", best.searches);
    Ok(())
}

#[test]
fn it_finds_the_known_minimum() {
    let best = anneal(
        &Cluster,
        &Annealing {
            seed: 1,
            searches: 4,
            ..Annealing::default()
        },
    )
    .unwrap();
    assert!(
        (best.log_density + KNOWN_MINIMUM).abs() < 1e-5,
        "{:?}",
        best.searches
    );
}
