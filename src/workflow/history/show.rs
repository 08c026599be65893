//! What history says about some tests, or all.

use super::read::{archive, failures_up_to};
use crate::engine::history::{Overview, Place, Shown, Trends};
use crate::engine::index::Index;
use crate::engine::model::TestId;
use crate::engine::wording::HistoryGap;
use crate::workflow::{Context, WorkflowError};

/// What to show.
#[derive(Clone, Copy, Default)]
pub struct View<'a> {
    /// A test's id or name, now or formerly, or a class, file or folder of tests. `None` means all.
    pub wanted: Option<&'a str>,
    /// `None` means the branch that contains the commit.
    pub branch: Option<&'a str>,
    pub has_trends: bool,
}

pub fn show(context: &Context, index: &Index, view: View) -> Result<Overview, WorkflowError> {
    let View { wanted, branch, has_trends } = view;
    let is_wanted = |id: &TestId| wanted.is_none_or(|wanted| is_meant(id, wanted));
    let commit = index.snapshot().commit();
    let branch = branch.map(str::to_owned).or_else(|| context.repository.branch_holding(commit)).unwrap_or_default();
    let mut overview = Overview { branch, ..Overview::default() };
    match archive(context, index)? {
        Some(archive) => {
            let mut subjects = archive.subjects(index);
            subjects.retain(|subject| is_wanted(subject.id) || subject.former_ids.iter().any(|id| is_wanted(id)));
            let broken = failures_up_to(context, commit, || Ok(index))?;
            let trends = if has_trends { archive.trends(&subjects, &overview.branch) } else { Trends::default() };
            (overview.days, overview.periods) = (trends.days, trends.periods);
            let mut trends = trends.tests.into_iter();
            for (subject, record) in subjects.iter().zip(archive.records(&subjects)) {
                let place = match index.test(subject.id) {
                    Some(test) => Place::Line(test.line),
                    None if subject.is_joined => Place::Removed,
                    None => Place::Unjoined,
                };
                let former_ids = subject.former_ids.iter().copied().cloned().collect();
                let is_broken = broken.binary_search(subject.id).is_ok();
                let trend = trends.next().unwrap_or_default();
                let shown = Shown { id: subject.id.clone(), place, former_ids, record, is_broken, trend };
                // Skip tests that have no results. The names of a fork's tests are stored even though their results do
                // not count.
                overview.tests.extend(Some(shown).filter(|shown| !shown.record.is_empty()));
            }
            (overview.period, overview.runs) = (archive.period(), archive.runs());
        }
        None => {
            overview.gaps.push(HistoryGap::NoRuns.into());
        }
    }
    if let Some(wanted) = wanted {
        for test in index.tests().iter().filter(|test| is_wanted(&test.id)) {
            if let Err(at) = overview.tests.binary_search_by(|shown| shown.id.cmp(&test.id)) {
                overview.tests.insert(at, Shown::new(test.id.clone(), Place::Line(test.line)));
            }
        }
        if overview.tests.is_empty() {
            return Err(unknown(index, wanted));
        }
    }
    Ok(overview)
}

fn is_meant(id: &TestId, wanted: &str) -> bool {
    let (text, wanted) = (id.to_string(), wanted.trim_start_matches("./"));
    let is_case = wanted.strip_prefix(&text).is_some_and(|rest| rest.starts_with('['));
    let is_within = text.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"));
    let is_end = text.strip_suffix(wanted).is_some_and(|rest| rest.ends_with("::"));
    is_case || is_within || is_end || id.file.is_under(wanted.trim_end_matches('/'))
}

fn unknown(index: &Index, wanted: &str) -> WorkflowError {
    let rated = index.tests().iter().map(|test| {
        let likeness = |text: &str| strsim::sorensen_dice(text, wanted);
        (likeness(&test.id.to_string()).max(likeness(&test.id.name)), &test.id)
    });
    let remedy = match rated.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, id)) if likeness >= 0.6 => format!("Did you mean `{id}`?"),
        _ => "`sprag tests` lists the tests".to_owned(),
    };
    WorkflowError::Refused(format!("`{wanted}` names no test, here or on record. {remedy}"))
}
