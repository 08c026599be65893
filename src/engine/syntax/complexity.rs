//! Cyclomatic complexity: one plus the number of decisions in a function's own body.
//!
//! The grammars use similar names for similar constructs, so one table serves them all.

use tree_sitter::{Node, Tree};

const FUNCTIONS: &[&str] = &[
    "function_definition",
    "function_declaration",
    "function_expression",
    "function_item",
    "generator_function",
    "generator_function_declaration",
    "arrow_function",
    "anonymous_function",
    "func_literal",
    "method",
    "singleton_method",
    "method_definition",
    "method_declaration",
    "constructor_declaration",
];

/// Conditions, loops and handlers.
const DECISIONS: &[&str] = &[
    "if_statement",
    "if_expression",
    "if_clause",
    "elif_clause",
    "else_if_clause",
    "conditional_expression",
    "ternary_expression",
    "for_statement",
    "for_in_statement",
    "for_in_clause",
    "for_expression",
    "enhanced_for_statement",
    "foreach_statement",
    "while_statement",
    "while_expression",
    "do_statement",
    "except_clause",
    "catch_clause",
    "match_conditional_expression",
    "if",
    "elsif",
    "unless",
    "while",
    "until",
    "for",
    "when",
    "in_clause",
    "rescue",
    "conditional",
    "if_modifier",
    "unless_modifier",
    "while_modifier",
    "until_modifier",
    "rescue_modifier",
];

/// The arms of a `switch` or `match`. Each is a decision, except for the default arm.
const ARMS: &[&str] = &[
    "case_clause",
    "switch_case",
    "switch_label",
    "expression_case",
    "type_case",
    "communication_case",
    "case_statement",
];

const SHORT_CIRCUITS: &[&str] = &["&&", "||", "??", "and", "or"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Empty for a function literal.
    pub name: String,
    pub line: u32,
    pub complexity: u32,
}

/// Returns the file's functions in source order.
pub fn functions(tree: &Tree, text: &str) -> Vec<Function> {
    let mut found: Vec<Function> = Vec::new();
    let (mut pending, mut cursor) = (vec![(tree.root_node(), None)], tree.walk());
    while let Some((node, mut owner)) = pending.pop() {
        if FUNCTIONS.contains(&node.kind()) {
            let name = node.child_by_field_name("name").and_then(|name| text.get(name.byte_range()));
            let line = node.start_position().row as u32 + 1;
            owner = Some(found.len());
            found.push(Function { name: name.unwrap_or_default().to_owned(), line, complexity: 1 });
        } else if let Some(owner) = owner.filter(|_| decides(node, text)) {
            found[owner].complexity += 1;
        }
        let first = pending.len();
        pending.extend(node.named_children(&mut cursor).map(|child| (child, owner)));
        pending[first..].reverse();
    }
    found
}

fn decides(node: Node, text: &str) -> bool {
    let written = text.get(node.byte_range()).unwrap_or_default();
    match node.kind() {
        // Rust's `match` is exhaustive, so the last arm is not a decision.
        "match_arm" => node.next_named_sibling().is_some(),
        kind if ARMS.contains(&kind) => !written.starts_with("default") && !written.starts_with("case _:"),
        "boolean_operator" | "binary_expression" | "binary" => {
            node.child_by_field_name("operator").is_some_and(|operator| SHORT_CIRCUITS.contains(&operator.kind()))
        }
        kind => DECISIONS.contains(&kind),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::languages::recognise;
    use crate::engine::model::ParseLimits;

    fn scores(path: &str, text: &str) -> Vec<u32> {
        let tree = recognise(&path.into()).unwrap().1.parse(text, ParseLimits::default()).unwrap();
        functions(&tree, text).iter().map(|function| function.complexity).collect()
    }

    #[test]
    fn a_loop_a_condition_of_two_parts_and_one_arm_make_five_in_every_language() {
        let python =
            "def f(a):\n for x in a:\n  if x and a: pass\n  else: pass\n match a:\n  case 1: pass\n  case _: pass\n";
        for (path, text) in [
            ("a.py", python),
            ("a.ts", "function f(a) { for (const x of a) { if (x && a) {} else {} } switch (a) { case 1: default: } }"),
            ("a.go", "package a\nfunc f() { for range a { if x && a {} else {} }\nswitch a { case 1:\ndefault:\n} }"),
            ("A.java", "class A { void f() { for (int x : a) { if (x && a) {} } switch (a) { case 1: default: } } }"),
            ("a.rs", "fn f() { for x in a { if x && a {} else {} } match a { 1 => {}, _ => {} } }"),
            ("a.rb", "def f(a)\n while a\n g if x && a\n end\n case a\n when 1 then 2\n else 3\n end\nend\n"),
            (
                "a.php",
                "<?php function f() { foreach ($a as $x) { if ($x && $a) {} } switch ($a) { case 1: default: } }",
            ),
        ] {
            assert_eq!(scores(path, text), [5], "{path}");
        }
    }

    #[test]
    fn an_inner_function_counts_apart() {
        assert_eq!(scores("a.js", "if (a) {} function f() { return (x) => x ? y || 1 : 2 }"), [1, 3]);
    }
}
