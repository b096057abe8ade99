CREATE TABLE growers (id bigint PRIMARY KEY, crates bigint NOT NULL);
CREATE TABLE harvests (
    id bigserial PRIMARY KEY,
    grower_id bigint NOT NULL,
    state text NOT NULL,
    tries int NOT NULL DEFAULT 0,
    version int NOT NULL DEFAULT 0
);
CREATE TABLE gradings (id bigserial PRIMARY KEY, harvest_id bigint NOT NULL, grade text NOT NULL);
