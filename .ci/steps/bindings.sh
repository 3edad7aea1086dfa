# The examples of the manual, what typed bindings must refuse, rustdoc and the packages.

# The test step built this; cargo now only says where the libraries are.
cargo test --locked --workspace --test bindings --no-run --quiet --message-format json |
    python .ci/docs.py README.md docs/*.md crates/isokern-macros/README.md tests/bindings/mistakes.md

# With clippy's features, so that its dependencies serve.
RUSTDOCFLAGS=-Dwarnings cargo doc --locked --workspace --no-deps --features isokern/wgpu,isokern/ndarray

# tools/check_packages.sh builds the packages. Here, each must hold all of its sources.
crates=(isokern-compiler isokern isokern-macros isokern-cli)
cargo package --locked --quiet --no-verify --allow-dirty "${crates[@]/#/--package=}"
for crate in "${crates[@]}"; do
    missing=$(comm -23 <(git -C "crates/$crate" ls-files ':!tests' | sort) \
        <(cargo package --quiet --list --allow-dirty --package "$crate" | sort))
    [ -z "$missing" ] || { echo "the package $crate lacks $missing"; exit 1; }
done
