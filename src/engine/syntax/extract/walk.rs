//! A traversal of one syntax tree, and the methods that a language's extractor uses to inspect nodes and record facts.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::{Node, TreeCursor};

use super::DEEPEST;
use super::builder::{Builder, NewImport, Place, statement_label};
use super::literals::{classify, unquote};
use super::notes::Comment;
use crate::engine::syntax::facts::{Facts, LiteralKind, NoteKind, Role, SymbolKind, Traits};
use crate::engine::syntax::grammar::{Kind, NodeVisitor, Repaired};
use crate::engine::syntax::{Grammar, Unreadable};

/// Comments that change what the file does.
const DIRECTIVES: [&str; 8] = [
    "//go:",
    "// +build ",
    "#cgo ",
    "#include ",
    "@jsx",
    "@jest-environment",
    "@vitest-environment",
    "frozen_string_literal:",
];

/// The maximum number of lines that a syntax error may span and still be treated as local to one expression.
const LONGEST_ERROR: usize = 8;

struct Frame<'t> {
    node: Node<'t>,
    kind: &'static Kind,
    /// It lies in a function's body, and so does not run when the file is loaded.
    is_deferred: bool,
}

/// A symbol that is being read. It closes when the walk leaves a node at `depth` that extends to `end`.
struct OpenSymbol {
    depth: usize,
    end: usize,
}

pub struct Walk<'t> {
    grammar: &'static Grammar,
    visitor: NodeVisitor,
    source: &'t str,
    cursor: TreeCursor<'t>,
    /// From the root to the current node.
    frames: Vec<Frame<'t>>,
    open: Vec<OpenSymbol>,
    builder: Builder,
    /// The ids of nodes to skip. They are neither hashed nor visited.
    ignored: Vec<usize>,
    /// Names that begin before this offset have already been handled.
    handled_until: usize,
}

pub fn named_children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

fn lines(first: Node, last: Node) -> Range<u32> {
    let (start, end) = (first.start_position(), last.end_position());
    // A node that includes its line break ends at the start of the next line.
    let last_row = if end.column == 0 && end.row > start.row { end.row - 1 } else { end.row };
    start.row as u32 + 1..last_row as u32 + 2
}

/// The traversal.
impl<'t> Walk<'t> {
    pub(super) fn run(
        grammar: &'static Grammar,
        visitor: NodeVisitor,
        source: &'t str,
        parsed: &'t Repaired,
    ) -> Result<Facts, Unreadable> {
        let root = parsed.tree.root_node();
        let mut walk = Self {
            grammar,
            visitor,
            source,
            cursor: root.walk(),
            frames: Vec::new(),
            open: Vec::new(),
            builder: Builder::default(),
            ignored: Vec::new(),
            handled_until: 0,
        };
        walk.builder.open(SymbolKind::Module, "", 1..lines(root, root).end, 0..source.len() as u32);
        walk.builder.chains.sees_members = grammar.syntax.sees_members;
        let has_errors = root.has_error();
        loop {
            if walk.frames.len() > DEEPEST {
                return Err(Unreadable::TooDeep);
            }
            if walk.enter(has_errors) && walk.cursor.goto_first_child() {
                continue;
            }
            walk.leave();
            while !walk.cursor.goto_next_sibling() {
                if !walk.cursor.goto_parent() {
                    return Ok(walk.finish(has_errors, &parsed.lines));
                }
                walk.leave();
            }
        }
    }

