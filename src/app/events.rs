//! From a webhook to the job that it asks for. Only the fields that are needed are read.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Result, Value, from_slice};

use super::commands;
use super::jobs::{Backfill, Forget, Job, MergeGroup, Obey, Pushed, Refresh, Release, Rerun, Resume, RunFinished};
use crate::engine::model::CommitId;
use crate::github::{Repo, RepoJson};
use crate::store::NewJob;

type Reader = fn(action: &str, body: &[u8]) -> Result<Option<NewJob>>;

const EVENTS: &[(&str, Reader)] = &[
    ("check_run", check_run),
    ("check_suite", check_suite),
    ("installation", installation),
    ("installation_repositories", installation_repositories),
    ("issue_comment", issue_comment),
    ("merge_group", merge_group),
    ("pull_request", pull_request),
    ("push", push),
    ("release", release),
    ("repository", repository),
    ("workflow_run", workflow_run),
];

pub fn is_known(event: &str) -> bool {
    EVENTS.iter().any(|(name, _)| *name == event)
}

/// `None` for an event or an action that Sprag has nothing to do about, its own doings among them.
pub fn job_for(event: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Any {
        #[serde(default)]
        action: Value,
    }
    if body.trim_ascii_start().first() != Some(&b'{') {
        return Err(serde::de::Error::custom("the body is no JSON object"));
    }
    let Any { action } = from_slice(body)?;
    let reader = EVENTS.iter().find(|(name, _)| *name == event);
    reader.map_or(Ok(None), |(_, read)| read(action.as_str().unwrap_or_default(), body))
}

#[derive(Deserialize)]
struct Id<T> {
    id: T,
}

#[derive(Deserialize)]
struct Account {
    login: String,
    #[serde(rename = "type", default)]
    kind: String,
}

/// Declares the fields of an event about one repository, and reads them together with that repository.
macro_rules! read {
    ($body:expr => $repo:ident, { $($field:ident: $type:ty),* $(,)? }) => {
        #[derive(Deserialize)]
        struct Event {
            installation: Id<i64>,
            repository: RepoJson,
            $($field: $type),*
        }
        let Event { installation, repository, $($field),* } = from_slice($body)?;
        let $repo = installed(repository, installation.id)?;
    };
}

fn installed(repository: RepoJson, installation: i64) -> Result<Repo> {
    repository.installed_as(installation).ok_or_else(|| serde::de::Error::custom("full_name is not OWNER/NAME"))
}

fn pull_request(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Pull {
        number: u64,
        updated_at: Option<jiff::Timestamp>,
    }
    const ACTIONS: [&str; 9] = [
        "opened",
        "reopened",
        "synchronize",
        "edited",
        "ready_for_review",
        "converted_to_draft",
        "labeled",
        "unlabeled",
        "closed",
    ];
    if !ACTIONS.contains(&action) {
        return Ok(None);
    }
    read!(body => repo, { pull_request: Pull, before: Option<CommitId> });
    let Pull { number, updated_at } = pull_request;
    Ok(Some(Refresh { repo, number, former_head: before, updated_at }.queued()))
}

fn issue_comment(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Issue {
        number: u64,
        pull_request: Option<IgnoredAny>,
    }
    #[derive(Deserialize)]
    struct Comment {
        id: u64,
        body: Option<String>,
        user: Option<Account>,
    }
    if action != "created" {
        return Ok(None);
    }
    read!(body => repo, { issue: Issue, comment: Comment });
    let Some(user) = comment.user.filter(|user| user.kind != "Bot") else { return Ok(None) };
    let lines = commands::find(&comment.body.unwrap_or_default());
    let (thread, is_pull) = (issue.number, issue.pull_request.is_some());
    let origin = commands::Origin { repo, thread, is_pull, comment: comment.id, user: user.login };
    Ok((!lines.is_empty()).then(|| Obey { origin, lines }.queued()))
}

#[derive(Deserialize)]
struct Checked {
    head_sha: CommitId,
    external_id: Option<String>,
}

fn check_run(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Button {
        identifier: String,
    }
    if !matches!(action, "rerequested" | "requested_action") {
        return Ok(None);
    }
    read!(body => repo, { check_run: Checked, requested_action: Option<Button>, sender: Account });
    let (head, button) = (check_run.head_sha, requested_action.map(|button| button.identifier));
    let run = check_run.external_id.and_then(|id| id.parse().ok());
    Ok(run.map(|run| Rerun { repo, head, run: Some(run), button, user: sender.login }.queued()))
}

