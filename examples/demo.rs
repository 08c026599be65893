//! Watch Sprag review a pull request, with no GitHub account: `cargo run --example demo`.
//!
//! It starts the real server and a stand-in for GitHub on loopback, opens a pull request that gets a tax wrong, sends
//! its signed webhook, and prints what the server posts.
#![allow(dead_code, unused_imports, reason = "the stand-in is shared with the tests, which use the rest of it")]

#[path = "../tests/app/hub/mod.rs"]
mod hub;
#[path = "../tests/app/sample.rs"]
mod sample;
#[path = "../tests/app/server.rs"]
mod server;

use std::process::{Command, ExitCode};

use hub::{Hub, Pull};
use serde_json::Value;
use server::Server;
use sprag::testing::sandbox::{Sandbox, Settings};

/// For a machine without pytest: the sample's own small runner, named in its settings as any command can be.
const OWN_RUNNER: &[(&str, &str)] = &[
    (".github/sprag.yml", "guard:\n  setup: []\n  tests: [{command: python3 run_tests.py, report: junit.xml}]\n"),
    ("run_tests.py", include_str!("../fixtures/app/run_tests.py")),
];

fn main() -> ExitCode {
    // Started again with arguments, this program is `sprag`.
    if std::env::args_os().len() > 1 {
        return sprag::testing::cli::main();
    }
    if let Some(missing) = ["git", "python3"].into_iter().find(|program| !works(program)) {
        eprintln!("error: the sample is a Python project in git, and `{missing}` is not on PATH. Install it");
        return ExitCode::from(2);
    }
    let has_sandbox = Sandbox::new(Settings::default()).is_ok();
    let sandbox = if has_sandbox { "bubblewrap" } else { "none, as bubblewrap does not work here" };
    // The sandbox hides the home folder, and with it a pytest that was installed for one user.
    let finds_pytest = Command::new("python3").args(["-I", "-c", "import pytest"]).output();
    let has_pytest = finds_pytest.is_ok_and(|done| done.status.success());
    let runner = if has_pytest { "pytest" } else { "the sample's own runner, as python3 has no pytest" };
    println!("Tests:   {runner}\nSandbox: {sandbox}");

    let (hub, folder) = (Hub::start(), tempfile::tempdir().expect("a temporary folder"));
    let mut serve =
        Server::command(&std::env::current_exe().expect("this program's path"), "serve", &hub, folder.path());
    serve.env("SPRAG_SANDBOX", if has_sandbox { "bwrap" } else { "none" });
    let server = Server::start(&mut serve, &hub, folder.path());
    println!("GitHub:  a stand-in at {}\nSprag:   {}\n", hub.url, server.url);

    let repo = hub.create_repo("shop", &[sample::SHOP, if has_pytest { &[] } else { OWN_RUNNER }].concat());
    let pull = hub.prepare_pull(repo, "dev", &[(sample::PRICES, &sample::tax(sample::WRONG_TAX))]);
    print_part("The pull request", &hub.git(repo).run(&["diff", "--unified=1", "main", &hub.head(pull)]));
    println!("Its signed webhook is answered with {}.\n", hub.tell(pull, "opened"));
    server::eventually(|| server.is_idle().then_some(()));

    if print_review(&hub, pull) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: the review did not catch the break. The server's log:\n{}", server.log());
    ExitCode::FAILURE
}

fn works(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok_and(|done| done.status.success())
}

/// Tells whether the guard failed, as it should.
fn print_review(hub: &Hub, pull: Pull) -> bool {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut world = hub.world();
    let runs = world.repos[pull.repo].check_runs.clone();
    let row = |run: &Value| {
        format!("{:15}{:9} {}\n", text(&run["name"]), text(&run["conclusion"]), text(&run["output"]["title"]))
    };
    print_part("The checks", &runs.iter().map(row).collect::<String>());
    let thread = world.thread(pull);
    for comment in &thread.comments {
        print_part("The comment", &text(&comment["body"]));
    }
    for remark in &thread.review_comments {
        print_part(
            &format!("The review comment on {}:{}", text(&remark["path"]), remark["line"]),
            &text(&remark["body"]),
        );
    }
    runs.iter().any(|run| run["conclusion"] == "failure")
}

fn print_part(title: &str, content: &str) {
    println!("{:─<80}\n{}\n", format!("── {title} "), content.trim_end());
}