    /// Returns whether to go into the node's children.
    fn enter(&mut self, has_errors: bool) -> bool {
        static PASSED_OVER: Kind = Kind { is_layout: true, ..Kind::ERROR };
        let node = self.cursor.node();
        let kind = self.grammar.kind(node);
        let is_deferred = self.frames.last().is_some_and(|parent| {
            parent.is_deferred || parent.kind.is_function && kind.is_named && self.field_id() == Some(kind.body_field)
        });
        self.frames.push(Frame { node, kind, is_deferred });
        if has_errors && (node.is_error() || node.is_missing()) {
            self.note_error(node);
        }
        if kind.is_comment {
            if DIRECTIVES.iter().any(|directive| self.text(node).contains(directive)) {
                self.read_directive(self.text(node));
            }
            self.builder.comments.push(Comment { bytes: node.byte_range(), lines: lines(node, node) });
        } else if kind.is_named && !self.ignored.contains(&node.id()) {
            (self.visitor)(self, node, kind.name);
        }
        let ignored = self.ignored.iter().position(|&id| id == node.id()).map(|at| self.ignored.swap_remove(at));
        if kind.is_comment || ignored.is_some() {
            self.frames.last_mut().expect("just pushed").kind = &PASSED_OVER;
            return false;
        }
        if self.frames.len() > 1 && !kind.is_layout {
            self.builder.code_start.get_or_insert(node.start_byte());
        }
        if !kind.is_layout {
            self.builder.add_to_digest(node.kind_id().into());
        }
        if !kind.is_named {
            return false;
        }
        self.read_names(node, kind);
        if let Some(typing) = self.grammar.syntax.typing.filter(|_| kind.has_typing && self.builder.keeps_accesses()) {
            typing.read(&mut self.builder, self.source, node, kind.name);
        }
        if kind.is_string && self.add_plain_string_to_digest(node) {
            return false;
        }
        let is_token = kind.is_verbatim || node.child_count() == 0;
        if is_token && !kind.is_layout {
            self.builder.add_text_to_digest(self.text(node));
        }
        !is_token
    }

    /// Hashes a string without interpolation in one step, ignoring the kind of quotes. Returns whether it was such a
    /// string.
    fn add_plain_string_to_digest(&mut self, node: Node) -> bool {
        let text = self.text(node);
        let is_plain = text.starts_with(['"', '\'']) && !text.bytes().any(|byte| matches!(byte, b'{' | b'$' | b'#'));
        if is_plain {
            self.builder.add_text_to_digest(unquote(text));
        }
        is_plain
    }

    fn field_id(&self) -> Option<u16> {
        self.cursor.field_id().map(u16::from)
    }

    fn leave(&mut self) {
        let depth = self.frames.len();
        let Some(frame) = self.frames.pop() else { return };
        if frame.kind.is_named && !frame.kind.is_layout {
            self.builder.add_to_digest(u64::MAX);
        }
        while self
            .open
            .pop_if(|open| open.depth > depth || open.depth == depth && open.end <= frame.node.end_byte())
            .is_some()
        {
            self.builder.close();
        }
    }

    fn read_names(&mut self, node: Node<'t>, kind: &Kind) {
        if let Some(callee) = kind.callee_field.filter(|_| !self.is_deferred() && !self.is_handled()) {
            let callee = node.child_by_field_id(callee).and_then(|callee| self.path(callee));
            self.builder.runs_on_load(callee.as_deref());
        }
        if kind.is_string {
            self.builder.string(self.source, node.byte_range(), self.grammar.syntax);
        } else if kind.is_identifier && node.start_byte() >= self.handled_until {
            let is_member = self.frames[self.frames.len() - 2].kind.member_fields.map(|(_, member)| member);
            let field = self.field_id();
            if (field.is_none() || field != is_member) && field != Some(kind.name_field) {
                self.uses(&[self.text(node)], Role::Reads);
            }
        } else if let Some((object, member)) = kind.member_fields
            && let Some(member) = node.child_by_field_id(member).filter(|member| member.end_byte() > self.handled_until)
        {
            match self.path(node) {
                Some(path) => {
                    self.uses(&path, Role::Reads);
                    self.handled_until = member.end_byte();
                }
                None => self.mentions(self.text(member)),
            }
            if self.source.as_bytes().get(member.end_byte()) == Some(&b'(')
                && let Some(object) = node.child_by_field_id(object)
            {
                self.builder.calls_method(self.text(object), self.text(member));
            }
        }
    }

    /// Records a directive comment, and any files that it names, as `//go:embed` does.
    fn read_directive(&mut self, comment: &str) {
        self.builder.add_to_module_digest(comment);
        if let Some(patterns) = comment.strip_prefix("//go:embed ") {
            for pattern in patterns.split_whitespace() {
                let path = format!("./{}", unquote(pattern).trim_start_matches("all:"));
                self.builder.literal(LiteralKind::Document, &path);
            }
            return;
        }
        for (kind, text) in comment.split_whitespace().skip(1).filter_map(|word| classify(unquote(word), false)) {
            self.builder.literal(kind, &text);
        }
    }

