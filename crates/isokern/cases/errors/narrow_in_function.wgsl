// Narrow types are for storage bindings only.
@compute @workgroup_size(1)
fn main() {
    var bytes: array<u8, 4>; //! error storage binding
}
