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

CREATE TABLE reminders (id bigint PRIMARY KEY, kiln_id bigint NOT NULL, state text NOT NULL, due_at timestamptz NOT NULL);
CREATE TABLE vouchers (code text PRIMARY KEY, kiln_id bigint NOT NULL);
CREATE TABLE tariffs (id bigserial PRIMARY KEY, kiln_id bigint NOT NULL, state text NOT NULL);
CREATE UNIQUE INDEX ON tariffs (kiln_id) WHERE state = 'current';
CREATE TABLE potters (id bigserial PRIMARY KEY, badge text);
CREATE TABLE audit_log (id bigserial PRIMARY KEY, kiln_id bigint NOT NULL);

CREATE TABLE batches (batch_no bigserial PRIMARY KEY, state text NOT NULL);
