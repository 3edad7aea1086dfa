// debugPrintf takes C's formats.
enable wgpu_debug_printf;
@group(0) @binding(0) var<storage> x: vec2i; //! in x i32: -5 255

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    if i == 2u {
        debugPrintf("i=%u: %d %x %f", i, x.x, u32(x.y), f32(x.x) / 2.0); //! prints i=2: -5 ff -2.500000
        debugPrintf("done"); //! prints done
    }
}
