CREATE TABLE ferries (id bigint PRIMARY KEY, capacity bigint NOT NULL, berth text);
CREATE TABLE loads (
    id bigserial PRIMARY KEY,
    ferry_id bigint NOT NULL REFERENCES ferries,
    weight bigint NOT NULL,
    state text NOT NULL DEFAULT 'aboard'
);
