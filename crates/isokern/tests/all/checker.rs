//! What the `check` device reports, and what it must not.

use isokern::{Arg, Device, Error, Grid, Program};

/// The body is on line 2 and those after it.
fn program(size: u32, body: &str) -> Program {
    let source = format!(
        "@compute @workgroup_size({size}) fn main(@builtin(local_invocation_index) i: u32, \
         @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u) {{ \
         let g = group.x; let id = g * {size}u + i;\n{body}\n}}"
    );
    let declarations = "
        struct Pair { v: vec3u, rows: array<array<u32, 3>, 2> }
        @group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @group(0) @binding(1) var<storage, read_write> flags: array<atomic<u32>>;
        @group(0) @binding(2) var<storage, read_write> bytes: array<u8>;
        @group(0) @binding(3) var<storage, read_write> sum: atomic<f32>;
        var<workgroup> tile: array<u32, 64>;
        var<workgroup> pairs: array<Pair, 2>;
        var<workgroup> flag: atomic<u32>;
        var<workgroup> shared_word: u32;";
    Program::new("k.wgsl", source).link("declarations.wgsl", declarations)
}

struct Run {
    out: Vec<u32>,
    faults: Vec<String>,
    notes: Vec<String>,
}

fn launch(program: &Program, groups: usize) -> Run {
    let device = Device::open("check").unwrap();
    let [out, flags] = [(); 2].map(|()| device.zeros::<u32>(64 * groups).unwrap());
    let (bytes, sum) = (device.zeros::<u8>(64).unwrap(), device.zeros::<f32>(1).unwrap());
    let args = [("out", &*out), ("flags", &*flags), ("bytes", &*bytes), ("sum", &*sum)];
    let args = args.map(|(name, buffer)| (name, Arg::shared(buffer)));
    let faults = match device.compile(program).unwrap().launch(Grid::groups(groups), &args) {
        Ok(()) => Vec::new(),
        Err(Error::Check(findings)) => findings.iter().map(ToString::to_string).collect(),
        Err(other) => panic!("{other}"),
    };
    let notes = device.take_notes().iter().map(ToString::to_string).collect();
    Run { out: out.to_vec().unwrap(), faults, notes }
}

#[track_caller]
fn clean(groups: usize, body: &str) -> Vec<u32> {
    let run = launch(&program(64, body), groups);
    assert_eq!(run.faults, [""; 0]);
    run.out
}

#[track_caller]
fn faulty(groups: usize, body: &str, parts: &[&str]) -> Vec<u32> {
    let Run { out, faults, .. } = launch(&program(64, body), groups);
    let found = faults.iter().any(|fault| parts.iter().all(|part| fault.contains(part)));
    assert!(found, "{parts:?} is not in {faults:#?}");
    out
}

#[test]
fn a_race_names_both_lines_both_invocations_and_the_element() {
    let parts = [
        "k.wgsl:3:",
        "data race: invocation 0 of workgroup 0 reads `tile[1]`",
        "invocation 1 of workgroup 0 writes at k.wgsl:2:",
    ];
    faulty(1, "tile[i] = i;\nout[id] = tile[i ^ 1u];", &parts);
    faulty(1, "pairs[1].rows[1][2] = i;", &["data race", "`pairs[1].rows[1][2]`"]);
    faulty(1, "pairs[1].v.z = i;", &["data race", "`pairs[1].v.z`"]);
}

