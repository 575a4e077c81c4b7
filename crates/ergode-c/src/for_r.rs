//! The same functions as R's `.C` calls them: they return nothing, and every
//! argument is a pointer to R's own copy of a value.
//!
//! R reads the text of a message, and so can't keep its address. Each function
//! that can fail therefore gives that address a second time, for R to free.

use std::ffi::{c_char, c_int};

use crate::VERSION;
use crate::boundary::ErrorPlace;
use crate::interface::*;
use crate::model::{Generator, Model};

type Message = *mut c_char;

/// A pointer in a vector of R's raw bytes.
type Handle<'a> = &'a Option<&'a Model>;

fn attempt<T>(text: &mut Message, address: &mut Message, call: impl FnOnce(ErrorPlace) -> T) -> T {
    let result = call(ErrorPlace(&raw mut *text));
    *address = *text;
    result
}

/// Defines a function that passes its arguments on, and gives back a status.
macro_rules! with_status {
    ($name:ident = $inner:ident($($argument:ident: $type:ty => $passed:expr),*)) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(
            model: Handle,
            $($argument: $type,)*
            status: &mut c_int,
            text: &mut Message,
            address: &mut Message,
        ) {
            *status = attempt(text, address, |error| $inner(*model, $($passed,)* error));
        }
    };
}

// Where it wants no generated quantities, R passes a number for the generator.
with_status!(bs_param_constrain_R = bs_param_constrain(
    transformed: &c_int => *transformed != 0,
    generated: &c_int => *generated != 0,
    point: Numbers => point,
    values: Numbers => values,
    generator: &mut Option<&mut Generator> => if *generated != 0 { generator.as_deref_mut() } else { None }
));
with_status!(bs_param_unconstrain_R = bs_param_unconstrain(
    values: Numbers => values,
    point: Numbers => point
));
with_status!(bs_param_unconstrain_json_R = bs_param_unconstrain_json(
    json: &*const c_char => Text(*json),
    point: Numbers => point
));
with_status!(bs_log_density_R = bs_log_density(
    propto: &c_int => *propto != 0,
    jacobian: &c_int => *jacobian != 0,
    point: Numbers => point,
    value: Numbers => value
));
with_status!(bs_log_density_gradient_R = bs_log_density_gradient(
    propto: &c_int => *propto != 0,
    jacobian: &c_int => *jacobian != 0,
    point: Numbers => point,
    value: Numbers => value,
    gradient: Numbers => gradient
));
with_status!(bs_log_density_hessian_R = bs_log_density_hessian(
    propto: &c_int => *propto != 0,
    jacobian: &c_int => *jacobian != 0,
    point: Numbers => point,
    value: Numbers => value,
    gradient: Numbers => gradient,
    hessian: Numbers => hessian
));
with_status!(bs_log_density_hessian_vector_product_R = bs_log_density_hessian_vector_product(
    propto: &c_int => *propto != 0,
    jacobian: &c_int => *jacobian != 0,
    point: Numbers => point,
    vector: Numbers => vector,
    value: Numbers => value,
    product: Numbers => product
));

#[unsafe(no_mangle)]
pub extern "C" fn bs_model_construct_R(
    data: &*const c_char,
    seed: &c_int,
    model: &mut *const Model,
    text: &mut Message,
    address: &mut Message,
) {
    let construct = |error| bs_model_construct(Text(*data), seed.cast_unsigned(), error);
    *model = attempt(text, address, construct).map_or(std::ptr::null(), |it| Box::into_raw(it));
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_model_destruct_R(model: &mut Option<Box<Model>>) {
    bs_model_destruct(model.take());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_free_error_msg_R(address: &Message) {
    // SAFETY: R passes back the address that a failed call gave it.
    unsafe { bs_free_error_msg(*address) }
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_version_R(major: &mut c_int, minor: &mut c_int, patch: &mut c_int) {
    [*major, *minor, *patch] = VERSION;
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_name_R(model: Handle, name: &mut *const c_char) {
    *name = bs_name(*model);
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_model_info_R(model: Handle, information: &mut *const c_char) {
    *information = bs_model_info(*model);
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_names_R(
    model: Handle,
    transformed: &c_int,
    generated: &c_int,
    names: &mut *const c_char,
) {
    *names = bs_param_names(*model, *transformed != 0, *generated != 0);
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_unc_names_R(model: Handle, names: &mut *const c_char) {
    *names = bs_param_unc_names(*model);
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_num_R(
    model: Handle,
    transformed: &c_int,
    generated: &c_int,
    count: &mut c_int,
) {
    *count = bs_param_num(*model, *transformed != 0, *generated != 0);
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_param_unc_num_R(model: Handle, count: &mut c_int) {
    *count = bs_param_unc_num(*model);
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_rng_construct_R(
    seed: &c_int,
    generator: &mut *const Generator,
    text: &mut Message,
    address: &mut Message,
) {
    let construct = |error| bs_rng_construct(seed.cast_unsigned(), error);
    *generator = Box::into_raw(attempt(text, address, construct));
}

#[unsafe(no_mangle)]
pub extern "C" fn bs_rng_destruct_R(generator: &mut Option<Box<Generator>>) {
    bs_rng_destruct(generator.take());
}
