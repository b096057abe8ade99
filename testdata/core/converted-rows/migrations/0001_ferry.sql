CREATE TABLE passes (id bigint PRIMARY KEY, holder text NOT NULL, punched_at timestamptz);
CREATE TABLE crossings (id bigserial PRIMARY KEY, pass_id bigint NOT NULL);
CREATE TABLE decks (id bigint PRIMARY KEY, name text NOT NULL, cars bigint NOT NULL, is_open boolean NOT NULL);
