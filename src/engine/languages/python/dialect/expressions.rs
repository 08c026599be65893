//! Converts Ruff's expressions to tree nodes.

use ruff_python_ast::{
    AnyNodeRef, ArgOrKeyword, Arguments, Comprehension, Expr, ExprBoolOp, InterpolatedStringElement, Number,
    StringFlags, StringLike, StringLikePart, UnaryOp,
};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::emitter::{Emitter, Field};

impl Emitter<'_> {
    pub(super) fn expressions<'e>(&mut self, field: Field, expressions: impl IntoIterator<Item = &'e Expr>) {
        expressions.into_iter().for_each(|expression| self.expression(field, expression));
    }

    pub(super) fn expression(&mut self, field: Field, expression: &Expr) {
        let (range, whole) = (expression.range(), AnyNodeRef::from(expression));
        let mut with = |kind, children: &[(Field, Option<&Expr>)]| {
            self.node(kind, field, range, |it| {
                children.iter().for_each(|&(field, child)| it.expressions(field, child))
            });
        };
        match expression {
            Expr::Name(_) | Expr::IpyEscapeCommand(_) => self.leaf("identifier", field, range),
            Expr::NumberLiteral(number) => {
                self.leaf(if matches!(number.value, Number::Float(_)) { "float" } else { "integer" }, field, range)
            }
            Expr::BooleanLiteral(truth) => self.leaf(if truth.value { "true" } else { "false" }, field, range),
            Expr::NoneLiteral(_) => self.leaf("none", field, range),
            Expr::EllipsisLiteral(_) => self.leaf("ellipsis", field, range),
            Expr::StringLiteral(string) => self.strings(field, string.into()),
            Expr::BytesLiteral(string) => self.strings(field, string.into()),
            Expr::FString(string) => self.strings(field, string.into()),
            Expr::TString(string) => self.strings(field, string.into()),
            Expr::Named(named) => {
                with("named_expression", &[("name", Some(&named.target)), ("value", Some(&named.value))])
            }
            Expr::BinOp(pair) => with("binary_operator", &[("left", Some(&pair.left)), ("right", Some(&pair.right))]),
            Expr::UnaryOp(one) if one.op == UnaryOp::Not => with("not_operator", &[("argument", Some(&one.operand))]),
            Expr::UnaryOp(one) => with("unary_operator", &[("argument", Some(&one.operand))]),
            Expr::If(choice) => with(
                "conditional_expression",
                &[&choice.body, &choice.test, &choice.orelse].map(|part| ("", Some(&**part))),
            ),
            Expr::Await(awaited) => with("await", &[("", Some(&awaited.value))]),
            Expr::Yield(yielded) => with("yield", &[("", yielded.value.as_deref())]),
            Expr::YieldFrom(yielded) => with("yield", &[("", Some(&yielded.value))]),
            Expr::Starred(starred) if starred.ctx.is_store() => {
                with("list_splat_pattern", &[("", Some(&starred.value))])
            }
            Expr::Starred(starred) => with("list_splat", &[("", Some(&starred.value))]),
            Expr::Slice(slice) => {
                with("slice", &[&slice.lower, &slice.upper, &slice.step].map(|part| ("", part.as_deref())))
            }
            Expr::BoolOp(boolean_operator) => {
                self.boolean_operator(field, range, boolean_operator, &boolean_operator.values)
            }
            Expr::Compare(comparison) => self.node("comparison_operator", field, range, |it| {
                it.expressions("", [&*comparison.left].into_iter().chain(&comparison.comparators));
            }),
            Expr::Attribute(member) => self.node("attribute", field, range, |it| {
                it.expression("object", &member.value);
                it.leaf("identifier", "attribute", &member.attr);
            }),
            Expr::Subscript(subscript) => self.node("subscript", field, range, |it| {
                it.expression("value", &subscript.value);
                match &*subscript.slice {
                    Expr::Tuple(keys) if !keys.parenthesized && keys.elts.len() > 1 => {
                        it.expressions("subscript", &keys.elts)
                    }
                    key => it.expression("subscript", key),
                }
            }),
            Expr::Call(call) => self.node("call", field, range, |it| {
                it.expression("function", &call.func);
                it.arguments("arguments", &call.arguments);
            }),
            Expr::Lambda(lambda) => self.node("lambda", field, range, |it| {
                lambda.parameters.iter().for_each(|parameters| it.parameters("lambda_parameters", parameters));
                it.expression("body", &lambda.body);
            }),
            Expr::List(list) => {
                self.collection(if list.ctx.is_store() { "list_pattern" } else { "list" }, field, range, &list.elts)
            }
            Expr::Set(set) => self.collection("set", field, range, &set.elts),
            Expr::Tuple(tuple) => {
                let kinds =
                    if tuple.parenthesized { ["tuple", "tuple_pattern"] } else { ["expression_list", "pattern_list"] };
                self.collection(kinds[usize::from(tuple.ctx.is_store())], field, range, &tuple.elts);
            }
            Expr::Dict(table) => self.node("dictionary", field, range, |it| {
                table.items.iter().for_each(|item| it.entry("", item.key.as_ref(), &item.value, whole));
            }),
            Expr::ListComp(list) => self.comprehension("list_comprehension", field, range, &list.elt, &list.generators),
            Expr::SetComp(set) => self.comprehension("set_comprehension", field, range, &set.elt, &set.generators),
            Expr::Generator(each) => {
                self.comprehension("generator_expression", field, range, &each.elt, &each.generators)
            }
            Expr::DictComp(table) => self.node("dictionary_comprehension", field, range, |it| {
                it.entry("body", table.key.as_deref(), &table.value, whole);
                it.loops(&table.generators);
            }),
        }
    }

    fn collection(&mut self, kind: &'static str, field: Field, range: TextRange, items: &[Expr]) {
        self.node(kind, field, range, |it| it.expressions("", items));
    }

    /// Emits `a or b or c` as `(a or b) or c`.
    fn boolean_operator(&mut self, field: Field, range: TextRange, whole: &ExprBoolOp, operands: &[Expr]) {
        self.node("boolean_operator", field, range, |it| {
            let Some((last, earlier)) = operands.split_last() else { return };
            match earlier {
                [_, .., before] => {
                    let range = it.with_brackets(before, whole.into()).cover_offset(range.start());
                    it.boolean_operator("left", range, whole, earlier);
                }
                _ => it.expressions("left", earlier),
            }
            it.expression("right", last);
        });
    }

    /// Emits one entry of a dictionary: `key: value`, or `**value` if there is no key.
    fn entry(&mut self, field: Field, key: Option<&Expr>, value: &Expr, table: AnyNodeRef) {
        let last = self.with_brackets(value, table);
        match key {
            Some(key) => self.node("pair", field, self.with_brackets(key, table).cover(last), |it| {
                it.expression("key", key);
                it.expression("value", value);
            }),
            None => self.node("dictionary_splat", field, self.next_to(last.end()), |it| it.expression("", value)),
        }
    }

    fn comprehension(
        &mut self,
        kind: &'static str,
        field: Field,
        range: TextRange,
        item: &Expr,
        loops: &[Comprehension],
    ) {
        self.node(kind, field, range, |it| {
            it.expression("body", item);
            it.loops(loops);
        });
    }

    fn loops(&mut self, loops: &[Comprehension]) {
        for each in loops {
            self.node(
                "for_in_clause",
                "",
                self.with_brackets(&each.iter, each.into()).cover_offset(each.start()),
                |it| {
                    it.expression("left", &each.target);
                    it.expression("right", &each.iter);
                },
            );
            each.ifs.iter().for_each(|test| self.condition("", test, each.into()));
        }
    }

    pub(super) fn condition(&mut self, field: Field, test: &Expr, parent: AnyNodeRef) {
        let range = self.next_to(self.with_brackets(test, parent).end());
        self.node("if_clause", field, range, |it| it.expression("", test));
    }

    pub(super) fn arguments(&mut self, field: Field, arguments: &Arguments) {
        if let ([Expr::Generator(each)], []) = (&*arguments.args, &*arguments.keywords)
            && !each.parenthesized
        {
            return self.comprehension("generator_expression", field, arguments.range, &each.elt, &each.generators);
        }
        self.node("argument_list", field, arguments, |it| {
            for argument in arguments.iter_source_order() {
                match argument {
                    ArgOrKeyword::Arg(value) => it.expression("", value),
                    ArgOrKeyword::Keyword(keyword) => match &keyword.arg {
                        Some(name) => it.node("keyword_argument", "", keyword, |it| {
                            it.leaf("identifier", "name", name);
                            it.expression("value", &keyword.value);
                        }),
                        None => it.node("dictionary_splat", "", keyword, |it| it.expression("", &keyword.value)),
                    },
                }
            }
        });
    }

    fn strings(&mut self, field: Field, string: StringLike) {
        match string.is_implicit_concatenated() {
            true => self
                .node("concatenated_string", field, string, |it| string.parts().for_each(|part| it.string("", part))),
            false => string.parts().for_each(|part| self.string(field, part)),
        }
    }

    fn string(&mut self, field: Field, part: StringLikePart) {
        let elements: &[InterpolatedStringElement] = match part {
            StringLikePart::FString(string) => &string.elements,
            StringLikePart::TString(string) => &string.elements,
            _ => &[],
        };
        if !elements.iter().any(InterpolatedStringElement::is_interpolation) {
            return self.leaf("string", field, part);
        }
        self.template(field, part.range(), |it| {
            it.leaf("string_start", "", TextRange::at(part.start(), part.flags().opener_len()));
            for element in elements {
                let Some(computed) = element.as_interpolation() else {
                    it.leaf("string_content", "", element);
                    continue;
                };
                it.node("interpolation", "", computed, |it| {
                    if computed.debug_text.is_some() {
                        it.spelled(computed);
                    }
                    it.expression("expression", &computed.expression);
                    if let Some(format) = &computed.format_spec {
                        let colon = format.start().checked_sub(TextSize::new(1)).unwrap_or_default();
                        it.leaf("format_specifier", "format_specifier", format.range.cover_offset(colon));
                    }
                });
            }
        });
    }
}
