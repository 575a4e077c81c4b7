//! The functions of `bridgestan.h`.
//!
//! # Safety
//! As that header says, each pointer is to a live model or generator, to text
//! that ends in a zero, or to as many numbers as the model has for that argument.
//! A null one is an error. Inputs are copied first, so an output may overlap one.

use std::ffi::{CStr, CString, c_char, c_int, c_uint};
use std::ptr::{copy, null_mut};

use ergode::Terms;

use crate::boundary::{ErrorPlace, PrintCallback, set_print_callback};
use crate::model::{Blocks, Generator, Model};
use crate::{Outcome, VERSION, differences};

#[unsafe(no_mangle)]
pub static bs_major_version: c_int = VERSION[0];
#[unsafe(no_mangle)]
pub static bs_minor_version: c_int = VERSION[1];
#[unsafe(no_mangle)]
pub static bs_patch_version: c_int = VERSION[2];

/// An argument that is null, or points to text that ends in a zero.
#[repr(transparent)]
pub struct Text(pub *const c_char);

/// An argument that is null, or points to as many numbers as the model has for it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Numbers(*mut f64);

impl Text {
    fn bytes(&self) -> &[u8] {
        match self.0.is_null() {
            true => b"",
            // SAFETY: It is not null, so it ends in a zero.
            false => unsafe { CStr::from_ptr(self.0) }.to_bytes(),
        }
    }
}

impl Numbers {
    fn read(self, count: usize) -> Outcome<Vec<f64>> {
        let mut numbers = vec![0.0; count];
        self.read_into(&mut numbers)?;
        Ok(numbers)
    }

    fn read_into(self, numbers: &mut [f64]) -> Outcome {
        if self.is_used(numbers.len())? {
            // SAFETY: It has as many numbers as the model, which sized `numbers`.
            unsafe { copy(self.0, numbers.as_mut_ptr(), numbers.len()) };
        }
        Ok(())
    }

    fn write(self, numbers: &[f64]) -> Outcome {
        if self.is_used(numbers.len())? {
            // SAFETY: It has as many numbers as the model, which sized `numbers`.
            unsafe { copy(numbers.as_ptr(), self.0, numbers.len()) };
        }
        Ok(())
    }

    /// Clients may give an empty array as null.
    fn is_used(self, count: usize) -> Outcome<bool> {
        match count > 0 && self.0.is_null() {
            true => Err("a pointer to numbers is null".into()),
            false => Ok(count > 0),
        }
    }
}

fn present(model: Option<&Model>) -> Outcome<&Model> {
    model.ok_or_else(|| "the model is null".into())
}

fn terms(propto: bool, jacobian: bool) -> Terms {
    Terms {
        jacobian,
        constants: !propto,
    }
}

