//! Extracts functions and classes, including their roles in pytest and unittest.

use ruff_python_ast::visitor::source_order::SourceOrderVisitor;
use ruff_python_ast::{Arguments, Decorator, Expr, Parameters, Stmt, StmtClassDef, StmtFunctionDef};
use ruff_text_size::Ranged;

use super::{Reader, last_name, path, plain_string, relations};
use crate::engine::syntax::facts::{NoteKind, Role, SymbolKind, Traits};

const MODULE_HOOKS: [&str; 7] = [
    "setup_module",
    "teardown_module",
    "setup_function",
    "teardown_function",
    "setUpModule",
    "tearDownModule",
    "load_tests",
];
/// Decorators that do not register the function anywhere.
const PLAIN_DECORATORS: [&str; 14] = [
    "property",
    "cached_property",
    "setter",
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "overload",
    "override",
    "wraps",
    "cache",
    "lru_cache",
    "contextmanager",
    "asynccontextmanager",
    "dataclass",
];

pub(super) fn function<'a>(reader: &mut Reader<'a>, statement: &'a Stmt, function: &'a StmtFunctionDef) {
    let kind = if reader.facts.within() == SymbolKind::Type { SymbolKind::Method } else { SymbolKind::Function };
    let decorations = || function.decorator_list.iter().map(Decoration::of);
    let fixture = decorations().find(|decoration| decoration.name.ends_with("fixture"));
    let fixture_name = fixture.and_then(|fixture| plain_string(fixture.keyword("name")?));
    let name = fixture_name.unwrap_or(&function.name);
    reader.symbol(statement, kind, name, |reader| {
        if reader.enter_node(statement.into()).is_traverse() {
            decorations().for_each(|decoration| decoration.apply(reader, kind));
            // Leave the name out of the digest, so that a rename can be detected.
            if fixture_name.is_none() {
                reader.skip(&function.name);
            }
            read_name(reader, name, fixture);
            let tables = decorations().filter(|it| it.name == "parametrize" && it.keyword("indirect").is_none());
            let columns = tables.filter_map(|table| table.arguments?.args.first()).map(|names| reader.source.of(names));
            let columns: Vec<&str> =
                columns.flat_map(|names| names.split(|at: char| !at.is_alphanumeric() && at != '_')).collect();
            declare(reader, &function.parameters, &columns);
            function.type_params.iter().for_each(|parameters| reader.visit_type_params(parameters));
            reader.visit_parameters(&function.parameters);
            function.returns.iter().for_each(|returns| reader.visit_expr(returns));
            // These docstrings are used at run time: as a command's help text, or as the description of a language
            // model's tool.
            let is_shown = decorations().any(|decoration| ["command", "group", "tool"].contains(&decoration.name));
            reader.deferred(|reader| body(reader, &function.body, is_shown));
        }
        reader.leave_node(statement.into());
    });
}

pub(super) fn class<'a>(reader: &mut Reader<'a>, statement: &'a Stmt, class: &'a StmtClassDef) {
    reader.symbol(statement, SymbolKind::Type, &class.name, |reader| {
        if reader.enter_node(statement.into()).is_traverse() {
            class.decorator_list.iter().for_each(|decorator| Decoration::of(decorator).apply(reader, SymbolKind::Type));
            reader.skip(&class.name);
            if class.name.starts_with("Test") {
                reader.facts.set(Traits::SUITE);
            }
            class.type_params.iter().for_each(|parameters| reader.visit_type_params(parameters));
            class.arguments.iter().for_each(|arguments| inherit(reader, arguments));
            body(reader, &class.body, false);
        }
        reader.leave_node(statement.into());
    });
}

#[derive(Clone, Copy)]
struct Decoration<'a> {
    decorator: &'a Decorator,
    callee: &'a Expr,
    /// The last name of the callee.
    name: &'a str,
    arguments: Option<&'a Arguments>,
}

impl<'a> Decoration<'a> {
    fn of(decorator: &'a Decorator) -> Self {
        let call = decorator.expression.as_call_expr();
        let callee = call.map_or(&decorator.expression, |call| &call.func);
        Self { decorator, callee, name: last_name(callee), arguments: call.map(|call| &call.arguments) }
    }

