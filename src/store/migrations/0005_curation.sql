-- What a person has said of a test. A later word replaces an earlier one.
CREATE TABLE curation_rulings (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    test TEXT NOT NULL,
    word TEXT NOT NULL,
    said_by TEXT NOT NULL,
    PRIMARY KEY (repository, test)
);

-- The curator's pull requests that were open when it last looked.
CREATE TABLE curation_proposals (
    repository TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    proposal TEXT NOT NULL,
    PRIMARY KEY (repository, number)
);
