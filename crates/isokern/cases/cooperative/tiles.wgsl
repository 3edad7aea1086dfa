// Two subgroups each accumulate a tile from workgroup memory, scale it and store it by columns.
// Each invocation then reports a weighted sum of one row.
//! needs matrix_16_f16_f32
enable f16;
enable wgpu_cooperative_matrix;
@group(0) @binding(0) var<storage, read_write> r: array<f32>;
//! out r f32: -1188 166 904 -94 -812 -32 1056 -1188 166 904 -94 -812 -32 1056 -1188 166 904 -94
//= -812 -32 1056 -1188 166 904 -94 -812 -32 1056 -1188 166 904 -94
var<workgroup> a: array<f16, 32 * 32>;
var<workgroup> b: array<f16, 32 * 16>;
var<workgroup> product: array<f32, 32 * 16>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_id) tile: u32) {
    for (var k = i; k < 1024u; k += 64u) { a[k] = f16(k % 7u) - 3.0; }
    for (var k = i; k < 512u; k += 64u) { b[k] = f16(k % 11u) - 5.0; }
    workgroupBarrier();
    var sum = coop_mat16x16<f32, C>();
    for (var k = 0u; k < 32u; k += 16u) {
        let left = coopLoadT<coop_mat16x16<f16, A>>(&a[tile * 512u + k], 32u);
        let right = coopLoadT<coop_mat16x16<f16, B>>(&b[k * 16u], 16u);
        sum = coopMultiplyAdd(left, right, sum);
    }
    coopStore(sum * 4.0 - (sum + sum), &product[tile * 16u], 32u);
    workgroupBarrier();
    if i >= 32u { return; }
    for (var k = 0u; k < 16u; k++) { r[i] += product[k * 32u + i] * f32(k + 1u); }
}
