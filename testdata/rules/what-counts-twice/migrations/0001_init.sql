CREATE TABLE kilns (
    id bigint PRIMARY KEY,
    state text NOT NULL,
    firings bigint NOT NULL,
    peak bigint NOT NULL,
    shelves bigint NOT NULL,
    settings jsonb NOT NULL,
    cooled_at timestamptz,
    updated_at bigint NOT NULL
);
CREATE TABLE invoices (id bigserial PRIMARY KEY, kiln_id bigint NOT NULL, number text, remarks text);
CREATE TABLE glazes (
    id bigserial PRIMARY KEY,
    studio bigint NOT NULL,
    recipe text NOT NULL,
    jar text NOT NULL,
    UNIQUE (studio, jar)
);
