//! `sprag doctor`

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::hub::{Hub, MANIFEST};
use crate::story::{self, NO_GUARD, RIGHT_TAX, Story};
use crate::support::{answer, binary};

/// With few tools on `PATH`, since each is started.
fn doctor(hub: &Hub, folder: &Path) -> Command {
    let bin = folder.join("tools/bin");
    std::fs::create_dir_all(&bin).unwrap();
    for program in ["bwrap", "perl"] {
        let _ = std::os::unix::fs::symlink(Path::new("/usr/bin").join(program), bin.join(program));
    }
    let mut command = story::command_of(&binary(), "doctor", hub, folder);
    command.env("PATH", bin);
    command
}

/// The exit status, and each finding as `status subject: message → remedy`.
fn findings(doctor: &mut Command) -> (i32, String) {
    let answer = answer(doctor.args(["--format", "json"]));
    let line = |row: &serde_json::Value| {
        let [status, subject, message, remedy] =
            ["status", "subject", "message", "remedy"].map(|field| row[field].as_str().unwrap_or_default());
        format!("{status} {subject}: {message} → {remedy}\n")
    };
    (answer.status, answer.json()["findings"].as_array().unwrap().iter().map(line).collect())
}

#[track_caller]
fn assert_says(found: &str, lines: &[&str]) {
    for line in lines {
        assert!(regex::Regex::new(line).unwrap().is_match(found), "expected {line:?} in:\n{found}");
    }
}

#[test]
fn a_working_server_has_no_problem_until_things_are_changed() {
    let story = Story::begin(&[NO_GUARD]);
    let (hub, folder) = (&story.hub, story.folder.path());
    let pull = story.open(RIGHT_TAX);
    story.settle();
    let well = answer(&mut doctor(hub, folder));
    assert_eq!(well.status, 0, "{}", well.stdout);
    assert_says(
        &well.stdout,
        &[
            "ok +credentials .* App sprag",
            "ok +permissions",
            "ok +events",
            "ok +installations",
            "SQLite, up to date",
            "bubblewrap works",
            r"ok +toolchains +perl 5\.",
            r"not on PATH: .*go \(for go\)",
        ],
    );

    let mut manifest = MANIFEST.clone();
    (manifest["default_permissions"]["checks"], manifest["default_permissions"]["actions"]) =
        (json!("read"), json!("write"));
    manifest["default_events"] =
        json!(["pull_request", "push", "release", "repository", "workflow_run", "merge_group"]);
    hub.world().registration.manifest = Some(manifest);
    hub.world().registration.webhook_secret = Some("another".into());
    assert_eq!(hub.tell(pull, "reopened"), 401);
    // It works outside the sandbox, which hides the file that it needs.
    let (tool, library) = (folder.join("tools/bin/go"), folder.join("library"));
    std::fs::write(&library, "echo go1.99").unwrap();
    std::fs::write(&tool, format!("#!/bin/sh\n. {}\n", library.display())).unwrap();
    std::fs::set_permissions(&tool, PermissionsExt::from_mode(0o755)).unwrap();
    let (status, found) = findings(&mut doctor(hub, folder));
    assert_eq!(status, 1);
    assert_says(
        &found,
        &[
            "problem permissions: the App lacks checks: write → .*Permissions & events",
            "problem events: the App does not get issue_comment →",
            "problem installations: acme has yet to accept actions: write",
            "problem webhook: .*signature → .*SPRAG_WEBHOOK_SECRET",
            "problem toolchains: go exited .*SPRAG_SANDBOX_MOUNTS",
        ],
    );
}

#[test]
fn each_broken_part_is_named_with_its_remedy_and_nothing_is_created() {
    let (hub, folder) = (Hub::start(), tempfile::tempdir().unwrap());
    let folder = folder.path();
    let (status, found) = findings(story::without_app(doctor(&hub, folder)).env("PATH", folder));
    assert_eq!(status, 1);
    assert_says(
        &found,
        &["problem credentials: .*sprag serve", "ok database: .*first start", "problem sandbox: .*Install bubblewrap"],
    );
    assert!(!folder.join("data").exists());

    // The stand-in's port, which speaks no PostgreSQL.
    let database = hub.url.replace("http://", "postgres://sprag:hunter2@") + "/sprag";
    let (_, found) = findings(doctor(&hub, folder).env("SPRAG_APP_ID", "43").env("SPRAG_DATABASE_URL", database));
    assert_says(&found, &["problem credentials: .*SPRAG_APP_ID", "problem database: .*SPRAG_DATABASE_URL"]);
    assert!(!found.contains("hunter2"));

    std::fs::create_dir(folder.join("data")).unwrap();
    std::fs::write(folder.join("data/sprag.db"), [7; 4096]).unwrap();
    hub.world().is_suspended = true;
    let (_, found) = findings(doctor(&hub, folder).env("SPRAG_SANDBOX", "none"));
    assert_says(
        &found,
        &[
            "problem database: .*damaged.*backup",
            "warning installations: .*suspended",
            "problem webhook",
            "warning sandbox: it is off",
        ],
    );
}
