//! The same history on SQLite and on PostgreSQL.

use std::time::Duration;

use sprag::testing::engine::model::TestId;
use sprag::testing::engine::model::test_run::Outcome;
use sprag::testing::engine::repo::Repository;
use sprag::testing::store::{BlockingStore, Database, RepoKey};
use sprag::testing::workflow::history::{self, ImportTarget, Limits};
use sprag::testing::workflow::{Comparison, Context, SettingsSource, Storage};

use crate::postgres::Postgres;
use crate::*;

#[test]
fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    history_is_kept_apart_and_forgotten(Database::Sqlite(folder.path().into()));
    catches_and_last_failures_outlive_pruning(Database::Sqlite(folder.path().into()));
}

#[test]
fn on_postgres() {
    let postgres = Postgres::start();
    history_is_kept_apart_and_forgotten(Database::Postgres(postgres.url.as_str().into()));
    catches_and_last_failures_outlive_pruning(Database::Postgres(postgres.url.as_str().into()));
}

fn history_is_kept_apart_and_forgotten(database: Database) {
    let (store, (repo, first)) = (BlockingStore::open(database).unwrap(), shop("test_a test_b test_c"));
    let [context, other] = [1, 2].map(|id| {
        store.run(async |store| store.remember_repository(&RepoKey::new(id), id).await).unwrap();
        let storage = Storage::shared(store.clone(), RepoKey::new(id));
        Context { storage, ..Context::new(Repository::open(&repo.path()).unwrap(), repo.data_dir()) }
    });
    let import = |commit: &str, results: &str| {
        let commit = commit.parse().unwrap();
        let target = ImportTarget { commit, branch: None, at: None, job: String::new(), is_fork: false };
        let report = put(&repo, &uuid::Uuid::new_v4().to_string(), junit(results));
        history::import(&context, &[report], target, Limits::default()).unwrap();
    };
    let second = repo.edit("test_shop.py", "test_c(", "test_d(");
    let third = repo.commit(&[]);

    import(&second, "test_a=F test_d=P");
    import(&first, "test_a=P test_c=F");
    std::thread::scope(|threads| {
        for shard in ["test_a=P", "test_b=F", "test_d[1]=P", "test_a=P"] {
            threads.spawn(|| import(&third, shard));
        }
    });

    let id = |name| TestId::new("test_shop.py", Vec::new(), name);
    let comparison = Comparison::of_revisions(context.clone(), None, "HEAD", &SettingsSource::default()).unwrap();
    let index = comparison.impact().unwrap().head();
    let records = history::load(&context, index).unwrap().tests;
    let counts = records.iter().map(|(id, record)| (id.name.as_str(), record.runs, record.failures, record.catches));
    assert_eq!(counts.collect::<Vec<_>>(), [("test_a", 3, 1, 1), ("test_b", 1, 1, 0), ("test_d", 3, 1, 0)]);
    assert_eq!(history::last_failures(&comparison).unwrap(), [id("test_b")]);
    let results = history::results_at(&context, second.parse().unwrap()).unwrap();
    assert_eq!(results, [(id("test_a"), Outcome::Failed), (id("test_d"), Outcome::Passed)]);

    assert_eq!(history::load(&other, index).unwrap().period, None);
    store.run(async |store| store.mark_removed(1, None).await).unwrap();
    store.run(async |store| store.prune_removed(Duration::ZERO).await).unwrap();
    import(&third, "test_a=F");
    assert_eq!(history::load(&context, index).unwrap().period, None);
}

/// Random results along one branch, with a rename halfway, are pruned a few runs at a time until none is left.
fn catches_and_last_failures_outlive_pruning(database: Database) {
    const RUNS: u32 = 12;
    let (store, key) = (BlockingStore::open(database).unwrap(), RepoKey::new(3));
    let (repo, _) = shop("test_a test_b test_c test_d");
    store.run(async |store| store.remember_repository(&key, 3).await).unwrap();
    let storage = Storage::shared(store.clone(), key.clone());
    let context = Context { storage, ..Context::new(Repository::open(&repo.path()).unwrap(), repo.data_dir()) };
    let (mut random, now) = (fastrand::Rng::with_seed(7), jiff::Timestamp::now());
    for run in 0..RUNS {
        let commit = if run == 6 { repo.edit("test_shop.py", "test_d(", "test_e(") } else { repo.commit(&[]) };
        let mut results =
            ["a", "b", "c"].map(|name| format!("test_{name}={}", random.choice(["P", "P", "F"]).unwrap())).to_vec();
        results.push(format!("test_{}={}", if run < 6 { "d" } else { "e" }, if run == 2 { "F" } else { "P" }));
        let at = Some(now - jiff::SignedDuration::from_hours((RUNS - run).into()));
        let target =
            ImportTarget { commit: commit.parse().unwrap(), branch: None, at, job: String::new(), is_fork: false };
        let report = put(&repo, &run.to_string(), junit(&results.join(" ")));
        history::import(&context, &[report], target, Limits::default()).unwrap();
    }
    let head = context.repository.snapshot(context.repository.resolve("HEAD").unwrap()).unwrap();
    let index = context.indexer().index(&head).unwrap();
    let lasting = || {
        let records = history::load(&context, &index).unwrap().tests.into_iter();
        records
            .map(|(id, record)| (id.name, record.catches, record.last_failure, record.failed_on.is_empty()))
            .collect::<Vec<_>>()
    };
    let before = lasting();
    assert!(before.len() == 4 && before.iter().all(|(_, catches, ..)| *catches > 0), "{before:?}");

    for (days, most) in [(1, 11), (1, 10), (1, 9), (1, 6), (1, 5), (1, 2), (0, 1)] {
        store.run(async |store| store.prune_history(Duration::from_hours(24 * days), most).await).unwrap();
        assert_eq!(lasting(), before, "with {most} runs left");
    }
    assert!(store.run(async |store| store.history_job_runs(&key).await).unwrap().is_empty());
}
