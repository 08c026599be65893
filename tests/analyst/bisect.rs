use serde_json::json;

use crate::support::{Answer, Checkout};
use crate::{RIGHT, TEST, TESTS, WRONG, editions, project};

fn bisect(repo: &Checkout, good: &str, test: &str) -> Answer {
    repo.sprag(&["bisect", "--good", good, "--test", test, "--format", "json"])
}

#[test]
fn a_fault_that_came_with_a_broken_build_is_ambiguous() {
    let (repo, good) = project(&[TESTS]);
    let commits = editions(&repo, &[RIGHT, "(", WRONG]);
    let answer = bisect(&repo, &good, TEST);
    assert_eq!((answer.status, &answer.json()["candidates"]), (3, &json!(commits[1..])));
}
