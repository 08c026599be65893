//! Support for Python, with pytest and unittest.

mod collection;
mod conventions;
mod dialect;
pub(super) mod extract;
pub mod frameworks;
mod ignored;
mod layout;
mod locks;
mod models;
mod mutation;
pub(super) mod source;
mod templates;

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
use crate::engine::syntax::facts::Traits;
use crate::engine::syntax::grammar::Extractor::OwnParser;
use crate::engine::syntax::grammar::Syntax;
use crate::engine::syntax::layout::{Layout, Sources};
use crate::engine::syntax::libraries::Libraries;
use crate::engine::syntax::suites::Dialect;

#[rustfmt::skip]
const LIBRARIES: &Libraries = &[
    (Traits::LOADS_BY_NAME, &[
        "pydoc.locate", "runpy", "pkgutil", "importlib.metadata", "pkg_resources", "django.urls.reverse", "django.test",
        "django.core.management", "django.template", "django.shortcuts.render", "rest_framework.test",
        "alembic.command",
    ]),
    (Traits::RUNS_PROGRAM, &[
        "subprocess", "pexpect", "sh", "plumbum", "playwright", "selenium", "seleniumbase", "splinter", "pyppeteer",
    ]),
    (Traits::CALLS_SERVER, &[
        "requests", "httpx", "aiohttp", "urllib.request", "urllib3", "http.client", "websockets", "grpc", "socket",
    ]),
    (Traits::BINDS_STEPS, &["behave", "pytest_bdd", "radish"]),
];

static SYNTAX: Syntax = Syntax {
    comments: &["comment"],
    identifiers: &["identifier"],
    members: &[("attribute", "object", "attribute")],
    calls: &[("call", "function")],
    strings: &["string"],
    verbatim: &["string_content", "format_specifier"],
    functions: &["function_definition", "lambda"],
    layout: &["parenthesized_expression", "string_start", "string_end", "line_continuation"],
    sees_members: false,
    names_code_in_strings: true,
    libraries: LIBRARIES,
    typing: None,
};

static GRAMMAR: Grammar =
    Grammar::new("python", || tree_sitter_python::LANGUAGE.into(), &SYNTAX, OwnParser(extract::read));

pub struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar> {
        (path.extension() == "py").then_some(&GRAMMAR)
    }

    fn runs_top_down(&self) -> bool {
        true
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::Python)
    }

    fn layout(&self, sources: &Sources) -> Box<dyn Layout> {
        Box::new(layout::PythonLayout::new(sources))
    }

    fn settings_error(&self, snapshot: &Snapshot, path: &RepoPath) -> Option<usize> {
        if !["pyproject.toml", "pytest.toml", ".pytest.toml"].contains(&path.file_name()) {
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
        Some(models::read)
    }

    fn build_graph(&self, _: &Sources, _: &dyn Layout) -> Option<BuildGraph> {
        None
    }

    fn lock_files(&self) -> Option<&'static LockFiles> {
        Some(&locks::FILES)
    }

    fn templates(&self) -> Option<&'static TemplateEngine> {
        Some(&templates::ENGINE)
    }

    fn has_structural_interfaces(&self) -> bool {
        false
    }

    fn unparsed_sibling_languages(&self) -> Option<&'static SiblingLanguages> {
        None
    }

    fn unread_route_files(&self) -> &'static [UnsupportedRouteFiles] {
        &[]
    }
}
