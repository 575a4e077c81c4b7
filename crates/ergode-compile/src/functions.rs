//! A program's own functions, called with values from outside it.
//!
//! The arguments come as [`Data`], so they are checked as data is. They have no
//! declared sizes, so their ranks choose among overloads.

use std::sync::Arc;

use ergode_lang::{Base, Program, Signature, Type};

use crate::data::{Data, DataError};
use crate::fault::{Error, Outcome, Severity};
use crate::instance::on_deep_stack;
use crate::interpret::{Linked, Machine};
use crate::passes::Options;
use crate::scalar::{mix, stream_offset};
use crate::tape::Tape;
use crate::value::{Scalar, Value};

/// The `functions` block of a program.
pub struct Functions {
    linked: Arc<Linked>,
    signatures: Vec<Signature>,
}

/// What a function returns.
#[derive(Clone, Debug, PartialEq)]
pub enum Returned {
    Nothing,
    /// The last index runs fastest, and complex numbers have a last dimension of
    /// 2.
    Array {
        dims: Vec<usize>,
        values: Vec<f64>,
        integer: bool,
        complex: bool,
    },
    /// An array of tuples is a tuple of arrays.
    Tuple(Vec<Returned>),
}

/// An argument, or a member of one that is a tuple, with the sizes that it has.
struct Leaf {
    name: String,
    ty: Type,
    dims: Vec<usize>,
    /// Those before them, if it is a number that has been given as many.
    mapped: Vec<usize>,
}

impl Leaf {
    fn is_single(&self) -> bool {
        self.mapped.iter().all(|&size| size == 1)
    }
}

impl Functions {
    pub fn new(program: Program, options: Options) -> Functions {
        Functions {
            signatures: ergode_lang::signatures(&program),
            linked: Linked::new(program, options),
        }
    }

    pub fn program(&self) -> &Program {
        &self.linked.program
    }

    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// The names that so many arguments of a function go by. Overloads that take
    /// as many share those of the first.
    pub fn argument_names(&self, name: &str, count: usize) -> Result<Vec<&str>, Error> {
        let first = self.overloads(name).find(|it| it.parameters.len() == count);
        let refusal = || self.refusal(name, &format!("{count} arguments"));
        let parameters = &first.ok_or_else(refusal)?.parameters;
        Ok(parameters.iter().map(|(name, _)| name.as_str()).collect())
    }

    /// Calls a function. Random draws depend only on `seed`.
    ///
    /// An `int` or a `real` may be given as an array, if no overload takes that.
    /// The function is then called for each element, and the results are an
    /// array too.
    pub fn call(&self, name: &str, arguments: Data, seed: u64) -> Result<Returned, Error> {
        let names = self.argument_names(name, arguments.names().count())?;
        let mut calls: Vec<_> = self
            .overloads(name)
            .filter(|it| it.parameters.len() == names.len())
            .filter_map(|it| Some((it, leaves(it, &names, &arguments)?)))
            .collect();
        calls.sort_by_key(|(_, leaves)| preference(leaves));
        let mut complaint = None;
        for (signature, leaves) in &calls {
            match values(leaves, arguments.clone()) {
                Ok(values) => {
                    let outcome = on_deep_stack(|| self.map(signature, leaves, &values, seed));
                    return outcome.map_err(|fault| fault.render(&self.linked.program.sources));
                }
                Err(why) => complaint = Some(why),
            }
        }
        Err(match complaint {
            Some(why) => self.error(format!("{name}: {why}")),
            None => self.refusal(name, "arguments of these shapes"),
        })
    }

    fn overloads(&self, name: &str) -> impl Iterator<Item = &Signature> {
        self.signatures.iter().filter(move |it| it.name == name)
    }

    /// Calls a function once for each element of the arguments that are mapped.
    fn map(
        &self,
        signature: &Signature,
        leaves: &[Leaf],
        values: &[Value],
        seed: u64,
    ) -> Outcome<Returned> {
        let outer = mapped_dims(leaves)?;
        let result_types = signature.result.map(Type::leaves).unwrap_or_default();
        let mut results: Vec<_> = (result_types.iter())
            .map(|ty| (vec![0; ty.stored_rank()], Vec::new()))
            .collect();
        for index in 0..outer.iter().product() {
            crate::resources::interrupt::check();
            let element = |(leaf, value): (&Leaf, &Value)| match leaf.mapped.len() {
                0 => value.clone(),
                depth if leaf.is_single() => value.cell(depth, 0),
                depth => value.cell(depth, index),
            };
            let arguments = Vec::from_iter(leaves.iter().zip(values).map(element));
            let stream = stream_offset(mix(seed, index as u64));
            let mut machine = Machine::new(&self.linked, &[], Tape::default(), stream.into());
            let returned =
                machine.call_from_outside(signature.function, &arguments, signature.result)?;
            for ((dims, numbers), leaf) in results.iter_mut().zip(returned) {
                if index > 0 && dims != leaf.dims() {
                    let message = "the results differ in size; give one set of arguments at a time";
                    return Err(Severity::Fatal.fault(message));
                }
                *dims = leaf.dims().into();
                numbers.extend(leaf.scalars().iter().map(|it| it.as_number()));
            }
        }
        let mut arrays = results
            .into_iter()
            .map(|(dims, numbers)| ([outer, &dims].concat(), numbers));
        Ok(signature
            .result
            .map_or(Returned::Nothing, |ty| assemble(ty, &mut arrays)))
    }

