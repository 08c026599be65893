//! The mistakes that one piece of code can be given. Two tests of the same lines must be told apart by one of them.

use rustc_hash::FxHashSet;

use super::operators::{OPPOSITES, Operators, SWAPS};
use super::{DROPPED, Edit, constants};
use crate::engine::syntax::suites::{Form, Piece, Role, SuiteFile};

const COMPARISONS: [&str; 13] =
    ["<", "<=", ">", ">=", "==", "!=", "===", "!==", "is", "is not", "in", "not in", "instanceof"];
const JUNCTIONS: [&str; 4] = ["&&", "||", "and", "or"];
/// Their parts are entries with commas between.
#[rustfmt::skip]
const LISTS: [&str; 8] = ["list", "tuple", "set", "dictionary", "array", "object", "literal_value", "array_initializer"];
/// Whatever runs after these shows that they are gone.
const JUMPS: [&str; 5] =
    ["break_statement", "continue_statement", "return_statement", "defer_statement", "delete_statement"];
const INERT_MARKS: [&str; 6] = ["Override", "SuppressWarnings", "Deprecated", "overload", "abstractmethod", "override"];

pub struct Mistakes<'a> {
    operators: &'static Operators,
    imported: FxHashSet<&'a str>,
}

impl<'a> Mistakes<'a> {
    pub fn new(operators: &'static Operators, file: &'a SuiteFile) -> Self {
        let imports = file.items.iter().filter(|item| item.role == Role::Import);
        let bindings = imports.flat_map(|item| file.dialect.bindings(file.piece(item.whole)));
        Self { operators, imported: bindings.map(|(name, _)| name).collect() }
    }

    pub fn of(&self, piece: Piece) -> Vec<Edit> {
        let Some(parent) = piece.parent() else { return Vec::new() };
        let mut edits = match piece.form() {
            Form::Token => return self.other_operators(piece, parent),
            Form::Literal(kind) => constants::others(kind, piece),
            Form::Label if ["string_content", "string_fragment"].contains(&piece.kind()) => {
                constants::of_text(piece, 0..piece.text().len())
            }
            Form::Call if !parent.holds_statements() && parent.form() != Form::Throw => self.without_the_call(piece),
            _ => Vec::new(),
        };
        edits.extend(self.forced(piece, parent));
        edits.extend(self.other_value(piece, parent));
        edits.extend(self.other_name(piece, parent).map(|name| Edit::new(piece.bytes(), name)));
        edits.extend(self.dropped(piece, parent));
        edits.extend(uncopied(piece).map(|original| Edit::new(piece.bytes(), original.text())));
        edits
    }

    fn other_operators(&self, token: Piece, parent: Piece) -> Vec<Edit> {
        let text = token.text();
        let is_sign = parent.children().next() == Some(token) && !["!", "not", "-", "++", "--"].contains(&text);
        let known = SWAPS.iter().find(|(operator, _)| *operator == text);
        let others = known.filter(|_| !is_sign && self.operators.operations.contains(&parent.kind()));
        others.into_iter().flat_map(|(_, others)| *others).map(|&other| Edit::new(token.bytes(), other)).collect()
    }

    /// A condition that always holds, and one that never does. Both still run, so that their variables stay in use.
    fn forced(&self, piece: Piece, parent: Piece) -> Vec<Edit> {
        let is_operation = |at: Piece, among: &[&str]| at.operation().is_some_and(|(_, sign, _)| among.contains(&sign));
        let is_condition = piece.field() == "condition" && !parent.kind().starts_with("switch")
            || parent.kind() == "if_clause"
            || parent.kind() == "conditional_expression" && parent.parts().nth(1) == Some(piece);
        // Forcing either side of a junction forces the whole one way, and so stands for it.
        let is_wanted = is_condition || is_operation(piece, &COMPARISONS) || is_operation(parent, &JUNCTIONS);
        if !is_wanted || piece.is_literal() || is_operation(piece, &JUNCTIONS) || piece.kind().ends_with("statement") {
            return Vec::new();
        }
        let loops_on_it =
            piece.field() == "condition" && ["while", "for", "do"].iter().any(|at| parent.kind().starts_with(at));
        let ways =
            self.operators.forcings.into_iter().zip(["always holding", "never holding"]).skip(usize::from(loops_on_it));
        ways.map(|(way, meaning)| Edit::new(piece.bytes(), format!("(({}) {way})", piece.text())).meaning(meaning))
            .collect()
    }

    /// For what is returned, handed on or stored: one test may look at this part of a result, and another at that.
    fn other_value(&self, piece: Piece, parent: Piece) -> Option<Edit> {
        let is_argument = parent.field() == "arguments" && parent.kind().starts_with("argument");
        let is_stored = parent.value() == Some(piece) && parent.target().is_some_and(|at| at.form() == Form::Member);
        let is_look_up = ["subscript", "index_", "array_access"].iter().any(|kind| piece.kind().starts_with(kind));
        let is_plain = (is_look_up || !matches!(piece.form(), Form::Literal(_) | Form::Function | Form::Other))
            && !["self", "this", "cls"].contains(&piece.text());
        let is_handed_on = is_argument || is_stored || parent.kind() == "expression_list" && parent.field() != "left";
        ((self.operators.is_returned)(piece) || is_handed_on && is_plain)
            .then(|| (self.operators.other_value)(piece).meaning("giving another value"))
    }

