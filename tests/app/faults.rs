//! Fault injection: GitHub fails, processes die, files are damaged, the disk fills.

use rustix::process::Signal;

use crate::hub::Fault;
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{self, NO_GUARD, RIGHT_TAX, SHORT_LEASE, Story, UNGUARDED};
use crate::support::binary;

#[test]
fn errors_lost_answers_limits_and_expired_tokens_are_outlasted() {
    let story = Story::begin(&[]);
    story.hub.world().faults.extend([
        ("POST", "access_tokens", Fault::BadGateway),
        ("GET", "pulls/1", Fault::SpentQuota { seconds: 1 }),
        ("GET", "info/refs", Fault::BadGateway),
        ("POST", "check-runs", Fault::LostAnswer),
        ("PATCH", "check-runs", Fault::BadGateway),
        ("POST", "issues/1/comments", Fault::RateLimit { seconds: 2 }),
        ("POST", "issues/1/comments", Fault::LostAnswer),
        ("POST", "reviews", Fault::LostAnswer),
    ]);
    let (pull, hold) = story.open_and_hold();
    story.hub.world().tokens.values_mut().for_each(|token| token.is_expired = true);
    hold.release();
    story.assert_caught_once(pull);
    assert_eq!(story.hub.world().faults, []);

    story.hub.push(pull, &[("README.md", "A shop.\n")]);
    story.assert_caught_once(pull);
    let (shown, world) = (story.server.log() + &story.server.get("/metrics").1, story.hub.world());
    assert!(shown.contains(&world.deliveries[0].0.guid));
    assert!(world.tokens.keys().all(|token| !shown.contains(token)) && !shown.contains(crate::hub::WEBHOOK_SECRET));
}

#[test]
fn a_drain_hands_work_back_and_a_crash_loses_neither_it_nor_what_was_missed() {
    let mut story = Story::with_settings(&[], &[SHORT_LEASE, ("SPRAG_DRAIN_SECONDS", "0")]);
    let (pull, hold) = story.open_and_hold();
    assert!(story.server.stop(Signal::TERM).success());
    assert!(!hold.is_waiting());

    story.restart();
    story.until("the tests run again", || hold.is_waiting().then_some(()));
    story.server.stop(Signal::KILL);
    hold.release();
    let missed = story.open(WRONG_TAX);
    story.restart();
    story.until("the missed delivery is asked for", || story.check(missed, "guard").get("id").cloned());
    story.assert_caught_once(pull);
    story.assert_caught_once(missed);
}

#[test]
fn a_job_that_keeps_killing_its_process_is_ended_saying_so() {
    let mut story = Story::with_settings(&[], &[SHORT_LEASE, ("SPRAG_MAX_CRASHES", "1")]);
    let (pull, _hold) = story.open_and_hold();
    story.server.stop(Signal::KILL);
    story.restart();
    assert_eq!(story.conclusions(pull)[0], "action_required");
    assert!(story.summary(pull).contains("process died"));
}

#[test]
fn a_damaged_copy_is_fetched_afresh() {
    let story = Story::begin(&[NO_GUARD]);
    let pull = story.open(RIGHT_TAX);
    story.settle();
    for file in std::fs::read_dir(story.folder.path().join("data/repositories/1/git/objects/pack")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|kind| kind == "pack") {
            let length = path.metadata().unwrap().len() as usize;
            std::fs::remove_file(&path).unwrap();
            std::fs::write(path, vec![7; length]).unwrap();
        }
    }
    story.hub.push(pull, &[("README.md", "A shop.\n")]);
    assert_eq!(story.conclusions(pull), UNGUARDED);
}

