//! Recognises arid code, as Google calls it: code that no reviewer wants a test for, such as logging and time-outs.

use super::{MutantKind, ReviewRules};
use crate::engine::model::words::lowercase_words;
use crate::engine::syntax::lists::{ends_with_any, starts_with_any};
use crate::engine::syntax::suites::{Node, NodeKind, Value};

const LOGGING_WORDS: [&str; 9] =
    ["log", "logs", "logger", "logging", "slog", "console", "debug", "verbose", "verbosity"];
#[rustfmt::skip]
const OTHER_WORDS: [&str; 22] = [
    "metric", "metrics", "statsd", "prometheus", "histogram", "gauge", "telemetry", "tracer", "tracing",
    "cache", "cached", "caches", "memo", "memoize", "memoized", "ttl",
    "sleep", "timeout", "timeouts", "delay", "backoff", "jitter",
];
/// The last names of calls that log, count or release a resource in any language.
#[rustfmt::skip]
const CALLS: [&str; 19] = [
    "info", "warn", "warning", "trace", "print", "printf", "println", "inc", "incr", "observe", "flush", "close",
    "lock", "unlock", "rlock", "runlock", "dispose", "deprecate", "deprecated",
];
const WARNING_WORDS: [&str; 2] = ["warn", "deprecation"];
const MESSAGE_WORDS: [&str; 5] = ["message", "msg", "hint", "reason", "warning"];
const ERROR_ENDINGS: [&str; 7] = ["Error", "Exception", "Warning", "Errorf", "error", "panic", "expect"];
/// `log` is a logarithm in these.
const MATHEMATICS: [&str; 4] = ["math.", "Math.", "np.", "numpy."];

pub(super) fn is_arid(subject: Node, kind: MutantKind, rules: &ReviewRules) -> bool {
    let is_itself_arid = match kind {
        MutantKind::DroppedStatement => is_arid_statement(subject, rules),
        _ => mentions_arid_name(subject, rules) || is_arid_call(subject, rules),
    };
    is_itself_arid || is_in_arid_code(subject, rules) || is_in_arid_function(subject, rules)
}

fn is_in_arid_code(subject: Node, rules: &ReviewRules) -> bool {
    let mut inner = subject;
    // Stop at the enclosing function: a callback is worth mutating even if it is passed to a timer or a cache.
    for around in subject.ancestors().take_while(|around| around.node_kind() != NodeKind::Function) {
        let is_arid = match around.node_kind() {
            NodeKind::Throw | NodeKind::Mark => true,
            NodeKind::Call | NodeKind::New => is_logging_or_error(around, rules),
            NodeKind::Assignment => is_arid_statement(around, rules),
            NodeKind::Block => follows_a_mark(inner, around),
            _ => is_arid_part(inner, around, rules),
        };
        if is_arid {
            return true;
        }
        inner = around;
    }
    false
}

fn is_arid_part(part: Node, whole: Node, rules: &ReviewRules) -> bool {
    if starts_with_any(whole.grammar_kind(), &["assert_", "defer_"]) {
        return true;
    }
    if let Some(condition) = whole.child("condition").filter(|_| whole.child("consequence").is_some()) {
        return if part == condition {
            is_arid_statement(whole, rules)
        } else {
            part.field() == "consequence" && names(condition).any(|name| has_any_word(name, &LOGGING_WORDS))
        };
    }
    // A named argument, a default value or an entry, such as `timeout=2 * wait`.
    let key = whole.parts().next().filter(|key| *key != part && whole.value() == Some(part));
    key.is_some_and(|key| mentions_arid_name(key, rules) || is_message(key, part))
}

/// Whether the statement has an attribute. That usually means that it is compiled only in some builds.
fn follows_a_mark(statement: Node, block: Node) -> bool {
    let before = block.parts().take_while(|&other| other != statement).last();
    before.is_some_and(|before| before.node_kind() == NodeKind::Mark)
}

fn is_in_arid_function(subject: Node, rules: &ReviewRules) -> bool {
    let mut functions = subject.ancestors().filter(|around| around.node_kind() == NodeKind::Function);
    functions.any(|function| {
        let name = function.child_text("name");
        let first_word = lowercase_words(name).into_iter().next().unwrap_or_default();
        rules.arid_functions.contains(&name) || ["log", "debug", "warn"].contains(&first_word.as_str())
    })
}

