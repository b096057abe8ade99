CREATE TABLE words (text text PRIMARY KEY, score int NOT NULL DEFAULT 0);
