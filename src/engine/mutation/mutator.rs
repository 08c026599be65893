//! The mutations of one node. They are varied enough to tell apart two tests that cover the same lines.

use rustc_hash::FxHashSet;

use super::operators::{OPPOSITES, Operators, SWAPS};
use super::{DROPPED, Edit, constants};
use crate::engine::syntax::suites::{Node, NodeKind, Role, SuiteFile};

pub(super) const COMPARISONS: [&str; 13] =
    ["<", "<=", ">", ">=", "==", "!=", "===", "!==", "is", "is not", "in", "not in", "instanceof"];
const JUNCTIONS: [&str; 4] = ["&&", "||", "and", "or"];
/// The node kinds whose children are comma-separated entries.
#[rustfmt::skip]
const LISTS: [&str; 8] = ["list", "tuple", "set", "dictionary", "array", "object", "literal_value", "array_initializer"];
/// Jumps and similar statements. Dropping one is detectable through the code that runs after it.
const JUMPS: [&str; 5] =
    ["break_statement", "continue_statement", "return_statement", "defer_statement", "delete_statement"];
const INERT_MARKS: [&str; 6] = ["Override", "SuppressWarnings", "Deprecated", "overload", "abstractmethod", "override"];

pub struct Mutator<'a> {
    operators: &'static Operators,
    imported: FxHashSet<&'a str>,
}

impl<'a> Mutator<'a> {
    pub fn new(operators: &'static Operators, file: &'a SuiteFile) -> Self {
        let imports = file.items.iter().filter(|item| item.role == Role::Import);
        let bindings = imports.flat_map(|item| file.dialect.bindings(file.node(item.whole)));
        Self { operators, imported: bindings.map(|(name, _)| name).collect() }
    }

    pub fn of(&self, node: Node) -> Vec<Edit> {
        let Some(parent) = node.parent() else { return Vec::new() };
        let mut edits = match node.node_kind() {
            NodeKind::Token => return self.other_operators(node, parent),
            NodeKind::Literal(kind) => constants::others(kind, node),
            NodeKind::Label if ["string_content", "string_fragment"].contains(&node.grammar_kind()) => {
                constants::of_text(node, 0..node.text().len())
            }
            NodeKind::Call if !parent.holds_statements() && parent.node_kind() != NodeKind::Throw => {
                self.without_the_call(node)
            }
            _ => Vec::new(),
        };
        edits.extend(self.forced(node, parent));
        edits.extend(self.other_value(node, parent));
        edits.extend(self.other_name(node, parent).map(|name| Edit::new(node.bytes(), name)));
        edits.extend(self.dropped(node, parent));
        edits.extend(uncopied(node).map(|original| Edit::new(node.bytes(), original.text())));
        edits
    }

    fn other_operators(&self, token: Node, parent: Node) -> Vec<Edit> {
        let text = token.text();
        let is_sign = parent.children().next() == Some(token) && !["!", "not", "-", "++", "--"].contains(&text);
        let known = SWAPS.iter().find(|(operator, _)| *operator == text);
        let others = known.filter(|_| !is_sign && self.operators.operations.contains(&parent.grammar_kind()));
        others.into_iter().flat_map(|(_, others)| *others).map(|&other| Edit::new(token.bytes(), other)).collect()
    }

    /// Forces a condition to be always true, and always false. The original is still evaluated, so its variables stay
    /// in use.
    fn forced(&self, node: Node, parent: Node) -> Vec<Edit> {
        let is_operation = |at: Node, among: &[&str]| at.operation().is_some_and(|(_, sign, _)| among.contains(&sign));
        let is_condition = node.field() == "condition" && !parent.grammar_kind().starts_with("switch")
            || parent.grammar_kind() == "if_clause"
            || parent.grammar_kind() == "conditional_expression" && parent.parts().nth(1) == Some(node);
        // Skip a whole `&&` or `||` expression: forcing one of its operands already forces the result.
        let is_wanted = is_condition || is_operation(node, &COMPARISONS) || is_operation(parent, &JUNCTIONS);
        if !is_wanted
            || node.is_literal()
            || is_operation(node, &JUNCTIONS)
            || node.grammar_kind().ends_with("statement")
        {
            return Vec::new();
        }
        let loops_on_it = node.field() == "condition"
            && ["while", "for", "do"].iter().any(|at| parent.grammar_kind().starts_with(at));
        let ways =
            self.operators.forcings.into_iter().zip(["always holding", "never holding"]).skip(usize::from(loops_on_it));
        ways.map(|(way, meaning)| Edit::new(node.bytes(), format!("(({}) {way})", node.text())).meaning(meaning))
            .collect()
    }

    /// Replaces a value that is returned, passed as an argument or stored, since different tests may check different
    /// parts of a result.
    fn other_value(&self, node: Node, parent: Node) -> Option<Edit> {
        let is_argument = parent.field() == "arguments" && parent.grammar_kind().starts_with("argument");
        let is_stored =
            parent.value() == Some(node) && parent.target().is_some_and(|at| at.node_kind() == NodeKind::Member);
        let is_look_up =
            ["subscript", "index_", "array_access"].iter().any(|kind| node.grammar_kind().starts_with(kind));
        let is_plain = (is_look_up
            || !matches!(node.node_kind(), NodeKind::Literal(_) | NodeKind::Function | NodeKind::Other))
            && !["self", "this", "cls"].contains(&node.text());
        let is_handed_on =
            is_argument || is_stored || parent.grammar_kind() == "expression_list" && parent.field() != "left";
        ((self.operators.is_returned)(node) || is_handed_on && is_plain)
            .then(|| (self.operators.other_value)(node).meaning("giving another value"))
    }

