//! Lowers Rust's expressions.

use std::cell::{Cell, RefCell};

use tree_sitter::Node;

use crate::engine::routes::lowering::{
    Link, Lowering, Reading, child, children, field, first, line, literal, start, template, unescaped,
};
use crate::engine::routes::program::{AssignmentScope, Expr, Function, Item, Operator, Pattern, Step, Word};

/// Limits the number of arms, since each arm of a `match` is nested one level deeper than the last.
const MAX_ARMS: usize = 32;

pub(super) struct Rust<'s> {
    reading: Reading<'s>,
    /// The type that `Self` refers to.
    pub own_type: RefCell<Word>,
    /// How many inline modules lie around the current node.
    pub inline_depth: Cell<u32>,
}

impl Lowering for Rust<'_> {
    fn reading(&self) -> &Reading<'_> {
        &self.reading
    }

    fn link<'t>(&self, node: Node<'t>) -> Option<Link<'t>> {
        Some(match node.kind() {
            "field_expression" => (field(node, "value")?, Some(Step::Member(self.text_of(node, "field").into()))),
            "scoped_identifier" | "scoped_type_identifier" => (
                field(node, "path").filter(|path| self.text(*path) != "self")?,
                Some(Step::Member(self.text_of(node, "name").into())),
            ),
            "call_expression" => {
                let (callee, arguments) = (field(node, "function")?, self.plain_items(field(node, "arguments")?));
                (callee, Some(Step::Call { line: line(field(callee, "field").unwrap_or(node)), arguments }))
            }
            "reference_expression" | "type_cast_expression" => (field(node, "value")?, None),
            "reference_type" => (field(node, "type")?, None),
            "unary_expression" if self.text(node).starts_with('*') => (first(node)?, None),
            "parenthesized_expression"
            | "try_expression"
            | "await_expression"
            | "generic_function"
            | "generic_type"
            | "generic_type_with_turbofish" => (first(node)?, None),
            _ => return None,
        })
    }

    fn construct(&self, node: Node) -> Expr {
        match node.kind() {
            "identifier" | "type_identifier" | "self" | "crate" | "super" => self.first_name(self.text(node)),
            "scoped_identifier" | "scoped_type_identifier" => self.first_name(self.text_of(node, "name")),
            "boolean_literal" => Expr::Bool(self.text(node) == "true"),
            "integer_literal" | "float_literal" => self.number(node),
            "string_literal" => unescaped(self.text(node).trim_matches('"')),
            "raw_string_literal" => literal(first(node).map_or("", |content| self.text(content))),
            "array_expression" | "tuple_expression" => Expr::List(self.plain_items(node)),
            "binary_expression" => self.binary(node),
            "unary_expression" if self.text(node).starts_with('!') => self.lower_first(node).negated(),
            "struct_expression" => {
                let initialiser = |part: Node| match part.kind() {
                    "field_initializer" => {
                        Item::Keyed(Expr::text(self.text_of(part, "field")), self.lower_field(part, "value"))
                    }
                    "shorthand_field_initializer" => {
                        Item::Keyed(Expr::Text(self.word(part)), Expr::Name(self.word(part)))
                    }
                    _ => Item::Spread(self.lower_first(part)),
                };
                let items = field(node, "body").map_or(Vec::new(), |body| self.items(body, initialiser));
                Expr::Record(Some(Box::new(self.lower_field(node, "name"))), items)
            }
            "closure_expression" => {
                Function::new("".into(), start(node), self.parameters(node), self.lower_field(node, "body").returned())
                    .into()
            }
            "macro_invocation" => self.invocation(node),
            "block" => Expr::Block(self.body(node)),
            "expression_statement" | "else_clause" | "async_block" | "unsafe_block" => self.lower_first(node),
            "let_declaration" => {
                Expr::assign(AssignmentScope::Block, self.pattern_of(node), self.lower_field(node, "value"))
            }
            "let_condition" => Expr::Sequence(vec![
                Expr::assign(AssignmentScope::Block, self.pattern_of(node), self.lower_field(node, "value")),
                Expr::Unknown,
            ]),
            "assignment_expression" => {
                let place =
                    |left: Node| if left.kind() == "identifier" { self.binding(left) } else { self.place(left) };
                Expr::assign(
                    AssignmentScope::Existing,
                    field(node, "left").map_or(Pattern::Ignored, place),
                    self.lower_field(node, "right"),
                )
            }
            "if_expression" => {
                let [condition, then, otherwise] =
                    ["condition", "consequence", "alternative"].map(|it| self.lower_field(node, it));
                Expr::Block(vec![Expr::branch(condition, then, otherwise)])
            }
            "match_expression" => self.alternatives(node),
            "for_expression" | "while_expression" | "loop_expression" => {
                Expr::each(self.pattern_of(node), self.lower_field(node, "value"), self.lower_field(node, "body"))
            }
            "return_expression" => self.lower_first(node).returned(),
            "continue_expression" => Expr::Continue,
            _ => self.other(node),
        }
    }
}

