// Any source may enable an extension, and a linked type may be a narrow one.
//! needs f16 u8
//! define T u8
@group(0) @binding(0) var<storage> x: array<T>; //! in x u8: 1 2 3 200
@group(0) @binding(1) var<storage, read_write> r: f32; //! out r f32: 100

@compute @workgroup_size(1)
fn main() {
    r = halved(x[3]);
}

//! file half.wgsl
enable f16;
fn halved(n: u32) -> f32 { return f32(f16(n) * 0.5h); }
