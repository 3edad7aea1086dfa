# Typed bindings, the examples of the manual, rustdoc and the packages.

# With the default members selected, dependencies have the features that the test step built.
packages=(-p isokern -p isokern-cli -p isokern-compiler -p isokern-bindings-tests)
cargo test --locked "${packages[@]}" --test bindings
cargo test --locked "${packages[@]}" --test bindings --no-run --quiet --message-format json |
    python .ci/docs.py README.md docs/*.md crates/isokern-macros/README.md tests/bindings/mistakes.md

# These are the packages that clippy checks, so its dependencies serve.
RUSTDOCFLAGS=-Dwarnings cargo doc --locked --workspace --no-deps

# tools/check_packages.sh builds the packages. Here, each must hold all of its sources.
crates=(isokern-compiler isokern isokern-macros isokern-cli)
cargo package --locked --quiet --no-verify --allow-dirty "${crates[@]/#/--package=}"
for crate in "${crates[@]}"; do
    missing=$(comm -23 <(git -C "crates/$crate" ls-files ':!tests' | sort) \
        <(cargo package --quiet --list --allow-dirty --package "$crate" | sort))
    [ -z "$missing" ] || { echo "the package $crate lacks $missing"; exit 1; }
done
