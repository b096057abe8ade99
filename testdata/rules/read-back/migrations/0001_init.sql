CREATE TABLE parcels (id BIGINT PRIMARY KEY, state TEXT NOT NULL, courier BIGINT, tries INT NOT NULL);
CREATE TABLE trips (id BIGSERIAL PRIMARY KEY, parcel_id BIGINT NOT NULL);
CREATE TABLE prices (
    id BIGSERIAL PRIMARY KEY,
    depot_id BIGINT NOT NULL,
    zone INT NOT NULL,
    weight INT NOT NULL,
    UNIQUE (depot_id, zone, weight)
);
