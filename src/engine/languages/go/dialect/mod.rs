//! Reads and edits tests written with Go's `testing` package and testify.

mod fold;
mod idioms;

use crate::engine::syntax::suites::{
    Check, Dialect, DialectRules, Fold, Folded, Idioms, Item, NameRole, Node, NodeKind, Parsing, Role, Value,
};

static RULES: DialectRules = DialectRules {
    language: "go",
    parsing: Parsing::Grammar,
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

    fn rules(&self) -> &'static DialectRules {
        &RULES
    }

    fn node_kind(&self, kind: &str) -> NodeKind {
        match kind {
            "identifier" | "type_identifier" | "package_identifier" => NodeKind::Name,
            "field_identifier" => NodeKind::Label,
            "int_literal" => NodeKind::Literal(Value::Int),
            "float_literal" => NodeKind::Literal(Value::Float),
            "interpreted_string_literal" | "raw_string_literal" => NodeKind::Literal(Value::Text),
            "rune_literal" => NodeKind::Literal(Value::Char),
            "true" | "false" => NodeKind::Literal(Value::Bool),
            "selector_expression" | "qualified_type" => NodeKind::Member,
            "call_expression" => NodeKind::Call,
            "composite_literal" => NodeKind::New,
            "short_var_declaration" | "assignment_statement" | "var_spec" | "const_spec" => NodeKind::Assignment,
            "inc_statement" | "dec_statement" => NodeKind::Assignment,
            "func_literal" | "function_declaration" | "method_declaration" => NodeKind::Function,
            "block" => NodeKind::Block,
            "import_declaration" => NodeKind::Import,
            "expression_statement" | "parenthesized_expression" | "statement_list" => NodeKind::Wrapper,
            "expression_list" | "literal_element" => NodeKind::Wrapper,
            _ => NodeKind::Other,
        }
    }

    fn place(&self, parent: &str, field: &str) -> NameRole {
        match (parent, field) {
            ("qualified_type", "name") | ("package_clause" | "import_spec", _) => NameRole::Label,
            ("keyed_element", "key") => NameRole::Spelled,
            ("short_var_declaration" | "range_clause", "left") => NameRole::Binds,
            ("var_spec" | "const_spec" | "parameter_declaration", "name") => NameRole::Binds,
            ("type_spec", "name") => NameRole::BindsSpelled,
            _ => NameRole::Plain,
        }
    }

    fn item(&self, statement: Node) -> Item {
        let name = statement.child_text("name");
        match statement.grammar_kind() {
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
            "var_declaration" | "const_declaration" => {
                Item::variable(statement, statement.grammar_kind() == "var_declaration")
            }
            _ => Item::of(Role::Statement),
        }
    }

    fn bindings<'a>(&self, import: Node<'a>) -> Vec<(&'a str, Node<'a>)> {
        let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        let binding = |spec: Node<'a>| {
            let last = spec.child("path")?.unquoted().1.rsplit('/').find(|part| !is_version(part))?;
            let name = spec.child("name").map_or(last.split('.').next()?.trim_start_matches("go-"), Node::text);
            (!["_", "."].contains(&name)).then_some((name, spec))
        };
        import.all().filter(|node| node.grammar_kind() == "import_spec").filter_map(binding).collect()
    }

    fn check<'a>(&self, node: Node<'a>) -> Option<Check<'a>> {
        match node.grammar_kind() {
            "if_statement" => comparison(node),
            "call_expression" if is_failure(node) => Some(Check::Other),
            // These count as assertions, since the race detector, the scheduler or the compiler checks them.
            "go_statement" | "type_assertion_expression" | "select_statement" => Some(Check::Other),
            "unary_expression" if node.child_text("operator") == "<-" => Some(Check::Other),
            "var_spec" if node.child("type").is_some() && node.child("value").is_some() => Some(Check::Other),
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

fn is_failure(call: Node) -> bool {
    let name = call.last_name();
    FAILURES.contains(&name) && !call.text().starts_with("fmt.") && (name != "Error" || !call.arguments().is_empty())
}

/// Recognises a hand-written assertion such as `if got != want { t.Errorf(...) }`.
fn comparison(statement: Node) -> Option<Check> {
    let only_fails = statement.child("consequence")?.parts().map(is_failure).reduce(|a, b| a && b)?;
    let condition = statement.child("condition").filter(|_| only_fails && statement.child("alternative").is_none())?;
    let negated = condition.child("operand").filter(|_| condition.child_text("operator") == "!");
    match (condition.operation(), negated.map(|call| (call.last_name(), call.arguments()))) {
        (Some((left, "!=", right)), _) => Some(Check::Equal(left, right)),
        (_, Some(("DeepEqual" | "Equal", sides))) if sides.len() == 2 => Some(Check::Equal(sides[0], sides[1])),
        _ => negated.map(Check::Holds),
    }
}
