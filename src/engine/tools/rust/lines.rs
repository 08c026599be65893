//! Records lines with probes in the source of the changed files.
//!
//! The compiler's own coverage would rebuild every dependency, and needs LLVM's tools to be read. A probe stays on its
//! statement's line, so line numbers do not change.

use std::collections::BTreeMap;
use std::path::Path;

use tree_sitter::{Node, Parser};

use crate::engine::model::RepoPath;
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::coverage::{
    Attachment, Exclusions, Extent, FileHits, LineHits, LineInstrument, SourceEdit, Supply, WantedLines, recordings,
};
use crate::engine::tools::{Package, Runner, ToolContext, ToolError};

pub(super) struct Probes;

/// Where a probe goes.
#[derive(Clone, Copy)]
struct Site {
    start: usize,
    /// The end of an expression that has to be put in a block with its probe. `None` for a statement.
    end: Option<usize>,
}

impl LineInstrument for Probes {
    fn fits(&self, _: &dyn Runner) -> bool {
        true
    }

    fn attach(&self, context: &ToolContext, wanted: &WantedLines, _: Supply) -> Result<Attachment, ToolError> {
        let mut edits = Vec::new();
        for (number, (path, lines)) in wanted.iter().enumerate() {
            let Some(original) = committed_text(context, path) else { continue };
            let probe = |line| probe(&recordings(context).join(marker(number, line)));
            let instrumented = with_probes(&original, &sites(&original, lines), probe);
            edits.push(SourceEdit { path: path.clone(), original, instrumented });
        }
        Ok(Attachment { edits, ..Attachment::default() })
    }

    fn read(&self, context: &ToolContext, wanted: &WantedLines, _: &TestRun) -> Result<LineHits, ToolError> {
        let of_file = |(number, (path, lines)): (usize, (&RepoPath, &Lines))| {
            let text = committed_text(context, path);
            let executable: Lines = text.iter().flat_map(|text| sites(text, lines).into_keys()).collect();
            let has_run = |&line: &u32| context.workspace.exists(&recordings(context).join(marker(number, line)));
            let ran = executable.iter().filter(has_run).collect();
            (path.clone(), FileHits { executable, ran, is_partial: text.is_none() })
        };
        Ok(wanted.iter().enumerate().map(of_file).collect())
    }

    fn sees_every_file(&self) -> bool {
        true
    }

    fn exclusions(&self, package: &Package) -> Exclusions {
        let mut exclusions = Exclusions::common(package);
        exclusions.mark(r"^\s*#\[.*(?:coverage\(off\)|not\(tarpaulin_include\))", Extent::Block);
        exclusions.mark(r"^#!\[.*(?:coverage\(off\)|not\(tarpaulin_include\))", Extent::File);
        exclusions
    }
}

fn committed_text(context: &ToolContext, path: &RepoPath) -> Option<String> {
    String::from_utf8(context.package.snapshot.read(path.as_str()).ok()??).ok()
}

/// The name of the file that a probe creates.
fn marker(file: usize, line: u32) -> String {
    format!("{file}-{line}")
}

/// A statement that creates a file when it first runs. It compiles in every edition, and without the standard prelude.
fn probe(marker: &Path) -> String {
    format!(
        "#[allow(warnings, unused_extern_crates, unused_qualifications, let_underscore_drop)] {{ \
         extern crate std as sprag_std; static SPRAG_ONCE: sprag_std::sync::Once = sprag_std::sync::Once::new(); \
         SPRAG_ONCE.call_once(|| {{ let _ = sprag_std::fs::File::create({marker:?}); }}); }};"
    )
}

fn with_probes(text: &str, sites: &BTreeMap<u32, Site>, probe: impl Fn(u32) -> String) -> String {
    let mut insertions = Vec::new();
    for (&line, site) in sites {
        let opening = if site.end.is_some() { "{ " } else { "" };
        insertions.push((site.start, format!("{opening}{} ", probe(line))));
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

/// The first site on each wanted line.
fn sites(text: &str, wanted: &Lines) -> BTreeMap<u32, Site> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_rust::LANGUAGE.into()).expect("the grammar fits the parser");
    let mut sites = BTreeMap::new();
    let Some(tree) = parser.parse(text, None) else { return sites };
    let line_of = |point: tree_sitter::Point| point.row as u32 + 1;
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let lines = line_of(node.start_position())..line_of(node.end_position()) + 1;
        if !wanted.overlaps(&lines) || is_constant(node, text) || node.is_error() {
            continue;
        }
        if wanted.contains(lines.start)
            && let Some(site) = site_at(node)
        {
            sites.entry(lines.start).or_insert(site);
        }
        let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev());
    }
    sites
}

/// Whether the compiler may evaluate the node, in which case it cannot create a file.
fn is_constant(node: Node, text: &str) -> bool {
    let mut cursor = node.walk();
    let is_const_modifier =
        |part: Node| part.kind() == "function_modifiers" && text[part.byte_range()].contains("const");
    matches!(node.kind(), "const_item" | "static_item" | "const_block" | "enum_item" | "type_arguments" | "array_type")
        || node.kind() == "function_item" && node.children(&mut cursor).any(is_const_modifier)
}

fn site_at(node: Node) -> Option<Site> {
    let parent = node.parent()?;
    let is_field = |name| parent.child_by_field_name(name) == Some(node);
    let is_lone_expression = match parent.kind() {
        "match_arm" => is_field("value"),
        "closure_expression" => is_field("body"),
        kind => kind == "else_clause" && node.kind() == "if_expression",
    };
    if is_lone_expression {
        return (node.kind() != "block").then(|| Site { start: node.start_byte(), end: Some(node.end_byte()) });
    }
    let is_declaration = node.kind().ends_with("_item")
        || matches!(node.kind(), "use_declaration" | "macro_definition" | "extern_crate_declaration" | "label");
    // An attribute may remove its statement from the build, and would apply to the probe instead.
    let mut before = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    let has_attribute = before.find(|other| !other.is_extra()).is_some_and(|other| other.kind() == "attribute_item");
    let is_statement = parent.kind() == "block" && !node.is_extra() && !is_declaration && !has_attribute;
    is_statement.then(|| Site { start: node.start_byte(), end: None })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SOURCE: &str = "const fn a() -> u8 {\n    1\n}\nfn b(c: u8) -> u8 {\n    #[cfg(windows)]\n    d();\n    \
                          if c > 1 {\n        e();\n    } else if c > 2 {\n    }\n    match c {\n        0 => 1,\n        \
                          _ => {\n            2\n        }\n    }\n}\n";

    fn instrumented(wanted: &Lines) -> String {
        with_probes(SOURCE, &sites(SOURCE, wanted), |line| format!("p{line}();"))
    }

    #[test]
    fn statements_arms_and_later_conditions_get_probes_and_constant_code_does_not() {
        assert_eq!(Vec::from_iter(sites(SOURCE, &(1..20).collect()).into_keys()), [7, 8, 9, 11, 12, 14]);
        let text = instrumented(&[9, 12].into_iter().collect());
        assert!(text.contains("} else { p9(); if c > 2 {\n    } }") && text.contains("0 => { p12(); 1 },"), "{text}");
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
