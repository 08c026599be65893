//! A flat, owned syntax tree without comments or layout, whose nodes have the same kinds in every language.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Int,
    Float,
    Text,
    Char,
    Bool,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    /// A name that is looked up in a scope.
    Name,
    /// Like a name, but its spelling matters even where it is a local variable.
    SpelledName,
    /// Any other text that is treated as a unit: a member, a key, or part of a template.
    Label,
    /// An operator or a keyword.
    Token,
    Literal(Value),
    /// A member access, with the receiver first and the member last.
    Member,
    /// A call, with the callee first.
    Call,
    /// A constructor call, with the type first.
    New,
    /// Wraps its first part without changing what it refers to, as type arguments and `await` do.
    Around,
    Assignment,
    Function,
    Block,
    Throw,
    Import,
    /// A decorator, annotation or attribute.
    Mark,
    Other,
    /// Used only while building the tree: the node is replaced by its children.
    Wrapper,
    /// Used only while building the tree: a call whose receiver and method name have no member node of their own.
    MethodCall,
}

pub(crate) struct NodeData {
    pub node_kind: NodeKind,
    pub declares: bool,
    pub kind: u16,
    pub field: u16,
    pub start: u32,
    pub end: u32,
    /// The index of the first node after this one's subtree.
    pub after: u32,
    pub parent: u32,
}

pub struct Tree {
    pub text: String,
    /// The byte ranges of comments and docstrings, in order.
    pub comments: Vec<Range<usize>>,
    pub has_error: bool,
    /// In pre-order: each parent comes before its children.
    pub(crate) nodes: Vec<NodeData>,
    pub(crate) kinds: Vec<&'static str>,
    pub(crate) fields: Vec<String>,
}

/// A node's index in its tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    at: u32,
}