    /// Records a syntax error. It is attributed to the open symbol if it is short and its braces are balanced, and
    /// otherwise to the whole module.
    fn note_error(&mut self, node: Node) {
        let lines = lines(node, node);
        self.builder.facts.syntax_error.get_or_insert(lines.start);
        let text = self.text(node);
        let is_balanced = text.matches('{').count() == text.matches('}').count() && node.kind() != "}";
        let symbol = if is_balanced && lines.len() <= LONGEST_ERROR { self.builder.current } else { 0 };
        self.builder.facts.symbols[symbol as usize].traits |= Traits::UNPARSED;
    }

    /// Completes the facts. `repaired` holds the lines that were rewritten before parsing. Their original text is added
    /// to the digests, so that edits to it are detected.
    fn finish(mut self, has_errors: bool, repaired: &[Range<usize>]) -> Facts {
        if has_errors && self.builder.facts.syntax_error.is_none() {
            self.builder.facts.syntax_error = Some(1);
            self.builder.facts.symbols[0].traits |= Traits::UNPARSED;
        }
        for line in repaired {
            let text: String = self.source[line.clone()].split_whitespace().collect();
            let owners: BTreeSet<u32> =
                line.clone().map(|byte| self.builder.facts.symbol_at_byte(byte as u32)).collect();
            for owner in owners {
                self.builder.current = owner;
                self.builder.add_text_to_digest(&text);
            }
        }
        self.builder.finish(self.source, self.grammar.syntax)
    }
}

/// Methods for inspecting nodes.
impl<'t> Walk<'t> {
    pub fn source(&self) -> &'t str {
        self.source
    }

    pub fn text(&self, node: Node) -> &'t str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn field_text(&self, node: Node, field: &str) -> &'t str {
        node.child_by_field_name(field).map_or("", |child| self.text(child))
    }

    /// The field of its parent that the current node fills.
    pub fn field(&self) -> Option<&'t str> {
        self.cursor.field_name()
    }

    /// The ancestor `up` levels above the current node, where 1 is its parent.
    pub fn ancestor(&self, up: usize) -> Option<Node<'t>> {
        Some(self.frames.get(self.frames.len().checked_sub(up + 1)?)?.node)
    }

    pub fn ancestor_kind(&self, up: usize) -> &'static str {
        self.frames.len().checked_sub(up + 1).map_or("", |at| self.frames[at].kind.name)
    }

    pub fn is_deferred(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.is_deferred)
    }

    /// Whether the current node is part of a name that has already been handled.
    pub fn is_handled(&self) -> bool {
        self.cursor.node().start_byte() < self.handled_until
    }

    /// The names of `a.b.c`, if the node is nothing but names.
    pub fn path(&self, mut node: Node<'t>) -> Option<Vec<&'t str>> {
        let mut names = Vec::new();
        loop {
            let kind = self.grammar.kind(node);
            match kind.member_fields {
                Some((receiver, member)) if names.is_empty() || kind.callee_field.is_none() => {
                    names.push(self.text(node.child_by_field_id(member)?));
                    match node.child_by_field_id(receiver) {
                        Some(receiver) => node = receiver,
                        None => break,
                    }
                }
                _ if kind.is_identifier => break names.push(self.text(node)),
                _ => return None,
            }
        }
        names.reverse();
        Some(names)
    }

    /// The content of a string that has no computed part.
    pub fn plain_string(&self, node: Node) -> Option<&'t str> {
        let is_computed = |part: &Node| part.kind().contains("interpolation") || part.kind().contains("substitution");
        (self.grammar.kind(node).is_string && !named_children(node).iter().any(is_computed))
            .then(|| unquote(self.text(node)))
    }
}

/// Methods for recording facts. They all apply to the innermost open symbol.
impl<'t> Walk<'t> {
    /// Opens a symbol that begins with the current node and ends with `last`, which is that node or a later sibling.
    pub fn open(&mut self, last: Node, kind: SymbolKind, label: &str) {
        let first = self.cursor.node();
        self.builder.open(kind, label, lines(first, last), first.start_byte() as u32..last.end_byte() as u32);
        self.open.push(OpenSymbol { depth: self.frames.len(), end: last.end_byte() });
    }

