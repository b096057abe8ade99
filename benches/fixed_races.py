#!/usr/bin/env python3
"""Counts how many of the races in fixed-races.jsonl a linter gets right.

A race is caught if an error or warning of one of its rules lies in, or points into, its `racy`
lines at the commit before the fix. It is right if no such finding lies in its `fixed` lines at the
commit after. Each commit is fetched from GitHub once, into FOLDER.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

from measure import program

HERE = Path(__file__).resolve().parent


def checkout(folder, repo, commit):
    tree = folder / f"{repo.replace('/', '+')}@{commit[:12]}"
    if not tree.exists():
        partial = tree.with_name(f"{tree.name}.partial")
        partial.mkdir(parents=True, exist_ok=True)
        for command in (
            ["init", "--quiet"],
            ["sparse-checkout", "set", "--no-cone", "*.rs", "*.sql", "*.toml"],
            ["config", "remote.origin.url", f"https://github.com/{repo}"],
            ["fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", commit],
            ["checkout", "--quiet", "--detach", commit],
        ):
            subprocess.run(["git", *command], cwd=partial, check=True)
        partial.rename(tree)
    return tree


def output(command, tree):
    run = subprocess.run(command, cwd=tree, capture_output=True, text=True)
    if run.returncode not in (0, 1):
        raise SystemExit(f"{command} failed in {tree}:\n{run.stderr}")
    return run.stdout


def racelint_places(binary, tree, rules):
    """For each finding, its own place and then those that it points to."""
    findings = json.loads(output([binary, "--format", "json", "."], tree))["findings"]
    return [
        [(place["path"], place["line"]) for place in [finding, *finding["related"]]]
        for finding in findings
        if finding["severity"] != "note" and finding["rule"] in rules
    ]


def ast_grep_places(binary, tree, rules):
    lines = output([binary, "scan", "-r", HERE / "ast-grep.yml", "--json=stream", "."], tree)
    matches = map(json.loads, lines.splitlines())
    return [
        [(match["file"], match["range"]["start"]["line"] + 1)]
        for match in matches
        if match["ruleId"].replace("select-", "check-") in rules
    ]


def is_within(place, sites):
    for site in sites:
        path, lines = site.rsplit(":", 1)
        first, last = map(int, lines.split("-"))
        if os.path.normpath(place[0]) == path and first <= place[1] <= last:
            return True
    return False


def verdict(race, places_at):
    before = places_at(race["before"])
    if not any(is_within(place, race["racy"]) for places in before for place in places):
        return "missed"
    after = places_at(race["after"]) if race["fixed"] else []
    if any(is_within(places[0], race["fixed"]) for places in after):
        return "still reported"
    return "right"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    tool = parser.add_mutually_exclusive_group()
    tool.add_argument("--racelint", type=program, help="the binary (default: the one on PATH)")
    tool.add_argument("--ast-grep", type=program, help="score this binary instead")
    args = parser.parse_args()
    binary = args.ast_grep or args.racelint or program("racelint")
    places = ast_grep_places if args.ast_grep else racelint_places

    races = [json.loads(line) for line in (HERE / "fixed-races.jsonl").read_text().splitlines()]
    right = 0
    for race in races:
        result = verdict(
            race,
            lambda commit: places(binary, checkout(args.folder, race["repo"], commit), race["rules"]),
        )
        right += result == "right"
        print(f"{result:<16}{race['id']}", flush=True)
    print(f"{right} of {len(races)} right")


if __name__ == "__main__":
    main()
