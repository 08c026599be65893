//! Probes in the source, each of which creates a file when it first runs.
//!
//! The compiler's own coverage would rebuild every dependency, and needs LLVM's tools to be read. A probe stays on its
//! statement's line, so line numbers do not change.

use std::path::Path;

use tree_sitter::{Node, Parser};

use crate::engine::model::coverage::Lines;

/// Where a probe goes.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub line: u32,
    pub column: u32,
    start: usize,
    /// The end of an expression that has to be put in a block with its probe. `None` for a statement.
    end: Option<usize>,
    /// An attribute may remove the statement from the build, although the probe before it runs.
    pub has_attribute: bool,
}

/// A statement that creates a file when it first runs. It compiles in every edition, and without the standard prelude.
pub(super) fn probe(marker: &Path) -> String {
    let atomic = "sprag_std::sync::atomic";
    format!(
        "#[allow(warnings, unused_extern_crates, unused_qualifications, let_underscore_drop)] {{ \
         extern crate std as sprag_std; static SPRAG_HIT: {atomic}::AtomicBool = {atomic}::AtomicBool::new(false); \
         if !SPRAG_HIT.load({atomic}::Ordering::Relaxed) {{ SPRAG_HIT.store(true, {atomic}::Ordering::Relaxed); \
         let _ = sprag_std::fs::File::create({marker:?}); }} }};"
    )
}

pub(super) fn with_probes(text: &str, sites: &[Site], probe: impl Fn(&Site) -> String) -> String {
    let mut insertions = Vec::new();
    for site in sites {
        let opening = if site.end.is_some() { "{ " } else { "" };
        insertions.push((site.start, format!("{opening}{} ", probe(site))));
        insertions.extend(site.end.map(|end| (end, " }".to_owned())));
    }
    insertions.sort_by_key(|(offset, _)| *offset);
    let (mut instrumented, mut done) = (String::new(), 0);
    for (offset, inserted) in insertions {
        instrumented.extend([&text[done..offset], &inserted]);
        done = offset;
    }
    instrumented + &text[done..]
}

/// The sites on the wanted lines, in order.
pub(super) fn sites(text: &str, wanted: &Lines) -> Vec<Site> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_rust::LANGUAGE.into()).expect("the grammar fits the parser");
    let mut sites = Vec::new();
    let Some(tree) = parser.parse(text, None) else { return sites };
    let line_of = |point: tree_sitter::Point| point.row as u32 + 1;
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let lines = line_of(node.start_position())..line_of(node.end_position()) + 1;
        if !wanted.overlaps(&lines) || is_constant(node, text) || is_test_code(node, text) || node.is_error() {
            continue;
        }
        if wanted.contains(lines.start) {
            sites.extend(site_at(node));
        }
        let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev());
    }
    sites
}

/// Whether the node may be evaluated at compile time, where a probe cannot create its file.
fn is_constant(node: Node, text: &str) -> bool {
    let mut cursor = node.walk();
    let is_const_modifier =
        |part: Node| part.kind() == "function_modifiers" && text[part.byte_range()].contains("const");
    matches!(node.kind(), "const_item" | "static_item" | "const_block" | "enum_item" | "type_arguments" | "array_type")
        || node.parent().is_some_and(|parent| parent.child_by_field_name("length") == Some(node))
        || node.kind() == "function_item" && node.children(&mut cursor).any(is_const_modifier)
}

/// Whether the node is a test, or is compiled only for tests. In Rust those share their files with production code.
fn is_test_code(node: Node, text: &str) -> bool {
    if !node.kind().ends_with("_item") {
        return false;
    }
    let mut attributes = attributes_of(node).map(|it| &text[it.byte_range()]);
    let marks_test = |attribute: &str| {
        let name = attribute.split(['(', ']']).next().unwrap_or_default();
        name.ends_with("test") || attribute.starts_with("#[cfg(test") || attribute.starts_with("#[cfg(all(test")
    };
    attributes.any(marks_test)
}

fn site_at(node: Node) -> Option<Site> {
    let point = node.start_position();
    let site = |end| Site {
        line: point.row as u32 + 1,
        column: point.column as u32,
        start: node.start_byte(),
        end,
        has_attribute: false,
    };
    let parent = node.parent()?;
    let is_field = |name| parent.child_by_field_name(name) == Some(node);
    let is_lone_expression = match parent.kind() {
        "match_arm" => is_field("value"),
        "closure_expression" => is_field("body"),
        kind => kind == "else_clause" && node.kind() == "if_expression",
    };
    if is_lone_expression {
        return (node.kind() != "block" && !begins_with_block(node)).then(|| site(Some(node.end_byte())));
    }
    let is_declaration = node.kind().ends_with("_item")
        || matches!(
            node.kind(),
            "empty_statement" | "use_declaration" | "macro_definition" | "extern_crate_declaration" | "label"
        );
    if parent.kind() != "block" || node.is_extra() || is_declaration {
        return None;
    }
    // The probe goes before the attributes, which would otherwise apply to it.
    Some(match attributes_of(node).last() {
        Some(first) => Site { start: first.start_byte(), has_attribute: true, ..site(None) },
        None => site(None),
    })
}

/// The nearest first.
fn attributes_of(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let before = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling).filter(|it| !it.is_extra());
    before.take_while(|other| other.kind() == "attribute_item")
}

/// Whether the expression starts with a block, as `unsafe { f() } == 0` does. It cannot be wrapped with a probe, since
/// in statement position it would be parsed as ending after that block.
fn begins_with_block(expression: Node) -> bool {
    let is_block_like = |part: Node| {
        matches!(part.kind(), "block" | "unsafe_block" | "if_expression" | "match_expression" | "loop_expression")
    };
    std::iter::successors(expression.child(0), |part| part.child(0)).any(is_block_like)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SOURCE: &str = "const fn a() -> u8 {\n    1\n}\nfn b(c: u8) -> u8 {\n    #[cfg(windows)]\n    d();\n    \
                          if c > 1 {\n        e();\n    } else if c > 2 {\n    }\n    match c {\n        0 => 1,\n        \
                          _ => {\n            2\n        }\n    }\n}\n";

    fn instrumented(wanted: &Lines) -> String {
        with_probes(SOURCE, &sites(SOURCE, wanted), |site| format!("p{}();", site.line))
    }

    #[test]
    fn statements_arms_and_later_conditions_get_probes_and_constant_code_does_not() {
        assert_eq!(
            Vec::from_iter(sites(SOURCE, &(1..20).collect()).iter().map(|site| site.line)),
            [6, 7, 8, 9, 11, 12, 14]
        );
        let text = instrumented(&[9, 12].into_iter().collect());
        assert!(text.contains("} else { p9(); if c > 2 {\n    } }") && text.contains("0 => { p12(); 1 },"), "{text}");
    }

    #[test]
    fn no_probe_goes_where_it_would_not_compile() {
        let source = "fn a() {\n    let b = |c| unsafe { d(c) } == 0; let e = [0; match N { 0 => 1, _ => 2 }];\n}\n";
        assert_eq!(sites(source, &(1..4).collect()).len(), 3, "one for each `let`, and one inside `unsafe`");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn probes_keep_the_syntax_and_the_line_numbers(lines in prop::collection::vec(1u32..20, 0..12)) {
            let text = instrumented(&lines.into_iter().collect());
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_rust::LANGUAGE.into()).unwrap();
            prop_assert!(!parser.parse(&text, None).unwrap().root_node().has_error());
            prop_assert_eq!(text.lines().count(), SOURCE.lines().count());
        }
    }
}
