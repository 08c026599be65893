//! `sprag action` in a workflow's job, with the events, variables and checkouts that GitHub's runner provides.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::hub::{Files, Hub, OF_A_WORKFLOW, Pull, Token};
use crate::sample::{PRICES, SHOP, WRONG_TAX, tax};
use crate::story::{QUICK, RIGHT_TAX};
use crate::support::{Answer, answer, binary, tools_path};

const TOKEN: &str = "ghs_OfTheStandInsWorkflow";

struct Job {
    hub: Hub,
    folder: TempDir,
    name: &'static str,
}

impl Job {
    /// `access` is what the token may do with pull requests.
    fn new(changes: Files, access: &str) -> Self {
        let hub = Hub::start();
        hub.create_repo("shop", &[SHOP, &QUICK, changes].concat());
        for setting in ["uploadpack.allowAnySHA1InWant", "uploadpack.allowFilter"] {
            hub.git(0).run(&["config", setting, "true"]);
        }
        let permissions = [("contents", "read"), ("pull_requests", access), (OF_A_WORKFLOW, "read")];
        let permissions = permissions.map(|(name, level)| (name.to_owned(), level.to_owned())).into();
        hub.world().tokens.insert(TOKEN.into(), Token { repo: Some(0), permissions, is_expired: false });
        Self { hub, folder: TempDir::new().unwrap(), name: "review" }
    }

    fn checkout(&self) -> PathBuf {
        self.folder.path().join("checkout")
    }

    #[track_caller]
    fn git(&self, arguments: &[&str]) {
        let mut git = Command::new("git");
        let done = git.args(arguments).current_dir(self.checkout()).env("no_proxy", "*").output().unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    }

    /// Does what `actions/checkout` does. A token that can write is kept from the stand-in's git, which is for the App.
    fn check_out(&self, commit: &str, options: &[&str]) {
        let _ = fs::remove_dir_all(self.checkout());
        fs::create_dir(self.checkout()).unwrap();
        let may_write = self.hub.world().tokens[TOKEN].permissions["pull_requests"] == "write";
        let origin = match may_write {
            true => format!("file://{}", self.hub.git(0).path().display()),
            false => format!("{}/acme/shop", self.hub.url),
        };
        let login = format!("AUTHORIZATION: basic {}", BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}")));
        self.git(&["init", "--quiet"]);
        self.git(&["remote", "add", "origin", &origin]);
        self.git(&["config", &format!("http.{}/.extraheader", self.hub.url), &login]);
        self.git(&[&["fetch", "--quiet", "--no-tags"], options, &["origin", commit]].concat());
        self.git(&["checkout", "--quiet", "--detach", commit]);
    }

    fn main(&self) -> String {
        self.hub.git(0).run(&["rev-parse", "main"])
    }

    fn pull_event(&self, pull: Pull, owner: &str) -> Value {
        let side =
            |sha, branch, owner| json!({"sha": sha, "ref": branch, "repo": {"full_name": format!("{owner}/shop")}});
        let (base, head) = (side(self.main(), "main", "acme"), side(self.hub.head(pull), "topic", owner));
        let pull = json!({"number": pull.number, "base": base, "head": head, "title": "A change", "body": null,
            "draft": false, "labels": [], "user": {"login": "dev"}});
        json!({"action": "synchronize", "pull_request": pull})
    }

    fn review(&self, pull: Pull) -> Answer {
        self.check_out(&self.hub.head(pull), &["--depth=1"]);
        self.run("pull_request", &self.pull_event(pull, "acme"))
    }

