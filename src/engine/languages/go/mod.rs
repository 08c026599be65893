//! Support for Go, with `go test`.

mod builds;
mod conventions;
mod dialect;
mod extract;
pub mod frameworks;
mod layout;
mod locks;
mod mutation;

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
    (Traits::LOADS_BY_NAME, &["plugin"]),
    (Traits::RUNS_PROGRAM, &[
        "os/exec", "github.com/chromedp", "github.com/go-rod", "github.com/playwright-community",
        "github.com/tebeka/selenium",
    ]),
    (Traits::CALLS_SERVER, &[
        "net/http", "google.golang.org/grpc", "github.com/go-resty", "github.com/gavv/httpexpect",
    ]),
    (Traits::BINDS_LANGUAGE, &["syscall/js"]),
];

#[rustfmt::skip]
static TYPING: Typing = Typing {
    members: &[("selector_expression", "operand", "field"), ("qualified_type", "package", "name")],
    wrappers: &[
        ("call_expression", "function"), ("composite_literal", "type"), ("unary_expression", "operand"),
        ("type_assertion_expression", "type"), ("parenthesized_expression", ""), ("expression_list", ""),
        ("pointer_type", ""), ("generic_type", "type"), ("parameter_list", ""), ("parameter_declaration", "type"),
    ],
    holders: &[],
    bindings: &[
        ("parameter_declaration", "name", "type", ""), ("field_declaration", "name", "type", ""),
        ("var_spec", "name", "type", "value"), ("short_var_declaration", "left", "", "right"),
    ],
    field_modifiers: &[],
    results: &[("function_declaration", "result"), ("method_declaration", "result"), ("method_elem", "result")],
};

static SYNTAX: Syntax = Syntax {
    comments: &["comment"],
    identifiers: &["identifier", "type_identifier", "package_identifier"],
    members: &[("selector_expression", "operand", "field"), ("qualified_type", "package", "name")],
    calls: &[("call_expression", "function")],
    strings: &["interpreted_string_literal", "raw_string_literal"],
    verbatim: &["interpreted_string_literal", "raw_string_literal"],
    functions: &["function_declaration", "method_declaration", "func_literal"],
    layout: &["parenthesized_expression", "\n", "\0"],
    sees_members: false,
    names_code_in_strings: false,
    libraries: LIBRARIES,
    typing: Some(&TYPING),
};

static GRAMMAR: Grammar = Grammar::new("go", || tree_sitter_go::LANGUAGE.into(), &SYNTAX, NodeVisitor(extract::enter))
    .repaired_by(with_plain_new);

/// Renames `new(expression)`, which Go 1.26 allows but the grammar does not, so that it parses as an ordinary call.
fn with_plain_new(text: &str) -> String {
    let mut parts = text.split("new(");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let is_type = ["[", "map[", "chan ", "<-chan", "func(", "struct{", "struct {", "interface{"];
        text + if is_type.iter().any(|start| part.starts_with(start)) { "new(" } else { "neW(" } + part
    })
}

pub struct Go;

impl Language for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar> {
        (path.extension() == "go" && !path.folder_names().any(|name| ["vendor", "testdata"].contains(&name)))
            .then_some(&GRAMMAR)
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::Go)
    }

    fn layout(&self, sources: &Sources) -> Box<dyn Layout> {
        Box::new(layout::GoLayout::new(sources))
    }

    fn web(&self) -> Option<&'static dyn WebStack> {
        Some(&frameworks::Frameworks)
    }

    fn has_structural_interfaces(&self) -> bool {
        true
    }

    fn settings_error(&self, _: &Snapshot, _: &RepoPath) -> Option<usize> {
        None
    }

    fn mutation_operators(&self) -> Option<&'static Operators> {
        Some(&mutation::OPERATORS)
    }

    fn model_reader(&self) -> Option<ModelReader> {
        None
    }

    fn build_graph(&self, sources: &Sources, layout: &dyn Layout) -> Option<BuildGraph> {
        Some(builds::read(sources, layout))
    }

    fn lock_files(&self) -> Option<&'static LockFiles> {
        Some(&locks::FILES)
    }

    fn templates(&self) -> Option<&'static TemplateEngine> {
        None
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
