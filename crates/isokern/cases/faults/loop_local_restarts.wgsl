// A variable declared in a loop starts again in each pass.
//! specialise
@group(0) @binding(0) var<storage> x: vec2<u32>; //! in x u32: 4 5
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    for (var k = 0u; k < x.x; k++) {
        var sum: u32;
        var sums: array<u32, 100>;
        sum += x.y;
        sums[x.y] += sum;
        r[k] = sums[5]; //= 5 5 5 5
    }
}
