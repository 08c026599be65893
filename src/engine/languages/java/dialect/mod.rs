//! Reads and edits tests written with JUnit 3, 4 and 5.

mod fold;
mod idioms;

use crate::engine::syntax::suites::{
    Check, Dialect, DialectRules, Fold, Folded, Idioms, Item, NameRole, Node, NodeKind, Parsing, Role, Value,
};

#[rustfmt::skip]
static RULES: DialectRules = DialectRules {
    language: "java",
    parsing: Parsing::Grammar,
    has_fixtures: false,
    has_docstrings: false,
    has_camel_case: true,
    has_class_for_file: true,
    harmless_calls: &[
        "System", "String", "Math", "List", "Map", "Set", "Arrays", "Collections", "ArrayList", "HashMap", "HashSet",
        "Object", "StringBuilder", "BigDecimal", "LocalDate", "Optional", "mock",
    ],
    harmless_fixtures: &[],
    harmless_marks: &[
        "Test", "Nested", "Tag", "DisplayName", "ParameterizedTest", "ValueSource", "CsvSource", "SuppressWarnings",
    ],
    harmless_bases: &["TestCase"],
    checking_comments: &[],
};
const TESTS: [&str; 5] = ["Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate"];

pub struct Java;

impl Dialect for Java {
    fn idioms(&self) -> &'static Idioms {
        &idioms::IDIOMS
    }

    fn rules(&self) -> &'static DialectRules {
        &RULES
    }

    fn node_kind(&self, kind: &str) -> NodeKind {
        match kind {
            "identifier" | "type_identifier" | "this" => NodeKind::Name,
            "decimal_integer_literal" | "hex_integer_literal" => NodeKind::Literal(Value::Int),
            "decimal_floating_point_literal" => NodeKind::Literal(Value::Float),
            "string_literal" => NodeKind::Literal(Value::Text),
            "character_literal" => NodeKind::Literal(Value::Char),
            "true" | "false" => NodeKind::Literal(Value::Bool),
            "null_literal" => NodeKind::Literal(Value::Null),
            "field_access" | "scoped_identifier" | "scoped_type_identifier" | "method_reference" => NodeKind::Member,
            "method_invocation" => NodeKind::MethodCall,
            "object_creation_expression" => NodeKind::New,
            "variable_declarator" | "assignment_expression" | "update_expression" => NodeKind::Assignment,
            "lambda_expression" | "method_declaration" | "constructor_declaration" => NodeKind::Function,
            "block" | "constructor_body" => NodeKind::Block,
            "throw_statement" => NodeKind::Throw,
            "import_declaration" => NodeKind::Import,
            "annotation" | "marker_annotation" => NodeKind::Mark,
            "expression_statement" | "parenthesized_expression" => NodeKind::Wrapper,
            _ => NodeKind::Other,
        }
    }

    fn place(&self, parent: &str, field: &str) -> NameRole {
        match (parent, field) {
            ("field_access", "field") | ("scoped_identifier" | "method_declaration", "name") => NameRole::Label,
            ("element_value_pair", "key") => NameRole::Label,
            ("method_invocation", "name") | ("method_reference", _) => NameRole::Spelled,
            ("variable_declarator" | "formal_parameter" | "enhanced_for_statement" | "resource", "name") => {
                NameRole::Binds
            }
            ("catch_formal_parameter", "name") | ("lambda_expression", "parameters") => NameRole::Binds,
            _ => NameRole::Plain,
        }
    }

    fn item(&self, statement: Node) -> Item {
        let modifiers = || statement.parts().filter(|part| part.grammar_kind() == "modifiers").flat_map(Node::children);
        let marks = || modifiers().filter(|modifier| modifier.node_kind() == NodeKind::Mark);
        let item = match statement.grammar_kind() {
            "import_declaration" => Item::of(Role::Import),
            "class_declaration" | "interface_declaration" => {
                let clauses = statement.parts().filter(|part| ["superclass", "interfaces"].contains(&part.field()));
                let bases = clauses.flat_map(Node::all).filter(|node| node.is_name());
                Item { bases: bases.map(Node::id).collect(), ..Item::defined_by(Role::Group, statement) }
            }
            "method_declaration" => Item::defined_by(role_of_method(statement, marks()), statement),
            "constructor_declaration" => Item::of(Role::Hook { is_shared: false }),
            "field_declaration" => Item::variable(statement, modifiers().any(|modifier| modifier.text() == "static")),
            "record_declaration" | "enum_declaration" => Item::defined_by(Role::Definition, statement),
            _ => Item::of(Role::Statement),
        };
        // `@DisplayName` only affects reports, so it is not counted as a mark.
        Item { marks: marks().filter(|mark| mark.last_name() != "DisplayName").map(Node::id).collect(), ..item }
    }

    fn bindings<'a>(&self, import: Node<'a>) -> Vec<(&'a str, Node<'a>)> {
        let name = import.parts().last().filter(|last| last.grammar_kind() != "asterisk");
        name.map(|name| (name.last_name(), name)).into_iter().collect()
    }

    fn check<'a>(&self, node: Node<'a>) -> Option<Check<'a>> {
        match node.grammar_kind() {
            "assert_statement" => Some(Check::holds(node.parts().next()?)),
            "cast_expression" => Some(Check::Other),
            "element_value_pair" if node.child_text("key") == "timeout" => Some(Check::Other),
            _ => None,
        }
    }

    fn is_ordinary(&self, _: &Item) -> bool {
        true
    }

    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str> {
        fold::parameterized(fold)
    }
}

fn role_of_method<'a>(method: Node, marks: impl Iterator<Item = Node<'a>>) -> Role {
    let of_mark = |mark: &str| match mark {
        "BeforeAll" | "AfterAll" | "BeforeClass" | "AfterClass" => Some(Role::Hook { is_shared: true }),
        _ if mark.starts_with("Before") || mark.starts_with("After") => Some(Role::Hook { is_shared: false }),
        _ => TESTS.contains(&mark).then_some(Role::Test),
    };
    marks.map(Node::last_name).find_map(of_mark).unwrap_or(match method.child_text("name") {
        "setUp" | "tearDown" => Role::Hook { is_shared: false },
        name if name.starts_with("test") && method.child_text("parameters") == "()" => Role::Test,
        _ => Role::Definition,
    })
}
