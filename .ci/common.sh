# Sourced by the checks: a scratch folder, tools installed on demand, and assertions.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

checkout=$PWD
build=${CARGO_TARGET_DIR:-$checkout/target}
tools=$build/ci-tools
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset GITHUB_ACTIONS GITHUB_STEP_SUMMARY

fail() {
    echo "$0: $*" >&2
    exit 1
}

# expect STATUS TEXT COMMAND...: the command must exit with STATUS and print TEXT.
expect() {
    local wanted=$1 text=$2 status=0 output
    shift 2
    output=$("$@" 2>&1) || status=$?
    if [ "$status" != "$wanted" ] || [[ $output != *"$text"* ]]; then
        echo "$output" >&2
        fail "\`$*\` exited with $status; expected $wanted and \"$text\""
    fi
}

need_python_tools() {
    if [ ! -x "$tools/python/bin/pre-commit" ]; then
        python3 -m venv "$tools/python"
        "$tools/python/bin/pip" install --quiet --disable-pip-version-check pre-commit jsonschema pyyaml
    fi
    PATH=$tools/python/bin:$PATH
}

need_conda_tool() {
    if ! command -v "$1" >/dev/null; then
        [ -x "$tools/$1/bin/$1" ] ||
            micromamba create --quiet --yes --prefix "$tools/$1" --override-channels --channel conda-forge "$1"
        PATH=$tools/$1/bin:$PATH
    fi
}

# For the checks of how racelint is fetched and called. .ci/package makes the real release build.
build_unoptimised() {
    export CARGO_TARGET_DIR=$build/ci-unoptimised CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off
    # Only the dependencies are shared: Cargo would take an older racelint from elsewhere as fresh.
    cargo clean --quiet --release --package racelint
}

# Makes a folder a Git repository, with everything in it staged.
new_repository() {
    need_conda_tool git
    git init --quiet --initial-branch main "$1"
    git -C "$1" config user.name racelint
    git -C "$1" config user.email racelint@example.invalid
    git -C "$1" add --all
}

# Commits the checkout, as it is now, to a new repository in a folder.
publish_to() {
    mkdir "$1"
    tar -C "$checkout" --anchored --exclude ./target --exclude ./.git -cf - . | tar -C "$1" --no-same-owner -xf -
    new_repository "$1"
    git -C "$1" commit --quiet --message racelint
}

# An installed binary must work with nothing of the checkout beside it.
expect_working_install() {
    cp -r "$checkout/testdata/demo" "$scratch/demo"
    cd "$scratch/demo"
    expect 1 'error[check-then-insert]' "$1"
    expect 0 '# check-then-insert' "$1" --explain check-then-insert
}
