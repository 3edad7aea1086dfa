// Strided, reversed, offset and indirect accesses, with a ragged last workgroup.
//! threads 37
//! specialise
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..111
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 0 26 15 4 30 19 8 34 23 12 1 27 16 5 31 20 9 35 24 13 2 28 17 6 32 21 10 36 25 14 3
//= 29 18 7 33 22 11
@group(0) @binding(2) var<storage, read_write> sums: array<u32>;
//! out sums u32: 115 118 122 125 129 132 136 139 143 146 150 153 157 160 164 167 171 174 178 181
//= 185 188 192 195 199 202 206 209 213 216 220 223 227 230 234 237 241

@compute @workgroup_size(16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&r) { return; }
    r[x[id.x] * 10u % 37u] = id.x;
    sums[id.x] = x[id.x * 3u] + x[110u - id.x] + x[id.x + 5u] + x[id.x / 2u];
}
