use std::collections::BTreeMap;

use super::ALLOW_BUTTON;
use crate::app::review::{Round, RunId, Subject};
use crate::engine::model::CommitId;
use crate::github::{Annotation, CheckRun, CheckUpdate, GitHubError, Output, RepoApi};
use crate::report::publication::{self, Check, CheckResult, Progress};

/// Returns the address of each check's page.
pub async fn publish(
    api: RepoApi<'_>,
    subject: Subject,
    round: &Round,
) -> Result<BTreeMap<Check, String>, GitHubError> {
    let head = round.target.head;
    let mut standing = runs_of(api, subject, head).await?;
    let mut links = BTreeMap::new();
    for (&check, attempt) in &round.attempts {
        let id = RunId { subject, check, attempt: attempt.id.clone() };
        let run = standing.iter().position(|(known, _)| *known == id).map(|at| standing.remove(at).1);
        let run = bring_up_to_date(api, head, &id, run, &attempt.progress).await?;
        links.extend(run.html_url.map(|url| (check, url)));
    }
    cancel(api, standing).await?;
    Ok(links)
}

/// Ends the subject's open check runs on a commit that is no longer its head.
pub async fn cancel_all(api: RepoApi<'_>, subject: Subject, head: CommitId) -> Result<(), GitHubError> {
    cancel(api, runs_of(api, subject, head).await?).await
}

async fn runs_of(api: RepoApi<'_>, subject: Subject, head: CommitId) -> Result<Vec<(RunId, CheckRun)>, GitHubError> {
    let with_id = |run: CheckRun| Some((run.external_id.as_ref()?.parse::<RunId>().ok()?, run));
    Ok(api.check_runs(head).await?.into_iter().filter_map(with_id).filter(|(id, _)| id.subject == subject).collect())
}

async fn cancel(api: RepoApi<'_>, runs: Vec<(RunId, CheckRun)>) -> Result<(), GitHubError> {
    for (_, run) in runs.iter().filter(|(_, run)| !run.is_completed()) {
        api.update_check_run(run.id, &next_update(&Progress::Done(publication::superseded().into()), 0)).await?;
    }
    Ok(())
}

async fn bring_up_to_date(
    api: RepoApi<'_>,
    head: CommitId,
    id: &RunId,
    mut run: Option<CheckRun>,
    progress: &Progress,
) -> Result<CheckRun, GitHubError> {
    let write = async |run: &Option<CheckRun>, update: &CheckUpdate<'_>| match run {
        Some(run) => api.update_check_run(run.id, update).await,
        None => api.create_check_run(&id.check.name(), head, &id.to_string(), update).await,
    };
    let mut sent = run.as_ref().map_or(0, CheckRun::annotation_count);
    loop {
        let mut update = next_update(progress, sent);
        let is_current = |run: &mut CheckRun| match progress.result() {
            Some(result) if result.is_amended => {
                run.is_completed() && (run.says(&result.report) || run.says(publication::REFUSED))
            }
            Some(_) => run.is_completed(),
            None => run.is_completed() || run.status == update.status,
        };
        if let Some(current) = run.take_if(is_current) {
            return Ok(current);
        }
        let written = match (write(&run, &update).await, progress.result()) {
            // Whatever GitHub dislikes in a report, the verdict must arrive.
            (Err(error), Some(result)) if error.has_status(422) => {
                tracing::warn!(%error, "concluding without the report");
                update = conclusion(
                    result,
                    Output { title: &result.title, summary: publication::REFUSED, annotations: Vec::new() },
                );
                write(&run, &update).await?
            }
            (written, _) => written?,
        };
        if update.conclusion.is_some() || progress.result().is_none() {
            return Ok(written);
        }
        sent += update.output.annotations.len();
        run = Some(written);
    }
}

/// Annotations are appended a batch at a time, and the conclusion comes with the last.
fn next_update(progress: &Progress, sent: usize) -> CheckUpdate<'_> {
    let (title, summary) = progress.describe();
    let unsent = progress.result().and_then(|result| result.annotations.get(sent..)).unwrap_or_default();
    let annotations = unsent.iter().take(Output::MOST_ANNOTATIONS).map(|note| Annotation {
        path: note.file.as_str(),
        start_line: note.line,
        end_line: note.line,
        annotation_level: note.level.word(),
        title: &note.title,
        message: &note.message,
    });
    let output = Output { title, summary, annotations: annotations.collect() };
    match progress {
        Progress::Done(result) if unsent.len() <= Output::MOST_ANNOTATIONS => conclusion(result, output),
        Progress::Starting | Progress::Queued => {
            CheckUpdate { status: "queued", conclusion: None, output, button: None }
        }
        _ => CheckUpdate { status: "in_progress", conclusion: None, output, button: None },
    }
}

fn conclusion<'a>(result: &CheckResult, output: Output<'a>) -> CheckUpdate<'a> {
    let button = result.awaits_leave.then_some([ALLOW_BUTTON]);
    CheckUpdate { status: "completed", conclusion: Some(result.conclusion.word()), output, button }
}
