// Narrow types are legal only as a binding's direct array element.
struct Item { a: u8 } //! error u8
@group(0) @binding(0) var<storage, read_write> r: Item;

@compute @workgroup_size(1)
fn main() {
    r.a = 1u;
}
