// A kernel that stores and then calls an unknown function never runs.
@group(0) @binding(0) var<storage, read_write> r: u32;

@compute @workgroup_size(1)
fn main() {
    r = 1u;
    missing(); //! error missing
}
