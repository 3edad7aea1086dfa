// Pointers to function and private memory, and to their parts. An index is read when the
// pointer is made.
struct Item { count: i32, values: array<i32, 4> }
@group(0) @binding(0) var<storage, read_write> r: array<vec4i>;
//! out r i32: 1 12 7 5  11 2 17 5  21 2 27 5
var<private> total: i32;

fn swap(a: ptr<function, i32>, b: ptr<function, i32>) {
    let first = *a;
    *a = *b;
    *b = first;
}

fn add(to: ptr<private, i32>, amount: i32) { *to += amount; }

fn update(item: ptr<function, Item>, at: u32) {
    var count = item.count;
    swap(&(*item).values[at], &count);
    item.count = count;
}

@compute @workgroup_size(3)
fn main(@builtin(local_invocation_index) i: u32) {
    var item = Item(12, array(1, 11, 21, 31));
    update(&item, i);
    var k = i;
    let slot = &item.values[k];
    k = 3u;
    *slot = select(*slot, 2, i > 0u);
    add(&total, item.count);
    add(&total, 6);
    let out = &r[i];
    *out = vec4(item.count, item.values[i], total, item.values[k] - 26);
}
