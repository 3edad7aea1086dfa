// Aliases may not go round in a circle.
alias A = array<A, 2>; //! error recursive

@compute @workgroup_size(1)
fn main() {
    var a: A;
}
