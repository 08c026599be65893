//! Lowers Python's statements and definitions.

use tree_sitter::Node;

use super::lower::Python;
use crate::engine::routes::lowering::{Lowering, child, children, field, fields, first, line, start};
use crate::engine::routes::program::{
    AssignmentScope, Class, Decorator, Expr, Field, Function, Operator, Parameter, Pattern, Receiver, Takes,
};

/// Limits the number of clauses, since each `elif` is nested one level deeper than the last.
const MAX_CLAUSES: usize = 32;

impl Python<'_> {
    pub fn statement(&self, node: Node) -> Expr {
        match node.kind() {
            "expression_statement" if first(node).is_some_and(|only| only.kind() == "string") => Expr::Unknown,
            "expression_statement" => self.lower_first(node),
            "block" | "try_statement" | "finally_clause" | "else_clause" | "with_statement" | "with_clause"
            | "ERROR" => Expr::Sequence(self.lower_children(node)),
            "assignment" => match field(node, "right") {
                Some(right) => self.assignment(field(node, "left"), self.lower(right)),
                None => Expr::Unknown,
            },
            "augmented_assignment" => {
                let sign = self.text_of(node, "operator").trim_end_matches('=');
                let (left, right) = (self.lower_field(node, "left"), self.lower_field(node, "right"));
                let value = if sign == "+" {
                    Expr::Operation(Operator::Append, vec![left, right])
                } else {
                    Expr::binary(sign, left, right)
                };
                self.assignment(field(node, "left"), value)
            }
            "with_item" => self.lower_field(node, "value"),
            "as_pattern" => self.assignment(field(node, "alias"), self.lower_first(node)),
            "if_statement" => self.conditional(node),
            "except_clause" => {
                Expr::when(Expr::Seldom, child(node, "block").map_or(Expr::Unknown, |body| self.lower(body)))
            }
            "while_statement" => Expr::each(Pattern::Ignored, Expr::Unknown, self.lower_field(node, "body")),
            "match_statement" => self.lower_field(node, "body"),
            "case_clause" => Expr::when(Expr::Unknown, self.lower_field(node, "consequence")),
            "for_statement" => {
                let pattern = field(node, "left").map_or(Pattern::Ignored, |left| self.pattern(left));
                Expr::each(pattern, self.lower_field(node, "right"), self.lower_field(node, "body"))
            }
            "return_statement" => self.lower_first(node).returned(),
            "raise_statement" => Expr::Throw,
            "continue_statement" => Expr::Continue,
            "global_statement" | "nonlocal_statement" => {
                self.outer_names.borrow_mut().extend(children(node).into_iter().map(|name| self.word(name)));
                Expr::Unknown
            }
            "import_statement" => {
                Expr::Sequence(fields(node, "name").into_iter().map(|name| self.import(name)).collect())
            }
            "import_from_statement" => self.import_from(node),
            "function_definition" | "class_definition" => self.definition(node, Vec::new()),
            "decorated_definition" => {
                let decorators = children(node).into_iter().filter(|decorator| decorator.kind() == "decorator");
                field(node, "definition")
                    .map_or(Expr::Unknown, |definition| self.definition(definition, decorators.collect()))
            }
            "pass_statement" | "break_statement" | "assert_statement" | "delete_statement" => Expr::Unknown,
            _ => self.other(node),
        }
    }

    fn conditional(&self, node: Node) -> Expr {
        let clauses: Vec<Node> = std::iter::once(node).chain(fields(node, "alternative")).collect();
        let clause = |otherwise: Expr, clause: &Node| match self.text_of(*clause, "condition") {
            "" => self.lower_field(*clause, "body"),
            "TYPE_CHECKING" | "typing.TYPE_CHECKING" => {
                Expr::branch(Expr::Seldom, self.lower_field(*clause, "consequence"), otherwise)
            }
            _ => Expr::branch(
                self.lower_field(*clause, "condition"),
                self.lower_field(*clause, "consequence"),
                otherwise,
            ),
        };
        Expr::Sequence(
            clauses.chunks(MAX_CLAUSES).map(|chunk| chunk.iter().rev().fold(Expr::Unknown, clause)).collect(),
        )
    }

    fn import(&self, node: Node) -> Expr {
        let bind = |name: Node, module: &str| {
            Expr::assign(AssignmentScope::Import, self.binding(name), Expr::Import(module.into()))
        };
        match (field(node, "alias"), first(node)) {
            (Some(alias), _) => bind(alias, self.text_of(node, "name")),
            (None, Some(top)) => Expr::Sequence(vec![Expr::Import(self.word(node)), bind(top, self.text(top))]),
            (None, None) => Expr::Unknown,
        }
    }

    fn import_from(&self, node: Node) -> Expr {
        let module = || Expr::Import(self.text_of(node, "module_name").into());
        if child(node, "wildcard_import").is_some() {
            return Expr::Sequence(vec![module(), Expr::ImportAll(Box::new(module()))]);
        }
        let bind = |name: Node| {
            let member = module().member(self.text(field(name, "name").unwrap_or(name)));
            Expr::assign(AssignmentScope::Import, self.binding(field(name, "alias").unwrap_or(name)), member)
        };
        Expr::Sequence(fields(node, "name").into_iter().map(bind).collect())
    }

    fn definition(&self, node: Node, decorators: Vec<Node>) -> Expr {
        let Some(name) = field(node, "name") else { return Expr::Unknown };
        let has = |wanted: &str| decorators.iter().any(|decorator| self.text(*decorator).trim_end().ends_with(wanted));
        if has(".setter") || has(".deleter") {
            return Expr::Unknown;
        }
        let decorator = |node: &Node| Decorator { at: start(*node), line: line(*node), value: self.lower_first(*node) };
        let lowered = decorators.iter().map(decorator).collect();
        let outer_names = self.outer_names.take();
        let value = if node.kind() == "class_definition" {
            Class { decorators: lowered, ..self.class(node, name) }.into()
        } else {
            let function =
                Function::new(self.word(name), start(name), self.parameters(node), self.lower_field(node, "body"));
            let receiver = match (has("@staticmethod"), has("@classmethod")) {
                (true, _) => Receiver::None,
                (_, true) => Receiver::FirstOfClass,
                _ => Receiver::First,
            };
            Function { receiver, decorators: lowered, is_getter: has("property"), ..function }.into()
        };
        self.outer_names.replace(outer_names);
        self.assignment(Some(name), value)
    }

    fn class(&self, node: Node, name: Node) -> Class {
        let bases = field(node, "superclasses").map(children).unwrap_or_default().into_iter();
        let bases = bases.filter(|base| base.kind() != "keyword_argument");
        // Treat `Base[Model]` as `Base`.
        let bases = bases.map(|base| self.lower(field(base, "value").unwrap_or(base))).collect();
        let statements = field(node, "body").map(children).unwrap_or_default();
        let annotated =
            statements.iter().filter_map(|statement| first(*statement)).filter(|it| it.kind() == "assignment");
        let fields = annotated.filter_map(|assignment| {
            let declared = self.declared(field(assignment, "type")?);
            Some(Field { name: self.text_of(assignment, "left").into(), declared, is_embedded: false })
        });
        let (fields, body) = (fields.collect(), statements.iter().map(|statement| self.lower(*statement)).collect());
        Class { bases, fields, body, ..Class::new(self.word(name), start(name)) }
    }

    /// The plain name in an annotation such as `"FastAPI"`, `Optional[Flask]` or `APIRouter | None`.
    fn declared(&self, annotation: Node) -> Expr {
        let text = self.text(annotation).trim_matches(['"', '\'']).trim_end_matches("| None").trim_end();
        let text = text.split_once("Optional[").map_or(text, |(_, inner)| inner.trim_end_matches(']'));
        if !text.chars().all(|character| character.is_alphanumeric() || "._".contains(character)) {
            return Expr::Unknown;
        }
        let mut names = text.split('.');
        let first = Expr::name(names.next().unwrap_or(""));
        names.fold(first, Expr::member)
    }

    pub fn parameters(&self, function: Node) -> Vec<Parameter> {
        let parameter = |node: Node| {
            let name =
                if node.kind() == "typed_parameter" { first(node)? } else { field(node, "name").unwrap_or(node) };
            let (takes, name) = match name.kind() {
                "identifier" => (Takes::One, name),
                "list_splat_pattern" => (Takes::OtherPositional, first(name)?),
                "dictionary_splat_pattern" => (Takes::OtherNamed, first(name)?),
                _ => return None,
            };
            let default = field(node, "value").map(|default| self.lower(default));
            let declared = field(node, "type").map(|annotation| self.declared(annotation));
            Some(Parameter { pattern: self.binding(name), takes, default, declared })
        };
        field(function, "parameters").map(children).unwrap_or_default().into_iter().filter_map(parameter).collect()
    }
}
