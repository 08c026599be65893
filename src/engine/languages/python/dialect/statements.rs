//! Converts Ruff's statements to tree nodes.

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{
    Alias, AnyNodeRef, AnyParameterRef, Decorator, ExceptHandler, Expr, Parameters, Pattern, Stmt, WithItem,
};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::emitter::{Emitter, Field};

impl Emitter<'_> {
    pub(super) fn statement(&mut self, statement: &Stmt) {
        let range = statement.range();
        match statement {
            Stmt::Expr(alone) => self.node("expression_statement", "", range, |it| it.expression("", &alone.value)),
            Stmt::Assign(assignment) => {
                self.assignment("", range, statement.into(), &assignment.targets, &assignment.value)
            }
            Stmt::AugAssign(assignment) => self.node("augmented_assignment", "", range, |it| {
                it.expression("left", &assignment.target);
                it.expression("right", &assignment.value);
            }),
            Stmt::AnnAssign(assignment) => self.node("assignment", "", range, |it| {
                it.expression("left", &assignment.target);
                it.annotation("type", Some(&assignment.annotation));
                it.expressions("right", assignment.value.as_deref());
            }),
            Stmt::TypeAlias(alias) => self.node("type_alias_statement", "", range, |it| {
                it.annotation("left", Some(&alias.name));
                it.annotation("right", Some(&alias.value));
            }),
            Stmt::Return(done) => {
                self.node("return_statement", "", range, |it| it.expressions("", done.value.as_deref()))
            }
            Stmt::Delete(deletion) => {
                self.node("delete_statement", "", range, |it| it.expressions("", &deletion.targets))
            }
            Stmt::Raise(raise) => self.node("raise_statement", "", range, |it| {
                it.expressions("", raise.exc.as_deref());
                it.expressions("cause", raise.cause.as_deref());
            }),
            Stmt::Assert(assertion) => self.node("assert_statement", "", range, |it| {
                it.expressions("", [&*assertion.test].into_iter().chain(assertion.msg.as_deref()));
            }),
            Stmt::Import(import) => self.node("import_statement", "", range, |it| it.imported(&import.names)),
            Stmt::ImportFrom(import) => {
                let is_future = import.module.as_deref() == Some("__future__");
                self.node(
                    if is_future { "future_import_statement" } else { "import_from_statement" },
                    "",
                    range,
                    |it| {
                        import.module.iter().for_each(|module| it.plain("dotted_name", "module_name", module));
                        it.imported(&import.names);
                    },
                );
            }
            Stmt::Global(_) => self.node("global_statement", "", range, |it| it.spelled(range)),
            Stmt::Nonlocal(_) => self.plain("nonlocal_statement", "", range),
            Stmt::Pass(_) | Stmt::IpyEscapeCommand(_) => self.plain("pass_statement", "", range),
            Stmt::Break(_) => self.plain("break_statement", "", range),
            Stmt::Continue(_) => self.plain("continue_statement", "", range),
            _ => self.compound_statement(statement),
        }
    }

    fn compound_statement(&mut self, statement: &Stmt) {
        let (start, range) = (statement.start(), self.with_last_comments(statement.range()));
        match statement {
            Stmt::FunctionDef(function) => {
                self.definition("function_definition", range, &function.decorator_list, |it| {
                    it.leaf("identifier", "name", &function.name);
                    function.type_params.iter().for_each(|list| it.spelled(list.range));
                    it.parameters("parameters", &function.parameters);
                    it.annotation("return_type", function.returns.as_deref());
                    it.block("body", start, &function.body);
                })
            }
            Stmt::ClassDef(class) => self.definition("class_definition", range, &class.decorator_list, |it| {
                it.leaf("identifier", "name", &class.name);
                class.type_params.iter().for_each(|list| it.spelled(list.range));
                class.arguments.iter().for_each(|arguments| it.arguments("superclasses", arguments));
                it.block("body", start, &class.body);
            }),
            Stmt::If(branch) => self.node("if_statement", "", range, |it| {
                it.expression("condition", &branch.test);
                it.block("consequence", start, &branch.body);
                for clause in &branch.elif_else_clauses {
                    match &clause.test {
                        Some(test) => {
                            it.node("elif_clause", "alternative", it.with_last_comments(clause.range), |it| {
                                it.expression("condition", test);
                                it.block("consequence", start, &clause.body);
                            })
                        }
                        None => it.clause("else_clause", ["alternative", "body"], &clause.body),
                    }
                }
            }),
            Stmt::For(each) => self.node("for_statement", "", range, |it| {
                it.expression("left", &each.target);
                it.expression("right", &each.iter);
                it.block("body", start, &each.body);
                it.clause("else_clause", ["alternative", "body"], &each.orelse);
            }),
            Stmt::While(repeat) => self.node("while_statement", "", range, |it| {
                it.expression("condition", &repeat.test);
                it.block("body", start, &repeat.body);
                it.clause("else_clause", ["alternative", "body"], &repeat.orelse);
            }),
            Stmt::Try(attempt) => self.node("try_statement", "", range, |it| {
                it.block("body", start, &attempt.body);
                attempt.handlers.iter().for_each(|handler| it.handler(handler));
                it.clause("else_clause", ["", "body"], &attempt.orelse);
                it.clause("finally_clause", ["", ""], &attempt.finalbody);
            }),
            Stmt::With(with) => self.node("with_statement", "", range, |it| {
                if let Some(items) = with.items.iter().map(Ranged::range).reduce(TextRange::cover) {
                    it.node("with_clause", "", items, |it| with.items.iter().for_each(|item| it.with_item(item)));
                }
                it.block("body", start, &with.body);
            }),
            Stmt::Match(choice) => self.node("match_statement", "", range, |it| {
                it.expression("subject", &choice.subject);
                for case in &choice.cases {
                    it.node("case_clause", "alternative", it.with_last_comments(case.range), |it| {
                        it.spelled(&case.pattern);
                        it.pattern(&case.pattern);
                        case.guard.iter().for_each(|guard| it.condition("guard", guard, case.into()));
                        it.block("consequence", case.start(), &case.body);
                    });
                }
            }),
            _ => {}
        }
    }

    fn with_last_comments(&self, compound: TextRange) -> TextRange {
        TextRange::new(compound.start(), self.source.end_of_block(compound.start(), compound.end()))
    }

    fn block(&mut self, field: Field, header: TextSize, body: &[Stmt]) {
        if let Some((first, last)) = body.first().zip(body.last()) {
            let range = first.range().cover_offset(self.source.end_of_block(header, last.end()));
            self.node("block", field, range, |it| body.iter().for_each(|statement| it.statement(statement)));
        }
    }

    /// Emits a clause such as `else:` and its block. The two fields are those of the clause and of the block.
    fn clause(&mut self, kind: &'static str, [field, block_field]: [Field; 2], body: &[Stmt]) {
        if let Some(last) = body.last() {
            let range = self.with_last_comments(self.next_to(last.end()));
            self.node(kind, field, range, |it| it.block(block_field, range.start(), body));
        }
    }

    fn definition(
        &mut self,
        kind: &'static str,
        range: TextRange,
        marks: &[Decorator],
        children: impl FnOnce(&mut Self),
    ) {
        if marks.is_empty() {
            return self.node(kind, "", range, children);
        }
        self.node("decorated_definition", "", range, |it| {
            marks.iter().for_each(|mark| it.node("decorator", "", mark, |it| it.expression("", &mark.expression)));
            it.node(kind, "definition", it.next_to(range.end()), children);
        });
    }

    fn assignment(&mut self, field: Field, range: TextRange, whole: AnyNodeRef, targets: &[Expr], value: &Expr) {
        self.node("assignment", field, range, |it| {
            it.expressions("left", targets.first());
            match targets.get(1) {
                Some(next) => {
                    let rest = it.with_brackets(next, whole).cover_offset(range.end());
                    it.assignment("right", rest, whole, &targets[1..], value);
                }
                None => it.expression("right", value),
            }
        });
    }

    fn annotation(&mut self, field: Field, annotation: Option<&Expr>) {
        annotation
            .into_iter()
            .for_each(|annotation| self.node("type", field, annotation, |it| it.expression("", annotation)));
    }

    fn imported(&mut self, names: &[Alias]) {
        for imported in names {
            match &imported.asname {
                Some(alias) => self.node("aliased_import", "name", imported, |it| {
                    it.plain("dotted_name", "name", &imported.name);
                    it.leaf("identifier", "alias", alias);
                }),
                None if imported.name.as_str() == "*" => self.plain("wildcard_import", "", imported),
                None => self.plain("dotted_name", "name", imported),
            }
        }
    }

    pub(super) fn parameters(&mut self, kind: &'static str, parameters: &Parameters) {
        self.node(kind, "parameters", parameters, |it| {
            for parameter in parameters.iter_source_order() {
                it.separators(parameter.start());
                it.parameter(parameter);
            }
            it.separators(parameters.end());
        });
    }

    fn separators(&mut self, before: TextSize) {
        while let Some((kind @ (TokenKind::Slash | TokenKind::Star), range)) =
            self.peek(before).map(|token| token.as_tuple())
        {
            self.plain(if kind == TokenKind::Star { "keyword_separator" } else { "positional_separator" }, "", range);
        }
    }

    fn parameter(&mut self, parameter: AnyParameterRef) {
        let named = |it: &mut Self| match it.source.of(parameter) {
            text if text.starts_with('*') => {
                let kind = if text.starts_with("**") { "dictionary_splat_pattern" } else { "list_splat_pattern" };
                it.plain(kind, "", parameter.name().range.cover_offset(parameter.start()));
            }
            _ => it.leaf("identifier", if parameter.default().is_some() { "name" } else { "" }, parameter.name()),
        };
        let kind = match (parameter.annotation(), parameter.default()) {
            (None, None) => return named(self),
            (None, Some(_)) => "default_parameter",
            (Some(_), None) => "typed_parameter",
            (Some(_), Some(_)) => "typed_default_parameter",
        };
        self.node(kind, "", parameter, |it| {
            named(it);
            it.annotation("type", parameter.annotation());
            it.expressions("value", parameter.default());
        });
    }

    fn handler(&mut self, ExceptHandler::ExceptHandler(handler): &ExceptHandler) {
        self.node("except_clause", "", self.with_last_comments(handler.range), |it| {
            match handler.type_.as_deref().zip(handler.name.as_ref()) {
                Some((caught, name)) => {
                    it.node("as_pattern", "value", it.with_brackets(caught, handler.into()).cover(name.range), |it| {
                        it.expression("", caught);
                        it.plain("as_pattern_target", "alias", name);
                    })
                }
                None => it.expressions("value", handler.type_.as_deref()),
            }
            it.block("", handler.start(), &handler.body);
        });
    }

    fn with_item(&mut self, item: &WithItem) {
        self.node("with_item", "", item, |it| match item.optional_vars.as_deref() {
            Some(target) => it.node("as_pattern", "value", item, |it| {
                it.expression("", &item.context_expr);
                it.node("as_pattern_target", "alias", target, |it| it.expression("", target));
            }),
            None => it.expression("value", &item.context_expr),
        });
    }

    fn pattern(&mut self, pattern: &Pattern) {
        let each = |it: &mut Self, patterns: &[Pattern]| patterns.iter().for_each(|inner| it.pattern(inner));
        match pattern {
            Pattern::MatchValue(value) => self.node("case_pattern", "", pattern, |it| it.expression("", &value.value)),
            Pattern::MatchSequence(items) => self.node("list_pattern", "", pattern, |it| each(it, &items.patterns)),
            Pattern::MatchOr(choices) => self.node("union_pattern", "", pattern, |it| each(it, &choices.patterns)),
            Pattern::MatchMapping(mapping) => self.node("dict_pattern", "", pattern, |it| {
                for (key, value) in mapping.keys.iter().zip(&mapping.patterns) {
                    it.expression("key", key);
                    each(it, std::slice::from_ref(value));
                }
            }),
            Pattern::MatchClass(class) => self.node("class_pattern", "", pattern, |it| {
                it.expression("", &class.cls);
                each(it, &class.arguments.patterns);
                for keyword in &class.arguments.keywords {
                    it.plain("dotted_name", "name", &keyword.attr);
                    each(it, std::slice::from_ref(&keyword.pattern));
                }
            }),
            Pattern::MatchAs(named) => self.node("case_pattern", "", pattern, |it| {
                each(it, named.pattern.as_deref().map_or(&[], std::slice::from_ref))
            }),
            Pattern::MatchSingleton(_) | Pattern::MatchStar(_) => self.plain("case_pattern", "", pattern),
        }
    }
}
