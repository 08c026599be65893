//! Support for Ruby, with RSpec and Minitest. It covers only finding tests and the links between files.

mod conventions;
mod extract;

use super::builds::BuildGraph;
use super::global_layout::{GlobalLayout, Rules};
use super::locks::LockFiles;
use super::templates::TemplateEngine;
use super::{Conventions, Language, SiblingLanguages, UnsupportedRouteFiles};
use crate::engine::contracts::ModelReader;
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
    (Traits::RUNS_PROGRAM, &["open3", "aruba", "capybara", "selenium-webdriver", "watir"]),
    (Traits::CALLS_SERVER, &["net/http", "faraday", "httparty", "rest-client"]),
];

static SYNTAX: Syntax = Syntax {
    comments: &["comment"],
    identifiers: &["constant", "identifier"],
    members: &[],
    calls: &[("call", "method")],
    strings: &["string"],
    verbatim: &["string_content", "heredoc_content"],
    functions: &["method", "singleton_method"],
    layout: &["\""],
    sees_members: false,
    names_code_in_strings: false,
    libraries: LIBRARIES,
    typing: None,
};

static RULES: Rules = Rules {
    extension: ".rb",
    roots: &["lib", "spec", "test", ""],
    setup_names: &["spec_helper.rb"],
    collects: |path| {
        path.stem().ends_with("_spec") || path.stem().ends_with("_test") || path.stem().starts_with("test_")
    },
};

static GRAMMAR: Grammar =
    Grammar::new("ruby", || tree_sitter_ruby::LANGUAGE.into(), &SYNTAX, NodeVisitor(extract::enter));

pub struct Ruby;

impl Language for Ruby {
    fn name(&self) -> &'static str {
        "ruby"
    }

    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar> {
        (path.extension() == "rb" && !path.is_under("vendor")).then_some(&GRAMMAR)
    }

    fn runs_top_down(&self) -> bool {
        true
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        None
    }

    fn layout(&self, sources: &Sources) -> Box<dyn Layout> {
        Box::new(GlobalLayout::new(sources, &RULES))
    }

    fn settings_error(&self, _: &Snapshot, _: &RepoPath) -> Option<usize> {
        None
    }

    fn mutation_operators(&self) -> Option<&'static Operators> {
        None
    }

    fn web(&self) -> Option<&'static dyn WebStack> {
        None
    }

    fn model_reader(&self) -> Option<ModelReader> {
        None
    }

    fn build_graph(&self, _: &Sources, _: &dyn Layout) -> Option<BuildGraph> {
        None
    }

    fn lock_files(&self) -> Option<&'static LockFiles> {
        None
    }

    fn templates(&self) -> Option<&'static TemplateEngine> {
        None
    }

    fn has_structural_interfaces(&self) -> bool {
        false
    }

    fn unparsed_sibling_languages(&self) -> Option<&'static SiblingLanguages> {
        None
    }

    fn unread_route_files(&self) -> &'static [UnsupportedRouteFiles] {
        &[
            UnsupportedRouteFiles {
                is_candidate: |path| path.as_str().ends_with("config/routes.rb"),
                frameworks: &["Rails", "Hanami", "Engine"],
            },
            UnsupportedRouteFiles {
                is_candidate: |path| path.file_name() == "Gemfile",
                frameworks: &["sinatra", "grape", "roda"],
            },
        ]
    }
}
