-- From format 1 to format 2: subjects, keys and the journal. The journal and the keys are not copied, so that a store
-- which has nearly filled its volume can still migrate. format_1.rs then fills in each subject's state.

-- What is large about a subject and seldom changes: its `memory` and `answer` as they once were, the `memory_delta`
-- from there to now, and the `marks` by which its next turning point is told.
CREATE TABLE rollgate_documents (
    policy TEXT NOT NULL,
    subject TEXT NOT NULL,
    name TEXT NOT NULL,
    content {bytes} NOT NULL,
    PRIMARY KEY (policy, subject, name)
);
INSERT INTO rollgate_documents SELECT policy, name, 'memory', memory FROM rollgate_subjects;
INSERT INTO rollgate_documents SELECT policy, name, 'answer', answer FROM rollgate_subjects;

-- What is left of a subject is small, and is written by every call.
ALTER TABLE rollgate_subjects DROP COLUMN memory;
ALTER TABLE rollgate_subjects DROP COLUMN answer;
-- Tells a subject from an earlier one of the same name that was forgotten.
ALTER TABLE rollgate_subjects ADD COLUMN incarnation BIGINT NOT NULL DEFAULT 0;
ALTER TABLE rollgate_subjects ADD COLUMN state TEXT NOT NULL DEFAULT 'working';
ALTER TABLE rollgate_subjects ADD COLUMN since BIGINT NOT NULL DEFAULT 0;
ALTER TABLE rollgate_subjects ADD COLUMN reason TEXT NOT NULL DEFAULT '';
ALTER TABLE rollgate_subjects ADD COLUMN written_at BIGINT NOT NULL DEFAULT 0;
-- The last answer is a delta on the document `answer`, which was written at the revision `answer_base`.
ALTER TABLE rollgate_subjects ADD COLUMN answer_base BIGINT NOT NULL DEFAULT 1;
ALTER TABLE rollgate_subjects ADD COLUMN answer_delta {bytes} NOT NULL DEFAULT {no_bytes};
-- The key of the last answer, if it had one. `key_at` is that of the latest key even if the last answer had none.
ALTER TABLE rollgate_subjects ADD COLUMN key_name TEXT NOT NULL DEFAULT '';
ALTER TABLE rollgate_subjects ADD COLUMN key_request TEXT NOT NULL DEFAULT '';
ALTER TABLE rollgate_subjects ADD COLUMN key_revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE rollgate_subjects ADD COLUMN key_at BIGINT NOT NULL DEFAULT 0;

-- A key's answer is a delta on the answer that its subject had at the revision `base`, or whole if that is 0.
ALTER TABLE rollgate_keys ADD COLUMN incarnation BIGINT NOT NULL DEFAULT 0;
ALTER TABLE rollgate_keys ADD COLUMN base BIGINT NOT NULL DEFAULT 0;

-- The journal's sections are `calls`, `turns` and `changes`. Format 1 did not tell turning points, so every `apply`
-- that it recorded counts as one. Before any column is added, SQLite makes this change in place.
UPDATE rollgate_journal SET shelf = 'turns' WHERE shelf = 'calls' AND subject <> '';
ALTER TABLE rollgate_journal RENAME COLUMN shelf TO section;
-- A snapshot is a delta on that of the entry `base`, or whole if that is 0.
ALTER TABLE rollgate_journal ADD COLUMN base BIGINT NOT NULL DEFAULT 0;
-- Not empty if later snapshots may be deltas on this one: it identifies the subject and the compartment.
ALTER TABLE rollgate_journal ADD COLUMN base_of TEXT NOT NULL DEFAULT '';
-- No index covers `calls`, so a routine call writes one page of the journal.
CREATE INDEX rollgate_turns ON rollgate_journal (policy, subject, id) WHERE section = 'turns';
CREATE INDEX rollgate_turns_by_base ON rollgate_journal (base) WHERE section = 'turns' AND base > 0;
CREATE INDEX rollgate_bases ON rollgate_journal (base_of, id) WHERE base_of <> '';
CREATE INDEX rollgate_changes ON rollgate_journal (id) WHERE section = 'changes';

-- The size of each subject's turning points, and the time of the latest. It outlives the subject.
CREATE TABLE rollgate_histories (
    policy TEXT NOT NULL,
    subject TEXT NOT NULL,
    size BIGINT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (policy, subject)
);
INSERT INTO rollgate_histories
SELECT policy, subject, sum(size), max(at) FROM rollgate_journal WHERE section = 'turns' GROUP BY policy, subject;

-- Routine calls and keys are counted after the fact, a segment at a time. See queue.rs.
CREATE TABLE rollgate_queues (
    name TEXT PRIMARY KEY,
    counted_to BIGINT NOT NULL
);
INSERT INTO rollgate_queues VALUES ('calls', 0), ('keys', 0);
CREATE TABLE rollgate_segments (
    queue TEXT NOT NULL,
    first_position BIGINT NOT NULL,
    last_position BIGINT NOT NULL,
    size BIGINT NOT NULL,
    PRIMARY KEY (queue, first_position)
);

-- The snapshots that the swap gate tries, a few of each shape.
CREATE TABLE rollgate_sample (
    name TEXT PRIMARY KEY,
    policy TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    snapshot {bytes} NOT NULL
);

-- One row. A lifetime of 0 is for ever.
CREATE TABLE rollgate_limits (
    id BIGINT PRIMARY KEY,
    journal_bytes BIGINT NOT NULL,
    settled_lifetime BIGINT NOT NULL
);
INSERT INTO rollgate_limits SELECT 1, capacity, 0 FROM rollgate_shelves WHERE name = 'calls';
DROP TABLE rollgate_shelves;

-- Written and deleted again, to learn whether a store that has failed works again.
CREATE TABLE rollgate_probes (
    id BIGINT PRIMARY KEY,
    filler {bytes} NOT NULL
);

-- Where the subjects of `step` stand. Their controllers keep their memories.
CREATE TABLE rollgate_stepped (
    policy TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    since BIGINT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (policy, name)
);
