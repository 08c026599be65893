//! The walk over one syntax tree, and all that an extractor can ask and tell while it lasts.

use std::ops::Range;

use tree_sitter::{Node, TreeCursor};

use super::builder::{Builder, NewImport};
use super::literals::{classify, unquote};
use super::notes::Comment;
use super::scopes::{Local, Reach};
use crate::engine::languages::facts::{Binding, Facts, LiteralKind, Name, NoteKind, Role, SymbolKind, Traits};
use crate::engine::languages::grammar::Kind;
use crate::engine::languages::{Grammar, Unreadable, libraries};

/// Far beyond what people write, and low enough that work in the depth's square stays small.
const DEEPEST: usize = 2000;
/// Comments that change what the file does.
const DIRECTIVES: [&str; 4] = ["//go:", "@jest-environment", "@vitest-environment", "frozen_string_literal:"];
const ORDERING_MARKS: [&str; 7] =
    ["@Order(", "MethodOrder", "dependsOn", "Depends('", "mark.dependency", "mark.order", "mark.incremental"];
const HTTP_METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

struct Frame<'t> {
    node: Node<'t>,
    kind: &'static Kind,
    /// It lies in a function's body, and so does not run when the file is loaded.
    is_deferred: bool,
}

/// A symbol ends when the walk leaves a node at its depth that reaches its end.
struct OpenSymbol {
    depth: usize,
    end: usize,
}

pub struct Walk<'t> {
    grammar: &'static Grammar,
    source: &'t str,
    cursor: TreeCursor<'t>,
    /// From the root to the current node.
    frames: Vec<Frame<'t>>,
    open: Vec<OpenSymbol>,
    builder: Builder,
    /// Nodes to pass over when they come: they are neither hashed nor read.
    ignored: Vec<usize>,
    /// Names that begin before this offset have been dealt with.
    handled_until: usize,
    code_start: usize,
    directives: String,
}

pub fn named_children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

fn lines(first: Node, last: Node) -> Range<u32> {
    let (start, end) = (first.start_position(), last.end_position());
    // A node that takes in its line break ends at the start of the next line.
    let last_row = if end.column == 0 && end.row > start.row { end.row - 1 } else { end.row };
    start.row as u32 + 1..last_row as u32 + 2
}

