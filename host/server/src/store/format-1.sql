-- Times are milliseconds since the Unix epoch. Bytes are packed as in blob.rs.

CREATE TABLE rollgate_subjects (
    policy TEXT NOT NULL,
    name TEXT NOT NULL,
    revision BIGINT NOT NULL,
    memory {bytes} NOT NULL,
    answer {bytes} NOT NULL,
    PRIMARY KEY (policy, name)
);

CREATE TABLE rollgate_keys (
    policy TEXT NOT NULL,
    subject TEXT NOT NULL,
    name TEXT NOT NULL,
    at BIGINT NOT NULL,
    request TEXT NOT NULL, -- the digest of the body
    revision BIGINT NOT NULL,
    answer {bytes} NOT NULL,
    PRIMARY KEY (policy, subject, name)
);
CREATE INDEX rollgate_keys_by_age ON rollgate_keys (at);

CREATE TABLE rollgate_journal (
    id {serial},
    shelf TEXT NOT NULL,
    size BIGINT NOT NULL,
    at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    policy TEXT NOT NULL,
    subject TEXT NOT NULL,
    revision BIGINT NOT NULL,
    plugin TEXT NOT NULL,
    detail TEXT NOT NULL, -- a JSON object
    snapshot {bytes} NOT NULL,
    answer {bytes} NOT NULL
);

-- Each shelf of the journal is pruned apart, so that a flood of calls cannot push out the record of a swap.
CREATE TABLE rollgate_shelves (
    name TEXT PRIMARY KEY,
    used BIGINT NOT NULL,
    capacity BIGINT NOT NULL
);
INSERT INTO rollgate_shelves VALUES ('calls', 0, 67108864), ('changes', 0, 1048576);

CREATE TABLE rollgate_rosters (
    policy TEXT PRIMARY KEY,
    generation BIGINT NOT NULL,
    roster TEXT NOT NULL -- JSON
);

CREATE TABLE rollgate_plugins (
    policy TEXT NOT NULL,
    digest TEXT NOT NULL,
    wasm {bytes} NOT NULL,
    PRIMARY KEY (policy, digest)
);

-- What became of each file of `serve --plugins`.
CREATE TABLE rollgate_files (
    name TEXT PRIMARY KEY,
    admitted TEXT NOT NULL,
    refusal TEXT NOT NULL
);

CREATE TABLE rollgate_verdicts (
    name TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    report TEXT NOT NULL -- JSON
);
