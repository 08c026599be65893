//! A stand-in for GitHub on loopback: its REST API, its webhooks, and real git behind it.
//!
//! It is strict. Whatever GitHub would refuse, and whatever Sprag has promised not to do, is noted as a violation.
//! This file simulates the users: they push, open pull requests, comment and press buttons.

mod actions;
mod app;
mod edge;
mod git;
mod proposals;
mod registration;
mod rest;
mod world;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use tempfile::TempDir;

pub use self::app::{APP_ID, private_key};
pub use self::git::{Files, Git};
pub use self::rest::OF_A_WORKFLOW;
pub use self::world::{Fault, MANIFEST, Repo, Thread, Token, World};

pub const WEBHOOK_SECRET: &str = "a secret of the stand-in";

pub struct Hub {
    pub url: String,
    world: Arc<Mutex<World>>,
    folder: TempDir,
    _runtime: tokio::runtime::Runtime,
}

/// A pull request or an issue.
#[derive(Clone, Copy, Debug)]
pub struct Pull {
    pub repo: usize,
    pub number: usize,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub name: &'static str,
    pub guid: String,
    pub payload: Value,
}

impl Hub {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listeners = [(); 2].map(|()| runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap());
        let [url, storage_url] = listeners.each_ref().map(|at| format!("http://{}", at.local_addr().unwrap()));
        let world = Arc::new(Mutex::new(World { url: url.clone(), storage_url, ..World::default() }));
        for listener in listeners {
            runtime.spawn(axum::serve(listener, edge::router(world.clone())).into_future());
        }
        Self { url, world, folder: TempDir::new().unwrap(), _runtime: runtime }
    }

    /// No call is answered while this is held.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A private repository of `acme` with the App installed, on which `dev` and `maintainer` may write.
    pub fn create_repo(&self, name: &str, files: Files) -> usize {
        let git = Git::init(self.folder.path().join(format!("{name}-{}", self.world().repos.len())));
        git.commit("main", files);
        let mut world = self.world();
        world.repos.push(Repo::new(name, git));
        world.repos.len() - 1
    }

    /// The old name redirects until another repository takes it. The App is not told.
    pub fn rename(&self, repo: usize, name: &str) {
        let repo = &mut self.world().repos[repo];
        repo.former_name = Some(std::mem::replace(&mut repo.name, name.into()));
    }

    pub fn git(&self, repo: usize) -> Git {
        self.world().repos[repo].git.clone()
    }

    pub fn event(&self, repo: usize, name: &'static str, fields: Value) -> Event {
        self.world().event(repo, name, fields)
    }

    /// Sends a signed webhook, and returns the status of the answer; 0 if there was none.
    pub fn deliver(&self, event: &Event) -> u16 {
        deliver(&self.world, event)
    }

    pub fn open_issue(&self, repo: usize) -> Pull {
        let threads = &mut self.world().repos[repo].threads;
        threads.push(Thread::default());
        Pull { repo, number: threads.len() }
    }

    /// Opens a pull request by `dev` without telling the App. A user other than `dev` works on a fork.
    pub fn prepare_pull(&self, repo: usize, user: &str, files: Files) -> Pull {
        let pull = self.open_issue(repo);
        let origin = if user == "dev" { repo + 1 } else { 999 };
        self.world().thread(pull).pull = Some(json!({
            "number": pull.number, "state": "open", "draft": false, "title": "A change", "body": null, "labels": [],
            "user": {"login": user}, "head": {"ref": "topic", "repo": {"id": origin, "owner": {"login": user, "type": "User"}}},
            // As on GitHub, the base's hash cannot be relied on.
            "base": {"ref": "main", "sha": "0".repeat(40), "repo": {"id": repo + 1}},
        }));
        self.commit(pull, files);
        pull
    }

    pub fn open_pull(&self, repo: usize, files: Files) -> Pull {
        let pull = self.prepare_pull(repo, "dev", files);
        self.tell(pull, "opened");
        pull
    }

    /// Moves a pull request's head without telling the App.
    pub fn commit(&self, pull: Pull, files: Files) {
        let git = self.git(pull.repo);
        let head = git.commit(&format!("topic-{}", pull.number), files);
        git.run(&["update-ref", &format!("refs/pull/{}/head", pull.number), &head]);
        self.edit(pull, |pull| pull["head"]["sha"] = head.into());
    }

    pub fn push(&self, pull: Pull, files: Files) {
        self.commit(pull, files);
        self.tell(pull, "synchronize");
    }

    pub fn edit(&self, pull: Pull, change: impl FnOnce(&mut Value)) {
        let mut world = self.world();
        let now = world.next_time();
        let state = world.thread(pull).pull.as_mut().unwrap();
        state["updated_at"] = now;
        change(state);
    }

    /// Opens a second pull request with the same head, into another branch, without telling the App.
    pub fn prepare_pull_with_same_head(&self, of: Pull, base: &str) -> Pull {
        let (twin, git, head) = (self.open_issue(of.repo), self.git(of.repo), self.head(of));
        git.run(&["branch", &format!("topic-{}", twin.number), &head]);
        git.run(&["update-ref", &format!("refs/pull/{}/head", twin.number), &head]);
        let state = self.world().thread(of).pull.clone();
        self.world().thread(twin).pull = state;
        self.edit(twin, |pull| (pull["number"], pull["base"]["ref"]) = (twin.number.into(), base.into()));
        twin
    }

    pub fn close(&self, pull: Pull) {
        self.edit(pull, |pull| pull["state"] = "closed".into());
        self.tell(pull, "closed");
    }

    /// Points a branch at a commit, and returns the event of that.
    pub fn move_branch(&self, repo: usize, branch: &str, to: &str) -> Event {
        let git = self.git(repo);
        let before = git.run(&["rev-parse", branch]);
        git.run(&["checkout", "-q", "--detach"]);
        git.run(&["branch", "--force", branch, to]);
        let forced = git.try_run(&["merge-base", "--is-ancestor", &before, to]).is_none();
        self.event(repo, "push", json!({"ref": format!("refs/heads/{branch}"), "before": before, "forced": forced}))
    }

    pub fn head(&self, pull: Pull) -> String {
        self.world().thread(pull).head().to_owned()
    }

    pub fn pull_event(&self, pull: Pull, action: &str) -> Event {
        let state = self.world().thread(pull).pull.clone();
        self.event(pull.repo, "pull_request", json!({"action": action, "pull_request": state}))
    }

    pub fn tell(&self, pull: Pull, action: &str) -> u16 {
        self.deliver(&self.pull_event(pull, action))
    }

    /// Writes a comment without telling the App.
    pub fn prepare_comment(&self, on: Pull, user: &str, body: &str) -> Event {
        self.world().comment(on, user, body)
    }

    pub fn comment(&self, on: Pull, user: &str, body: &str) {
        self.deliver(&self.prepare_comment(on, user, body));
    }

    /// Presses a check run's button, or "Re-run" if it has none.
    pub fn press(&self, repo: usize, run: &Value, user: &str) {
        let mut fields = json!({"action": "rerequested", "check_run": run, "sender": {"login": user, "type": "User"}});
        if let Some(button) = run["actions"].get(0) {
            (fields["action"], fields["requested_action"]) = (json!("requested_action"), button.clone());
        }
        self.deliver(&self.event(repo, "check_run", fields));
    }

    /// Tags `main` as a release, and returns the event of that.
    pub fn release(&self, repo: usize, tag: &str) -> Event {
        self.git(repo).run(&["tag", "-a", "-m", tag, tag, "main"]);
        let mut world = self.world();
        let published_at = jiff::Timestamp::now();
        let release =
            json!({"id": world.next_id(), "tag_name": tag, "prerelease": false, "published_at": published_at});
        world.repos[repo].releases.insert(0, release.clone());
        world.event(repo, "release", json!({"action": "published", "release": release}))
    }
}

