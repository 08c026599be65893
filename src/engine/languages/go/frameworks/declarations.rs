//! Lowers Go's declarations.

use tree_sitter::Node;

use super::lower::Go;
use crate::engine::routes::lowering::{Lowering, child, children, field, fields, first, start};
use crate::engine::routes::program::{
    AssignmentScope, Class, Expr, Field, Function, Parameter, Pattern, Program, Receiver, Takes, Word,
};

/// The plain name of a type, such as `Server` for `*pkg.Server[T]`.
fn bare_name(declared: &str) -> &str {
    declared.split('[').next().unwrap_or("").rsplit(['.', '*']).next().unwrap_or("").trim()
}

/// A declaration's specs, which may be grouped in parentheses.
fn specifications(declaration: Node) -> Vec<Node> {
    children(first(declaration).filter(|group| group.kind().ends_with("_list")).unwrap_or(declaration))
}

impl Go<'_> {
    pub fn program(&self, root: Node) -> Program {
        let mut declarations = children(root);
        // Put `init` and `main` first, since functions that are never called are run speculatively in this order.
        declarations.sort_by_key(|declaration| !matches!(self.text_of(*declaration, "name"), "init" | "main"));
        Program { body: declarations.into_iter().flat_map(|node| self.declaration(node, true)).collect(), value: None }
    }

    pub fn declaration(&self, node: Node, is_top: bool) -> Vec<Expr> {
        let each = |lower: &dyn Fn(Node) -> Vec<Expr>| specifications(node).into_iter().flat_map(lower).collect();
        match node.kind() {
            "import_declaration" => each(&|import| vec![self.import(import)]),
            "var_declaration" | "const_declaration" => each(&|variables| self.variables(variables, is_top)),
            "type_declaration" => each(&|named| Vec::from_iter(self.named_type(named))),
            "function_declaration" | "method_declaration" => {
                let function = self.function(node);
                let name: Word = match &function.receiver {
                    Receiver::Outside(_, owner) => format!("{owner}.{}", function.name).into(),
                    _ => function.name.clone(),
                };
                vec![Expr::assign(AssignmentScope::Block, Pattern::Name(name, function.at), function.into())]
            }
            _ => Vec::new(),
        }
    }

    fn import(&self, node: Node) -> Expr {
        let path = self.text_of(node, "path").trim_matches(['"', '`']);
        let is_version = |segment: &&str| {
            segment.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok_and(|it| it > 1))
        };
        let module = Box::new(Expr::Import(path.into()));
        match self.text_of(node, "name") {
            "." => Expr::ImportAll(module),
            // The last segment of `example.com/api/v2` may be a version, or the package's name.
            "" => {
                let names =
                    path.rsplit('/').take(if path.rsplit('/').next().as_ref().is_some_and(is_version) { 2 } else { 1 });
                let define = |name: &str| {
                    Expr::Define(
                        name.trim_start_matches("go-").replace('-', "").into(),
                        0,
                        Box::new(Expr::Import(path.into())),
                    )
                };
                Expr::Sequence(names.map(define).collect())
            }
            alias => Expr::Define(alias.into(), 0, module),
        }
    }

    fn variables(&self, node: Node, is_top: bool) -> Vec<Expr> {
        let mut values = field(node, "value").map(children).unwrap_or_default().into_iter();
        let variable = |name: Node| {
            let value = match (values.next(), field(node, "type")) {
                (Some(value), _) => self.lower(value),
                (None, Some(declared)) if matches!(declared.kind(), "slice_type" | "map_type") => self.lower(declared),
                (None, Some(declared)) => Expr::Instance(Box::new(self.lower(declared))),
                (None, None) => Expr::Unknown,
            };
            if is_top {
                Expr::Define(self.word(name), start(name), Box::new(value))
            } else {
                Expr::assign(AssignmentScope::Block, self.binding(name), value)
            }
        };
        fields(node, "name").into_iter().filter(Node::is_named).map(variable).collect()
    }

    fn named_type(&self, node: Node) -> Option<Expr> {
        let (name, declared) = (field(node, "name")?, field(node, "type")?);
        let value = match declared.kind() {
            _ if node.kind() == "type_alias" => self.lower(declared),
            "struct_type" => {
                Class { fields: self.struct_fields(declared), ..Class::new(self.word(name), start(name)) }.into()
            }
            // Model any other named type as a conversion function that returns its argument.
            _ => {
                let value = Parameter::new(Pattern::Name("value".into(), 0));
                Function::new(self.word(name), start(name), vec![value], Expr::name("value").returned()).into()
            }
        };
        Some(Expr::Define(self.word(name), start(name), Box::new(value)))
    }

    pub fn struct_fields(&self, node: Node) -> Vec<Field> {
        let mut all = Vec::new();
        for declaration in child(node, "field_declaration_list").map(children).unwrap_or_default() {
            let mut names: Vec<&str> = fields(declaration, "name").into_iter().map(|name| self.text(name)).collect();
            let is_embedded = names.is_empty();
            names.extend(is_embedded.then(|| bare_name(self.text_of(declaration, "type"))));
            all.extend(names.into_iter().map(|name| Field {
                name: name.into(),
                declared: self.lower_field(declaration, "type"),
                is_embedded,
            }));
        }
        all
    }

    fn parameters(&self, list: Option<Node>) -> Vec<Parameter> {
        let mut parameters = Vec::new();
        for declaration in list.filter(|list| list.kind() == "parameter_list").map(children).unwrap_or_default() {
            let takes = if declaration.kind() == "variadic_parameter_declaration" {
                Takes::OtherPositional
            } else {
                Takes::One
            };
            let mut patterns: Vec<Pattern> =
                fields(declaration, "name").into_iter().map(|name| self.binding(name)).collect();
            patterns.extend(patterns.is_empty().then_some(Pattern::Ignored));
            let parameter = |pattern| Parameter {
                pattern,
                takes,
                default: None,
                declared: Some(self.lower_field(declaration, "type")),
            };
            parameters.extend(patterns.into_iter().map(parameter));
        }
        parameters
    }

    pub fn function(&self, node: Node) -> Function {
        let (results, mut body) = (self.parameters(field(node, "result")), Vec::new());
        let name =
            |result: &Parameter| if let Pattern::Name(name, _) = &result.pattern { Some(name.clone()) } else { None };
        let outer = self.results.replace(results.iter().filter_map(name).collect());
        body.extend(
            results.into_iter().map(|result| Expr::assign(AssignmentScope::Block, result.pattern, Expr::Unknown)),
        );
        body.push(self.lower_field(node, "body"));
        self.results.replace(outer);
        let receiver = field(node, "receiver").and_then(first).map_or(Receiver::None, |receiver| {
            Receiver::Outside(self.text_of(receiver, "name").into(), bare_name(self.text_of(receiver, "type")).into())
        });
        let returns =
            field(node, "result").filter(|result| result.kind() != "parameter_list").map(|result| self.lower(result));
        let (at, parameters) = (start(field(node, "name").unwrap_or(node)), self.parameters(field(node, "parameters")));
        Function {
            receiver,
            returns,
            ..Function::new(self.text_of(node, "name").into(), at, parameters, Expr::Sequence(body))
        }
    }
}