/// A compound statement is arid if all that it holds is.
fn is_arid_statement(statement: Node, rules: &ReviewRules) -> bool {
    if let Some(target) = statement.target() {
        return mentions_arid_name(target, rules)
            || statement.value().is_some_and(|value| is_message(target, value))
            || only_feeds_messages(target, rules);
    }
    let inner: Vec<Node> = if statement.child("consequence").is_some() {
        statement.parts().filter(|part| ["consequence", "alternative"].contains(&part.field())).collect()
    } else if statement.node_kind() == NodeKind::Block || statement.grammar_kind() == "else_clause" {
        statement.parts().collect()
    } else {
        return is_arid_call(statement.bare(), rules);
    };
    !inner.is_empty() && inner.into_iter().all(|part| is_arid_statement(part, rules))
}

/// Whether the function declares this variable, and reads it only to log it or to word an error.
fn only_feeds_messages(variable: Node, rules: &ReviewRules) -> bool {
    let Some(function) = variable.ancestors().find(|around| around.node_kind() == NodeKind::Function) else {
        return false;
    };
    let uses = Vec::from_iter(function.all().filter(|at| at.is_name() && at.text() == variable.text()));
    let is_written = |at: &Node| at.declares() || at.ancestors().take(2).any(|around| around.target() == Some(*at));
    let is_in_message = |at: &Node| {
        let mut around = at.ancestors().take_while(|around| around.node_kind() != NodeKind::Function);
        around.any(|around| is_logging_or_error(around, rules))
    };
    let mut reads = uses.iter().filter(|at| !is_written(at)).peekable();
    variable.is_name() && uses.iter().any(|at| at.declares()) && reads.peek().is_some() && reads.all(is_in_message)
}

fn is_logging_or_error(node: Node, rules: &ReviewRules) -> bool {
    matches!(node.node_kind(), NodeKind::Call | NodeKind::New)
        && (is_arid_call(node, rules) || ends_with_any(node.last_name(), &ERROR_ENDINGS))
}

fn is_arid_call(call: Node, rules: &ReviewRules) -> bool {
    let Some(callee) = call.callee() else { return false };
    let name = call.last_name();
    // The text before the arguments includes the `!` of a macro, and leaves out a constructor's type arguments.
    let written = call.text().split(['(', '[', '{', '<']).next().unwrap_or_default().trim_start_matches("new ");
    CALLS.contains(&name.to_lowercase().as_str())
        || has_any_word(name, &WARNING_WORDS)
        || rules.arid_calls.iter().any(|&known| known == name || known == written)
        || mentions_arid_name(callee, rules)
        || name.starts_with("Fprint") && call.arguments().iter().any(|at| is_for_people(at.text()))
}

fn is_for_people(argument: &str) -> bool {
    argument.ends_with("Stderr") || has_any_word(argument, &MESSAGE_WORDS)
}

fn is_message(name: Node, value: Node) -> bool {
    let is_text = |at: Node| at.node_kind() == NodeKind::Literal(Value::Text) || at.grammar_kind() == "string";
    has_any_word(name.text(), &MESSAGE_WORDS) && value.all().any(is_text)
}

fn mentions_arid_name(node: Node, rules: &ReviewRules) -> bool {
    names(node).any(|name| {
        rules.arid_names.contains(&name) || has_any_word(name, &LOGGING_WORDS) || has_any_word(name, &OTHER_WORDS)
    })
}

/// The names of the variables and members in a node.
fn names<'a>(node: Node<'a>) -> impl Iterator<Item = &'a str> {
    let is_name = |at: &Node| match at.parent().filter(|parent| parent.node_kind() == NodeKind::Member) {
        Some(member) if starts_with_any(member.text(), &MATHEMATICS) => false,
        Some(_) => at.is_name() || at.node_kind() == NodeKind::Label,
        None => at.is_name() || at.node_kind() == NodeKind::Label && !at.grammar_kind().starts_with("string"),
    };
    node.all().filter(is_name).map(Node::text)
}

fn has_any_word(name: &str, words: &[&str]) -> bool {
    lowercase_words(name).iter().any(|word| words.contains(&word.as_str()))
}
