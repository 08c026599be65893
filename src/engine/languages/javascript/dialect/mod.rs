//! Reads and edits tests written with Jest, Vitest and Mocha, in JavaScript and TypeScript.

mod fold;
mod idioms;

use crate::engine::syntax::suites::{
    Check, Dialect, DialectRules, Fold, Folded, Idioms, Item, NameRole, Node, NodeKind, Parsing, Role, Value,
};

#[rustfmt::skip]
static RULES: DialectRules = DialectRules {
    language: "javascript",
    parsing: Parsing::Grammar,
    has_fixtures: false,
    has_docstrings: false,
    has_camel_case: true,
    has_class_for_file: false,
    harmless_calls: &[
        "console", "Math", "Date", "String", "Array", "Object", "Map", "Set", "Symbol", "jest", "vi", "beforeEach",
        "afterEach", "beforeAll", "afterAll", "before", "after",
    ],
    harmless_fixtures: &[],
    harmless_marks: &["each", "only", "concurrent", "sequential"],
    harmless_bases: &[],
    checking_comments: &["@ts-expect-error", "$Expect", "$FlowExpectedError"],
};
const TESTS: [&str; 7] = ["it", "test", "specify", "fit", "xit", "xtest", "xspecify"];
const GROUPS: [&str; 6] = ["describe", "suite", "context", "fdescribe", "xdescribe", "xcontext"];

pub struct JavaScript;

impl Dialect for JavaScript {
    fn idioms(&self) -> &'static Idioms {
        &idioms::IDIOMS
    }

    fn rules(&self) -> &'static DialectRules {
        &RULES
    }

    fn node_kind(&self, kind: &str) -> NodeKind {
        match kind {
            "identifier" | "type_identifier" | "this" => NodeKind::Name,
            "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => NodeKind::SpelledName,
            "property_identifier" | "private_property_identifier" | "string_fragment" | "regex" => NodeKind::Label,
            "number" => NodeKind::Literal(Value::Int),
            "string" | "template_string" => NodeKind::Literal(Value::Text),
            "true" | "false" => NodeKind::Literal(Value::Bool),
            "null" | "undefined" => NodeKind::Literal(Value::Null),
            "member_expression" => NodeKind::Member,
            "call_expression" => NodeKind::Call,
            "new_expression" => NodeKind::New,
            "await_expression" | "non_null_expression" => NodeKind::Around,
            "variable_declarator" | "assignment_expression" => NodeKind::Assignment,
            "augmented_assignment_expression" | "update_expression" => NodeKind::Assignment,
            "arrow_function" | "function_expression" | "function_declaration" | "method_definition" => {
                NodeKind::Function
            }
            "statement_block" => NodeKind::Block,
            "throw_statement" => NodeKind::Throw,
            "import_statement" | "import" => NodeKind::Import,
            "expression_statement" | "parenthesized_expression" => NodeKind::Wrapper,
            _ => NodeKind::Other,
        }
    }

    fn place(&self, parent: &str, field: &str) -> NameRole {
        match (parent, field) {
            ("variable_declarator", "name") | ("for_in_statement", "left") | ("formal_parameters", _) => {
                NameRole::Binds
            }
            ("arrow_function" | "catch_clause", "parameter") | ("pair_pattern", "value") => NameRole::Binds,
            ("function_declaration" | "class_declaration", "name") => NameRole::BindsSpelled,
            ("jsx_opening_element" | "jsx_closing_element" | "jsx_self_closing_element", "name") => NameRole::Spelled,
            _ => NameRole::Plain,
        }
    }

    fn item(&self, statement: Node) -> Item {
        let declared = statement.child("declaration").unwrap_or(statement);
        let value = declared.parts().next().and_then(Node::value).map(Node::bare);
        match declared.grammar_kind() {
            "import_statement" => Item::of(Role::Import),
            "function_declaration" | "class_declaration" | "interface_declaration" | "type_alias_declaration" => {
                Item::defined_by(Role::Definition, declared)
            }
            "lexical_declaration" | "variable_declaration" => match value {
                Some(_) if declared.parts().all(|part| part.value().is_some_and(is_required)) => Item::of(Role::Import),
                Some(value) if value.node_kind() == NodeKind::Function => {
                    Item { role: Role::Definition, ..Item::variable(declared, false) }
                }
                _ => Item::variable(declared, true),
            },
            "call_expression" => call(statement),
            _ => Item::of(Role::Statement),
        }
    }

    fn bindings<'a>(&self, import: Node<'a>) -> Vec<(&'a str, Node<'a>)> {
        let binding = |name: Node<'a>| {
            let parent = name.parent()?;
            match parent.grammar_kind() {
                "import_specifier" => (parent.parts().last()? == name).then_some((name.text(), parent)),
                "namespace_import" | "pair_pattern" | "variable_declarator"
                    if name.field() != "value" || name.declares() =>
                {
                    Some((name.text(), parent))
                }
                "import_clause" | "object_pattern" => Some((name.text(), name)),
                _ => None,
            }
        };
        import.all().filter(|node| node.is_name()).filter_map(binding).collect()
    }

    fn check<'a>(&self, node: Node<'a>) -> Option<Check<'a>> {
        let checks_a_type = match node.grammar_kind() {
            "satisfies_expression" | "type_alias_declaration" => true,
            "variable_declarator" => node.child("type").is_some() && node.value().is_some_and(|at| !at.is_literal()),
            _ => false,
        };
        checks_a_type.then_some(Check::Other)
    }

    fn is_ordinary(&self, _: &Item) -> bool {
        true
    }

    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str> {
        fold::table(fold)
    }
}

/// Whether a value is `require("a")` or `require("a").b`. The result of calling the module does not count.
fn is_required(value: Node) -> bool {
    value
        .chain()
        .find(|link| link.node_kind() != NodeKind::Member)
        .and_then(Node::callee)
        .is_some_and(|at| at.text() == "require")
}

fn call(call: Node) -> Item {
    let (Some(callee), Some(first)) = (call.callee(), call.chain().last()) else { return Item::of(Role::Statement) };
    let arguments = call.arguments();
    let function = arguments.iter().copied().find(|argument| argument.node_kind() == NodeKind::Function);
    let role = match (first.text(), callee.last_name()) {
        (_, "beforeEach" | "afterEach" | "setup" | "teardown") => Role::Hook { is_shared: false },
        (_, "beforeAll" | "afterAll" | "before" | "after") => Role::Hook { is_shared: true },
        (first, last) if function.is_some() && (GROUPS.contains(&first) || last == "describe") => Role::Group,
        (first, _) if TESTS.contains(&first) => Role::Test,
        _ => Role::Statement,
    };
    if !matches!(role, Role::Group | Role::Test) {
        return Item::of(role);
    }
    let options = arguments.iter().copied().skip(1).filter(|&argument| Some(argument) != function);
    Item {
        name: arguments.first().map_or("", |title| title.unquoted().1).to_owned(),
        marks: Some(callee).filter(|callee| !callee.is_name()).into_iter().chain(options).map(Node::id).collect(),
        parameters: function.and_then(|at| at.child("parameters").or_else(|| at.child("parameter"))).map(Node::id),
        body: function.and_then(|function| function.child("body")).map(Node::id),
        ..Item::of(role)
    }
}
