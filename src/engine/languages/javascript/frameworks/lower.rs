//! Lowers the expressions of JavaScript and TypeScript.

use tree_sitter::Node;

use crate::engine::routes::lowering::{
    Link, Lowering, Reading, children, field, first, line, literal, start, template, unescaped,
};
use crate::engine::routes::machine::{FILE, PATTERN};
use crate::engine::routes::program::{AssignmentScope, CONSTRUCTOR, Expr, Item, Pattern, Program, Step};

/// The name under which a module's scope holds the path of its folder.
const FOLDER: &str = "#folder";

pub(super) struct Script<'s> {
    reading: Reading<'s>,
}

impl Lowering for Script<'_> {
    fn reading(&self) -> &Reading<'_> {
        &self.reading
    }

    fn link<'t>(&self, node: Node<'t>) -> Option<Link<'t>> {
        let arguments = || match field(node, "arguments") {
            Some(list) if list.kind() == "arguments" => self.items(list, |argument| self.item(argument)),
            tagged => tagged.map(|template| Item::Plain(self.lower(template))).into_iter().collect(),
        };
        Some(match node.kind() {
            "member_expression" => (field(node, "object")?, Some(Step::Member(self.text_of(node, "property").into()))),
            "nested_type_identifier" => (field(node, "module")?, Some(Step::Member(self.text_of(node, "name").into()))),
            "subscript_expression" => (field(node, "object")?, Some(Step::Index(self.lower_field(node, "index")))),
            "call_expression" => {
                let callee = field(node, "function").filter(|callee| callee.kind() != "super")?;
                if let Some(link) = self.compiler_helper(node, callee) {
                    return Some(link);
                }
                (
                    callee,
                    Some(Step::Call { line: line(field(callee, "property").unwrap_or(node)), arguments: arguments() }),
                )
            }
            "new_expression" => {
                (field(node, "constructor")?, Some(Step::New { line: line(node), arguments: arguments() }))
            }
            "type_assertion" => (children(node).pop()?, None),
            "parenthesized_expression"
            | "await_expression"
            | "yield_expression"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression"
            | "instantiation_expression"
            | "type_annotation"
            | "generic_type"
            | "union_type"
            | "computed_property_name" => (first(node)?, None),
            _ => return None,
        })
    }

    fn construct(&self, node: Node) -> Expr {
        match node.kind() {
            // Treat a compiler helper that is inlined in the file like the one from tslib.
            "identifier" if matches!(self.text(node), "__awaiter" | "__exportStar") => {
                Expr::Import("tslib".into()).member(self.text(node))
            }
            "identifier" | "type_identifier" | "shorthand_property_identifier" | "this" | "import" => {
                Expr::Name(self.word(node))
            }
            "meta_property" if self.text(node) == "import.meta" => {
                let member = |name: &str, variable: &str| Item::Keyed(Expr::text(name), Expr::name(variable));
                Expr::Record(None, vec![member("url", FILE), member("filename", FILE), member("dirname", FOLDER)])
            }
            "super" => Expr::Super,
            "call_expression" => {
                let arguments =
                    field(node, "arguments").map_or(Vec::new(), |list| self.items(list, |it| self.item(it)));
                Expr::Super.member(CONSTRUCTOR).then(start(node), Step::Call { line: line(node), arguments })
            }
            "null" | "undefined" => Expr::Null,
            "true" | "false" => Expr::Bool(node.kind() == "true"),
            "number" => self.number(node),
            "string" => self.string(node),
            "template_string" => template(self.lower_children(node)),
            "string_fragment" | "escape_sequence" => unescaped(self.text(node)),
            "template_substitution" => self.lower_first(node),
            "regex" => Expr::Other(PATTERN.into(), vec![literal(self.text_of(node, "pattern"))]),
            "array" => Expr::List(self.items(node, |item| self.item(item))),
            "object" => Expr::Record(None, self.items(node, |item| self.item(item))),
            "binary_expression" => self.binary(node),
            "unary_expression" => match self.text_of(node, "operator") {
                "!" => self.lower_field(node, "argument").negated(),
                "-" => self.number(node),
                "void" => Expr::Null,
                _ => self.other(node),
            },
            "ternary_expression" => {
                let [condition, then, otherwise] =
                    ["condition", "consequence", "alternative"].map(|it| self.lower_field(node, it));
                Expr::branch(condition, then, otherwise)
            }
            "sequence_expression" => Expr::Sequence(self.lower_children(node)),
            "assignment_expression" => {
                Expr::assign(AssignmentScope::Existing, self.pattern_of(node, "left"), self.lower_field(node, "right"))
            }
            "augmented_assignment_expression" => {
                let sign = self.text_of(node, "operator").trim_end_matches('=');
                let value = Expr::binary(sign, self.lower_field(node, "left"), self.lower_field(node, "right"));
                Expr::assign(AssignmentScope::Existing, self.pattern_of(node, "left"), value)
            }
            "update_expression" => {
                Expr::assign(AssignmentScope::Existing, self.pattern_of(node, "argument"), Expr::Unknown)
            }
            "arrow_function" | "function_expression" | "generator_function" => self.function(node).into(),
            "class" => self.class(node, Vec::new()).into(),
            "jsx_element" | "jsx_self_closing_element" | "predefined_type" | "object_type" | "function_type" => {
                Expr::Unknown
            }
            _ => self.statement(node),
        }
    }
}

