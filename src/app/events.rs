//! Turns a webhook into a job. Only the fields that are needed are parsed.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Result, Value, from_slice};

use super::commands::{self, RunCommand};
use super::jobs::{
    Backfill, CheckInstallation, CommandComment, Forget, Job, MergeGroup, Pushed, Refresh, Release, Rerun, Resume,
    RunFinished, Suspend,
};
use crate::engine::model::CommitId;
use crate::github::{Repo, RepoJson};
use crate::store::NewJob;

type Reader = fn(action: &str, body: &[u8]) -> Result<Option<NewJob>>;

/// Each handled event, with the actions that may need a job. A push event has no action.
const EVENTS: &[(&str, &[&str], Reader)] = &[
    ("check_run", &["rerequested", "requested_action"], check_run),
    ("check_suite", &["rerequested"], check_suite),
    ("installation", &["created", "new_permissions_accepted", "deleted", "suspend", "unsuspend"], installation),
    ("installation_repositories", &["added", "removed"], installation_repositories),
    ("issue_comment", &["created"], issue_comment),
    ("merge_group", &["checks_requested", "destroyed"], merge_group),
    ("pull_request", PULL_REQUEST_ACTIONS, pull_request),
    ("push", &[""], push),
    ("release", &["published"], release),
    ("repository", &["deleted"], repository),
    ("workflow_run", &["completed"], workflow_run),
];

