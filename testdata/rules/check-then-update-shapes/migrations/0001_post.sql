CREATE TABLE parcels (
    id BIGSERIAL PRIMARY KEY,
    address TEXT NOT NULL,
    position TEXT,
    last_seen_at TIMESTAMPTZ,
    notified_at TIMESTAMPTZ
);

CREATE TABLE pickup_codes (
    code TEXT PRIMARY KEY,
    parcel_id BIGINT NOT NULL,
    first_used_at TIMESTAMPTZ,
    used_at TIMESTAMPTZ
);

CREATE TABLE notices (id BIGSERIAL PRIMARY KEY, name TEXT NOT NULL UNIQUE, body TEXT NOT NULL);
