//! BridgeStan's C interface, on ergode's compiler.
//!
//! BridgeStan's clients load one library for each program, and pass it only
//! data. So this library has an empty [slot](ergode::library), and `ergode library`
//! makes a copy of it with a program's text there.
//!
//! | Module | Job |
//! |---|---|
//! | `interface`, `for_r` | The exported functions, which turn pointers into values |
//! | `boundary` | Errors, panics and prints on their way to the caller |
//! | `model` | What those functions compute, for any number of threads |
//! | `differences` | Second derivatives |

#[allow(unsafe_code)]
mod boundary;
mod differences;
#[allow(unsafe_code)]
mod for_r;
#[allow(unsafe_code)]
mod interface;
mod model;

/// The version of BridgeStan whose interface this is.
const VERSION: [i32; 3] = [2, 9, 0];

/// Any error, which the caller gets as text.
type Outcome<T = ()> = Result<T, ergode::TargetError>;
