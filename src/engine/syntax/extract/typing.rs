//! Reads member accesses and declared types from a syntax tree, using a per-language table of node kinds.

use tree_sitter::Node;

use super::builder::Builder;
use super::chains::{Chain, LONGEST_CHAIN};
use super::walk::named_children;
use crate::engine::syntax::accesses::{Declared, Source};
use crate::engine::syntax::facts::Name;

/// The node kinds and field names that carry type information in one grammar. An empty field name selects the first
/// named child, except in the member position of a member access, where it selects the last.
pub(crate) struct Typing {
    /// Member accesses: the kind, the field of the receiver, and the field of the member.
    pub members: &'static [(&'static str, &'static str, &'static str)],
    /// Nodes that have the type of one child, such as a call or a pointer type: the kind, and that child's field.
    pub wrappers: &'static [(&'static str, &'static str)],
    /// Generic types that are treated as their first type argument, such as a promise.
    pub holders: &'static [&'static str],
    /// Declarations and assignments: the kind, and the fields of the names, of the type and of the value.
    pub bindings: &'static [(&'static str, &'static str, &'static str, &'static str)],
    /// The modifiers that also declare a parameter as a field.
    pub field_modifiers: &'static [&'static str],
    /// Functions: the kind, and the field of the type that they return.
    pub results: &'static [(&'static str, &'static str)],
}

impl Typing {
    pub fn reads(&self, kind: &str) -> bool {
        self.members.iter().any(|member| member.0 == kind)
            || self.bindings.iter().any(|binding| binding.0 == kind)
            || self.results.iter().any(|result| result.0 == kind)
    }

    pub(super) fn read(&self, builder: &mut Builder, source: &str, node: Node, kind: &str) {
        let reader = Reader { typing: self, source };
        if let Some(&(_, names, declared, value)) = self.bindings.iter().find(|binding| binding.0 == kind) {
            reader.bind(builder, node, [names, declared, value]);
        } else if let Some((_, result)) = self.results.iter().find(|result| result.0 == kind) {
            // Skip a function literal that has no symbol of its own, since its return type does not apply to the
            // enclosing symbol.
            if builder.symbol().bytes.end as usize == node.end_byte() {
                let declared = reader.step(builder, node.child_by_field_name(result));
                builder.declare_result(declared.map(Source::Type));
            }
        } else {
            builder.access(&reader.chain(node));
        }
    }
}

struct Reader<'a> {
    typing: &'a Typing,
    source: &'a str,
}

fn part<'t>(node: Node<'t>, field: &str) -> Option<Node<'t>> {
    if field.is_empty() { node.named_child(0) } else { node.child_by_field_name(field) }
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// The first argument of a type such as `Promise<Order>`.
    fn held<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        let arguments = node.child_by_field_name("type_arguments")?;
        let holder = self.text(node.named_child(0)?).rsplit([':', '.']).next()?;
        named_children(arguments).first().copied().filter(|_| self.typing.holders.contains(&holder))
    }

    fn chain(&self, start: Node) -> Chain<'a> {
        let mut chain = Chain::default();
        let mut next = Some(start);
        for _ in 0..3 * LONGEST_CHAIN {
            let Some(node) = next.filter(|_| chain.names.len() < LONGEST_CHAIN) else { break };
            let kind = node.kind();
            if let Some((_, receiver, member)) = self.typing.members.iter().find(|member| member.0 == kind) {
                let member = if member.is_empty() { named_children(node).pop() } else { part(node, member) };
                chain.names.extend(member.map(|member| self.text(member)));
                next = part(node, receiver);
                // A call without a receiver is treated as a call on `this`.
                if next.is_none() {
                    chain.names.push("this");
                    chain.is_rooted = true;
                }
            } else if let Some((_, inner)) = self.typing.wrappers.iter().find(|wrapper| wrapper.0 == kind) {
                next = self.held(node).or_else(|| part(node, inner));
            } else {
                let text = self.text(node);
                chain.is_rooted = node.named_child_count() == 0
                    && text.starts_with(|first: char| first.is_alphabetic() || "_$".contains(first));
                if chain.is_rooted {
                    chain.names.push(text);
                }
                break;
            }
        }
        chain.names.reverse();
        chain
    }

    fn step(&self, builder: &mut Builder, node: Option<Node>) -> Option<u32> {
        builder.chain(&self.chain(node.filter(|node| self.text(*node) != "var")?))
    }

    fn bind(&self, builder: &mut Builder, node: Node, [names, declared, value]: [&str; 3]) {
        let declared = self.step(builder, node.child_by_field_name(declared)).map(Source::Type);
        let targets: Vec<Node> = node.children_by_field_name(names, &mut node.walk()).filter(Node::is_named).collect();
        if targets.is_empty() && node.kind().starts_with("field") {
            builder.declare_field(Declared::Embedded, declared);
        }
        let is_field = |child: Node| self.typing.field_modifiers.contains(&child.kind());
        let is_also_field = node.children(&mut node.walk()).any(is_field);
        for target in targets {
            // A declarator holds a name and its value.
            let name = target.child_by_field_name("name").filter(|_| target.kind().ends_with("declarator"));
            let value = if name.is_some() { target } else { node }.child_by_field_name(value);
            let source = declared.or_else(|| self.step(builder, value).map(Source::Value));
            let chain = self.chain(name.unwrap_or(target));
            match chain.names[..] {
                [name] if chain.is_rooted => {
                    builder.bind(name, source);
                    if is_also_field {
                        builder.declare_field(Declared::Field(Name::of(name)), source);
                    }
                }
                ["this" | "self", field] => builder.declare_field(Declared::Field(Name::of(field)), source),
                _ => {}
            }
        }
    }
}