const PULL_REQUEST_ACTIONS: &[&str] = &[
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

pub enum Reading {
    /// An event or an action that Sprag does not handle.
    Unwanted,
    /// A handled event. It has no job if its body shows that there is nothing to do, as for a comment with no command.
    Wanted(Option<NewJob>),
}

pub fn is_wanted(event: &str, action: &str) -> bool {
    reader(event, action).is_some()
}

fn reader(event: &str, action: &str) -> Option<Reader> {
    EVENTS.iter().find(|(name, actions, _)| *name == event && actions.contains(&action)).map(|(.., read)| *read)
}

pub fn read(event: &str, body: &[u8]) -> Result<Reading> {
    #[derive(Deserialize)]
    struct Any {
        #[serde(default)]
        action: Value,
    }
    if body.trim_ascii_start().first() != Some(&b'{') {
        return Err(serde::de::Error::custom("the body is not a JSON object"));
    }
    let Any { action } = from_slice(body)?;
    let action = action.as_str().unwrap_or_default();
    reader(event, action).map_or(Ok(Reading::Unwanted), |read| read(action, body).map(Reading::Wanted))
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

/// Parses an event's body, and binds each listed field, and the event's repository as `$repo`, to local variables.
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

fn pull_request(_: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Pull {
        number: u64,
        updated_at: Option<Timestamp>,
    }
    read!(body => repo, { pull_request: Pull, before: Option<CommitId> });
    let Pull { number, updated_at } = pull_request;
    Ok(Some(Refresh { repo, number, former_head: before, updated_at }.queued()))
}

fn issue_comment(_: &str, body: &[u8]) -> Result<Option<NewJob>> {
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
    read!(body => repo, { issue: Issue, comment: Comment });
    let Some(user) = comment.user.filter(|user| user.kind != "Bot") else { return Ok(None) };
    let lines = commands::find(&comment.body.unwrap_or_default());
    let thread = issue.number;
    let is_pull = issue.pull_request.is_some();
    let origin = CommandComment { repo, thread, is_pull, comment: comment.id, user: user.login };
    Ok((!lines.is_empty()).then(|| RunCommand { origin, lines }.queued()))
}

#[derive(Deserialize)]
struct Checked {
    head_sha: CommitId,
    external_id: Option<String>,
}

fn check_run(_: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Button {
        identifier: String,
    }
    read!(body => repo, { check_run: Checked, requested_action: Option<Button>, sender: Account });
    let head = check_run.head_sha;
    let button = requested_action.map(|button| button.identifier);
    let run = check_run.external_id.and_then(|id| id.parse().ok());
    Ok(run.map(|run| Rerun { repo, head, run: Some(run), button, user: sender.login }.queued()))
}

fn check_suite(_: &str, body: &[u8]) -> Result<Option<NewJob>> {
    read!(body => repo, { check_suite: Checked, sender: Account });
    Ok(Some(Rerun { repo, head: check_suite.head_sha, run: None, button: None, user: sender.login }.queued()))
}

fn merge_group(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    read!(body => repo, { merge_group: super::jobs::Group });
    Ok(Some(MergeGroup { repo, group: merge_group, is_destroyed: action == "destroyed" }.queued()))
}

fn push(_: &str, body: &[u8]) -> Result<Option<NewJob>> {
    read!(body => repo, { r#ref: String, before: Option<CommitId>, deleted: Option<bool>, forced: Option<bool> });
    let Some(branch) = r#ref.strip_prefix("refs/heads/").filter(|_| deleted != Some(true)) else { return Ok(None) };
    Ok(Some(Pushed { repo, branch: branch.into(), former_tip: before, is_forced: forced == Some(true) }.queued()))
}

fn release(_: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Published {
        id: u64,
        tag_name: String,
        prerelease: bool,
    }
    read!(body => repo, { release: Published });
    Ok(Some(Release { repo, id: release.id, tag: release.tag_name, is_prerelease: release.prerelease }.queued()))
}

fn repository(_: &str, body: &[u8]) -> Result<Option<NewJob>> {
    read!(body => repo, {});
    Ok(Some(Forget { installation: repo.installation, only: Some(vec![repo.id]) }.queued()))
}

fn workflow_run(_: &str, body: &[u8]) -> Result<Option<NewJob>> {
    #[derive(Deserialize)]
    struct Ended {
        id: u64,
        head_sha: CommitId,
        run_attempt: Option<u64>,
    }
    read!(body => repo, { workflow_run: Ended });
    Ok(Some(
        RunFinished { repo, id: workflow_run.id, head: workflow_run.head_sha, attempt: workflow_run.run_attempt }
            .queued(),
    ))
}

#[derive(Deserialize)]
struct InstallationEvent {
    installation: Installation,
    #[serde(alias = "repositories_added")]
    repositories: Option<Vec<RepoJson>>,
    #[serde(default)]
    repositories_removed: Vec<Id<u64>>,
    repository_selection: Option<String>,
}

#[derive(Deserialize)]
struct Installation {
    id: i64,
    suspended_at: Option<Timestamp>,
}

fn all_installed(repositories: Option<Vec<RepoJson>>, installation: i64) -> Result<Vec<Repo>> {
    repositories.into_iter().flatten().map(|repository| installed(repository, installation)).collect()
}

fn backfill(installation: i64, repos: Vec<Repo>) -> Option<NewJob> {
    (!repos.is_empty()).then(|| Backfill { installation, repos }.queued())
}

fn installation(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    let event: InstallationEvent = from_slice(body)?;
    let Installation { id: installation, suspended_at } = event.installation;
    Ok(match action {
        "deleted" => Some(Forget { installation, only: None }.queued()),
        "suspend" => Some(Suspend { installation, at: suspended_at.unwrap_or_else(Timestamp::now) }.queued()),
        "unsuspend" => Some(Resume { installation }.queued()),
        _ => backfill(installation, all_installed(event.repositories, installation)?),
    })
}

fn installation_repositories(action: &str, body: &[u8]) -> Result<Option<NewJob>> {
    let event: InstallationEvent = from_slice(body)?;
    let installation = event.installation.id;
    let added = all_installed(event.repositories, installation)?;
    let removed: Vec<u64> = event.repositories_removed.iter().map(|removed| removed.id).collect();
    let expects_removal = action == "removed";
    Ok(if expects_removal && !removed.is_empty() {
        Some(Forget { installation, only: Some(removed) }.queued())
    } else if expects_removal || event.repository_selection.as_deref() == Some("selected") {
        Some(CheckInstallation { installation, added, expects_removal }.queued())
    } else {
        backfill(installation, added)
    })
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
        let reading = read("pull_request", &opened("acme/shop.js")).unwrap();
        assert!(matches!(reading, Reading::Wanted(Some(job)) if job.name == "refresh 1/3"));
        for name in ["acme", "acme/..", "acme/shop/x", "acme/shop?x", "/shop"] {
            assert!(read("pull_request", &opened(name)).is_err(), "{name}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_body_that_broke_off_is_unreadable(event in prop::sample::select(EVENTS), at: prop::sample::Index) {
            let body = opened("acme/shop");
            prop_assert!(read(event.0, &body[..at.index(body.len())]).is_err());
        }

        #[test]
        fn an_unknown_action_is_ignored_whatever_comes_with_it(event in prop::sample::select(EVENTS), action in "new_[a-z]{1,8}") {
            let body = json!({"action": action, "repository": 1, "installation": null}).to_string();
            prop_assert!(matches!(read(event.0, body.as_bytes()), Ok(Reading::Unwanted)));
        }
    }
}
