//! The library's program with its data, for any number of threads at once.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use ergode::library::{self, Slot};
use ergode::{Data, Evaluator, Target, Terms};
use ergode_lang::on_deep_stack;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::boundary::{c_text, hold_prints, silently};
use crate::{Outcome, VERSION};

/// `ergode library` fills this in its copy of the library's file.
static SLOT: Slot = library::empty_slot();

/// So many threads can each keep a worker. Any more make one for each call.
const WORKERS: usize = 256;

pub struct Model {
    pub name: CString,
    pub information: CString,
    pub dimension: usize,
    whole: ergode::Model,
    /// The names of the parameters' elements, the transformed parameters', and
    /// the generated quantities'.
    columns: [Vec<String>; 3],
    /// The rest are made when first asked for: by [`Blocks`], by whether they have
    /// generated quantities, and by [`Terms`].
    names: [[OnceLock<CString>; 2]; 2],
    coordinate_names: OnceLock<CString>,
    draws: [OnceLock<Variant>; 2],
    densities: [[OnceLock<Variant>; 2]; 2],
}

/// Which values are wanted, beside the parameters.
#[derive(Clone, Copy)]
pub struct Blocks {
    pub transformed: bool,
    pub generated: bool,
}

impl Blocks {
    pub const NEITHER: Blocks = Blocks {
        transformed: false,
        generated: false,
    };
}

pub struct Generator(SmallRng);

impl Generator {
    pub fn new(seed: u32) -> Generator {
        Generator(SmallRng::seed_from_u64(seed.into()))
    }
}

impl Model {
    /// `data` is Stan JSON, the path of a file of that, or empty.
    pub fn new(data: &[u8], seed: u64) -> Outcome<Model> {
        // The compiler must not take the slot for the constant that it saw.
        let (name, program) = library::contents(std::hint::black_box(&SLOT))?;
        hold_prints();
        let read = || match data {
            b"" => Ok(Data::default()),
            _ if data.ends_with(b".json") => {
                Data::from_file(Path::new(&*String::from_utf8_lossy(data)))
            }
            _ => Data::from_json(data),
        };
        let whole = on_deep_stack(|| ergode::Model::from_source(program, read()?, seed))??;
        let [major, minor, patch] = VERSION;
        // Rust's client refuses a library that doesn't say `STAN_THREADS=true`.
        let information = format!(
            "BridgeStan version: {major}.{minor}.{patch}\nergode version: {}\nDefines:\n\
             \tSTAN_THREADS=true\n\tSTAN_MPI=false\n\tSTAN_OPENCL=false\n\
             \tSTAN_NO_RANGE_CHECKS=false\n\tBRIDGESTAN_AD_HESSIAN=false\n",
            env!("CARGO_PKG_VERSION")
        );
        Ok(Model {
            name: c_text(name),
            information: c_text(&information),
            dimension: whole.dimension(),
            columns: whole.columns_by_block(),
            whole,
            names: Default::default(),
            coordinate_names: OnceLock::new(),
            draws: Default::default(),
            densities: Default::default(),
        })
    }

    /// Freeing a deeply nested program recurses too.
    pub fn destroy(self) -> Outcome {
        Ok(on_deep_stack(|| drop(self))?)
    }

    /// The parts of a whole draw that are wanted, each with its place in it.
    fn parts(&self, blocks: Blocks) -> impl Iterator<Item = (usize, &[String])> {
        let [own, transformed, generated] = self.columns.each_ref().map(Vec::as_slice);
        let parts = [
            Some((0, own)),
            blocks.transformed.then_some((own.len(), transformed)),
            blocks
                .generated
                .then_some((own.len() + transformed.len(), generated)),
        ];
        parts.into_iter().flatten()
    }

    pub fn count(&self, blocks: Blocks) -> usize {
        self.parts(blocks).map(|(_, names)| names.len()).sum()
    }

    pub fn names(&self, blocks: Blocks) -> &CStr {
        let cell = &self.names[usize::from(blocks.transformed)][usize::from(blocks.generated)];
        cell.get_or_init(|| {
            let parts = Vec::from_iter(self.parts(blocks).map(|(_, names)| names));
            c_text(&parts.concat().join(","))
        })
    }

    pub fn coordinate_names(&self) -> &CStr {
        self.coordinate_names.get_or_init(|| {
            let names = on_deep_stack(|| self.whole.coordinate_names());
            c_text(&names.unwrap_or_default().join(","))
        })
    }

    /// The blocks that are not wanted don't run, unless a later one needs them.
    pub fn constrain(
        &self,
        blocks: Blocks,
        point: &[f64],
        generator: Option<&mut Generator>,
    ) -> Outcome<Vec<f64>> {
        if !blocks.transformed && !blocks.generated {
            return Ok(on_deep_stack(|| self.whole.constrain(point))??);
        }
        let key = match generator {
            _ if !blocks.generated => 0,
            Some(generator) => generator.0.random(),
            None => return Err("generated quantities need a random number generator".into()),
        };
        let make = || match blocks.generated {
            true => Ok(self.whole.clone()),
            false => self.whole.without_generated_quantities(),
        };
        let variant = Variant::once(&self.draws[usize::from(blocks.generated)], make)?;
        let mut row = vec![
            0.0;
            self.count(Blocks {
                transformed: true,
                ..blocks
            })
        ];
        variant.with_worker(|worker| {
            let rejection = on_deep_stack(|| worker.evaluator.write_draw(point, key, &mut row))??;
            rejection.map_or(Ok(()), |why| Err(why.into()))
        })?;
        let values = self
            .parts(blocks)
            .map(|(at, names)| &row[at..][..names.len()]);
        Ok(values.flatten().copied().collect())
    }

