CREATE TABLE coverage_maps (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    commit_id TEXT NOT NULL,
    stored_at BIGINT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (repository, commit_id)
);

-- Each regression that a run of the whole suite found, and whether the selection held its test.
CREATE TABLE selection_trials (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    base TEXT NOT NULL,
    test TEXT NOT NULL,
    was_selected BIGINT NOT NULL,
    PRIMARY KEY (repository, base, test)
);
