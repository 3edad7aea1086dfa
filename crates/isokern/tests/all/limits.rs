//! Sources at and past the stated limits, from a thread with a small stack.

use isokern::{Device, Error, Grid, Kernel, Result, args};

use crate::common::{devices, fails, on};

/// `body` turns `x`, which starts as 1, into the result.
fn compile(device: &Device, declarations: &str, body: &str) -> Result<Kernel> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> out: u32;\n{declarations}
        @compute @workgroup_size(1) fn main() {{ var x = out;\n{body}\nout = x; }}"
    );
    device.kernel(&source, "main")
}

fn list(count: u32, item: impl Fn(u32, u32) -> String) -> String {
    (0..count).map(|k| item(k, k + 1)).collect()
}

/// Far less than the 2 MiB of a test's thread, since this build's frames are optimised.
fn on_a_small_stack(test: impl Fn(&Device) -> Result<()> + Send) {
    let devices = devices();
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(512 << 10);
        thread.spawn_scoped(scope, move || on(devices, test)).unwrap();
    });
}

#[test]
fn long_and_deep_kernels_within_the_limits_run() {
    let chain =
        list(600, |k, next| format!("fn f{next}(a: u32) -> u32 {{ return f{k}(a) + 1u; }}"));
    let tree = list(40, |k, next| format!("fn f{next}(a: u32) -> u32 {{ return f{k}(f{k}(a)); }}"));
    let square = "fn f0(a: u32) -> u32 { return a * a; }";
    let nested = list(63, |k, next| format!("struct S{next} {{ a: S{k} }}"));
    let doubled = list(16, |k, next| format!("const c{next} = array(c{k}, c{k});"));
    let cases = [
        (
            String::new(),
            list(500, |k, _| format!("if x == {}u {{ x = {k}u; }} else ", 500 - k)) + "{}",
            499,
        ),
        (String::new(), "if x > 0u { x++; ".repeat(100) + &"}".repeat(100), 101),
        (String::new(), format!("x = x{};", " + x".repeat(4000)), 4001),
        (format!("{square}{chain}"), "x = f600(x);".into(), 601),
        (format!("{square}{tree}"), "if x == 0u { x = f40(x); }".into(), 1),
        (
            format!("struct S0 {{ a: u32 }}{nested}"),
            format!("var s: S63; x += s{};", ".a".repeat(64)),
            1,
        ),
        (format!("const c0 = 7u;{doubled}"), format!("x = c16{};", "[x]".repeat(16)), 7),
        (String::new(), "var a: array<u32, 4000>; a[x] = 5u; x = a[x] + a[x + 1u];".into(), 5),
        (String::new(), "x += array<u32, 100000000>()[x];".into(), 1),
        // Only the first few hundred of these are inlined.
        (String::new(), "x = u32(exp2(f32(x) - 1.0));".repeat(200), 1),
    ];
    on_a_small_stack(|device| {
        for (declarations, body, expected) in &cases {
            let mut out = device.upload(&[1u32])?;
            match compile(device, declarations, body) {
                // Another compiler follows ours there, with limits of its own.
                Err(Error::Unsupported(why)) if device.capabilities().max_private_bytes < 16000 => {
                    eprintln!("skipped a kernel: {why}");
                }
                kernel => {
                    kernel?.launch(Grid::groups(1), args! { out: &mut out })?;
                    assert_eq!(out.get(0)?, *expected, "{body:.60}");
                }
            }
        }
        Ok(())
    });
}

#[test]
fn a_source_past_a_limit_is_refused_with_that_limit() {
    let calls = |count, call: &str| {
        let each = |k, next| format!("fn f{next}() {{ {} }}", call.replace('K', &format!("{k}")));
        format!("fn f0() {{ workgroupBarrier(); }}{}", list(count, each))
    };
    let doubled = |keyword| list(27, |k, next| format!("{keyword} c{next} = array(c{k}, c{k});"));
    let structs = |count, members: &str| {
        let each =
            |k, next| format!("struct S{next} {{ {} }}", members.replace('K', &format!("{k}")));
        format!("struct S0 {{ a: u32 }}{}", list(count, each))
    };
    let none = String::new;
    let cases = [
        (" ".repeat(9 << 20), none(), "8388608"),
        (list(17000, |k, _| format!("const c{k} = 1;")), none(), "16384"),
        (none(), "x++;".repeat(150_000), "400000"),
        (none(), format!("x = {}x{};", "(".repeat(5000), ")".repeat(5000)), "96"),
        (none(), format!("x = x{};", "+x".repeat(50_000)), "8192"),
        (none(), format!("x = {}x;", "~".repeat(50_000)), "8192"),
        (none(), "if x == 0u {} else ".repeat(5000) + "{}", "1024"),
        (none(), "{".repeat(500) + &"}".repeat(500), "127"),
        (none(), format!("var a: {}u32{};", "array<".repeat(500), ", 1>".repeat(500)), "200"),
        (structs(2000, "a: SK"), "var s: S2000;".into(), "64"),
        (structs(25, "a: SK, b: SK"), "var s: S25;".into(), "65536"),
        (format!("const c0 = 1;{}", doubled("const")), none(), "262144"),
        (none(), format!("let c0 = 1u;{}", doubled("let")), "262144"),
        (calls(3000, "fK();"), "f3000();".into(), "2048"),
        (calls(40, "fK(); fK();"), "f40();".into(), "2097152"),
        (none(), "var a: array<u32, 1000000>; x = a[x];".into(), "262144"),
    ];
    on_a_small_stack(|device| {
        // The front end is the same for all.
        for (declarations, body, limit) in cases.iter().filter(|_| device.name() == "check") {
            fails(compile(device, declarations, body), &[limit]);
        }
        Ok(())
    });
}
