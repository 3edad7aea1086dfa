// The last of 4,194,305 invocations runs, in the 65,537th workgroup.
//! threads 4194305
@group(0) @binding(0) var<storage, read_write> r: u32; //! out r u32: 7

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x == 4194304u { r = 7u; }
}
