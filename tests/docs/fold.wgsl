@group(0) @binding(0) var<storage, read_write> values: array<T, TILE>;

@compute @workgroup_size(1)
fn fold() {
    for (var i = 1u; i < TILE; i++) { values[0] = combine(values[0], values[i]); }
}