#[test]
fn damaged_caches_and_a_damaged_queue_are_made_afresh() {
    let mut story = Story::begin(&[]);
    let pull = story.open(WRONG_TAX);
    story.assert_caught_once(pull);
    story.server.stop(Signal::TERM);
    let data = story.folder.path().join("data");
    let kinds = std::fs::read_dir(data.join("repositories/1/cache")).unwrap();
    let entries: Vec<_> = kinds
        .flat_map(|kind| std::fs::read_dir(kind.unwrap().path()).unwrap())
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!entries.is_empty());
    for file in
        entries.into_iter().chain(["queue.db", "queue.db-wal", "repositories/1/git/HEAD"].map(|name| data.join(name)))
    {
        std::fs::write(file, [7; 8192]).unwrap();
    }
    story.restart();
    story.hub.push(pull, &[("README.md", "A shop.\n")]);
    story.assert_caught_once(pull);
}

#[test]
fn deliveries_in_any_order_and_any_number_end_with_the_newest_head() {
    let story = Story::begin(&[NO_GUARD]);
    let (hub, pull) = (&story.hub, story.hub.prepare_pull(story.repo, "dev", &[("a.txt", "a")]));
    let (opened, first) = (hub.pull_event(pull, "opened"), hub.head(pull));
    hub.edit(pull, |pull| pull["state"] = "closed".into());
    let closed = hub.pull_event(pull, "closed");
    hub.edit(pull, |pull| pull["state"] = "open".into());
    let reopened = hub.pull_event(pull, "reopened");
    hub.commit(pull, &[(PRICES, &tax(RIGHT_TAX))]);
    let pushed = hub.pull_event(pull, "synchronize");
    for event in [&pushed, &reopened, &opened, &pushed, &closed] {
        assert_eq!(hub.deliver(event), 202);
        assert_eq!(story.conclusions(pull), UNGUARDED);
    }
    assert_eq!(
        (story.runs_on(&first).len(), story.runs_on(&hub.head(pull)).len(), story.comments(pull).len()),
        (0, 3, 1)
    );
}

#[test]
fn a_full_disk_turns_deliveries_away_and_they_are_fetched_once_there_is_room() {
    // Only the server sees the small disk, and it needs no privileges to mount it. The test reaches the disk through
    // its pid.
    const ON_A_SMALL_DISK: &str = r#"#!/bin/sh
        exec bwrap --die-with-parent --dev-bind / / --size 16777216 --tmpfs "$SPRAG_DATA_DIR" \
            sh -c 'echo $$ > pid; exec "$0" serve' "$PROGRAM""#;
    let story = Story::with_command(&[NO_GUARD], |hub, folder| {
        std::fs::create_dir(folder.join("data")).unwrap();
        std::fs::write(folder.join("serve"), ON_A_SMALL_DISK).unwrap();
        let mut command = story::command_of("sh".as_ref(), "serve", hub, folder);
        command.env("PROGRAM", binary()).env(SHORT_LEASE.0, SHORT_LEASE.1);
        command
    });
    let pid = std::fs::read_to_string(story.folder.path().join("pid")).unwrap();
    let filler = format!("/proc/{}/root{}/data/filler", pid.trim(), story.folder.path().display());

    // Its job is under way when the disk fills.
    story.hub.world().faults.push(("POST", "issues/1/comments", Fault::RateLimit { seconds: 2 }));
    let begun = story.open(RIGHT_TAX);
    story.until("the comment is due", || story.hub.world().faults.is_empty().then_some(()));
    assert_eq!(std::fs::write(&filler, vec![7; 16 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    story.until("it is not ready", || (story.server.get("/readyz").0 == 503).then_some(()));
    let refused = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax("net * 6 // 5"))]);
    assert_eq!((story.hub.tell(refused, "opened"), story.server.get("/healthz").0), (503, 200));
    assert!(story.server.get("/").1.contains("does not accept writes"));

    std::fs::remove_file(filler).unwrap();
    story.until("the delivery is asked for", || story.check(refused, "scan").get("id").cloned());
    for pull in [begun, refused] {
        assert_eq!((story.conclusions(pull), story.comments(pull).len()), (UNGUARDED.map(String::from), 1));
    }
}

