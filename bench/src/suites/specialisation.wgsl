// Four kernels whose work is set by uniforms, over a square image of `params.side` pixels.

struct Params { side: u32, size: u32, flags: u32, frame: u32, gain: f32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> image: array<f32>;
@group(0) @binding(2) var<storage> weights: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;

// A square filter of radius `size`, clamped at the edges.
@compute @workgroup_size(32, 8)
fn convolution(@builtin(global_invocation_id) id: vec3u) {
    let radius = i32(params.size);
    var sum = 0.0;
    for (var y = -radius; y <= radius; y++) {
        for (var x = -radius; x <= radius; x++) {
            let at = vec2u(clamp(vec2i(id.xy) + vec2i(x, y), vec2i(0), vec2i(i32(params.side) - 1)));
            sum += image[at.y * params.side + at.x] * weights[(y + radius) * (2 * radius + 1) + x + radius];
        }
    }
    out[id.y * params.side + id.x] = sum;
}

// `size` lights on a material whose lobes are chosen by `flags`.
@compute @workgroup_size(32, 8)
fn shader(@builtin(global_invocation_id) id: vec3u) {
    let pixel = id.y * params.side + id.x;
    let albedo = image[pixel];
    let normal = normalize(vec3f(vec2f(id.xy) / f32(params.side) - 0.5, albedo + 0.1));
    var colour = f32(params.frame & 1u) * 0.01;
    for (var light = 0u; light < params.size; light++) {
        let toward = vec3f(weights[3 * light], weights[3 * light + 1], weights[3 * light + 2]);
        var facing = dot(normal, toward);
        if (params.flags & 1u) != 0u { facing = abs(facing); } else { facing = max(facing, 0.0); }
        if (params.flags & 2u) != 0u { colour += albedo * facing; }
        if (params.flags & 4u) != 0u { colour += pow(max(dot(normal, normalize(toward + vec3f(0, 0, 1))), 0.0), 40.0); }
        if (params.flags & 8u) != 0u { let rim = 1.0 - facing; colour += params.gain * rim * rim; }
        if (params.flags & 16u) != 0u { colour *= exp(-params.gain * length(toward)); }
        if (params.flags & 32u) != 0u { colour += 0.1 * sin(20.0 * facing + f32(params.frame)); }
    }
    if (params.flags & 64u) != 0u { colour = colour / (1.0 + colour); }
    out[pixel] = colour;
}

// Reverses the axes of a tensor of rank `flags` whose axes all have `size` elements.
@compute @workgroup_size(32, 8)
fn permutation(@builtin(global_invocation_id) id: vec3u) {
    let index = id.y * params.side + id.x;
    var rest = index;
    var source = 0u;
    for (var axis = 0u; axis < params.flags; axis++) {
        source = source * params.size + rest % params.size;
        rest /= params.size;
    }
    out[index] = weights[source % arrayLength(&weights)] * params.gain;
}

// `size` octaves of value noise on a lattice that repeats every `flags` cells.
@compute @workgroup_size(32, 8)
fn noise(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    var amplitude = 1.0;
    for (var octave = 0u; octave < params.size; octave++) {
        let at = (vec2f(id.xy) + f32(params.frame)) * (f32(1u << octave) / f32(params.side));
        let cell = vec2u(at) % params.flags;
        let next = (cell + 1u) % params.flags;
        let near = mix(weights[cell.y * params.flags + cell.x], weights[cell.y * params.flags + next.x], fract(at.x));
        let far = mix(weights[next.y * params.flags + cell.x], weights[next.y * params.flags + next.x], fract(at.x));
        sum += amplitude * mix(near, far, fract(at.y));
        amplitude *= params.gain;
    }
    out[id.y * params.side + id.x] = sum;
}
