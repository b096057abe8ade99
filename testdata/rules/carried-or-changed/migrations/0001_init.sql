CREATE TABLE kilns (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    stage text NOT NULL,
    glazes text[] NOT NULL,
    curve bytea NOT NULL,
    secret text,
    is_cold boolean NOT NULL
);
CREATE TABLE firings (id bigserial PRIMARY KEY, kiln_id bigint NOT NULL);
