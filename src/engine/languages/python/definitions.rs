//! Functions and classes, and what pytest and unittest make of them.

use tree_sitter::Node;

use crate::engine::languages::extract::{Walk, named_children};
use crate::engine::languages::facts::{Role, SymbolKind, Traits};

const MODULE_HOOKS: [&str; 7] = [
    "setup_module",
    "teardown_module",
    "setup_function",
    "teardown_function",
    "setUpModule",
    "tearDownModule",
    "load_tests",
];
/// Decorators that hand the function to nobody.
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

pub fn decorated<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    if let Some(definition) = node.child_by_field_name("definition") {
        let decorators: Vec<Node> =
            named_children(node).into_iter().filter(|child| child.kind() == "decorator").collect();
        open(walk, node, definition, &decorators);
    }
}

pub fn open<'t>(walk: &mut Walk<'t>, whole: Node<'t>, definition: Node<'t>, decorators: &[Node<'t>]) {
    let kind = match definition.kind() {
        "class_definition" => SymbolKind::Type,
        _ if walk.within() == SymbolKind::Type => SymbolKind::Method,
        _ => SymbolKind::Function,
    };
    let decorations: Vec<Decoration> = decorators.iter().filter_map(|&node| Decoration::read(walk, node)).collect();
    let fixture = decorations.iter().find(|decoration| decoration.name.ends_with("fixture"));
    let fixture_name = fixture.and_then(|fixture| walk.plain_string(fixture.keyword(walk, "name")?));
    let name = match fixture_name {
        Some(name) => {
            walk.open(whole, kind, name);
            name
        }
        None => walk.define(whole, kind, definition),
    };
    if let Some(fixture) = fixture {
        let is_automatic = fixture.keyword(walk, "autouse").is_some_and(|value| value.kind() != "false");
        walk.set(if is_automatic { Traits::FIXTURE | Traits::AMBIENT } else { Traits::FIXTURE });
    }
    decorations.iter().for_each(|decoration| decoration.apply(walk, kind));
    if kind == SymbolKind::Type {
        class(walk, definition, name);
    } else {
        function(walk, definition, name, fixture.is_some());
    }
    if let Some(body) = definition.child_by_field_name("body") {
        // A command's docstring is its help text.
        docstring(walk, body, decorations.iter().any(|decoration| ["command", "group"].contains(&decoration.name)));
    }
}

struct Decoration<'t> {
    node: Node<'t>,
    callee: Node<'t>,
    /// The last name of the callee.
    name: &'t str,
    arguments: Vec<Node<'t>>,
}

impl<'t> Decoration<'t> {
    fn read(walk: &Walk<'t>, node: Node<'t>) -> Option<Self> {
        let expression = node.named_child(0)?;
        let callee = expression.child_by_field_name("function").unwrap_or(expression);
        let arguments = expression.child_by_field_name("arguments").map(named_children).unwrap_or_default();
        Some(Self { node, callee, name: walk.text(callee).rsplit('.').next()?, arguments })
    }

    fn keyword(&self, walk: &Walk, name: &str) -> Option<Node<'t>> {
        self.arguments.iter().find(|&&argument| walk.field_text(argument, "name") == name)?.child_by_field_name("value")
    }

    fn apply(&self, walk: &mut Walk<'t>, kind: SymbolKind) {
        if PLAIN_DECORATORS.contains(&self.name) {
            return;
        }
        walk.mark(self.node);
        walk.set(if kind == SymbolKind::Method { Traits::DECORATED | Traits::IMPLICIT } else { Traits::DECORATED });
        if self.name == "skip" {
            walk.set(Traits::SKIPPED);
        }
        if walk.is_deferred() {
            return;
        }
        walk.runs_on_load(Some(self.callee));
        walk.relates(self.callee, Role::Extends);
        // A signal's receiver is called by whoever sends the signal or saves the model.
        if ["receiver", "listens_for"].contains(&self.name) {
            for &argument in &self.arguments {
                walk.relates(argument.child_by_field_name("value").unwrap_or(argument), Role::Extends);
            }
        }
    }
}

fn class<'t>(walk: &mut Walk<'t>, definition: Node<'t>, name: &str) {
    if name.starts_with("Test") {
        walk.set(Traits::SUITE);
    }
    for base in definition.child_by_field_name("superclasses").map(named_children).unwrap_or_default() {
        if walk.field_text(base, "name") == "metaclass" && !walk.text(base).ends_with("ABCMeta") {
            walk.set(Traits::HOOKS_SUBTYPES);
        }
        let base = base.child_by_field_name("value").filter(|_| base.kind() == "subscript").unwrap_or(base);
        let Some(path) = walk.path(base) else { continue };
        match path[path.len() - 1] {
            "object" | "ABC" | "Generic" | "Protocol" => {}
            name => {
                walk.uses(&path, Role::Inherits);
                if name.ends_with("TestCase") {
                    walk.set(Traits::SUITE_BASE);
                }
            }
        }
    }
}

fn function<'t>(walk: &mut Walk<'t>, definition: Node<'t>, name: &str, is_fixture: bool) {
    match (walk.within(), name) {
        (_, name) if name.starts_with("test") && !is_fixture => walk.set(Traits::TEST),
        (SymbolKind::Method, "__init_subclass__") => walk.set_on_parent(Traits::HOOKS_SUBTYPES | Traits::ABSTRACT),
        (SymbolKind::Function, name) if name.starts_with("pytest_") || MODULE_HOOKS.contains(&name) => {
            walk.set(Traits::AMBIENT);
        }
        _ => {}
    }
    if name.starts_with("__") && name.ends_with("__") {
        walk.set(Traits::IMPLICIT);
    }
    for parameter in definition.child_by_field_name("parameters").map(named_children).unwrap_or_default() {
        let identifier = std::iter::successors(Some(parameter), |node| node.named_child(0)).last().unwrap_or(parameter);
        let name = walk.text(identifier);
        walk.declare_in_function(name);
        if !walk.is_deferred() && !["self", "cls"].contains(&name) {
            walk.uses(&[name], Role::Requests);
        }
        // The name hides nothing in its own default, as in `def total(rate=rate)`.
        if walk.field_text(parameter, "value").split(['.', '(', '[']).next() == Some(name) {
            walk.declare_global(name);
        }
    }
}

/// A docstring counts as a comment, unless the program can be seen to use it.
pub fn docstring<'t>(walk: &mut Walk<'t>, body: Node<'t>, is_shown: bool) {
    let first = (0..).map_while(|at| body.named_child(at)).find(|child| !child.is_extra());
    let Some(statement) = first.filter(|statement| statement.kind() == "expression_statement") else { return };
    let Some(string) = statement.named_child(0).filter(|child| child.kind() == "string") else { return };
    walk.docstring(string);
    if walk.within() == SymbolKind::Module && walk.source().contains("__doc__") {
        walk.absorb_in_module(walk.text(string));
    } else if is_shown || walk.text(string).contains(">>>") {
        walk.absorb(walk.text(string));
    }
    walk.ignore(statement);
}

/// `pytestmark = ...` marks every test of its module or class.
pub fn marks_of_all_tests<'t>(walk: &mut Walk<'t>, assignment: Node<'t>) {
    let Some(marks) = assignment.child_by_field_name("right") else { return };
    walk.mark(marks);
    if walk.text(marks).split(|c: char| !c.is_alphanumeric() && c != '.').any(|word| word.ends_with("mark.skip")) {
        walk.set(Traits::SKIPPED);
    }
}
