// A read-only binding cannot be written.
@group(0) @binding(0) var<storage> x: array<u32>;

@compute @workgroup_size(1)
fn main() {
    x[0] = 1u; //! error
}
