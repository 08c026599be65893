//! Under pytest, one fork tries all the mutants of a candidate. What one run leaves behind must not decide another.

use crate::proofs::quarterly;
use crate::{PYTEST, Pass, project};

fn pass(source: &str, tests: &[(&str, &str)]) -> Pass {
    let bodies = tests.iter().map(|(name, body)| format!("\n\ndef {name}():\n    {}\n", body.replace("; ", "\n    ")));
    let suite = format!("import shop\n{}", bodies.collect::<String>());
    let repo = project(&[PYTEST, ("shop.py", source), ("test_shop.py", &suite)]);
    quarterly(&repo, "test_shop", &Vec::from_iter(tests.iter().map(|(name, _)| *name)))
}

#[test]
fn a_cached_result_does_not_hide_the_only_kill_of_a_mutant() {
    let source = "from functools import lru_cache\n\n\n@lru_cache\ndef is_child(age):\n    return age < 16\n";
    let tests = [
        ("test_ends", "assert shop.is_child(7); assert not shop.is_child(40); assert shop.is_child(15)"),
        ("test_limit", "assert not shop.is_child(16)"),
    ];

    pass(source, &tests).assert_stopped("test_limit", "mutation", "Only this test kills");
}

#[test]
fn a_mutant_that_earlier_candidates_survived_is_still_found_among_others() {
    let source = "def is_child(age):\n    return age < 16\n\n\ndef is_senior(age):\n    return age > 65\n\n\n\
        def kinds(age):\n    return is_child(age), is_senior(age)\n";
    let all = "assert shop.kinds(15) == (True, False); assert shop.kinds(66) == (False, True); \
        assert shop.kinds(65) == (False, False); assert shop.kinds(30) == (False, False)";
    let tests = [
        ("test_all", all),
        ("test_limit", "kinds = shop.kinds(16); assert kinds == (False, False)"),
        ("test_adult", "found = shop.kinds(40); assert True not in found"),
    ];

    let pass = pass(source, &tests);

    pass.assert_stopped("test_limit", "mutation", "Only this test kills");
    assert_eq!(pass.to_confirm(), ["test_adult"]);
}

#[test]
fn a_mutant_may_drop_a_method_s_only_call_of_super() {
    let source = "class Ticket:\n    def __init__(self):\n        self.is_valid = True\n\n\n\
        class Pass(Ticket):\n    def __init__(self):\n        super().__init__()\n        self.days = 7\n";
    let tests = [
        ("test_days", "assert shop.Ticket().is_valid is True; assert shop.Pass().days == 7"),
        ("test_valid", "assert shop.Pass().is_valid"),
    ];

    pass(source, &tests).assert_stopped("test_valid", "mutation", "Only this test kills");
}
