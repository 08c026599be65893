//! A syntax tree without comments and layout, owned and flat, whose nodes have the same forms in every language.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Whole,
    Fraction,
    Text,
    Letter,
    Truth,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// It is looked up in a scope.
    Name,
    /// Like a name, but its spelling matters even where it is a local variable.
    SpelledName,
    /// Any other text that counts as a whole: a member, a key, part of a template.
    Label,
    /// An operator or a keyword.
    Token,
    Literal(Value),
    /// The receiver first and the member last.
    Member,
    /// The callee first.
    Call,
    /// Builds a value of the type that it names first.
    New,
    /// Stands for its first part: with type arguments, or awaited.
    Around,
    Assignment,
    Function,
    Block,
    Throw,
    Import,
    /// A decorator, annotation or attribute.
    Mark,
    Other,
    /// Only while building: its children take its place.
    Wrapper,
    /// Only while building: a call whose receiver and name have no node of their own.
    MethodCall,
}

pub(crate) struct Node {
    pub form: Form,
    pub declares: bool,
    pub kind: u16,
    pub field: u16,
    pub start: u32,
    pub end: u32,
    /// The first node that is not below this one.
    pub after: u32,
    pub parent: u32,
}

pub struct Tree {
    pub text: String,
    /// With docstrings, in order.
    pub comments: Vec<Range<usize>>,
    pub has_error: bool,
    /// Parents first.
    pub(crate) nodes: Vec<Node>,
    pub(crate) kinds: Vec<&'static str>,
    pub(crate) fields: Vec<String>,
}

/// A node's place in its tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot(u32);

#[derive(Clone, Copy)]
pub struct Piece<'a> {
    tree: &'a Tree,
    at: u32,
}

impl Tree {
    pub fn root(&self) -> Piece<'_> {
        self.piece(Spot(0))
    }

    pub fn piece(&self, spot: Spot) -> Piece<'_> {
        Piece { tree: self, at: spot.0 }
    }

    /// The last piece that begins at or before an offset.
    pub fn piece_at(&self, byte: u32) -> Piece<'_> {
        Piece { tree: self, at: self.nodes.partition_point(|node| node.start <= byte).saturating_sub(1) as u32 }
    }

    pub fn comments_in(&self, bytes: Range<usize>) -> impl Iterator<Item = &str> {
        let from = &self.comments[self.comments.partition_point(|comment| comment.start < bytes.start)..];
        from.iter().take_while(move |comment| comment.start < bytes.end).map(|comment| &self.text[comment.clone()])
    }
}

