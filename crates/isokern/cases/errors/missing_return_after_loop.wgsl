// A loop that can end needs a value returned after it.
fn f(n: i32) -> i32 { loop { if n > 0 { break; } return n; } } //! error without returning

@compute @workgroup_size(1)
fn main() {
    _ = f(1);
}
