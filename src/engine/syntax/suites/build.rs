//! Builds a [`Tree`] from a parser's nodes, which come parents first.

use std::ops::Range;

use super::tree::{NodeData, NodeKind, Tree, Value};
use super::{Dialect, NameRole};

/// Tokens that formatters add and remove, or that the tree's shape implies.
const LAYOUT: [&str; 10] = [",", ";", "(", ")", "{", "}", "\n", "\0", "const", "let"];
/// Within a pattern, names in these fields are read rather than declared.
const READ_FIELDS: [&str; 5] = ["value", "right", "type", "object", "condition"];

/// A node of the parser's tree whose children are being read.
struct Open {
    kind: &'static str,
    /// The index of its node in the new tree. A wrapper has none, and uses the enclosing node.
    node: u32,
    is_wrapper: bool,
    /// The field that a wrapper passes on to its children.
    field: u16,
    place: NameRole,
}

/// A node as the parser reports it. Kinds and fields are numbered from 1, and field 0 means no field.
pub(crate) struct Seen {
    pub kind: &'static str,
    pub kind_id: u16,
    pub field_id: u16,
    pub node_kind: NodeKind,
    pub bytes: Range<usize>,
    /// Whether it is a [`NodeKind::MethodCall`] with an explicit receiver.
    pub has_receiver: bool,
}

pub(crate) struct Builder<'a> {
    dialect: &'a dyn Dialect,
    pub tree: Tree,
    node_kinds: Vec<Option<NodeKind>>,
    open: Vec<Open>,
}

impl<'a> Builder<'a> {
    pub fn new(dialect: &'a dyn Dialect, text: String, has_error: bool) -> Self {
        let (nodes, fields) = (Vec::with_capacity(text.len() / 6), vec![String::new()]);
        let tree = Tree { text, comments: Vec::new(), has_error, nodes, kinds: Vec::new(), fields };
        Self { dialect, tree, node_kinds: Vec::new(), open: Vec::new() }
    }

    /// Adds a node, and returns whether its children should be visited. If so, call [`Self::leave`] after them.
    pub fn enter(&mut self, seen: Seen) -> bool {
        let Seen { kind, kind_id, field_id, mut node_kind, bytes, has_receiver } = seen;
        let around = self.open.last().map_or("", |open| open.kind);
        let is_layout = node_kind == NodeKind::Token && LAYOUT.contains(&kind) && around != "token_tree";
        if is_layout && !(around == "array" && self.is_unknown_part(bytes.start)) {
            return false;
        }
        let field = if field_id == 0 { self.open.last().map_or(0, |open| open.field) } else { field_id };
        let place = if node_kind == NodeKind::Token { NameRole::Plain } else { self.place(field, node_kind) };
        match node_kind {
            NodeKind::Name if place == NameRole::Label => node_kind = NodeKind::Label,
            NodeKind::Name if matches!(place, NameRole::Spelled | NameRole::BindsSpelled) => {
                node_kind = NodeKind::SpelledName
            }
            NodeKind::Literal(Value::Text) if self.is_docstring() => {
                self.tree.comments.push(bytes);
                return false;
            }
            NodeKind::Literal(Value::Int) if self.tree.text[bytes.clone()].contains('.') => {
                node_kind = NodeKind::Literal(Value::Float);
            }
            _ => {}
        }
        let parent = self.open.last().map_or(0, |open| open.node);
        if node_kind == NodeKind::Wrapper && !self.tree.nodes.is_empty() {
            self.open.push(Open { kind, node: parent, is_wrapper: true, field, place });
            return true;
        }
        let (at, (start, end)) = (self.tree.nodes.len() as u32, (bytes.start as u32, bytes.end as u32));
        let is_name = matches!(node_kind, NodeKind::Name | NodeKind::SpelledName);
        let declares = is_name && matches!(place, NameRole::Binds | NameRole::BindsSpelled);
        self.tree.nodes.push(NodeData { node_kind, declares, kind: kind_id, field, start, end, after: at + 1, parent });
        if is_name || matches!(node_kind, NodeKind::Label | NodeKind::Token | NodeKind::Literal(_)) {
            self.end_method_name(parent, field);
            return false;
        }
        self.open.push(Open { kind, node: at, is_wrapper: false, field: 0, place });
        if node_kind == NodeKind::MethodCall {
            self.tree.nodes[at as usize].node_kind = NodeKind::Call;
            if has_receiver {
                let member =
                    NodeData { node_kind: NodeKind::Member, field: 0, parent: at, ..self.tree.nodes[at as usize] };
                self.tree.nodes.push(member);
                self.open.last_mut().expect("it was just opened").node = at + 1;
            }
        }
        true
    }

