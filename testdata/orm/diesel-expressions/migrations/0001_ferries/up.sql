CREATE TABLE ferries (
    id BIGSERIAL PRIMARY KEY,
    name TEXT NOT NULL,
    crossings INTEGER NOT NULL DEFAULT 0
);

CREATE UNIQUE INDEX ferries_name_key ON ferries (lower(name));
