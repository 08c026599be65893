//! The only code that writes to git, and the only code with a token that can.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::auth::Grant;
use super::repo::User;
use super::retry::Repeat;
use super::transport::Call;
use super::{GitHubError, RepoApi};
use crate::engine::model::{CommitId, RepoPath};

const PREFIX: &str = "sprag/";
/// Commits that GitHub signs for an App have this committer.
const GITHUB_ITSELF: &str = "web-flow";
/// Rules on a commit's contents, which GitHub enforces itself. Any other rule, known or not, may protect the branch.
const CONTENT_RULES: [&str; 4] =
    ["file_extension_restriction", "file_path_restriction", "max_file_path_length", "max_file_size"];

/// One commit on a branch of Sprag's own, and a pull request from there to the default branch.
pub struct Proposal<'a> {
    pub branch: &'a str,
    /// The default branch's tip. With an older parent, GitHub may treat a workflow that has changed since as Sprag's
    /// own edit, which needs the `workflows` permission.
    pub base: CommitId,
    pub title: &'a str,
    /// Markdown of at most 65,000 bytes.
    pub body: &'a str,
    /// An alphanumeric id of what is proposed. Once a pull request with this key is closed unmerged, none is opened
    /// again.
    pub key: &'a str,
    pub files: &'a [ProposedFile],
}

