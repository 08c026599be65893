use crate::support::Checkout;
use crate::{lengthen_loans, library};

fn printed(repo: &Checkout, format: &str) -> String {
    let page = repo.sprag(&["scope", "--format", format]).stdout;
    regex::Regex::new(r"[0-9a-f]{7,}\.\.[0-9a-f]{7,}").unwrap().replace(&page, "BASE..HEAD").into_owned()
}

#[test]
fn a_blocked_release() {
    let repo = library(&[(
        "project/requirements/more.md",
        "---\narea: lending\n---\n- REQ-4 Ask @desk about <b>holds</b>.\n",
    )]);
    lengthen_loans(&repo);
    repo.commit(&[("README.md", "# Library\n")]);
    repo.edit("library/days.py", "7", "6");
    insta::assert_snapshot!("blocked_text", printed(&repo, "text"));
    insta::assert_snapshot!("blocked_markdown", printed(&repo, "markdown"));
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
