//! Support for Java, with JUnit and TestNG.

mod builds;
mod conventions;
mod dialect;
mod extract;
pub mod frameworks;
mod layout;
mod mutation;

use std::sync::LazyLock;

use regex::Regex;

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
use crate::engine::syntax::grammar::{Syntax, blanked};
use crate::engine::syntax::layout::{Layout, Sources};
use crate::engine::syntax::libraries::Libraries;
use crate::engine::syntax::suites::Dialect;

#[rustfmt::skip]
const LIBRARIES: &Libraries = &[
    (Traits::RUNS_PROGRAM, &["org.openqa.selenium", "com.microsoft.playwright", "com.codeborne.selenide"]),
    (Traits::CALLS_SERVER, &[
        "java.net.http", "java.net.HttpURLConnection", "io.restassured", "okhttp3", "org.apache.http", "org.apache.hc",
    ]),
    (Traits::BINDS_STEPS, &["io.cucumber", "cucumber.api", "org.jbehave"]),
];

#[rustfmt::skip]
static TYPING: Typing = Typing {
    members: &[
        ("field_access", "object", "field"), ("method_invocation", "object", "name"), ("method_reference", "", ""),
    ],
    wrappers: &[
        ("object_creation_expression", "type"), ("cast_expression", "type"), ("parenthesized_expression", ""),
        ("generic_type", ""),
    ],
    holders: &[],
    bindings: &[
        ("formal_parameter", "name", "type", ""), ("enhanced_for_statement", "name", "type", ""),
        ("field_declaration", "declarator", "type", "value"), ("resource", "name", "type", "value"),
        ("local_variable_declaration", "declarator", "type", "value"),
    ],
    field_modifiers: &[],
    results: &[("method_declaration", "type")],
};

static SYNTAX: Syntax = Syntax {
    comments: &["line_comment", "block_comment"],
    identifiers: &["identifier", "type_identifier"],
    members: &[
        ("field_access", "object", "field"),
        ("method_invocation", "object", "name"),
        ("scoped_identifier", "scope", "name"),
    ],
    calls: &[("method_invocation", "name"), ("object_creation_expression", "type")],
    strings: &["string_literal"],
    verbatim: &["string_literal"],
    // Loading a Java file runs nothing, so a whole class is treated like a function body.
    functions: &["class_declaration", "interface_declaration", "enum_declaration", "record_declaration"],
    layout: &["parenthesized_expression"],
    sees_members: true,
    names_code_in_strings: false,
    libraries: LIBRARIES,
    typing: Some(&TYPING),
};

static GRAMMAR: Grammar =
    Grammar::new("java", || tree_sitter_java::LANGUAGE.into(), &SYNTAX, NodeVisitor(extract::enter))
        .repaired_by(with_plain_varargs);

/// Blanks out the annotations before `...`, which the grammar cannot parse.
fn with_plain_varargs(text: &str) -> String {
    static ANNOTATED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"((?:@\w+(?:\.\w+)*(?:\([^()]*\))?\s*)+)\.\.\.").expect("a valid pattern"));
    blanked(text, &ANNOTATED)
}

static JVM_LANGUAGES: SiblingLanguages = SiblingLanguages {
    extensions: &["kt", "scala", "groovy"],
    build_files: &["pom.xml", "settings.gradle", "settings.gradle.kts", "build.sbt"],
    is_production: |path| {
        path.as_str().contains("src/main/")
            && !path.folder_names().any(|name| ["buildSrc", "build-logic", "examples", "samples"].contains(&name))
    },
    is_test_data: |path| path.folder_names().any(|name| name == "resources"),
};

pub struct Java;

impl Language for Java {
    fn name(&self) -> &'static str {
        "java"
    }

    fn grammar(&self, path: &RepoPath) -> Option<&'static Grammar> {
        (path.extension() == "java").then_some(&GRAMMAR)
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::Java)
    }

    fn layout(&self, sources: &Sources) -> Box<dyn Layout> {
        Box::new(layout::JavaLayout::new(sources))
    }

    fn web(&self) -> Option<&'static dyn WebStack> {
        Some(&frameworks::Frameworks)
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

    fn build_graph(&self, sources: &Sources, _: &dyn Layout) -> Option<BuildGraph> {
        builds::read(sources)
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
        Some(&JVM_LANGUAGES)
    }

    fn unread_route_files(&self) -> &'static [UnsupportedRouteFiles] {
        &[UnsupportedRouteFiles {
            is_candidate: |path| {
                JVM_LANGUAGES.extensions.contains(&path.extension()) && (JVM_LANGUAGES.is_production)(path)
            },
            frameworks: &[
                "org.springframework.web",
                "io.ktor.server",
                "io.micronaut.http",
                "io.javalin",
                "jakarta.ws.rs",
                "javax.ws.rs",
                "org.http4k",
                "org.http4s",
                "play.api.mvc",
            ],
        }]
    }
}
