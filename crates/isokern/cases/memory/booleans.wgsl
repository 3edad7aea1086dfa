// bool in arrays and structs, in private and workgroup memory.
struct Flags { on: bool, more: vec2<bool> }
@group(0) @binding(0) var<storage, read_write> r: array<u32>; //! out r u32: 3 6 1 4
var<workgroup> flags: array<Flags, 4>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    var own: array<bool, 4>;
    own[i] = true;
    flags[i] = Flags(i % 2u == 1u, vec2(i > 1u, own[0] || own[2]));
    workgroupBarrier();
    let other = flags[3u - i];
    r[i] = u32(other.on) + dot(vec2u(other.more), vec2(2u, 4u));
}
