CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);
CREATE INDEX deliveries_by_age ON deliveries (received_at);

-- One row: when GitHub was last asked which deliveries had failed.
CREATE TABLE delivery_checks (
    id BIGINT PRIMARY KEY,
    checked_at BIGINT NOT NULL
);

-- Work that is not done yet. One process at a time holds a name, so a name is also a lease on its subject.
CREATE TABLE jobs (
    name TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    payload TEXT NOT NULL,
    lane TEXT NOT NULL,
    urgency BIGINT NOT NULL,
    installation BIGINT NOT NULL,
    repository TEXT NOT NULL,
    delivery TEXT NOT NULL,
    -- Raised whenever the job is asked for again. A run of a version below wanted_version is stopped.
    version BIGINT NOT NULL DEFAULT 1,
    wanted_version BIGINT NOT NULL DEFAULT 1,
    due_at BIGINT NOT NULL,
    -- What apalis knows the job by. Each handing over has a new one.
    ticket TEXT NOT NULL UNIQUE,
    dispatched_at BIGINT NOT NULL DEFAULT 0,
    turn BIGINT NOT NULL DEFAULT -1,
    holder TEXT NOT NULL DEFAULT '',
    held_until BIGINT NOT NULL DEFAULT 0,
    failures BIGINT NOT NULL DEFAULT 0,
    crashes BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX jobs_by_due ON jobs (dispatched_at, due_at);
CREATE INDEX jobs_by_turn ON jobs (lane, urgency, turn);
CREATE INDEX jobs_by_installation ON jobs (lane, urgency, installation, turn);