#[test]
fn barriers_order_a_workgroup_and_nothing_more() {
    let exchange = "tile[i] = i; workgroupBarrier(); let other = tile[63u - i];";
    assert_eq!(clean(3, &format!("{exchange} out[id] = other;"))[64], 63);
    faulty(1, &format!("{exchange} tile[i] = other;"), &["data race", "writes `tile[", "reads"]);
    clean(2, &format!("{exchange} workgroupBarrier(); tile[i] = other;"));
    clean(2, "out[id] = 1u; storageBarrier(); tile[i] = out[id ^ 63u];");
    faulty(2, "out[id] = 1u; storageBarrier(); tile[i] = out[i];", &["workgroup 1 reads `out[0]`"]);
    faulty(2, "if i == 0u { out[0] = g; }", &["of workgroup 1 writes", "of workgroup 0 writes"]);
    faulty(2, "tile[i] = out[0]; storageBarrier(); if id == 64u { out[0] = 1u; }", &["data race"]);
}

#[test]
fn a_read_by_the_writer_does_not_hide_the_reads_of_others() {
    for writer in [0, 31, 63] {
        let body = format!("out[id] = shared_word; if i == {writer}u {{ shared_word = 1u; }}");
        faulty(1, &body, &["data race", "`shared_word`"]);
    }
}

#[test]
fn neighbouring_bytes_and_components_do_not_race() {
    clean(1, "bytes[i] = i; if i < 3u { pairs[0].v[i] = i; }");
    faulty(1, "bytes[i / 2u] = i;", &["data race", "`bytes[0]`"]);
}

#[test]
fn a_subgroup_barrier_orders_its_active_lanes() {
    let swap = |partner| format!("tile[i] = i; subgroupBarrier(); out[id] = tile[i ^ {partner}u];");
    assert_eq!(clean(2, &swap(31))[0], 31);
    faulty(1, &swap(32), &["data race"]);
    let half = |partner| {
        format!("tile[i] = i; if i < 16u {{ subgroupBarrier(); out[id] = tile[i ^ {partner}u]; }}")
    };
    clean(1, &half(15));
    faulty(1, &half(16), &["data race"]);
}

/// The last workgroup to finish adds up what the others wrote.
fn last_one_sums(release: &str, acquire: &str) -> String {
    format!(
        "out[id] = 1u; {release} storageBarrier();
        if i == 0u {{ shared_word = atomicAdd(&flags[0], 1u); }}
        if workgroupUniformLoad(&shared_word) == groups.x - 1u {{
            {acquire}
            for (var k = 1u; k < groups.x; k++) {{ out[i] += out[k * 64u + i]; }}
        }}"
    )
}

#[test]
fn fences_and_atomics_order_workgroups() {
    assert_eq!(clean(300, &last_one_sums("deviceFence();", "deviceFence();"))[63], 300);
    faulty(3, &last_one_sums("", "deviceFence();"), &["data race", "`out["]);
    faulty(3, &last_one_sums("deviceFence();", ""), &["data race", "`out["]);
}

#[test]
fn order_passes_along_a_chain_of_workgroups() {
    let chain = |late_write| {
        format!(
            "if i == 0u {{
                var before = 0u;
                if g > 0u {{
                    while atomicLoad(&flags[g - 1u]) == 0u {{}}
                    deviceFence();
                    before = out[g - 1u] + out[0] - 1u;
                }}
                out[g] = before + 1u; deviceFence(); atomicStore(&flags[g], 1u); {late_write}
            }}"
        )
    };
    assert_eq!(clean(5000, &chain(""))[4999], 5000);
    faulty(2, &chain("out[g] += 0u;"), &["data race", "workgroup 1 reads `out[0]`"]);
}

#[test]
fn a_wait_for_another_subgroup_ends() {
    let body = "if i == 0u { while atomicLoad(&flag) == 0u {} out[0] = 7u; }
        if i == 40u { for (var k = 0u; k < 1000u; k++) { out[1] += k; } atomicStore(&flag, 1u); }";
    assert_eq!(clean(1, body)[..2], [7, 499_500]);
    let lock = "loop {
            if atomicCompareExchangeWeak(&flags[0], 0u, 1u).exchanged {
                deviceFence(); out[0] += 1u; deviceFence(); atomicStore(&flags[0], 0u); break;
            }
        }";
    assert_eq!(clean(3, lock)[0], 192);
}

