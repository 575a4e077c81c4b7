//! The headers of a program's own functions, for those who call them from
//! outside it.

use crate::check::Version;
use crate::program::{FunctionId, Program, Type};
use crate::syntax::{self, Pattern};
use crate::{parse, read_source};

/// One overload of a function in the `functions` block.
#[derive(Debug, Clone)]
pub struct Signature {
    pub name: String,
    pub parameters: Vec<(String, Type)>,
    /// `None` for `void`.
    pub result: Option<Type>,
    /// Its instance for arguments that are data.
    pub function: FunctionId,
}

/// Those of a program's functions, in order. Few callers want them, so the
/// program is parsed again.
pub fn signatures(program: &Program) -> Vec<Signature> {
    let text = program.sources.whole_text();
    let (name, _) = program.sources.main();
    let Ok((again, translation)) = read_source(name, &text, &[], Version::Usual) else {
        return Vec::new();
    };
    let read = || {
        let tree = parse::program(&again.sources, &translation.tokens);
        of(program, &tree.expect("it has been read before").functions)
    };
    crate::on_deep_stack(read).unwrap_or_default()
}

fn of(program: &Program, functions: &[syntax::Function]) -> Vec<Signature> {
    let mut signatures: Vec<Signature> = Vec::new();
    for function in functions {
        let name = function.name.text;
        let parameters = parameters(function);
        let types =
            |parameters: &[(String, Type)]| Vec::from_iter(parameters.iter().map(|it| it.1));
        let overloads = Vec::from_iter(signatures.iter().filter(|it| it.name == name));
        let is_declared = |it: &&Signature| types(&it.parameters) == types(&parameters);
        if overloads.iter().any(is_declared) {
            continue;
        }
        // The checker asks for one instance of each function, in order, before
        // it meets any call.
        let (id, _) = (0..)
            .zip(&program.functions)
            .filter(|(_, it)| !it.from_library && it.name == name)
            .nth(overloads.len())
            .expect("each function has an instance");
        signatures.push(Signature {
            name: name.into(),
            parameters,
            result: function.result.as_ref().and_then(exact),
            function: FunctionId(id),
        });
    }
    signatures
}

fn parameters(function: &syntax::Function) -> Vec<(String, Type)> {
    let typed = |it: &syntax::Parameter| Some((it.name.text.into(), exact(&it.pattern)?));
    function.parameters.iter().filter_map(typed).collect()
}

/// Only the library has other patterns.
fn exact(pattern: &Pattern) -> Option<Type> {
    match *pattern {
        Pattern::Exact(ty) => Some(ty),
        _ => None,
    }
}
