// An error names the linked file, and the line within it.

@compute @workgroup_size(1)
fn main() {
    helper();
}

//! file helper.wgsl
fn helper() {
    let a: u32 = nowhere; //! error nowhere
}
