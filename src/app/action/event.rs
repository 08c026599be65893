//! The event that started a workflow, as GitHub writes it to `GITHUB_EVENT_PATH`.

use serde::Deserialize;

use crate::app::review::PullFacts;
use crate::engine::model::{CommitId, decode_text};

/// What to review.
#[derive(Debug, PartialEq)]
pub struct Event {
    pub head: CommitId,
    pub base_branch: String,
    /// `None` means the tip of the base branch.
    pub base: Option<CommitId>,
    pub(super) pull: Option<(u64, PullFacts)>,
    /// Whether the head is on the default branch, so that later changes can reuse its results.
    pub is_on_default_branch: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum EventError {
    #[error(
        "`{0}` would run a pull request's code with the repository's secrets and caches. Start the workflow on `pull_request`"
    )]
    Unsafe(String),
    #[error("there is no change to review on `{0}`. Start the workflow on `pull_request`, `merge_group` or `push`")]
    Unsupported(String),
    #[error("GITHUB_EVENT_PATH does not hold a `{name}` event: {cause}")]
    Unreadable { name: String, cause: serde_json::Error },
}

#[derive(Deserialize)]
struct PullEvent {
    pull_request: Pull,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    base: Side,
    head: Side,
    #[serde(default)]
    draft: bool,
    #[serde(default)]
    title: String,
    body: Option<String>,
    user: Option<User>,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Side {
    sha: CommitId,
    #[serde(rename = "ref")]
    branch: String,
    /// Null for a fork that has been deleted.
    repo: Option<Repository>,
}

#[derive(Deserialize, PartialEq)]
struct Repository {
    full_name: String,
    #[serde(default)]
    default_branch: String,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
struct MergeGroupEvent {
    merge_group: MergeGroup,
}

#[derive(Deserialize)]
struct MergeGroup {
    head_sha: CommitId,
    base_sha: CommitId,
    base_ref: String,
}

#[derive(Deserialize)]
struct Push {
    #[serde(rename = "ref")]
    full_ref: String,
    before: CommitId,
    after: CommitId,
    repository: Repository,
}

/// The all-zero hash that a push event gives as the old commit of a new ref, or as the new commit of a deleted one.
const NO_COMMIT: CommitId = CommitId([0; 20]);

impl Event {
    /// Refuses an event that Sprag does not review, before its file is read.
    pub fn check_name(name: &str) -> Result<(), EventError> {
        match name {
            "pull_request" | "merge_group" | "push" => Ok(()),
            "pull_request_target" => Err(EventError::Unsafe(name.to_owned())),
            _ => Err(EventError::Unsupported(name.to_owned())),
        }
    }

    /// `None` for a push that deletes a branch or creates the default one, since it has nothing to compare.
    pub fn read(name: &str, payload: &[u8]) -> Result<Option<Self>, EventError> {
        Self::check_name(name)?;
        let text = decode_text(payload);
        let event = match name {
            "pull_request" => serde_json::from_str(&text).map(Self::of_pull).map(Some),
            "merge_group" => serde_json::from_str(&text).map(Self::of_merge_group).map(Some),
            _ => serde_json::from_str(&text).map(Self::of_push),
        };
        event.map_err(|cause| EventError::Unreadable { name: name.to_owned(), cause })
    }

    fn of_pull(PullEvent { pull_request: pull }: PullEvent) -> Self {
        let name_of = |side: &Side| side.repo.as_ref().map(|repo| repo.full_name.clone());
        let facts = PullFacts {
            is_from_fork: name_of(&pull.head) != name_of(&pull.base),
            author: pull.user.map(|user| user.login).unwrap_or_default(),
            is_draft: pull.draft,
            labels: pull.labels.into_iter().map(|label| label.name).collect(),
            text: format!("{}\n\n{}", pull.title, pull.body.unwrap_or_default()),
            // GitHub has already decided that this workflow may run the code.
            is_untrusted: false,
        };
        Self {
            head: pull.head.sha,
            base_branch: pull.base.branch,
            base: Some(pull.base.sha),
            pull: Some((pull.number, facts)),
            is_on_default_branch: false,
        }
    }

    fn of_merge_group(MergeGroupEvent { merge_group: group }: MergeGroupEvent) -> Self {
        let base_branch = group.base_ref.strip_prefix("refs/heads/").unwrap_or(&group.base_ref).to_owned();
        Self { head: group.head_sha, base_branch, base: Some(group.base_sha), pull: None, is_on_default_branch: false }
    }

    /// The default branch is compared with its former tip. Any other ref is compared with the default branch, so that
    /// a second push does not make the failures of the first look old.
    fn of_push(push: Push) -> Option<Self> {
        let base_branch = push.repository.default_branch;
        let is_on_default_branch = push.full_ref.strip_prefix("refs/heads/") == Some(&base_branch);
        let base = is_on_default_branch.then_some(push.before);
        (push.after != NO_COMMIT && base != Some(NO_COMMIT)).then_some(Self {
            head: push.after,
            base_branch,
            base,
            pull: None,
            is_on_default_branch,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_a_push_to_the_default_branch_is_trusted(kind in "heads|tags", name in "main|topic|a/main", before: [u8; 20]) {
            let repository = json!({"full_name": "a/b", "default_branch": "main"});
            let full_ref = format!("refs/{kind}/{name}");
            let push = json!({"ref": full_ref, "before": CommitId(before), "after": CommitId([1; 20]), "repository": repository});

            let event = Event::read("push", format!("\u{feff}{push}\r\n").as_bytes()).unwrap().unwrap();

            prop_assert_eq!(event.is_on_default_branch, full_ref == "refs/heads/main");
            prop_assert_eq!(event.base, event.is_on_default_branch.then_some(CommitId(before)));
        }
    }
}