/// The traversal.
impl<'t> Walk<'t> {
    pub(super) fn run(grammar: &'static Grammar, source: &'t str, root: Node<'t>) -> Result<Facts, Unreadable> {
        let mut walk = Self {
            grammar,
            source,
            cursor: root.walk(),
            frames: Vec::new(),
            open: Vec::new(),
            builder: Builder::default(),
            ignored: Vec::new(),
            handled_until: 0,
            code_start: usize::MAX,
            directives: String::new(),
        };
        walk.builder.open(SymbolKind::Module, "", 1..lines(root, root).end, 0..source.len() as u32);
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
                    return Ok(walk.finish(has_errors));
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
            self.builder.facts.syntax_error.get_or_insert(lines(node, node).start);
        }
        if kind.is_comment {
            if DIRECTIVES.iter().any(|directive| self.text(node).contains(directive)) {
                self.read_directive(self.text(node));
            }
            self.builder.comments.push(Comment { bytes: node.byte_range(), lines: lines(node, node) });
        } else if kind.is_named && !self.ignored.contains(&node.id()) {
            (self.grammar.extractor)(self, node, kind.name);
        }
        let ignored = self.ignored.iter().position(|&id| id == node.id()).map(|at| self.ignored.swap_remove(at));
        if kind.is_comment || ignored.is_some() {
            self.frames.last_mut().expect("just pushed").kind = &PASSED_OVER;
            return false;
        }
        if self.code_start == usize::MAX && self.frames.len() > 1 && !kind.is_layout {
            self.code_start = node.start_byte();
        }
        if !kind.is_layout {
            self.builder.absorb(node.kind_id().into());
        }
        if !kind.is_named {
            return false;
        }
        self.read_names(node, kind);
        if kind.is_string && self.absorb_plain_string(node) {
            return false;
        }
        let is_token = kind.is_verbatim || node.child_count() == 0;
        if is_token && !kind.is_layout {
            self.builder.absorb_text(self.text(node));
        }
        !is_token
    }

    /// Most strings are one piece of text, and need no visit to their parts. The kind of quotes does not count.
    fn absorb_plain_string(&mut self, node: Node) -> bool {
        let text = self.text(node);
        let is_plain = text.starts_with(['"', '\'']) && !text.bytes().any(|byte| matches!(byte, b'{' | b'$' | b'#'));
        if is_plain {
            self.builder.absorb_text(unquote(text));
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
            self.builder.absorb(u64::MAX);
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
            self.runs_on_load(node.child_by_field_id(callee));
        }
        if kind.is_string {
            self.read_string(node);
        } else if kind.is_identifier && node.start_byte() >= self.handled_until {
            let is_member = self.frames[self.frames.len() - 2].kind.member_fields.map(|(_, member)| member);
            let field = self.field_id();
            if (field.is_none() || field != is_member) && field != Some(kind.name_field) {
                self.uses(&[self.text(node)], Role::Reads);
            }
        } else if let Some((_, member)) = kind.member_fields
            && let Some(member) = node.child_by_field_id(member).filter(|member| member.end_byte() > self.handled_until)
        {
            match self.path(node) {
                Some(path) => {
                    self.uses(&path, Role::Reads);
                    self.handled_until = member.end_byte();
                }
                None => self.mentions(self.text(member)),
            }
        }
    }

    fn read_string(&mut self, node: Node<'t>) {
        let Some((kind, mut text)) = classify(unquote(self.text(node)), self.grammar.syntax.names_code_in_strings)
        else {
            return;
        };
        if kind == LiteralKind::Url {
            if self.source[node.end_byte()..].trim_start().starts_with(['+', '.']) && text.ends_with('/') {
                text.push_str("{}");
            }
            // The name before the opening bracket, as in `client.post(` or `client.Post(`.
            let before = self.source[..node.start_byte()].trim_end().strip_suffix('(').unwrap_or_default();
            let callee = &before[before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
            if let Some(method) = HTTP_METHODS.iter().find(|method| method.eq_ignore_ascii_case(callee)) {
                text = format!("{method} {text}");
            }
        }
        self.builder.literal(kind, &text);
    }

    /// One may name files, as `//go:embed` does.
    fn read_directive(&mut self, comment: &str) {
        self.directives.push_str(comment);
        for (kind, text) in comment.split_whitespace().skip(1).filter_map(|word| classify(unquote(word), false)) {
            self.builder.literal(kind, &text);
        }
    }

    fn finish(mut self, has_errors: bool) -> Facts {
        self.builder.settle_uses(self.grammar.syntax.sees_members);
        self.builder.attach_comments(self.source, self.code_start);
        let mut facts = self.builder.facts;
        // What lies between the top-level symbols is only their wrappers and punctuation.
        self.directives.extend(facts.namespace.as_deref());
        facts.symbols[0].digest = xxhash_rust::xxh3::xxh3_64(self.directives.as_bytes());
        facts.syntax_error = facts.syntax_error.or(has_errors.then_some(1));
        facts
    }
}

