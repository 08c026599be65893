//! Reads member accesses, and the annotations and assignments from which the types of their receivers are inferred.

use ruff_python_ast::{AnyNodeRef, Expr, Operator};

use super::{Reader, last_name};
use crate::engine::syntax::accesses::{Declared, Source};
use crate::engine::syntax::extract::{Chain, LONGEST_CHAIN};
use crate::engine::syntax::facts::Name;

/// Generic types that are treated as their first type argument.
const HOLDERS: [&str; 8] = ["Optional", "Annotated", "Union", "Type", "type", "Mapped", "Final", "ClassVar"];

fn chain(mut expression: &Expr) -> Chain<'_> {
    let mut chain = Chain::default();
    for _ in 0..3 * LONGEST_CHAIN {
        expression = match expression {
            Expr::Attribute(member) if chain.names.len() < LONGEST_CHAIN => {
                chain.names.push(&member.attr);
                &member.value
            }
            Expr::Call(call) => &call.func,
            Expr::Await(awaited) => &awaited.value,
            Expr::Subscript(generic) if HOLDERS.contains(&last_name(&generic.value)) => {
                generic.slice.as_tuple_expr().and_then(|arguments| arguments.elts.first()).unwrap_or(&generic.slice)
            }
            Expr::Name(name) => {
                chain.names.push(&name.id);
                chain.is_rooted = true;
                break;
            }
            _ => break,
        };
    }
    chain.names.reverse();
    chain
}

fn declared(reader: &mut Reader, annotation: Option<&Expr>) -> Option<Source> {
    let chain = match annotation? {
        Expr::StringLiteral(quoted) => Chain { names: quoted.value.to_str().split('.').collect(), is_rooted: true },
        Expr::BinOp(union) if union.op == Operator::BitOr => chain(&union.left),
        other => chain(other),
    };
    // `Any` and `object` give no information about the value's type.
    if matches!(chain.names.last(), Some(&"Any" | &"object")) {
        return None;
    }
    reader.facts.chain(&chain).map(Source::Type)
}

fn assign(reader: &mut Reader, target: &Expr, annotation: Option<&Expr>, value: Option<&Expr>) {
    let source = declared(reader, annotation).or_else(|| reader.facts.chain(&chain(value?)).map(Source::Value));
    match target {
        Expr::Name(name) => reader.facts.bind(&name.id, source),
        Expr::Attribute(member) if last_name(&member.value) == "self" => {
            reader.facts.declare_field(Declared::Field(Name::of(&member.attr)), source)
        }
        _ => {}
    }
}

pub(super) fn access(reader: &mut Reader, expression: &Expr) {
    if expression.is_attribute_expr() && reader.facts.keeps_accesses() {
        reader.facts.access(&chain(expression));
    }
}

pub(super) fn declare(reader: &mut Reader, node: AnyNodeRef) {
    match node {
        AnyNodeRef::Parameter(parameter) if reader.facts.keeps_accesses() => {
            let source = declared(reader, parameter.annotation());
            reader.facts.bind(&parameter.name, source);
        }
        AnyNodeRef::StmtFunctionDef(function) => {
            let source = declared(reader, function.returns.as_deref());
            reader.facts.declare_result(source);
        }
        AnyNodeRef::StmtAssign(assignment) if reader.facts.keeps_accesses() => {
            assignment.targets.iter().for_each(|target| assign(reader, target, None, Some(&assignment.value)))
        }
        AnyNodeRef::StmtAnnAssign(assignment) if reader.facts.keeps_accesses() => {
            assign(reader, &assignment.target, Some(&assignment.annotation), assignment.value.as_deref())
        }
        AnyNodeRef::WithItem(item) if reader.facts.keeps_accesses() => {
            item.optional_vars.iter().for_each(|target| assign(reader, target, None, Some(&item.context_expr)))
        }
        _ => {}
    }
}
