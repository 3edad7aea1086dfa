// `continue` runs the continuing block, which sees the body's values and may leave the loop.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..12
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 0 200 602 1205 2005 3010 4216 5616 7224 9033 11033 13244

@compute @workgroup_size(12)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    var k = 0u;
    var sum = 0u;
    loop {
        let twice = k * 2u;
        if k % 3u == 1u { continue; }
        sum += k;
        continuing {
            sum += twice * 100u;
            k++;
            break if k > n;
        }
    }
    r[i] = sum;
}
