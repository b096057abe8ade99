CREATE TABLE peaks (
    id bigint PRIMARY KEY,
    height bigint NOT NULL,
    name text, region text, ridge text, rock text, route text, hut text, map text, season text
);
