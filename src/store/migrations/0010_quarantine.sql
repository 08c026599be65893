-- The tests that people have quarantined. `test` is a hash of the id, which may be too long for an index.
CREATE TABLE quarantine (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    test TEXT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (repository, test)
);
