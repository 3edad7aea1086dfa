// Fourier transforms of 512 complex points, a workgroup to each, by Stockham's radix-2 passes.
struct Params { count: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> signals: array<vec2f>;
@group(0) @binding(2) var<storage, read> twiddles: array<vec2f>;
@group(0) @binding(3) var<storage, read_write> spectra: array<vec2f>;

var<workgroup> points: array<vec2f, 512>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    if group.x >= params.count { return; }
    let at = group.x * 512u + local;
    var low = signals[at];
    var high = signals[at + 256u];
    for (var span = 1u; span < 512u; span <<= 1u) {
        let k = local & (span - 1u);
        let w = twiddles[k * (256u / span)];
        let turned = vec2f(high.x * w.x - high.y * w.y, high.x * w.y + high.y * w.x);
        points[2u * local - k] = low + turned;
        points[2u * local - k + span] = low - turned;
        workgroupBarrier();
        low = points[local];
        high = points[local + 256u];
        workgroupBarrier();
    }
    spectra[at] = low;
    spectra[at + 256u] = high;
}
