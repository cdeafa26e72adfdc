-- From format 1 to format 2: which plugin decides. It runs before format-2-subjects.sql, in one transaction with it.

CREATE TABLE rollgate_versions (
    policy TEXT PRIMARY KEY,
    generation BIGINT NOT NULL,
    state TEXT NOT NULL, -- JSON
    builtin TEXT NOT NULL -- the digest of the built-in plugin when it last decided, or empty
);
INSERT INTO rollgate_versions SELECT policy, generation, roster, '' FROM rollgate_rosters;
DROP TABLE rollgate_rosters;

UPDATE rollgate_versions SET state = replace(state, '"lineup":{', '"lineup":{"after_automatic_rollback":true,')
WHERE state LIKE '%"last_change":{"kind":"auto_rollback"%';
UPDATE rollgate_versions SET state = replace(state, '"lineup":{', '"versions":{');

-- Format 1 has the built-in plugin's digest only in the journal. The value counts only while no version is active.
INSERT INTO rollgate_versions
SELECT policy, 1, '{"versions":{"versions":[]}}', plugin FROM rollgate_journal
WHERE id IN (
    SELECT max(id) FROM rollgate_journal
    WHERE kind IN ('apply', 'decide', 'error', 'rollback', 'auto_rollback') GROUP BY policy
)
ON CONFLICT (policy) DO UPDATE SET builtin = excluded.builtin;

-- The versions that came from a plugin folder. A later admission has a higher number.
CREATE TABLE rollgate_folder_admissions (
    fingerprint TEXT PRIMARY KEY,
    number BIGINT NOT NULL
);
INSERT INTO rollgate_folder_admissions SELECT DISTINCT admitted, 1 FROM rollgate_files WHERE admitted <> '';

CREATE TABLE rollgate_refused_files (
    name TEXT PRIMARY KEY,
    refusal TEXT NOT NULL
);
INSERT INTO rollgate_refused_files SELECT name, refusal FROM rollgate_files WHERE refusal <> '';
DROP TABLE rollgate_files;

-- Files that a server began to examine and did not finish. A count above 1 means that it ended meanwhile.
CREATE TABLE rollgate_examinations (
    server TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    begun BIGINT NOT NULL,
    PRIMARY KEY (server, fingerprint)
);

-- Each distinct set of settings among the servers. See servers.rs.
CREATE TABLE rollgate_servers (
    settings TEXT PRIMARY KEY -- JSON
);

-- A cache, and no report of format 1 is valid for today's checker.
DROP TABLE rollgate_verdicts;
CREATE TABLE rollgate_model_checks (
    name TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    report TEXT NOT NULL -- JSON
);
