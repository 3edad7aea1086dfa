// SHA-256's compression of one block an invocation. The table is the 64 round constants, then the 8 initial words.
struct Params { n: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> table: array<u32>;
@group(0) @binding(2) var<storage, read> blocks: array<array<u32, 16>>;
@group(0) @binding(3) var<storage, read_write> digests: array<array<u32, 8>>;

fn rotate(x: u32, by: u32) -> u32 { return (x >> by) | (x << (32u - by)); }

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.n { return; }
    var w: array<u32, 64>;
    for (var i = 0u; i < 16u; i++) { w[i] = blocks[id.x][i]; }
    for (var i = 16u; i < 64u; i++) {
        let a = w[i - 15u];
        let b = w[i - 2u];
        w[i] = w[i - 16u] + w[i - 7u] + (rotate(a, 7u) ^ rotate(a, 18u) ^ (a >> 3u)) + (rotate(b, 17u) ^ rotate(b, 19u) ^ (b >> 10u));
    }
    var s: array<u32, 8>;
    for (var i = 0u; i < 8u; i++) { s[i] = table[64u + i]; }
    for (var i = 0u; i < 64u; i++) {
        let choice = (s[4] & s[5]) ^ (~s[4] & s[6]);
        let majority = (s[0] & s[1]) ^ (s[0] & s[2]) ^ (s[1] & s[2]);
        let t = s[7] + (rotate(s[4], 6u) ^ rotate(s[4], 11u) ^ rotate(s[4], 25u)) + choice + table[i] + w[i];
        let u = (rotate(s[0], 2u) ^ rotate(s[0], 13u) ^ rotate(s[0], 22u)) + majority;
        s = array(t + u, s[0], s[1], s[2], s[3] + t, s[4], s[5], s[6]);
    }
    for (var i = 0u; i < 8u; i++) { digests[id.x][i] = s[i] + table[64u + i]; }
}
