// An override with no default needs a value.
override COUNT: u32; //! error COUNT
@group(0) @binding(0) var<storage, read_write> r: u32;

@compute @workgroup_size(1)
fn main() {
    r = COUNT;
}
