//! Rust, with `cargo test`.

mod doctests;
mod extract;
pub mod frameworks;
mod layout;
mod macros;
mod paths;

use super::grammar::Syntax;
use super::layout::{Layout, Sources};
use super::routing::WebStack;
use super::{Grammar, Language};
use crate::engine::model::RepoPath;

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
};

static GRAMMAR: Grammar = Grammar::new("rust", || tree_sitter_rust::LANGUAGE.into(), &SYNTAX, extract::enter);

pub struct Rust;

impl Language for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar> {
        (path.extension() == "rs").then_some(&GRAMMAR)
    }

    fn layout(&self, sources: &Sources) -> Box<dyn Layout> {
        Box::new(layout::CargoLayout::new(sources))
    }

    fn web(&self) -> Option<&'static dyn WebStack> {
        Some(&frameworks::Frameworks)
    }
}
