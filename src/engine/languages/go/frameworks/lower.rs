//! Lowers Go's expressions and statements.

use std::cell::RefCell;

use tree_sitter::Node;

use crate::engine::routes::lowering::{
    Link, Lowering, Reading, child, children, field, first, line, literal, unescaped,
};
use crate::engine::routes::program::{AssignmentScope, Expr, Item, Operator, Pattern, Step, Word};

/// The prefix of the HTTP method constants in `net/http`.
const HTTP_METHOD: &str = "http.Method";

pub(super) struct Go<'s> {
    reading: Reading<'s>,
    /// The named results of the current function.
    pub results: RefCell<Vec<Word>>,
}

impl Lowering for Go<'_> {
    fn reading(&self) -> &Reading<'_> {
        &self.reading
    }

    fn link<'t>(&self, node: Node<'t>) -> Option<Link<'t>> {
        Some(match node.kind() {
            "selector_expression" if self.text(node).starts_with(HTTP_METHOD) => return None,
            "selector_expression" => (field(node, "operand")?, Some(Step::Member(self.text_of(node, "field").into()))),
            "qualified_type" => (field(node, "package")?, Some(Step::Member(self.text_of(node, "name").into()))),
            "index_expression" => (field(node, "operand")?, Some(Step::Index(self.lower_field(node, "index")))),
            "call_expression" => {
                let argument = |argument: Node| match argument.kind() {
                    "variadic_argument" => Item::Spread(self.lower_first(argument)),
                    _ => Item::Plain(self.lower(argument)),
                };
                let (callee, arguments) = (field(node, "function")?, self.items(field(node, "arguments")?, argument));
                (callee, Some(Step::Call { line: line(field(callee, "field").unwrap_or(node)), arguments }))
            }
            "unary_expression" if matches!(self.text_of(node, "operator"), "&" | "*") => {
                (field(node, "operand")?, None)
            }
            "type_assertion_expression" | "type_conversion_expression" => (field(node, "operand")?, None),
            "expression_list" if children(node).len() == 1 => (first(node)?, None),
            "parenthesized_expression" | "pointer_type" | "generic_type" | "type_instantiation_expression" => {
                (first(node)?, None)
            }
            _ => return None,
        })
    }

    fn construct(&self, node: Node) -> Expr {
        match node.kind() {
            "identifier" | "type_identifier" | "package_identifier" => Expr::Name(self.word(node)),
            "selector_expression" => match self.text(node).strip_prefix(HTTP_METHOD) {
                Some(method) => literal(&method.to_uppercase()),
                None => Expr::Unknown,
            },
            "nil" => Expr::Null,
            "true" | "false" => Expr::Bool(node.kind() == "true"),
            "int_literal" | "float_literal" => self.number(node),
            "interpreted_string_literal" => unescaped(self.text(node).trim_matches('"')),
            "raw_string_literal" => literal(self.text(node).trim_matches('`')),
            "expression_list" => Expr::List(self.items(node, |item| Item::Plain(self.lower(item)))),
            "binary_expression" => self.binary(node),
            "unary_expression" if self.text_of(node, "operator") == "!" => self.lower_field(node, "operand").negated(),
            "composite_literal" => {
                field(node, "body").map_or(Expr::Unknown, |body| self.composite(field(node, "type"), body))
            }
            "func_literal" => self.function(node).into(),
            "slice_type" | "array_type" => Expr::List(Vec::new()),
            "map_type" => Expr::Record(None, Vec::new()),
            "function_type" | "interface_type" | "struct_type" | "channel_type" | "break_statement" => Expr::Unknown,
            _ => self.statement(node),
        }
    }
}

