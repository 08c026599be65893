//! JUnit 3, 4 and 5.

mod fold;
mod idioms;

use crate::engine::syntax::suites::{
    Check, Dialect, Fold, Folded, Form, Habits, Idioms, Item, Piece, Place, Role, Value,
};

#[rustfmt::skip]
static HABITS: Habits = Habits {
    language: "java",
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

    fn habits(&self) -> &'static Habits {
        &HABITS
    }

    fn form(&self, kind: &str) -> Form {
        match kind {
            "identifier" | "type_identifier" | "this" => Form::Name,
            "decimal_integer_literal" | "hex_integer_literal" => Form::Literal(Value::Whole),
            "decimal_floating_point_literal" => Form::Literal(Value::Fraction),
            "string_literal" => Form::Literal(Value::Text),
            "character_literal" => Form::Literal(Value::Letter),
            "true" | "false" => Form::Literal(Value::Truth),
            "null_literal" => Form::Literal(Value::Nothing),
            "field_access" | "scoped_identifier" | "scoped_type_identifier" | "method_reference" => Form::Member,
            "method_invocation" => Form::MethodCall,
            "object_creation_expression" => Form::New,
            "variable_declarator" | "assignment_expression" | "update_expression" => Form::Assignment,
            "lambda_expression" | "method_declaration" | "constructor_declaration" => Form::Function,
            "block" | "constructor_body" => Form::Block,
            "throw_statement" => Form::Throw,
            "import_declaration" => Form::Import,
            "annotation" | "marker_annotation" => Form::Mark,
            "expression_statement" | "parenthesized_expression" => Form::Wrapper,
            _ => Form::Other,
        }
    }

    fn place(&self, parent: &str, field: &str) -> Place {
        match (parent, field) {
            ("field_access", "field") | ("scoped_identifier" | "method_declaration", "name") => Place::Label,
            ("element_value_pair", "key") => Place::Label,
            ("method_invocation", "name") | ("method_reference", _) => Place::Spelled,
            ("variable_declarator" | "formal_parameter" | "enhanced_for_statement" | "resource", "name") => {
                Place::Binds
            }
            ("catch_formal_parameter", "name") | ("lambda_expression", "parameters") => Place::Binds,
            _ => Place::Plain,
        }
    }

    fn item(&self, statement: Piece) -> Item {
        let modifiers = || statement.parts().filter(|part| part.kind() == "modifiers").flat_map(Piece::children);
        let marks = || modifiers().filter(|modifier| modifier.form() == Form::Mark);
        let item = match statement.kind() {
            "import_declaration" => Item::of(Role::Import),
            "class_declaration" | "interface_declaration" => {
                let clauses = statement.parts().filter(|part| ["superclass", "interfaces"].contains(&part.field()));
                let bases = clauses.flat_map(Piece::all).filter(|piece| piece.is_name());
                Item { bases: bases.map(Piece::spot).collect(), ..Item::defined_by(Role::Group, statement) }
            }
            "method_declaration" => Item::defined_by(role_of_method(statement, marks()), statement),
            "constructor_declaration" => Item::of(Role::Hook { is_shared: false }),
            "field_declaration" => Item::variable(statement, modifiers().any(|modifier| modifier.text() == "static")),
            "record_declaration" | "enum_declaration" => Item::defined_by(Role::Definition, statement),
            _ => Item::of(Role::Statement),
        };
        // What a test is called in reports changes nothing that it does.
        Item { marks: marks().filter(|mark| mark.last_name() != "DisplayName").map(Piece::spot).collect(), ..item }
    }

    fn bindings<'a>(&self, import: Piece<'a>) -> Vec<(&'a str, Piece<'a>)> {
        let name = import.parts().last().filter(|last| last.kind() != "asterisk");
        name.map(|name| (name.last_name(), name)).into_iter().collect()
    }

    fn check<'a>(&self, piece: Piece<'a>) -> Option<Check<'a>> {
        match piece.kind() {
            "assert_statement" => Some(Check::holds(piece.parts().next()?)),
            "cast_expression" => Some(Check::Other),
            "element_value_pair" if piece.child_text("key") == "timeout" => Some(Check::Other),
            _ => None,
        }
    }

    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str> {
        fold::parameterized(fold)
    }
}

fn role_of_method<'a>(method: Piece, marks: impl Iterator<Item = Piece<'a>>) -> Role {
    let of_mark = |mark: &str| match mark {
        "BeforeAll" | "AfterAll" | "BeforeClass" | "AfterClass" => Some(Role::Hook { is_shared: true }),
        _ if mark.starts_with("Before") || mark.starts_with("After") => Some(Role::Hook { is_shared: false }),
        _ => TESTS.contains(&mark).then_some(Role::Test),
    };
    marks.map(Piece::last_name).find_map(of_mark).unwrap_or(match method.child_text("name") {
        "setUp" | "tearDown" => Role::Hook { is_shared: false },
        name if name.starts_with("test") && method.child_text("parameters") == "()" => Role::Test,
        _ => Role::Definition,
    })
}