impl PartialEq for Piece<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl<'a> Piece<'a> {
    fn node(self) -> &'a Node {
        &self.tree.nodes[self.at as usize]
    }

    pub fn spot(self) -> Spot {
        Spot(self.at)
    }

    pub fn form(self) -> Form {
        self.node().form
    }

    /// The grammar's name for it.
    pub fn kind(self) -> &'static str {
        self.tree.kinds[usize::from(self.node().kind)]
    }

    /// The grammar's name for its place in its parent, or nothing.
    pub fn field(self) -> &'a str {
        &self.tree.fields[usize::from(self.node().field)]
    }

    pub fn bytes(self) -> Range<usize> {
        self.node().start as usize..self.node().end as usize
    }

    pub fn text(self) -> &'a str {
        self.tree.text.get(self.bytes()).unwrap_or_default()
    }

    pub fn is_name(self) -> bool {
        matches!(self.form(), Form::Name | Form::SpelledName)
    }

    pub fn is_literal(self) -> bool {
        matches!(self.form(), Form::Literal(_))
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
        self.form() == Form::Block || CASES.contains(&self.kind())
    }

    /// Whether it is a name, and declares a variable or parameter.
    pub fn declares(self) -> bool {
        self.node().declares
    }

    /// Itself and all below it, parents first.
    pub fn all(self) -> impl ExactSizeIterator<Item = Self> + use<'a> {
        (self.at..self.node().after).map(move |at| Self { at, ..self })
    }

    pub fn contains(self, other: Self) -> bool {
        (self.at..self.node().after).contains(&other.at)
    }

    pub fn children(self) -> impl Iterator<Item = Self> + use<'a> {
        let within = move |at: u32| (at < self.node().after).then_some(Self { at, ..self });
        std::iter::successors(within(self.at + 1), move |child| within(child.node().after))
    }

    /// Its children without the tokens.
    pub fn parts(self) -> impl Iterator<Item = Self> + use<'a> {
        self.children().filter(|child| child.form() != Form::Token)
    }

    pub fn child(self, field: &str) -> Option<Self> {
        self.children().find(|child| child.field() == field)
    }

    pub fn child_text(self, field: &str) -> &'a str {
        self.child(field).map_or("", Self::text)
    }

    pub fn parent(self) -> Option<Self> {
        (self.at > 0).then(|| Self { at: self.node().parent, ..self })
    }

    /// The nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::successors(self.parent(), |piece| piece.parent())
    }

    /// Without `await` and type arguments.
    pub fn bare(self) -> Self {
        let inner = |piece: &Self| piece.parts().next().filter(|_| piece.form() == Form::Around);
        std::iter::successors(Some(self), inner).last().unwrap_or(self)
    }

    pub fn callee(self) -> Option<Self> {
        matches!(self.form(), Form::Call | Form::New).then(|| self.parts().next().map(Self::bare))?
    }

    pub fn arguments(self) -> Vec<Self> {
        self.child("arguments").map(|list| list.parts().collect()).unwrap_or_default()
    }

    pub fn receiver(self) -> Option<Self> {
        (self.form() == Form::Member).then(|| self.parts().next().map(Self::bare))?
    }

    /// The last name of a name, a member, a call or a mark.
    pub fn last_name(self) -> &'a str {
        let mut piece = self;
        loop {
            let next = match piece.form() {
                Form::Name | Form::SpelledName | Form::Label => return piece.text(),
                Form::Member => piece.children().last(),
                Form::Call | Form::New | Form::Around | Form::Mark => piece.parts().next(),
                _ => None,
            };
            let Some(next) = next else { return "" };
            piece = next;
        }
    }

    /// Itself, then each receiver or callee down to where a chain such as `a.b().c` begins.
    pub fn chain(self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::successors(Some(self.bare()), |piece| piece.receiver().or_else(|| piece.callee()))
    }

    /// The names of `a.b.c`, if it is nothing else.
    pub fn path(self) -> Option<Vec<&'a str>> {
        let mut names = Vec::new();
        for link in self.chain() {
            (link.is_name() || link.form() == Form::Member).then(|| names.push(link.last_name()))?;
        }
        names.reverse();
        Some(names)
    }

    /// For a name, the longest `a.b.c` that begins with it.
    pub fn longest_path(self) -> Self {
        let member = |piece: &Self| piece.parent().filter(|parent| parent.receiver() == Some(*piece));
        std::iter::successors(Some(self), member).last().unwrap_or(self)
    }

    /// The left side, the operator and the right side.
    pub fn operation(self) -> Option<(Self, &'a str, Self)> {
        let mut children = self.children();
        let (left, operator, right) = (children.next()?, children.next()?, children.next()?);
        let is_operation = self.form() == Form::Other && operator.form() == Form::Token && children.next().is_none();
        is_operation.then(|| (left, operator.text(), right))
    }

    /// Of an assignment: the first thing assigned to.
    pub fn target(self) -> Option<Self> {
        let is_target = |part: &Self| ["left", "name", "pattern", "argument", ""].contains(&part.field());
        let mut parts = self.parts().filter(|part| part.kind() != "mutable_specifier");
        (self.form() == Form::Assignment).then(|| parts.find(is_target))?
    }

    /// Of an assignment: the first thing assigned.
    pub fn value(self) -> Option<Self> {
        self.children().find(|child| ["right", "value"].contains(&child.field()))
    }

    /// A literal without its quotes, and the prefix before them.
    pub fn unquoted(self) -> (&'a str, &'a str) {
        let text = self.text();
        let (prefix, quoted) = text.split_at(text.find(['"', '\'', '`']).unwrap_or(0));
        let width = if quoted.len() >= 6 && ["\"\"\"", "'''"].iter().any(|at| quoted.starts_with(at)) { 3 } else { 1 };
        let inner = quoted.get(width..quoted.len().saturating_sub(width));
        match inner.filter(|_| quoted.starts_with(['"', '\'']) && self.form() == Form::Literal(Value::Text)) {
            Some(inner) => (prefix, inner),
            None => ("", text),
        }
    }
}
