// Names that generated code also uses.
enable f16;
enable wgpu_ray_query;

struct Args { other: u32, device: u32 }
struct Option { Kernel: Args }
const other = 7u;
const device: i32 = -2;
const HALF = 1.5h;
const THIRD = 1.0f / 3.0f;
const YES = true;
const NOTHING = u32();

override LANES: u32;
override negate = false;
override gain: f32 = 2.0;

@group(0) @binding(0) var<uniform> args: Option;
@group(0) @binding(1) var<storage, read_write> grid: array<f32, 4>;
@group(0) @binding(2) var scene: acceleration_structure;

@compute @workgroup_size(LANES / 4u)
fn main(@builtin(local_invocation_index) i: u32) {
    grid[i] = select(gain, -gain, negate) * f32(args.Kernel.device);
}

@compute @workgroup_size(1)
fn trace() {
    var query: ray_query;
    rayQueryInitialize(&query, scene, RayDesc(0u, 0xffu, 0.0, 9.0, vec3(0.25, 0.25, 3.0), vec3(0.0, 0.0, -1.0)));
    while rayQueryProceed(&query) {}
    grid[0] = rayQueryGetCommittedIntersection(&query).t;
}

@compute @workgroup_size(1)
fn idle() {}
