// A variable whose type is inferred from narrow storage has the widened type.
//! needs u8
@group(0) @binding(0) var<storage> x: array<u8>; //! in x u8: 200 100
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    var sum = x[0];
    sum += x[1];
    r[0] = sum; //= 300
    var both = array(x[0], x[1]);
    both[x[1] & 1u] *= 2u;
    r[1] = both[0]; //= 400
}
