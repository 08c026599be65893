//! From tree-sitter's tree to a [`Tree`], in one pass and without recursion.

use tree_sitter::TreeCursor;

use super::tree::{Form, Node, Tree, Value};
use super::{Dialect, Place};
use crate::engine::languages::Grammar;

/// Tokens that formatters add and remove, or that the tree's shape implies.
const LAYOUT: [&str; 10] = [",", ";", "(", ")", "{", "}", "\n", "\0", "const", "let"];
/// Within a pattern, these fields hold what is read and not what is declared.
const READ_FIELDS: [&str; 5] = ["value", "right", "type", "object", "condition"];

/// A node of the parser's tree whose children are being read.
struct Open {
    kind: &'static str,
    /// Its own node, or for a wrapper the one around it.
    node: u32,
    is_wrapper: bool,
    /// What a wrapper hands on to its children.
    field: u16,
    place: Place,
}

struct Builder<'a> {
    grammar: &'a Grammar,
    dialect: &'a dyn Dialect,
    tree: Tree,
    forms: Vec<Option<Form>>,
    open: Vec<Open>,
}

impl Tree {
    pub(super) fn of(grammar: &Grammar, dialect: &dyn Dialect, parsed: &tree_sitter::Tree, text: String) -> Self {
        let (mut cursor, has_error) = (parsed.walk(), parsed.root_node().has_error());
        let (nodes, fields) = (Vec::with_capacity(text.len() / 6), vec![String::new()]);
        let tree = Self { text, comments: Vec::new(), has_error, nodes, kinds: Vec::new(), fields };
        let mut builder = Builder { grammar, dialect, tree, forms: Vec::new(), open: Vec::new() };
        loop {
            let is_open = builder.enter(&cursor);
            if is_open && cursor.goto_first_child() {
                continue;
            } else if is_open {
                builder.leave();
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return builder.tree;
                }
                builder.leave();
            }
        }
    }
}

