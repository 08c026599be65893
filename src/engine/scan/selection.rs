//! The tests to run. Whatever is unsure widens it.

use std::sync::Arc;

use super::picks::Picks;
use super::{Settings, beyond_reach, narrowing};
use crate::engine::index::{FileImpact, Impact, UnknownUsers};
use crate::engine::model::TestId;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::repo::RepoError;

#[derive(Clone, Debug)]
pub struct Selection {
    /// Why every test is selected, if the change forces that.
    pub widened_by: Option<String>,
    pub tests: Vec<SelectedTest>,
    /// How many tests the head has.
    pub total: usize,
    /// Whether the change may reach tests that are not among these, since Sprag cannot list them.
    pub has_unlisted: bool,
}

impl Selection {
    /// Why every test is selected, if there is any.
    pub fn whole_suite(&self) -> Option<&str> {
        self.widened_by.as_deref().filter(|_| self.has_unlisted || !self.tests.is_empty())
    }
}

#[derive(Clone, Debug)]
pub struct SelectedTest {
    pub id: TestId,
    pub line: u32,
    /// Names from the repository stand in backticks.
    pub reason: Arc<str>,
}

/// What earlier runs know. The selection works without any of it.
#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    /// With the paths and line numbers of the base.
    pub map: Option<&'a CoverageMap>,
    /// The tests that failed in the base branch's last run.
    pub last_failures: &'a [TestId],
}

pub fn select(impact: &Impact, settings: &Settings, evidence: Evidence) -> Result<Selection, RepoError> {
    let mut picks = Picks::new(impact);
    let explained = match evidence.map {
        Some(map) => narrowing::pick(&mut picks, impact, map)?,
        None => {
            picks.add_reaching(impact.files(), |_| true);
            Vec::new()
        }
    };
    beyond_reach::pick_loaders(&mut picks, impact)?;
    beyond_reach::pick_doctests(&mut picks, impact);
    beyond_reach::pick_clients(&mut picks, impact);
    beyond_reach::pick_sharers(&mut picks, impact);
    for (tests, needs) in &settings.depends {
        if let Some(file) = impact.files().iter().find(|file| !file.is_cosmetic() && needs.matches(file.path())) {
            let (reason, tests) = (format!("the settings say that it depends on `{}`", file.path()), tests.globs());
            picks.add_where(&reason, |_, test| tests.matches(&test.id.file));
        }
    }
    picks.add_named("it failed in the last run of the base branch", evidence.last_failures);
    let mut unexplained = impact.files().iter().filter(|file| !explained.contains(&file.path()));
    let unlisted = beyond_reach::unlisted_tests(impact);
    let has_unlisted = unlisted.is_some();
    let widened_by = unexplained.find_map(|file| why_unknown(file, settings)).or(unlisted);
    if let Some(reason) = &widened_by {
        picks.add_where(reason, |_, _| true);
    }
    Ok(Selection { total: picks.total(), tests: picks.into_tests(), widened_by, has_unlisted })
}

fn why_unknown(file: &FileImpact, settings: &Settings) -> Option<String> {
    let cause = file.unknown_users?;
    let is_declared = matches!(cause, UnknownUsers::Data | UnknownUsers::NotImported)
        && settings.depends.values().any(|needs| needs.matches(file.path()));
    (!is_declared).then(|| format!("`{}` {cause}", file.path()))
}