impl Tree {
    pub fn root(&self) -> Node<'_> {
        self.node(NodeId(0))
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { tree: self, at: id.0 }
    }

    /// The last node that begins at or before an offset.
    pub fn node_at(&self, byte: u32) -> Node<'_> {
        Node { tree: self, at: self.nodes.partition_point(|node| node.start <= byte).saturating_sub(1) as u32 }
    }

    pub fn comments_in(&self, bytes: Range<usize>) -> impl Iterator<Item = &str> {
        let from = &self.comments[self.comments.partition_point(|comment| comment.start < bytes.start)..];
        from.iter().take_while(move |comment| comment.start < bytes.end).map(|comment| &self.text[comment.clone()])
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl<'a> Node<'a> {
    fn data(self) -> &'a NodeData {
        &self.tree.nodes[self.at as usize]
    }

    pub fn id(self) -> NodeId {
        NodeId(self.at)
    }

    pub fn node_kind(self) -> NodeKind {
        self.data().node_kind
    }

    /// The node's kind, as the grammar names it.
    pub fn grammar_kind(self) -> &'static str {
        self.tree.kinds[usize::from(self.data().kind)]
    }

    /// The name of the parent's field that holds this node, or an empty string.
    pub fn field(self) -> &'a str {
        &self.tree.fields[usize::from(self.data().field)]
    }

    pub fn bytes(self) -> Range<usize> {
        self.data().start as usize..self.data().end as usize
    }

    pub fn text(self) -> &'a str {
        self.tree.text.get(self.bytes()).unwrap_or_default()
    }

    /// The comments between the node's previous sibling and `end`.
    pub fn comments_up_to(self, end: usize) -> impl Iterator<Item = &'a str> {
        let earlier = self.parent().and_then(|parent| parent.children().take_while(|&other| other != self).last());
        // A block without braces begins at its first statement, after the comments above that.
        match (earlier, self.parent()) {
            (None, Some(parent)) if parent.parent().is_some() => parent.comments_up_to(end),
            _ => self.tree.comments_in(earlier.map_or(0, |earlier| earlier.bytes().end)..end),
        }
    }

    /// Whether the node is a statement. The label of a `case` is not, even though its parent also contains statements.
    pub fn is_statement(self) -> bool {
        self.parent().is_some_and(Self::holds_statements) && !["value", "communication"].contains(&self.field())
    }

    pub fn is_name(self) -> bool {
        matches!(self.node_kind(), NodeKind::Name | NodeKind::SpelledName)
    }

    pub fn is_literal(self) -> bool {
        matches!(self.node_kind(), NodeKind::Literal(_))
    }

    /// Whether it is a block, or one case of a `switch`.
    pub fn holds_statements(self) -> bool {
        const CASES: [&str; 7] = [
            "switch_case",
            "switch_default",
            "switch_block_statement_group",
            "expression_case",
            "default_case",
            "type_case",
            "communication_case",
        ];
        self.node_kind() == NodeKind::Block || CASES.contains(&self.grammar_kind())
    }

    /// Whether it is a name, and declares a variable or parameter.
    pub fn declares(self) -> bool {
        self.data().declares
    }

    /// The node and all its descendants, in pre-order.
    pub fn all(self) -> impl ExactSizeIterator<Item = Self> + use<'a> {
        (self.at..self.data().after).map(move |at| Self { at, ..self })
    }

    pub fn contains(self, other: Self) -> bool {
        (self.at..self.data().after).contains(&other.at)
    }

    pub fn children(self) -> impl Iterator<Item = Self> + use<'a> {
        let within = move |at: u32| (at < self.data().after).then_some(Self { at, ..self });
        std::iter::successors(within(self.at + 1), move |child| within(child.data().after))
    }

    /// Its children without the tokens.
    pub fn parts(self) -> impl Iterator<Item = Self> + use<'a> {
        self.children().filter(|child| child.node_kind() != NodeKind::Token)
    }

    pub fn child(self, field: &str) -> Option<Self> {
        self.children().find(|child| child.field() == field)
    }

    pub fn child_text(self, field: &str) -> &'a str {
        self.child(field).map_or("", Self::text)
    }

    pub fn parent(self) -> Option<Self> {
        (self.at > 0).then(|| Self { at: self.data().parent, ..self })
    }

    /// The node's ancestors, nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// The node without any surrounding `await` or type arguments.
    pub fn bare(self) -> Self {
        let inner = |node: &Self| node.parts().next().filter(|_| node.node_kind() == NodeKind::Around);
        std::iter::successors(Some(self), inner).last().unwrap_or(self)
    }

    pub fn callee(self) -> Option<Self> {
        matches!(self.node_kind(), NodeKind::Call | NodeKind::New).then(|| self.parts().next().map(Self::bare))?
    }

    pub fn arguments(self) -> Vec<Self> {
        self.child("arguments").map(|list| list.parts().collect()).unwrap_or_default()
    }

    pub fn receiver(self) -> Option<Self> {
        (self.node_kind() == NodeKind::Member).then(|| self.parts().next().map(Self::bare))?
    }

    /// The last name of a name, a member, a call or a mark.
    pub fn last_name(self) -> &'a str {
        let mut node = self;
        loop {
            let next = match node.node_kind() {
                NodeKind::Name | NodeKind::SpelledName | NodeKind::Label => return node.text(),
                NodeKind::Member => node.children().last(),
                NodeKind::Call | NodeKind::New | NodeKind::Around | NodeKind::Mark => node.parts().next(),
                _ => None,
            };
            let Some(next) = next else { return "" };
            node = next;
        }
    }

    /// Returns this node, then each successive receiver or callee, down to the start of a chain such as `a.b().c`.
    pub fn chain(self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::successors(Some(self.bare()), |node| node.receiver().or_else(|| node.callee()))
    }

    /// The names in a dotted path such as `a.b.c`, or `None` if the node is anything else.
    pub fn path(self) -> Option<Vec<&'a str>> {
        let mut names = Vec::new();
        for link in self.chain() {
            (link.is_name() || link.node_kind() == NodeKind::Member).then(|| names.push(link.last_name()))?;
        }
        names.reverse();
        Some(names)
    }

    /// For a name, the longest `a.b.c` that begins with it.
    pub fn longest_path(self) -> Self {
        let member = |node: &Self| node.parent().filter(|parent| parent.receiver() == Some(*node));
        std::iter::successors(Some(self), member).last().unwrap_or(self)
    }

    /// The left side, the operator and the right side.
    pub fn operation(self) -> Option<(Self, &'a str, Self)> {
        let mut children = self.children();
        let (left, operator, right) = (children.next()?, children.next()?, children.next()?);
        let is_operation =
            self.node_kind() == NodeKind::Other && operator.node_kind() == NodeKind::Token && children.next().is_none();
        is_operation.then(|| (left, operator.text(), right))
    }

    /// For an assignment, its first target.
    pub fn target(self) -> Option<Self> {
        let is_target = |part: &Self| ["left", "name", "pattern", "argument", ""].contains(&part.field());
        let mut parts = self.parts().filter(|part| part.grammar_kind() != "mutable_specifier");
        (self.node_kind() == NodeKind::Assignment).then(|| parts.find(is_target))?
    }

    /// For an assignment, its first value.
    pub fn value(self) -> Option<Self> {
        self.children().find(|child| ["right", "value"].contains(&child.field()))
    }

    /// Splits a string literal into its prefix and its content without quotes.
    pub fn unquoted(self) -> (&'a str, &'a str) {
        let text = self.text();
        let (prefix, quoted) = text.split_at(text.find(['"', '\'', '`']).unwrap_or(0));
        let width = if quoted.len() >= 6 && ["\"\"\"", "'''"].iter().any(|at| quoted.starts_with(at)) { 3 } else { 1 };
        let inner = quoted.get(width..quoted.len().saturating_sub(width));
        match inner.filter(|_| quoted.starts_with(['"', '\'']) && self.node_kind() == NodeKind::Literal(Value::Text)) {
            Some(inner) => (prefix, inner),
            None => ("", text),
        }
    }
}
