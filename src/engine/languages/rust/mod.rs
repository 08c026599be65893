//! Support for Rust, with `cargo test`.

mod attributes;
mod conventions;
mod dialect;
mod doctests;
mod extract;
pub mod frameworks;
mod layout;
mod macros;
mod mutation;
mod paths;

use super::templates::TemplateEngine;
use super::{Conventions, Language, SiblingLanguages, UnsupportedRouteFiles};
use crate::engine::model::RepoPath;
use crate::engine::mutation::operators::Operators;
use crate::engine::repo::Snapshot;
use crate::engine::routes::WebStack;
use crate::engine::syntax::Grammar;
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
};

static GRAMMAR: Grammar =
    Grammar::new("rust", || tree_sitter_rust::LANGUAGE.into(), &SYNTAX, NodeVisitor(extract::enter));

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
