-- Every table about a repository refers to this one with ON DELETE CASCADE, so that forgetting it is one statement.
CREATE TABLE repositories (
    id TEXT PRIMARY KEY,
    installation BIGINT NOT NULL
);

CREATE TABLE repository_facts (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (repository, name)
);

-- What should stand on a pull request, a merge group or a release.
CREATE TABLE reviews (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    subject TEXT NOT NULL,
    revision BIGINT NOT NULL,
    head TEXT NOT NULL,
    state TEXT NOT NULL,
    keep_until BIGINT NOT NULL,
    PRIMARY KEY (repository, subject)
);
CREATE INDEX reviews_by_head ON reviews (repository, head);
CREATE INDEX reviews_by_age ON reviews (keep_until);
