//! The signatures of the functions that take a function.

use crate::program::{Method, Type};

/// `name(f, operands, controls, ...)`, where the rest go to `f` after what the
/// method supplies.
pub(super) struct Form {
    pub method: Method,
    pub operands: &'static [Input],
    /// Each with its default.
    pub controls: &'static [(Input, f64)],
    pub rest: Rest,
    /// The first parameters of `f`.
    pub supplied: &'static [Input],
    pub returned: Type,
}

/// What follows the operands.
#[derive(Clone, Copy)]
pub(super) enum Rest {
    /// Any arguments.
    Any,
    ControlsThenAny,
    /// Just these arguments, and then perhaps this many controls. A step limit
    /// may be real.
    Fixed(&'static [Input], usize),
}

#[derive(Clone, Copy)]
pub(super) struct Input {
    pub what: &'static str,
    pub ty: Type,
    pub is_data: bool,
}

pub(super) const fn any(what: &'static str, ty: Type) -> Input {
    Input {
        what,
        ty,
        is_data: false,
    }
}

pub(super) const fn data(what: &'static str, ty: Type) -> Input {
    Input {
        what,
        ty,
        is_data: true,
    }
}

const REALS: Type = Type::REAL.array(1);
pub(super) const INTS: Type = Type::INT.array(1);

const TIME: Input = any("the initial time", Type::REAL);
const TIMES: Input = any("the times", REALS);
const STATE: Input = any("the initial state", Type::VECTOR);
const ARRAY_STATE: Input = Input { ty: REALS, ..STATE };
const RATES: Input = any("the initial derivative", Type::VECTOR);
const GUESS: Input = any("the initial guess", Type::VECTOR);
const LIMITS: &[Input] = &[
    any("the lower limit", Type::REAL),
    any("the upper limit", Type::REAL),
];

const PARAMETERS: Input = any("the parameters", Type::VECTOR);
const REAL_DATA: Input = data("the real data", REALS);
const INT_DATA: Input = data("the int data", INTS);
const ARRAYS: &[Input] = &[
    Input {
        ty: REALS,
        ..PARAMETERS
    },
    REAL_DATA,
    INT_DATA,
];

const RELATIVE: Input = data("the relative tolerance", Type::REAL);
const ABSOLUTE: Input = data("the absolute tolerance", Type::REAL);
const ABSOLUTES: Input = data("the absolute tolerances", Type::VECTOR);
const STEPS: Input = data("the step limit", Type::INT);
const LOOSE: &[(Input, f64)] = &[(RELATIVE, 1e-6), (ABSOLUTE, 1e-6), (STEPS, 1e6)];
const TIGHT: &[(Input, f64)] = &[(RELATIVE, 1e-10), (ABSOLUTE, 1e-10), (STEPS, 1e8)];
const REQUIRED: f64 = f64::NAN;

const ODE: Form = Form {
    method: Method::Ode { stiff: false },
    operands: &[STATE, TIME, TIMES],
    controls: LOOSE,
    rest: Rest::Any,
    supplied: &[TIME, STATE],
    returned: Type::VECTOR,
};

const ARRAY_ODE: Form = Form {
    operands: &[ARRAY_STATE, TIME, TIMES],
    rest: Rest::Fixed(ARRAYS, 3),
    supplied: &[TIME, ARRAY_STATE],
    returned: REALS,
    ..ODE
};

const ADJOINT_ODE: Form = Form {
    method: Method::AdjointOde,
    controls: &[
        (RELATIVE, REQUIRED),
        (ABSOLUTES, REQUIRED),
        (
            data("the backward relative tolerance", Type::REAL),
            REQUIRED,
        ),
        (
            data("the backward absolute tolerances", Type::VECTOR),
            REQUIRED,
        ),
        (
            data("the quadrature's relative tolerance", Type::REAL),
            REQUIRED,
        ),
        (
            data("the quadrature's absolute tolerance", Type::REAL),
            REQUIRED,
        ),
        (STEPS, REQUIRED),
        (data("the steps between checkpoints", Type::INT), REQUIRED),
        (data("the interpolation", Type::INT), REQUIRED),
        (data("the forward solver", Type::INT), REQUIRED),
        (data("the backward solver", Type::INT), REQUIRED),
    ],
    rest: Rest::ControlsThenAny,
    ..ODE
};

const STIFF: Method = Method::Ode { stiff: true };

const DAE: Form = Form {
    method: STIFF,
    operands: &[
        STATE,
        RATES,
        Input {
            is_data: true,
            ..TIME
        },
        Input {
            is_data: true,
            ..TIMES
        },
    ],
    controls: TIGHT,
    supplied: &[TIME, STATE, RATES],
    ..ODE
};

const ROOT: Form = Form {
    method: Method::Root,
    operands: &[GUESS],
    controls: &[
        (RELATIVE, 1e-10),
        (data("the function tolerance", Type::REAL), 1e-6),
        (STEPS, 1e3),
    ],
    rest: Rest::Any,
    supplied: &[GUESS],
    returned: Type::VECTOR,
};

const INTEGRAL: Form = Form {
    method: Method::Integral,
    operands: LIMITS,
    // The square root of the machine's precision.
    controls: &[
        (RELATIVE, 1.0 / (1 << 26) as f64),
        (ABSOLUTE, 0.0),
        (data("the depth limit", Type::INT), 15.0),
    ],
    rest: Rest::Any,
    supplied: LIMITS,
    returned: Type::REAL,
};

/// Its first operand may be an array of any type, and the function takes a
/// slice of that before these.
const REDUCE_SUM: Form = Form {
    method: Method::ReduceSum,
    operands: &[any("the sliced argument", REALS)],
    controls: &[(data("the grain size", Type::INT), REQUIRED)],
    rest: Rest::ControlsThenAny,
    supplied: &[data("the start", Type::INT), data("the end", Type::INT)],
    returned: Type::REAL,
};

const MAP_RECT: Form = Form {
    method: Method::MapRect,
    operands: &[
        any("the shared parameters", Type::VECTOR),
        any("the jobs' parameters", Type::VECTOR.array(1)),
        data("the jobs' real data", REALS.array(1)),
        data("the jobs' int data", INTS.array(1)),
    ],
    controls: &[],
    rest: Rest::Fixed(&[], 0),
    supplied: &[PARAMETERS, PARAMETERS, REAL_DATA, INT_DATA],
    returned: Type::VECTOR,
};

impl Form {
    pub fn named(name: &str) -> Option<Form> {
        if let Some(form) = name.strip_suffix("_tol").and_then(Form::with_defaults) {
            return Some(Form {
                rest: Rest::ControlsThenAny,
                ..form
            });
        }
        Some(match name {
            "integrate_ode" | "integrate_ode_rk45" => ARRAY_ODE,
            "integrate_ode_adams" => Form {
                controls: TIGHT,
                ..ARRAY_ODE
            },
            "integrate_ode_bdf" => Form {
                method: STIFF,
                controls: TIGHT,
                ..ARRAY_ODE
            },
            "ode_adjoint_tol_ctl" => ADJOINT_ODE,
            "algebra_solver" | "algebra_solver_newton" => Form {
                rest: Rest::Fixed(&[PARAMETERS, REAL_DATA, INT_DATA], 3),
                ..ROOT
            },
            "integrate_1d" => Form {
                rest: Rest::Fixed(ARRAYS, 1),
                ..INTEGRAL
            },
            "reduce_sum" | "reduce_sum_static" => REDUCE_SUM,
            "map_rect" => MAP_RECT,
            _ => return Form::with_defaults(name),
        })
    }

