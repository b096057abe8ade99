#!/usr/bin/env python3
"""Compares racelint with ast-grep on each project in a folder.

Each cell is racelint's median, ast-grep's median, and their ratio. The last row has the sums of
the times, and the highest peaks. Name ast-grep's own binary, since a wrapper's time would count.
"""

from pathlib import Path

import measure


def overall(costs):
    cpu, wall, megabytes = zip(*costs)
    return measure.Cost(sum(cpu), sum(wall), max(megabytes))


def main():
    parser = measure.parser(__doc__)
    parser.add_argument("projects", type=Path, help="a folder with one folder for each project")
    parser.add_argument("--ast-grep", type=measure.program, default="ast-grep")
    parser.add_argument("--rules", type=Path, default=Path(__file__).with_name("ast-grep.yml"))
    options = parser.parse_args()
    projects = sorted(path for path in options.projects.glob("*") if path.is_dir())
    if not projects:
        parser.error(f"{options.projects} holds no folders")
    commands = [
        [options.racelint, "--format", "json", "."],
        [options.ast_grep, "scan", "--rule", options.rules.resolve(), "--json=stream", "."],
    ]
    measure.print_row("racelint / ast-grep", measure.HEADINGS)
    rows = []
    for project in projects:
        rows.append(measure.paired([(command, project) for command in commands], options.runs))
        measure.print_ratios(project.name, *rows[-1])
    measure.print_ratios("all", *map(overall, zip(*rows)))


if __name__ == "__main__":
    main()
