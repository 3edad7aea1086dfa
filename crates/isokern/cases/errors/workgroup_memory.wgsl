// Too much workgroup memory is refused, with its size.
var<workgroup> words: array<u32, 1000000>; //! error 4000000

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    words[i] = 1u;
}