/// What an extractor can ask.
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

    /// What the current node calls, if it is a call.
    pub fn callee(&self) -> Option<Node<'t>> {
        let frame = self.frames.last()?;
        frame.node.child_by_field_id(frame.kind.callee_field?)
    }

    /// The field of its parent that the current node fills.
    pub fn field(&self) -> Option<&'t str> {
        self.cursor.field_name()
    }

    /// The current node's parent is 1 up.
    pub fn ancestor(&self, up: usize) -> Option<Node<'t>> {
        Some(self.frames.get(self.frames.len().checked_sub(up + 1)?)?.node)
    }

    pub fn ancestor_kind(&self, up: usize) -> &'static str {
        self.frames.len().checked_sub(up + 1).map_or("", |at| self.frames[at].kind.name)
    }

    pub fn is_deferred(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.is_deferred)
    }

    /// The kind of the innermost open symbol.
    pub fn within(&self) -> SymbolKind {
        self.builder.facts.symbol(self.builder.current).kind
    }

    /// How many open symbols are of this kind.
    pub fn depth_of(&self, kind: SymbolKind) -> usize {
        let facts = &self.builder.facts;
        facts.lineage(self.builder.current).filter(|&at| facts.symbol(at).kind == kind).count()
    }

    /// Whether the current node lies in a name that has been dealt with.
    pub fn is_handled(&self) -> bool {
        self.cursor.node().start_byte() < self.handled_until
    }

    /// Whether any open symbol has one of these traits.
    pub fn is_inside(&self, traits: Traits) -> bool {
        let facts = &self.builder.facts;
        facts.lineage(self.builder.current).any(|at| facts.symbol(at).traits.intersects(traits))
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

/// What an extractor can tell. It all concerns the innermost open symbol.
impl<'t> Walk<'t> {
    /// Opens a symbol that begins with the current node and ends with `last`, which is that node or a later sibling.
    pub fn open(&mut self, last: Node, kind: SymbolKind, label: &str) {
        let first = self.cursor.node();
        self.builder.open(kind, label, lines(first, last), first.start_byte() as u32..last.end_byte() as u32);
        self.open.push(OpenSymbol { depth: self.frames.len(), end: last.end_byte() });
    }

    /// Opens a symbol for a definition, and keeps its `name` field out of the digest, so that a rename can be told.
    pub fn define(&mut self, last: Node, kind: SymbolKind, definition: Node) -> &'t str {
        let name = definition.child_by_field_name("name").inspect(|&name| self.ignore(name));
        let label = name.map_or("", |name| self.text(name));
        self.open(last, kind, label);
        label
    }

    /// Opens a statement, labelled by its text up to the first comma, block or line break.
    pub fn open_statement(&mut self, node: Node) {
        let text = self.text(node);
        let start =
            text[..text.floor_char_boundary(80)].split([',', '\r', '\n', '{', '=', ';']).next().unwrap_or_default();
        self.open(node, SymbolKind::Statement, start.trim_end_matches([' ', '(', ':']));
    }

    /// Defines a second name for something, before its own symbol is opened.
    pub fn alias(&mut self, name: &str, target: &[&str]) {
        self.stand_for(SymbolKind::Value, name, target);
    }

    /// Defines a symbol that no node declares, and that uses the target.
    pub fn stand_for(&mut self, kind: SymbolKind, name: &str, target: &[&str]) {
        self.stub(self.cursor.node(), kind, name);
        self.uses(target, Role::Reads);
        target.iter().for_each(|part| self.builder.absorb_text(part));
        self.builder.close();
    }

    /// Opens a symbol that holds no nodes.
    fn stub(&mut self, node: Node, kind: SymbolKind, label: &str) {
        let start = self.cursor.node().start_byte() as u32;
        self.builder.open(kind, label, lines(node, node), start..start);
    }

    /// Records an import that is written at `node`.
    pub fn import(&mut self, node: Node, import: NewImport) {
        let loaded_by = if self.is_deferred() { self.builder.current } else { 0 };
        let module = import.module.trim_start_matches("node:");
        let traits = libraries::traits_of(self.grammar.syntax.libraries, module, import.members);
        if import.binding == Binding::Inline {
            return self.builder.import(&import, loaded_by, traits);
        }
        self.code_start = self.code_start.min(node.start_byte());
        self.stub(node, SymbolKind::Import, import.local);
        [import.module].iter().chain(import.members).for_each(|part| self.builder.absorb_text(part));
        self.builder.absorb(import.loads.into());
        self.builder.import(&import, loaded_by, traits);
        self.builder.close();
    }

    /// Puts its type before the label of a method that is written outside it. The name stays.
    pub fn qualify(&mut self, owner: &str) {
        let label = format!("{owner}.{}", self.builder.facts.label(self.builder.current));
        self.builder.symbol().label = self.builder.keep(&label);
    }

    pub fn set(&mut self, traits: Traits) {
        self.builder.symbol().traits |= traits;
    }

    /// Gives traits to the symbol around the open one.
    pub fn set_on_parent(&mut self, traits: Traits) {
        let parent = self.builder.symbol().parent;
        self.builder.facts.symbols[parent as usize].traits |= traits;
    }

    pub fn uses(&mut self, path: &[&str], role: Role) {
        self.builder.mention(self.builder.current, path, role, true);
    }

    /// Records a use of what a node names, if it is a plain path.
    pub fn relates(&mut self, node: Node<'t>, role: Role) {
        if let Some(path) = self.path(node) {
            self.uses(&path, role);
        }
    }

    /// Records a type that a string names, as `"Customer"` and `"shop.Customer"` do.
    pub fn relates_by_name(&mut self, written: &str, role: Role) {
        let name = written.rsplit('.').next().unwrap_or(written);
        if name.starts_with(char::is_uppercase) {
            self.builder.mention(self.builder.current, &[name], role, false);
        }
    }

    /// Records that a member of this name is used, on whatever value.
    pub fn mentions(&mut self, member: &str) {
        self.builder.mention(self.builder.current, &[member], Role::Reads, false);
    }

    /// Records that something is called when the file is loaded.
    pub fn runs_on_load(&mut self, callee: Option<Node<'t>>) {
        if !matches!(self.within(), SymbolKind::Function | SymbolKind::Method | SymbolKind::Callback) {
            self.set(Traits::EAGER);
        } else if let Some(path) = callee.and_then(|callee| self.path(callee)) {
            // A decorator or a default runs; the function's body does not.
            self.builder.mention(0, &path, Role::Reads, true);
        }
    }

    /// Declares a variable of some block of the innermost function.
    pub fn declare_in_block(&mut self, name: &str) {
        self.declare(name, Reach::Block);
    }

    /// Declares a variable that hides any outer one throughout the innermost function.
    pub fn declare_in_function(&mut self, name: &str) {
        self.declare(name, Reach::Function);
    }

    pub fn declare_global(&mut self, name: &str) {
        self.declare(name, Reach::Nowhere);
    }

    fn declare(&mut self, name: &str, reach: Reach) {
        let facts = &self.builder.facts;
        if let Some(symbol) =
            facts.lineage(self.builder.current).find(|&at| facts.symbol(at).kind != SymbolKind::Statement)
        {
            self.builder.locals.push(Local { symbol, name: Name::of(name), reach });
        }
    }

    /// Passes over the current node, or one yet to come.
    pub fn ignore(&mut self, node: Node) {
        self.ignored.push(node.id());
    }

    /// Names that begin before this offset are hashed, but are not uses.
    pub fn handled(&mut self, until: usize) {
        self.handled_until = self.handled_until.max(until);
    }

    /// Makes a text count in the digest.
    pub fn absorb(&mut self, text: &str) {
        self.builder.absorb_text(text);
    }

    /// Makes a text count for the whole file.
    pub fn absorb_in_module(&mut self, text: &str) {
        self.directives.push_str(text);
    }

    pub fn mark(&mut self, node: Node) {
        self.builder.note(self.builder.current, NoteKind::Mark, lines(node, node).start, self.text(node));
        if ORDERING_MARKS.iter().any(|mark| self.text(node).contains(mark)) {
            self.set(Traits::SHARES_STATE);
            self.set_on_parent(Traits::SHARES_STATE);
        }
    }

    pub fn docstring(&mut self, node: Node) {
        self.builder.prose(self.builder.current, NoteKind::Docstring, lines(node, node).start, self.text(node));
    }

    pub fn literal(&mut self, kind: LiteralKind, text: &str) {
        self.builder.literal(kind, text);
    }

    pub fn namespace(&mut self, name: &str) {
        self.builder.facts.namespace.get_or_insert_with(|| name.to_owned());
    }
}
