CREATE TABLE choirs (id bigserial PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE singers (
    choir_id bigint NOT NULL REFERENCES choirs (id),
    name text NOT NULL,
    UNIQUE (choir_id, name)
);
CREATE TABLE solos (id bigserial PRIMARY KEY, choir_id bigint NOT NULL, song text NOT NULL, note text);
CREATE TABLE duets (high bigint NOT NULL, low bigint NOT NULL, PRIMARY KEY (high, low));
CREATE TABLE rivals (one bigint NOT NULL, other bigint NOT NULL);
CREATE UNIQUE INDEX rivals_once ON rivals (least(one, other), greatest(one, other));
