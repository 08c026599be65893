//! Go's `testing` package, with testify.

mod fold;
mod idioms;

use crate::engine::syntax::suites::{
    Check, Dialect, Fold, Folded, Form, Habits, Idioms, Item, Piece, Place, Role, Value,
};

static HABITS: Habits = Habits {
    language: "go",
    has_fixtures: false,
    has_docstrings: false,
    has_camel_case: true,
    has_class_for_file: false,
    harmless_calls: &["fmt", "strings", "time", "context", "len", "make", "append", "new", "string", "println", "int"],
    harmless_fixtures: &[],
    harmless_marks: &[],
    harmless_bases: &[],
    checking_comments: &["utput:"],
};
const FAILURES: [&str; 6] = ["Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"];

pub struct Go;

impl Dialect for Go {
    fn idioms(&self) -> &'static Idioms {
        &idioms::IDIOMS
    }

    fn habits(&self) -> &'static Habits {
        &HABITS
    }

    fn form(&self, kind: &str) -> Form {
        match kind {
            "identifier" | "type_identifier" | "package_identifier" => Form::Name,
            "field_identifier" => Form::Label,
            "int_literal" => Form::Literal(Value::Whole),
            "float_literal" => Form::Literal(Value::Fraction),
            "interpreted_string_literal" | "raw_string_literal" => Form::Literal(Value::Text),
            "rune_literal" => Form::Literal(Value::Letter),
            "true" | "false" => Form::Literal(Value::Truth),
            "selector_expression" | "qualified_type" => Form::Member,
            "call_expression" => Form::Call,
            "composite_literal" => Form::New,
            "short_var_declaration" | "assignment_statement" | "var_spec" | "const_spec" => Form::Assignment,
            "inc_statement" | "dec_statement" => Form::Assignment,
            "func_literal" | "function_declaration" | "method_declaration" => Form::Function,
            "block" => Form::Block,
            "import_declaration" => Form::Import,
            "expression_statement" | "parenthesized_expression" | "statement_list" => Form::Wrapper,
            "expression_list" | "literal_element" => Form::Wrapper,
            _ => Form::Other,
        }
    }

    fn place(&self, parent: &str, field: &str) -> Place {
        match (parent, field) {
            ("qualified_type", "name") | ("package_clause" | "import_spec", _) => Place::Label,
            ("keyed_element", "key") => Place::Spelled,
            ("short_var_declaration" | "range_clause", "left") => Place::Binds,
            ("var_spec" | "const_spec" | "parameter_declaration", "name") => Place::Binds,
            ("type_spec", "name") => Place::BindsSpelled,
            _ => Place::Plain,
        }
    }

    fn item(&self, statement: Piece) -> Item {
        let name = statement.child_text("name");
        match statement.kind() {
            "import_declaration" => Item::of(Role::Import),
            "function_declaration" if ["init", "TestMain"].contains(&name) => {
                Item::defined_by(Role::Hook { is_shared: true }, statement)
            }
            "function_declaration"
                if ["Test", "Example", "Fuzz", "Benchmark"].iter().any(|at| name.starts_with(at)) =>
            {
                Item::defined_by(Role::Test, statement)
            }
            "function_declaration" | "method_declaration" => Item::defined_by(Role::Definition, statement),
            "type_declaration" => Item { role: Role::Definition, ..Item::variable(statement, false) },
            "var_declaration" | "const_declaration" => Item::variable(statement, statement.kind() == "var_declaration"),
            _ => Item::of(Role::Statement),
        }
    }

    fn bindings<'a>(&self, import: Piece<'a>) -> Vec<(&'a str, Piece<'a>)> {
        let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        let binding = |spec: Piece<'a>| {
            let last = spec.child("path")?.unquoted().1.rsplit('/').find(|part| !is_version(part))?;
            let name = spec.child("name").map_or(last.split('.').next()?.trim_start_matches("go-"), Piece::text);
            (!["_", "."].contains(&name)).then_some((name, spec))
        };
        import.all().filter(|piece| piece.kind() == "import_spec").filter_map(binding).collect()
    }

    fn check<'a>(&self, piece: Piece<'a>) -> Option<Check<'a>> {
        match piece.kind() {
            "if_statement" => comparison(piece),
            "call_expression" if is_failure(piece) => Some(Check::Other),
            // The race detector, the scheduler or the compiler checks these.
            "go_statement" | "type_assertion_expression" | "select_statement" => Some(Check::Other),
            "unary_expression" if piece.child_text("operator") == "<-" => Some(Check::Other),
            "var_spec" if piece.child("type").is_some() && piece.child("value").is_some() => Some(Check::Other),
            _ => None,
        }
    }

    fn is_ordinary(&self, test: &Item) -> bool {
        test.name.starts_with("Test")
    }

    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str> {
        fold::table(fold)
    }
}

fn is_failure(call: Piece) -> bool {
    let name = call.last_name();
    FAILURES.contains(&name) && !call.text().starts_with("fmt.") && (name != "Error" || !call.arguments().is_empty())
}

/// `if got != want { t.Errorf(...) }`
fn comparison(statement: Piece) -> Option<Check> {
    let only_fails = statement.child("consequence")?.parts().map(is_failure).reduce(|a, b| a && b)?;
    let condition = statement.child("condition").filter(|_| only_fails && statement.child("alternative").is_none())?;
    let negated = condition.child("operand").filter(|_| condition.child_text("operator") == "!");
    match (condition.operation(), negated.map(|call| (call.last_name(), call.arguments()))) {
        (Some((left, "!=", right)), _) => Some(Check::Equal(left, right)),
        (_, Some(("DeepEqual" | "Equal", sides))) if sides.len() == 2 => Some(Check::Equal(sides[0], sides[1])),
        _ => negated.map(Check::Holds),
    }
}