#[test]
fn a_wait_that_cannot_end_is_reported() {
    let parts = ["k.wgsl:3:", "hang: invocation 5 of workgroup 0 repeats this loop"];
    faulty(1, "if i == 5u {\nwhile atomicLoad(&flag) == 0u {} }\nworkgroupBarrier();", &parts);
    let counting = "var spins = 0u; if i == 5u {\nwhile atomicLoad(&flags[1]) == 0u { spins++; } }
        out[id] = spins; atomicStore(&flags[g], 1u);";
    faulty(2, counting, &parts);
    let together = "loop { if i == 0u { shared_word = atomicLoad(&flags[0]); }
        if workgroupUniformLoad(&shared_word) != 0u { break; } }";
    faulty(1, together, &["hang", "repeats this loop"]);
}

#[test]
fn a_barrier_that_some_never_reach_is_reported() {
    let unchecked = program(64, "if i != 37u {\nworkgroupBarrier(); }")
        .link("directive.wgsl", "diagnostic(off, derivative_uniformity);");
    let faults = launch(&unchecked, 1).faults.join("\n");
    assert!(faults.contains("k.wgsl:3:") && faults.contains("invocation 37 of"), "{faults}");
}

#[test]
fn a_bad_index_is_named_and_the_launch_goes_on() {
    let parts = [
        "k.wgsl:2:",
        "out of bounds: invocation 62 of workgroup 1 writes `out` at index 128",
        "its length is 128 (2 times in all)",
    ];
    assert_eq!(faulty(2, "out[id + 2u] = id;", &parts)[127], 125);
    let parts = ["reads `pairs[1].rows[0]` at index 3, but its length is 3"];
    assert_eq!(faulty(1, "out[id] = pairs[1].rows[0][i] + 5u;", &parts)[63], 5);
    faulty(1, "out[id] = tile[i32(i) - 1];", &["index 4294967295 (-1 if signed)"]);
    faulty(1, "var own = array(1u, 2u); own[i] = 3u; out[id] = own[0];", &["`own` at index 2"]);
    faulty(1, "var k = 2; var own = array(1u, 2u); out[id] = own[k];", &["`own` at index 2"]);
    faulty(1, "out[id] = group[i];", &["at index 3, but its length is 3"]);
    clean(1, "if i < 3u && pairs[0].rows[0][i] == 0u { out[id] = 1u; }");
}

#[test]
fn what_may_differ_between_devices_is_a_note() {
    let notes = |body| {
        let run = launch(&program(64, body), 1);
        assert_eq!(run.faults, [""; 0]);
        run.notes.join("\n")
    };
    assert!(notes("atomicAdd(&sum, 1.0);").contains("float atomics"));
    let subnormal = notes("\nout[id] = bitcast<u32>(f32(i) * 1e-30 * 1e-10);");
    assert!(subnormal.starts_with("k.wgsl:3:") && subnormal.contains("subnormal"), "{subnormal}");
    assert_eq!(notes("out[id] = bitcast<u32>(select(bitcast<f32>(i), f32(i) * 0.5, i > 9u));"), "");
}

#[test]
fn a_launch_too_large_to_remember_is_noted_and_still_checked() {
    // Each invocation writes a page of its own, and the last two then race.
    let body = "if id < 270000u { out[id * 256u] = 1u; }\nif id >= 270014u { out[1] = id; }";
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) at: vec3u) {{ let id = at.x; {body} }}"
    );
    let device = Device::open("check").unwrap();
    let mut out = device.zeros::<u32>(270_000 * 256).unwrap();
    let kernel = device.kernel(&source, "main").unwrap();
    let launched = kernel.launch(Grid::threads(270_016), isokern::args! { out: &mut out });
    crate::common::fails(launched, &["data race", "out[1]"]);
    assert!(device.take_notes()[0].message.contains("too much of `out`"));
}