impl<'s> Rust<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { reading: Reading::of(source), own_type: RefCell::default(), inline_depth: Cell::new(0) }
    }

    pub fn first_name(&self, name: &str) -> Expr {
        match name {
            "Self" => Expr::Name(self.own_type.borrow().clone()),
            "None" => Expr::Null,
            "super" if self.inline_depth.get() > 0 => Expr::Import("self".into()),
            "crate" | "super" => Expr::Import(name.into()),
            _ => Expr::name(name),
        }
    }

    fn plain_items(&self, node: Node) -> Vec<Item> {
        self.items(node, |item| Item::Plain(self.lower(item)))
    }

    pub fn pattern_of(&self, node: Node) -> Pattern {
        field(node, "pattern").map_or(Pattern::Ignored, |pattern| self.pattern(pattern))
    }

    /// Lowers a pattern. `Some(x)` and `Ok(x)` are treated as `x`, as they are in expressions.
    pub fn pattern(&self, node: Node) -> Pattern {
        let inner = |inner: Option<Node>| inner.map_or(Pattern::Ignored, |inner| self.pattern(inner));
        let pattern = || match node.kind() {
            "identifier" if !self.text(node).starts_with(char::is_uppercase) => self.binding(node),
            "tuple_pattern" | "slice_pattern" => {
                Pattern::Items(children(node).into_iter().map(|item| self.pattern(item)).collect())
            }
            "match_pattern" => inner(first(node)),
            "mut_pattern" | "reference_pattern" | "ref_pattern" | "tuple_struct_pattern" => inner(children(node).pop()),
            "struct_pattern" => {
                let names =
                    children(node).into_iter().filter_map(|part| Some((field(part, "name")?, field(part, "pattern"))));
                let part = |(name, pattern): (Node, Option<Node>)| {
                    (self.word(name), pattern.map_or_else(|| self.binding(name), |it| self.pattern(it)))
                };
                Pattern::Fields(names.filter(|(name, _)| name.kind().contains("field")).map(part).collect())
            }
            _ => Pattern::Ignored,
        };
        self.nested(pattern).unwrap_or(Pattern::Ignored)
    }

    fn alternatives(&self, node: Node) -> Expr {
        let arm = |otherwise: Expr, arm: &Node| {
            let bind = Expr::assign(AssignmentScope::Block, self.pattern_of(*arm), Expr::name("#subject"));
            Expr::branch(Expr::Unknown, Expr::Block(vec![bind, self.lower_field(*arm, "value")]), otherwise)
        };
        let subject =
            Expr::assign(AssignmentScope::Block, Pattern::Name("#subject".into(), 0), self.lower_field(node, "value"));
        let arms = field(node, "body").map(children).unwrap_or_default();
        Expr::Block(
            std::iter::once(subject)
                .chain(arms.chunks(MAX_ARMS).map(|arms| arms.iter().rev().fold(Expr::Unknown, arm)))
                .collect(),
        )
    }

    /// Lowers a macro call. Its arguments are unparsed tokens, so only literals and paths are read.
    fn invocation(&self, node: Node) -> Expr {
        let name = self.text_of(node, "macro").rsplit("::").next().unwrap_or("");
        let Some(tree) = child(node, "token_tree") else { return Expr::Unknown };
        let tokens: Vec<Node> = tree.children(&mut tree.walk()).filter(|token| !token.is_extra()).collect();
        let arguments: Vec<&[Node]> =
            tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default().split(|it| it.kind() == ",").collect();
        let argument = |tokens: &&[Node]| match tokens {
            [only] if only.kind().ends_with("literal") => self.lower(*only),
            _ if tokens
                .iter()
                .all(|token| matches!(token.kind(), "identifier" | "crate" | "super" | "self" | "::" | "." | "&")) =>
            {
                let mut names = tokens.iter().filter(|token| token.is_named()).map(|name| self.text(*name));
                let base = names.next().map_or(Expr::Unknown, |name| self.first_name(name));
                names.fold(base, Expr::member)
            }
            _ => Expr::Unknown,
        };
        let mut values: Vec<Expr> = arguments.iter().filter(|tokens| !tokens.is_empty()).map(argument).collect();
        match (name, values.first()) {
            ("concat" | "concatcp", _) => Expr::Operation(Operator::Join, values),
            ("vec", _) => Expr::List(values.into_iter().map(Item::Plain).collect()),
            ("format" | "formatcp", Some(Expr::Text(text))) => interpolated(&text.clone(), values.split_off(1)),
            ("panic" | "bail" | "unreachable" | "todo", _) => Expr::Throw,
            _ => Expr::Other(name.into(), values),
        }
    }
}

/// Lowers a format string, whose placeholders take an argument or name a variable.
fn interpolated(text: &str, arguments: Vec<Expr>) -> Expr {
    let (mut parts, mut rest, mut arguments) = (Vec::new(), text, arguments.into_iter());
    while let Some((before, after)) = rest.split_once('{') {
        parts.push(Expr::text(&before.replace("}}", "}")));
        let (part, after) = match (after.strip_prefix('{'), after.split_once('}').unwrap_or((after, ""))) {
            (Some(after), _) => (Expr::text("{"), after),
            (None, (place, after)) => match place.split(':').next().unwrap_or("") {
                "" => (arguments.next().unwrap_or(Expr::Unknown), after),
                name => (Expr::name(name), after),
            },
        };
        parts.push(part);
        rest = after;
    }
    parts.push(Expr::text(&rest.replace("}}", "}")));
    template(parts)
}
