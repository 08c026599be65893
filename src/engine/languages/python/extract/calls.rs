//! Handles calls that have hidden dependencies, such as dynamic imports and reflection.

use ruff_python_ast::ExprCall;
use ruff_text_size::Ranged;

use super::{Reader, imports, last_name, plain_string, relations, without_subscripts};
use crate::engine::syntax::extract::with_http_method;
use crate::engine::syntax::facts::{LiteralKind, Role, SymbolKind, Traits};

/// Functions that load code by a name, which usually comes from a settings file.
const FINDERS: [&str; 3] = ["pydoc.locate", "pkgutil.resolve_name", "hydra.utils.instantiate"];

pub(super) fn read<'a>(reader: &mut Reader<'a>, call: &'a ExprCall) {
    let (callee, arguments) = (reader.source.of(&*call.func), &call.arguments.args);
    relations::read(reader, call);
    if let Some(method) = call.func.as_attribute_expr() {
        reader.facts.calls_method(reader.source.of(&*method.value), &method.attr);
    }
    match last_name(&call.func) {
        "import_module" | "__import__" | "import_string" | "importorskip" => {
            imports::by_name(reader, call, arguments.first().and_then(plain_string))
        }
        "globals" | "eval" | "exec" if call.func.is_name_expr() => reader.facts.set(Traits::REFLECTS),
        "__subclasses__" if reader.facts.within() == SymbolKind::Method => reader.facts.set_on_parent(Traits::ABSTRACT),
        "__subclasses__" | "spec_from_file_location" => reader.facts.set(Traits::LOADS_BY_NAME),
        "locate" | "resolve_name" | "instantiate" if FINDERS.contains(&callee) => {
            reader.facts.set(Traits::LOADS_BY_NAME)
        }
        "system" | "popen" if callee.starts_with("os.") => reader.facts.set(Traits::RUNS_PROGRAM),
        "create_subprocess_exec" | "create_subprocess_shell" => reader.facts.set(Traits::RUNS_PROGRAM),
        "getfixturevalue" | "usefixtures" | "lazy_fixture" | "lf" => {
            for argument in arguments.iter().chain(call.arguments.keywords.iter().map(|keyword| &keyword.value)) {
                match plain_string(argument) {
                    Some(fixture) => reader.facts.uses(&[fixture], Role::Requests),
                    None => reader.facts.set(Traits::REFLECTS),
                }
            }
        }
        "reverse" | "reverse_lazy" | "url_for" | "url_path_for" => {
            if let Some(name) = arguments.first().and_then(plain_string) {
                let text = with_http_method(&reader.source.text[..call.start().to_usize()], name);
                reader.facts.literal(LiteralKind::RouteName, &text);
            }
        }
        "getattr" | "hasattr" => {
            arguments.get(1).and_then(plain_string).into_iter().for_each(|name| reader.facts.mentions(name))
        }
        "append" | "add" | "update" | "setdefault" | "extend" | "insert" | "register" if reader.is_deferred => {
            if let Some(method) = call.func.as_attribute_expr() {
                reader.relates(without_subscripts(&method.value), Role::Writes);
            }
        }
        _ => {}
    }
}
