//! The facts of one blob, and how files refer to each other, for each language.
//!
//! A language is a folder with a grammar, an extractor and a [`Layout`], and one line in [`LANGUAGES`].

pub mod complexity;
mod extract;
pub mod facts;
pub mod faults;
mod global_layout;
pub mod go;
mod grammar;
pub mod java;
pub mod javascript;
pub mod layout;
mod libraries;
mod php;
pub mod prose;
pub mod python;
pub mod routing;
mod ruby;
pub mod rust;
mod settings;
pub mod suites;
pub mod templates;
pub mod terms;

pub use extract::{extract, extract_with_suite};
pub use grammar::{Grammar, Unreadable};
use layout::{Layout, Sources};
use routing::WebStack;

use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

/// What one parse may need. A thread that has less left maps more for each file. Only what is used takes memory.
pub const PARSER_STACK_BYTES: usize = 96 << 20;

pub static LANGUAGES: &[&dyn Language] =
    &[&python::Python, &javascript::JavaScript, &go::Go, &java::Java, &rust::Rust, &ruby::Ruby, &php::Php];

pub trait Language: Sync {
    fn name(&self) -> &'static str;

    /// The grammar for this file, if the file is in this language.
    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar>;

    fn layout(&self, sources: &Sources) -> Box<dyn Layout>;

    /// The line at which a file stops parsing, if it is one that the layout reads its settings from.
    fn settings_error(&self, _snapshot: &Snapshot, _path: &RepoPath) -> Option<usize> {
        None
    }

    fn web(&self) -> Option<&'static dyn WebStack> {
        None
    }

    /// Whether a type satisfies an interface by having its methods, without saying so.
    fn has_structural_interfaces(&self) -> bool {
        false
    }

    /// Whether loading a file runs its top level from the first line down, so that the order there matters.
    fn runs_top_down(&self) -> bool {
        false
    }

    /// Extensions of the languages that call this one's code directly, and that Sprag does not read.
    fn unread_kin(&self) -> &'static [&'static str] {
        &[]
    }

    /// The files that mark a folder as one build with its [`Self::unread_kin`].
    fn build_files(&self) -> &'static [&'static str] {
        &[]
    }
}

/// A file's place in [`LANGUAGES`], and its grammar.
pub fn recognise(path: &RepoPath) -> Option<(usize, &'static Grammar)> {
    LANGUAGES.iter().enumerate().find_map(|(at, language)| Some((at, language.grammar(path)?)))
}
