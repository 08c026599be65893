use crate::support::Checkout;
use crate::{LENDING, Scope, lengthen_loans, library};

#[test]
fn an_index_saved_on_windows_gives_the_same_scope() {
    let repo = library(&[]);
    repo.git(&["checkout", "-q", "main"]);
    let text = "\u{feff}# Loans\r\n\r\n---\r\nArea: lending\r\n---\r\n1) `REQ-1`: Two weeks.\r\n* __REQ-2__ Twice.\r\n";
    repo.write(LENDING, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    repo.commit(&[]);
    repo.branch();
    lengthen_loans(&repo);
    let scope = Scope::of(&repo);
    assert_eq!((scope.attributions(), scope.selected().len()), (vec!["due REQ-1 lending symbol".into()], 2));
}

#[test]
fn mistakes_are_named_with_file_and_line() {
    let repo = library(&[("project/requirements/more.md", "---\narea: a\nid: b: c\n---\n\n- REQ-2 Again.\n")]);
    lengthen_loans(&repo);
    let gaps = Scope::of(&repo).rows("gaps", &["kind", "message"]);
    assert!(gaps[0].contains("`project/requirements/01-loans.md:6` and again at `project/requirements/more.md:6`"));
    assert!(gaps[1].starts_with("invalid-index At `project/requirements/more.md:3`"), "{gaps:?}");

    let repo = library(&[(".github/sprag.yml", "scope:\n  id_patterns:\n    - 'A-(1'\n")]);
    let answer = repo.sprag(&["scope"]);
    assert!(answer.status == 2 && answer.stderr.contains("sprag.yml") && answer.stderr.contains("line 3"));
}

#[test]
fn local_ids_own_patterns_and_listed_ids_all_link() {
    let repo = Checkout::with(&[
        (
            ".github/sprag.yml",
            "scope:\n  index: [spec]\n  id_patterns: ['STORY-\\d+']\n  areas: {till: {requirements: [cash.drawer]}}\n",
        ),
        ("spec/till.md", "- R1 Adds up.\n- R2 Prints.\n- STORY-5 Opens.\n"),
        ("till.py", "TOTAL = 1  # STORY-5\n"),
        ("test_till.py", "def test_sum():\n    assert 1  # till:R1, STORY-5, cash.drawer, R2\n"),
    ]);
    repo.edit("till.py", "1", "2");
    let scope = Scope::of(&repo);
    assert_eq!((scope.selected(), scope.untested()), (vec!["test_sum".into()], vec!["till:R2".into()]));
}

#[test]
fn a_test_of_a_case_verifies_the_cases_requirement() {
    let repo = library(&[
        ("tests/cases/late.md", "---\nrequirement_id: REQ-10\n---\n# TC-4 A late book\n"),
        ("tests/test_fines.py", "# TC-4\ndef test_late():\n    assert 1\n"),
    ]);
    repo.edit("library/fines.py", "= 10", "= 20");
    assert_eq!(Scope::of(&repo).selected(), ["test_late"]);

    repo.branch();
    repo.edit("tests/cases/late.md", "late book", "lost book");
    assert_eq!(Scope::of(&repo).attributions(), [" TC-4 fines index"]);
}

fn refunds() -> Checkout {
    Checkout::with(&[
        ("project/requirements/system.md", "## Refunds\n`req~refund~1`\n\nNeeds: dsn\n"),
        (
            "project/requirements/design.md",
            "## Paying back\n`dsn~pay~2`\n\nCovers:\n\n* `req~refund~1`\n\nNeeds: impl, utest\n",
        ),
        ("pay.py", "FEE = 0\n\n\n# [impl->dsn~pay~2]\ndef pay(sum):\n    return sum - FEE\n"),
        ("test_pay.py", "A = 1\n\n\n# [utest->dsn~pay~2]\ndef test_pay():\n    assert A\n"),
    ])
}

#[test]
fn an_item_is_verified_by_the_tests_of_those_that_cover_it() {
    let repo = refunds();
    repo.edit("project/requirements/system.md", "Refunds", "Full refunds");
    let scope = Scope::of(&repo);
    assert_eq!(
        (scope.attributions(), scope.selected()),
        (vec![" req~refund~1 system index".into()], vec!["test_pay".into()])
    );
}

#[test]
fn a_raised_revision_outdates_every_link_until_it_is_updated() {
    let repo = refunds();
    repo.edit("project/requirements/design.md", "pay~2", "pay~3");
    let scope = Scope::of(&repo);
    assert_eq!(scope.untested(), ["dsn~pay~3"]);
    assert!(scope.rows("gaps", &["message"]).iter().any(|gap| gap.starts_with("`test_pay.py:4` names `dsn~pay~2`")));

    repo.edit("test_pay.py", "pay~2", "pay~3");
    repo.edit("pay.py", "pay~2", "pay~3");
    let scope = Scope::of(&repo);
    assert_eq!(
        scope.attributions(),
        [" dsn~pay~3 design index", "pay dsn~pay~3 design symbol", "test_pay dsn~pay~3 design test"]
    );
    assert!(scope.untested().is_empty() && !scope.rows("gaps", &["kind"]).contains(&"outdated-link".into()));
}

#[test]
fn an_id_of_the_index_is_a_requirement_or_a_gap() {
    let repo = Checkout::with(&[
        ("project/requirements/README.md", "| REQ-1 | Done |\n| REQ-2 | Planned |\n"),
        (
            "project/requirements/till.md",
            "
            ---
            paths: [till.py]
            ---
            - REQ-1 Adds up.
            - REQ-3 Takes eggs.
              Status: rejected

            **REQ-2**: Prints.

            It should also open, as REQ-4 asks.
            ",
        ),
        ("project/requirements/more.rst", "REQ-5 Locks.\n"),
        ("till.py", "TOTAL = 1\n"),
        ("test_till.py", "def test_sum():\n    assert 1  # REQ-1\n"),
    ]);
    repo.edit("till.py", "1", "2");
    let scope = Scope::of(&repo);
    assert_eq!(scope.untested(), ["REQ-2"]);
    let gaps = scope.rows("gaps", &["kind", "message"]).join("\n");
    assert!(gaps.contains("`REQ-4` at `project/requirements/till.md:10`"), "{gaps}");
    assert!(gaps.contains("`REQ-5` at `project/requirements/more.rst:1`") && !gaps.contains("duplicate-id"), "{gaps}");
}
