// Counted loops run each round once, however few, and however near their counters are to wrapping.
//! specialise
@group(0) @binding(0) var<storage> table: array<u32>; //! in table u32: 1..9
@group(0) @binding(1) var<storage> loops: array<vec3u>; //! in loops u32:
//= 0 0 1 _
//= 0 3 1 _
//= 0 4 1 _
//= 0 5 1 _
//= 2 41 3 _
//= 9 2 1 _
//= 4294967286 4294967294 1 _
//= 4294967282 4294967293 2 _
//= 2147483637 2147483645 2 _
//= 0 1073741829 536870912 _
//= 4294967290 6 1 _
//= 5 1073741824 1431655766 _
//= 1 1 1 _ 2 2 1 _ 3 3 1 _ 4 4 1 _
@group(0) @binding(2) var<storage, read_write> hashes: array<vec4u>; //! out hashes u32:
//= 0 1 0 1
//= 1059 32836 1059 32836
//= 32836 1017925 32836 1017925
//= 1017925 31555686 1017925 31555686
//= 3387403473 1930292602 3387403473 1930292602
//= 0 0 0 0
//= 2268887944 1616049533 2268887944 1616049533
//= 3973485796 3973485796 3973485796 3973485796
//= 4294817224 2142831419 4294817224 2142831419
//= 536871905 536871905 536871905 536871905
//= 0 0 2159024844 2505260737
//= 11 11 11 11
//= 0 3 0 3 0 5 0 5 0 7 0 7 0 9 0 9

fn mixed(hash: u32, i: u32) -> u32 { return hash * 31u + table[i & 7u] + i; }

// Sixteen, as lavapipe also runs the loops of the lanes that pad a workgroup to its vectors.
@compute @workgroup_size(16)
fn main(@builtin(local_invocation_index) n: u32) {
    let u = loops[n];
    let s = bitcast<vec3i>(u);
    var hash: vec4u;
    for (var i = u.x; i < u.y; i += u.z) { hash.x = mixed(hash.x, i); }
    for (var i = u.x; i <= u.y; i += u.z) { hash.y = mixed(hash.y, i); }
    for (var i = s.x; i < s.y; i += s.z) { hash.z = mixed(hash.z, u32(i)); }
    for (var i = s.x; i <= s.y; i += s.z) { hash.w = mixed(hash.w, u32(i)); }
    hashes[n] = hash;
}
