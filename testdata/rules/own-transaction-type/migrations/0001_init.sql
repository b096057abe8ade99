CREATE TABLE bins (id integer PRIMARY KEY, weight integer NOT NULL);
