//! Lowers Rust's items.

use tree_sitter::Node;

use super::lower::Rust;
use crate::engine::routes::lowering::{Lowering, child, children, field, first, line, start, template};
use crate::engine::routes::program::{
    AssignmentScope, Class, Decorator, Expr, Field, Function, Item, Parameter, Pattern, Receiver, Step,
};
use crate::engine::routes::routers::VERBS;

/// The name of the mark that a route attribute is lowered to. Its arguments are the path and then the methods.
pub(super) const ROUTE_ATTRIBUTE: &str = "#route";

impl Rust<'_> {
    /// The children of a file or block, without attributes and test-only items.
    fn built<'t>(&self, node: Node<'t>) -> Vec<Node<'t>> {
        let (mut built, mut is_for_tests) = (Vec::new(), false);
        for part in children(node) {
            if part.kind() == "attribute_item" {
                let attribute = first(part).map_or("", |attribute| self.text(attribute));
                let name = attribute.split('(').next().unwrap_or("");
                is_for_tests |= name.ends_with("test")
                    || attribute.starts_with("cfg(test")
                    || attribute.starts_with("cfg(all(test");
            } else if !std::mem::take(&mut is_for_tests) {
                built.push(part);
            }
        }
        built
    }

    /// Lowers a file or block. Items are visible throughout their scope, so they come before statements.
    pub fn body(&self, node: Node) -> Vec<Expr> {
        let is_item = |part: &Node| {
            part.kind().ends_with("_item") || part.kind() == "use_declaration" || part.kind() == "macro_definition"
        };
        let (mut items, statements): (Vec<Node>, Vec<Node>) = self.built(node).into_iter().partition(is_item);
        items.sort_by_key(|item| self.text_of(*item, "name") != "main");
        let items = items.into_iter().flat_map(|item| self.nested(|| self.item(item, "")).unwrap_or(vec![Expr::Cut]));
        items.chain(statements.into_iter().map(|statement| self.lower(statement))).collect()
    }

    /// Lowers an item. `owner` is the type of the enclosing `impl`, or empty if there is none.
    fn item(&self, node: Node, owner: &str) -> Vec<Expr> {
        let (name, at) = (self.text_of(node, "name"), start(field(node, "name").unwrap_or(node)));
        let key = if owner.is_empty() { name.to_owned() } else { format!("{owner}.{name}") };
        let define = |value: Expr| vec![Expr::Define(key.as_str().into(), at, Box::new(value))];
        match node.kind() {
            "use_declaration" => field(node, "argument").map_or(Vec::new(), |tree| self.uses(tree, &[])),
            "const_item" | "static_item" => define(self.lower_field(node, "value")),
            "type_item" => define(self.lower_field(node, "type")),
            "struct_item" | "enum_item" => {
                let parts = field(node, "body").map(children).unwrap_or_default().into_iter();
                let part = |part: Node| Field {
                    name: self.text_of(part, "name").into(),
                    declared: self.lower_field(part, "type"),
                    is_embedded: false,
                };
                let fields = parts.filter(|part| part.kind() == "field_declaration").map(part).collect();
                define(Class { fields, ..Class::new(name.into(), at) }.into())
            }
            "mod_item" => {
                let Some(body) = field(node, "body") else {
                    return vec![Expr::Define(name.into(), 0, Box::new(Expr::Import(format!("mod {name}").into())))];
                };
                self.inline_depth.update(|depth| depth + 1);
                let namespace = Expr::Namespace(self.body(body));
                self.inline_depth.update(|depth| depth - 1);
                define(namespace)
            }
            "function_item" => {
                let has_self = field(node, "parameters").is_some_and(|list| child(list, "self_parameter").is_some());
                let receiver = if has_self { Receiver::Outside("self".into(), owner.into()) } else { Receiver::None };
                let function =
                    Function::new(name.into(), at, self.parameters(node), self.lower_field(node, "body").returned());
                let decorators = self.route_attributes(node);
                vec![Expr::assign(
                    AssignmentScope::Block,
                    Pattern::Name(key.as_str().into(), at),
                    Function { receiver, decorators, ..function }.into(),
                )]
            }
            "impl_item" => {
                let owner =
                    self.text_of(node, "type").split('<').next().unwrap_or("").rsplit("::").next().unwrap_or("");
                let outer = self.own_type.replace(owner.into());
                let members = field(node, "body").map_or(Vec::new(), |body| self.built(body)).into_iter();
                let members = members.filter_map(|member| self.nested(|| self.item(member, owner))).flatten().collect();
                self.own_type.replace(outer);
                members
            }
            _ => Vec::new(),
        }
    }

    /// The attributes of an item, each as its last name and the tokens of its arguments.
    fn attributes<'t>(&self, item: Node<'t>) -> Vec<(Node<'t>, &str, Vec<Node<'t>>)> {
        let earlier = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
        let attributes = earlier.filter(|node| !node.is_extra()).take_while(|node| node.kind() == "attribute_item");
        let read = |attribute: Node<'t>| {
            let name = self.text(first(attribute)?).rsplit("::").next()?;
            Some((attribute, name, children(field(attribute, "arguments")?)))
        };
        attributes.filter_map(first).filter_map(read).collect()
    }

    /// Lowers `#[get("/books")]` and `#[route("/books", method = "GET")]` to a [`ROUTE_ATTRIBUTE`].
    fn route_attributes(&self, function: Node) -> Vec<Decorator> {
        let module = function.parent().and_then(|body| body.parent()).map(|module| self.attributes(module));
        let scope = module.into_iter().flatten().find(|(_, name, _)| *name == "scope");
        let mut decorators = Vec::new();
        for (attribute, name, tokens) in self.attributes(function) {
            let Some(path) = tokens.first().filter(|_| name == "route" || VERBS.contains(&name)) else { continue };
            let prefix = scope.iter().flat_map(|(_, _, tokens)| tokens.first());
            let mut parts = vec![template(prefix.chain([path]).map(|part| self.lower(*part)).collect())];
            if name == "route" {
                let methods = tokens.windows(2).filter(|pair| self.text(pair[0]) == "method");
                parts.extend(methods.map(|pair| self.lower(pair[1])));
            } else {
                parts.push(Expr::text(name));
            }
            let arguments = parts.into_iter().map(Item::Plain).collect();
            let (at, line) = (start(attribute), line(attribute));
            let value = Expr::name(ROUTE_ATTRIBUTE).then(at, Step::Call { line, arguments });
            decorators.push(Decorator { at, line, value });
        }
        decorators
    }

    fn uses(&self, tree: Node, prefix: &[&str]) -> Vec<Expr> {
        let written = field(tree, "path").filter(|_| tree.kind() != "scoped_identifier");
        let written = written
            .map_or(if matches!(tree.kind(), "use_list" | "scoped_use_list") { "" } else { self.text(tree) }, |path| {
                self.text(path)
            });
        let own = written.split("::").map(str::trim).filter(|name| !["", "*", "self"].contains(name));
        let names: Vec<&str> = prefix.iter().copied().chain(own).collect();
        if let Some(list) = field(tree, "list").or(Some(tree).filter(|tree| tree.kind() == "use_list")) {
            return children(list)
                .into_iter()
                .filter_map(|inner| self.nested(|| self.uses(inner, &names)))
                .flatten()
                .collect();
        }
        let (Some((first, rest)), Some(last)) = (names.split_first(), names.last()) else { return Vec::new() };
        let bound = field(tree, "alias").map_or(*last, |alias| self.text(alias));
        let base = match (*first == bound, rest.is_empty()) {
            _ if tree.kind() == "use_wildcard" => self.first_name(first),
            (true, true) => return Vec::new(),
            // A module and a function may share a name, as in `mod router; pub use router::router;`.
            (true, false) => Expr::Import(format!("mod {first}").into()),
            _ => self.first_name(first),
        };
        let path = Box::new(rest.iter().fold(base, |owner, name| owner.member(name)));
        vec![if tree.kind() == "use_wildcard" { Expr::ImportAll(path) } else { Expr::Define(bound.into(), 0, path) }]
    }

    pub fn parameters(&self, function: Node) -> Vec<Parameter> {
        let parameter = |node: Node| match node.kind() {
            "self_parameter" | "attribute_item" => None,
            "parameter" => Some(Parameter {
                declared: Some(self.lower_field(node, "type")),
                ..Parameter::new(self.pattern_of(node))
            }),
            _ => Some(Parameter::new(self.pattern(node))),
        };
        field(function, "parameters").map(children).unwrap_or_default().into_iter().filter_map(parameter).collect()
    }
}
