//! What all JSON documents share. These types are a public interface, so they are separate from the engine's.

use serde::Serialize;

use crate::engine::model::{Gap, TestId};

pub const SCHEMA_VERSION: u32 = 1;

/// The envelope of every document.
#[derive(Serialize)]
pub struct Versioned<'a, T> {
    schema_version: u32,
    #[serde(flatten)]
    body: T,
    gaps: Vec<GapRow<'a>>,
}

#[derive(Serialize)]
struct GapRow<'a> {
    kind: &'a str,
    message: &'a str,
}

impl<'a, T> Versioned<'a, T> {
    pub fn new(body: T, gaps: impl IntoIterator<Item = &'a Gap>) -> Self {
        let gaps = gaps.into_iter().map(|gap| GapRow { kind: gap.kind.name(), message: &gap.message }).collect();
        Self { schema_version: SCHEMA_VERSION, body, gaps }
    }
}

/// A test. Use `#[serde(flatten)]` to embed it in a row with more fields.
#[derive(Serialize)]
pub struct TestRow<'a> {
    #[serde(serialize_with = "as_text")]
    id: &'a TestId,
    file: &'a str,
    name: &'a str,
    line: u32,
}

impl<'a> TestRow<'a> {
    pub fn new(id: &'a TestId, line: u32) -> Self {
        Self { id, file: id.file.as_str(), name: &id.name, line }
    }
}

/// A test, and why it is listed.
#[derive(Serialize)]
pub struct ReasonedRow<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    reason: &'a str,
}

impl<'a> ReasonedRow<'a> {
    pub fn new(id: &'a TestId, line: u32, reason: &'a str) -> Self {
        Self { test: TestRow::new(id, line), reason }
    }
}

fn as_text<S: serde::Serializer>(id: &TestId, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(id)
}
