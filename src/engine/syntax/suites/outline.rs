//! The outline of a test file: the items in the file, in its classes and in its `describe` blocks.

use std::ops::Range;

use super::removal::lines_of;
use super::{Dialect, Node, NodeId, NodeKind, Parsing, Tree};
use crate::engine::model::ParseLimits;
use crate::engine::syntax::{Grammar, Unreadable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// A class, `describe` or inline module.
    Group,
    Test,
    /// A function or type that runs only if something refers to it.
    Definition,
    /// Set-up or teardown. A shared one runs once for many tests.
    Hook {
        is_shared: bool,
    },
    Fixture {
        is_automatic: bool,
        is_shared: bool,
    },
    Variable {
        is_shared: bool,
    },
    Import,
    #[default]
    Statement,
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub role: Role,
    /// Its name or title; for a variable, the first that it declares.
    pub name: String,
    /// Its byte range, including its decorators and annotations.
    pub bytes: Range<usize>,
    pub whole: NodeId,
    /// Decorators, annotations, attributes, and anything else that changes how it is run.
    pub marks: Vec<NodeId>,
    pub parameters: Option<NodeId>,
    pub body: Option<NodeId>,
    pub bases: Vec<NodeId>,
    /// The index of the enclosing group among the items.
    pub group: Option<usize>,
}

impl Item {
    /// Creates an item from a definition's `name`, `parameters` and `body` fields, which most grammars have.
    pub(crate) fn defined_by(role: Role, definition: Node) -> Self {
        Self {
            role,
            name: definition.child_text("name").to_owned(),
            parameters: definition.child("parameters").map(Node::id),
            body: definition.child("body").map(Node::id),
            ..Self::default()
        }
    }

    pub(crate) fn variable(statement: Node, is_shared: bool) -> Self {
        let name = statement.all().find(|node| node.declares()).map_or("", Node::text);
        Self { name: name.to_owned(), ..Self::of(Role::Variable { is_shared }) }
    }

    pub(crate) fn of(role: Role) -> Self {
        Self { role, ..Self::default() }
    }
}

pub struct SuiteFile {
    pub tree: Tree,
    /// In source order, with each group before its members.
    pub items: Vec<Item>,
    pub dialect: &'static dyn Dialect,
    grammar: &'static Grammar,
    limits: ParseLimits,
}

impl SuiteFile {
    pub fn parse(
        grammar: &'static Grammar,
        dialect: &'static dyn Dialect,
        text: String,
        limits: ParseLimits,
    ) -> Result<Self, Unreadable> {
        let tree = match dialect.rules().parsing {
            Parsing::Grammar => Tree::of(grammar, dialect, &grammar.parse(&text, limits)?, text),
            Parsing::Rewritten(rewrite) => Tree::of(grammar, dialect, &grammar.parse(&rewrite(&text), limits)?, text),
            Parsing::OwnParser(parse) => parse(&text, limits)?.1,
        };
        Ok(Self::of(grammar, dialect, tree, limits))
    }

    pub(crate) fn of(
        grammar: &'static Grammar,
        dialect: &'static dyn Dialect,
        tree: Tree,
        limits: ParseLimits,
    ) -> Self {
        let mut items: Vec<Item> = Vec::new();
        let mut open = vec![(None, tree.root().parts())];
        let mut marks: Vec<Node> = Vec::new();
        while let Some((group, statements)) = open.last_mut() {
            let Some(statement) = statements.next() else {
                open.pop();
                continue;
            };
            if statement.node_kind() == NodeKind::Mark {
                marks.push(statement);
                continue;
            }
            let mut item = Item { whole: statement.id(), group: *group, ..dialect.item(statement) };
            item.bytes = marks.first().unwrap_or(&statement).bytes().start..statement.bytes().end;
            item.marks.extend(marks.drain(..).map(Node::id));
            if let Some(body) = item.body.filter(|_| item.role == Role::Group) {
                open.push((Some(items.len()), tree.node(body).parts()));
            }
            items.push(item);
        }
        drop(open);
        Self { tree, items, dialect, grammar, limits }
    }

    /// Parses new text for the same file. Returns `None` if the text does not parse.
    pub fn with_text(&self, text: String) -> Option<Self> {
        Self::parse(self.grammar, self.dialect, text, self.limits).ok().filter(|file| !file.tree.has_error)
    }

    pub fn grammar_name(&self) -> &'static str {
        self.grammar.name
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        self.tree.node(id)
    }

    /// The innermost item at an offset.
    pub fn item_at(&self, byte: usize) -> Option<usize> {
        let last_begun = self.items.partition_point(|item| item.bytes.start <= byte).checked_sub(1)?;
        self.lineage(Some(last_begun)).find(|&at| self.items[at].bytes.contains(&byte))
    }

    /// An item and the groups around it, innermost first.
    pub fn lineage(&self, item: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(item, |&at| self.items[at].group)
    }

    /// Returns a group, then its enclosing groups, and finally `None`, which represents the file.
    pub fn scopes(&self, group: Option<usize>) -> impl Iterator<Item = Option<usize>> {
        self.lineage(group).map(Some).chain([None])
    }

    /// The direct members of a group, or of the file if `group` is `None`.
    pub fn members(&self, group: Option<usize>) -> impl Iterator<Item = (usize, &Item)> {
        let (first, end) = group.map_or((0, usize::MAX), |at| (at + 1, self.items[at].bytes.end));
        let within = self.items.iter().enumerate().skip(first).take_while(move |(_, item)| item.bytes.start < end);
        within.filter(move |(_, item)| item.group == group)
    }

    /// The names that an item's parameters declare.
    pub fn parameters(&self, item: &Item) -> Vec<&str> {
        let nodes = item.parameters.into_iter().flat_map(|list| self.node(list).all());
        nodes.filter(|node| node.declares()).map(Node::text).collect()
    }

    /// The comments within an item, and those directly above it.
    pub fn comments_of(&self, item: &Item) -> impl Iterator<Item = &str> {
        self.tree.comments_in(lines_of(self, item.bytes.clone()).unwrap_or_else(|| item.bytes.clone()))
    }

    pub fn line_of(&self, byte: usize) -> u32 {
        1 + memchr::memchr_iter(b'\n', &self.tree.text.as_bytes()[..byte]).count() as u32
    }
}
