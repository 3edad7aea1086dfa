// All-pairs gravity, with the bodies (position and mass) staged through workgroup memory.
struct Params { n: u32, softening: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> bodies: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> accelerations: array<vec4f>;

var<workgroup> tile: array<vec4f, 128>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    let position = bodies[id.x].xyz;
    var sum = vec3f(0.0);
    for (var start = 0u; start < params.n; start += 128u) {
        tile[local] = bodies[start + local];
        workgroupBarrier();
        for (var j = 0u; j < 128u; j++) {
            let other = tile[j];
            let d = other.xyz - position;
            let r2 = dot(d, d) + params.softening;
            sum += d * (other.w / (r2 * sqrt(r2)));
        }
        workgroupBarrier();
    }
    accelerations[id.x] = vec4f(sum, 0.0);
}
