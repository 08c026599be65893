//! What the guard says, and what the App draws from it.

use sprag::testing::engine::guard::{GuardReport, Verdict, Waiver};
use sprag::testing::engine::model::GapKind;
use sprag::testing::engine::repo::Repository;
use sprag::testing::report::guard as words;
use sprag::testing::sandbox::{Job, Mode, Sandbox, Settings};
use sprag::testing::workflow::{self, Comparison, Context, SettingsSource};

use super::*;

const DEPOT: &str = "
    def label(name):
        return name.title()

    def capacity(cars):
        # Seats in each car.
        seats = 40
        return cars * seats

    def share(riders, cars):
        if cars == 0:
            return 0
        return riders // cars
";
const DEPOT_TESTS: &str = "
    import depot

    def test_label(): assert depot.label('ost') == 'Ost'
    def test_capacity(): assert depot.capacity(2) == 80
    def test_no_cars(): assert depot.share(5, 0) == 0
";

fn depot() -> Checkout {
    propose(&[&[("depot.py", DEPOT), ("test_depot.py", DEPOT_TESTS)]], &[])
}

#[test]
fn each_regression_is_blamed_on_its_own_line_and_commit() {
    let repo = depot();
    let seats = repo.edit("depot.py", "# Seats in each car.\n    seats = 40", "# Seats in a car.\n    seats = 44");
    let unguarded = repo.edit("depot.py", "    if cars == 0:\n        return 0\n", "");
    repo.edit("depot.py", "name.title()", "name.capitalize()");

    let report = guard(&repo, "fail");

    let suspects = |place: usize| -> Vec<String> {
        let all = report["tests"]["regressions"][place]["suspects"].as_array().unwrap();
        all.iter().map(|at| format!("{} {} {}", at["line"], text(&at["evidence"]), text(&at["commits"][0]))).collect()
    };
    assert_eq!(suspects(0), [format!("6 reached {seats}")]);
    assert_eq!(suspects(1), [format!("9 near-trace {unguarded}")]);
}

#[test]
fn a_pass_names_untested_code_and_tests_that_fail_anyway() {
    let repo = propose(&[TRAM], &[("fare.py", &format!("{FARE}\ndef refund():\n    return 0\n"))]);
    let report = guard(&repo, "pass");
    assert_eq!(
        report["recommendations"][0],
        "Add tests for changed code that no test reaches: `refund` (`fare.py:4`)."
    );
    assert_eq!(report["files"][0]["parses"], true);

    let repo = propose(&[&[("depot.py", &DEPOT.replace("40", "41")), ("test_depot.py", DEPOT_TESTS)]], &[]);
    repo.edit("depot.py", "41", "42");
    let answer = repo.sprag(&["guard"]);
    assert!(answer.stdout.starts_with("No new failures, but only tests that already fail reach"), "{}", answer.stdout);
}

fn failing_change() -> Checkout {
    let ruff = ("ruff.toml", "[lint]\nselect = ['F']\n");
    let old = ("tests/test_old.py", "def test_old():\n    assert 1 > 2\n");
    propose(&[TRAM, &[ruff, old]], &[("fare.py", &format!("import os\n\n{}", WRONG_FARE.1))])
}

/// Without hashes and times.
fn steady(report: &str) -> String {
    let varying = regex::Regex::new(r"\b[0-9a-f]{7}\b|\b[0-9a-f]{40}\b|[+-]?\d+\.\d s *").unwrap();
    // A slow run widens the columns.
    regex::Regex::new(r"(\S)  +").unwrap().replace_all(&varying.replace_all(report, "*"), "$1 ").into_owned()
}

#[test]
fn the_text_and_sarif_forms() {
    let repo = failing_change();

    insta::assert_snapshot!(steady(&repo.sprag(&["guard"]).stdout));
    insta::assert_snapshot!(
        steady(&format!("{:#}", repo.sprag(&["guard", "--format", "sarif"]).json()))
            .replace(env!("CARGO_PKG_VERSION"), "*")
    );
}

/// As the App runs it: through the library.
struct Bot {
    context: Context,
    sandbox: Sandbox,
}

impl Bot {
    fn new(repo: &Checkout) -> Self {
        let context = Context::new(Repository::open(&repo.path()).unwrap(), repo.data_dir());
        let mut settings = Settings { mode: Mode::None, ..Settings::default() };
        settings.host.variables.insert("PATH".into(), support::tools_path().into_string().unwrap());
        Self { context, sandbox: Sandbox::new(settings).unwrap() }
    }

    fn job(&self) -> Job {
        Job { state_dir: self.context.state_dir.clone(), uses_cache: true, ..Job::default() }
    }

