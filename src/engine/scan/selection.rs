//! The tests to run. Whatever is unsure widens it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Settings;
use crate::engine::index::{FileImpact, Impact, Reason, SymbolId, Test, UnknownUsers};
use crate::engine::model::TestId;

#[derive(Clone, Debug)]
pub struct Selection {
    /// Why every test is selected, if the change forces that.
    pub widened_by: Option<String>,
    pub tests: Vec<SelectedTest>,
    /// How many tests the head has.
    pub total: usize,
}

#[derive(Clone, Debug)]
pub struct SelectedTest {
    pub id: TestId,
    pub line: u32,
    /// Names from the repository stand in backticks.
    pub reason: Arc<str>,
}

pub(super) fn select(impact: &Impact, settings: &Settings) -> Selection {
    let widened_by = impact.files().iter().find_map(|file| why_unknown(file, settings));
    let everything: Option<Arc<str>> = widened_by.as_deref().map(Arc::from);
    let declared: Vec<_> = (settings.depends.iter())
        .filter_map(|(tests, needs)| {
            let file = impact.files().iter().find(|file| !file.is_cosmetic() && needs.matches(file.path()))?;
            Some((tests.globs(), Arc::<str>::from(format!("the settings say that it depends on `{}`", file.path()))))
        })
        .collect();
    let mut reaching = impact.tests_reaching(impact.files()).into_iter().peekable();
    let mut wording = Wording { impact, known: FxHashMap::default() };
    let selected = |test: &Test| {
        let reached = reaching.next_if(|(next, _)| std::ptr::eq(*next, test)).map(|(_, reason)| wording.of(reason));
        let by_settings =
            || declared.iter().find(|(tests, _)| tests.matches(&test.id.file)).map(|(_, reason)| reason.clone());
        let reason = reached.or_else(by_settings).or_else(|| everything.clone())?;
        Some(SelectedTest { id: test.id.clone(), line: test.line, reason })
    };
    let tests = impact.head().tests();
    Selection { tests: tests.iter().filter_map(selected).collect(), total: tests.len(), widened_by }
}

fn why_unknown(file: &FileImpact, settings: &Settings) -> Option<String> {
    let cause = file.unknown_users?;
    let is_declared = matches!(cause, UnknownUsers::Data | UnknownUsers::NotImported)
        && settings.depends.values().any(|needs| needs.matches(file.path()));
    (!is_declared).then(|| format!("`{}` {cause}", file.path()))
}

/// Thousands of tests may share one reason.
struct Wording<'a> {
    impact: &'a Impact,
    known: FxHashMap<SymbolId, Arc<str>>,
}

impl Wording<'_> {
    fn of(&mut self, reason: Reason) -> Arc<str> {
        let (base, head) = (self.impact.base(), self.impact.head());
        match reason {
            Reason::Edited => "it is new or edited".into(),
            Reason::Reaches(symbol) => {
                let wording = || format!("it can reach `{}` at `{}`", head.name(symbol), head.location(symbol)).into();
                self.known.entry(symbol).or_insert_with(wording).clone()
            }
            Reason::Reached(symbol) => {
                format!("it reached `{}`, which is gone from `{}`", base.name(symbol), base.path(symbol.file)).into()
            }
            Reason::Requests(endpoint) => format!("it requests `{}`", endpoint.endpoint.name()).into(),
        }
    }
}
