//! The caps on one run. They hold with and without bubblewrap.

use std::thread;
use std::time::Duration;

use sprag::testing::engine::model::Cancellation;
use sprag::testing::engine::tools::executor::{Command, Ending, Executor, Limit, Trust};
use sprag::testing::sandbox::Limits;

use crate::bench::{BOTH_MODES, Bench, is_running, run, wait_until};
use crate::support::Checkout;

/// An argument for `sleep` by which its process can be found.
fn long_while() -> String {
    format!("120.{}", fastrand::u64(..))
}

#[track_caller]
fn assert_stopped(limits: Limits, line: &str, expected: Ending) {
    for mode in BOTH_MODES {
        let (mut bench, word) = (Bench::new(mode, &[]), long_while());
        bench.settings.limits = limits;
        assert_eq!(bench.run(&Command::shell(&line.replace("LONG", &word))).ending, expected, "{mode:?}");
        assert!(!is_running(&word), "{mode:?}");
    }
}

#[test]
fn time_is_capped_by_the_operator() {
    let time = Duration::from_millis(300);
    assert_stopped(Limits { time, ..Limits::default() }, "trap '' TERM; sleep LONG", Ending::TimedOut(time));
}

#[test]
fn memory_is_capped_over_all_processes() {
    let line = r#"for n in 1 2 3 4; do perl -e 'vec($held, 20e6, 8) = 1; sleep shift' LONG & done; wait"#;
    let limits = Limits { memory: 50 << 20, ..Limits::default() };
    assert_stopped(limits, line, Ending::OverLimit(Limit::Memory { bytes: limits.memory }));
}

#[test]
fn processes_are_capped() {
    let line = "for n in $(seq 30); do sleep LONG & done; wait";
    assert_stopped(
        Limits { processes: 20, ..Limits::default() },
        line,
        Ending::OverLimit(Limit::Processes { count: 20 }),
    );
}

#[test]
fn disk_is_capped_over_checkout_temporary_and_deleted_files() {
    let line =
        "exec 3>gone; rm gone; fill() { head -c 4M /dev/zero; }; fill >&3; fill >here; fill >$TMPDIR/there; sleep LONG";
    let limits = Limits { disk: 10 << 20, ..Limits::default() };
    assert_stopped(limits, line, Ending::OverLimit(Limit::Disk { bytes: limits.disk }));
}

#[test]
fn nothing_outlives_a_run_not_even_a_daemon() {
    let line = "sleep LONG & (setsid sh -c ': >started; exec sleep LONG' &); until test -e started; do sleep 0.01; done; exit 7";
    assert_stopped(Limits::default(), line, Ending::Exited(7));
}

#[test]
fn output_keeps_its_ends_unless_it_goes_to_a_file() {
    for mode in BOTH_MODES {
        let mut bench = Bench::new(mode, &[]);
        bench.settings.limits.output = 4000;
        let (workspace, flood) = (bench.check_out(Trust::Change), Command::shell("cat; seq 100000; seq 100000 >&2"));

        let finished = run(&*workspace, &flood);
        assert!(
            finished.succeeded()
                && finished.stdout.contains("left out")
                && finished.stdout.len() + finished.stderr.len() < 4100
        );
        assert!(finished.stdout.starts_with("1\n2\n") && finished.stderr.ends_with("99999\n100000\n"));

        run(&*workspace, &flood.stdout_to("report"));
        assert_eq!(workspace.text("report".as_ref()).unwrap().lines().count(), 100_000);
    }
}

#[test]
fn cancelling_ends_a_run() {
    for mode in BOTH_MODES {
        let bench = Bench::new(mode, &[]);
        let (workspace, cancellation, word) = (bench.check_out(Trust::Change), Cancellation::default(), long_while());
        thread::scope(|scope| {
            let running = scope.spawn(|| workspace.run(&Command::new("sleep").arg(&word), &cancellation));
            wait_until("it runs", || is_running(&word));
            cancellation.cancel();
            assert_eq!(running.join().unwrap().unwrap().ending, Ending::Cancelled);
        });
        assert!(!is_running(&word));
    }
}

#[test]
fn signals_and_missing_programs_are_told_apart() {
    for mode in BOTH_MODES {
        let bench = Bench::new(mode, &[]);
        assert_eq!(bench.run(&Command::shell("kill -s KILL $$")).ending, Ending::Exited(137));
        assert_eq!(bench.run(&Command::new("no-such-program")).ending, Ending::NotFound);
        assert_eq!(bench.run(&Command::new("./no-such-script")).ending, Ending::NotFound);
    }
}

#[test]
fn a_checkout_over_the_disk_limit_is_refused() {
    let text = "x".repeat(600_000);
    let mut bench = Bench::new(BOTH_MODES[0], &[("a", &text), ("b", &text)]);
    bench.settings.limits.disk = 1 << 20;

    let error = bench.executor().check_out(&bench.snapshot(), Trust::Change).err().unwrap();
    assert!(error.to_string().contains("SPRAG_MAX_DISK_MB"), "{error}");
}

#[test]
fn a_killed_sprag_takes_its_commands_along_and_the_next_clears_its_folders() {
    for sandbox in ["none", "bwrap"] {
        let word = long_while();
        let settings = format!("guard:\n  setup: [sleep {word}]\n");
        let repo = Checkout::with(&[(".github/sprag.yml", &settings), ("test_a.py", "def test_a(): pass\n")]);
        repo.commit(&[("a.py", "")]);
        let arguments = ["guard", "--sandbox", sandbox];
        let mut sprag = repo.command(&arguments).spawn().unwrap();
        wait_until("the command runs", || is_running(&word));

        sprag.kill().and_then(|()| sprag.wait()).unwrap();

        wait_until("the command has ended", || !is_running(&word));
        let state = std::fs::read_dir(repo.data_dir().join("checkouts")).unwrap().next().unwrap().unwrap().path();
        let leftovers = || std::fs::read_dir(state.join("scratch")).unwrap().count();
        assert!(leftovers() > 0);
        let answer = repo.sprag(&[&arguments[..], &["--max-run-seconds", "0"]].concat());
        assert_eq!((answer.status, leftovers()), (3, 0));
    }
}
