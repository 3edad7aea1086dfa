// A corner of the Mandelbrot set. The iteration is chaotic, so one differing bit anywhere on the
// way would show in the digest.

override LIMIT = 300u;
override CENTRE_X = -0.7452;
override CENTRE_Y = 0.1352;
override HEIGHT = 0.0075;

@group(0) @binding(0) var<uniform> size: vec2u;
@group(0) @binding(1) var<storage, read_write> image: array<vec3f>;

// The number of steps that `c` takes to escape, smoothed; negative if it stays.
fn escape_time(c: vec2f) -> f32 {
    var z = c;
    for (var step = 1u; step < LIMIT; step++) {
        let squared = dot(z, z);
        if squared > 256.0 {
            return f32(step) - log2(log2(squared));
        }
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    }
    return -1.0;
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= size) {
        return;
    }
    let offset = (vec2f(id.xy) - 0.5 * vec2f(size)) * (HEIGHT / f32(size.y));
    let time = escape_time(vec2(CENTRE_X + offset.x, CENTRE_Y - offset.y));
    let colour = 0.5 + 0.5 * cos(3.0 * log(max(time, 1.0)) + vec3(4.6, 5.2, 5.8));
    image[id.y * size.x + id.x] = select(colour, vec3(0.0), time < 0.0);
}
