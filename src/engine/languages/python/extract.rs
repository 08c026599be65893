//! Statements, variables and calls.

use tree_sitter::Node;

use super::{definitions, imports};
use crate::engine::languages::extract::{Walk, named_children};
use crate::engine::languages::facts::{LiteralKind, Role, SymbolKind, Traits};

const STORING_METHODS: [&str; 7] = ["append", "add", "update", "setdefault", "extend", "insert", "register"];
/// They take a model or schema by its name, so that it need not be imported.
#[rustfmt::skip]
const RELATING_CALLS: [&str; 12] = [
    "relationship", "Relationship", "ForeignKey", "ForeignKeyField", "OneToOneField", "ManyToManyField",
    "GenericRelation", "ReferenceField", "EmbeddedDocumentField", "Nested", "Pluck", "get_model",
];
/// They find code by a name that usually stands in a settings file.
const FINDERS: [&str; 3] = ["pydoc.locate", "pkgutil.resolve_name", "hydra.utils.instantiate"];

pub fn enter<'t>(walk: &mut Walk<'t>, node: Node<'t>, kind: &'static str) {
    match kind {
        "attribute" if walk.text(node).ends_with("mark.django_db") => walk.set(Traits::LOADS_BY_NAME),
        "identifier" | "attribute" | "argument_list" | "block" | "string_content" | "string_end" => {}
        "import_statement" => imports::plain(walk, node),
        "import_from_statement" => imports::from_module(walk, node),
        "decorated_definition" => definitions::decorated(walk, node),
        "function_definition" | "class_definition" if walk.ancestor_kind(1) != "decorated_definition" => {
            definitions::open(walk, node, node, &[]);
        }
        "module" => definitions::docstring(walk, node, false),
        "string_start" => walk.absorb(walk.text(node).trim_end_matches(['"', '\''])),
        "call" => call(walk, node),
        // `table[1,]` looks up a tuple.
        "subscript" if node.child_count() == 5 && node.named_child_count() == 2 => walk.absorb(","),
        "assignment" | "augmented_assignment" | "for_statement" if walk.is_deferred() => assign_in_function(walk, node),
        "assignment" if walk.within() == SymbolKind::Type => assign_in_class(walk, node),
        "as_pattern_target" if walk.is_deferred() => {
            bound_names(walk, node).into_iter().for_each(|name| walk.declare_in_function(name));
        }
        "global_statement" => {
            for name in named_children(node) {
                walk.declare_global(walk.text(name));
                walk.relates(name, Role::Writes);
            }
        }
        _ if is_top_level(walk) => top_level(walk, node, kind),
        _ => {}
    }
}

fn is_top_level(walk: &Walk) -> bool {
    matches!(walk.within(), SymbolKind::Module | SymbolKind::Statement)
        && matches!(walk.ancestor_kind(1), "module" | "block")
}

fn top_level<'t>(walk: &mut Walk<'t>, statement: Node<'t>, kind: &str) {
    let expression =
        if kind == "expression_statement" { statement.named_child(0).unwrap_or(statement) } else { statement };
    let target = match expression.kind() {
        "string" | "pass_statement" => return walk.ignore(statement),
        "assignment" | "augmented_assignment" | "type_alias_statement" => expression.child_by_field_name("left"),
        _ => None,
    };
    let names = target.map(|target| bound_names(walk, target)).unwrap_or_default();
    if let Some((&name, others)) = names.split_first() {
        others.iter().for_each(|other| walk.alias(other, &[name]));
        return value(walk, statement, expression, name);
    }
    let in_script_part = walk.within() == SymbolKind::Statement && !walk.is_inside(Traits::EAGER);
    walk.open_statement(statement);
    if in_script_part || walk.field_text(statement, "condition").starts_with("__name__") {
        return;
    }
    walk.set(Traits::EAGER);
    if let Some(target) = target {
        walk.relates(without_subscripts(target), Role::Extends);
    } else if let Some(callee) = expression.child_by_field_name("function") {
        walk.relates(without_subscripts(callee), Role::Extends);
        // `install_routes(app)` and `login.init_app(app)` alter what they are given.
        let first = expression.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
        if let Some(first) = first.filter(|&first| walk.text(first).starts_with(char::is_lowercase))
            && (callee.kind() == "identifier" || walk.text(callee).ends_with(".init_app"))
        {
            walk.relates(first, Role::Extends);
        }
    }
}

fn value<'t>(walk: &mut Walk<'t>, statement: Node<'t>, assignment: Node<'t>, name: &str) {
    if name == "pytestmark" {
        definitions::marks_of_all_tests(walk, assignment);
    }
    walk.open(statement, SymbolKind::Value, name);
    if let Some(target) = assignment.child_by_field_name("left") {
        walk.handled(target.end_byte());
    }
    if name.starts_with("pytest") || name.starts_with("collect_ignore") {
        walk.set(Traits::AMBIENT);
    }
    if let Some(plugins) = assignment.child_by_field_name("right").filter(|_| name == "pytest_plugins") {
        for plugin in named_children(plugins).into_iter().chain([plugins]) {
            if let Some(module) = walk.plain_string(plugin) {
                walk.literal(LiteralKind::Module, module);
            }
        }
    }
    // Django loads whole applications by these names.
    if let Some(apps) = assignment.child_by_field_name("right").filter(|_| name.ends_with("_APPS")) {
        for app in named_children(apps) {
            if let Some(package) = walk.plain_string(app) {
                walk.literal(LiteralKind::Module, &format!("{package}."));
            }
        }
    }
}