    fn keyword(self, name: &str) -> Option<&'a Expr> {
        Some(&self.arguments?.find_keyword(name)?.value)
    }

    fn apply(self, reader: &mut Reader<'a>, kind: SymbolKind) {
        reader.visit_decorator(self.decorator);
        let is_plain = PLAIN_DECORATORS.contains(&self.name);
        // Keep cache decorators as marks, since test selection uses them to find caches.
        if !is_plain || self.name.contains("cache") {
            reader.facts.mark(reader.source.line(self.decorator.start()), reader.source.of(self.decorator));
        }
        if is_plain {
            return;
        }
        reader.facts.set(if kind == SymbolKind::Method {
            Traits::DECORATED | Traits::IMPLICIT
        } else {
            Traits::DECORATED
        });
        if self.name == "skip" {
            reader.facts.set(Traits::SKIPPED);
        }
        if reader.is_deferred {
            return;
        }
        reader.runs_on_load(self.callee);
        reader.relates(self.callee, Role::Extends);
        if let Some(arguments) = self.arguments.filter(|_| ["receiver", "listens_for"].contains(&self.name)) {
            for argument in arguments.args.iter().chain(arguments.keywords.iter().map(|keyword| &keyword.value)) {
                relations::listen_to(reader, argument);
            }
        }
    }
}

fn inherit<'a>(reader: &mut Reader<'a>, arguments: &'a Arguments) {
    reader.visit_arguments(arguments);
    if arguments.find_keyword("metaclass").is_some_and(|keyword| last_name(&keyword.value) != "ABCMeta") {
        reader.facts.set(Traits::HOOKS_SUBTYPES);
    }
    for base in arguments.args.iter().map(|base| base.as_subscript_expr().map_or(base, |generic| &generic.value)) {
        let name = last_name(base);
        if let Some(path) = path(base).filter(|_| !["object", "ABC", "Generic", "Protocol"].contains(&name)) {
            reader.facts.uses(&path, Role::Inherits);
            reader.facts.set(if name.ends_with("TestCase") { Traits::SUITE_BASE } else { Traits::empty() });
        }
    }
}

fn read_name(reader: &mut Reader, name: &str, fixture: Option<Decoration>) {
    if let Some(fixture) = fixture {
        let is_automatic = fixture.keyword("autouse").is_some_and(|value| reader.source.of(value) != "False");
        reader.facts.set(if is_automatic { Traits::FIXTURE | Traits::RUNS_AUTOMATICALLY } else { Traits::FIXTURE });
    }
    match (reader.facts.within(), name) {
        (_, name) if name.starts_with("test") && fixture.is_none() => reader.facts.set(Traits::TEST),
        (SymbolKind::Method, "__init_subclass__") => {
            reader.facts.set_on_parent(Traits::HOOKS_SUBTYPES | Traits::ABSTRACT)
        }
        (SymbolKind::Function, name) if name.starts_with("pytest_") || MODULE_HOOKS.contains(&name) => {
            reader.facts.set(Traits::RUNS_AUTOMATICALLY);
        }
        _ => {}
    }
    if name.starts_with("__") && name.ends_with("__") {
        reader.facts.set(Traits::IMPLICIT);
    }
}

/// Declares a function's parameters. Each requests a fixture, unless it is one of the parametrised `columns`.
fn declare(reader: &mut Reader, parameters: &Parameters, columns: &[&str]) {
    for parameter in parameters {
        let name = parameter.name().as_str();
        reader.facts.declare_in_function(name);
        if !reader.is_deferred && !["self", "cls"].contains(&name) && !columns.contains(&name) {
            reader.facts.uses(&[name], Role::Requests);
        }
        // In its own default value, as in `def total(rate=rate)`, the name refers to the outer variable.
        if parameter.default().and_then(|default| reader.source.of(default).split(['.', '(', '[']).next()) == Some(name)
        {
            reader.facts.declare_global(name);
        }
    }
}

/// Reads a body. Its docstring is treated as a comment, unless the program visibly uses it.
pub(super) fn body<'a>(reader: &mut Reader<'a>, statements: &'a [Stmt], is_shown: bool) {
    let is_docstring = |first: &&Stmt| first.as_expr_stmt().is_some_and(|alone| alone.value.is_string_literal_expr());
    let Some(docstring) = statements.first().filter(is_docstring) else { return reader.visit_body(statements) };
    let text = reader.source.of(docstring);
    reader.facts.prose(reader.facts.current, NoteKind::Docstring, reader.source.line(docstring.start()), text);
    reader.facts.docstring(text);
    if reader.facts.within() == SymbolKind::Module && reader.source.text.contains("__doc__") {
        reader.facts.add_to_module_digest(text);
    } else if is_shown || text.contains(">>>") {
        reader.facts.add_text_to_digest(text);
    }
    reader.skip(docstring);
    reader.visit_body(&statements[1..]);
}

/// `pytestmark = ...` marks every test of its module or class.
pub(super) fn marks_of_all_tests(reader: &mut Reader, marks: &Expr) {
    let text = reader.source.of(marks);
    reader.facts.mark(reader.source.line(marks.start()), text);
    if text.split(|c: char| !c.is_alphanumeric() && c != '.').any(|word| word.ends_with("mark.skip")) {
        reader.facts.set(Traits::SKIPPED);
    }
}
