# The Python package: its wheel, installed outside the checkout, with its stubs, tests and examples.

package=$PWD/crates/isokern-py
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

maturin build --quiet --locked --manifest-path "$package/Cargo.toml" --profile dev \
    --features workspace-build --out "$scratch"
cd "$scratch"
pip install --quiet --disable-pip-version-check --no-index --no-deps --target site ./*.whl
export PYTHONPATH=$scratch/site MYPYPATH=$scratch/site
mypy --strict --untyped-calls-exclude=dask --package isokern
python -m mypy.stubtest isokern._native
pytest --quiet -p no:cacheprovider "$package/tests"
