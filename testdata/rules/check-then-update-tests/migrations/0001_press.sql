CREATE TABLE proofs (
    id bigint PRIMARY KEY,
    body text NOT NULL,
    revision bigint NOT NULL,
    status text NOT NULL,
    reader_id bigint,
    signed_at timestamptz,
    closed_at timestamptz
);
CREATE TABLE fees (id bigserial PRIMARY KEY, reader_id bigint NOT NULL);
CREATE TABLE jobs (id bigserial PRIMARY KEY, kind text NOT NULL);
