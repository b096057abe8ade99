CREATE TABLE visitors (id bigserial PRIMARY KEY, email text NOT NULL UNIQUE, oidc_subject text, badge text);
CREATE TABLE prints (id uuid PRIMARY KEY, title text NOT NULL, scan_offset bigint NOT NULL DEFAULT 0);
CREATE TABLE artists (id bigint PRIMARY KEY, name text NOT NULL);
CREATE TABLE tags (print_id uuid NOT NULL, tag text NOT NULL);
CREATE TABLE notes (wall bigint NOT NULL, shelf bigint NOT NULL, body text, UNIQUE (wall, shelf));
CREATE TABLE received_events (id text PRIMARY KEY);
CREATE TABLE received_messages (id text PRIMARY KEY);
