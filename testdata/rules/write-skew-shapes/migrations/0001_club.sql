CREATE TABLE members (
    id BIGSERIAL PRIMARY KEY,
    nickname TEXT NOT NULL,
    badge TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL
);

CREATE TABLE seats (
    table_id BIGINT NOT NULL,
    member_id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    left_at TIMESTAMPTZ,
    PRIMARY KEY (table_id, member_id)
);

CREATE TABLE stakes (id BIGSERIAL PRIMARY KEY, table_id BIGINT NOT NULL, chips BIGINT NOT NULL);
