// Constant tables, read at run-time indices.
struct Pair { key: u32, values: array<f32, 2> }
const PRIMES = array(2u, 3u, 5u, 7u);
const PAIRS = array(Pair(1u, array(0.5, 1.5)), Pair(0u, array(2.5, 3.5)));
const TURN = mat2x2(0.0, 1.0, -1.0, 0.0);
var<private> start = array(Pair(), PAIRS[1]);
@group(0) @binding(0) var<storage, read_write> r: array<vec4f>;
//! out r f32: 2 1.5 0 0  3 2.5 -1 3.5  5 1.5 1 0  7 2.5 0 3.5

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    let pair = PAIRS[i % 2u];
    r[i] = vec4(f32(PRIMES[i]), pair.values[pair.key], TURN[i % 2u][i / 2u], start[i % 2u].values[1]);
}
