use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;
use sprag::testing::engine::analyst::register::Entry;
use sprag::testing::engine::curator::{Pass, Ruling, RulingKind};
use sprag::testing::engine::history::{JobRun, RunInfo};
use sprag::testing::engine::model::coverage::CoverageMap;
use sprag::testing::engine::model::{CommitId, TestId};
use sprag::testing::store::history::Additions;
use sprag::testing::store::maps::PackedMap;
use sprag::testing::store::{
    BlockingStore, Database, Delivery, JobChange, Lane, OpenProposal, RepoKey, ReviewRow, Store,
};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::queue::job;

crate::on_both_databases!(records_are_written_once_and_forgotten_whole, the_analyses_records_are_kept_and_forgotten);

/// A direct connection to the tables, bypassing the store.
pub async fn connect(database: &Database) -> AnyConnection {
    sqlx::any::install_default_drivers();
    let url = match database {
        Database::Sqlite(folder) => {
            std::fs::create_dir_all(folder).unwrap();
            format!("sqlite://{}?mode=rwc", url::Url::from_file_path(folder.join("sprag.db")).unwrap().path())
        }
        Database::Postgres(url) => url.expose_secret().to_owned(),
    };
    AnyConnection::connect(&url).await.unwrap()
}

pub async fn count(database: &Database, table: &str) -> i64 {
    let select = sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
    select.fetch_one(&mut connect(database).await).await.unwrap()
}

async fn records_are_written_once_and_forgotten_whole(database: Database) {
    let store = Store::open(database.clone()).await.unwrap();
    a_delivery_counts_once(&store).await;
    a_review_and_its_jobs_are_written_together_or_not_at_all(&store).await;
    only_the_latest_attempts_guard_report_is_kept(&store).await;
    assert_eq!(count(&database, "guard_reports").await, 1);
    forgetting_leaves_other_repositories_alone(&store).await;
    assert_eq!(count(&database, "guard_reports").await, 0);

    let reopen = move || {
        BlockingStore::open(database).unwrap().run(async |store| store.fact::<u8>(&RepoKey::new(2), "size").await)
    };
    assert_eq!(std::thread::spawn(reopen).join().unwrap().unwrap(), Some(7), "a command reads what the server wrote");
    let shared = BlockingStore::of(&store);
    tokio::task::spawn_blocking(move || shared.run(Store::ping)).await.unwrap().unwrap();
}

async fn a_delivery_counts_once(store: &Store) {
    let delivery = |id: &str, name| Delivery { id: id.into(), job: Some(job(name)) };
    let are_new = store.record_deliveries(&[delivery("a", "one"), delivery("a", "two"), delivery("b", "one")]).await;
    assert_eq!(are_new.unwrap(), [true, false, true]);
    assert_eq!(store.open_jobs(Lane::Events).await.unwrap(), 1);
    store.prune_deliveries(Duration::from_secs(3600)).await.unwrap();
    assert!(store.has_delivery("a").await.unwrap());
    store.prune_deliveries(Duration::ZERO).await.unwrap();
    assert!(!store.has_delivery("a").await.unwrap());

    assert_eq!(store.deliveries_checked_at().await.unwrap(), None);
    for at in [1, 2].map(|second| jiff::Timestamp::from_second(second).unwrap()) {
        store.set_deliveries_checked_at(at).await.unwrap();
        assert_eq!(store.deliveries_checked_at().await.unwrap(), Some(at));
    }
}

fn row<'a>(repository: &'a RepoKey, subject: &'a str, replaces: i64, state: &'a str) -> ReviewRow<'a> {
    ReviewRow { repository, installation: 1, subject, replaces, head: "abc", state, keep_for: Duration::MAX }
}

async fn a_review_and_its_jobs_are_written_together_or_not_at_all(store: &Store) {
    let repository = RepoKey::new(1);
    let cancel = [JobChange::Cancel("one".into())];
    for (replaces, state, changes, wins) in [
        (0, "first", &[][..], true),
        (0, "rival", &cancel, false),
        (1, "second", &[], true),
        (1, "late", &cancel, false),
    ] {
        assert_eq!(store.save_review(row(&repository, "pull/1", replaces, state), changes).await.unwrap(), wins);
    }
    assert_eq!(store.review(&repository, "pull/1").await.unwrap().unwrap().state, "second");
    assert_eq!(store.open_jobs(Lane::Events).await.unwrap(), 1);

    let passing = ReviewRow { keep_for: Duration::ZERO, ..row(&repository, "pull/2", 0, "closed") };
    assert!(store.save_review(passing, &[]).await.unwrap());
    store.prune_reviews().await.unwrap();
    assert_eq!(store.reviews_of_head(&repository, "abc").await.unwrap(), ["pull/1"]);
}