/// For the functions that can't report an error.
fn text_of(model: Option<&Model>, text: impl FnOnce(&Model) -> &CStr) -> *const c_char {
    let pointer = ErrorPlace(null_mut()).guard("", || Ok(text(present(model)?).as_ptr()));
    pointer.unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_model_construct(
    data: Text,
    seed: c_uint,
    error: ErrorPlace,
) -> Option<Box<Model>> {
    error.guard("construct", || {
        Model::new(data.bytes(), seed.into()).map(Box::new)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_model_destruct(model: Option<Box<Model>>) {
    ErrorPlace(null_mut()).status("", || model.map_or(Ok(()), |model| model.destroy()));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_free_error_msg(message: *mut c_char) {
    if !message.is_null() {
        // SAFETY: Only `ErrorPlace::guard` makes messages, with `into_raw`.
        drop(unsafe { CString::from_raw(message) });
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_name(model: Option<&Model>) -> *const c_char {
    text_of(model, |model| &model.name)
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_model_info(model: Option<&Model>) -> *const c_char {
    text_of(model, |model| &model.information)
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_names(
    model: Option<&Model>,
    transformed: bool,
    generated: bool,
) -> *const c_char {
    text_of(model, |model| {
        model.names(Blocks {
            transformed,
            generated,
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_unc_names(model: Option<&Model>) -> *const c_char {
    text_of(model, Model::coordinate_names)
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_num(model: Option<&Model>, transformed: bool, generated: bool) -> c_int {
    model.map_or(0, |model| {
        model.count(Blocks {
            transformed,
            generated,
        }) as c_int
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_unc_num(model: Option<&Model>) -> c_int {
    model.map_or(0, |model| model.dimension as c_int)
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_constrain(
    model: Option<&Model>,
    transformed: bool,
    generated: bool,
    point: Numbers,
    values: Numbers,
    generator: Option<&mut Generator>,
    error: ErrorPlace,
) -> c_int {
    error.status("param_constrain", || {
        let model = present(model)?;
        let blocks = Blocks {
            transformed,
            generated,
        };
        values.write(&model.constrain(blocks, &point.read(model.dimension)?, generator)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_unconstrain(
    model: Option<&Model>,
    values: Numbers,
    point: Numbers,
    error: ErrorPlace,
) -> c_int {
    error.status("param_unconstrain", || {
        let model = present(model)?;
        let values = values.read(model.count(Blocks::NEITHER))?;
        point.write(&model.unconstrain(&values)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_unconstrain_json(
    model: Option<&Model>,
    json: Text,
    point: Numbers,
    error: ErrorPlace,
) -> c_int {
    error.status("param_unconstrain_json", || {
        point.write(&present(model)?.unconstrain_json(json.bytes())?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_initialize(
    model: Option<&Model>,
    json: Text,
    generator: Option<&mut Generator>,
    radius: f64,
    tries: c_int,
    jacobian: bool,
    point: Numbers,
    error: ErrorPlace,
) -> c_int {
    error.status("param_initialize", || {
        let generator = generator.ok_or("the random number generator is null")?;
        let model = present(model)?;
        let start = model.starting_from(json.bytes(), radius)?;
        model.with_worker(terms(true, jacobian), |worker| {
            worker.find_start(&start, generator, tries)?;
            point.write(&worker.point)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_log_density(
    model: Option<&Model>,
    propto: bool,
    jacobian: bool,
    point: Numbers,
    value: Numbers,
    error: ErrorPlace,
) -> c_int {
    error.status("log_density", || {
        present(model)?.with_worker(terms(propto, jacobian), |worker| {
            point.read_into(&mut worker.point)?;
            value.write(&[worker.evaluate(false)?])
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_log_density_gradient(
    model: Option<&Model>,
    propto: bool,
    jacobian: bool,
    point: Numbers,
    value: Numbers,
    gradient: Numbers,
    error: ErrorPlace,
) -> c_int {
    error.status("log_density_gradient", || {
        present(model)?.with_worker(terms(propto, jacobian), |worker| {
            point.read_into(&mut worker.point)?;
            value.write(&[worker.evaluate(true)?])?;
            gradient.write(&worker.gradient)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_log_density_hessian(
    model: Option<&Model>,
    propto: bool,
    jacobian: bool,
    point: Numbers,
    value: Numbers,
    gradient: Numbers,
    hessian: Numbers,
    error: ErrorPlace,
) -> c_int {
    error.status("log_density_hessian", || {
        present(model)?.with_worker(terms(propto, jacobian), |worker| {
            point.read_into(&mut worker.point)?;
            value.write(&[worker.evaluate(true)?])?;
            gradient.write(&worker.gradient)?;
            hessian.write(&differences::hessian(worker)?)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_log_density_hessian_vector_product(
    model: Option<&Model>,
    propto: bool,
    jacobian: bool,
    point: Numbers,
    vector: Numbers,
    value: Numbers,
    product: Numbers,
    error: ErrorPlace,
) -> c_int {
    error.status("log_density_hessian_vector_product", || {
        present(model)?.with_worker(terms(propto, jacobian), |worker| {
            point.read_into(&mut worker.point)?;
            let vector = vector.read(worker.point.len())?;
            value.write(&[worker.evaluate(true)?])?;
            product.write(&differences::hessian_times(worker, &vector)?)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_rng_construct(seed: c_uint, _: ErrorPlace) -> Box<Generator> {
    Box::new(Generator::new(seed))
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_rng_destruct(_: Option<Box<Generator>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn bs_set_print_callback(callback: PrintCallback, _: ErrorPlace) -> c_int {
    set_print_callback(callback);
    0
}