    fn run(&self, name: &str, event: &Value) -> Answer {
        let file = |name: &str| self.folder.path().join(name);
        for (name, content) in
            [("event.json", event.to_string()), ("summary", String::new()), ("output", String::new())]
        {
            fs::write(file(name), content).unwrap();
        }
        let mut sprag = Command::new(binary());
        sprag
            .args(["action", "--name", self.name])
            .current_dir(self.checkout())
            .env_clear()
            .env("HOME", self.folder.path());
        sprag.env("PATH", tools_path()).env("SPRAG_DATA_DIR", file("data"));
        sprag.envs([("GITHUB_EVENT_NAME", name), ("GITHUB_REPOSITORY", "acme/shop"), ("GITHUB_RUN_ID", "7")]);
        sprag.envs([("GITHUB_API_URL", &self.hub.url), ("GITHUB_SERVER_URL", &self.hub.url)]);
        sprag.envs([("GITHUB_TOKEN", TOKEN), ("GH_TOKEN", TOKEN), ("DATABASE_PASSWORD", "of the job")]);
        sprag.env("PRICE_LIST", self.checkout().join("prices.txt"));
        sprag.env("GITHUB_EVENT_PATH", file("event.json")).env("SHARED_DATABASE", file("database"));
        let said = answer(sprag.env("GITHUB_STEP_SUMMARY", file("summary")).env("GITHUB_OUTPUT", file("output")));
        assert_eq!(self.hub.world().violations, [""; 0]);
        said
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    #[track_caller]
    fn assert_verdict(&self, said: &Answer, verdict: &str, status: i32) {
        let found = (self.read("output").lines().next().map(str::to_owned), said.status);
        assert_eq!(
            found,
            (Some(format!("verdict={verdict}")), status),
            "{}{}{}",
            said.stdout,
            said.stderr,
            self.read("summary")
        );
    }

    /// How many comments and review comments there are.
    fn comments(&self, pull: Pull) -> (usize, usize) {
        let mut world = self.hub.world();
        (world.thread(pull).comments.len(), world.thread(pull).review_comments.len())
    }
}

#[test]
fn a_pull_request_in_a_shallow_checkout_gets_the_review_and_keeps_one_comment() {
    let settings = (crate::story::SETTINGS, "guard: {setup: [], reruns: 1, services: ['redis:7']}\n");
    let job = Job::new(&[settings], "write");
    let pull = job.hub.prepare_pull(0, "dev", &[(PRICES, &tax(WRONG_TAX))]);
    job.hub.commit(pull, &[("README.md", "A shop.\n")]);
    job.hub.git(0).commit("main", &[("NEWS.md", "The base has moved on.\n")]);

    let said = job.review(pull);

    job.assert_verdict(&said, "fail", 1);
    assert_eq!(job.read("output"), "verdict=fail\nregressions=1\nguard=failure\nscan=success\nscope=neutral\n");
    assert!(job.read("summary").contains("test_a_total_includes_tax") && !job.read("summary").contains("/sprag "));
    assert!(said.stdout.contains("\n::error file=shop/prices.py,line=6,"), "{}", said.stdout);
    assert!(!job.read("summary").contains("bubblewrap"), "{}", job.read("summary"));
    assert_eq!(job.comments(pull), (1, 1));
    assert!(job.hub.world().repos[0].check_runs.is_empty());

    job.hub.commit(pull, &[(PRICES, &tax(RIGHT_TAX))]);
    job.assert_verdict(&job.review(pull), "pass", 0);
    assert_eq!(job.comments(pull), (1, 0));
}

#[test]
fn a_forks_read_only_token_fetches_a_partial_checkout_and_is_no_error() {
    let job = Job::new(&[], "read");
    let pull = job.hub.prepare_pull(0, "stranger", &[(PRICES, &tax(WRONG_TAX))]);
    job.check_out(&job.hub.head(pull), &["--depth=1", "--filter=blob:none"]);

    let said = job.run("pull_request", &job.pull_event(pull, "stranger"));

    job.assert_verdict(&said, "fail", 1);
    assert!(
        said.stdout.contains("The token may not comment") && !said.stdout.contains("::warning title=Sprag"),
        "{}",
        said.stdout
    );
    assert_eq!(job.comments(pull), (0, 0));
}

#[test]
fn a_merge_group_and_a_push_are_compared_with_their_bases() {
    let job = Job::new(&[], "write");
    let (git, first) = (job.hub.git(0), job.main());
    let push = |branch: &str, before: &str, after: &str| {
        job.check_out(after, &["--depth=1"]);
        let repository = json!({"full_name": "acme/shop", "default_branch": "main"});
        job.run(
            "push",
            &json!({"ref": format!("refs/heads/{branch}"), "before": before, "after": after, "repository": repository}),
        )
    };

    let broken = git.commit("topic", &[(PRICES, &tax(WRONG_TAX))]);
    job.check_out(&broken, &[]);
    let group =
        json!({"head_sha": broken, "base_sha": first, "base_ref": "refs/heads/main", "head_ref": "refs/heads/queue"});
    job.assert_verdict(
        &job.run("merge_group", &json!({"action": "checks_requested", "merge_group": group})),
        "fail",
        1,
    );

    let still_broken = git.commit("topic", &[("shop/more.py", "MORE = 1\n")]);
    job.assert_verdict(&push("topic", &broken, &still_broken), "fail", 1);
    job.assert_verdict(&push("main", &"0".repeat(40), &first), "skipped", 0);
    job.assert_verdict(&push("main", &first, &git.commit("main", &[(PRICES, &tax(RIGHT_TAX))])), "pass", 0);
    assert!(job.hub.world().calls.is_empty());
}

#[test]
fn other_events_and_a_missing_checkout_are_refused_with_a_remedy() {
    let job = Job::new(&[], "write");
    let pull = job.hub.prepare_pull(0, "stranger", &[(PRICES, &tax(WRONG_TAX))]);
    fs::create_dir(job.checkout()).unwrap();
    for (name, event, remedy) in [
        ("pull_request_target", job.pull_event(pull, "stranger"), "Start the workflow on `pull_request`"),
        ("schedule", json!({}), "Start the workflow on `pull_request`, `merge_group` or `push`"),
        ("pull_request", json!({}), "does not hold a `pull_request` event"),
        ("pull_request", job.pull_event(pull, "stranger"), "Add `actions/checkout`"),
    ] {
        let said = job.run(name, &event);
        assert!(
            said.status == 2 && said.stdout.starts_with("::error") && said.stdout.contains(remedy),
            "{name}: {}",
            said.stdout
        );
    }
}

#[test]
fn the_tests_get_the_jobs_secrets_but_not_the_token_and_cannot_forge_a_command() {
    let job = Job::new(&[], "write");
    let settings = job.checkout().join(".git/config");
    let test = format!(
        r#"import os

def test_the_environment():
    assert os.environ["DATABASE_PASSWORD"] == "of the job"
    assert not [name for name, value in os.environ.items() if value.startswith("ghs_") or name == "GITHUB_OUTPUT"]
    assert "AUTHORIZATION" not in open({settings:?}).read()

def test_forging():
    print("::error::forged")
    assert False, "no\n::error::forged\r::stop-commands::a ##[error]forged"
"#
    );
    let pull = job.hub.prepare_pull(0, "dev", &[("tests/test_job.py", &test)]);

    let said = job.review(pull);

    job.assert_verdict(&said, "fail", 1);
    assert!(
        job.read("summary").contains("1 failing new test") && job.read("summary").contains("test_forging"),
        "{}",
        job.read("summary")
    );
    let log = said.stdout + &said.stderr;
    let mut commands = log.split(['\n', '\r']).filter(|line| line.trim_start().starts_with("::"));
    assert!(commands.all(|line| line.contains(" file=")) && !log.contains("##["), "{log}");
    assert!(fs::read_to_string(settings).unwrap().contains("AUTHORIZATION"), "later steps have their login");
}

#[test]
fn a_service_that_the_head_has_damaged_never_makes_a_failure_an_old_one() {
    let test = "import os\n\ndef test_the_database():\n    assert not os.path.exists(os.environ['SHARED_DATABASE'])\n";
    let job = Job::new(&[("tests/test_database.py", test)], "write");
    let damage = "import os\n\ndef test_migrating():\n    open(os.environ['SHARED_DATABASE'], 'w').close()\n";

    let said = job.review(job.hub.prepare_pull(0, "dev", &[("tests/test_a_migration.py", damage)]));

    job.assert_verdict(&said, "inconclusive", 3);
    assert!(job.read("summary").contains("the head may have changed their data"));
}

#[test]
fn a_failure_that_was_cached_on_the_base_excuses_nothing() {
    let test = "import os\nfrom shop.prices import with_tax\n\ndef test_the_database():\n    \
        assert not os.path.exists(os.environ['SHARED_DATABASE']) and with_tax(5) == 6\n";
    let job = Job::new(&[("tests/test_database.py", test)], "write");
    let outage = job.folder.path().join("database");
    fs::write(&outage, "").unwrap();
    job.assert_verdict(&job.review(job.hub.prepare_pull(0, "dev", &[(PRICES, &tax(RIGHT_TAX))])), "pass", 0);
    fs::remove_file(outage).unwrap();

    let pull = job.hub.prepare_pull(0, "dev", &[(PRICES, &tax("net + net * 20 // 100 + (net == 5)"))]);

    job.assert_verdict(&job.review(pull), "fail", 1);
}

#[test]
fn a_variable_that_points_into_the_jobs_checkout_gives_each_side_its_own_files() {
    let test = "import os\n\ndef test_the_list():\n    assert open(os.environ['PRICE_LIST']).read() == '2'\n";
    let job = Job::new(&[("tests/test_list.py", test), ("prices.txt", "2")], "write");

    job.assert_verdict(&job.review(job.hub.prepare_pull(0, "dev", &[("prices.txt", "3")])), "fail", 1);
}

#[test]
fn each_job_keeps_to_its_own_comments() {
    let mut job = Job::new(&[], "write");
    let pull = job.hub.prepare_pull(0, "dev", &[(PRICES, &tax(WRONG_TAX))]);
    job.review(pull);
    job.hub.commit(pull, &[(PRICES, &tax(RIGHT_TAX))]);

    job.name = "another part of the matrix";
    job.assert_verdict(&job.review(pull), "pass", 0);

    assert_eq!(job.comments(pull), (2, 1));
}

#[test]
fn a_submodules_login_is_hidden_too() {
    let job = Job::new(&[], "write");
    let settings = job.checkout().join(".git/modules/part/config");
    let test = format!("def test_the_login():\n    assert 'AUTHORIZATION' not in open({settings:?}).read()\n");
    let pull = job.hub.prepare_pull(0, "dev", &[("tests/test_login.py", &test)]);
    job.check_out(&job.hub.head(pull), &[]);
    let origin = job.hub.git(0).path().display().to_string();
    job.git(&["-c", "protocol.file.allow=always", "submodule", "--quiet", "add", &origin, "part"]);
    job.git(&["-C", "part", "config", "http.https://github.example/.extraheader", "AUTHORIZATION: basic abc"]);

    job.assert_verdict(&job.run("pull_request", &job.pull_event(pull, "acme")), "pass", 0);
    assert!(fs::read_to_string(settings).unwrap().contains("AUTHORIZATION"));
}

#[test]
fn the_release_is_installed_only_if_it_matches_its_checksum() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("sprag"), "#!/bin/sh\necho the release\n").unwrap();
    let pack = ["-czf", "archive", "--mode=755", "sprag"];
    assert!(Command::new("tar").args(pack).current_dir(folder.path()).status().unwrap().success());
    let archive = fs::read(folder.path().join("archive")).unwrap();
    let name = format!("sprag-{}-unknown-linux-gnu.tar.gz", std::env::consts::ARCH);
    let mut releases = axum::Router::new();
    for (owner, content) in [("whole", archive.clone()), ("cut-off", archive[..20].to_vec())] {
        let path = format!("/{owner}/sprag/releases/download/v{}/{name}", env!("CARGO_PKG_VERSION"));
        let checksum = format!("{}  {name}\n", hex::encode(Sha256::digest(&archive)));
        releases =
            releases.route(&format!("{path}.sha256"), get(async || checksum)).route(&path, get(async || content));
    }
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, releases).into_future());
    let install = |repository: &str| {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/install-for-action"));
        script.arg(folder.path().join("program")).env("no_proxy", "*").env("GITHUB_SERVER_URL", &url);
        let said = answer(script.env("ACTION_REPOSITORY", repository));
        (said.status, said.stdout)
    };

    let (status, said) = install("cut-off/sprag");
    assert!(
        status == 2
            && said.contains("does not match its checksum")
            && !folder.path().join("program/bin/sprag").exists()
    );
    assert_eq!(install("whole/sprag"), (0, "the release\n".into()));
    assert_eq!(install("cut-off/sprag"), (0, "the release\n".into()), "the cached program needs no download");
}
