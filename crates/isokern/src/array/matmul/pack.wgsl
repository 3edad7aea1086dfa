// Copies a matrix of 16-bit elements to rows that are `pitch` long, with zeros at their ends.
enable wgpu_int16;

@group(0) @binding(0) var<storage> source: array<u16>;
@group(0) @binding(1) var<storage, read_write> packed: array<u16>;
@group(0) @binding(2) var<uniform> columns: Index;
@group(0) @binding(3) var<uniform> pitch: Index;
@group(0) @binding(4) var<uniform> strides: vec2<Index>;

@compute @workgroup_size(256)
fn pack(@builtin(global_invocation_id) id: vec3u) {
    let at = vec2<Index>(id.yx);
    if at.y >= pitch { return; }
    var value = u16();
    if at.y < columns { value = source[at.x * strides.x + at.y * strides.y]; }
    packed[at.x * pitch + at.y] = value;
}
