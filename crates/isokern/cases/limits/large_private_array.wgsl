// 32 KiB of private memory for each invocation.
//! needs private_bytes=32768
@group(0) @binding(0) var<storage, read_write> r: array<u32>;
//! out r u32: 520192 1040640 0x17d300 0x1fc600

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    var words: array<u32, 8192>;
    for (var k = i; k < 8192u; k += 64u) { words[k] = k * (i + 1u); }
    for (var k = i; k < 8192u; k += 32u) { r[i] += words[k]; }
}
