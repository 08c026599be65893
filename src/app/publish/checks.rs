//! The check runs of one commit. Each subject writes only its own runs.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ALLOW_BUTTON;
use crate::app::review::{ReviewSubject, Round, RunId, decisive, is_more_severe};
use crate::engine::model::CommitId;
use crate::github::{Annotation, CheckRun, CheckUpdate, GitHubError, Output, RepoApi};
use crate::report::publication::{self, Check, CheckResult, Conclusion, Progress};

/// How long to postpone publishing when many writes are waiting. Each new attempt costs two API reads, which are also
/// rate-limited.
const POSTPONEMENT: Duration = Duration::from_secs(10);

/// Sprag's check runs on a commit, as GitHub had them when they were read.
pub struct CommitChecks<'a> {
    api: RepoApi<'a>,
    head: CommitId,
    /// The oldest first.
    runs: Vec<(RunId, CheckRun)>,
}

/// What the summary comment needs to know about the published checks.
#[derive(Default)]
pub struct Published {
    /// The address of each check's page.
    pub links: BTreeMap<Check, String>,
    /// The checks that are blocked by another subject with the same head.
    pub outranked: Vec<(Check, ReviewSubject)>,
    /// Set if at most the scan was written, because many writes are waiting. The rest is due after this time.
    pub postponed_for: Option<Duration>,
}

impl<'a> CommitChecks<'a> {
    pub async fn read(api: RepoApi<'a>, head: CommitId) -> Result<Self, GitHubError> {
        let with_id = |run: CheckRun| Some((run.external_id.as_ref()?.parse::<RunId>().ok()?, run));
        let mut runs: Vec<_> = api.check_runs(head).await?.into_iter().filter_map(with_id).collect();
        runs.sort_by_key(|(_, run)| run.id);
        Ok(Self { api, head, runs })
    }

    pub fn subjects(&self) -> impl Iterator<Item = ReviewSubject> {
        self.runs.iter().map(|(id, _)| id.subject)
    }

    /// The checks for which GitHub shows a later attempt than the stored review has, as after a restore from a backup.
    pub fn ahead_of(&self, subject: ReviewSubject, round: &Round) -> Vec<Check> {
        let is_overtaken = |id: &RunId| {
            let latest = self.runs.iter().rfind(|(other, _)| other.subject == subject && other.check == id.check);
            self.run(id).is_some() && latest.is_some_and(|(latest, _)| latest != id)
        };
        attempts(subject, round).map(|(id, _)| id).filter(is_overtaken).map(|id| id.check).collect()
    }

    /// Whether GitHub shows a verdict for an attempt that the stored review has as unfinished or cancelled. This
    /// happens only after a restore from a backup.
    pub fn has_verdict_lost_by(&self, subject: ReviewSubject, round: &Round) -> bool {
        let is_stopped = |conclusion: Option<&str>| conclusion.is_none_or(|word| word == Conclusion::Cancelled.word());
        attempts(subject, round).any(|(id, progress)| {
            is_stopped(conclusion_of(progress))
                && self.run(&id).is_some_and(|run| !is_stopped(run.conclusion.as_deref()))
        })
    }

    /// The subjects among the `open` rounds whose result should be the visible one, but is not.
    pub fn hidden_subjects(&self, open: &[(ReviewSubject, Round)]) -> Vec<ReviewSubject> {
        let decisive = Check::ALL.into_iter().filter_map(|check| self.decisive(open, check));
        decisive.filter(|(id, _)| !self.counts(id)).map(|(id, _)| id.subject).collect()
    }

