-- The lines that CI's coverage tool reported, for as long as a change may be under review.
CREATE TABLE line_coverage (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    commit_id TEXT NOT NULL,
    source TEXT NOT NULL,
    keep_until BIGINT NOT NULL,
    coverage TEXT NOT NULL,
    PRIMARY KEY (repository, commit_id, source)
);
