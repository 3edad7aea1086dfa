//! Usage, and the subcommands that move no data.

use crate::Folder;

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::with_kernel("u32", "y = 1u;");
    for line in [
        "",
        "launch",
        "run k.wgsl",
        "run --groups 1",
        "run k.wgsl --groups 1 --threads 1",
        "run k.wgsl --groups 1,2,3,4",
        "run k.wgsl --groups=-1",
        "run k.wgsl --groups 1 --bind y",
        "run k.wgsl --groups 1 --bind y=zeros:two",
        "run k.wgsl --groups 1 --bind y=zeros:1 --bind y=zeros:1",
        "run k.wgsl --groups 1 --bind y=zeros:1 --save y=y.jpg",
        "run k.wgsl --groups 1 --bind y=zeros:1 --save y=y.npy --save y=./y.npy",
        "run k.wgsl --groups 1 --device gpu",
        "run k.wgsl --groups 1 --math loose",
        "emit k.wgsl",
        "emit k.wgsl --target ptx --arch volta",
        "cache",
    ] {
        let (stdout, stderr) = folder.exits(2, line);
        assert!(stdout.is_empty() && !stderr.is_empty(), "{line}");
    }
}

#[test]
fn the_option_comes_before_the_environment() {
    let folder = Folder::with_kernel("u32", "y = 1u;");
    let device = |option: &str| {
        let mut command =
            folder.command(&format!("run k.wgsl --groups 1 --bind y=zeros:1 {option}"));
        let output = command.arg("--json").env("ISOKERN_DEVICE", "check").output().unwrap();
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["device"].clone()
    };
    assert_eq!([device(""), device("--device cpu")], ["check", "cpu"]);
    folder.fails("run k.wgsl --groups 1 --bind y=zeros:1 --device cuda:99", &["cuda"]);
}

#[test]
fn devices_lists_capabilities_and_accounts_for_every_back_end() {
    let folder = Folder::new();
    let text = folder.ok("devices");
    for word in ["cpu:", "check:", "cuda", "metal", "bf16", "workgroup atomics", "16x16 f16"] {
        assert!(text.contains(word), "{word} in {text}");
    }
    let json = folder.json("devices --device check");
    assert_eq!(json["devices"][0]["device"], "check");
    assert_eq!(json["devices"][0]["capabilities"]["exact"], true);
}

#[test]
fn emit_prints_each_target_without_a_device() {
    let folder = Folder::with_kernel("array<f32>", "y[i] *= 3.0;");
    for (target, word) in [
        ("ir", "FMul"),
        ("ptx", ".target sm_90"),
        ("ptx --arch sm_75", ".target sm_75"),
        ("msl", "kernel void"),
        ("clif", "fmul"),
    ] {
        let code = folder.ok(&format!("emit k.wgsl --target {target}"));
        assert!(code.contains(word), "{word} in {code}");
    }
    assert_eq!(folder.json("emit k.wgsl --target ptx")["target"], "ptx");
    folder.fails("emit k.wgsl --target ir --entry other", &["other", "main"]);
}

#[test]
fn a_dumped_program_emits_as_the_original_does() {
    let folder = Folder::new();
    folder.kernel("override N = 1.0;", "T", "y = y * N + K;");
    let program = "k.wgsl --define T=f32 --define K=2.5 --set N=-0.1 --math fast --entry main";
    let mut run = folder.command(&format!("run {program} --groups 1 --bind y=zeros:1"));
    assert!(run.env("ISOKERN_DUMP_DIR", folder.path("dump")).output().unwrap().status.success());
    let dumped = std::fs::read_dir(folder.path("dump")).unwrap().next().unwrap().unwrap().path();
    let args = std::fs::read_to_string(dumped.join("args")).unwrap();
    let mut emit = folder.command("emit --target ptx");
    let code = emit.args(args.split('\0')).current_dir(dumped).output().unwrap().stdout;
    assert_eq!(
        String::from_utf8(code).unwrap(),
        folder.ok(&format!("emit {program} --target ptx"))
    );
}

#[test]
fn a_closed_pipe_is_neither_a_panic_nor_a_signal() {
    let folder = Folder::with_kernel("u32", "y = 1u;");
    for (line, status) in [
        ("devices", 0),
        ("--help", 0),
        ("emit k.wgsl --target ir", 0),
        ("run k.wgsl --groups 1 --bind y=zeros:1", 0),
        ("run k.wgsl --groups 1", 1),
    ] {
        let (_, writer) = std::io::pipe().unwrap();
        let mut command = folder.command(line);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(status), "{line}");
    }
}

#[test]
fn selftest_passes_right_cases_and_names_the_line_of_a_wrong_one() {
    let folder = Folder::with_kernel("u32", "y = 2u; //! out y u32: 3");
    let report = folder.json("selftest --only faults/integer_division");
    assert_eq!([&report["passed"], &report["failed"], &report["skipped"]], [1, 0, 0]);
    folder.fails("selftest k.wgsl", &["k.wgsl", "line 4", "is 2, not 3"]);
    folder.kernel("", "u32", "y = 2u; //! error too small");
    folder.fails("selftest k.wgsl", &["it compiled"]);
    folder.kernel("//! needs buffers=100000", "u32", "y = 2u; //! out y u32: 2");
    folder.fails("selftest k.wgsl", &["lacks buffers=100000"]);
    folder.kernel("//! outt y", "u32", "");
    folder.fails("selftest k.wgsl", &["k.wgsl:1"]);
}

#[test]
fn selftest_sweeps_the_maths_functions() {
    let folder = Folder::new();
    let report = folder.json("selftest --exhaustive --sample --only log --device cpu");
    assert_eq!([&report["passed"], &report["failed"]], [2, 0]);
    assert!((0.5..1.0).contains(&report["functions"][0]["max_ulps"].as_f64().unwrap()));
    folder.fails("selftest --exhaustive --only gamma", &["gamma"]);
    folder.exits(2, "selftest --sample");
}

#[test]
fn cache_clear_removes_only_our_entries() {
    let folder = Folder::with_kernel("u32", "y = 1u;");
    assert_eq!(folder.json("cache info")["entries"], 0);
    let run = "run k.wgsl --groups 1 --bind y=zeros:1 --device cpu";
    folder.ok(run);
    folder.write("cache/notes.txt", "mine");
    assert_eq!(folder.json("cache info")["entries"], 1);
    assert!(folder.ok("cache clear").contains("removed 1"));
    assert_eq!(folder.read("cache/notes.txt"), b"mine");
    assert_eq!(folder.json(run)["cache"], "miss");
}