fn without_subscripts(mut node: Node) -> Node {
    while let Some(value) = node.child_by_field_name("value").filter(|_| node.kind() == "subscript") {
        node = value;
    }
    node
}

/// The variables that an assignment's target binds.
fn bound_names<'t>(walk: &Walk<'t>, target: Node<'t>) -> Vec<&'t str> {
    let (mut names, mut pending) = (Vec::new(), vec![target]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            "identifier" => names.push(walk.text(node)),
            "attribute" | "subscript" => {}
            _ => pending.extend(named_children(node).into_iter().rev()),
        }
    }
    names
}

fn assign_in_function<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let Some(target) = node.child_by_field_name("left") else { return };
    if target.kind() == "subscript" {
        walk.relates(without_subscripts(target), Role::Writes);
    } else if target.kind() == "attribute" {
        let owner = walk.field_text(target, "object");
        if ["self.__class__", "type(self)", "request.cls", "pytest"].contains(&owner) || owner.starts_with("Test") {
            walk.set(Traits::SHARES_STATE);
        }
    } else if walk.within() != SymbolKind::Type {
        bound_names(walk, target).into_iter().for_each(|name| walk.declare_in_function(name));
    }
}

fn assign_in_class<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let Some(target) = node.child_by_field_name("left") else { return };
    walk.handled(target.end_byte());
    relate_to_quoted_types(walk, walk.field_text(node, "type"));
    match (walk.text(target), walk.field_text(node, "right")) {
        ("pytestmark", _) => definitions::marks_of_all_tests(walk, node),
        ("__test__", "False") => walk.set(Traits::ABSTRACT),
        _ => {}
    }
}

fn call<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let Some(callee) = walk.callee() else { return };
    let name = walk.text(callee).rsplit('.').next().unwrap_or_default();
    let arguments = || node.child_by_field_name("arguments").map(named_children).unwrap_or_default();
    match name {
        "import_module" | "__import__" | "import_string" | "importorskip" | "spec_from_file_location" => {
            let module = arguments().first().and_then(|&first| walk.plain_string(first));
            imports::by_name(walk, node, module.filter(|_| name != "spec_from_file_location"));
        }
        "globals" | "eval" | "exec" if callee.kind() == "identifier" => walk.set(Traits::REFLECTS),
        "__subclasses__" if walk.within() == SymbolKind::Method => walk.set_on_parent(Traits::ABSTRACT),
        "__subclasses__" => walk.set(Traits::LOADS_BY_NAME),
        "system" | "popen" if walk.text(callee).starts_with("os.") => walk.set(Traits::RUNS_PROGRAM),
        "create_subprocess_exec" | "create_subprocess_shell" => walk.set(Traits::RUNS_PROGRAM),
        _ if FINDERS.contains(&walk.text(callee)) => walk.set(Traits::LOADS_BY_NAME),
        _ if RELATING_CALLS.contains(&name) => relate(walk, &arguments()),
        "getfixturevalue" | "usefixtures" | "lazy_fixture" | "lf" => {
            for argument in arguments() {
                match walk.plain_string(argument) {
                    Some(fixture) => walk.uses(&[fixture], Role::Requests),
                    None => walk.set(Traits::REFLECTS),
                }
            }
        }
        "getattr" | "hasattr" => {
            if let Some(member) = arguments().get(1).and_then(|&second| walk.plain_string(second)) {
                walk.mentions(member);
            }
        }
        _ if STORING_METHODS.contains(&name) && walk.is_deferred() => {
            if let Some(receiver) = callee.child_by_field_name("object") {
                walk.relates(without_subscripts(receiver), Role::Writes);
            }
        }
        _ => {}
    }
}

fn relate<'t>(walk: &mut Walk<'t>, arguments: &[Node<'t>]) {
    let keyword = |argument: Node| walk.field_text(argument, "name");
    let has_way_back = arguments.iter().any(|&argument| keyword(argument) == "backref");
    let named = arguments.iter().filter(|&&argument| ["", "to", "through", "model_name"].contains(&keyword(argument)));
    let values = named.map(|&argument| argument.child_by_field_name("value").unwrap_or(argument));
    for model in values.filter_map(|value| walk.plain_string(value)).collect::<Vec<_>>() {
        walk.relates_by_name(model, Role::Relates);
        if has_way_back {
            walk.relates_by_name(model, Role::Extends);
        }
    }
}

/// Models and dataclasses resolve the quoted parts of their fields' types.
fn relate_to_quoted_types<'t>(walk: &mut Walk<'t>, annotation: &str) {
    let quoted = annotation.split(['"', '\'']).skip(1).step_by(2).filter(|_| !annotation.contains("Literal["));
    for name in quoted.flat_map(|part| part.split(['[', ']', '|', ',', ' '])) {
        walk.relates_by_name(name, Role::Relates);
    }
}
