//! Finds the mutants of each node.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{MutantKind, ReviewMutant, arid, equivalent};
use crate::engine::mutation::mutator::{COMPARISONS, acts};
use crate::engine::mutation::operators::Operators;
use crate::engine::mutation::{Edit, Position, executable_nodes};
use crate::engine::syntax::lists::starts_with_any;
use crate::engine::syntax::suites::{Node, NodeId, NodeKind, SuiteFile, Value};

pub(super) const CONJUNCTIONS: [&str; 2] = ["&&", "and"];
const DISJUNCTIONS: [&str; 3] = ["||", "or", "??"];
const BOUNDARIES: [(&str, &str); 4] = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")];
#[rustfmt::skip]
const ARITHMETIC: [(&str, &str); 8] =
    [("+", "-"), ("-", "+"), ("*", "/"), ("/", "*"), ("//", "*"), ("%", "*"), ("<<", ">>"), (">>", "<<")];
/// These differ in precedence, so the mutant needs parentheses.
const BITWISE: [(&str, &str); 2] = [("&", "|"), ("|", "&")];
#[rustfmt::skip]
const OPPOSITES: [[&str; 2]; 7] = [
    ["min", "max"], ["Min", "Max"], ["any", "all"], ["some", "every"], ["anyMatch", "allMatch"], ["floor", "ceil"],
    ["Floor", "Ceil"],
];
/// Prefixes of the node kinds that choose a branch once. A loop's condition is not forced, since that would hang.
const BRANCHINGS: [&str; 4] = ["if_", "elif_", "ternary_", "match_pattern"];
const DECLARATIONS: [&str; 2] = ["let_declaration", "short_var_declaration"];

/// A mutant before it is placed and filtered.
struct Draft<'a> {
    kind: MutantKind,
    /// The node on whose line it is reported.
    anchor: Node<'a>,
    /// The code that it is about, which decides whether it is arid.
    subject: Node<'a>,
    shown: String,
    code: String,
    disabled_branch: Option<Range<usize>>,
}

impl<'a> Draft<'a> {
    fn new(kind: MutantKind, node: Node<'a>, text: String) -> Self {
        Self { kind, anchor: node, subject: node, shown: text.clone(), code: text, disabled_branch: None }
    }
}

pub(super) fn generate(file: &SuiteFile, operators: &Operators, is_wanted: &dyn Fn(u32) -> bool) -> Vec<ReviewMutant> {
    let nodes = executable_nodes(file);
    let positions: FxHashMap<NodeId, Position> = nodes.iter().map(|(node, at)| (node.id(), *at)).collect();
    let generator = Generator { operators };
    let mut mutants = Vec::new();
    for &(node, _) in &nodes {
        for draft in generator.drafts(node) {
            let Some(&at) = positions.get(&draft.anchor.id()) else { continue };
            if is_wanted(at.line) && !arid::is_arid(draft.subject, draft.kind, &operators.review) {
                mutants.push(generator.finish(node, at, draft));
            }
        }
    }
    mutants
}

struct Generator<'a> {
    operators: &'a Operators,
}

