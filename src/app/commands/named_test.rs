//! Finds the test of the default branch that a command names.

use serde::{Deserialize, Serialize};

use super::accept::{choice, matching};
use super::{Invocation, say};
use crate::app::analysis::{Analysis, Task};
use crate::app::local::LocalCopy;
use crate::app::run::JobError;
use crate::engine::index::protective_label;
use crate::engine::model::{CommitId, TestId};
use crate::report::document::{Document, code};
use crate::workflow::WorkflowError;

#[derive(Serialize, Deserialize)]
pub struct NamedTest {
    pub id: TestId,
    /// The label that protects it, if any.
    pub label: Option<String>,
}

/// Finds the test that `name` refers to. If it matches no test or several, the inner `Err` holds the reply to post.
pub(super) async fn find(call: &Invocation<'_>, name: &str) -> Result<Result<NamedTest, Document>, JobError> {
    let repo = &call.origin.repo;
    let copy = LocalCopy::open(call.run, repo).await?;
    let mut found = match copy.default_tip().await? {
        Some(tip) => copy.analyze(FindTestTask { tip, name: name.to_owned() }).await?,
        None => Vec::new(),
    };
    if found.len() > 1 {
        let ids: Vec<TestId> = found.into_iter().map(|test| test.id).collect();
        return Ok(Err(choice(code(name) + " could be any of these. Give the whole id:", &ids)));
    }
    let unknown =
        || say(code(&repo.default_branch) + " has no test called " + code(name) + ". Give its name or its id.");
    Ok(found.pop().ok_or_else(unknown))
}

#[derive(Serialize, Deserialize)]
pub struct FindTestTask {
    tip: CommitId,
    name: String,
}

impl Task for FindTestTask {
    const KIND: &'static str = "find-test";
    type Output = Vec<NamedTest>;

    fn run(self, Analysis { context, settings, .. }: &Analysis) -> Result<Self::Output, WorkflowError> {
        let snapshot = context.repository.snapshot(self.tip)?;
        let (settings, _) = settings.load(&snapshot)?;
        let index = context.indexer().index(&snapshot)?;
        let found = matching(index.tests().iter().map(|test| &test.id), &self.name);
        let named = |id| NamedTest { label: protective_label(&index, &id, &settings.curator.protect), id };
        Ok(found.into_iter().map(named).collect())
    }
}
