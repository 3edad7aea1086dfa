// Barriers in a function that is called twice, with values alive across them.
@group(0) @binding(0) var<storage, read_write> r: array<u32>;
//! out r u32: 2 5 9 14 20 27 35 44 54 65 77 90 104 119 135 152 170 189 209 230 252 275 299 324 350
//= 377 405 434 464 495 527 560 594 629 665 702 740 779 819 860 902 945 989 1034 1080
var<workgroup> slots: array<u32, 45>;

fn scan(i: u32, value: u32) -> u32 {
    var sum = value;
    for (var gap = 1u; gap < 45u; gap *= 2u) {
        slots[i] = sum;
        workgroupBarrier();
        if i >= gap { sum += slots[i - gap]; }
        workgroupBarrier();
    }
    return sum;
}

@compute @workgroup_size(45)
fn main(@builtin(local_invocation_index) i: u32) {
    var kept: array<u32, 2>;
    kept[i % 2u] = scan(i, i);
    r[i] = scan(i, 2u) + kept[0] + kept[1];
}
