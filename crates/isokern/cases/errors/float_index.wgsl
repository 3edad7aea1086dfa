// An index must be an integer.
@group(0) @binding(0) var<storage, read_write> r: array<f32>;

@compute @workgroup_size(1)
fn main() {
    r[r[0]] = 1.0; //! error not `f32`
}
