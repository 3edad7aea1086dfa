# Typed bindings, the examples of the manual, and rustdoc.

# With the default members selected, dependencies have the features that the test step built.
packages=(-p isokern -p isokern-cli -p isokern-compiler -p isokern-bindings-tests)
cargo test --locked "${packages[@]}" --test bindings
cargo test --locked "${packages[@]}" --test bindings --no-run --quiet --message-format json |
    python .ci/docs.py README.md docs/*.md crates/isokern-macros/README.md tests/bindings/mistakes.md
