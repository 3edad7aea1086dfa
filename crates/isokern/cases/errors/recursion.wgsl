// Functions may not recurse.
fn again() { again(); } //! error recursive

@compute @workgroup_size(1)
fn main() {
    again();
}
