-- From format 1 to format 2: signatures, and the declarations in the servers' plugin folders.

-- A signature of these bytes by this key has been checked.
CREATE TABLE rollgate_signatures (
    digest TEXT NOT NULL,
    signer TEXT NOT NULL, -- the key's fingerprint
    at BIGINT NOT NULL,
    PRIMARY KEY (digest, signer)
);

-- The entries of declarations that a server has followed. A later one has a higher number.
CREATE TABLE rollgate_followed_entries (
    place TEXT NOT NULL, -- the policy and the role
    fingerprint TEXT NOT NULL,
    number BIGINT NOT NULL,
    digest TEXT NOT NULL, -- what the entry's source gave, or empty if it named none
    PRIMARY KEY (place, fingerprint)
);

-- One row: what the server that last saw its folder change found declared there.
CREATE TABLE rollgate_declared (
    entries TEXT NOT NULL -- JSON
);
INSERT INTO rollgate_declared VALUES ('[]');
