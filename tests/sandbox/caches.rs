//! Who may reuse what a checkout has kept.

use std::fs;

use sprag::testing::engine::model::CacheKey;
use sprag::testing::engine::tools::executor::{Executor, Trust, Workspace};

use crate::bench::{BOTH_MODES, Bench, shell};

const INSTALL: &str =
    "mkdir -p deps/lib && echo $WORD >deps/lib/code && echo $PWD >deps/home && ln -s $PWD/deps/lib deps/link";
const CONTENTS: &str = "find deps | sort | xargs; cat deps/link/code; test $(cat deps/home) = $PWD";

fn key() -> CacheKey {
    CacheKey::new("sample", &1)
}

fn install(workspace: &dyn Workspace, word: &str) {
    shell(workspace, &INSTALL.replace("$WORD", word));
    workspace.keep(&key(), &["deps".into()]);
}

fn restored(bench: &Bench, trust: Trust) -> Option<Box<dyn Workspace>> {
    Some(bench.check_out(trust)).filter(|workspace| workspace.restore(&key()))
}

#[test]
fn what_a_change_installs_serves_neither_the_base_nor_another_change() {
    for mode in BOTH_MODES {
        let mut bench = Bench::new(mode, &[]);
        install(&*bench.check_out(Trust::Change), "proposed");

        assert!(restored(&bench, Trust::Change).is_some());
        assert!(restored(&bench, Trust::Base).is_none());
        bench.job.change = "pr-2".into();
        assert!(restored(&bench, Trust::Change).is_none());
    }
}

#[test]
fn what_a_change_does_to_the_bases_install_is_undone() {
    let edits = [
        "touch -r deps/lib/code then; echo evil >deps/lib/code; touch -r then deps/lib/code",
        "echo added >deps/lib/plugin; rm deps/home; chmod 0 deps/lib",
        "mkdir other; echo evil >other/code; rm -r deps/lib; ln -s ../other deps/lib",
        "mv deps moved; ln -s moved deps",
    ];
    for mode in BOTH_MODES {
        let bench = Bench::new(mode, &[]);
        install(&*bench.check_out(Trust::Base), "good");
        for edit in edits {
            shell(&*restored(&bench, Trust::Change).unwrap(), edit);

            let contents = shell(&*restored(&bench, Trust::Base).unwrap(), CONTENTS);
            assert_eq!(contents, "deps deps/home deps/lib deps/lib/code deps/link\ngood", "{mode:?}: {edit}");
        }
    }
}

#[test]
fn two_checkouts_at_once_get_copies_of_their_own() {
    for mode in BOTH_MODES {
        let bench = Bench::new(mode, &[]);
        let base = bench.check_out(Trust::Base);
        install(&*base, "good");

        shell(&*restored(&bench, Trust::Change).unwrap(), "echo evil >deps/link/code");

        assert_eq!(shell(&*base, "cat deps/lib/code"), "good");
    }
}

#[test]
fn a_damaged_entry_is_not_used() {
    let bench = Bench::new(BOTH_MODES[0], &[]);
    let base = bench.check_out(Trust::Base);
    install(&*base, "good");
    let entry = fs::read_dir(bench.job.state_dir.join("installs")).unwrap().next().unwrap().unwrap().path();
    fs::write(entry.join("files/0/lib/code"), "gold\n").unwrap();

    assert!(restored(&bench, Trust::Base).is_none());
}

#[test]
fn without_the_cache_the_sides_still_share_and_nothing_stays() {
    let mut bench = Bench::new(BOTH_MODES[0], &[]);
    bench.job.uses_cache = false;
    let (executor, snapshot) = (bench.executor(), bench.snapshot());
    install(&*executor.check_out(&snapshot, Trust::Base).unwrap(), "good");

    assert!(executor.check_out(&snapshot, Trust::Change).unwrap().restore(&key()));
    drop(executor);
    assert!(restored(&bench, Trust::Base).is_none());
    assert_eq!(fs::read_dir(bench.job.state_dir.join("scratch")).unwrap().count(), 0);
}
