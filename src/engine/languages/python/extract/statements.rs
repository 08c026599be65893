//! Extracts facts from Python statements: the variables that they bind, and the objects that they modify.
//!
//! Code is *deferred* if it is in a function's body, and so does not run when the module is imported.

use ruff_python_ast::visitor::source_order::walk_stmt;
use ruff_python_ast::{AnyNodeRef, ExceptHandlerExceptHandler, Expr, Stmt, WithItem};
use ruff_text_size::{Ranged, TextRange};

use super::{Reader, definitions, imports, last_name, plain_string, without_subscripts};
use crate::engine::syntax::extract::statement_label;
use crate::engine::syntax::facts::{LiteralKind, Role, SymbolKind, Traits};

/// Objects, other than their own class, on which tests store state for each other.
const SHARED_OWNERS: [&str; 4] = ["self.__class__", "type(self)", "request.cls", "pytest"];

pub(super) fn has_block(statement: &Stmt) -> bool {
    use Stmt::*;
    matches!(statement, FunctionDef(_) | ClassDef(_) | If(_) | For(_) | While(_) | Try(_) | With(_) | Match(_))
}

pub(super) fn read<'a>(reader: &mut Reader<'a>, statement: &'a Stmt) {
    match statement {
        Stmt::Import(import) => imports::plain(reader, import),
        Stmt::ImportFrom(import) if import.module.as_deref() != Some("__future__") => {
            imports::from_module(reader, import)
        }
        Stmt::FunctionDef(function) => definitions::function(reader, statement, function),
        Stmt::ClassDef(class) => definitions::class(reader, statement, class),
        _ if matches!(reader.facts.within(), SymbolKind::Module | SymbolKind::Statement) => {
            top_level(reader, statement)
        }
        _ => walk_stmt(reader, statement),
    }
}

/// Reads the nodes that bind names within a function or class.
pub(super) fn enter<'a>(reader: &mut Reader<'a>, node: AnyNodeRef<'a>) {
    match node {
        AnyNodeRef::StmtAssign(assignment) => {
            assignment.targets.iter().for_each(|at| assign(reader, at, Some(&assignment.value)))
        }
        AnyNodeRef::StmtAnnAssign(assignment) => {
            assign(reader, &assignment.target, assignment.value.as_deref());
            if reader.facts.within() == SymbolKind::Type {
                relate_to_quoted_types(reader, reader.source.of(&*assignment.annotation));
            }
        }
        AnyNodeRef::StmtAugAssign(assignment) if reader.is_deferred => assign(reader, &assignment.target, None),
        AnyNodeRef::StmtFor(each) if reader.is_deferred => assign(reader, &each.target, None),
        AnyNodeRef::WithItem(WithItem { optional_vars: Some(target), .. }) if reader.is_deferred => {
            assign(reader, target, None)
        }
        AnyNodeRef::ExceptHandlerExceptHandler(ExceptHandlerExceptHandler { name: Some(name), .. })
            if reader.is_deferred =>
        {
            reader.facts.declare_in_function(name)
        }
        AnyNodeRef::StmtGlobal(global) => {
            for name in &global.names {
                reader.facts.declare_global(name);
                [Role::Reads, Role::Writes].into_iter().for_each(|role| reader.facts.uses(&[name], role));
            }
        }
        AnyNodeRef::StmtNonlocal(outer) => outer.names.iter().for_each(|name| reader.facts.uses(&[name], Role::Reads)),
        AnyNodeRef::StmtIf(branch) if last_name(&branch.test) == "TYPE_CHECKING" => {
            reader.type_checking_range =
                TextRange::new(branch.start(), branch.body.last().map_or(branch.start(), Ranged::end));
        }
        _ => {}
    }
}

/// Records a module-level statement as a symbol: a value if it binds a name, and otherwise a statement. A statement
/// under `if __name__ ...` is not marked as running on import.
fn top_level<'a>(reader: &mut Reader<'a>, statement: &'a Stmt) {
    let (targets, assigned): (&[Expr], Option<&Expr>) = match statement {
        Stmt::Pass(_) => return reader.skip(statement),
        Stmt::Expr(alone) if alone.value.is_string_literal_expr() => return reader.skip(statement),
        Stmt::Assign(assignment) => (&assignment.targets, Some(&assignment.value)),
        Stmt::AugAssign(assignment) => (std::slice::from_ref(&assignment.target), Some(&assignment.value)),
        Stmt::AnnAssign(assignment) => (std::slice::from_ref(&assignment.target), assignment.value.as_deref()),
        Stmt::TypeAlias(alias) => (std::slice::from_ref(&alias.name), None),
        _ => (&[], None),
    };
    let mut names = Vec::new();
    targets.iter().for_each(|target| each_bound_name(target, |name| names.push(name)));
    if let Some((&name, others)) = names.split_first() {
        for other in others {
            reader.facts.define_synthetic(reader.place(statement, statement), SymbolKind::Value, other, &[name]);
        }
        if let Some(marks) = assigned.filter(|_| name == "pytestmark") {
            definitions::marks_of_all_tests(reader, marks);
        }
        return reader.symbol(statement, SymbolKind::Value, name, |reader| {
            let bound = targets.iter().take_while(|target| !matches!(target, Expr::Attribute(_) | Expr::Subscript(_)));
            reader.handled_until = bound.last().map_or(reader.handled_until, Ranged::end);
            for place in targets.iter().filter(|target| matches!(target, Expr::Attribute(_) | Expr::Subscript(_))) {
                reader.facts.set(Traits::RUNS_ON_LOAD);
                reader.relates(without_subscripts(place), Role::Extends);
            }
            value(reader, name, assigned);
            walk_stmt(reader, statement);
        });
    }
    let in_main_block = reader.facts.within() == SymbolKind::Statement && !reader.facts.is_inside(Traits::RUNS_ON_LOAD);
    let is_main_block =
        statement.as_if_stmt().is_some_and(|branch| reader.source.of(&*branch.test).starts_with("__name__"));
    reader.symbol(statement, SymbolKind::Statement, statement_label(reader.source.of(statement)), |reader| {
        if !in_main_block && !is_main_block {
            reader.facts.set(Traits::RUNS_ON_LOAD);
            targets.iter().for_each(|target| reader.relates(without_subscripts(target), Role::Extends));
            extend_by_call(reader, statement);
        }
        walk_stmt(reader, statement);
    });
}

