//! The language-specific parts of Sprag.
//!
//! Each language has a folder that implements [`Language`], and one entry in [`LANGUAGES`].

pub mod builds;
pub mod caching;
mod conventions;
mod global_layout;
pub mod go;
pub mod java;
pub mod javascript;
pub mod locks;
mod php;
pub mod python;
mod ruby;
pub mod rust;
mod settings;
pub mod templates;

use std::sync::LazyLock;

use self::builds::BuildGraph;
pub use self::conventions::{CONVENTIONS, Conventions};
use self::locks::LockFiles;
use self::templates::TemplateEngine;
use crate::engine::contracts::ModelReader;
use crate::engine::model::RepoPath;
use crate::engine::mutation::operators::Operators;
use crate::engine::repo::Snapshot;
use crate::engine::routes::WebStack;
use crate::engine::syntax::Grammar;
use crate::engine::syntax::layout::{Layout, Sources};
use crate::engine::syntax::suites::{Dialect, Idioms};

/// The stack size that one parse may need. A thread with less left allocates a new stack for each file. Only the pages
/// that are used take memory.
pub const PARSER_STACK_BYTES: usize = 96 << 20;

pub static LANGUAGES: &[&dyn Language] =
    &[&python::Python, &javascript::JavaScript, &go::Go, &java::Java, &rust::Rust, &ruby::Ruby, &php::Php];

/// The union of the idioms of all languages that have a dialect. A word that one language lists applies to all.
pub static IDIOMS: LazyLock<Idioms> = LazyLock::new(|| {
    let dialects = LANGUAGES.iter().filter_map(|language| language.dialect());
    let parts: Vec<&Idioms> = dialects.map(|dialect| dialect.idioms()).collect();
    Idioms::union(&parts)
});

/// All that Sprag knows of one language. No method has a default, so that an omission does not compile.
pub trait Language: Sync {
    fn name(&self) -> &'static str;

    /// The grammar for this file, if the file is in this language.
    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar>;

    fn conventions(&self) -> &'static Conventions;

    /// How its test frameworks write tests. `None` if its tests are judged by patterns only.
    fn dialect(&self) -> Option<&'static dyn Dialect>;

    /// How its code is mutated. `None` if Sprag does not mutate it.
    fn mutation_operators(&self) -> Option<&'static Operators>;

    /// How its files in one commit import each other, and which of them hold tests.
    fn layout(&self, sources: &Sources) -> Box<dyn Layout>;

    /// The line of the first syntax error, if the file is one of this language's settings files and does not parse.
    fn settings_error(&self, snapshot: &Snapshot, path: &RepoPath) -> Option<usize>;

    /// Its web frameworks. `None` if Sprag does not read its routes.
    fn web(&self) -> Option<&'static dyn WebStack>;

    /// Reads the contracts of its endpoints from declared models. `None` if Sprag reads none of its models.
    fn model_reader(&self) -> Option<ModelReader>;

    /// Builds the graph that says which files are included in the test build of each package or module. Returns `None`
    /// if the language has no such restriction.
    fn build_graph(&self, sources: &Sources, layout: &dyn Layout) -> Option<BuildGraph>;

    /// The lock files of its ecosystem that Sprag reads. `None` if there are none.
    fn lock_files(&self) -> Option<&'static LockFiles>;

    /// The templates that its code renders. `None` if Sprag does not read them.
    fn templates(&self) -> Option<&'static TemplateEngine>;

    /// Whether a type satisfies an interface by having its methods, without saying so.
    fn has_structural_interfaces(&self) -> bool;

    /// Whether loading a file runs its top-level statements in order, so that reordering them is a change.
    fn runs_top_down(&self) -> bool;

    fn unparsed_sibling_languages(&self) -> Option<&'static SiblingLanguages>;

    /// The files of its ecosystem that can hold routes, and that the route interpreter does not read.
    fn unread_route_files(&self) -> &'static [UnsupportedRouteFiles];
}

/// A kind of file that declares routes which Sprag cannot list. Such a file is reported as a gap.
pub struct UnsupportedRouteFiles {
    pub is_candidate: fn(&RepoPath) -> bool,
    /// A candidate holds routes if its text has one of these framework names.
    pub frameworks: &'static [&'static str],
}

/// Languages that call one language's code directly, and that Sprag does not parse.
pub struct SiblingLanguages {
    pub extensions: &'static [&'static str],
    /// The files that mark a folder as one build.
    pub build_files: &'static [&'static str],
    /// Whether a file in one of these languages is production code.
    pub is_production: fn(&RepoPath) -> bool,
    /// Whether a file in a test folder is test data that is not compiled.
    pub is_test_data: fn(&RepoPath) -> bool,
}

/// The index in [`LANGUAGES`] of a file's language, and its grammar.
pub fn recognise(path: &RepoPath) -> Option<(usize, &'static Grammar)> {
    LANGUAGES.iter().enumerate().find_map(|(at, language)| Some((at, language.grammar(path)?)))
}
