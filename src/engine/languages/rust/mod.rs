//! Support for Rust, with `cargo test`.

mod attributes;
mod builds;
mod conventions;
mod dialect;
mod doctests;
mod extract;
pub mod frameworks;
mod layout;
mod locks;
mod macros;
mod mutation;
mod paths;

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::builds::BuildGraph;
use super::locks::LockFiles;
use super::templates::TemplateEngine;
use super::{Conventions, Language, SiblingLanguages, UnsupportedRouteFiles};
use crate::engine::contracts::ModelReader;
use crate::engine::model::RepoPath;
use crate::engine::mutation::operators::Operators;
use crate::engine::repo::Snapshot;
use crate::engine::routes::WebStack;
use crate::engine::syntax::Grammar;
use crate::engine::syntax::extract::Typing;
use crate::engine::syntax::facts::Traits;
use crate::engine::syntax::grammar::Extractor::NodeVisitor;
use crate::engine::syntax::grammar::Syntax;
use crate::engine::syntax::layout::{Layout, Sources};
use crate::engine::syntax::libraries::Libraries;
use crate::engine::syntax::suites::Dialect;

#[rustfmt::skip]
const LIBRARIES: &Libraries = &[
    (Traits::RUNS_PROGRAM, &[
        "std.process.Command", "tokio.process", "assert_cmd", "trycmd", "snapbox", "thirtyfour", "fantoccini",
    ]),
    (Traits::CALLS_SERVER, &["reqwest", "ureq"]),
    (Traits::BINDS_LANGUAGE, &[
        "pyo3", "napi", "napi_derive", "neon", "wasm_bindgen", "magnus", "jni", "uniffi", "ext_php_rs",
    ]),
];

#[rustfmt::skip]
static TYPING: Typing = Typing {
    members: &[
        ("field_expression", "value", "field"), ("scoped_identifier", "path", "name"),
        ("scoped_type_identifier", "path", "name"),
    ],
    wrappers: &[
        ("call_expression", "function"), ("struct_expression", "name"), ("reference_expression", "value"),
        ("await_expression", ""), ("try_expression", ""), ("parenthesized_expression", ""),
        ("generic_function", "function"), ("generic_type", "type"), ("reference_type", "type"),
        ("dynamic_type", "trait"), ("abstract_type", "trait"),
    ],
    holders: &["Result", "Option", "Box", "Arc", "Rc", "Data", "State", "Extension", "Json"],
    bindings: &[
        ("parameter", "pattern", "type", ""), ("field_declaration", "name", "type", ""),
        ("let_declaration", "pattern", "type", "value"),
    ],
    field_modifiers: &[],
    results: &[("function_item", "return_type"), ("function_signature_item", "return_type")],
};

static SYNTAX: Syntax = Syntax {
    comments: &["line_comment", "block_comment"],
    identifiers: &["identifier", "type_identifier"],
    members: &[],
    calls: &[("call_expression", "function")],
    strings: &["string_literal", "raw_string_literal"],
    verbatim: &["string_literal", "raw_string_literal"],
    functions: &["function_item", "closure_expression"],
    layout: &["parenthesized_expression"],
    sees_members: false,
    names_code_in_strings: false,
    libraries: LIBRARIES,
    typing: Some(&TYPING),
};

static GRAMMAR: Grammar =
    Grammar::new("rust", || tree_sitter_rust::LANGUAGE.into(), &SYNTAX, NodeVisitor(extract::enter))
        .repaired_by(with_plain_names);

/// Renames macros that are called like a primitive type, such as `str![...]`, and variables called `raw`. The grammar
/// takes both for keywords.
fn with_plain_names(text: &str) -> String {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        let names = r"\b(?:str|bool|char|[iuf](?:8|16|32|64|128|size))![(\[{]|&raw\s*[^\w\s]";
        Regex::new(names).expect("a valid pattern")
    });
    KEYWORD.replace_all(text, |found: &Captures| found[0].to_ascii_uppercase()).into_owned()
}

pub struct Rust;

impl Language for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar> {
        (path.extension() == "rs").then_some(&GRAMMAR)
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::Rust)
    }

    fn layout(&self, sources: &Sources) -> Box<dyn Layout> {
        Box::new(layout::CargoLayout::new(sources))
    }

    fn settings_error(&self, snapshot: &Snapshot, path: &RepoPath) -> Option<usize> {
        if path.file_name() != "Cargo.toml" {
            return None;
        }
        super::settings::toml_error(&snapshot.text(path.as_str())?)
    }

    fn web(&self) -> Option<&'static dyn WebStack> {
        Some(&frameworks::Frameworks)
    }

    fn mutation_operators(&self) -> Option<&'static Operators> {
        Some(&mutation::OPERATORS)
    }

    fn model_reader(&self) -> Option<ModelReader> {
        None
    }

    fn build_graph(&self, sources: &Sources, layout: &dyn Layout) -> Option<BuildGraph> {
        builds::read(sources, layout)
    }

    fn lock_files(&self) -> Option<&'static LockFiles> {
        Some(&locks::FILES)
    }

    fn templates(&self) -> Option<&'static TemplateEngine> {
        None
    }

    fn has_structural_interfaces(&self) -> bool {
        false
    }

    fn runs_top_down(&self) -> bool {
        false
    }

    fn unparsed_sibling_languages(&self) -> Option<&'static SiblingLanguages> {
        None
    }

    fn unread_route_files(&self) -> &'static [UnsupportedRouteFiles] {
        &[]
    }
}