async fn only_the_latest_attempts_guard_report_is_kept(store: &Store) {
    let repository = RepoKey::new(1);
    store.save_guard_report(&repository, "pull/1", "first", "old").await.unwrap();
    store.save_guard_report(&repository, "pull/1", "second", "new").await.unwrap();
    assert_eq!(store.guard_report(&repository, "pull/1", "first").await.unwrap(), None);

    store.delete_guard_report(&repository, "pull/1", "first").await.unwrap();
    assert_eq!(store.guard_report(&repository, "pull/1", "second").await.unwrap().as_deref(), Some("new"));

    store.save_guard_report(&repository, "pull/404", "first", "has no review").await.unwrap();
    assert_eq!(store.guard_report(&repository, "pull/404", "first").await.unwrap(), None);
}

async fn forgetting_leaves_other_repositories_alone(store: &Store) {
    let (removed, kept) = (RepoKey::new(1), RepoKey::new(2));
    store.remember_repository(&kept, 1).await.unwrap();
    for repository in [&removed, &kept] {
        store.set_fact(repository, "size", &7).await.unwrap();
    }
    store.mark_removed(2, None).await.unwrap();
    store.mark_removed(1, Some(&removed)).await.unwrap();
    store.prune_removed(Duration::from_hours(1)).await.unwrap();
    assert_eq!(store.installation_of(&removed).await.unwrap(), None);
    assert_eq!(store.fact::<u8>(&removed, "size").await.unwrap(), Some(7), "its records are kept for a while");
    store.prune_removed(Duration::ZERO).await.unwrap();
    store.set_fact(&removed, "size", &8).await.unwrap();
    assert!(store.review(&removed, "pull/1").await.unwrap().is_none());
    assert_eq!(store.fact::<u8>(&removed, "size").await.unwrap(), None);
    assert_eq!(store.open_jobs(Lane::Events).await.unwrap(), 0);
    assert_eq!(store.installation_of(&kept).await.unwrap(), Some(1));
}

async fn the_analyses_records_are_kept_and_forgotten(database: Database) {
    let (store, key) = (Store::open(database.clone()).await.unwrap(), RepoKey::new(1));
    store.remember_repository(&key, 1).await.unwrap();
    the_latest_maps_and_each_miss_are_kept(&store, &key).await;
    a_later_ruling_or_proposal_replaces_the_earlier(&store, &key).await;
    a_regression_gets_one_number_however_many_register_it(&store, &key).await;
    history_is_pruned_by_age_and_by_number(&store, &key).await;

    let tables = [
        "coverage_maps",
        "selection_trials",
        "curation_rulings",
        "curation_proposals",
        "regressions",
        "history_sheets",
        "history_runs",
    ];
    for table in tables {
        assert!(count(&database, table).await > 0, "{table}");
    }
    sqlx::query("UPDATE regressions SET entry = 'damaged'").execute(&mut connect(&database).await).await.unwrap();
    assert!(store.regressions(&key).await.is_err(), "an entry that cannot be read is not passed over");
    store.mark_removed(1, None).await.unwrap();
    store.prune_removed(Duration::ZERO).await.unwrap();
    for table in tables {
        assert_eq!(count(&database, table).await, 0, "{table}");
    }
}

/// A name that is too long for PostgreSQL's indexes even when compressed, with a character that its text cannot hold.
fn awkward_test() -> TestId {
    let mut random = fastrand::Rng::with_seed(1);
    let title: String = std::iter::repeat_with(|| random.alphanumeric()).take(9_000).collect();
    TestId::new("a.test.js", Vec::new(), format!("it's \0 書 {title}"))
}