    /// Opens a symbol for a definition. Its `name` field is left out of the digest, so that a rename can be detected.
    pub fn define(&mut self, last: Node, kind: SymbolKind, definition: Node) -> &'t str {
        let name = definition.child_by_field_name("name").inspect(|&name| self.ignore(name));
        let label = name.map_or("", |name| self.text(name));
        self.open(last, kind, label);
        label
    }

    pub fn open_statement(&mut self, node: Node) {
        self.open(node, SymbolKind::Statement, statement_label(self.text(node)));
    }

    /// Defines `name` as an alias of `target`. Call this before opening the target's own symbol.
    pub fn alias(&mut self, name: &str, target: &[&str]) {
        self.define_synthetic(SymbolKind::Value, name, target);
    }

    /// Defines a synthetic symbol, with no declaration in the source, that uses the target.
    pub fn define_synthetic(&mut self, kind: SymbolKind, name: &str, target: &[&str]) {
        let place = self.place_of(self.cursor.node());
        self.builder.define_synthetic(place, kind, name, target);
    }

    fn place_of(&self, node: Node) -> Place {
        Place { lines: lines(node, node), byte: self.cursor.node().start_byte() as u32 }
    }

    /// Records an import that is written at `node`.
    pub fn import(&mut self, node: Node, import: NewImport) {
        let (place, is_deferred) = (self.place_of(node), self.is_deferred());
        self.builder.import(place, &import, is_deferred, self.grammar.syntax);
    }

    /// Prefixes the label of a method that is declared outside its type with the type's name. Its `name` is unchanged.
    pub fn qualify(&mut self, owner: &str) {
        let label = format!("{owner}.{}", self.builder.facts.label(self.builder.current));
        self.builder.symbol().label = self.builder.keep(&label);
    }

    /// Records a use of what a node names, if it is a plain path.
    pub fn relates(&mut self, node: Node<'t>, role: Role) {
        if let Some(path) = self.path(node) {
            self.uses(&path, role);
        }
    }

    /// Skips the current node, or one that the walk has not reached yet.
    pub fn ignore(&mut self, node: Node) {
        self.ignored.push(node.id());
    }

    /// Marks the names that begin before this offset as handled: they are hashed, but not recorded as uses.
    pub fn handled(&mut self, until: usize) {
        self.handled_until = self.handled_until.max(until);
    }

    /// Adds text to the open symbol's digest.
    pub fn add_to_digest(&mut self, text: &str) {
        self.builder.add_text_to_digest(text);
    }

    pub fn mark(&mut self, node: Node) {
        self.builder.mark(lines(node, node).start, self.text(node));
    }

    pub fn docstring(&mut self, node: Node) {
        self.builder.prose(self.builder.current, NoteKind::Docstring, lines(node, node).start, self.text(node));
    }

    pub fn namespace(&mut self, name: &str) {
        self.builder.facts.namespace.get_or_insert_with(|| name.to_owned());
    }
}

/// Methods that forward to [`Builder`].
impl Walk<'_> {
    pub fn within(&self) -> SymbolKind {
        self.builder.within()
    }

    pub fn depth_of(&self, kind: SymbolKind) -> usize {
        self.builder.depth_of(kind)
    }

    pub fn is_inside(&self, traits: Traits) -> bool {
        self.builder.is_inside(traits)
    }

    pub fn set(&mut self, traits: Traits) {
        self.builder.set(traits);
    }

    pub fn uses(&mut self, path: &[&str], role: Role) {
        self.builder.uses(path, role);
    }

    pub fn relates_by_name(&mut self, written: &str, role: Role) {
        self.builder.relates_by_name(written, role);
    }

    /// Sets the name of the open method's receiver.
    pub fn receiver(&mut self, name: &str) {
        name.clone_into(&mut self.builder.receiver);
    }

    pub fn mentions(&mut self, member: &str) {
        self.builder.mentions(member);
    }

    pub fn declare_in_block(&mut self, name: &str) {
        self.builder.declare_in_block(name);
    }

    pub fn declare_in_function(&mut self, name: &str) {
        self.builder.declare_in_function(name);
    }
}