/// Records the objects that a module-level call may modify, such as `app` in `app.register_blueprint(api)`.
fn extend_by_call<'a>(reader: &mut Reader<'a>, statement: &'a Stmt) {
    let Some(call) = statement.as_expr_stmt().and_then(|alone| alone.value.as_call_expr()) else { return };
    reader.relates(without_subscripts(&call.func), Role::Extends);
    // Calls such as `install_routes(app)` and `login.init_app(app)` modify their first argument.
    if let Some(first) =
        call.arguments.args.first().filter(|first| reader.source.of(first).starts_with(char::is_lowercase))
        && (call.func.is_name_expr() || last_name(&call.func) == "init_app")
    {
        reader.relates(first, Role::Extends);
    }
}

/// Handles module-level variables that pytest or Django reads by name, such as `pytest_plugins` and `INSTALLED_APPS`.
fn value(reader: &mut Reader, name: &str, assigned: Option<&Expr>) {
    if name.starts_with("pytest") || name.starts_with("collect_ignore") {
        reader.facts.set(Traits::RUNS_AUTOMATICALLY);
    }
    let items = match assigned {
        Some(Expr::List(list)) => &list.elts[..],
        Some(Expr::Tuple(tuple)) => &tuple.elts,
        Some(Expr::Set(set)) => &set.elts,
        Some(other) => std::slice::from_ref(other),
        None => &[],
    };
    // These names make Django load whole applications, so the trailing dot matches every submodule.
    let ending = if name.ends_with("_APPS") {
        "."
    } else if name == "pytest_plugins" {
        ""
    } else {
        return;
    };
    for module in items.iter().filter_map(plain_string) {
        reader.facts.literal(LiteralKind::Module, &format!("{module}{ending}"));
    }
}

/// The variables that an assignment's target binds.
fn each_bound_name<'a>(target: &'a Expr, mut found: impl FnMut(&'a str)) {
    let (mut next, mut pending) = (Some(target), Vec::new());
    while let Some(target) = next {
        match target {
            Expr::Name(name) => found(&name.id),
            Expr::Tuple(tuple) => pending.extend(tuple.elts.iter().rev()),
            Expr::List(list) => pending.extend(list.elts.iter().rev()),
            Expr::Starred(starred) => pending.push(&*starred.value),
            _ => {}
        }
        next = pending.pop();
    }
}

fn assign<'a>(reader: &mut Reader<'a>, target: &'a Expr, assigned: Option<&'a Expr>) {
    let is_in_class = reader.facts.within() == SymbolKind::Type;
    match target {
        Expr::Name(name) if is_in_class && !reader.is_deferred => {
            reader.handled_until = target.end();
            match (name.id.as_str(), assigned) {
                ("pytestmark", Some(marks)) => definitions::marks_of_all_tests(reader, marks),
                ("__test__", Some(Expr::BooleanLiteral(flag))) if !flag.value => reader.facts.set(Traits::ABSTRACT),
                _ => {}
            }
        }
        _ if !reader.is_deferred => {}
        Expr::Subscript(_) => reader.relates(without_subscripts(target), Role::Writes),
        Expr::Attribute(member) => {
            let owner = reader.source.of(&*member.value);
            if SHARED_OWNERS.contains(&owner) || owner.starts_with("Test") {
                reader.facts.set(Traits::SHARES_STATE);
            }
        }
        _ if is_in_class => {}
        _ => each_bound_name(target, |name| reader.facts.declare_in_function(name)),
    }
}

/// Links the types that are quoted in a field's annotation, which models and dataclasses resolve at run time.
fn relate_to_quoted_types(reader: &mut Reader, annotation: &str) {
    // Only the first argument of `Annotated` is a type.
    let annotation =
        annotation.split_once(',').filter(|(first, _)| first.contains("Annotated[")).map_or(annotation, |it| it.0);
    let quoted = annotation.split(['"', '\'']).skip(1).step_by(2).filter(|_| !annotation.contains("Literal["));
    for name in quoted.flat_map(|part| part.split(['[', ']', '|', ',', ' '])) {
        reader.facts.relates_by_name(name, Role::Relates);
    }
}
