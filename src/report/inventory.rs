//! The endpoints and the tests of one commit.

use serde::Serialize;

use super::document::{Document, Item, Text, code, plural};
use super::json::TestRow;
use crate::engine::index::Index;
use crate::engine::model::Gap;

#[derive(Serialize)]
struct Endpoints<'a> {
    endpoints: Vec<EndpointRow<'a>>,
}

#[derive(Serialize)]
struct EndpointRow<'a> {
    method: &'a str,
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    app: Option<&'a str>,
    file: &'a str,
    line: u32,
}

#[derive(Serialize)]
struct Tests<'a> {
    tests: Vec<TestRow<'a>>,
}

/// A partly parsed production file may hide endpoints, unless it is a static asset for browsers.
pub fn endpoint_gaps(index: &Index) -> Vec<Gap> {
    let is_asset = |file| {
        let path = index.path(file);
        path.extension() == "js" && path.folder_names().any(|name| ["static", "public", "assets"].contains(&name))
    };
    let production = index.sources().filter(|&file| !index.is_test_code(file) && !is_asset(file));
    index.routes().gaps.iter().cloned().chain(production.filter_map(|file| index.gap_of(file))).collect()
}

pub fn endpoints_json(index: &Index) -> impl Serialize {
    let rows = index.routes().endpoints.iter().map(|endpoint| EndpointRow {
        method: &endpoint.method,
        path: &endpoint.path,
        app: endpoint.app.as_deref(),
        file: endpoint.site.file.as_str(),
        line: endpoint.site.line,
    });
    Endpoints { endpoints: rows.collect() }
}

pub fn endpoints_document(index: &Index) -> Document {
    let (endpoints, mut document) = (&index.routes().endpoints, Document::new());
    document.paragraph(plural(endpoints.len(), "endpoint"));
    for of_app in endpoints.chunk_by(|a, b| a.app == b.app) {
        if let Some(app) = &of_app[0].app {
            document.heading(code(app));
        }
        let rows = of_app.iter().map(|endpoint| [code(&endpoint.method), code(&endpoint.path), code(&endpoint.site)]);
        document.table(["Method", "Path", "Registered at"], rows);
    }
    document.gaps(&endpoint_gaps(index));
    document
}

/// A test file or a manifest that was not fully read may hide tests.
pub fn test_gaps(index: &Index) -> Vec<Gap> {
    let collected = index.sources().filter(|&file| index.layout(file).is_some_and(|layout| layout.collects(file)));
    let mut gaps = index.settings_gaps(index.sources().map(|file| index.path(file)));
    gaps.extend(collected.filter_map(|file| index.gap_of(file)));
    gaps
}

pub fn tests_json(index: &Index) -> impl Serialize {
    Tests { tests: index.tests().iter().map(|test| TestRow::new(&test.id, test.line)).collect() }
}

pub fn tests_document(index: &Index) -> Document {
    let (tests, mut document) = (index.tests(), Document::new());
    let files: Vec<_> = tests.chunk_by(|a, b| a.id.file == b.id.file).collect();
    document.paragraph(format!("{} in {}", plural(tests.len(), "test"), plural(files.len(), "file")));
    document.list(files.into_iter().map(|tests| {
        let names = tests.iter().map(|test| {
            let parts: Vec<&str> = test.id.groups.iter().chain([&test.id.name]).map(String::as_str).collect();
            code(parts.join("::")) + Text::from(if test.skipped { " (skipped)" } else { "" })
        });
        Item::new(code(&tests[0].id.file), Document::of(|body| _ = body.list(names)))
    }));
    document.gaps(&test_gaps(index));
    document
}