impl<'s> Script<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { reading: Reading::of(source) }
    }

    /// Lowers a file. Both ES modules and CommonJS are modelled as exporting through `module.exports`.
    pub fn program(&self, root: Node) -> Program {
        let bind =
            |name: &str, value: Expr| Expr::assign(AssignmentScope::Import, Pattern::Name(name.into(), 0), value);
        let record = |name: &str, value: Expr| Expr::Record(None, vec![Item::Keyed(Expr::text(name), value)]);
        let folder = Step::Call { line: 0, arguments: vec![Item::Plain(Expr::name(FILE))] };
        let mut body = vec![
            bind("exports", Expr::Record(None, Vec::new())),
            bind("#exports", Expr::name("exports")),
            bind("#module", record("exports", Expr::name("exports"))),
            bind("module", Expr::name("#module")),
            bind("__filename", Expr::name(FILE)),
            Expr::Define("__dirname".into(), 0, Box::new(Expr::name(FOLDER))),
            Expr::Define(
                FOLDER.into(),
                0,
                Box::new(Expr::Import("node:path".into()).member("dirname").then(0, folder)),
            ),
        ];
        body.extend(self.hoisted(root));
        Program { body, value: Some(Expr::name("#module").member("exports")) }
    }

    /// Unwraps the helpers that TypeScript, Babel and esbuild generate for imports and `async`.
    fn compiler_helper<'t>(&self, call: Node<'t>, callee: Node<'t>) -> Option<Link<'t>> {
        let name = self.text(field(callee, "property").unwrap_or(callee));
        let arguments = || field(call, "arguments").map(children).unwrap_or_default();
        match name.strip_prefix('_')? {
            "_importDefault"
            | "_importStar"
            | "_toESM"
            | "interopRequireDefault"
            | "interopRequireWildcard"
            | "asyncToGenerator" => Some((*arguments().first()?, None)),
            "_awaiter" => {
                let body = self.lower(arguments().pop()?);
                Some((
                    callee,
                    Some(Step::Call { line: 0, arguments: vec![Item::Plain(body), Item::Plain(Expr::name("this"))] }),
                ))
            }
            _ => None,
        }
    }

    pub fn string(&self, node: Node) -> Expr {
        let quoted = self.text(node);
        unescaped(quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or(""))
    }

    pub fn key(&self, node: Node) -> Expr {
        if matches!(node.kind(), "computed_property_name" | "string") {
            self.lower(node)
        } else {
            Expr::Text(self.word(node))
        }
    }

    fn item(&self, node: Node) -> Item {
        let key = |name: &str| field(node, name).map_or(Expr::Unknown, |key| self.key(key));
        match node.kind() {
            "pair" => Item::Keyed(key("key"), self.lower_field(node, "value")),
            "method_definition" => {
                Item::Keyed(key("name"), self.nested(|| self.function(node).into()).unwrap_or(Expr::Cut))
            }
            "shorthand_property_identifier" => Item::Keyed(self.key(node), self.lower(node)),
            "spread_element" => Item::Spread(self.lower_first(node)),
            _ => Item::Plain(self.lower(node)),
        }
    }

    pub fn pattern_of(&self, node: Node, name: &str) -> Pattern {
        field(node, name).map_or(Pattern::Ignored, |pattern| self.pattern(pattern))
    }

    pub fn pattern(&self, node: Node) -> Pattern {
        let pattern = || match node.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => self.binding(node),
            "member_expression" | "subscript_expression" => self.place(node),
            "rest_pattern" => first(node).map_or(Pattern::Ignored, |rest| Pattern::Rest(Box::new(self.pattern(rest)))),
            "pair_pattern" => self.pattern_of(node, "value"),
            "assignment_pattern" | "object_assignment_pattern" => {
                Pattern::Default(Box::new(self.pattern_of(node, "left")), Box::new(self.lower_field(node, "right")))
            }
            "array_pattern" => Pattern::Items(children(node).into_iter().map(|item| self.pattern(item)).collect()),
            "object_pattern" => {
                let name = |part: Node| {
                    self.text(field(part, "key").or(field(part, "left")).unwrap_or(part)).trim_matches(['"', '\''])
                };
                Pattern::Fields(
                    children(node).into_iter().map(|part| (name(part).into(), self.pattern(part))).collect(),
                )
            }
            _ => Pattern::Ignored,
        };
        self.nested(pattern).unwrap_or(Pattern::Ignored)
    }
}
