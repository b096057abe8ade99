CREATE TABLE skaters (id bigint PRIMARY KEY, credit bigint NOT NULL, best int NOT NULL, fans int NOT NULL);
CREATE TABLE lessons (id bigint PRIMARY KEY, places bigint NOT NULL, status text NOT NULL, coach bigint NOT NULL);
CREATE TABLE pupils (lesson bigint NOT NULL REFERENCES lessons (id), skater bigint NOT NULL, role text NOT NULL, PRIMARY KEY (lesson, skater));
CREATE TABLE cheers (skater bigint NOT NULL, fan bigint NOT NULL, PRIMARY KEY (skater, fan));
CREATE TABLE receipts (id bigserial PRIMARY KEY, lesson bigint NOT NULL REFERENCES lessons (id), number int NOT NULL);
CREATE TABLE waiting (id bigserial PRIMARY KEY, lesson bigint NOT NULL REFERENCES lessons (id), skater bigint NOT NULL);
