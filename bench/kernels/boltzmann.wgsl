// One step of a lattice Boltzmann fluid on a torus: nine populations a cell stream in, then relax.
struct Params { size: i32, rate: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> before: array<f32>;
@group(0) @binding(2) var<storage, read_write> after: array<f32>;

const WAYS = array(vec2i(0, 0), vec2i(1, 0), vec2i(0, 1), vec2i(-1, 0), vec2i(0, -1), vec2i(1, 1), vec2i(-1, 1), vec2i(-1, -1), vec2i(1, -1));
const NINTHS = array(4.0f, 1.0, 1.0, 1.0, 1.0, 0.25, 0.25, 0.25, 0.25);

fn index(way: i32, cell: vec2i) -> i32 { return (way * params.size + cell.y) * params.size + cell.x; }

@compute @workgroup_size(64, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let cell = vec2i(id.xy);
    var f: array<f32, 9>;
    var density = 0.0;
    var momentum = vec2f(0.0);
    for (var way = 0; way < 9; way++) {
        f[way] = before[index(way, (cell - WAYS[way] + params.size) % params.size)];
        density += f[way];
        momentum += f[way] * vec2f(WAYS[way]);
    }
    let u = momentum * (1.0 / density);
    for (var way = 0; way < 9; way++) {
        let along = 3.0 * dot(u, vec2f(WAYS[way]));
        let balance = NINTHS[way] * 0.11111111 * density * (1.0 + along + 0.5 * along * along - 1.5 * dot(u, u));
        after[index(way, cell)] = f[way] + params.rate * (balance - f[way]);
    }
}
