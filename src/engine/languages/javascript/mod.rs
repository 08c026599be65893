//! Support for JavaScript and TypeScript, as ES modules or CommonJS, with Jest, Vitest, Mocha and `node --test`.

mod aliases;
mod auto_imports;
mod conventions;
mod dialect;
mod extract;
pub mod frameworks;
mod layout;
mod locks;
mod models;
mod modules;
mod mutation;
mod packages;
mod repairs;
mod script_tests;
mod specifiers;
mod suites;
mod tsconfig;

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
    (Traits::LOADS_BY_NAME, &[
        "worker_threads", "require-all", "require-directory", "require-dir", "@fastify/autoload", "fastify-autoload",
        "consign",
    ]),
    (Traits::RUNS_PROGRAM, &[
        "child_process", "execa", "cross-spawn", "tinyexec", "shelljs", "zx", "@playwright/test", "playwright",
        "playwright-core", "puppeteer", "puppeteer-core", "selenium-webdriver", "webdriverio", "@wdio/globals",
        "testcafe", "@nuxt/test-utils",
    ]),
    (Traits::CALLS_SERVER, &[
        "axios", "got", "ky", "node-fetch", "undici", "superagent", "supertest", "pactum", "http", "https", "ws",
    ]),
    (Traits::BINDS_STEPS, &[
        "@cucumber/cucumber", "cucumber", "playwright-bdd", "@badeball/cypress-cucumber-preprocessor",
    ]),
];

#[rustfmt::skip]
static TYPING: Typing = Typing {
    members: &[("member_expression", "object", "property"), ("nested_type_identifier", "module", "name")],
    wrappers: &[
        ("call_expression", "function"), ("new_expression", "constructor"), ("await_expression", ""),
        ("parenthesized_expression", ""), ("non_null_expression", ""), ("as_expression", ""), ("type_annotation", ""),
        ("generic_type", "name"), ("union_type", ""),
    ],
    holders: &["Promise", "Readonly", "Partial", "Pick", "Omit"],
    bindings: &[
        ("required_parameter", "pattern", "type", "value"), ("optional_parameter", "pattern", "type", "value"),
        ("variable_declarator", "name", "type", "value"), ("public_field_definition", "name", "type", "value"),
        ("field_definition", "property", "", "value"), ("property_signature", "name", "type", ""),
        ("assignment_expression", "left", "", "right"),
    ],
    field_modifiers: &["accessibility_modifier", "readonly"],
    results: &[
        ("function_declaration", "return_type"), ("method_definition", "return_type"),
        ("arrow_function", "return_type"),
    ],
};

static SYNTAX: Syntax = Syntax {
    comments: &["comment", "html_comment", "hash_bang_line"],
    identifiers: &["identifier", "type_identifier", "shorthand_property_identifier"],
    members: &[("member_expression", "object", "property"), ("nested_type_identifier", "module", "name")],
    calls: &[("call_expression", "function"), ("new_expression", "constructor")],
    strings: &["string", "template_string"],
    verbatim: &["string_fragment"],
    functions: &[
        "function_declaration",
        "generator_function_declaration",
        "function_expression",
        "generator_function",
        "arrow_function",
        "method_definition",
    ],
    layout: &["parenthesized_expression", "expression_statement", "formal_parameters", "required_parameter", "\"", "'"],
    sees_members: false,
    names_code_in_strings: false,
    libraries: LIBRARIES,
    typing: Some(&TYPING),
};

static JAVASCRIPT: Grammar =
    Grammar::new("javascript", || tree_sitter_javascript::LANGUAGE.into(), &SYNTAX, NodeVisitor(extract::enter))
        .repaired_by(repairs::for_javascript);
static TYPESCRIPT: Grammar = Grammar::new(
    "typescript",
    || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    &SYNTAX,
    NodeVisitor(extract::enter),
)
.repaired_by(repairs::for_typescript);
static TSX: Grammar =
    Grammar::new("tsx", || tree_sitter_typescript::LANGUAGE_TSX.into(), &SYNTAX, NodeVisitor(extract::enter))
        .repaired_by(repairs::for_typescript);

pub struct JavaScript;

impl Language for JavaScript {
    fn name(&self) -> &'static str {
        "javascript"
    }

    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar> {
        let grammar = match path.extension() {
            "js" | "jsx" | "mjs" | "cjs" => &JAVASCRIPT,
            "ts" | "mts" | "cts" => &TYPESCRIPT,
            "tsx" => &TSX,
            _ => return None,
        };
        (!is_third_party(path)).then_some(grammar)
    }

    fn runs_top_down(&self) -> bool {
        true
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::JavaScript)
    }

    fn layout(&self, sources: &Sources) -> Box<dyn Layout> {
        Box::new(layout::NodeLayout::new(sources))
    }

    fn settings_error(&self, snapshot: &Snapshot, path: &RepoPath) -> Option<usize> {
        match path.file_name() {
            "package.json" => super::settings::json_error(&snapshot.text(path.as_str())?),
            "tsconfig.json" | "jsconfig.json" => {
                let mut text = snapshot.text(path.as_str())?;
                if json_strip_comments::strip(&mut text).is_err() {
                    return Some(1);
                }
                // TypeScript accepts an empty file.
                super::settings::json_error(&text).filter(|_| !text.trim().is_empty())
            }
            _ => None,
        }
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

    fn build_graph(&self, _: &Sources, _: &dyn Layout) -> Option<BuildGraph> {
        None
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

    fn unparsed_sibling_languages(&self) -> Option<&'static SiblingLanguages> {
        None
    }

    fn unread_route_files(&self) -> &'static [UnsupportedRouteFiles] {
        // These frameworks take their routes from the paths of files, which need not import anything.
        &[UnsupportedRouteFiles {
            is_candidate: |path| {
                path.file_name() == "package.json" && !path.folder_names().any(|name| name == "node_modules")
            },
            frameworks: &[
                "\"nuxt\":",
                "\"nitropack\":",
                "\"@sveltejs/kit\":",
                "\"@remix-run/dev\":",
                "\"@react-router/dev\":",
                "\"@strapi/strapi\":",
                "\"@medusajs/medusa\":",
                "\"sails\":",
            ],
        }]
    }
}

/// Whether a file is third-party code: an installed package, or a vendored library that is served to browsers.
fn is_third_party(path: &RepoPath) -> bool {
    let mut served = path.folder_names().skip_while(|name| !["static", "public", "assets"].contains(name));
    path.folder_names().any(|name| name == "node_modules") || served.any(|name| name == "vendor")
}
