//! Support for PHP, with PHPUnit and Pest. It covers only finding tests and the links between files.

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
use crate::engine::syntax::grammar::Extractor::NodeVisitor;
use crate::engine::syntax::grammar::Syntax;
use crate::engine::syntax::layout::{Layout, Sources};
use crate::engine::syntax::suites::Dialect;

static SYNTAX: Syntax = Syntax {
    comments: &["comment"],
    identifiers: &["name"],
    members: &[],
    calls: &[
        ("function_call_expression", "function"),
        ("member_call_expression", "name"),
        ("scoped_call_expression", "name"),
    ],
    strings: &["string", "encapsed_string"],
    verbatim: &["string_content", "variable_name"],
    functions: &["function_definition", "method_declaration"],
    layout: &["parenthesized_expression", "php_tag"],
    sees_members: false,
    names_code_in_strings: false,
    libraries: &[],
    typing: None,
};

static RULES: Rules = Rules {
    extension: "",
    roots: &[""],
    setup_names: &["bootstrap.php", "Pest.php"],
    collects: |path| path.stem().ends_with("Test"),
};

static GRAMMAR: Grammar =
    Grammar::new("php", || tree_sitter_php::LANGUAGE_PHP.into(), &SYNTAX, NodeVisitor(extract::enter));

pub struct Php;

impl Language for Php {
    fn name(&self) -> &'static str {
        "php"
    }

    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar> {
        (path.extension() == "php" && !path.is_under("vendor")).then_some(&GRAMMAR)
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

    fn runs_top_down(&self) -> bool {
        false
    }

    fn unparsed_sibling_languages(&self) -> Option<&'static SiblingLanguages> {
        None
    }

    fn unread_route_files(&self) -> &'static [UnsupportedRouteFiles] {
        &[UnsupportedRouteFiles {
            is_candidate: |path| path.file_name() == "composer.json",
            frameworks: &["laravel/framework", "symfony/framework-bundle", "slim/slim", "cakephp/cakephp"],
        }]
    }
}
