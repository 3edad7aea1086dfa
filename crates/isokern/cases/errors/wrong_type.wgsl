// A type error has its line.
@group(0) @binding(0) var<storage, read_write> r: u32;

@compute @workgroup_size(1)
fn main() {
    r = 1.5f; //! error f32
}
