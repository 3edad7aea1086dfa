//! `isokern run`.

use crate::Folder;

#[test]
fn set_reaches_overrides_uniforms_and_nested_fields() {
    let folder = Folder::new();
    let declarations = "
        override SCALE = 1; override ON = false; @id(7) override BY_ID = 0;
        struct Inner { v: vec2i } struct Params { a: i32, @align(16) inner: Inner }
        @group(0) @binding(1) var<uniform> n: i32;
        @group(0) @binding(2) var<uniform> p: Params;
        var<immediate> now: Inner;";
    let body = "y = array(SCALE, i32(ON), BY_ID, n, p.a, p.inner.v.y, now.v.x, T(K));";
    folder.kernel(declarations, "array<T, 8>", body);
    let run = "run k.wgsl --groups 1 --bind y=zeros:8 --save y=y.bin --define T=i32 --define K=8 \
               --set p.a=5 --set p.inner.v=0,6 --set now.v=7,0";
    folder.ok(&format!("{run} --set n=4 --set SCALE=-2 --set ON=true --set 7=3"));
    assert_eq!(folder.values::<i32>("y.bin"), [-2, 1, 3, 4, 5, 6, 7, 8]);
    folder.fails(run, &["`n`"]);
    folder.fails(&format!("{run} --set n=1.5"), &["`n`", "1.5"]);
    folder.fails(&format!("{run} --set n=4 --set SCALE=big"), &["`SCALE`", "big"]);
    folder.fails(&format!("{run} --set n=4 --set SCAEL=2"), &["`SCAEL`"]);
    folder.fails(&format!("{run} --set n=4 --bind z=zeros:1"), &["`z`", "y"]);
}

#[test]
fn sources_link_however_they_were_saved_and_errors_name_the_file() {
    let folder = Folder::with_kernel("u32", "y = helper();");
    let run = "run k.wgsl lib.wgsl --groups 1 --bind y=zeros:1 --save y=y.bin";
    folder.write("lib.wgsl", "\u{feff}// é\r\nfn helper() -> u32 {\r\n    return 6u;\r\n}");
    folder.ok(run);
    assert_eq!(folder.values::<u32>("y.bin"), [6]);
    folder.write("lib.wgsl", "fn helper() -> u32 {\r\n    return six;\r\n}");
    folder.fails(run, &["lib.wgsl:2", "return six;"]);
    folder.write("lib.wgsl", b"\xff\xfef\0n\0");
    folder.fails(run, &["lib.wgsl", "UTF-8"]);
}

#[test]
fn repeats_are_timed_after_the_save_and_the_second_run_hits_the_cache() {
    let folder = Folder::with_kernel("array<u32>", "y[i] += 1u;");
    let run = "run k.wgsl --threads 2 --bind y=zeros:2 --save y=y.bin --device cpu";
    let (once, again) = (folder.json(run), folder.json(&format!("{run} --repeat 5")));
    assert_eq!(folder.values::<u32>("y.bin"), [1, 1]);
    assert_eq!([&once["device"], &once["cache"], &again["cache"]], ["cpu", "miss", "hit"]);
    assert!(once["compile_ms"].as_f64().unwrap() > 0.0 && once.get("launch_us").is_none());
    assert!(again["launch_us"].as_f64().unwrap() > 0.0);
    assert_eq!(once["digest"], again["digest"]);
}

#[test]
fn the_digest_follows_every_bit_but_those_of_a_nan() {
    let folder = Folder::new();
    let types = "struct Item { f: f32, n: u32 } struct List { f: f32, n: u32, rest: array<Item> }";
    for ty in ["array<Item>", "List", "array<Item, 2>"] {
        folder.kernel(types, ty, "_ = &y;");
        let digest = |words: [u32; 4]| {
            folder.write("y.bin", isokern::bytemuck::bytes_of(&words));
            folder.json("run k.wgsl --groups 1 --bind y=y.bin")["digest"].clone()
        };
        let (a, b) = (0x7fc00000, 0xffc00001);
        assert_eq!(digest([a, a, a, a]), digest([b, a, b, a]), "{ty}");
        assert_ne!(digest([a, a, a, a]), digest([a, b, a, a]), "{ty}");
        assert_ne!(digest([a, a, a, a]), digest([a, a, a, b]), "{ty}");
        assert_ne!(digest([a, a, 0, a]), digest([a, a, 1 << 31, a]), "{ty}");
    }
}

#[test]
fn the_readme_example_gives_one_digest_on_every_device() {
    let folder = Folder::new();
    folder.write("m.wgsl", include_str!("../../../../examples/mandelbrot.wgsl"));
    let run = "run m.wgsl --device all --threads 30,20 --set size=30,20 --bind image=zeros:20x30 \
               --save image=m.png";
    let rows = folder.json(run);
    let rows = rows.as_array().unwrap();
    assert!(
        rows.len() >= 2 && rows.iter().all(|row| row["digest"] == rows[0]["digest"]),
        "{rows:?}"
    );
    let table = folder.ok(run);
    assert_eq!(table.matches(rows[0]["digest"].as_str().unwrap()).count(), rows.len());
    assert!(folder.read("m.png").starts_with(b"\x89PNG"));
}

#[test]
fn check_fails_on_a_race_but_not_on_a_note() {
    let folder = Folder::with_kernel("array<u32>", "y[0] = i;");
    let run = "run k.wgsl --threads 2 --bind y=zeros:1 --device check";
    folder.fails(run, &["race", "k.wgsl:4"]);
    folder.kernel("", "atomic<f32>", "atomicAdd(&y, 1.0);");
    assert!(folder.exits(0, run).1.contains("note: k.wgsl:4"));
}

#[test]
fn what_a_kernel_prints_stays_out_of_the_way_of_json() {
    let folder = Folder::new();
    folder.kernel("enable wgpu_debug_printf;", "u32", "debugPrintf(\"y is %u\", y + 3u);");
    let run = "run k.wgsl --groups 1 --bind y=zeros:1";
    assert!(folder.ok(run).starts_with("y is 3\n"));
    assert_eq!(folder.json(run)["printed"][0], "y is 3");
}

#[test]
fn more_memory_than_there_is_is_an_error() {
    let folder = Folder::with_kernel("array<f32>", "y[i] = 1.0;");
    folder.fails("run k.wgsl --groups 1 --bind y=zeros:1000000000000000", &["4000000000000000"]);
    folder.fails("run k.wgsl --groups 1 --bind y=zeros:4294967296x4294967296", &["memory"]);
}
