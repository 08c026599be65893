//! Lowers Python's expressions.

use std::cell::RefCell;

use tree_sitter::Node;

use crate::engine::routes::lowering::{
    Link, Lowering, Reading, child, children, field, fields, first, line, literal, start, template, unescaped,
};
use crate::engine::routes::program::{AssignmentScope, Expr, Function, Item, Operator, Pattern, Program, Step, Word};

pub(super) struct Python<'s> {
    reading: Reading<'s>,
    /// The names that the current function declares `global` or `nonlocal`.
    pub outer_names: RefCell<Vec<Word>>,
}

impl Lowering for Python<'_> {
    fn reading(&self) -> &Reading<'_> {
        &self.reading
    }

    fn link<'t>(&self, node: Node<'t>) -> Option<Link<'t>> {
        Some(match node.kind() {
            "attribute" => (field(node, "object")?, Some(Step::Member(self.text_of(node, "attribute").into()))),
            "subscript" => {
                let key = field(node, "subscript").filter(|key| key.kind() != "slice")?;
                (field(node, "value")?, Some(Step::Index(self.lower(key))))
            }
            "call" => {
                let callee = field(node, "function")
                    .filter(|callee| callee.kind() != "identifier" || self.text(*callee) != "super")?;
                let arguments = match field(node, "arguments")? {
                    list if list.kind() == "argument_list" => self.items(list, |argument| self.item(argument)),
                    generator => vec![Item::Plain(self.lower(generator))],
                };
                (callee, Some(Step::Call { line: line(field(callee, "attribute").unwrap_or(node)), arguments }))
            }
            "parenthesized_expression" | "await" | "type" | "list_splat" | "dictionary_splat" => (first(node)?, None),
            _ => return None,
        })
    }

    fn construct(&self, node: Node) -> Expr {
        match node.kind() {
            "identifier" => Expr::Name(self.word(node)),
            "call" => Expr::Super,
            "none" => Expr::Null,
            "true" | "false" => Expr::Bool(node.kind() == "true"),
            "integer" | "float" => self.number(node),
            "unary_operator" if field(node, "argument").is_some_and(|it| it.kind() == "integer") => self.number(node),
            "string" => self.string(node),
            "concatenated_string" => template(self.lower_children(node)),
            "list" | "tuple" | "set" | "expression_list" => Expr::List(self.items(node, |item| self.item(item))),
            "dictionary" => Expr::Record(None, self.items(node, |item| self.item(item))),
            "list_comprehension" | "set_comprehension" | "generator_expression" => self.comprehension(node),
            "dictionary_comprehension" => call(Expr::name("dict"), vec![self.comprehension(node)], node),
            "pair" => Expr::List(self.lower_children(node).into_iter().map(Item::Plain).collect()),
            "subscript" => self.slice(node),
            "binary_operator" if self.text_of(node, "operator") == "%" => {
                Expr::Operation(Operator::Format, vec![self.lower_field(node, "left"), self.lower_field(node, "right")])
            }
            "binary_operator" | "boolean_operator" => self.binary(node),
            "comparison_operator" => match (children(node).as_slice(), field(node, "operators")) {
                ([left, right], Some(sign)) => Expr::binary(sign.kind(), self.lower(*left), self.lower(*right)),
                _ => self.other(node),
            },
            "not_operator" => self.lower_field(node, "argument").negated(),
            "conditional_expression" => match <[Expr; 3]>::try_from(self.lower_children(node)) {
                Ok([then, condition, otherwise]) => Expr::branch(condition, then, otherwise),
                Err(_) => Expr::Unknown,
            },
            "named_expression" => self.assignment(field(node, "name"), self.lower_field(node, "value")),
            "lambda" => {
                let body = self.lower_field(node, "body").returned();
                Function::new("".into(), start(node), self.parameters(node), body).into()
            }
            "yield" if child(node, "from").is_some() => {
                let yields = Expr::Yield(Box::new(Expr::name("#item")));
                Expr::each(Pattern::Name("#item".into(), 0), self.lower_first(node), yields)
            }
            "yield" => Expr::Yield(Box::new(self.lower_first(node))),
            _ => self.statement(node),
        }
    }
}