impl Generator<'_> {
    fn drafts<'n>(&self, node: Node<'n>) -> Vec<Draft<'n>> {
        let Some(parent) = node.parent().filter(|_| node.node_kind() != NodeKind::Token) else { return Vec::new() };
        let mut drafts = self.forced(node, parent);
        drafts.extend(self.without_an_operand(node));
        drafts.extend(self.with_other_operators(node));
        drafts.extend(self.without_negation(node, parent));
        drafts.extend(opposite_call(node));
        drafts.extend(self.dropped(node));
        drafts.extend(self.other_value(node, parent));
        drafts
    }

    fn finish(&self, node: Node, at: Position, draft: Draft) -> ReviewMutant {
        let is_statement = |at: &Node| at.is_statement() || at.parent().is_some_and(|at| at.parent().is_none());
        let statement = [node].into_iter().chain(node.ancestors()).find(is_statement).unwrap_or(node);
        let initializes = draft.kind == MutantKind::DroppedStatement && node.target().is_some_and(Node::is_name);
        ReviewMutant {
            kind: draft.kind,
            at,
            edit: Edit::new(node.bytes(), draft.code),
            replacement: draft.shown,
            statement: statement.bytes(),
            disabled_branch: draft.disabled_branch,
            is_switchable: self.operators.review.switch.as_ref().is_some_and(|switch| (switch.fits)(node)),
            may_not_compile: initializes || draft.kind == MutantKind::SwappedOperator,
        }
    }

    fn sign<'n>(&self, node: Node<'n>) -> Option<&'n str> {
        let (_, sign, _) = node.operation().filter(|_| self.operators.operations.contains(&node.grammar_kind()))?;
        Some(sign)
    }

    fn has_sign(&self, node: Node, signs: &[&str]) -> bool {
        self.sign(node).is_some_and(|sign| signs.contains(&sign))
    }

    fn is_junction(&self, node: Node) -> bool {
        self.has_sign(node, &CONJUNCTIONS) || self.has_sign(node, &DISJUNCTIONS)
    }

    /// Returns the boolean literal to show to readers, and the code to insert. The code has the same value and never
    /// evaluates `replaced`, but keeps its text if the language rejects unused names.
    fn constant(&self, value: bool, replaced: Node) -> (String, String) {
        let forcing = self.operators.forcings[usize::from(!value)];
        let (boolean_operator, literal) = forcing.split_once(' ').unwrap_or_default();
        if self.operators.review.rejects_unused_names {
            (literal.to_owned(), format!("{literal} {boolean_operator} ({})", replaced.text()))
        } else {
            (literal.to_owned(), literal.to_owned())
        }
    }

    fn forced<'n>(&self, node: Node<'n>, parent: Node<'n>) -> Vec<Draft<'n>> {
        let is_lone_comparison = self.has_sign(node, &COMPARISONS)
            && node.field() != "condition"
            && !self.is_junction(parent)
            && negated(parent).is_none();
        if !(is_condition(node, parent) || is_lone_comparison) || node.is_literal() || binds_a_name(node) {
            return Vec::new();
        }
        let mut drafts = Vec::new();
        for value in [false, true] {
            // Do not force `a && b` to true, or `a || b` to false. Dropping one operand is a more precise mutant with a
            // similar effect.
            let is_coarse = self.has_sign(node, if value { &CONJUNCTIONS } else { &DISJUNCTIONS });
            if is_coarse
                || value && equivalent::skips_needless_work(node)
                || equivalent::is_shortcut(node, parent, value)
            {
                continue;
            }
            let (shown, code) = self.constant(value, node);
            let disabled_branch = parent.child(if value { "alternative" } else { "consequence" }).map(Node::bytes);
            drafts.push(Draft { code, disabled_branch, ..Draft::new(MutantKind::ForcedCondition, node, shown) });
        }
        drafts
    }

    fn without_an_operand<'n>(&self, node: Node<'n>) -> Vec<Draft<'n>> {
        let Some((left, sign, right)) = node.operation().filter(|_| self.is_junction(node)) else { return Vec::new() };
        let mut drafts = Vec::new();
        for (dropped, kept) in [(right, left), (left, right)] {
            if self.is_junction(dropped) || binds_a_name(dropped) || equivalent::skips_needless_work(dropped) {
                continue;
            }
            let mut code = enclosed(kept);
            if self.operators.review.rejects_unused_names {
                let (_, neutral) = self.constant(CONJUNCTIONS.contains(&sign), dropped);
                code = format!("{code} {sign} ({neutral})");
            }
            let draft = Draft::new(MutantKind::DroppedOperand, dropped, kept.text().to_owned());
            drafts.push(Draft { code, ..draft });
        }
        drafts
    }

    fn with_other_operators<'n>(&self, node: Node<'n>) -> Vec<Draft<'n>> {
        if !self.operators.operations.contains(&node.grammar_kind()) {
            return Vec::new();
        }
        let children: Vec<Node> = node.children().collect();
        let mut drafts = Vec::new();
        for &[left, token, right] in children.array_windows() {
            let other = |pairs: &[(&str, &'static str)]| {
                let pair = pairs.iter().find(|(own, _)| token.node_kind() == NodeKind::Token && *own == token.text());
                pair.map(|(_, other)| with_part_replaced(node, token, other))
            };
            let mut add = |kind, shown: String, code: String| {
                drafts.push(Draft { anchor: token, code, ..Draft::new(kind, node, shown) });
            };
            if let Some(text) = other(&BOUNDARIES).filter(|_| !equivalent::has_no_boundary(node, left, right)) {
                add(MutantKind::Boundary, text.clone(), text);
            } else if let Some(text) = other(&ARITHMETIC).filter(|_| equivalent::is_arithmetic(node)) {
                add(MutantKind::SwappedOperator, text.clone(), text);
            } else if let Some(text) = other(&BITWISE).filter(|_| equivalent::is_arithmetic(node)) {
                add(MutantKind::SwappedOperator, text.clone(), format!("({text})"));
            }
        }
        drafts
    }

    /// Removes a negation. Negations in conditions are skipped, since the mutants that force the condition to true or
    /// false cover them.
    fn without_negation<'n>(&self, node: Node<'n>, parent: Node<'n>) -> Option<Draft<'n>> {
        let operand = negated(node).filter(|_| self.operators.operations.contains(&node.grammar_kind()))?;
        let is_conversion = negated(operand).is_some() || negated(parent).is_some();
        if is_conversion || node.field() == "condition" || is_condition(node, parent) || self.is_junction(parent) {
            return None;
        }
        Some(Draft { code: enclosed(operand), ..Draft::new(MutantKind::DroppedOperand, node, operand.text().into()) })
    }

    fn dropped<'n>(&self, node: Node<'n>) -> Option<Draft<'n>> {
        let has_effect = matches!(node.bare().node_kind(), NodeKind::Call | NodeKind::Throw | NodeKind::Assignment);
        if !node.is_statement() || !has_effect {
            return None;
        }
        let is_in_function = node.ancestors().any(|around| around.node_kind() == NodeKind::Function);
        let is_droppable = is_in_function
            && !DECLARATIONS.contains(&node.grammar_kind())
            && !(self.operators.is_returned)(node)
            && acts(node)
            && !equivalent::is_pointless_to_drop(node);
        is_droppable.then(|| Draft {
            code: (self.operators.without_effect)(node.text()),
            ..Draft::new(MutantKind::DroppedStatement, node, String::new())
        })
    }

    fn other_value<'n>(&self, node: Node<'n>, parent: Node<'n>) -> Option<Draft<'n>> {
        if !(self.operators.is_returned)(node) {
            return None;
        }
        let text = match node.node_kind() {
            NodeKind::Literal(Value::Bool) => self.constant(!node.text().eq_ignore_ascii_case("true"), node).0,
            NodeKind::Literal(Value::Int) => node.text().parse::<i64>().ok()?.checked_add(1)?.to_string(),
            NodeKind::Literal(Value::Null) => return None,
            // The body of a short function is often a callback, whose result nobody reads.
            _ if parent.node_kind() == NodeKind::Function || node.text().contains('\n') => return None,
            _ => self.operators.review.missing_value?.to_owned(),
        };
        Some(Draft::new(MutantKind::OtherValue, node, text))
    }
}

