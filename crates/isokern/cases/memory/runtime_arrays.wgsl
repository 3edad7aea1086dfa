// The buffer sets the length of an array, alone or at the end of a struct.
struct List { count: u32, items: array<vec3u> }
@group(0) @binding(0) var<storage> list: List; //! in list u32: 7 _ _ _  1 2 3 _  4 5 6 _
@group(0) @binding(1) var<storage> words: array<u32>; //! in words u32: 0..5
@group(0) @binding(2) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    r[0] = arrayLength(&list.items); //= 2
    r[1] = arrayLength(&words); //= 5
    let items = &list.items;
    r[2] = (*items)[arrayLength(items) - 1u].z + list.count; //= 13
    r[3] = arrayLength(&r); //= 4
}
