CREATE TABLE trails (id BIGINT PRIMARY KEY, star_count BIGINT NOT NULL, views BIGINT NOT NULL, score BIGINT NOT NULL);
CREATE TABLE trail_stars (trail_id BIGINT NOT NULL, hiker_id BIGINT NOT NULL, PRIMARY KEY (trail_id, hiker_id));
CREATE TABLE grades (trail_id BIGINT NOT NULL, hiker_id BIGINT NOT NULL, grade BIGINT NOT NULL, PRIMARY KEY (trail_id, hiker_id));
CREATE TABLE receipts (id TEXT PRIMARY KEY);
CREATE TABLE hikers (id BIGINT PRIMARY KEY, miles BIGINT NOT NULL, misses BIGINT NOT NULL, barred_until TIMESTAMPTZ);