    pub fn unconstrain(&self, values: &[f64]) -> Outcome<Vec<f64>> {
        let values = self.whole.values_in(&self.columns[0], values)?;
        Ok(on_deep_stack(|| self.whole.unconstrain(values))??)
    }

    pub fn unconstrain_json(&self, json: &[u8]) -> Outcome<Vec<f64>> {
        Ok(on_deep_stack(|| {
            self.whole.unconstrain(Data::from_json(json)?)
        })??)
    }

    /// The model with values for some parameters, if there is JSON, and the others
    /// within `radius` of zero.
    pub fn starting_from(&self, json: &[u8], radius: f64) -> Outcome<ergode::Model> {
        if !(0.0..f64::INFINITY).contains(&radius) {
            return Err(
                format!("the radius is {radius}, but must be finite and not negative").into(),
            );
        }
        let start = self.whole.clone().starting_within(radius);
        Ok(match json {
            b"" => start,
            _ => start.starting_from(on_deep_stack(|| Data::from_json(json))??),
        })
    }

    /// Lends `work` a worker for the log density that has these terms.
    pub fn with_worker(&self, terms: Terms, work: impl FnOnce(&mut Worker) -> Outcome) -> Outcome {
        let make = || match terms == Terms::default() {
            true => Ok(self.whole.clone()),
            false => self.whole.with_terms(terms),
        };
        let cell = &self.densities[usize::from(terms.jacobian)][usize::from(terms.constants)];
        Variant::once(cell, make)?.with_worker(work)
    }
}

/// One form of the program, compiled, with the workers that threads have left.
struct Variant {
    model: ergode::Model,
    workers: Vec<Spare>,
}

/// Each has its own lines of the cache, so that threads don't slow each other.
#[derive(Default)]
#[repr(align(128))]
struct Spare(Mutex<Option<Box<Worker>>>);

impl Variant {
    /// Threads that come at once may each compile it, and none waits for another.
    fn once(
        cell: &OnceLock<Variant>,
        make: impl FnOnce() -> Result<ergode::Model, ergode::Error>,
    ) -> Outcome<&Variant> {
        if let Some(variant) = cell.get() {
            return Ok(variant);
        }
        let model = silently(|| on_deep_stack(make))??;
        let workers = (0..WORKERS).map(|_| Spare::default()).collect();
        Ok(cell.get_or_init(|| Variant { model, workers }))
    }

    fn with_worker(&self, work: impl FnOnce(&mut Worker) -> Outcome) -> Outcome {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static HOME: usize = THREADS.fetch_add(1, Relaxed) % WORKERS);
        // Threads come and go, so two may have one home. A worker that a panic has
        // left half way through its work is passed over too.
        let mut places = (HOME.with(|home| *home)..WORKERS).chain(0..WORKERS);
        let new = || Box::new(Worker::new(&self.model));
        match places.find_map(|place| self.workers[place].0.try_lock().ok()) {
            Some(mut spare) => work(spare.get_or_insert_with(new)),
            None => work(&mut new()),
        }
    }
}

/// What one thread needs to evaluate one form of the program.
pub struct Worker {
    pub point: Vec<f64>,
    pub gradient: Vec<f64>,
    model: ergode::Model,
    evaluator: Evaluator,
    /// Whether the code for the value, and that for the gradient, has been made.
    is_compiled: [bool; 2],
}

impl Worker {
    fn new(model: &ergode::Model) -> Worker {
        Worker {
            point: vec![0.0; model.dimension()],
            gradient: vec![0.0; model.dimension()],
            model: model.clone(),
            evaluator: model.evaluator(),
            is_compiled: [false; 2],
        }
    }

    /// Moves to a starting point of `start` at which the log density is finite.
    pub fn find_start(
        &mut self,
        start: &ergode::Model,
        generator: &mut Generator,
        tries: i32,
    ) -> Outcome {
        let mut why = "no try was allowed".to_owned();
        for _ in 0..tries {
            // A target takes a point from this box, and scales it to its own radius.
            self.point.fill_with(|| generator.0.random_range(-2.0..2.0));
            on_deep_stack(|| start.initialise(&mut self.point))??;
            why = match self.evaluate(false) {
                Ok(log_density) if log_density.is_finite() => return Ok(()),
                Ok(log_density) => format!("the log density is {log_density}"),
                Err(error) => error.to_string(),
            };
        }
        Err(format!("initialization failed after {tries} tries: {why}").into())
    }

    /// The log density at its point. As in Stan, a failed check is an error, and a
    /// density of zero is not.
    ///
    /// Machine code runs on the caller's stack. Compiling and interpreting may
    /// recurse further than that allows, and move to a deep one.
    pub fn evaluate(&mut self, wants_gradient: bool) -> Outcome<f64> {
        let Worker {
            point,
            gradient,
            evaluator,
            ..
        } = self;
        let is_compiled = &mut self.is_compiled[usize::from(wants_gradient)];
        let native = std::mem::replace(is_compiled, true)
            .then(|| evaluator.natively(point, wants_gradient.then_some(gradient)));
        let log_density = match native.flatten() {
            Some(log_density) => log_density,
            None => on_deep_stack(|| match wants_gradient {
                true => evaluator.log_density_gradient(point, gradient),
                false => evaluator.log_density(point),
            })??,
        };
        if log_density == f64::NEG_INFINITY {
            gradient.fill(f64::NAN);
            silently(|| on_deep_stack(|| self.model.check_point(point)))??;
        }
        Ok(log_density)
    }
}
