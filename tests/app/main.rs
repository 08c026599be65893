//! The App: stories against a stand-in for GitHub, and the store and the queue on both databases.

#[path = "../support/mod.rs"]
mod support;

mod action;
mod analyst;
mod bases;
mod browser;
mod ci;
mod commands;
mod contents;
mod curation;
mod dashboard;
mod doctor;
mod early;
mod faults;
mod fresh;
mod history_page;
mod hub;
mod isolation;
mod lag;
mod lifecycle;
mod machines;
mod map;
mod migrations;
mod model;
mod mutants;
mod operating;
mod postgres;
mod proofs;
mod quarantine;
mod queue;
mod restore;
mod reviews;
mod sample;
mod server;
mod settings;
mod setup;
mod shared_head;
mod store;
mod story;
mod upgrade;

/// Declares a test on SQLite and a test on PostgreSQL for each `async fn(Database)`.
#[macro_export]
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use sprag::testing::store::Database;

            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(Database::Sqlite(folder.path().join("a folder? #1"))).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn postgres() {
                let postgres = $crate::postgres::Postgres::start();
                super::$test(Database::Postgres(postgres.url.as_str().into())).await;
            }
        }
    )*};
}
