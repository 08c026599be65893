//! The same history on SQLite and on PostgreSQL.

use sprag::engine::model::TestId;
use sprag::engine::model::test_run::Outcome;
use sprag::engine::repo::Repository;
use sprag::store::{BlockingStore, Database, RepoKey};
use sprag::workflow::history::{self, Limits, Target};
use sprag::workflow::{Comparison, Context, SettingsSource, Storage};

use crate::postgres::Postgres;
use crate::*;

#[test]
fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    history_is_kept_apart_and_forgotten(Database::Sqlite(folder.path().into()));
}

#[test]
fn on_postgres() {
    let postgres = Postgres::start();
    history_is_kept_apart_and_forgotten(Database::Postgres(postgres.url.as_str().into()));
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
        let target = Target { commit, branch: None, at: None, job: String::new(), is_fork: false };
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
    store.run(async |store| store.forget(1, None).await).unwrap();
    import(&third, "test_a=F");
    assert_eq!(history::load(&context, index).unwrap().period, None);
}