    /// Writes the checks for which `subject` has the deciding result. `open` holds all rounds that are open on this
    /// commit.
    pub async fn publish(
        &self,
        subject: ReviewSubject,
        round: &Round,
        open: &[(ReviewSubject, Round)],
    ) -> Result<Published, GitHubError> {
        let mut published = Published::default();
        let mut writes = Vec::new();
        for (id, progress) in attempts(subject, round) {
            let run = self.run(&id);
            let fitting = run.filter(|run| can_show(run, progress));
            match self.decisive(open, id.check) {
                Some((other, theirs)) if other != id => {
                    let page = fitting.filter(|run| run.is_completed()).and_then(|run| run.html_url.clone());
                    published.links.extend(page.map(|page| (id.check, page)));
                    let blocks = |result: &CheckResult| {
                        matches!(result.conclusion, Conclusion::Failure | Conclusion::ActionRequired)
                    };
                    if theirs.result().is_some_and(blocks) && is_more_severe(theirs, progress) {
                        published.outranked.push((id.check, other.subject));
                    }
                }
                Some(_) => writes.push((fitting.filter(|_| self.counts(&id)), id, progress)),
                // No round is open on this commit, so existing verdicts are left in place.
                None if run.is_none() || fitting.is_some() => writes.push((fitting, id, progress)),
                None => {}
            }
        }
        // Cancel this subject's runs where another subject's result takes precedence. Such a run may briefly be the
        // newest one, so it must not end with a passing conclusion.
        let kept: Vec<u64> = writes.iter().filter_map(|(run, ..)| run.map(|run| run.id)).collect();
        self.cancel(subject, &kept).await?;
        // Do not create a check run that would only say "queued", unless the analysis is slow or the run must replace
        // an earlier run of the same check.
        writes.retain(|(_, id, progress)| {
            **progress != Progress::Starting || round.shows_waiting_checks || self.newest(id.check).is_some()
        });
        writes.sort_by_key(|(_, id, _)| id.check != Check::Scan);
        for (run, id, progress) in writes {
            let is_first_write = self.runs.is_empty() && id.check == Check::Scan && progress.result().is_some();
            // When many pull requests arrive at once, publish the scan of each before any of their other checks.
            if is_first_write && !self.api.write_delay().is_zero() {
                self.api.note_urgent_write();
                let update = next_update(progress, 0);
                match self.api.create_check_run(&id.check.name(), self.head, &id.to_string(), &update).await {
                    // GitHub rejected the report. Fall back to the normal path, which can publish the verdict without
                    // it.
                    Err(error) if error.has_status(422) => _ = self.bring_up_to_date(&id, None, progress).await?,
                    created => _ = created?,
                }
                published.postponed_for = Some(POSTPONEMENT);
                break;
            } else if self.api.has_urgent_writes() {
                published.postponed_for = Some(POSTPONEMENT);
                break;
            }
            let run = self.bring_up_to_date(&id, run.cloned(), progress).await?;
            published.links.extend(run.html_url.map(|page| (id.check, page)));
        }
        Ok(published)
    }

    /// Ends the subject's open runs, except those whose ids are in `kept`.
    pub async fn cancel(&self, subject: ReviewSubject, kept: &[u64]) -> Result<(), GitHubError> {
        let superseded = Progress::Done(publication::superseded().into());
        for (id, run) in &self.runs {
            if id.subject == subject && !run.is_completed() && !kept.contains(&run.id) {
                self.api.update_check_run(run, &next_update(&superseded, 0)).await?;
            }
        }
        Ok(())
    }

