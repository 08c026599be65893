-- Regressions that were explained. `entry` is the whole entry as JSON; `fingerprint` is its culprit and symptom.
CREATE TABLE regressions (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    fingerprint TEXT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (repository, number),
    UNIQUE (repository, fingerprint)
);
