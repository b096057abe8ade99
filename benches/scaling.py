#!/usr/bin/env python3
"""Shows how racelint's cost grows, on generated projects.

The first table has the cost at ten times a size, the cost at that size, and their ratio, which
should be at most 12. The second has the cost of each way to run it on a thousand findings.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import measure

MANIFEST = """[package]
name = "generated"
version = "0.1.0"
edition = "2021"

[dependencies]
sqlx = { version = "0.8", features = ["postgres"] }
"""
FORMATS = ["text", "short", "json", "sarif", "github", "gitlab"]


def table(n):
    return f"CREATE TABLE t{n} (id BIGINT PRIMARY KEY, total BIGINT NOT NULL);\n"


def function(name, body):
    head = f"pub async fn {name}(pool: &sqlx::PgPool, id: i64) -> sqlx::Result<()>"
    return f"{head} {{\n{body}    Ok(())\n}}\n\n"


def read(n):
    query = f'sqlx::query_scalar("SELECT total FROM t{n} WHERE id = $1")'
    return f"    let total: i64 = {query}.bind(id).fetch_one(pool).await?;\n"


def write(n, total, argument):
    query = f'sqlx::query("UPDATE t{n} SET total = {total} WHERE id = $2")'
    return f"    {query}.bind({argument}).bind(id).execute(pool).await?;\n"


def safe(n):
    return read(n) + write(n, "total + $1", "1")


def racy(n):
    return read(n) + write(n, "$1", "total + 1")


def project(modules, tables):
    """`modules` are the texts of Rust files."""
    return {
        "Cargo.toml": MANIFEST,
        "src/lib.rs": "".join(f"pub mod m{n};\n" for n in range(len(modules))),
        "migrations/0_tables.sql": "".join(map(table, range(tables))),
        **{f"src/m{n}.rs": text for n, text in enumerate(modules)},
    }


def files(size):
    modules = [
        "".join(function(f"update_{n}_{k}", safe(k)) for k in range(5)) for n in range(size)
    ]
    return project(modules, 5)


def migrations(size):
    def migration(n):
        return (
            f"{table(n)}CREATE UNIQUE INDEX total_{n} ON t{n} (total);\n"
            f"ALTER TABLE t{n // 2} ADD COLUMN c{n} BIGINT;\n"
        )

    steps = {f"migrations/{n}_step.sql": migration(n) for n in range(1, size)}
    return project([function("update", racy(0))], 1) | steps


def findings(size):
    return project([function(f"update_{n}", racy(n)) for n in range(size)], size)


def findings_in_one_file(size):
    return project(["".join(function(f"update_{n}", racy(n)) for n in range(size))], size)


def findings_on_one_table(size):
    return project([function(f"update_{n}", racy(0)) for n in range(size)], 1)


def call_depth(size):
    def step(n):
        left, right = (f"step_{n + 1}(pool, {key}).await?;" for key in ("id", "id + 1"))
        return function(f"step_{n}", f"{safe(0)}    if id > {n} {{ {left} }} else {{ {right} }}\n")

    return project(["".join(map(step, range(size))) + function(f"step_{size}", racy(0))], 1)


def queries(size):
    return project([function("update", "".join(map(safe, range(size // 2))))], size // 2)


def queries_on_one_table(size):
    return project([function("update", safe(0) * (size // 2))], 1)


SIZES = {
    files: 300,
    migrations: 500,
    findings: 300,
    findings_in_one_file: 300,
    findings_on_one_table: 300,
    call_depth: 100,
    queries: 200,
    queries_on_one_table: 200,
}


def generate(root, shape, size):
    folder = root / f"{shape.__name__}-{size}"
    for path, text in shape(size).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def growth(root, options):
    measure.print_row("ten times / once", measure.HEADINGS)
    command = [options.racelint, "--format", "json"]
    for shape, size in SIZES.items():
        jobs = [(command, generate(root, shape, n)) for n in (10 * size, size)]
        name = f"{shape.__name__.replace('_', ' ')}, {size}"
        measure.print_ratios(name, *measure.paired(jobs, options.runs))


def modes(root, options):
    count = 1000
    folder = generate(root, findings, count)
    report = subprocess.run([options.racelint, "--format", "json"], cwd=folder, capture_output=True)
    found = len(json.loads(report.stdout)["findings"])
    if found != count:
        sys.exit(f"the generated project gave {found} findings, not {count}")
    measure.print_row(f"{count} findings", measure.HEADINGS)
    ways = [f"--format {name}" for name in FORMATS]
    for way in [*ways, "src/m0.rs", "--write-baseline baseline.json", "--baseline baseline.json"]:
        [cost] = measure.paired([([options.racelint, *way.split()], folder)], options.runs)
        measure.print_row(way, (f"{figure:.3f}" for figure in cost))


def main():
    parser = measure.parser(__doc__)
    parser.add_argument("--keep", type=Path, help="generate the projects here, and leave them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = options.keep or Path(temporary)
        modes(root, options)
        print()
        growth(root, options)


if __name__ == "__main__":
    main()