    /// Those that take their controls under a second name, which ends in
    /// `_tol`.
    fn with_defaults(name: &str) -> Option<Form> {
        Some(match name {
            "ode_rk45" | "ode_ckrk" => ODE,
            "ode_adams" => Form {
                controls: TIGHT,
                ..ODE
            },
            "ode_bdf" => Form {
                method: STIFF,
                controls: TIGHT,
                ..ODE
            },
            "dae" => DAE,
            "solve_newton" | "solve_powell" => ROOT,
            "integrate_1d_double_exponential" | "integrate_1d_gauss_kronrod" => INTEGRAL,
            _ => return None,
        })
    }

    pub fn result(&self) -> Type {
        match self.method {
            Method::Ode { .. } | Method::AdjointOde => self.returned.array(1),
            _ => self.returned,
        }
    }

    /// Splits what follows the operands into the controls and the function's
    /// own arguments.
    pub fn split<'a, T>(&self, rest: &'a [T]) -> Option<(&'a [T], &'a [T])> {
        match self.rest {
            Rest::Any => Some((&[], rest)),
            Rest::ControlsThenAny => rest.split_at_checked(self.controls.len()),
            Rest::Fixed(inputs, optional) => {
                let (arguments, controls) = rest.split_at_checked(inputs.len())?;
                [0, optional]
                    .contains(&controls.len())
                    .then_some((controls, arguments))
            }
        }
    }

    /// Its arguments, in words.
    pub fn usage(&self) -> String {
        let operands = self.operands.iter();
        let controls = self.controls.iter().map(|(input, _)| input);
        let listed = |inputs: Vec<&Input>| {
            inputs
                .iter()
                .map(|input| input.what)
                .collect::<Vec<_>>()
                .join(", ")
        };
        match self.rest {
            Rest::Any => format!(
                "{} and the function's arguments",
                listed(operands.collect())
            ),
            Rest::ControlsThenAny => {
                format!(
                    "{} and the function's arguments",
                    listed(operands.chain(controls).collect())
                )
            }
            Rest::Fixed(inputs, 0) => listed(operands.chain(inputs).collect()),
            Rest::Fixed(inputs, optional) => format!(
                "{}, and optionally {}",
                listed(operands.chain(inputs).collect()),
                listed(controls.take(optional).collect())
            ),
        }
    }
}
