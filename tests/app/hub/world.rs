//! The state of the GitHub stand-in.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;
use std::time::Instant;

use serde_json::{Value, json};

use super::registration::Registration;
use super::{APP_ID, Event, Git, Pull};

pub const BOT: &str = "sprag[bot]";
pub const INSTALLATION: u64 = 70;

/// The App gets the events and the permissions that its manifest asks for, and no others.
pub static MANIFEST: LazyLock<Value> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("../../../app-manifest.yml")).unwrap());

#[derive(Default)]
pub struct World {
    pub url: String,
    /// Another origin, for artifacts.
    pub storage_url: String,
    /// `/api/v3` for an Enterprise Server.
    pub api_prefix: &'static str,
    pub registration: Registration,
    pub is_suspended: bool,
    /// Set when bases move while Sprag works, so a comment on a line that has left the diff is no violation.
    pub do_bases_move: bool,
    pub webhook_url: Option<String>,
    /// A repository's id is its index here, plus one.
    pub repos: Vec<Repo>,
    pub tokens: HashMap<String, Token>,
    /// Each with the status of its answer.
    pub deliveries: Vec<(Event, u16)>,
    /// `METHOD /path` of each call so far.
    pub calls: Vec<String>,
    pub violations: Vec<String>,
    /// Each happens once, to the next call with that method and that part in its path.
    pub faults: Vec<(&'static str, &'static str, Fault)>,
    pub limited_until: HashMap<String, Instant>,
    /// Webhooks to send once the current call is answered.
    pub outbox: Vec<Event>,
    pub last_id: u64,
    pub ticks: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    BadGateway,
    /// As from a replica that does not have the object yet.
    NotFound,
    TooQuickly,
    /// The call has its effect, but its answer breaks off.
    LostAnswer,
    /// The secondary limit, which names its wait.
    RateLimit {
        seconds: u64,
    },
    /// The primary limit, which names its end.
    SpentQuota {
        seconds: u64,
    },
}

pub struct Token {
    /// `None` for a token that can only list the repositories.
    pub repo: Option<usize>,
    pub permissions: BTreeMap<String, String>,
    pub is_expired: bool,
}

pub struct Repo {
    pub name: String,
    pub former_name: Option<String>,
    /// It no longer has the App.
    pub is_removed: bool,
    pub git: Git,
    /// A thread's number is its index here, plus one.
    pub threads: Vec<Thread>,
    pub check_runs: Vec<Value>,
    pub releases: Vec<Value>,
    pub workflow_runs: Vec<Value>,
    pub artifacts: Vec<Value>,
    /// LFS objects by their hash, and the zips of artifacts.
    pub large_files: HashMap<String, Vec<u8>>,
    /// A ruleset covers the branches whose names start with this.
    pub ruled: Vec<String>,
    /// The types of the rules on contents, which cover every branch.
    pub content_rules: Vec<&'static str>,
    /// Files that GitHub's diff does not show, as when they are too large.
    pub hidden_files: Vec<&'static str>,
}

#[derive(Default)]
pub struct Thread {
    pub pull: Option<Value>,
    /// What the API shows in place of `pull`, while it lags.
    pub outdated_pull: Option<Value>,
    pub comments: Vec<Value>,
    pub review_comments: Vec<Value>,
}

impl Repo {
    pub fn new(name: &str, git: Git) -> Self {
        let (threads, check_runs, releases, workflow_runs, artifacts, large_files) = Default::default();
        Self {
            name: name.into(),
            former_name: None,
            is_removed: false,
            git,
            threads,
            check_runs,
            releases,
            workflow_runs,
            artifacts,
            large_files,
            ruled: Vec::new(),
            content_rules: Vec::new(),
            hidden_files: Vec::new(),
        }
    }
}

impl Thread {
    pub fn head(&self) -> &str {
        self.pull.as_ref().and_then(|pull| pull["head"]["sha"].as_str()).unwrap_or_default()
    }
}

impl World {
    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// A time that is later at each call.
    pub fn next_time(&mut self) -> Value {
        self.ticks += 1;
        json!(jiff::Timestamp::now() + jiff::SignedDuration::from_secs(self.ticks))
    }

    pub fn thread(&mut self, pull: Pull) -> &mut Thread {
        &mut self.repos[pull.repo].threads[pull.number - 1]
    }

    pub fn describe(&self, repo: usize) -> Value {
        let full_name = format!("acme/{}", self.repos[repo].name);
        json!({"id": repo + 1, "full_name": full_name, "default_branch": "main", "private": true})
    }

    /// The repository that a name redirects to.
    pub fn former_owner_of(&self, name: &str) -> Option<usize> {
        let is_taken = self.repos.iter().any(|repo| repo.name == name);
        self.repos.iter().position(|repo| !is_taken && repo.former_name.as_deref() == Some(name))
    }

    pub fn event(&self, repo: usize, name: &'static str, fields: Value) -> Event {
        let is_subscribed = MANIFEST["default_events"].as_array().unwrap().contains(&name.into());
        assert!(is_subscribed || name.starts_with("installation"), "the manifest lacks the event {name}");
        let mut payload = json!({
            "installation": {"id": INSTALLATION}, "sender": {"login": "maintainer", "type": "User"},
            "repository": self.describe(repo),
        });
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        Event { name, guid: uuid::Uuid::new_v4().to_string(), payload }
    }

    pub fn comment(&mut self, on: Pull, user: &str, body: &str) -> Event {
        let (kind, app) = if user == BOT { ("Bot", json!({"id": APP_ID})) } else { ("User", Value::Null) };
        let comment = json!({
            "id": self.next_id(), "body": body, "user": {"login": user, "type": kind}, "performed_via_github_app": app,
        });
        let thread = self.thread(on);
        thread.comments.push(comment.clone());
        let mut issue = json!({"number": on.number});
        if thread.pull.is_some() {
            issue["pull_request"] = json!({});
        }
        self.event(on.repo, "issue_comment", json!({"action": "created", "issue": issue, "comment": comment}))
    }
}
