use crate::library;
use crate::support::Checkout;

fn printed(repo: &Checkout, format: &str) -> String {
    let page = repo.sprag(&["scope", "--format", format]).stdout;
    regex::Regex::new(r"[0-9a-f]{7,}\.\.[0-9a-f]{7,}").unwrap().replace(&page, "BASE..HEAD").into_owned()
}

#[test]
fn a_repository_with_no_ids_gets_one_line() {
    let repo = Checkout::with(&[("a.py", "A = 'UTF-8'\n"), ("test_a.py", "def test_a():\n    assert 1\n")]);
    repo.edit("a.py", "8", "16");
    let page = printed(&repo, "text");
    assert!(page.starts_with("Not configured") && page.contains("To begin") && page.lines().count() == 1, "{page}");
    assert_eq!(repo.json(&["scope"])["selected_tests"][0]["name"], "test_a");
}

#[test]
fn an_unknown_tag_is_refused_by_name() {
    let answer = library(&[]).sprag(&["scope", "--base", "v9"]);
    assert!(answer.status == 2 && answer.stderr.contains("v9"), "{}", answer.stderr);
}
