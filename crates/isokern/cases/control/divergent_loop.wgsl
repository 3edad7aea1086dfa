// Each invocation loops its own number of times.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 1..38
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 0 1 7 2 5 8 16 3 19 6 14 9 9 17 17 4 12 20 20 7 7 15 15 10 23 10 111 18 18 18 106 5
//= 26 13 13 21 21

@compute @workgroup_size(37)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    var v = n;
    var steps = 0u;
    while v != 1u {
        v = select(v / 2u, 3u * v + 1u, v % 2u == 1u);
        steps++;
    }
    r[i] = steps;
}
