//! Lowers the statements of JavaScript and TypeScript, including imports and exports.

use tree_sitter::Node;

use super::lower::Script;
use crate::engine::routes::lowering::{Lowering, child, children, field, fields, first, start};
use crate::engine::routes::program::{AssignmentScope, Expr, Item, Operator, Pattern};

fn export(name: &str, value: Expr) -> Expr {
    Expr::set_member(Expr::name("#exports"), name, value)
}

impl Script<'_> {
    /// Lowers a block in hoisting order: functions, then imports, then other statements, then export lists.
    pub fn hoisted(&self, block: Node) -> Vec<Expr> {
        let mut statements = children(block);
        statements.sort_by_cached_key(|statement| {
            match field(*statement, "declaration").unwrap_or(*statement).kind() {
                "function_declaration" | "generator_function_declaration" => 0,
                "import_statement" => 1,
                "export_statement" if field(*statement, "source").is_some() => 1,
                "export_statement" if child(*statement, "export_clause").is_some() => 3,
                _ => 2,
            }
        });
        statements.into_iter().map(|statement| self.lower(statement)).collect()
    }

    pub fn statement(&self, node: Node) -> Expr {
        match node.kind() {
            "statement_block" => Expr::Block(self.hoisted(node)),
            "expression_statement" | "else_clause" => self.lower_first(node),
            "try_statement" | "finally_clause" | "ERROR" => Expr::Sequence(self.lower_children(node)),
            "labeled_statement" => self.lower_field(node, "body"),
            "catch_clause" => Expr::when(Expr::Seldom, self.lower_field(node, "body")),
            "lexical_declaration" | "variable_declaration" => {
                let target = if node.kind() == "lexical_declaration" {
                    AssignmentScope::Block
                } else {
                    AssignmentScope::Function
                };
                Expr::Sequence(
                    children(node).into_iter().map(|declarator| self.declarator(declarator, target)).collect(),
                )
            }
            "function_declaration" | "generator_function_declaration" => self.declare(node, self.function(node).into()),
            "class_declaration" | "abstract_class_declaration" => {
                self.declare(node, self.class(node, Vec::new()).into())
            }
            "enum_declaration" => self.declare(node, self.enumeration(node)),
            "if_statement" => {
                let [condition, then, otherwise] =
                    ["condition", "consequence", "alternative"].map(|it| self.lower_field(node, it));
                Expr::branch(condition, then, otherwise)
            }
            "switch_statement" => self.switch(node),
            "for_in_statement" => {
                let over = self.lower_field(node, "right");
                let over = if self.text_of(node, "operator") == "in" {
                    Expr::Operation(Operator::Keys, vec![over])
                } else {
                    over
                };
                Expr::each(self.pattern_of(node, "left"), over, self.lower_field(node, "body"))
            }
            "for_statement" | "while_statement" | "do_statement" => self.counting_loop(node),
            "return_statement" => self.lower_first(node).returned(),
            "throw_statement" => Expr::Throw,
            "continue_statement" => Expr::Continue,
            "import_statement" => self.import(node),
            "export_statement" => self.export(node),
            "interface_declaration"
            | "type_alias_declaration"
            | "ambient_declaration"
            | "function_signature"
            | "break_statement" => Expr::Unknown,
            _ => self.other(node),
        }
    }

    fn declare(&self, node: Node, value: Expr) -> Expr {
        Expr::assign(
            AssignmentScope::Block,
            field(node, "name").map_or(Pattern::Ignored, |name| self.binding(name)),
            value,
        )
    }

    fn declarator(&self, node: Node, target: AssignmentScope) -> Expr {
        let is_import = self.text_of(node, "value").starts_with("require(")
            && self.text_of(node, "value").matches('(').count() == 1;
        let value = field(node, "value").map_or(Expr::Unknown, |value| self.lower(value));
        Expr::assign(if is_import { AssignmentScope::Import } else { target }, self.pattern_of(node, "name"), value)
    }

    fn enumeration(&self, node: Node) -> Expr {
        let member = |member: Node| {
            let name = field(member, "name").unwrap_or(member);
            Item::Keyed(
                self.key(name),
                field(member, "value").map_or_else(|| self.key(name), |value| self.lower(value)),
            )
        };
        Expr::Record(None, field(node, "body").map_or(Vec::new(), |body| self.items(body, member)))
    }

    fn switch(&self, node: Node) -> Expr {
        let subject = || Expr::name("#subject");
        let mut body = vec![Expr::assign(
            AssignmentScope::Block,
            Pattern::Name("#subject".into(), 0),
            self.lower_field(node, "value"),
        )];
        // The labels of cases that fall through to the next.
        let mut labels = Vec::new();
        for case in field(node, "body").map(children).unwrap_or_default() {
            let (label, statements) = (field(case, "value"), fields(case, "body"));
            labels.extend(label.map(|label| Item::Plain(self.lower(label))));
            if !statements.is_empty() {
                let is_among = Expr::Operation(Operator::In, vec![subject(), Expr::List(std::mem::take(&mut labels))]);
                let statements =
                    Expr::Sequence(statements.into_iter().map(|statement| self.lower(statement)).collect());
                body.push(Expr::when(if label.is_some() { is_among } else { Expr::Unknown }, statements));
            }
        }
        Expr::Block(body)
    }

    /// Lowers `for (let i = 0; i < list.length; i++)` as a loop over the list's indices. Any other `for` loop runs
    /// once.
    fn counting_loop(&self, node: Node) -> Expr {
        let counted = field(node, "condition").and_then(|condition| {
            let length = field(condition, "right").filter(|length| self.text_of(*length, "property") == "length")?;
            Some((
                self.pattern_of(condition, "left"),
                Expr::Operation(Operator::Keys, vec![self.lower_field(length, "object")]),
            ))
        });
        let (counter, over) = counted.unwrap_or((Pattern::Ignored, Expr::Unknown));
        Expr::each(counter, over, self.lower_field(node, "body"))
    }

    fn module(&self, node: Node) -> Option<Expr> {
        Some(Expr::Import(self.text(field(node, "source")?).trim_matches(['"', '\'']).into()))
    }

    fn import(&self, node: Node) -> Expr {
        let bind = |name: Node, value: Expr| Expr::assign(AssignmentScope::Import, self.binding(name), value);
        if let Some(clause) = child(node, "import_require_clause") {
            return first(clause).zip(self.module(clause)).map_or(Expr::Unknown, |(name, module)| bind(name, module));
        }
        let module = || self.module(node).unwrap_or(Expr::Unknown);
        let mut bindings = vec![module()];
        for part in child(node, "import_clause").map(children).unwrap_or_default() {
            match part.kind() {
                "identifier" => bindings.push(bind(part, module().member("default"))),
                "namespace_import" => bindings.extend(first(part).map(|name| bind(name, module()))),
                _ => bindings.extend(children(part).into_iter().filter_map(|specifier| {
                    let name = field(specifier, "name")?;
                    Some(bind(field(specifier, "alias").unwrap_or(name), module().member(self.text(name))))
                })),
            }
        }
        Expr::Sequence(bindings)
    }

    fn export(&self, node: Node) -> Expr {
        if let Some(declaration) = field(node, "declaration") {
            return self.exported_declaration(node, declaration);
        }
        if let Some(value) = field(node, "value") {
            let value = if value.kind() == "class" {
                self.class(value, fields(node, "decorator")).into()
            } else {
                self.lower(value)
            };
            let named = Expr::assign(AssignmentScope::Block, Pattern::Name("default".into(), start(node)), value);
            return Expr::Sequence(vec![named, export("default", Expr::name("default"))]);
        }
        if let Some(clause) = child(node, "export_clause") {
            let specifier = |specifier: Node| {
                let name = self.text_of(specifier, "name");
                let value = self.module(node).map_or_else(|| Expr::name(name), |module| module.member(name));
                export(field(specifier, "alias").map_or(name, |alias| self.text(alias)), value)
            };
            return Expr::Sequence(children(clause).into_iter().map(specifier).collect());
        }
        match (self.module(node), child(node, "namespace_export").and_then(first)) {
            (Some(module), Some(name)) => export(self.text(name), module),
            (Some(module), None) => Expr::Operation(Operator::Extend, vec![Expr::name("#exports"), module]),
            (None, _) => Expr::set_member(Expr::name("#module"), "exports", self.lower_first(node)),
        }
    }

    fn exported_declaration(&self, node: Node, declaration: Node) -> Expr {
        let mut body = vec![match declaration.kind() {
            "class_declaration" | "abstract_class_declaration" => {
                self.declare(declaration, self.class(declaration, fields(node, "decorator")).into())
            }
            "interface_declaration" | "type_alias_declaration" | "function_signature" => return Expr::Unknown,
            _ => self.lower(declaration),
        }];
        let declarators = if field(declaration, "name").is_some() { vec![declaration] } else { children(declaration) };
        for pattern in declarators.into_iter().filter_map(|declarator| field(declarator, "name")) {
            let names = if pattern.named_child_count() == 0 { vec![pattern] } else { children(pattern) };
            for name in names.into_iter().map(|name| self.text(field(name, "value").unwrap_or(name))) {
                body.push(export(if child(node, "default").is_some() { "default" } else { name }, Expr::name(name)));
            }
        }
        Expr::Sequence(body)
    }
}
