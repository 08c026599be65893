//! What the operator sets and sees.

use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;

use crate::hub::{self, Hub};
use crate::story::{self, NO_GUARD, RIGHT_TAX, Story, UNGUARDED};
use crate::support::{answer, binary};

#[test]
fn a_webhook_is_answered_by_its_signature_and_its_body_alone() {
    let story = Story::with_settings(&[NO_GUARD], &[("SPRAG_MAX_WEBHOOK_MB", "1")]);
    let pull = story.hub.prepare_pull(story.repo, "dev", &[]);
    let opened = story.hub.pull_event(pull, "opened").payload.to_string();
    let form = url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", &opened).finish();
    let post = |event: &str, id: &str, body: &str, signed: &str| {
        let kind = if body.starts_with("payload=") { "application/x-www-form-urlencoded" } else { "application/json" };
        let request = hub::http_client().post(format!("{}/webhook", story.server.url)).header("content-type", kind);
        let request = request.header("x-github-event", event).header("x-github-delivery", id);
        let request = request.header("x-hub-signature-256", hub::sign(signed.as_bytes())).body(body.to_owned());
        request.send().unwrap().status().as_u16()
    };
    let (unreadable, huge) = (r#"{"action": "opened"}"#, " ".repeat((1 << 20) + 1));
    let silent_github = story.hub.world();
    assert_eq!(post("pull_request", "1", &opened, "another body"), 401);
    assert_eq!(post("pull_request", "2", unreadable, unreadable), 400);
    assert_eq!(post("pull_request", "3", &huge, &huge), 413);
    assert_eq!(post("invented", "4", unreadable, unreadable), 202);
    assert_eq!(post("pull_request", "5", &form, &form), 202);
    assert_eq!(post("pull_request", "5", &opened, &opened), 202);
    drop(silent_github);

    assert_eq!(story.conclusions(pull)[1], "success");
    let metrics = story.server.get("/metrics").1;
    for outcome in ["unsigned", "unreadable", "too_large", "stored", "repeated"] {
        assert!(metrics.contains(&format!("sprag_deliveries_total{{outcome=\"{outcome}\"}} 1\n")), "{metrics}");
    }
    assert!(metrics.contains("sprag_jobs_total{kind=\"refresh\",outcome=\"done\"} 1\n"), "{metrics}");
}

#[test]
fn wrong_settings_are_refused_with_their_remedy() {
    let (hub, folder) = (Hub::start(), tempfile::tempdir().unwrap());
    let file = folder.path().join("sprag.toml");
    std::fs::write(&file, "workers = 2\nsandbox_mount = ['/opt']\n").unwrap();
    for (name, value, remedy) in [
        ("SPRAG_WEBHOOK_SECRET", "", "Set SPRAG_WEBHOOK_SECRET"),
        ("SPRAG_APP_ID", "Iv1.abc", "App ID"),
        ("SPRAG_PRIVATE_KEY", "hunter2", "PEM"),
        ("SPRAG_DATABASE_URL", "mysql://root:hunter2@127.0.0.1/sprag", "postgres://"),
        ("SPRAG_WORKERS", "0", "--workers"),
        ("SPRAG_LISTEN", hub.url.trim_start_matches("http://"), "SPRAG_LISTEN"),
        (
            "SPRAG_SETTINGS",
            file.to_str().unwrap(),
            "line 2: there is no setting `sandbox_mount`. The nearest is `sandbox_mounts`",
        ),
    ] {
        let refusal = answer(story::command(&hub, folder.path()).env(name, value).stderr(std::process::Stdio::piped()));
        assert!(refusal.status == 2 && refusal.stderr.contains(remedy), "{name}: {}", refusal.stderr);
        assert!(!refusal.stderr.contains("hunter2"));
    }
}

#[test]
fn every_setting_is_documented() {
    let help = answer(Command::new(binary()).args(["serve", "--help"])).stdout;
    let variables = regex::Regex::new(r"SPRAG_[A-Z_]+").unwrap();
    assert!(variables.find_iter(&help).count() > 20);
    for variable in variables.find_iter(&help) {
        assert!(include_str!("../../docs/app.md").contains(variable.as_str()), "{}", variable.as_str());
    }
}

#[test]
fn code_runs_only_for_allowed_owners_and_a_variable_outranks_the_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "allowed_owners = ['globex']\nlog_format = 'json'\n").unwrap();
    let story =
        Story::with_settings(&[], &[("SPRAG_SETTINGS", file.path().to_str().unwrap()), ("SPRAG_LOG_FORMAT", "text")]);
    let pull = story.open(RIGHT_TAX);
    assert_eq!(story.conclusions(pull), ["action_required", "success", "success"]);
    assert!(story.report(pull, "guard").contains("SPRAG_ALLOWED_OWNERS") && !story.server.log().starts_with('{'));
}