    /// `max` for `min`, and the plainest error for one that is thrown or derived from.
    fn other_name(&self, piece: Piece, parent: Piece) -> Option<&'static str> {
        let is_thrown = parent.callee() == Some(piece) && parent.parent().is_some_and(|at| at.form() == Form::Throw);
        let is_base = parent.field() == "superclasses" || parent.kind() == "class_heritage";
        if (is_thrown || is_base) && piece.last_name().starts_with(char::is_uppercase) {
            return self.operators.plainest_error;
        }
        let named = if piece.form() == Form::Label { parent } else { piece };
        let is_called = piece.all().len() == 1 && named.parent().and_then(Piece::callee) == Some(named);
        let opposite = |&[a, b]: &[&'static str; 2]| [(a, b), (b, a)].into_iter().find(|(own, _)| *own == piece.text());
        OPPOSITES.iter().filter(|_| is_called).find_map(opposite).map(|(_, other)| other)
    }

    /// `text.strip()` as `text`, and `max(a, b)` as either.
    fn without_the_call(&self, call: Piece) -> Vec<Edit> {
        let Some(callee) = call.callee().filter(|_| call.parent().is_some_and(|at| at.form() != Form::Mark)) else {
            return Vec::new();
        };
        let root = callee.path().map_or("", |path| path[0]);
        let is_of_module = self.imported.contains(root) || root.starts_with(char::is_uppercase);
        let is_own = |receiver: &Piece| ["self", "this", "cls", "super", "super()"].contains(&receiver.text());
        let inputs = match callee.receiver().filter(|receiver| !is_of_module && !is_own(receiver)) {
            Some(receiver) => vec![receiver],
            None => call.arguments().into_iter().take(2).collect(),
        };
        let appendix = if is_of_module { (self.operators.keep_in_use)(callee.text()) } else { String::new() };
        let is_value = |input: &Piece| {
            input.form() != Form::Function
                && !["keyword_argument", "spread_element"].contains(&input.kind())
                && !input.kind().ends_with("splat")
        };
        let edit = |input: Piece| Edit {
            appendix: appendix.clone(),
            ..Edit::new(call.bytes(), format!("({})", input.text()))
        };
        inputs.into_iter().filter(is_value).map(edit).collect()
    }

    fn dropped(&self, piece: Piece, parent: Piece) -> Option<Edit> {
        let nothing = |bytes| Some(Edit::new(bytes, ""));
        match piece.kind() {
            "interpolation" | "template_substitution" => nothing(piece.bytes()),
            "optional_chain" => Some(Edit::new(piece.bytes(), if parent.form() == Form::Member { "." } else { "" })),
            // A label that shares its statements with the next.
            "switch_case" | "switch_label" if piece.parts().count() == 1 && parent.parts().last() != Some(piece) => {
                let falls_through = piece.kind() == "switch_case" || parent.parts().count() == 1;
                falls_through.then(|| nothing(piece.bytes()))?
            }
            _ if piece.form() == Form::Mark => {
                (!INERT_MARKS.contains(&piece.last_name())).then(|| nothing(piece.bytes()))?
            }
            _ if is_entry(piece, parent) => {
                let entries = || parent.parts().filter(|other| other.field() == piece.field());
                let next = entries().find(|other| other.bytes().start > piece.bytes().start);
                let before = entries().take_while(|&other| other != piece).last();
                match (next, before) {
                    (Some(next), _) => nothing(piece.bytes().start..next.bytes().start),
                    (None, Some(before)) => nothing(before.bytes().end..piece.bytes().end),
                    (None, None) => nothing(piece.bytes()),
                }
            }
            _ => (parent.holds_statements() && piece.field() != "value" && acts(piece))
                .then(|| Edit::new(piece.bytes(), (self.operators.without_effect)(piece.text())).meaning(DROPPED)),
        }
    }
}

fn is_entry(piece: Piece, list: Piece) -> bool {
    let is_one_of_labels = ["expression_case", "switch_label"].contains(&list.kind())
        && (piece.field() == "value" || list.kind() == "switch_label")
        && list.parts().filter(|other| other.field() == piece.field()).count() > 1;
    let is_listed =
        list.field() == "arguments" && list.parent().is_some_and(|call| ["of", "asList"].contains(&call.last_name()));
    LISTS.contains(&list.kind()) || piece.kind() == "keyword_argument" || is_one_of_labels || is_listed
}

/// Whether a statement does more than introduce a name, or give the function's result.
fn acts(statement: Piece) -> bool {
    let function = || statement.ancestors().find(|around| around.form() == Form::Function);
    let is_known = |name: Piece| {
        let mut earlier = function().into_iter().flat_map(Piece::all).take_while(|&other| other != statement);
        earlier.any(|other| other.is_name() && other.text() == name.text())
    };
    let changes_state = statement.target().is_some_and(|target| target.all().all(|at| !at.declares() || is_known(at)));
    let jumps = JUMPS.contains(&statement.kind())
        && !(statement.kind() == "return_statement" && statement.parts().next().is_some());
    matches!(statement.bare().form(), Form::Call | Form::Throw) || changes_state || jumps
}

/// What `items[:]` or `[...items]` is made from.
fn uncopied(piece: Piece) -> Option<Piece> {
    let mut parts = piece.parts();
    match (piece.kind(), parts.next()?, parts.next()) {
        ("subscript", value, Some(slice)) if slice.kind() == "slice" => Some(value),
        ("array" | "object", spread, None) if spread.kind() == "spread_element" => spread.parts().next(),
        _ => None,
    }
}
