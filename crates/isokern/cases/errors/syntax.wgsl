// A syntax error has its line.

@compute @workgroup_size(1)
fn main() {
    let a = 1 +* ; //! error expected expression
}
