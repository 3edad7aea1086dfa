// Transposes a square matrix through a padded tile, so that reads and writes are both contiguous.
struct Params { n: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> matrix: array<f32>;
@group(0) @binding(2) var<storage, read_write> transposed: array<f32>;

var<workgroup> tile: array<array<f32, 33>, 32>;

@compute @workgroup_size(32, 8)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let corner = group.xy * 32u;
    for (var row = 0u; row < 32u; row += 8u) {
        tile[local.y + row][local.x] = matrix[(corner.y + local.y + row) * params.n + corner.x + local.x];
    }
    workgroupBarrier();
    for (var row = 0u; row < 32u; row += 8u) {
        transposed[(corner.x + local.y + row) * params.n + corner.y + local.x] = tile[local.x][local.y + row];
    }
}
