//! The quarterly pass: redundancy by seeded faults, dead signal, the time budget and resuming.

use crate::{PYTEST, Pass, out, project, record};

const LIFT: &str = "
    FLOORS = 9


    def is_full(people):
        return people >= 8


    def floors():
        return FLOORS
";
const TESTS: &str = "
    import lift
    from sign import greeting


    def test_crowds():
        assert lift.is_full(12)
        assert not lift.is_full(2)


    def test_a_crowd():
        assert lift.is_full(12)


    def test_the_limit():
        assert lift.is_full(8)


    def test_has_floors():
        assert lift.floors() > 0
        assert lift.floors() % 1 == 0


    def test_over_eight_floors():
        assert lift.floors() > 8


    def test_greeting():
        assert 'Hello' in greeting()
";
const ALL: [&str; 6] =
    ["test_crowds", "test_a_crowd", "test_the_limit", "test_has_floors", "test_over_eight_floors", "test_greeting"];

#[test]
fn only_what_others_fully_replace_goes_and_an_interrupted_pass_goes_on() {
    let sign = |day: i64| format!("def greeting():\n    return 'Hello {day}'\n");
    let repo = project(&[PYTEST, ("lift.py", LIFT), ("sign.py", &sign(0)), ("tests/test_lift.py", TESTS)]);
    for day in 0..30 {
        repo.commit(&[("sign.py", &sign(day))]);
        record(&repo, "tests.test_lift", &ALL, &[], 120 - 4 * day);
        if day == 20 {
            let answer = repo.sprag(&["curate", "quarterly", "--out", out(&repo).to_str().unwrap()]);
            assert!(
                answer.status == 2 && answer.stderr.contains("80 days") && answer.stderr.contains("sprint"),
                "{}",
                answer.stderr
            );
        }
    }

    let hurried = Pass::apply(&repo, &["quarterly", "--budget", "0"]);
    hurried.assert_actions("remove", &[]);
    hurried.assert_stopped("test_a_crowd", "mutation", "time budget");
    assert_eq!(hurried.report["gaps"][0]["kind"], "out-of-time");

    let pass = Pass::apply(&repo, &["quarterly"]);
    pass.assert_actions("remove", &["test_a_crowd"]);
    pass.assert_stopped("test_the_limit", "mutation", "Only this test kills");
    pass.assert_stopped("test_has_floors", "confirmation", "has all its statements");
    assert_eq!(pass.to_confirm(), ["test_greeting", "test_has_floors"]);
    pass.assert_stopped("test_over_eight_floors", "mutation", "lift.py:1");
    pass.assert_stopped("test_greeting", "confirmation", "business rule");
    assert_eq!(pass.by_name["test_greeting"]["class"], "dead-signal");

    repo.git(&["checkout", "."]);
    Pass::apply(&repo, &["quarterly", "--budget", "0"]).assert_actions("remove", &["test_a_crowd"]);
}

#[test]
fn forks_prove_many_tests_in_few_starts_and_find_the_only_killers() {
    let each = |text: &str| (0..8).map(|at| text.replace('@', &at.to_string())).collect::<String>();
    let code = each("def fare@(zones):\n    if zones > 3:\n        return zones * 2\n    return @\n\n\n");
    let tests = each(
        "def test_all@():\n    assert fares.fare@(2) == @\n    assert fares.fare@(4) == 8\n\n\n\
         def test_near@():\n    assert fares.fare@(1) < 9 + @\n    assert fares.fare@(1) is not None\n\n\n\
         def test_limit@():\n    assert fares.fare@(3) == @\n\n\n",
    );
    let counter = "import os\nwith open(os.environ['STARTS'], 'a') as starts:\n    starts.write('.')\n";
    let folder = tempfile::tempdir().unwrap();
    let starts = folder.path().join("starts");
    let settings = format!("guard:\n  setup: []\n  env:\n    STARTS: {}\n", starts.display());
    let tests = format!("import fares\n\n\n{tests}");
    let files = [
        ("fares.py", &*code),
        ("tests/test_fares.py", &tests),
        ("conftest.py", counter),
        (".github/sprag.yml", &settings),
    ];
    let repo = project(&[&[PYTEST], &files[..]].concat());
    let names = each("test_all@ test_near@ test_limit@ ");
    let names: Vec<&str> = names.split_whitespace().collect();
    (0..30).for_each(|run| record(&repo, "tests.test_fares", &names, &[], 120 - 4 * run));

    let pass = Pass::apply(&repo, &["quarterly"]);

    assert_eq!(pass.to_confirm().join(" "), each("test_near@ ").trim_end(), "{:#}", pass.report);
    pass.assert_stopped("test_limit1", "mutation", "Only this test kills");
    let starts = std::fs::read(starts).unwrap().len();
    assert!(starts <= 8, "{starts}");
}