    fn decisive<'r>(&self, open: &'r [(ReviewSubject, Round)], check: Check) -> Option<(RunId, &'r Progress)> {
        decisive(open, check, self.newest(check).map(|(id, _)| id))
    }

    fn run(&self, id: &RunId) -> Option<&CheckRun> {
        self.runs.iter().rfind(|(known, _)| known == id).map(|(_, run)| run)
    }

    fn newest(&self, check: Check) -> Option<&(RunId, CheckRun)> {
        self.runs.iter().rfind(|(id, _)| id.check == check)
    }

    /// Whether this attempt's run is the one that GitHub uses for the check's status. GitHub's documentation says that
    /// it uses the run that was completed last, while users report that it uses the one created last, so this requires
    /// both.
    fn counts(&self, id: &RunId) -> bool {
        let Some((_, run)) = self.newest(id.check).filter(|(newest, _)| newest == id) else { return false };
        let mut others = self.runs.iter().filter(|(other, _)| other.check == id.check);
        run.completed_at.is_none() || others.all(|(_, other)| other.completed_at <= run.completed_at)
    }

    async fn bring_up_to_date(
        &self,
        id: &RunId,
        mut run: Option<CheckRun>,
        progress: &Progress,
    ) -> Result<CheckRun, GitHubError> {
        if let Some(current) = run.take_if(|run| is_current(run, progress)) {
            return Ok(current);
        }
        let write = async |run: &Option<CheckRun>, update: &CheckUpdate<'_>| match run {
            Some(run) => self.api.update_check_run(run, update).await,
            None => self.api.create_check_run(&id.check.name(), self.head, &id.to_string(), update).await,
        };
        let mut sent = run.as_ref().map_or(0, CheckRun::annotation_count);
        loop {
            let mut update = next_update(progress, sent);
            let written = match (write(&run, &update).await, progress.result()) {
                // If GitHub rejects the report, publish the verdict without it.
                (Err(error), Some(result)) if error.has_status(422) && !error.may_be_lag() => {
                    tracing::warn!(%error, "concluding without the report");
                    update = conclusion(
                        result,
                        Output { title: &result.title, summary: publication::REFUSED, annotations: Vec::new() },
                    );
                    write(&run, &update).await?
                }
                (written, _) => written?,
            };
            // A run that is created with its conclusion needs one more write to link to its own page, whose URL is
            // known only after creation.
            let is_last = update.conclusion.is_some() && (run.is_some() || written.links_to_itself());
            if is_last || progress.result().is_none() {
                return Ok(written);
            }
            sent += update.output.annotations.len();
            run = Some(written);
        }
    }
}

fn attempts(subject: ReviewSubject, round: &Round) -> impl Iterator<Item = (RunId, &Progress)> {
    let attempts = round.attempts.iter();
    attempts.map(move |(&check, attempt)| (RunId { subject, check, attempt: attempt.id.clone() }, &attempt.progress))
}

fn conclusion_of(progress: &Progress) -> Option<&'static str> {
    progress.result().map(|result| result.conclusion.word())
}

/// A completed run is never reopened, and its conclusion changes only if the result was amended.
fn can_show(run: &CheckRun, progress: &Progress) -> bool {
    let is_amended = progress.result().is_some_and(|result| result.is_amended);
    let was_cancelled = run.conclusion.as_deref() == Some(Conclusion::Cancelled.word());
    !run.is_completed() || run.conclusion.as_deref() == conclusion_of(progress) || is_amended && !was_cancelled
}

fn is_current(run: &CheckRun, progress: &Progress) -> bool {
    let Some(result) = progress.result() else { return run.says(progress.describe().1) };
    let has_text = !result.is_amended || run.says(&result.report) || run.says(publication::REFUSED);
    run.conclusion.as_deref() == conclusion_of(progress) && has_text && run.links_to_itself()
}

/// Annotations are appended in batches, and the conclusion is sent with the last batch.
fn next_update(progress: &Progress, sent: usize) -> CheckUpdate<'_> {
    let (title, summary) = progress.describe();
    let unsent = progress.result().and_then(|result| result.annotations.get(sent..)).unwrap_or_default();
    let annotations = unsent.iter().take(Output::MAX_ANNOTATIONS).map(|note| Annotation {
        path: note.file.as_str(),
        start_line: note.line,
        end_line: note.end_line.unwrap_or(note.line),
        annotation_level: note.level.word(),
        title: &note.title,
        message: &note.message,
    });
    let output = Output { title, summary, annotations: annotations.collect() };
    match progress {
        Progress::Done(result) if unsent.len() <= Output::MAX_ANNOTATIONS => conclusion(result, output),
        Progress::Starting | Progress::Queued => {
            CheckUpdate { status: "queued", conclusion: None, output, button: None }
        }
        _ => CheckUpdate { status: "in_progress", conclusion: None, output, button: None },
    }
}

fn conclusion<'a>(result: &CheckResult, output: Output<'a>) -> CheckUpdate<'a> {
    let button = result.awaits_approval.then_some([ALLOW_BUTTON]);
    CheckUpdate { status: "completed", conclusion: Some(result.conclusion.word()), output, button }
}
