//! Lowers the functions and classes of JavaScript and TypeScript.

use tree_sitter::Node;

use super::lower::Script;
use crate::engine::routes::lowering::{Lowering, child, children, field, fields, first, line, start};
use crate::engine::routes::program::{
    AssignmentScope, CONSTRUCTOR, Class, Decorator, Expr, FIELD_INITIALISER, Field, Function, Parameter, Pattern,
    Receiver, Takes,
};

fn this() -> Receiver {
    Receiver::Named("this".into())
}

impl Script<'_> {
    pub fn function(&self, node: Node) -> Function {
        let name = field(node, "name");
        let parameters = field(node, "parameters").map_or_else(|| Vec::from_iter(field(node, "parameter")), children);
        // `constructor(private app: Express)` sets a field.
        let is_field = |it: &&Node| child(**it, "accessibility_modifier").or(child(**it, "readonly")).is_some();
        let field_names = parameters.iter().filter(is_field).map(|parameter| self.text_of(*parameter, "pattern"));
        let mut body: Vec<Expr> =
            field_names.map(|name| Expr::set_member(Expr::name("this"), name, Expr::name(name))).collect();
        match field(node, "body") {
            Some(block) if block.kind() == "statement_block" => body.extend(self.hoisted(block)),
            value => body.extend(value.map(|value| self.lower(value).returned())),
        }
        let parameters = parameters.into_iter().filter(|parameter| self.text_of(*parameter, "pattern") != "this");
        let parameters = parameters.map(|parameter| self.parameter(parameter)).collect();
        let function = Function::new(
            self.text_of(node, "name").into(),
            start(name.unwrap_or(node)),
            parameters,
            Expr::Sequence(body),
        );
        let receiver = if node.kind() == "arrow_function" { Receiver::None } else { this() };
        Function { receiver, is_getter: child(node, "get").is_some(), ..function }
    }

    fn parameter(&self, node: Node) -> Parameter {
        let name = field(node, "pattern").or(field(node, "left")).unwrap_or(node);
        let default = field(node, "value").or(field(node, "right")).map(|default| self.lower(default));
        let takes = if name.kind() == "rest_pattern" { Takes::OtherPositional } else { Takes::One };
        // Fastify's plug-ins take the server under this name, and need not import anything.
        let implied = (self.text(name) == "fastify").then(|| Expr::Import("fastify".into()).member("FastifyInstance"));
        let declared = implied.or_else(|| field(node, "type").map(|it| self.lower(it)));
        Parameter { pattern: self.pattern(name), takes, default, declared }
    }

    fn decorators(&self, nodes: Vec<Node>) -> Vec<Decorator> {
        nodes
            .into_iter()
            .map(|node| Decorator { at: start(node), line: line(node), value: self.lower_first(node) })
            .collect()
    }

    /// Lowers a class. `outer` holds the decorators that come before `export`.
    pub fn class(&self, node: Node, outer: Vec<Node>) -> Class {
        let at = start(field(node, "name").unwrap_or(node));
        let mut class = Class::new(self.text_of(node, "name").into(), at);
        class.decorators = self.decorators([outer, fields(node, "decorator")].concat());
        let base = child(node, "class_heritage").and_then(first).filter(|clause| clause.kind() != "implements_clause");
        class.bases.extend(base.map(|base| self.lower(field(base, "value").unwrap_or(base))));
        let (mut decorators, mut initialisers) = (Vec::new(), Vec::new());
        let member = |name: &str, at: u32, value: Expr| {
            Expr::assign(AssignmentScope::Block, Pattern::Name(name.into(), at), value)
        };
        for part in field(node, "body").map(children).unwrap_or_default() {
            if part.kind() == "decorator" {
                decorators.push(part);
                continue;
            }
            let decorators = [std::mem::take(&mut decorators), fields(part, "decorator")].concat();
            let Some(name) = field(part, "name").or(field(part, "property")).map(|name| self.text(name)) else {
                continue;
            };
            match (part.kind(), field(part, "value")) {
                ("method_definition", _) if child(part, "set").is_none() => {
                    let Some(function) = self.nested(|| self.function(part)) else { continue };
                    let name = if name == "constructor" { CONSTRUCTOR } else { name };
                    let function = Function { name: name.into(), decorators: self.decorators(decorators), ..function };
                    class.body.push(member(name, start(part), function.into()));
                }
                (_, Some(value)) if child(part, "static").is_some() => {
                    class.body.push(member(name, start(part), self.lower(value)))
                }
                (_, Some(value)) => initialisers.push(Expr::set_member(Expr::name("this"), name, self.lower(value))),
                (_, None) => class.fields.extend(field(part, "type").map(|declared| Field {
                    name: name.into(),
                    declared: self.lower(declared),
                    is_embedded: false,
                })),
            }
        }
        if !initialisers.is_empty() {
            let initialiser = Function::new(FIELD_INITIALISER.into(), at, Vec::new(), Expr::Sequence(initialisers));
            class.body.push(member(FIELD_INITIALISER, at, Function { receiver: this(), ..initialiser }.into()));
        }
        class
    }
}
