//! Seconds to the first regression, as a share of a bare run of a long suite. The tests wait, as for a database.

use std::process::Command;
use std::time::Instant;

use crate::support::{Checkout, OWN_TOOLS, tools_path};

const MODULES: usize = 60;
const FAULTS: usize = 20;
const HIGHEST_MEDIAN: f64 = 0.2;

/// Each module calls the one with half its number, so a fault in a low one reaches many tests.
fn module(number: usize, fare: usize) -> String {
    let (import, call) = match number / 2 {
        _ if number == 0 => (String::new(), "0"),
        other => (format!("from line_{other} import fare as inner\n"), "inner() * 0"),
    };
    format!("{import}\ndef fare():\n    return {fare} + {call}\n")
}

pub fn measure() -> bool {
    let repo = Checkout::empty();
    for number in 0..MODULES {
        let test = |nth| format!("\ndef test_{nth}():\n    time.sleep(0.1)\n    assert {nth} < 9 or fare() == 2\n");
        let tests: String = (0..10).map(test).collect();
        repo.write(&format!("line_{number}.py"), module(number, 2));
        // The names give no hint of the module.
        let name = format!("tests/test_part_{}.py", number * 7 % MODULES);
        repo.write(&name, format!("import time\nfrom line_{number} import fare\n{tests}"));
    }
    repo.commit(&[OWN_TOOLS, ("pytest.ini", "[pytest]\npythonpath = .\n")]);
    let began = Instant::now();
    let mut pytest = Command::new("pytest");
    pytest.args(["-p", "no:cacheprovider"]).env("PATH", tools_path()).env("PYTHONDONTWRITEBYTECODE", "1");
    assert!(pytest.current_dir(repo.path()).output().unwrap().status.success());
    let bare = began.elapsed().as_secs_f64();

    let mut random = fastrand::Rng::with_seed(20);
    let time = |_| {
        let number = random.usize(..MODULES);
        repo.branch();
        repo.commit(&[(&format!("line_{number}.py"), &module(number, random.usize(3..1000)))]);
        let began = Instant::now();
        assert_eq!(repo.json(&["guard", "--sandbox", "bwrap", "--fail-fast"])["verdict"], "fail");
        began.elapsed().as_secs_f64()
    };
    let mut times: Vec<f64> = (0..FAULTS).map(time).collect();
    times.sort_by(f64::total_cmp);
    let (median, longest) = (times[FAULTS / 2], times[FAULTS - 1]);
    println!(
        "\nThe suite takes {bare:.0} s. The first regression: median {median:.1} s ({:.2}), longest {longest:.1} s.",
        median / bare
    );
    median <= HIGHEST_MEDIAN * bare
}