#[test]
fn a_log_that_cannot_be_written_stops_nothing() {
    let mut story = Story::begin(&[NO_GUARD]);
    story.server.stop(Signal::TERM);
    let mut command = story::command(&story.hub, story.folder.path());
    command.env("SPRAG_LISTEN", story.server.url.trim_start_matches("http://"));
    story.server.process = command.stderr(std::fs::File::create("/dev/full").unwrap()).spawn().unwrap();
    let pull = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(RIGHT_TAX))]);
    story.until("it takes the delivery", || (story.hub.tell(pull, "opened") == 202).then_some(()));
    assert_eq!(story.conclusions(pull), UNGUARDED);
}

#[test]
fn redelivery_skips_ignored_actions_and_its_rate_limit_holds_up_no_token() {
    let mut story = Story::begin(&[NO_GUARD]);
    story.server.stop(Signal::TERM);
    let missed = story.hub.prepare_pull(story.repo, "dev", &[]);
    for action in ["assigned", "opened"] {
        story.hub.tell(missed, action);
    }
    story.hub.world().faults.push(("POST", "/attempts", Fault::RateLimit { seconds: 600 }));
    story.restart();
    story.until("the limit is met", || story.hub.world().faults.is_empty().then_some(()));

    assert_eq!(story.conclusions(story.open(RIGHT_TAX)), UNGUARDED);
    let asked: Vec<String> =
        story.hub.world().calls.iter().filter(|call| call.ends_with("/attempts")).cloned().collect();
    assert_eq!(asked, ["POST /app/hook/deliveries/1/attempts"]);
}

#[test]
fn a_flood_from_one_installation_does_not_hold_up_another() {
    let story = Story::with_settings(&[NO_GUARD], &[("SPRAG_MAX_WRITES_PER_MINUTE", "1")]);
    for _ in 0..40 {
        story.hub.comment(story.hub.open_issue(story.repo), "stranger", "/sprag help");
    }
    let quiet = story.hub.open_issue(story.hub.create_repo("depot", &[]));
    let mut asked = story.hub.prepare_comment(quiet, "dev", "/sprag help");
    asked.payload["installation"]["id"] = 71.into();
    let began = std::time::Instant::now();
    story.hub.deliver(&asked);

    story.until("it is answered", || story.comments(quiet).pop());
    assert!(began.elapsed().as_secs() < 45, "it waited for the busy installation's next write");
}

#[test]
fn a_command_names_a_full_data_folder_as_the_cause() {
    let repo = crate::support::Checkout::with(crate::sample::SHOP);
    repo.commit(&[(PRICES, &tax(WRONG_TAX))]);
    repo.write("junit.xml", "<testsuite><testcase classname='tests.test_prices' name='test_a'/></testsuite>");
    std::fs::create_dir(repo.data_dir()).unwrap();
    const IMPORT: &str = "history import junit.xml";
    for (before, command) in [("scan", "guard"), ("scan", "map"), ("scan", IMPORT), (IMPORT, "history show")] {
        let script =
            format!(r#""$0" {before} >/dev/null; cat /dev/zero >"$SPRAG_DATA_DIR/filler" 2>/dev/null; "$0" {command}"#);
        let mut on_a_small_disk = std::process::Command::new("bwrap");
        on_a_small_disk.args(["--dev-bind", "/", "/", "--size", "4194304", "--tmpfs"]).arg(repo.data_dir());
        on_a_small_disk.args(["sh", "-c", &script]).arg(binary()).current_dir(repo.path());
        on_a_small_disk.env("SPRAG_DATA_DIR", repo.data_dir()).env("PATH", crate::support::tools_path());
        let answer = crate::support::answer(&mut on_a_small_disk);
        let said = answer.stderr.to_lowercase();
        assert!(
            answer.status == 2 && said.contains("no space left") && said.contains("sprag_data_dir"),
            "{command}: {said}"
        );
        assert!(!said.contains("fsck") && !said.contains("timed out"), "{command}: {said}");
    }
}
