-- Each row adds names of tests to those of the rows before it.
CREATE TABLE history_names (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    names TEXT NOT NULL,
    PRIMARY KEY (repository, number)
);

-- The reports and artifacts that each run has been given, so that none counts twice.
CREATE TABLE history_runs (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    run TEXT NOT NULL,
    sources TEXT NOT NULL,
    PRIMARY KEY (repository, run)
);

-- One job's results on one commit, as sets of numbers from history_names.
CREATE TABLE history_sheets (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    run TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    commit_position BIGINT NOT NULL,
    ran_at BIGINT NOT NULL,
    branch TEXT NOT NULL,
    job TEXT NOT NULL,
    is_fork BIGINT NOT NULL,
    is_merge BIGINT NOT NULL,
    name TEXT NOT NULL,
    results TEXT NOT NULL,
    -- 0 where it only tells of an artifact that could not be read.
    has_reports BIGINT NOT NULL,
    -- A fingerprint of the commit's tests. Renames are looked for when a new one is stored.
    suite TEXT NOT NULL,
    PRIMARY KEY (repository, number)
);
CREATE INDEX history_sheets_by_commit ON history_sheets (repository, commit_id);
CREATE INDEX history_sheets_by_position ON history_sheets (repository, commit_position);
CREATE INDEX history_sheets_by_suite ON history_sheets (repository, suite);

-- The messages of a sheet's failures, for as long as a change may be under review.
CREATE TABLE history_details (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    sheet BIGINT NOT NULL,
    keep_until BIGINT NOT NULL,
    details TEXT NOT NULL,
    PRIMARY KEY (repository, sheet)
);
CREATE INDEX history_details_by_age ON history_details (repository, keep_until);
