CREATE TABLE herbs (id bigserial PRIMARY KEY, name text NOT NULL);
CREATE TABLE spices (id bigserial PRIMARY KEY, name text NOT NULL UNIQUE);