fn is_condition(node: Node, parent: Node) -> bool {
    node.field() == "condition" && starts_with_any(parent.grammar_kind(), &BRANCHINGS)
        || parent.grammar_kind() == "if_clause"
        || parent.grammar_kind() == "conditional_expression" && parent.parts().nth(1) == Some(node)
}

fn binds_a_name(node: Node) -> bool {
    node.all().any(|at| at.node_kind() == NodeKind::Assignment || at.grammar_kind() == "let_condition")
}

/// The operand of a negation.
pub(super) fn negated(node: Node) -> Option<Node> {
    let mut children = node.children();
    let (sign, operand) = (children.next()?, children.next()?);
    (sign.node_kind() == NodeKind::Token && ["!", "not"].contains(&sign.text())).then_some(operand)
}

fn opposite_call(call: Node) -> Option<Draft> {
    let callee = call.callee()?;
    let name = if callee.is_name() { callee } else { callee.receiver().and(callee.children().last())? };
    let pair = OPPOSITES.iter().find(|pair| pair.contains(&name.text()))?;
    let other = pair[usize::from(pair[0] == name.text())];
    // Without arguments, `.all()` and `.any()` are methods of a query object, and are not each other's opposites.
    if call.arguments().is_empty() && ["all", "any"].contains(&other) && !callee.is_name() {
        return None;
    }
    Some(Draft { anchor: name, ..Draft::new(MutantKind::SwappedOperator, call, with_part_replaced(call, name, other)) })
}

fn with_part_replaced(whole: Node, part: Node, text: &str) -> String {
    let start = whole.bytes().start;
    [&whole.text()[..part.bytes().start - start], text, &whole.text()[part.bytes().end - start..]].concat()
}

/// The node's text, in parentheses unless it can stand anywhere.
fn enclosed(node: Node) -> String {
    if node.is_name() || matches!(node.node_kind(), NodeKind::Member | NodeKind::Call) {
        node.text().to_owned()
    } else {
        format!("({})", node.text())
    }
}