    fn guard(&self, waivers: &[Waiver]) -> GuardReport {
        let comparison =
            Comparison::of_revisions(self.context.clone(), None, "HEAD", &SettingsSource::default()).unwrap();
        workflow::guard::run(
            &comparison,
            &self.sandbox.executor(self.job()),
            workflow::guard::Request { waivers, ..Default::default() },
        )
        .unwrap()
    }
}

#[test]
fn the_comment_the_inline_comments_and_a_waiver() {
    let repo = failing_change();
    let bot = Bot::new(&repo);

    let report = bot.guard(&[]);
    let inline_comments = words::inline_comments(&report, &[])
        .into_iter()
        .map(|at| format!("--- {}\n{}", at.location, at.body.markdown()));
    let comment = format!("{}\n\n{}", words::headline(&report).plain(), words::summary(&report, &[]).markdown());
    insta::assert_snapshot!(steady(&(comment + &inline_comments.collect::<String>())));

    repo.edit("fare.py", "import os\n", "");
    let waiver =
        |test: &str| Waiver { test: test.into(), user: "maintainer".into(), reason: "Fares rise in May".into() };
    assert_eq!(bot.guard(&[waiver("tests/test_fare.py::test_base_price")]).verdict(), Verdict::Fail);
    let report = bot.guard(&[waiver("tests/test_fare.py::test_each_zone_adds_one")]);
    assert_eq!(report.verdict(), Verdict::Pass);
    assert!(words::summary(&report, &[]).markdown().contains("Accepted by `maintainer`: Fares rise in May"));
    assert!(words::inline_comments(&report, &[]).is_empty());
}

#[test]
fn a_recorded_baseline_spares_a_passing_change_the_base() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let settings = format!("guard:\n  setup: ['cat side >> {}']\n", log.path().display());
    let base = [(SETTINGS.0, &*settings), ("side", "base "), ("ruff.toml", "")];
    let repo = propose(&[TRAM, &base], &[("side", "head "), ("fare.py", &format!("NIGHT = 1\n{FARE}"))]);
    let bot = Bot::new(&repo);
    let main = bot.context.repository.resolve("main").unwrap();

    let baseline = workflow::guard::baseline(
        &bot.context,
        main,
        "main",
        &SettingsSource::default(),
        &bot.sandbox.executor(bot.job()),
    );

    assert!(baseline.unwrap().has_run());
    assert_eq!(bot.guard(&[]).verdict(), Verdict::Pass);
    assert_eq!(std::fs::read_to_string(log.path()).unwrap(), "base head ");
}

#[test]
fn the_app_can_tell_a_base_that_cannot_run_from_a_head_that_cannot() {
    let settings = (SETTINGS.0, "guard:\n  setup: ['test -e ready']\n");
    let repo = propose(&[TRAM, &[settings]], &[WRONG_FARE]);
    let never = Bot::new(&repo).guard(&[]);
    assert!(never.base_obstacle().is_some_and(|doubt| doubt.gap.kind == GapKind::InstallFailed));

    let repo = propose(&[TRAM, &[settings, ("ready", "")]], &[]);
    repo.delete("ready");
    let broken = Bot::new(&repo).guard(&[]);
    assert_eq!((broken.verdict(), broken.base_obstacle()), (Verdict::Inconclusive, None));
}

#[test]
fn a_suspect_that_all_regressions_share_leads_the_report_and_is_explained_once() {
    let more = ("tests/test_far.py", "from fare import fare\n\ndef test_far(): assert fare(9) == 11\n");

    let printed = propose(&[TRAM, &[more]], &[WRONG_FARE]).sprag(&["guard", "--format", "markdown"]).stdout;

    assert!(printed.starts_with("**2 regressions need you**: the suspect is `fare.py:2`."), "{printed}");
    assert_eq!(printed.matches("Suspected").count(), 1, "{printed}");
}

#[test]
fn many_tests_with_one_message_are_one_finding_and_a_long_case_is_shortened() {
    let many: String = (0..8).map(|nth| format!("def test_{nth}(): assert fare(9) == 11\n")).collect();
    let long = "@pytest.mark.parametrize('source', ['def zones():\\n' + 'x' * 40])\ndef test_long(source): assert fare(8) == 10\n";
    let more = ("tests/test_far.py", &*format!("import pytest\nfrom fare import fare\n{many}{long}"));

    let printed = propose(&[TRAM, &[more]], &[WRONG_FARE]).sprag(&["guard", "--format", "markdown"]).stdout;

    assert!(printed.contains("`tests/test_far.py::test_0` and 7 more tests, with the same message"), "{printed}");
    assert!(printed.contains("`tests/test_far.py::test_long[def zones():…]`"), "{printed}");
}