fn check_suite(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    if action != "rerequested" {
        return Ok(None);
    }
    read!(body => repo, { check_suite: Checked, sender: Account });
    Ok(Some(Rerun { repo, head: check_suite.head_sha, run: None, button: None, user: sender.login }.queued()))
}

fn merge_group(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    if !matches!(action, "checks_requested" | "destroyed") {
        return Ok(None);
    }
    read!(body => repo, { merge_group: super::jobs::Group });
    Ok(Some(MergeGroup { repo, group: merge_group, is_destroyed: action == "destroyed" }.queued()))
}

fn push(_: &str, body: &[u8]) -> Result<Option<NewJob>> {
    read!(body => repo, { r#ref: String, before: Option<CommitId>, deleted: Option<bool>, forced: Option<bool> });
    let Some(branch) = r#ref.strip_prefix("refs/heads/").filter(|_| deleted != Some(true)) else { return Ok(None) };
    Ok(Some(Pushed { repo, branch: branch.into(), former_tip: before, is_forced: forced == Some(true) }.queued()))
}

fn release(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Published {
        id: u64,
        tag_name: String,
        prerelease: bool,
    }
    if action != "published" {
        return Ok(None);
    }
    read!(body => repo, { release: Published });
    Ok(Some(Release { repo, id: release.id, tag: release.tag_name, is_prerelease: release.prerelease }.queued()))
}

fn repository(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    if action != "deleted" {
        return Ok(None);
    }
    read!(body => repo, {});
    Ok(Some(Forget { installation: repo.installation, only: Some(vec![repo.id]) }.queued()))
}

fn workflow_run(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Ended {
        id: u64,
        head_sha: CommitId,
        run_attempt: Option<u64>,
    }
    if action != "completed" {
        return Ok(None);
    }
    read!(body => repo, { workflow_run: Ended });
    Ok(Some(
        RunFinished { repo, id: workflow_run.id, head: workflow_run.head_sha, attempt: workflow_run.run_attempt }
            .queued(),
    ))
}

fn backfill(body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Addition {
        installation: Id<i64>,
        #[serde(alias = "repositories_added")]
        repositories: Option<Vec<RepoJson>>,
    }
    let Addition { installation: Id { id: installation }, repositories } = from_slice(body)?;
    let repos = repositories.into_iter().flatten().map(|repository| installed(repository, installation));
    let repos: Vec<Repo> = repos.collect::<Result<_>>()?;
    Ok((!repos.is_empty()).then(|| Backfill { installation, repos }.queued()))
}

#[derive(Deserialize)]
struct InstallationEvent {
    installation: Id<i64>,
    #[serde(default)]
    repositories_removed: Vec<Id<u64>>,
}

fn installation(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    let id = || from_slice::<InstallationEvent>(body).map(|event| event.installation.id);
    match action {
        "created" | "new_permissions_accepted" => backfill(body),
        "deleted" => Ok(Some(Forget { installation: id()?, only: None }.queued())),
        "unsuspend" => Ok(Some(Resume { installation: id()? }.queued())),
        _ => Ok(None),
    }
}

fn installation_repositories(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    if action == "added" {
        return backfill(body);
    } else if action != "removed" {
        return Ok(None);
    }
    let removal: InstallationEvent = from_slice(body)?;
    let only = Some(removal.repositories_removed.iter().map(|removed| removed.id).collect());
    Ok(Some(Forget { installation: removal.installation.id, only }.queued()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn opened(full_name: &str) -> Vec<u8> {
        let repository = json!({"id": 1, "full_name": full_name, "default_branch": "main"});
        let event = json!({"action": "opened", "installation": {"id": 2}, "repository": repository, "pull_request": {"number": 3}});
        event.to_string().into_bytes()
    }

    #[test]
    fn a_name_that_would_change_an_address_is_unreadable() {
        assert_eq!(job_for("pull_request", &opened("acme/shop.js")).unwrap().unwrap().name, "refresh 1/3");
        for name in ["acme", "acme/..", "acme/shop/x", "acme/shop?x", "/shop"] {
            assert!(job_for("pull_request", &opened(name)).is_err(), "{name}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_body_that_broke_off_is_unreadable(event in prop::sample::select(EVENTS), at: prop::sample::Index) {
            let body = opened("acme/shop");
            prop_assert!(job_for(event.0, &body[..at.index(body.len())]).is_err());
        }

        #[test]
        fn an_unknown_action_is_ignored_whatever_comes_with_it(event in prop::sample::select(EVENTS), action in "new_[a-z]{1,8}") {
            prop_assume!(event.0 != "push");
            let body = json!({"action": action, "repository": 1, "installation": null}).to_string();
            prop_assert!(job_for(event.0, body.as_bytes()).unwrap().is_none());
        }
    }
}