#[test]
fn a_repository_past_the_limit_is_refused_by_name() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = std::iter::repeat_with(|| random.alphanumeric()).take(2 << 20).collect();
    let story = Story::with_settings(&[("noise.txt", &noise)], &[("SPRAG_MAX_REPOSITORY_MB", "1")]);
    let pull = story.open(RIGHT_TAX);
    assert_eq!(story.conclusions(pull), ["action_required"; 3]);
    assert!(story.summary(pull).contains("SPRAG_MAX_REPOSITORY_MB"), "{}", story.summary(pull));
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = answer(Command::new(binary()).args(["completions", shell]));
        assert!(
            script.status == 0 && script.stdout.contains("doctor") && script.stdout.contains("max-data-mb"),
            "{shell}"
        );
    }
    let complete = r#"source <("$0" completions bash); COMP_WORDS=(sprag wor) COMP_CWORD=1; _sprag sprag wor sprag; echo "${COMPREPLY[@]}""#;
    assert_eq!(answer(Command::new("bash").args(["-c", complete]).arg(binary())).stdout, "worker\n");
}

#[test]
fn json_logs_name_each_delivery() {
    let story = Story::with_settings(&[NO_GUARD], &[("SPRAG_LOG_FORMAT", "json")]);
    story.open(RIGHT_TAX);
    story.settle();
    let guid =
        story.hub.world().deliveries.iter().find(|(event, _)| event.name == "pull_request").unwrap().0.guid.clone();
    let lines: Vec<Value> = story.server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["delivery"] == guid && line["status"] == 202));
    assert!(lines.iter().any(|line| line["span"]["delivery"] == guid && line["message"] == "done"));
}

#[test]
fn a_start_prunes_to_the_limits_and_what_went_is_made_again() {
    let mut story = Story::with_settings(&[NO_GUARD], &[("SPRAG_MAX_DATA_MB", "0")]);
    let (pull, folder) = (story.open(RIGHT_TAX), story.folder.path().join("data/repositories/1"));
    story.settle();
    story.server.stop(Signal::TERM);
    assert!(folder.join("cache").exists());
    story.restart();
    story.until("the folder is gone", || (!folder.exists()).then_some(()));
    story.hub.push(pull, &[("README.md", "A shop.\n")]);
    assert_eq!(story.conclusions(pull), UNGUARDED);
}

#[test]
fn calls_to_github_go_through_the_proxy_unless_it_is_exempt() {
    use std::io::{BufRead, BufReader};
    let (hub, folder) = (Hub::start(), tempfile::tempdir().unwrap());
    // Neither answers. The first line that each gets shows who was called, and how.
    let listen = || {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (sender, lines)) = (listener.local_addr().unwrap(), std::sync::mpsc::channel());
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let mut reader = BufReader::new(connection);
                let start = String::from_utf8_lossy(reader.fill_buf().unwrap_or_default()).into_owned();
                let _ = sender.send(start.lines().next().unwrap_or_default().to_owned());
            }
        });
        (address, lines)
    };
    for exempt in ["", "127.0.0.1"] {
        let [(github, at_github), (proxy, at_proxy)] = [listen(), listen()];
        let mut command = story::command(&hub, folder.path());
        command.env("SPRAG_GITHUB_API_URL", format!("https://{github}")).env("NO_PROXY", exempt);
        let _server =
            crate::server::Server::start(command.env("HTTPS_PROXY", format!("http://{proxy}")), &hub, folder.path());
        let (called, passed_over) = if exempt.is_empty() { (at_proxy, at_github) } else { (at_github, at_proxy) };
        let line = called.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
        assert_eq!(line == format!("CONNECT {github} HTTP/1.1"), exempt.is_empty(), "{line}");
        assert!(passed_over.try_recv().is_err());
    }
}
