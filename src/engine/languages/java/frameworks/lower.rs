//! Lowers Java's declarations, annotations and constants. Routes come from annotations, so method bodies are left out.

use tree_sitter::Node;

use crate::engine::routes::lowering::{
    Link, Lowering, Reading, child, children, field, fields, first, line, start, unescaped,
};
use crate::engine::routes::program::{AssignmentScope, Class, Decorator, Expr, Function, Item, Pattern, Program, Step};

/// The internal member that marks a type that cannot be instantiated.
pub(super) const ABSTRACT: &str = "#abstract";
const TYPES: [&str; 5] = [
    "class_declaration",
    "interface_declaration",
    "enum_declaration",
    "record_declaration",
    "annotation_type_declaration",
];

pub(super) struct Java<'s> {
    reading: Reading<'s>,
}

impl Lowering for Java<'_> {
    fn reading(&self) -> &Reading<'_> {
        &self.reading
    }

    fn link<'t>(&self, node: Node<'t>) -> Option<Link<'t>> {
        matches!(node.kind(), "parenthesized_expression" | "generic_type").then_some((first(node)?, None))
    }

    fn construct(&self, node: Node) -> Expr {
        match node.kind() {
            "identifier" | "type_identifier" | "scoped_identifier" | "scoped_type_identifier" | "field_access" => {
                qualified(self.text(node))
            }
            "string_literal" => unescaped(self.text(node).trim_matches('"')),
            "decimal_integer_literal" => self.number(node),
            "true" | "false" => Expr::Bool(node.kind() == "true"),
            "binary_expression" => self.binary(node),
            "array_initializer" | "element_value_array_initializer" => {
                Expr::List(self.items(node, |it| Item::Plain(self.lower(it))))
            }
            "annotation" | "marker_annotation" => {
                let argument = |argument: Node| match argument.kind() {
                    "element_value_pair" => {
                        Item::Keyed(Expr::text(self.text_of(argument, "key")), self.lower_field(argument, "value"))
                    }
                    _ => Item::Keyed(Expr::text("value"), self.lower(argument)),
                };
                let arguments = field(node, "arguments").map_or(Vec::new(), |list| self.items(list, argument));
                self.lower_field(node, "name").then(start(node), Step::Call { line: line(node), arguments })
            }
            kind if TYPES.contains(&kind) => self.class(node).into(),
            _ => Expr::Unknown,
        }
    }
}

/// Lowers a dotted name. Everything before the first capitalised part is taken as the package.
fn qualified(name: &str) -> Expr {
    let names: Vec<&str> = name.split('.').map(str::trim).take(32).collect();
    let (base, members) = match names.iter().position(|name| name.starts_with(char::is_uppercase)) {
        Some(0) => (Expr::name(names[0]), &names[1..]),
        Some(class) => (Expr::Import(names[..class].join(".").into()), &names[class..]),
        None if names.len() == 1 => return Expr::name(name),
        None => return Expr::Import(name.into()),
    };
    members.iter().fold(base, |owner, name| owner.member(name))
}

impl<'s> Java<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { reading: Reading::of(source) }
    }

    pub fn program(&self, root: Node) -> Program {
        let declaration = |node: Node| match node.kind() {
            "import_declaration" => {
                let path = self.text(first(node)?);
                let imported = Box::new(qualified(path));
                Some(match child(node, "asterisk") {
                    Some(_) => Expr::ImportAll(imported),
                    None => Expr::Define(path.rsplit('.').next()?.into(), 0, imported),
                })
            }
            _ => field(node, "name").map(|name| Expr::Define(self.word(name), start(name), Box::new(self.lower(node)))),
        };
        Program { body: children(root).into_iter().filter_map(declaration).collect(), value: None }
    }

    fn annotations(&self, node: Node) -> Vec<Decorator> {
        let annotations = child(node, "modifiers").map(children).unwrap_or_default().into_iter();
        annotations.map(|it| Decorator { at: start(it), line: line(it), value: self.lower(it) }).collect()
    }

    /// The type that a method returns. For `Class<Orders>`, that is `Orders`.
    fn returns(&self, method: Node) -> Option<Expr> {
        let declared = field(method, "type")?;
        let argument = child(declared, "type_arguments").and_then(first);
        Some(self.lower(argument.filter(|_| self.text(declared).starts_with("Class<")).unwrap_or(declared)))
    }

    fn class(&self, node: Node) -> Class {
        let at = start(field(node, "name").unwrap_or(node));
        let mut class =
            Class { decorators: self.annotations(node), ..Class::new(self.text_of(node, "name").into(), at) };
        let interfaces = field(node, "interfaces").or(child(node, "extends_interfaces")).and_then(first).map(children);
        let bases = field(node, "superclass").and_then(first).into_iter().chain(interfaces.unwrap_or_default());
        class.bases = bases.map(|base| self.lower(base)).collect();
        let bind = |name: &str, at: u32, value: Expr| {
            Expr::assign(AssignmentScope::Block, Pattern::Name(name.into(), at), value)
        };
        let is_abstract = child(node, "modifiers").is_some_and(|modifiers| child(modifiers, "abstract").is_some());
        class.body.push(bind(
            ABSTRACT,
            at,
            Expr::Bool(is_abstract || !matches!(node.kind(), "class_declaration" | "record_declaration")),
        ));
        let members = field(node, "body").map(children).unwrap_or_default();
        // Define constants first, since an annotation may refer to one that is declared below it.
        for constant in members.iter().flat_map(|member| fields(*member, "declarator")) {
            if let Some((name, value)) = field(constant, "name").zip(field(constant, "value")) {
                class.body.push(Expr::Define(self.word(name), start(name), Box::new(self.lower(value))));
            }
        }
        for (member, name) in members.into_iter().filter_map(|member| Some((member, field(member, "name")?))) {
            if TYPES.contains(&member.kind()) {
                class.body.push(bind(self.text(name), start(name), self.lower(member)));
            } else if member.kind() == "method_declaration" {
                // Overloads are told apart by their parameters' types.
                let parameters = field(member, "parameters").map(children).unwrap_or_default().into_iter();
                let types = parameters.map(|parameter| self.text_of(parameter, "type").split('<').next().unwrap_or(""));
                let signature =
                    format!("{}({})", self.text(name), types.map(|it| format!("{it},")).collect::<String>());
                let function = Function::new(self.word(name), start(name), Vec::new(), Expr::Unknown);
                class.body.push(bind(
                    &signature,
                    start(name),
                    Function { decorators: self.annotations(member), returns: self.returns(member), ..function }.into(),
                ));
            }
        }
        class
    }
}