pub struct ProposedFile {
    pub path: RepoPath,
    /// `None` deletes the file.
    pub content: Option<String>,
    pub is_executable: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Proposed {
    /// The pull request is open: it was created, was updated, or was already up to date.
    Standing {
        number: u64,
    },
    Declined {
        number: u64,
    },
    /// `cause` is a clause, with names in backticks.
    Refused {
        cause: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProposalState {
    Open,
    Merged,
    Declined,
    /// Sprag closed it.
    Withdrawn,
}

#[derive(Deserialize)]
struct PullJson {
    number: u64,
    state: String,
    merged_at: Option<String>,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct Branch {
    /// True also if a ruleset protects it.
    protected: bool,
    protection: Option<ClassicProtection>,
    commit: Tip,
}

#[derive(Deserialize)]
struct ClassicProtection {
    enabled: Option<bool>,
}

impl Branch {
    /// Whether the branch is protected against Sprag's writes. The caller must already have checked that its rulesets,
    /// if any, only restrict the contents of commits.
    fn is_reserved(&self, has_rules: bool) -> bool {
        let is_classic = self.protection.as_ref().and_then(|protection| protection.enabled);
        self.protected && !(has_rules && is_classic == Some(false))
    }
}

#[derive(Deserialize)]
struct Tip {
    author: Option<Value>,
    committer: Option<Value>,
    parents: Vec<Object>,
    commit: Commit,
}

#[derive(Deserialize)]
struct Commit {
    tree: Object,
}

#[derive(Deserialize, PartialEq)]
struct Object {
    sha: String,
}

const WITHDRAWN: &str = "<!-- sprag:withdrawn -->";

impl PullJson {
    fn says(&self, marker: &str) -> bool {
        self.body.as_ref().is_some_and(|body| body.starts_with(marker))
    }

    fn state(&self) -> ProposalState {
        match (self.state.as_str(), &self.merged_at) {
            ("open", _) => ProposalState::Open,
            (_, Some(_)) => ProposalState::Merged,
            _ if self.says(WITHDRAWN) => ProposalState::Withdrawn,
            _ => ProposalState::Declined,
        }
    }
}

/// The reason, if any, why Sprag itself forbids this write, even if GitHub would allow it.
fn forbidden(branch: &str, default_branch: &str, files: &[ProposedFile]) -> Option<String> {
    let is_plain =
        |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_own = branch.strip_prefix(PREFIX).is_some_and(|rest| rest.split('/').all(is_plain));
    if !is_own || branch.eq_ignore_ascii_case(default_branch) {
        return Some(format!("`{branch}` is not a branch of Sprag's own"));
    }
    let is_off_limits = |path: &str| {
        path.to_lowercase().split('/').next() == Some(".github")
            || path.split('/').any(|name| ["", ".", ".."].contains(&name))
    };
    let file = files.iter().find(|file| is_off_limits(file.path.as_str()))?;
    Some(format!("Sprag never writes `{}`", file.path))
}

impl RepoApi<'_> {
    /// Safe to call again after any failure: it reads the current state, and writes only the difference.
    pub async fn propose(&self, proposal: &Proposal<'_>) -> Result<Proposed, GitHubError> {
        match self.write_proposal(proposal).await {
            Err(error) if error.is_refusal() => Ok(Proposed::Refused { cause: error.to_string() }),
            outcome => outcome,
        }
    }

    pub async fn proposal_state(&self, number: u64) -> Result<ProposalState, GitHubError> {
        Ok(self.github.json::<PullJson>(self.call(Method::GET, format!("pulls/{number}"))).await?.state())
    }

    /// Closes a proposal that no longer holds, unless a person has committed to it. Returns whether it did.
    pub async fn withdraw(&self, number: u64, branch: &str, reason: &str) -> Result<bool, GitHubError> {
        if let Some(branch) = self.branch(branch).await?
            && !self.is_own(&branch.commit).await?
        {
            return Ok(false);
        }
        let closed = json!({"state": "closed", "body": format!("{WITHDRAWN}\n{reason}")});
        self.github.send(self.call(Method::PATCH, format!("pulls/{number}")).body(closed)).await.map(|()| true)
    }

    async fn write_proposal(&self, proposal: &Proposal<'_>) -> Result<Proposed, GitHubError> {
        let Proposal { branch: name, base, title, key, files, .. } = *proposal;
        if let Some(cause) = forbidden(name, &self.repo.default_branch, files) {
            return Ok(Proposed::Refused { cause });
        }
        let marker = format!("<!-- sprag:proposal {key} -->");
        let login = self.github.login().await?;
        let of_branch = self.call(Method::GET, "pulls").query("head", format!("{}:{name}", self.repo.owner));
        let pulls: Vec<PullJson> = self.github.list(of_branch.query("state", "all")).await?;
        let open = pulls.iter().find(|pull| pull.state() == ProposalState::Open);
        let declined = pulls.iter().find(|pull| pull.state() == ProposalState::Declined && pull.says(&marker));
        if let Some(pull) = declined.filter(|_| open.is_none()) {
            return Ok(Proposed::Declined { number: pull.number });
        }
        if let Some(pull) = open.filter(|pull| pull.user.as_ref().is_none_or(|user| user.login != login)) {
            return Ok(Proposed::Refused {
                cause: format!("someone else has opened pull request {} from `{name}`", pull.number),
            });
        }
        if let Err(cause) = self.writable(name).await? {
            return Ok(Proposed::Refused { cause });
        }
        let tree = self.write_tree(base, files).await?;
        let commit = json!({"message": title, "tree": tree.sha, "parents": [base]});
        // Check again, right before the only write that changes the branch.
        let tip = match self.writable(name).await? {
            Ok(tip) => tip,
            Err(cause) => return Ok(Proposed::Refused { cause }),
        };
        let is_current =
            tip.as_ref().is_some_and(|tip| tip.commit.tree == tree && tip.parents[0].sha == base.to_string());
        if !is_current {
            let Object { sha } =
                self.github.json(self.write(Method::POST, "git/commits", commit).repeat(Repeat::Safe)).await?;
            let call = match tip {
                Some(_) => {
                    self.write(Method::PATCH, &format!("git/refs/heads/{name}"), json!({"sha": sha, "force": true}))
                }
                None => self.write(Method::POST, "git/refs", json!({"ref": format!("refs/heads/{name}"), "sha": sha})),
            };
            self.github.send(call.repeat(Repeat::Never)).await?;
        }
        // Classic branch protection for a name pattern is visible only once the branch exists.
        if tip.is_none()
            && let Some(branch) = self.branch(name).await?.filter(|branch| branch.protected)
            && branch.is_reserved(!self.rules(name).await?.is_empty())
        {
            return Ok(Proposed::Refused { cause: format!("`{name}` turned out to be protected once it was created") });
        }
        let mut text = json!({"title": title, "body": format!("{marker}\n{}", proposal.body)});
        let Some(open) = open else {
            (text["head"], text["base"]) = (name.into(), self.repo.default_branch.as_str().into());
            let opened: PullJson = self.github.json(self.call(Method::POST, "pulls").body(text)).await?;
            return Ok(Proposed::Standing { number: opened.number });
        };
        // Leave the description alone while the rows and the commit are unchanged, to keep the boxes that a reviewer
        // ticked.
        if !is_current || !open.says(&marker) {
            self.github.send(self.call(Method::PATCH, format!("pulls/{}", open.number)).body(text)).await?;
        }
        Ok(Proposed::Standing { number: open.number })
    }

    /// The branch's tip if it exists, or why the branch must be left alone.
    async fn writable(&self, name: &str) -> Result<Result<Option<Tip>, String>, GitHubError> {
        let rules = self.rules(name).await?;
        let barring = rules.iter().filter(|rule| !CONTENT_RULES.contains(&rule.as_str()));
        let kinds: Vec<String> = barring.map(|rule| format!("`{rule}`")).collect();
        if !kinds.is_empty() {
            return Ok(Err(format!("a ruleset covers `{name}`, with the rule {}", kinds.join(", "))));
        }
        Ok(match self.branch(name).await? {
            Some(branch) if branch.is_reserved(!rules.is_empty()) => Err(format!("`{name}` is protected")),
            Some(branch) if !self.is_own(&branch.commit).await? => {
                Err(format!("a person has committed to `{name}`; delete the branch to have it recreated"))
            }
            branch => Ok(branch.map(|branch| branch.commit)),
        })
    }

    /// The types of the rules that cover a branch, which need not exist.
    async fn rules(&self, name: &str) -> Result<Vec<String>, GitHubError> {
        let rules: Vec<Value> = match self.github.list(self.call(Method::GET, format!("rules/branches/{name}"))).await {
            Err(GitHubError::Refused { status: 403, message, .. }) if message.starts_with("Upgrade to GitHub") => {
                Vec::new()
            }
            rules => rules?,
        };
        Ok(rules.iter().map(|rule| rule["type"].as_str().unwrap_or("unknown").to_owned()).collect())
    }

    async fn branch(&self, name: &str) -> Result<Option<Branch>, GitHubError> {
        match self.github.json(self.call(Method::GET, format!("branches/{name}"))).await {
            Err(error) if error.has_status(404) => Ok(None),
            branch => branch.map(Some),
        }
    }

    /// Sprag never builds on a person's commit, so if the tip is Sprag's, the whole branch is.
    async fn is_own(&self, tip: &Tip) -> Result<bool, GitHubError> {
        let login = self.github.login().await?;
        let is = |who: &Option<Value>, name: &str| who.as_ref().is_some_and(|user| user["login"] == name);
        Ok(tip.parents.len() == 1
            && is(&tip.author, login)
            && (is(&tip.committer, login) || is(&tip.committer, GITHUB_ITSELF)))
    }

    async fn write_tree(&self, base: CommitId, files: &[ProposedFile]) -> Result<Object, GitHubError> {
        let Commit { tree } = self.github.json(self.call(Method::GET, format!("git/commits/{base}"))).await?;
        let entry = |file: &ProposedFile| {
            let mut entry = json!({"path": file.path, "mode": if file.is_executable { "100755" } else { "100644" }, "type": "blob"});
            entry[if file.content.is_some() { "content" } else { "sha" }] = json!(file.content);
            entry
        };
        let tree = json!({"base_tree": tree.sha, "tree": files.iter().map(entry).collect::<Value>()});
        self.github.json(self.write(Method::POST, "git/trees", tree).repeat(Repeat::Safe)).await
    }

    fn write(&self, method: Method, path: &str, body: Value) -> Call {
        self.call_with(Grant::Propose(self.repo.id), method, path).body(body)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn file(path: &str) -> [ProposedFile; 1] {
        [ProposedFile { path: path.into(), content: None, is_executable: false }]
    }

    #[test]
    fn settings_and_workflows_are_never_written() {
        for path in [".github/sprag.yml", ".GitHub/workflows/ci.yml", "tests/../.github/x", "/.github/x"] {
            assert!(forbidden("sprag/x", "main", &file(path)).is_some(), "{path}");
        }
        assert_eq!(forbidden("sprag/x", "main", &file("tests/.github.py")), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_plain_branches_below_the_prefix_are_written(branch in r"((sprag|main|release|\.\.|x|%2e|)/){0,2}(main|x|\?|)") {
            if forbidden(&branch, "sprag/main", &file("a")).is_none() {
                prop_assert!(branch.starts_with("sprag/") && branch != "sprag/main" && !branch.contains(['.', '%', '?']));
            }
        }
    }
}
