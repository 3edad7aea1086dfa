// Narrow types are legal only as a binding's direct array element.
var<workgroup> bytes: array<u8, 4>; //! error u8

@compute @workgroup_size(1)
fn main() {
    bytes[0] = 1u;
}
