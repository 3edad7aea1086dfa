// Particle to grid, as in the material point method: quadratic weights, and masses added in fixed point.
struct Params { n: u32, side: u32 }
struct Particle { position: vec3f, mass: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> particles: array<Particle>;
@group(0) @binding(2) var<storage, read_write> masses: array<atomic<u32>>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.n { return; }
    let particle = particles[id.x];
    let corner = floor(particle.position);
    let f = particle.position - corner;
    var weights = array(0.5 * (1.0 - f) * (1.0 - f), 0.75 - (f - 0.5) * (f - 0.5), 0.5 * f * f);
    for (var z = 0u; z < 3u; z++) {
        for (var y = 0u; y < 3u; y++) {
            for (var x = 0u; x < 3u; x++) {
                let cell = (vec3u(corner) + vec3u(x, y, z)) % params.side;
                let share = weights[x].x * weights[y].y * weights[z].z * particle.mass;
                atomicAdd(&masses[(cell.z * params.side + cell.y) * params.side + cell.x], u32(share * 65536.0));
            }
        }
    }
}