impl<'s> Go<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { reading: Reading::of(source), results: RefCell::default() }
    }

    /// Inside a slice or a map, the type of an element may be left out.
    fn composite(&self, declared: Option<Node>, body: Node) -> Expr {
        let kind = declared.map_or("", |declared| declared.kind());
        let inner = declared.and_then(|declared| field(declared, "element").or(field(declared, "value")));
        let inner =
            inner.map(|inner| if inner.kind() == "pointer_type" { first(inner).unwrap_or(inner) } else { inner });
        let element = |element: Node| match first(element) {
            Some(value) if value.kind() == "literal_value" => {
                self.nested(|| self.composite(inner, value)).unwrap_or(Expr::Cut)
            }
            _ => self.lower_first(element),
        };
        let mut items = self.items(body, |item| match field(item, "key").zip(field(item, "value")) {
            Some((key, value)) if kind == "map_type" || self.text(key).starts_with('"') => {
                Item::Keyed(element(key), element(value))
            }
            Some((key, value)) => Item::Keyed(Expr::Text(self.word(key)), element(value)),
            None => Item::Plain(element(item)),
        });
        match (kind, declared) {
            ("slice_type" | "array_type" | "implicit_length_array_type", _) => Expr::List(items),
            ("map_type", _) => Expr::Record(None, items),
            ("struct_type", Some(declared)) => {
                for (item, field) in items.iter_mut().zip(self.struct_fields(declared)) {
                    if let Item::Plain(value) = item {
                        *item = Item::Keyed(Expr::Text(field.name), std::mem::replace(value, Expr::Unknown));
                    }
                }
                Expr::Record(None, items)
            }
            _ => Expr::Record(Some(Box::new(declared.map_or(Expr::Unknown, |declared| self.lower(declared)))), items),
        }
    }

    fn statement(&self, node: Node) -> Expr {
        match node.kind() {
            "block" => Expr::Block(self.lower_children(node)),
            "statement_list" | "labeled_statement" | "ERROR" => Expr::Sequence(self.lower_children(node)),
            "expression_statement" | "go_statement" | "defer_statement" => self.lower_first(node),
            "short_var_declaration" => self.assignment(node, AssignmentScope::Block),
            "assignment_statement" => self.assignment(node, AssignmentScope::Existing),
            "var_declaration" | "const_declaration" | "type_declaration" => {
                Expr::Sequence(self.declaration(node, false))
            }
            "if_statement" => {
                let [condition, then, otherwise] =
                    ["condition", "consequence", "alternative"].map(|it| self.lower_field(node, it));
                Expr::Block(vec![self.lower_field(node, "initializer"), Expr::branch(condition, then, otherwise)])
            }
            "for_statement" => {
                let range = child(node, "range_clause");
                let names = range.and_then(|range| field(range, "left")).map(children).unwrap_or_default();
                let pattern = Pattern::Items(names.into_iter().map(|name| self.pattern(name)).collect());
                let over = range.map_or(Expr::Unknown, |range| {
                    Expr::Operation(Operator::Entries, vec![self.lower_field(range, "right")])
                });
                Expr::each(pattern, over, self.lower_field(node, "body"))
            }
            "expression_switch_statement" | "type_switch_statement" | "select_statement" => self.switch(node),
            "return_statement" if first(node).is_some() => self.lower_first(node).returned(),
            "return_statement" => match self.results.borrow().as_slice() {
                [only] => Expr::Name(only.clone()).returned(),
                names => {
                    Expr::List(names.iter().map(|name| Item::Plain(Expr::Name(name.clone()))).collect()).returned()
                }
            },
            "continue_statement" => Expr::Continue,
            _ => self.other(node),
        }
    }

    fn switch(&self, node: Node) -> Expr {
        let subject = Pattern::Name("#subject".into(), 0);
        let mut body = vec![
            self.lower_field(node, "initializer"),
            Expr::assign(AssignmentScope::Block, subject, self.lower_field(node, "value")),
        ];
        for case in children(node).into_iter().filter(|case| case.kind().ends_with("_case")) {
            let labels =
                field(case, "value").map(|labels| Expr::List(self.items(labels, |it| Item::Plain(self.lower(it)))));
            let condition = labels
                .map_or(Expr::Unknown, |labels| Expr::Operation(Operator::In, vec![Expr::name("#subject"), labels]));
            body.push(Expr::when(
                condition,
                Expr::Block(Vec::from_iter(child(case, "statement_list").map(|it| self.lower(it)))),
            ));
        }
        Expr::Block(body)
    }

    fn pattern(&self, node: Node) -> Pattern {
        if node.kind() == "identifier" { self.binding(node) } else { self.place(node) }
    }

    fn assignment(&self, node: Node, target: AssignmentScope) -> Expr {
        let (Some(left), Some(right)) = (field(node, "left"), field(node, "right")) else { return Expr::Unknown };
        let mut patterns: Vec<Pattern> = children(left).into_iter().map(|name| self.pattern(name)).collect();
        let gives_several =
            children(right).len() > 1 || first(right).is_some_and(|only| only.kind() == "call_expression");
        let pattern = if patterns.len() > 1 && gives_several {
            Pattern::Items(patterns)
        } else {
            patterns.drain(..).next().unwrap_or(Pattern::Ignored)
        };
        match self.text_of(node, "operator").trim_end_matches('=') {
            "" => Expr::assign(target, pattern, self.lower(right)),
            sign => Expr::assign(target, pattern, Expr::binary(sign, self.lower(left), self.lower(right))),
        }
    }
}
