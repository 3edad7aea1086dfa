//! What Metal and wgpu get only by rewriting, on every device present.

use isokern::{Emit, Grid, Program, args};

use crate::common::{devices, on, skip};

#[test]
fn transfers_work_at_any_byte() {
    on(devices(), |device| {
        let (mut random, mut model) = (fastrand::Rng::with_seed(5), vec![0u8; 200]);
        let bytes = device.upload(&model)?;
        for step in 0..200 {
            let (len, low, high) =
                (random.usize(1..50), random.usize(..50), random.usize(100..150));
            let (to, from) = if random.bool() { (low, high) } else { (high, low) };
            let (mut view, byte) = (bytes.view(to..to + len)?, random.u8(..2) * 77);
            match step % 3 {
                0 => {
                    random.fill(&mut model[to..to + len]);
                    view.write(&model[to..to + len])?;
                }
                1 => {
                    model.copy_within(from..from + len, to);
                    view.copy_from(&bytes.view(from..from + len)?)?;
                }
                _ => {
                    model[to..to + len].fill(byte);
                    view.fill(byte)?;
                }
            }
            if step % 10 == 0 {
                assert_eq!(bytes.view(low..)?.to_vec()?, model[low..], "{device:?}, step {step}");
            }
        }
        Ok(())
    });
}

#[test]
fn views_of_one_buffer_bind_at_any_element() {
    let source = "
        enable f16;
        enable wgpu_int16;
        struct Mixed { half: f16, short: u16, last: u16 }
        @group(0) @binding(0) var<storage> x: array<Mixed>;
        @group(0) @binding(1) var<storage, read_write> y: array<Mixed>;
        @group(0) @binding(2) var<storage> v: array<vec4u>;
        @compute @workgroup_size(8)
        fn main(@builtin(local_invocation_index) i: u32) {
            y[i].half = x[i].half;
            y[i].short = x[i].last + u16(v[1][i % 4]);
        }";
    // Three invocations run past the views, which the checker would report.
    on(devices().into_iter().filter(|device| device.name() != "check"), |device| {
        if !device.capabilities().types.contains(&isokern::Scalar::F16) {
            return skip("it needs f16");
        }
        let mut model: Vec<u16> = (0x3c00..0x3e00).collect();
        let (all, numbers) = (device.upload(&model)?, device.upload(&Vec::from_iter(0..100u32))?);
        let (x, mut y) = (all.view(131..146)?, all.view(147..162)?);
        let v = numbers.view(76..84)?;
        let args = args! { x: &x, y: &mut y, v: &v };
        device.kernel(source, "main")?.launch(Grid::groups(1), args)?;
        for i in 0..5 {
            model[147 + 3 * i] = model[131 + 3 * i];
            model[148 + 3 * i] = model[133 + 3 * i] + 80 + i as u16 % 4;
        }
        assert_eq!(all.to_vec()?, model, "{device:?}");
        Ok(())
    });
}

#[test]
fn atomics_of_several_types_share_a_struct() {
    let source = "
        struct Totals { least: atomic<i32>, most: atomic<u32>, sum: atomic<f32>, plain: u32, WIDE }
        @group(0) @binding(0) var<storage, read_write> t: Totals;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            atomicMin(&t.least, 5 - i32(id.x));
            atomicMax(&t.most, id.x << 24);
            atomicAdd(&t.sum, 0.5);
            if id.x == 0 { t.plain = 7; }
            COUNT;
        }";
    on(devices(), |device| {
        let mut forms = vec![["count: array<u32, 2>", "if id.x == 1 { t.count[1] = 256; }"]];
        if device.capabilities().storage_atomics.contains(&isokern::Scalar::U64) {
            forms.push(["count: atomic<u64>", "atomicAdd(&t.count, 1lu << 32)"]);
        }
        for [member, count] in forms {
            let source = source.replace("WIDE", member).replace("COUNT", count);
            let mut totals = device.zeros::<u32>(6)?;
            device.kernel(&source, "main")?.launch(Grid::groups(4), args! { t: &mut totals })?;
            let expected = [-250i32 as u32, 255 << 24, 128f32.to_bits(), 7, 0, 256];
            assert_eq!(totals.to_vec()?, expected, "{device:?}, {member}");
        }
        Ok(())
    });
}

fn msl(body: &str) -> String {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> x: array<u32>;
        @compute @workgroup_size(1) fn main() {{ let n = x[0]; {body} }}"
    );
    isokern::emit(&Program::new("test.wgsl", source), Emit::Msl).unwrap()
}

#[test]
fn only_loops_that_might_not_end_are_counted() {
    let is_counted =
        |head: &str| msl(&format!("for ({head}) {{ x[1] += u32(i); }}")).contains("passes_low");
    for finite in
        ["var i = 0u; i < n; i++", "var i = 0; i < i32(n); i++", "var i = n; i < 9000; i += 64"]
    {
        assert!(!is_counted(finite), "{finite}");
    }
    for endless in
        ["var i = 0u; i <= n; i++", "var i = 0u; i < n; i += 2", "var i = 0u; i < x[2]; i++"]
    {
        assert!(is_counted(endless), "{endless}");
    }
}

/// clang, and so Metal, stops at 256 nested brackets.
#[test]
fn a_long_chain_of_branches_runs() {
    let arms: String =
        (1..400).map(|k| format!("else if n == {k} {{ x[{}] = n + x[0]; }}", k % 3)).collect();
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> x: array<u32>;
        @compute @workgroup_size(1) fn main() {{ let n = x[0]; if n == 0 {{ x[1] = 1; }} {arms} }}"
    );
    on(devices(), |device| {
        let mut x = device.upload(&[398u32, 0, 0])?;
        device.kernel(&source, "main")?.launch(Grid::groups(1), args! { x: &mut x })?;
        assert_eq!(x.to_vec()?, [398, 0, 796], "{device:?}");
        Ok(())
    });
}
