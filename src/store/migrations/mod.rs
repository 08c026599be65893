//! The schema. A migration that has been released is never edited: add another.

use sqlx::SqlSafeStr;
use sqlx::migrate::{Migration, MigrationType, Migrator};

#[rustfmt::skip]
const MIGRATIONS: &[(i64, &str, &str)] = &[
    (1, "queue", include_str!("0001_queue.sql")),
    (2, "reviews", include_str!("0002_reviews.sql")),
    (3, "history", include_str!("0003_history.sql")),
    (4, "maps", include_str!("0004_maps.sql")),
    (5, "curation", include_str!("0005_curation.sql")),
    (6, "register", include_str!("0006_register.sql")),
    (7, "operations", include_str!("0007_operations.sql")),
    (8, "retention", include_str!("0008_retention.sql")),
    (9, "guard_reports", include_str!("0009_guard_reports.sql")),
    (10, "quarantine", include_str!("0010_quarantine.sql")),
    (11, "line_coverage", include_str!("0011_line_coverage.sql")),
];

pub(super) const LATEST: i64 = MIGRATIONS[MIGRATIONS.len() - 1].0;

pub(super) fn migrator() -> Migrator {
    let migration = |&(version, name, sql): &(i64, &'static str, &'static str)| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    };
    Migrator::with_migrations(MIGRATIONS.iter().map(migration).collect())
}
