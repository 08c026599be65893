-- One row, which readiness writes: a database that can only be read takes no delivery.
CREATE TABLE pulse (
    id BIGINT PRIMARY KEY,
    written_at BIGINT NOT NULL
);

CREATE INDEX history_sheets_by_age ON history_sheets (repository, ran_at);

-- A test's id as JSON, where it does not fit an index or a text column. `test` is then a digest of it.
ALTER TABLE curation_rulings ADD COLUMN full_test TEXT NOT NULL DEFAULT '';