    /// Swaps a function for its opposite, such as `max` for `min`, and a thrown or inherited error type for the most
    /// generic one.
    fn other_name(&self, node: Node, parent: Node) -> Option<&'static str> {
        let is_thrown =
            parent.callee() == Some(node) && parent.parent().is_some_and(|at| at.node_kind() == NodeKind::Throw);
        let is_base = parent.field() == "superclasses" || parent.grammar_kind() == "class_heritage";
        if (is_thrown || is_base) && node.last_name().starts_with(char::is_uppercase) {
            return self.operators.plainest_error;
        }
        let named = if node.node_kind() == NodeKind::Label { parent } else { node };
        let is_called = node.all().len() == 1 && named.parent().and_then(Node::callee) == Some(named);
        let opposite = |&[a, b]: &[&'static str; 2]| [(a, b), (b, a)].into_iter().find(|(own, _)| *own == node.text());
        OPPOSITES.iter().filter(|_| is_called).find_map(opposite).map(|(_, other)| other)
    }

    /// Removes a call: `text.strip()` becomes `text`, and `max(a, b)` becomes `a` or `b`.
    fn without_the_call(&self, call: Node) -> Vec<Edit> {
        let Some(callee) = call.callee().filter(|_| call.parent().is_some_and(|at| at.node_kind() != NodeKind::Mark))
        else {
            return Vec::new();
        };
        let root = callee.path().map_or("", |path| path[0]);
        let is_of_module = self.imported.contains(root) || root.starts_with(char::is_uppercase);
        let is_own = |receiver: &Node| ["self", "this", "cls", "super", "super()"].contains(&receiver.text());
        let inputs = match callee.receiver().filter(|receiver| !is_of_module && !is_own(receiver)) {
            Some(receiver) => vec![receiver],
            None => call.arguments().into_iter().take(2).collect(),
        };
        let appendix = if is_of_module { (self.operators.keep_in_use)(callee.text()) } else { String::new() };
        let is_value = |input: &Node| {
            input.node_kind() != NodeKind::Function
                && !["keyword_argument", "spread_element"].contains(&input.grammar_kind())
                && !input.grammar_kind().ends_with("splat")
        };
        let edit =
            |input: Node| Edit { appendix: appendix.clone(), ..Edit::new(call.bytes(), format!("({})", input.text())) };
        inputs.into_iter().filter(is_value).map(edit).collect()
    }

    fn dropped(&self, node: Node, parent: Node) -> Option<Edit> {
        let nothing = |bytes| Some(Edit::new(bytes, ""));
        match node.grammar_kind() {
            "interpolation" | "template_substitution" => nothing(node.bytes()),
            "optional_chain" => {
                Some(Edit::new(node.bytes(), if parent.node_kind() == NodeKind::Member { "." } else { "" }))
            }
            // A case label that falls through to the next one.
            "switch_case" | "switch_label" if node.parts().count() == 1 && parent.parts().last() != Some(node) => {
                let falls_through = node.grammar_kind() == "switch_case" || parent.parts().count() == 1;
                falls_through.then(|| nothing(node.bytes()))?
            }
            _ if node.node_kind() == NodeKind::Mark => {
                (!INERT_MARKS.contains(&node.last_name())).then(|| nothing(node.bytes()))?
            }
            _ if is_entry(node, parent) => {
                let entries = || parent.parts().filter(|other| other.field() == node.field());
                let next = entries().find(|other| other.bytes().start > node.bytes().start);
                let before = entries().take_while(|&other| other != node).last();
                match (next, before) {
                    (Some(next), _) => nothing(node.bytes().start..next.bytes().start),
                    (None, Some(before)) => nothing(before.bytes().end..node.bytes().end),
                    (None, None) => nothing(node.bytes()),
                }
            }
            _ => (parent.holds_statements() && node.field() != "value" && acts(node))
                .then(|| Edit::new(node.bytes(), (self.operators.without_effect)(node.text())).meaning(DROPPED)),
        }
    }
}

fn is_entry(node: Node, list: Node) -> bool {
    let is_one_of_labels = ["expression_case", "switch_label"].contains(&list.grammar_kind())
        && (node.field() == "value" || list.grammar_kind() == "switch_label")
        && list.parts().filter(|other| other.field() == node.field()).count() > 1;
    let is_listed =
        list.field() == "arguments" && list.parent().is_some_and(|call| ["of", "asList"].contains(&call.last_name()));
    LISTS.contains(&list.grammar_kind()) || node.grammar_kind() == "keyword_argument" || is_one_of_labels || is_listed
}

/// Whether a statement has an effect, other than declaring a name or returning the function's result.
pub(super) fn acts(statement: Node) -> bool {
    let function = || statement.ancestors().find(|around| around.node_kind() == NodeKind::Function);
    let is_known = |name: Node| {
        let mut earlier = function().into_iter().flat_map(Node::all).take_while(|&other| other != statement);
        earlier.any(|other| other.is_name() && other.text() == name.text())
    };
    let changes_state = statement.target().is_some_and(|target| target.all().all(|at| !at.declares() || is_known(at)));
    let jumps = JUMPS.contains(&statement.grammar_kind())
        && !(statement.grammar_kind() == "return_statement" && statement.parts().next().is_some());
    matches!(statement.bare().node_kind(), NodeKind::Call | NodeKind::Throw) || changes_state || jumps
}

/// Returns `items` for a copy such as `items[:]` or `[...items]`.
fn uncopied(node: Node) -> Option<Node> {
    let mut parts = node.parts();
    match (node.grammar_kind(), parts.next()?, parts.next()) {
        ("subscript", value, Some(slice)) if slice.grammar_kind() == "slice" => Some(value),
        ("array" | "object", spread, None) if spread.grammar_kind() == "spread_element" => spread.parts().next(),
        _ => None,
    }
}
