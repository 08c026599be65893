//! Reads and edits tests written with pytest and unittest.

mod emitter;
mod expressions;
mod fold;
mod idioms;
mod statements;

use crate::engine::languages::python::extract::facts_of;
use crate::engine::languages::python::source::Source;
use crate::engine::model::ParseLimits;
use crate::engine::syntax::Unreadable;
use crate::engine::syntax::facts::Facts;
use crate::engine::syntax::suites::{
    Check, Dialect, DialectRules, Fold, Folded, Idioms, Item, NameRole, Node, NodeKind, Parsing, Role, Tree, Value,
};

#[rustfmt::skip]
static RULES: DialectRules = DialectRules {
    language: "python",
    parsing: Parsing::OwnParser(parse),
    has_fixtures: true,
    has_docstrings: true,
    has_camel_case: false,
    has_class_for_file: false,
    harmless_calls: &[
        "print", "pprint", "len", "str", "repr", "list", "dict", "set", "tuple", "range", "sorted", "enumerate", "zip",
        "object", "super", "date", "datetime", "timedelta", "Decimal", "Path", "StringIO", "BytesIO", "logging", "time",
        "sleep", "mock", "patch", "Mock", "MagicMock", "unittest",
    ],
    harmless_fixtures: &["self", "cls", "tmp_path", "tmpdir", "monkeypatch", "capsys", "capfd", "caplog", "mocker"],
    harmless_marks: &["fixture", "parametrize", "asyncio", "anyio", "slow", "unit", "skipif", "skipIf", "skipUnless"],
    harmless_bases: &["object", "TestCase", "IsolatedAsyncioTestCase"],
    checking_comments: &["type: ignore", "pyright:", ">>>"],
};
const HOOKS: [&str; 10] = [
    "setUp",
    "tearDown",
    "asyncSetUp",
    "asyncTearDown",
    "setup",
    "teardown",
    "setup_method",
    "teardown_method",
    "setup_function",
    "teardown_function",
];
/// These wrap every test of their class.
const RUNNING_METHODS: [&str; 5] = ["run", "__call__", "__init__", "_pre_setup", "_post_teardown"];

fn parse(text: &str, limits: ParseLimits) -> Result<(Facts, Tree), Unreadable> {
    Source::parse(text, limits, |source| Ok((facts_of(source)?, emitter::tree_of(source))))
}

pub struct Python;

impl Dialect for Python {
    fn idioms(&self) -> &'static Idioms {
        &idioms::IDIOMS
    }

    fn rules(&self) -> &'static DialectRules {
        &RULES
    }

    fn node_kind(&self, kind: &str) -> NodeKind {
        match kind {
            "identifier" => NodeKind::Name,
            "string_content" | "format_specifier" => NodeKind::Label,
            "integer" => NodeKind::Literal(Value::Int),
            "float" => NodeKind::Literal(Value::Float),
            "string" => NodeKind::Literal(Value::Text),
            "true" | "false" => NodeKind::Literal(Value::Bool),
            "none" => NodeKind::Literal(Value::Null),
            "attribute" => NodeKind::Member,
            "call" => NodeKind::Call,
            "await" => NodeKind::Around,
            "assignment" | "augmented_assignment" | "named_expression" => NodeKind::Assignment,
            "function_definition" | "lambda" => NodeKind::Function,
            "block" => NodeKind::Block,
            "raise_statement" => NodeKind::Throw,
            "import_statement" | "import_from_statement" | "future_import_statement" => NodeKind::Import,
            "decorator" => NodeKind::Mark,
            "expression_statement" | "parenthesized_expression" => NodeKind::Wrapper,
            _ => NodeKind::Other,
        }
    }

    fn place(&self, parent: &str, field: &str) -> NameRole {
        match (parent, field) {
            ("attribute", "attribute") | ("keyword_argument", "name") | ("dotted_name", _) => NameRole::Label,
            ("aliased_import", "alias") => NameRole::Label,
            ("assignment" | "for_statement" | "for_in_clause", "left") | ("named_expression", "name") => {
                NameRole::Binds
            }
            ("as_pattern", "alias") => NameRole::Binds,
            // Frameworks read the names of functions and of their parameters.
            ("function_definition", "name" | "parameters") | ("class_definition", "name") => NameRole::BindsSpelled,
            ("lambda", "parameters") => NameRole::BindsSpelled,
            _ => NameRole::Plain,
        }
    }

    fn item(&self, statement: Node) -> Item {
        let definition = statement.child("definition").unwrap_or(statement);
        let marks: Vec<Node> = statement.parts().filter(|part| part.node_kind() == NodeKind::Mark).collect();
        let item = match definition.grammar_kind() {
            "class_definition" => Item {
                bases: definition.child("superclasses").into_iter().flat_map(Node::parts).map(Node::id).collect(),
                ..Item::defined_by(Role::Group, definition)
            },
            "function_definition" => function(definition, &marks),
            "assignment" if statement.child_text("left") == "pytestmark" => Item::of(Role::Statement),
            "assignment" => Item::variable(statement, true),
            _ if statement.node_kind() == NodeKind::Import => Item::of(Role::Import),
            _ => Item::of(Role::Statement),
        };
        Item { marks: marks.into_iter().map(Node::id).collect(), ..item }
    }

    fn bindings<'a>(&self, import: Node<'a>) -> Vec<(&'a str, Node<'a>)> {
        let bound = |name: Node<'a>| name.child("alias").unwrap_or(name).text().split('.').next().unwrap_or_default();
        let names =
            import.parts().filter(|part| part.field() == "name" && import.grammar_kind() != "future_import_statement");
        names.map(|name| (bound(name), name)).collect()
    }

    fn check<'a>(&self, node: Node<'a>) -> Option<Check<'a>> {
        match node.grammar_kind() {
            "assert_statement" => Some(Check::holds(node.parts().next()?)),
            // A subscript used as a statement is a check: it fails if the key is missing.
            "subscript" if node.parent()?.node_kind() == NodeKind::Block => Some(Check::Other),
            _ => None,
        }
    }

    fn is_ordinary(&self, _: &Item) -> bool {
        true
    }

    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str> {
        fold::parametrize(fold)
    }
}

fn function(definition: Node, marks: &[Node]) -> Item {
    let name = definition.child_text("name");
    let Some(fixture) = marks.iter().find(|mark| mark.last_name().ends_with("fixture")) else {
        let is_hook = ["setup", "teardown", "pytest_"].iter().any(|start| name.to_lowercase().starts_with(start));
        let role = match name {
            _ if name.starts_with("test") => Role::Test,
            _ if HOOKS.contains(&name) || RUNNING_METHODS.contains(&name) => Role::Hook { is_shared: false },
            _ if is_hook => Role::Hook { is_shared: true },
            _ => Role::Definition,
        };
        return Item::defined_by(role, definition);
    };
    let keyword = |name: &str| {
        let argument =
            fixture.all().find(|part| part.grammar_kind() == "keyword_argument" && part.child_text("name") == name);
        argument.and_then(Node::value).map(|value| value.unquoted().1)
    };
    let role = Role::Fixture {
        is_automatic: keyword("autouse").is_some_and(|value| value != "False"),
        is_shared: keyword("scope").is_some_and(|scope| scope != "function"),
    };
    Item { name: keyword("name").unwrap_or(name).to_owned(), ..Item::defined_by(role, definition) }
}
