// An alias and the type that it stands for are one type, also inside arrays and pointers.
//! define T i32
alias Pair = array<T, 1 + 1>;
alias Wide = vec2<T>;
alias Other = f32;
alias x = u32;
@group(0) @binding(0) var<storage, read_write> r: array<Pair>; //! out r i32:

fn swapped(pair: array<i32, 2>) -> Pair { return array(pair[1], pair[0]); }
fn clear(pair: ptr<function, array<i32, 2>>) { pair[0] = 0; }

@compute @workgroup_size(1)
fn main() {
    r[0] = array(1, 2); //= 1 2
    r[1] = swapped(r[0]); //= 2 1
    var pair = r[0];
    clear(&pair);
    r[2] = pair; //= 0 2
    let rows: array<vec2i, 1> = array<Wide, 1>(Wide(3, 4));
    let Other = 5;
    r[x(3)] = Pair(rows[0].x, Other); //= 3 5
}
