// A 6 x 8 matrix times an 8 x 4, through tiles in a two-dimensional workgroup.
//! groups 2 3
//! specialise
@group(0) @binding(0) var<storage> a: array<f32>; //! in a f32: 0..48
@group(0) @binding(1) var<storage> b: array<f32>; //! in b f32: 0..32
@group(0) @binding(2) var<storage, read_write> r: array<f32>;
//! out r f32: 560 588 616 644 1456 1548 1640 1732 2352 2508 2664 2820 3248 3468 3688 3908 4144 4428
//= 4712 4996 5040 5388 5736 6084
var<workgroup> tile_a: mat2x2f;
var<workgroup> tile_b: array<array<f32, 2>, 2>;

@compute @workgroup_size(2, 2)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) at: vec3u) {
    var sum = 0.0;
    for (var k = 0u; k < 8u; k += 2u) {
        if at.x == 0u { tile_a[at.y] = vec2(a[id.y * 8u + k], a[id.y * 8u + k + 1u]); }
        tile_b[at.y][at.x] = b[(k + at.y) * 4u + id.x];
        workgroupBarrier();
        sum += dot(tile_a[at.y], vec2(tile_b[0][at.x], tile_b[1][at.x]));
        workgroupBarrier();
    }
    r[id.y * 4u + id.x] = sum;
}