    fn refusal(&self, name: &str, given: &str) -> Error {
        let header = |signature: &Signature| {
            let parameters = signature.parameters.iter();
            let declared = Vec::from_iter(parameters.map(|(name, ty)| format!("{ty} {name}")));
            format!("{name}({})", declared.join(", "))
        };
        let headers = Vec::from_iter(self.overloads(name).map(header));
        self.error(if headers.is_empty() {
            format!("the program has no function `{name}`")
        } else {
            format!(
                "`{name}` can't take {given}; it is {}",
                headers.join(" or ")
            )
        })
    }

    fn error(&self, message: String) -> Error {
        let fault = Severity::Fatal.fault(message);
        fault.render(&self.linked.program.sources)
    }
}

/// The leaves of the arguments, if they have ranks that suit this overload.
fn leaves(signature: &Signature, names: &[&str], arguments: &Data) -> Option<Vec<Leaf>> {
    let mut leaves = Vec::new();
    for (name, &(_, ty)) in names.iter().zip(&signature.parameters) {
        add_leaves(name.to_string(), ty, arguments, &mut leaves)?;
    }
    Some(leaves)
}

fn add_leaves(name: String, ty: Type, arguments: &Data, leaves: &mut Vec<Leaf>) -> Option<()> {
    if let Base::Tuple(members) = ty.base {
        return (1..).zip(members.iter()).try_for_each(|(number, member)| {
            let member = member.array(ty.array_rank);
            add_leaves(format!("{name}.{number}"), member, arguments, leaves)
        });
    }
    let rank = ty.stored_rank();
    // One that is not an array of numbers is refused when it is taken.
    let given = arguments.dims(&name).unwrap_or_default();
    let (mapped, dims) = match given.len().checked_sub(rank) {
        Some(depth) if depth == 0 || ty.rank() == 0 => {
            (given[..depth].to_vec(), given[depth..].to_vec())
        }
        // R can't tell a number from a vector of one.
        None if given.is_empty() => (Vec::new(), vec![1; rank]),
        _ if given.contains(&0) => (Vec::new(), vec![0; rank]),
        _ => return None,
    };
    if ty.is_complex() && dims.last() != Some(&2) {
        return None;
    }
    leaves.push(Leaf {
        name,
        ty,
        dims,
        mapped,
    });
    Some(())
}

/// Of the overloads that take some arguments, the one with the least of this is
/// called. So whole numbers go to an `int` if they can, as in Stan.
fn preference(leaves: &[Leaf]) -> [usize; 4] {
    let count = |is: fn(&Leaf) -> bool| leaves.iter().filter(|leaf| is(leaf)).count();
    [
        count(|leaf| !leaf.mapped.is_empty()),
        count(|leaf| leaf.ty.is_complex()),
        leaves.iter().map(|leaf| leaf.dims.len()).sum(),
        count(|leaf| !leaf.ty.is_discrete()),
    ]
}

fn values(leaves: &[Leaf], mut arguments: Data) -> Result<Vec<Value>, DataError> {
    let value = |leaf: &Leaf| {
        let dims = [&leaf.mapped[..], &leaf.dims].concat();
        let numbers = arguments.take(&leaf.name, &dims, leaf.ty.is_discrete())?;
        let scalars = numbers.into_iter().map(Scalar::from).collect();
        Ok(Value::new(&dims, scalars))
    };
    leaves.iter().map(value).collect()
}

/// The sizes that the mapped arguments share.
fn mapped_dims(leaves: &[Leaf]) -> Outcome<&[usize]> {
    let mut mapped = leaves.iter().filter(|leaf| !leaf.is_single());
    let Some(first) = mapped.next() else {
        let singles = leaves.iter().map(|leaf| &leaf.mapped[..]);
        return Ok(singles.max().unwrap_or_default());
    };
    match mapped.find(|other| other.mapped != first.mapped) {
        None => Ok(&first.mapped),
        Some(other) => Err(Severity::Fatal.fault(format!(
            "`{}` has size {:?} and `{}` has size {:?}; give each one value, or all the same size",
            first.name, first.mapped, other.name, other.mapped
        ))),
    }
}

/// A value of this type, from the sizes and numbers of its leaves.
fn assemble(ty: Type, leaves: &mut impl Iterator<Item = (Vec<usize>, Vec<f64>)>) -> Returned {
    if let Base::Tuple(members) = ty.base {
        return Returned::Tuple(members.iter().map(|&it| assemble(it, leaves)).collect());
    }
    let (dims, values) = leaves.next().expect("there is one for each leaf");
    Returned::Array {
        dims,
        values,
        integer: ty.is_discrete(),
        complex: ty.is_complex(),
    }
}