fn call(callee: Expr, arguments: Vec<Expr>, node: Node) -> Expr {
    callee
        .then(start(node), Step::Call { line: line(node), arguments: arguments.into_iter().map(Item::Plain).collect() })
}

impl<'s> Python<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { reading: Reading::of(source), outer_names: RefCell::default() }
    }

    pub fn program(&self, root: Node) -> Program {
        let own_name = call(Expr::name("#module"), vec![Expr::name("#file")], root);
        let mut body = vec![
            Expr::Define("__name__".into(), 0, Box::new(own_name)),
            Expr::Define("__file__".into(), 0, Box::new(Expr::name("#file"))),
        ];
        body.extend(self.lower_children(root));
        Program { body, value: None }
    }

    fn item(&self, node: Node) -> Item {
        match node.kind() {
            "keyword_argument" => Item::Keyed(Expr::text(self.text_of(node, "name")), self.lower_field(node, "value")),
            "pair" => Item::Keyed(self.lower_field(node, "key"), self.lower_field(node, "value")),
            // The grammar may parse `*a.b` as `(*a).b`, so detect a spread from the text.
            _ if self.text(node).starts_with('*') => Item::Spread(self.lower(node)),
            _ => Item::Plain(self.lower(node)),
        }
    }

    fn string(&self, node: Node) -> Expr {
        let prefix = first(node).map_or("", |opening| self.text(opening));
        let part = |part: Node| match part.kind() {
            "interpolation" => Some(self.lower_field(part, "expression")),
            "string_content" => {
                let mut text = self.text(part).to_owned();
                if prefix.contains(['f', 'F']) {
                    text = text.replace("{{", "{").replace("}}", "}");
                }
                Some(if prefix.contains(['r', 'R']) { literal(&text) } else { unescaped(&text) })
            }
            _ => None,
        };
        template(children(node).into_iter().filter_map(part).collect())
    }

    fn slice(&self, node: Node) -> Expr {
        let bounds = self.text_of(node, "subscript").split(':').map(str::trim);
        let bounds = bounds
            .map(|bound| if bound.is_empty() { Expr::Null } else { bound.parse().map_or(Expr::Unknown, Expr::Number) });
        call(self.lower_field(node, "value").member("slice"), bounds.collect(), node)
    }

    /// Lowers a comprehension to loops. Nested loops produce nested lists, so each level gets an extra loop that
    /// flattens them.
    fn comprehension(&self, node: Node) -> Expr {
        let clauses = children(node);
        if clauses.len() > 8 {
            return Expr::Cut;
        }
        let yielded = |value: Expr| Expr::Yield(Box::new(value));
        let (mut body, mut is_loop) = (yielded(self.lower_field(node, "body")), false);
        for clause in clauses.into_iter().skip(1).rev() {
            if std::mem::take(&mut is_loop) {
                body = Expr::each(Pattern::Name("#item".into(), 0), body, yielded(Expr::name("#item")));
            }
            body = match field(clause, "left") {
                Some(left) => {
                    is_loop = true;
                    let over = fields(clause, "right").first().map_or(Expr::Unknown, |over| self.lower(*over));
                    Expr::each(self.pattern(left), over, body)
                }
                None => Expr::when(self.lower_first(clause), body),
            };
        }
        body
    }

    pub fn pattern(&self, node: Node) -> Pattern {
        let pattern = || match node.kind() {
            "identifier" => self.binding(node),
            "attribute" | "subscript" => self.place(node),
            "as_pattern_target" => first(node).map_or(Pattern::Ignored, |inner| self.pattern(inner)),
            "list_splat_pattern" => {
                first(node).map_or(Pattern::Ignored, |rest| Pattern::Rest(Box::new(self.pattern(rest))))
            }
            _ => Pattern::Items(children(node).into_iter().map(|item| self.pattern(item)).collect()),
        };
        self.nested(pattern).unwrap_or(Pattern::Ignored)
    }

    pub fn assignment(&self, left: Option<Node>, value: Expr) -> Expr {
        let pattern = left.map_or(Pattern::Ignored, |left| self.pattern(left));
        let is_outer = matches!(&pattern, Pattern::Name(name, _) if self.outer_names.borrow().contains(name));
        Expr::assign(if is_outer { AssignmentScope::Existing } else { AssignmentScope::Function }, pattern, value)
    }
}
