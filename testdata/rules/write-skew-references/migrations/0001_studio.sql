CREATE TABLE rooms (code text PRIMARY KEY);
CREATE TABLE studios (id bigint PRIMARY KEY, main_room text NOT NULL, spare_room text NOT NULL);
CREATE TABLE slots (
    id bigserial PRIMARY KEY,
    room text NOT NULL,
    start_at bigint NOT NULL,
    end_at bigint NOT NULL,
    position bigint NOT NULL DEFAULT 0
);