async fn the_latest_maps_and_each_miss_are_kept(store: &Store, key: &RepoKey) {
    let map = |number| CoverageMap {
        tests: [(awkward_test(), Default::default())].into(),
        ..CoverageMap::empty(CommitId([number; 20]))
    };
    for number in [1, 2, 3, 4, 5, 1, 6] {
        store.save_map(key, &PackedMap::of(&map(number))).await.unwrap();
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    assert_eq!(store.mapped_commits(key).await.unwrap(), [6, 1, 5, 4, 3].map(|number| CommitId([number; 20])));
    assert_eq!(store.map(key, CommitId([1; 20])).await.unwrap().and_then(PackedMap::unpack), Some(map(1)));

    for was_selected in [false, true] {
        let trials = [(awkward_test(), was_selected), (TestId::new("b.py", Vec::new(), "test_b"), true)];
        store.record_selection_trials(key, CommitId([1; 20]), &trials).await.unwrap();
    }
    assert_eq!(store.selection_misses(key).await.unwrap(), (2, 1));
}

async fn a_later_ruling_or_proposal_replaces_the_earlier(store: &Store, key: &RepoKey) {
    let ruling = |test: &str, word| Ruling { test: test.into(), word, by: "dev".into() };
    let awkward = awkward_test().to_string();
    for (test, word) in
        [(&*awkward, RulingKind::Confirm), ("b.py::test_b", RulingKind::Declined), (&awkward, RulingKind::Keep)]
    {
        store.save_ruling(key, &ruling(test, word)).await.unwrap();
    }
    assert_eq!(
        store.rulings(key).await.unwrap(),
        [ruling(&awkward, RulingKind::Keep), ruling("b.py::test_b", RulingKind::Declined)]
    );

    let tests = vec![awkward];
    let proposal = |number, removes| OpenProposal {
        number,
        branch: "sprag/a".into(),
        pass: Pass::Sprint,
        removes,
        tests: tests.clone(),
    };
    for (number, removes) in [(7, false), (8, false), (7, true)] {
        store.save_proposal(key, &proposal(number, removes)).await.unwrap();
    }
    store.forget_proposal(key, 8).await.unwrap();
    assert_eq!(store.open_proposals(key).await.unwrap(), [proposal(7, true)]);
    assert!(!store.is_awaited_work_waiting().await.unwrap());
}

async fn a_regression_gets_one_number_however_many_register_it(store: &Store, key: &RepoKey) {
    let entries = [awkward_test().to_string(), "b".into(), awkward_test().to_string()].map(|symptom| {
        let mut entry = Entry::default();
        entry.detection.test_name = Some(symptom);
        entry
    });
    let registered = entries.iter().map(|entry| store.register_regression(key, entry, 4));
    let registered = futures::future::try_join_all(registered).await.unwrap();
    assert!(registered[0] == registered[2] && registered[0].id != registered[1].id);
    let changed = Entry { title: "Changed".into(), ..registered[1].clone() };
    store.save_regression(key, &changed, &changed).await.unwrap();
    let stored = store.regressions(key).await.unwrap();
    assert!(stored.iter().map(|entry| &entry.id).eq(["REG-005", "REG-006"]) && stored.contains(&changed));
}

async fn history_is_pruned_by_age_and_by_number(store: &Store, key: &RepoKey) {
    let today = Timestamp::now();
    for (days, shards) in [(1, 1), (400, 1), (3, 1), (2, 2)] {
        let run = RunInfo {
            key: days.to_string(),
            commit: CommitId([7; 20]),
            position: 1,
            at: today - SignedDuration::from_hours(24 * days),
            branch: "main".into(),
            job: String::new(),
            is_fork: false,
            is_merge: false,
        };
        let added = Additions {
            sources: vec!["report".into()],
            job_runs: vec![JobRun::empty(&run, "junit"); shards],
            ..Default::default()
        };
        store.add_history(key, &run.key, "suite", |_, _| added).await.unwrap();
    }
    for (most, left) in [(100, &["1", "3", "2", "2"][..]), (2, &["1", "2", "2"]), (1, &["1"])] {
        store.prune_history(Duration::from_hours(365 * 24), most).await.unwrap();
        let job_runs = store.history_job_runs(key).await.unwrap();
        assert_eq!(job_runs.iter().map(|job_run| &job_run.run.key).collect::<Vec<_>>(), left);
    }
    assert!(store.history_sources(key, "2").await.unwrap().is_empty());
    assert_eq!(store.history_sources(key, "1").await.unwrap(), ["report"]);
}