impl Builder<'_> {
    /// Says whether the node's children are wanted.
    fn enter(&mut self, cursor: &TreeCursor) -> bool {
        let node = cursor.node();
        let (kind, id) = (self.grammar.kind(node), node.kind_id().wrapping_add(1));
        let around = self.open.last().map_or("", |open| open.kind);
        if kind.is_comment {
            self.tree.comments.push(node.byte_range());
            return false;
        }
        let is_layout = !kind.is_named && LAYOUT.contains(&kind.name) && around != "token_tree";
        // `table[1,]` looks up a tuple.
        let makes_tuple = || around == "subscript" && self.tree.text[node.end_byte()..].trim_start().starts_with(']');
        if is_layout && !(around == "array" && self.is_hole(node) || makes_tuple())
            || node.is_extra() && !node.is_error()
        {
            return false;
        }
        let field = self.field(cursor);
        let mut form = self.form(id, kind.name, kind.is_named);
        let place = if kind.is_named { self.place(field, form) } else { Place::Plain };
        match form {
            Form::Name if place == Place::Label => form = Form::Label,
            Form::Name if matches!(place, Place::Spelled | Place::BindsSpelled) => form = Form::SpelledName,
            Form::Literal(Value::Text) if is_template(node) => form = Form::Other,
            Form::Literal(Value::Text) if self.is_docstring() => {
                self.tree.comments.push(node.byte_range());
                return false;
            }
            Form::Literal(Value::Whole) if self.tree.text[node.byte_range()].contains('.') => {
                form = Form::Literal(Value::Fraction);
            }
            _ => {}
        }
        let parent = self.open.last().map_or(0, |open| open.node);
        if form == Form::Wrapper && !self.tree.nodes.is_empty() {
            self.open.push(Open { kind: kind.name, node: parent, is_wrapper: true, field, place });
            return true;
        }
        let (at, (start, end)) = (self.tree.nodes.len() as u32, (node.start_byte() as u32, node.end_byte() as u32));
        let is_name = matches!(form, Form::Name | Form::SpelledName);
        let declares = is_name && matches!(place, Place::Binds | Place::BindsSpelled);
        self.tree.nodes.push(Node { form, declares, kind: id, field, start, end, after: at + 1, parent });
        if is_name || matches!(form, Form::Label | Form::Token | Form::Literal(_)) {
            self.end_method_name(parent, field);
            return false;
        }
        self.open.push(Open { kind: kind.name, node: at, is_wrapper: false, field: 0, place });
        if form == Form::MethodCall {
            self.tree.nodes[at as usize].form = Form::Call;
            if node.child_by_field_name("object").is_some() {
                let member = Node { form: Form::Member, field: 0, parent: at, ..self.tree.nodes[at as usize] };
                self.tree.nodes.push(member);
                self.open.last_mut().expect("it was just opened").node = at + 1;
            }
        }
        true
    }

    /// Closes the member that was put below a method call, once its name has been read.
    fn end_method_name(&mut self, parent: u32, field: u16) {
        let (after, nodes) = (self.tree.nodes.len() as u32, &mut self.tree.nodes);
        let (member, call) = (&nodes[parent as usize], nodes[parent as usize].parent);
        let is_made_up = member.form == Form::Member && nodes[call as usize].form == Form::Call;
        if is_made_up && member.kind == nodes[call as usize].kind && self.tree.fields[usize::from(field)] == "name" {
            nodes[after as usize - 1].form = Form::Label;
            (nodes[parent as usize].after, nodes[parent as usize].end) = (after, nodes[after as usize - 1].end);
            self.open.last_mut().expect("the call is open").node = call;
        }
    }

    fn leave(&mut self) {
        let Some(open) = self.open.pop().filter(|open| !open.is_wrapper) else { return };
        let (at, nodes) = (open.node as usize, &mut self.tree.nodes);
        // A sign is part of its number.
        if let [operation, sign, number] = &nodes[at..]
            && let form @ Form::Literal(Value::Whole | Value::Fraction) = number.form
            && (operation.start, operation.end) == (sign.start, number.end)
            && sign.form == Form::Token
            && open.kind.starts_with("unary")
            && &self.tree.text[sign.start as usize..sign.end as usize] == "-"
        {
            nodes[at].form = form;
            nodes.truncate(at + 1);
        }
        nodes[at].after = nodes.len() as u32;
    }

    fn form(&mut self, id: u16, name: &'static str, is_named: bool) -> Form {
        let id = usize::from(id);
        if self.forms.len() <= id {
            self.forms.resize(id + 1, None);
            self.tree.kinds.resize(id + 1, "");
        }
        self.tree.kinds[id] = name;
        *self.forms[id].get_or_insert_with(|| if is_named { self.dialect.form(name) } else { Form::Token })
    }

    fn field(&mut self, cursor: &TreeCursor) -> u16 {
        let Some(id) = cursor.field_id().map(u16::from) else { return self.open.last().map_or(0, |open| open.field) };
        let fields = &mut self.tree.fields;
        if fields.len() <= usize::from(id) {
            fields.resize(usize::from(id) + 1, String::new());
        }
        if fields[usize::from(id)].is_empty() {
            cursor.field_name().unwrap_or_default().clone_into(&mut fields[usize::from(id)]);
        }
        id
    }

    fn place(&self, field: u16, form: Form) -> Place {
        let (Some(open), field) = (self.open.last(), self.tree.fields[usize::from(field)].as_str()) else {
            return Place::Plain;
        };
        match self.dialect.place(open.kind, field) {
            _ if matches!(form, Form::Member | Form::Call | Form::Mark) => Place::Plain,
            Place::Plain if open.place == Place::Spelled && open.is_wrapper => Place::Spelled,
            Place::Plain if matches!(open.place, Place::Binds | Place::BindsSpelled) => {
                if READ_FIELDS.contains(&field) || open.kind.starts_with("subscript") {
                    Place::Plain
                } else {
                    open.place
                }
            }
            place => place,
        }
    }

    /// A comma with no element before it, as in `[1, , 3]`.
    fn is_hole(&self, token: tree_sitter::Node) -> bool {
        let (before, own) = self.tree.text.split_at(token.start_byte());
        own.starts_with(',') && before.trim_end().ends_with([',', '['])
    }

    fn is_docstring(&self) -> bool {
        self.dialect.habits().has_docstrings && self.open.last().is_some_and(|open| open.kind == "expression_statement")
    }
}

fn is_template(string: tree_sitter::Node) -> bool {
    let is_computed = |part: tree_sitter::Node| ["interpolation", "template_substitution"].contains(&part.kind());
    string.child_count() > 2 && string.named_children(&mut string.walk()).any(is_computed)
}
