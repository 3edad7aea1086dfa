// An empty grid does nothing.
//! groups 4 0 1
@group(0) @binding(0) var<storage, read_write> r: u32; //! in r u32: 5
//! out r u32: 5

@compute @workgroup_size(1)
fn main() {
    r = 1u;
}
