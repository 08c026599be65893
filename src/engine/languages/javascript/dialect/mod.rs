//! Jest, Vitest and Mocha, in JavaScript and TypeScript.

mod fold;
mod idioms;

use crate::engine::syntax::suites::{
    Check, Dialect, Fold, Folded, Form, Habits, Idioms, Item, Piece, Place, Role, Value,
};

#[rustfmt::skip]
static HABITS: Habits = Habits {
    language: "javascript",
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

    fn habits(&self) -> &'static Habits {
        &HABITS
    }

    fn form(&self, kind: &str) -> Form {
        match kind {
            "identifier" | "type_identifier" | "this" => Form::Name,
            "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => Form::SpelledName,
            "property_identifier" | "private_property_identifier" | "string_fragment" | "regex" => Form::Label,
            "number" => Form::Literal(Value::Whole),
            "string" | "template_string" => Form::Literal(Value::Text),
            "true" | "false" => Form::Literal(Value::Truth),
            "null" | "undefined" => Form::Literal(Value::Nothing),
            "member_expression" => Form::Member,
            "call_expression" => Form::Call,
            "new_expression" => Form::New,
            "await_expression" | "non_null_expression" => Form::Around,
            "variable_declarator" | "assignment_expression" => Form::Assignment,
            "augmented_assignment_expression" | "update_expression" => Form::Assignment,
            "arrow_function" | "function_expression" | "function_declaration" | "method_definition" => Form::Function,
            "statement_block" => Form::Block,
            "throw_statement" => Form::Throw,
            "import_statement" | "import" => Form::Import,
            "expression_statement" | "parenthesized_expression" => Form::Wrapper,
            _ => Form::Other,
        }
    }

    fn place(&self, parent: &str, field: &str) -> Place {
        match (parent, field) {
            ("variable_declarator", "name") | ("for_in_statement", "left") | ("formal_parameters", _) => Place::Binds,
            ("arrow_function" | "catch_clause", "parameter") | ("pair_pattern", "value") => Place::Binds,
            ("function_declaration" | "class_declaration", "name") => Place::BindsSpelled,
            ("jsx_opening_element" | "jsx_closing_element" | "jsx_self_closing_element", "name") => Place::Spelled,
            _ => Place::Plain,
        }
    }

    fn item(&self, statement: Piece) -> Item {
        let declared = statement.child("declaration").unwrap_or(statement);
        let value = declared.parts().next().and_then(Piece::value).map(Piece::bare);
        match declared.kind() {
            "import_statement" => Item::of(Role::Import),
            "function_declaration" | "class_declaration" | "interface_declaration" | "type_alias_declaration" => {
                Item::defined_by(Role::Definition, declared)
            }
            "lexical_declaration" | "variable_declaration" => match value {
                Some(_) if declared.parts().all(|part| part.value().is_some_and(is_required)) => Item::of(Role::Import),
                Some(value) if value.form() == Form::Function => {
                    Item { role: Role::Definition, ..Item::variable(declared, false) }
                }
                _ => Item::variable(declared, true),
            },
            "call_expression" => call(statement),
            _ => Item::of(Role::Statement),
        }
    }

    fn bindings<'a>(&self, import: Piece<'a>) -> Vec<(&'a str, Piece<'a>)> {
        let binding = |name: Piece<'a>| {
            let parent = name.parent()?;
            match parent.kind() {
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
        import.all().filter(|piece| piece.is_name()).filter_map(binding).collect()
    }

    fn check<'a>(&self, piece: Piece<'a>) -> Option<Check<'a>> {
        let checks_a_type = match piece.kind() {
            "satisfies_expression" | "type_alias_declaration" => true,
            "variable_declarator" => piece.child("type").is_some() && piece.value().is_some_and(|at| !at.is_literal()),
            _ => false,
        };
        checks_a_type.then_some(Check::Other)
    }

    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str> {
        fold::table(fold)
    }
}

/// `require("a")` or `require("a").b`, but not what a module's function returns.
fn is_required(value: Piece) -> bool {
    value
        .chain()
        .find(|link| link.form() != Form::Member)
        .and_then(Piece::callee)
        .is_some_and(|at| at.text() == "require")
}

fn call(call: Piece) -> Item {
    let (Some(callee), Some(first)) = (call.callee(), call.chain().last()) else { return Item::of(Role::Statement) };
    let arguments = call.arguments();
    let function = arguments.iter().copied().find(|argument| argument.form() == Form::Function);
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
        marks: Some(callee).filter(|callee| !callee.is_name()).into_iter().chain(options).map(Piece::spot).collect(),
        parameters: function.and_then(|at| at.child("parameters").or_else(|| at.child("parameter"))).map(Piece::spot),
        body: function.and_then(|function| function.child("body")).map(Piece::spot),
        ..Item::of(role)
    }
}
