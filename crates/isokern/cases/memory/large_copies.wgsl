// Large values move whole between storage, workgroup and private memory.
//! needs private_bytes=6144
struct Block { rows: array<array<vec2u, 20>, 10>, tail: u32 }
@group(0) @binding(0) var<storage> x: Block; //! in x u32: 0..401 _
@group(0) @binding(1) var<storage, read_write> r: Block; //! out r u32: 0..399 7 400 _
var<workgroup> staged: Block;
var<private> own: Block;

@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {
    if i == 0u { staged = x; }
    own = workgroupUniformLoad(&staged);
    own.rows[9][18u + i].y = 7u;
    if i == 1u { r = own; }
}
