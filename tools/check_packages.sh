#!/usr/bin/env bash
# Checks the committed tree as a user would get it: from its packages and from a git URL, outside the
# checkout. It also tests the `wesl` feature. It builds too much for CI; run it before a release.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet . "$scratch/clone"
cd "$scratch/clone"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$scratch/target}" CARGO_INCREMENTAL=0
export ISOKERN_CACHE_DIR="$scratch/cache"
export CARGO_PROFILE_DEV_DEBUG=false

crates=(isokern-compiler isokern isokern-macros isokern-cli)
cargo package --locked --no-verify "${crates[@]/#/--package=}"
for crate in "${crates[@]}"; do
    mkdir -p "$scratch/packages/$crate"
    tar -xzf "$CARGO_TARGET_DIR/package/$crate"-[0-9]*.crate --strip-components 1 -C "$scratch/packages/$crate"
done

# A project whose program is the README's example, with the dependencies on standard input.
project() {
    mkdir -p "$1/src/examples"
    cp examples/saxpy.wgsl "$1/src/examples"
    { printf '[package]\nname = "user"\nedition = "2024"\n[workspace]\n'; cat; } >"$1/Cargo.toml"
    {
        echo 'fn main() -> isokern::Result<()> {'
        awk '/^```$/ && inside { exit } inside; /^```rust$/ { inside = 1 }' README.md
        echo 'println!("the example of the README ran"); Ok(()) }'
    } >"$1/src/main.rs"
}

echo "== from the packages"
project "$scratch/packages" <<'TOML'
members = ["isokern-cli"]
[dependencies]
isokern = "0"
isokern-macros = { version = "0", features = ["wesl"] }
[features]
default = ["wesl"]
wesl = []
[patch.crates-io]
isokern.path = "isokern"
isokern-compiler.path = "isokern-compiler"
isokern-macros.path = "isokern-macros"
TOML
cp -r tests/bindings/kernels "$scratch/packages"
mkdir "$scratch/packages/tests"
cp tests/bindings/main.rs "$scratch/packages/tests/bindings.rs"
packaged() { cargo "$1" --manifest-path "$scratch/packages/Cargo.toml" -p user -p isokern-cli "${@:2}"; }
packaged build
"$CARGO_TARGET_DIR/debug/user"
"$CARGO_TARGET_DIR/debug/isokern" selftest --device cpu --only maths/special
packaged test --test bindings
packaged build --quiet --message-format json | python3 .ci/docs.py tests/bindings/wesl_mistakes.md

echo "== an edit to a kernel rebuilds"
echo 'fn broken() { missing(); }' >>"$scratch/packages/kernels/structs.wgsl"
errors=$(packaged test --test bindings 2>&1) && exit 1
grep 'kernels/structs.wgsl:' <<<"$errors"

echo "== from a git URL"
project "$scratch/git" <<TOML
[dependencies]
isokern = { git = "file://$scratch/clone", default-features = false, features = ["cuda"] }
TOML
ISOKERN_DEVICE=check cargo run --manifest-path "$scratch/git/Cargo.toml"
