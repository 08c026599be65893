//! A database that an earlier Sprag has filled opens in this one, and loses nothing.

use std::path::Path;

use sprag::testing::store::{Condition, Database, Lane, RepoKey, Store};
use sqlx::migrate::Migrator;
use sqlx::{AssertSqlSafe, Executor};

use crate::store::{connect, count};

crate::on_both_databases!(rows_of_each_version_outlast_the_later_migrations, processes_may_start_together);

/// Rows as each version wrote them.
const ROWS: &[(i64, &str, &str)] = &[
    (1, "deliveries", "VALUES ('guid', 1)"),
    (
        1,
        "jobs",
        "(name, kind, payload, lane, urgency, installation, repository, delivery, due_at, ticket)
         VALUES ('refresh 1/1', 'refresh', '{}', 'events', 1, 70, '1', 'guid', 1, 'ticket')",
    ),
    (2, "repositories", "VALUES ('1', 70)"),
    (2, "repository_facts", "VALUES ('1', 'guard-has-worked', 'true')"),
    (2, "reviews", "VALUES ('1', 'pull/1', 3, 'abc', '{}', 9223372036854775807)"),
    (3, "history_runs", r#"VALUES ('1', 'run', '["report"]')"#),
    (
        3,
        "history_sheets",
        "VALUES ('1', 1, 'run', '0707070707070707070707070707070707070707', 1, 1, 'main', '', 0, 0, 'junit', '{}', 1, 's')",
    ),
    (4, "selection_trials", "VALUES ('1', 'abc', 'test', 0)"),
    (5, "curation_rulings", "VALUES ('1', 'test_a.py::test_a', 'keep', 'dev')"),
    (6, "regressions", r#"VALUES ('1', 1, 'print', '{"id": "REG-001"}')"#),
];

async fn rows_of_each_version_outlast_the_later_migrations(database: Database) {
    assert_eq!(database.examine().await.unwrap(), Condition::New);
    let mut connection = connect(&database).await;
    let all = Migrator::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/store/migrations")).await.unwrap();
    for version in 1..all.iter().count() {
        let released = Migrator::with_migrations(all.iter().take(version).cloned().collect());
        released.run(&mut connection).await.unwrap();
        for (_, table, rows) in ROWS.iter().filter(|(since, ..)| *since == version as i64) {
            connection.execute(AssertSqlSafe(format!("INSERT INTO {table} {rows}"))).await.unwrap();
        }
    }
    assert_eq!(database.examine().await.unwrap(), Condition::Older);

    let (store, key) = (Store::open(database.clone()).await.unwrap(), RepoKey::new(1));
    assert_eq!(database.examine().await.unwrap(), Condition::Current);
    for (_, table, _) in ROWS {
        assert_eq!(count(&database, table).await, 1, "{table}");
    }
    assert!(store.has_delivery("guid").await.unwrap());
    assert_eq!(store.open_jobs(Lane::Events).await.unwrap(), 1);
    assert_eq!(store.open_reviews(&key).await.unwrap(), ["pull/1"]);
    assert_eq!(store.history_job_runs(&key).await.unwrap()[0].name, "junit");
    assert_eq!(store.regressions(&key).await.unwrap()[0].id, "REG-001");

    connection.execute("UPDATE _sqlx_migrations SET version = 9999 WHERE version = 1").await.unwrap();
    assert_eq!(database.examine().await.unwrap(), Condition::Newer);
    assert!(Store::open(database).await.err().unwrap().to_string().contains("newer Sprag"));
}

async fn processes_may_start_together(database: Database) {
    let start = async || {
        let store = Store::open(database.clone()).await?;
        let (lease, drain) = Default::default();
        sprag::testing::store::queue::Queue::open(
            &store,
            sprag::testing::store::queue::QueueOptions { slots: Vec::new(), lease, drain },
        )
        .await?;
        store.ping().await
    };
    for started in futures::future::join_all([(); 4].map(|()| start())).await {
        started.unwrap();
    }
}
