CREATE TABLE wells (id bigint PRIMARY KEY, depth bigint NOT NULL);
