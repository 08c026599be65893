-- When the repository removed the App; 0 while it has it. Its records are deleted some days later.
ALTER TABLE repositories ADD COLUMN removed_at BIGINT NOT NULL DEFAULT 0;

-- What the runs that have been pruned said of a test. `definition` is its number in history_names.
CREATE TABLE history_pruned (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    definition BIGINT NOT NULL,
    catches BIGINT NOT NULL,
    failed_commit TEXT NOT NULL,
    failed_position BIGINT NOT NULL,
    failed_at BIGINT NOT NULL,
    PRIMARY KEY (repository, definition)
);
