CREATE TABLE ferries (id BIGINT PRIMARY KEY, seats BIGINT NOT NULL, record BIGINT, status TEXT NOT NULL);
CREATE TABLE riders (ferry_id BIGINT NOT NULL REFERENCES ferries (id), name TEXT NOT NULL);
CREATE TABLE fares (ticket_number TEXT NOT NULL);
CREATE TABLE crossings (ferry_id BIGINT NOT NULL, version BIGINT NOT NULL, PRIMARY KEY (ferry_id, version));
CREATE TABLE berth_leases (berth TEXT PRIMARY KEY, holder TEXT NOT NULL, expires_at TIMESTAMPTZ NOT NULL);
CREATE TABLE flags (ferry_id BIGINT PRIMARY KEY);
