CREATE TABLE hives (
    id bigint PRIMARY KEY,
    rank int NOT NULL,
    frames int NOT NULL,
    state text NOT NULL
);
CREATE TABLE queens (id bigserial PRIMARY KEY, hive_id bigint NOT NULL, is_laying boolean);
CREATE TABLE yards (id bigint PRIMARY KEY, hives int NOT NULL);