    /// Closes the synthetic member node of a method call, once the method's name has been read.
    fn end_method_name(&mut self, parent: u32, field: u16) {
        let (after, nodes) = (self.tree.nodes.len() as u32, &mut self.tree.nodes);
        let (member, call) = (&nodes[parent as usize], nodes[parent as usize].parent);
        let is_made_up = member.node_kind == NodeKind::Member && nodes[call as usize].node_kind == NodeKind::Call;
        if is_made_up && member.kind == nodes[call as usize].kind && self.tree.fields[usize::from(field)] == "name" {
            nodes[after as usize - 1].node_kind = NodeKind::Label;
            (nodes[parent as usize].after, nodes[parent as usize].end) = (after, nodes[after as usize - 1].end);
            self.open.last_mut().expect("the call is open").node = call;
        }
    }

    pub fn leave(&mut self) {
        let Some(open) = self.open.pop().filter(|open| !open.is_wrapper) else { return };
        let (at, nodes) = (open.node as usize, &mut self.tree.nodes);
        // Merge a minus sign into the number that follows it.
        if let [operation, sign, number] = &nodes[at..]
            && let node_kind @ NodeKind::Literal(Value::Int | Value::Float) = number.node_kind
            && (operation.start, operation.end) == (sign.start, number.end)
            && sign.node_kind == NodeKind::Token
            && open.kind.starts_with("unary")
            && &self.tree.text[sign.start as usize..sign.end as usize] == "-"
        {
            nodes[at].node_kind = node_kind;
            nodes.truncate(at + 1);
        }
        nodes[at].after = nodes.len() as u32;
    }

    /// Classifies a grammar's node kind, caching the result and recording the kind's name.
    pub fn node_kind(&mut self, id: u16, name: &'static str, is_named: bool) -> NodeKind {
        let id = usize::from(id);
        if self.node_kinds.len() <= id {
            self.node_kinds.resize(id + 1, None);
            self.tree.kinds.resize(id + 1, "");
        }
        self.tree.kinds[id] = name;
        *self.node_kinds[id]
            .get_or_insert_with(|| if is_named { self.dialect.node_kind(name) } else { NodeKind::Token })
    }

    pub fn learn_field<'n>(&mut self, id: u16, name: impl FnOnce() -> &'n str) {
        let fields = &mut self.tree.fields;
        if fields.len() <= usize::from(id) {
            fields.resize(usize::from(id) + 1, String::new());
        }
        if id != 0 && fields[usize::from(id)].is_empty() {
            name().clone_into(&mut fields[usize::from(id)]);
        }
    }

    fn place(&self, field: u16, node_kind: NodeKind) -> NameRole {
        let (Some(open), field) = (self.open.last(), self.tree.fields[usize::from(field)].as_str()) else {
            return NameRole::Plain;
        };
        match self.dialect.place(open.kind, field) {
            _ if matches!(node_kind, NodeKind::Member | NodeKind::Call | NodeKind::Mark) => NameRole::Plain,
            NameRole::Plain if open.place == NameRole::Spelled && open.is_wrapper => NameRole::Spelled,
            NameRole::Plain if matches!(open.place, NameRole::Binds | NameRole::BindsSpelled) => {
                if READ_FIELDS.contains(&field) || open.kind.starts_with("subscript") {
                    NameRole::Plain
                } else {
                    open.place
                }
            }
            place => place,
        }
    }

    /// A comma with no element before it, as in `[1, , 3]`.
    fn is_unknown_part(&self, start: usize) -> bool {
        let (before, own) = self.tree.text.split_at(start);
        own.starts_with(',') && before.trim_end().ends_with([',', '['])
    }

    fn is_docstring(&self) -> bool {
        self.dialect.rules().has_docstrings && self.open.last().is_some_and(|open| open.kind == "expression_statement")
    }
}
