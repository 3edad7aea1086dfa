// The validator's errors have their line.
@group(0) @binding(0) var<storage, read_write> r: u32;

@compute @workgroup_size(1)
fn main() {
    let a = 1.5f;
    r = a; //! error f32
}