pub fn sign(body: &[u8]) -> String {
    sign_with(WEBHOOK_SECRET, body)
}

fn sign_with(secret: &str, body: &[u8]) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    format!("sha256={}", hex::encode(mac.chain_update(body).finalize().into_bytes()))
}

pub fn http_client() -> reqwest::blocking::Client {
    use reqwest::blocking::Client;
    // Each request gets a connection of its own, since servers come and go on the same ports.
    let build = || Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build().unwrap();
    static CLIENT: OnceLock<Client> = OnceLock::new();
    CLIENT.get_or_init(build).clone()
}

fn deliver(world: &Mutex<World>, event: &Event) -> u16 {
    let lock = || world.lock().unwrap_or_else(PoisonError::into_inner);
    let (url, body) = (lock().webhook_url.clone(), event.payload.to_string());
    let secret = lock().registration.webhook_secret.clone().unwrap_or_else(|| WEBHOOK_SECRET.into());
    let send = |url| {
        let request = http_client().post(url).header("content-type", "application/json");
        let request = request.header("x-github-event", event.name).header("x-github-delivery", &event.guid);
        request.header("x-hub-signature-256", sign_with(&secret, body.as_bytes())).body(body).send().ok()
    };
    let status = url.and_then(send).map_or(0, |answer| answer.status().as_u16());
    lock().deliveries.push((event.clone(), status));
    status
}
