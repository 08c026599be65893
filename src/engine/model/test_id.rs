//! The one name by which parsed tests, runner output, coverage and history are joined.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::RepoPath;

/// `file::Class::name[case]`. The file is relative to the repository's root, so packages never collide.
///
/// The parts are stored separately because titles may contain `::` and brackets. The text form is for display, and is
/// never parsed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// The file that the runner collects the test from.
    pub file: RepoPath,
    /// Classes, `describe` titles or inline modules around the test within that file, outermost first.
    pub groups: Vec<String>,
    /// The function's name or the innermost title, without parameters.
    pub name: String,
    /// One case of a parametrised test, or a subtest.
    pub case: Option<String>,
}

impl TestId {
    /// Whether `name` is this id, or a suffix of it that starts after `::` or `/`.
    pub fn is_named(&self, name: &str) -> bool {
        Self::ends_in_parts(&self.to_string(), name)
    }

    /// Like [`Self::is_named`], for an id as text.
    pub fn ends_in_parts(id: &str, name: &str) -> bool {
        id.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with("::") || start.ends_with('/'))
    }

    pub fn new(file: impl Into<RepoPath>, groups: Vec<String>, name: impl Into<String>) -> Self {
        Self { file: file.into(), groups, name: name.into(), case: None }
    }

    pub fn with_case(self, case: impl Into<String>) -> Self {
        Self { case: Some(case.into()), ..self }
    }

    /// Whether this is a non-test step of the test command, such as a check of type definitions.
    pub fn is_step(&self) -> bool {
        self.groups == [super::test_run::STEPS]
    }

    /// The test as it is written in the source: the parent of all its cases.
    pub fn definition(&self) -> Self {
        Self { case: None, ..self.clone() }
    }

    /// Its definition, then each test that may enclose it. `node --test` reports a subtest with its parent as a group.
    pub fn enclosing_definitions(&self) -> impl Iterator<Item = Self> {
        let parent = |at: usize| Self::new(self.file.clone(), self.groups[..at].to_vec(), self.groups[at].clone());
        std::iter::once(self.definition()).chain((0..self.groups.len()).rev().map(parent))
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file.as_str())?;
        for part in self.groups.iter().chain([&self.name]) {
            f.write_str("::")?;
            f.write_str(part)?;
        }
        self.case.as_ref().map_or(Ok(()), |case| write!(f, "[{case}]"))
    }
}
