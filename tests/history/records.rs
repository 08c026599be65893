use crate::*;

#[test]
fn catches_are_told_from_flakes_in_whatever_order_runs_arrive() {
    let stories = [("caught", "PFFP"), ("flaked", "PFPP"), ("new", "FFPP"), ("retried", "PRPP"), ("skipped", "PFSS")];
    let (repo, first) = shop("test_caught test_flaked test_new test_retried test_skipped");
    let commits = [first, repo.commit(&[]), repo.commit(&[]), repo.commit(&[])];

    // The first commit was tested last.
    for (nth, days_ago) in [(2, 20), (0, 1), (3, 10), (1, 30)] {
        let results = stories.map(|(test, story)| format!("test_{test}={}", &story[nth..=nth]));
        record(&repo, &commits[nth], days_ago, &results.join(" "));
    }
    record(&repo, &commits[1], 5, "test_flaked=P");

    let expected = ["caught 4/2/1/0", "flaked 5/1/0/1", "new 4/2/0/0", "retried 4/1/0/1", "skipped 2/1/0/0"];
    assert_eq!(shown(&repo), expected.map(|row| format!("test_{row}")));
    let one = repo.json(&["history", "show", "test_caught"]);
    assert_eq!((rows(&one["tests"]).len(), &one["window_days"]), (1, &29.into()));
    assert_eq!(one["tests"][0]["last_failure"]["commit"], commits[2]);
}

#[test]
fn matrix_jobs_stay_apart_and_shards_merge() {
    let (repo, _) = shop("test_a test_b");
    for (nth, windows) in ["P", "F", "P"].into_iter().enumerate() {
        put(&repo, &format!("{nth}/linux/1.xml"), junit("test_a=P test_b[1]=P") + "<!-- linux -->");
        put(&repo, &format!("{nth}/linux/2.xml"), junit("test_b[2]=P"));
        put(&repo, &format!("{nth}/windows/all.xml"), junit(&format!("test_a={windows} test_b[1]=P test_b[2]=P")));
        import(&repo, &[&nth.to_string()], &["--commit", &repo.commit(&[])]);
    }
    assert_eq!(shown(&repo), ["test_a 6/1/1/0", "test_b 6/0/0/0"]);

    record_with(&repo, &["--job", "nightly"], "test_a=F");
    assert_eq!(shown(&repo)[0], "test_a 7/2/1/0");
}

#[test]
fn one_cause_in_many_cases_is_one_catch_and_a_case_that_passes_makes_no_other_a_flake() {
    let (repo, _) = shop("test_a");
    for results in ["PPP", "FFP", "PPP"] {
        let cases = results.char_indices().map(|(case, outcome)| format!("test_a[{case}]={outcome} "));
        record(&repo, &repo.commit(&[]), 1, &cases.collect::<String>());
    }
    assert_eq!(shown(&repo), ["test_a 3/1/1/0"]);
}

#[test]
fn a_branch_sets_out_from_its_base_and_is_not_mended_by_it() {
    let (repo, base) = shop("test_fixed test_open");
    record(&repo, &base, 9, "test_fixed=P test_open=P");
    repo.branch();
    record(&repo, &repo.commit(&[("a", "")]), 8, "test_fixed=F test_open=F");
    record(&repo, &repo.commit(&[]), 7, "test_fixed=P test_open=F");
    repo.git(&["checkout", "-q", "main"]);
    record(&repo, &repo.commit(&[]), 6, "test_fixed=P test_open=P");

    assert_eq!(shown(&repo), ["test_fixed 4/1/1/0", "test_open 4/2/0/0"]);
}

#[test]
fn a_fork_is_no_evidence() {
    let (repo, commit) = shop("test_a");
    record(&repo, &commit, 1, "test_a=F");
    record_with(&repo, &["--fork", "--at", &ago(200)], "test_a=P test_forged=P");

    let shown = repo.json(&["history", "show"]);

    assert_eq!((rows(&shown["tests"]), rows(&shown["unjoined"])), (vec!["test_a 1/1/0/0".into()], Vec::new()));
    assert_eq!(shown["window_days"], 0);
}

const TOTAL: &str = "def test_total():\n    cart = Cart([3, 4])\n    assert cart.total() == 7\n";

#[test]
fn history_follows_renames_that_were_recorded_in_any_order_or_not_at_all() {
    let repo = Checkout::empty();
    let first = repo.commit(&[("test_shop.py", TOTAL)]);
    let second = repo.edit("test_shop.py", "test_total", "test_sum");
    repo.git(&["mv", "test_shop.py", "test_till.py"]);
    let third = repo.commit(&[]);
    repo.edit("test_till.py", "test_sum", "test_adds");

    record(&repo, &third, 1, "test_till.test_sum=P");
    record(&repo, &first, 3, "test_total=P");
    record(&repo, &second, 2, "test_sum=F");

    assert_eq!(shown(&repo), ["test_till.py::test_adds 3/1/1/0"]);
    assert_eq!(rows(&repo.json(&["history", "show", "test_total"])["tests"]), shown(&repo));
    assert_eq!(rows(&repo.json(&["history", "show", "--head", &first])["tests"]), ["test_total 3/1/1/0"]);
}

#[test]
fn a_new_test_does_not_inherit_the_record_of_its_name() {
    let repo = Checkout::empty();
    record(&repo, &repo.commit(&[("test_shop.py", TOTAL)]), 3, "test_total=F");
    record(&repo, &repo.edit("test_shop.py", "test_total", "test_sum"), 2, "test_sum=F");
    let both = repo.edit("test_shop.py", "def", "def test_total():\n    assert Till().open\n\ndef");
    record(&repo, &both, 1, "test_sum=F test_total=P");

    assert_eq!(shown(&repo), ["test_sum 3/3/0/0", "test_total 1/0/0/0"]);
}

#[test]
fn history_follows_a_fold_and_keeps_a_deleted_test_apart() {
    let repo = Checkout::empty();
    let apart = "
        def test_near():
            assert fare(1) == 250
        def test_far():
            assert fare(9) == 600
        def test_tokens():
            assert worth(3) == 6
    ";
    record(&repo, &repo.commit(&[("test_shop.py", apart)]), 3, "test_near=P test_far=P test_tokens=F");
    record(&repo, &repo.commit(&[]), 2, "test_near=P test_far=F");
    let folded = "
        @pytest.mark.parametrize('zones, price', [(1, 250), (9, 600)], ids=['test_near', 'test_far'])
        def test_fare(zones, price):
            assert fare(zones) == price
    ";
    record(&repo, &repo.commit(&[("test_shop.py", folded)]), 1, "test_fare[test_near]=P test_fare[test_far]=P");

    let shown = repo.json(&["history", "show"]);

    assert_eq!(rows(&shown["tests"]), ["test_fare 3/1/1/0"]);
    assert_eq!(rows(&shown["removed"]), ["test_tokens 1/1/0/0"]);
}

#[test]
fn a_test_without_runs_is_shown_and_an_unknown_one_is_refused() {
    let (repo, _) = shop("test_total");
    assert_eq!(rows(&repo.json(&["history", "show", "test_shop.py::test_total[1]"])["tests"]), ["test_total 0/0/0/0"]);

    let answer = repo.sprag(&["history", "show", "test_totals"]);

    assert!(
        answer.status == 2 && answer.stderr.contains("Did you mean `test_shop.py::test_total`"),
        "{}",
        answer.stderr
    );
}
