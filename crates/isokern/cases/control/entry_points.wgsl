// One of several entry points runs, and needs only the bindings that it uses.
//! entry second
@group(0) @binding(0) var<storage, read_write> other: array<f32>;
@group(0) @binding(1) var<storage, read_write> r: u32; //! out r u32: 2

@compute @workgroup_size(1)
fn first() { other[0] = 1.0; }

@compute @workgroup_size(1)
fn second() { r = 2u; }

@fragment
fn paint() -> @location(0) vec4f { return vec4(1.0); }
