//! The disk cache, and compiling in parallel.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use isokern::{Device, Grid, Options, Origin, Program, Result, args, cache};

use crate::common::{answer, child, compiled, devices, on, orders};

const TIMES_TEN: &str = "
@group(0) @binding(0) var<storage, read_write> out: f32;
@compute @workgroup_size(1) fn main() { out = 10.0f * K; }";

fn program(constant: impl ToString) -> Program {
    Program::new("ten.wgsl", TIMES_TEN).define("K", constant)
}

fn run(device: &Device, program: &Program) -> Result<(f32, Origin)> {
    let (kernel, mut out) = (device.compile(program)?, device.zeros::<f32>(1)?);
    kernel.launch(Grid::groups(1), args! { out: &mut out })?;
    Ok((out.get(0)?, kernel.origin()))
}

/// The same hardware, with nothing in memory and this cache.
fn reopen(device: &Device, dir: &Path) -> Device {
    Device::open_with(device.name(), Options { cache_dir: Some(dir.into()), ..Options::default() })
        .unwrap()
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir.join("kernels")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn on_a_new_cache(test: impl Fn(&Device, &Path) -> Result<()>) {
    on(compiled(devices()), |device| test(device, tempfile::tempdir().unwrap().path()));
}

#[test]
fn the_key_covers_constants_overrides_and_maths() {
    on_a_new_cache(|device, dir| {
        let run = |program: &Program| run(&reopen(device, dir), program);
        assert_eq!(run(&program(2))?, (20.0, Origin::Compiled));
        assert_eq!(run(&program(3))?, (30.0, Origin::Compiled));
        assert_eq!(run(&program(2))?, (20.0, Origin::Disk));
        assert_eq!(run(&program(2).math(isokern::Math::Fast))?, (20.0, Origin::Compiled));
        let overridable = Program::new("ten.wgsl", TIMES_TEN).link("k.wgsl", "override K: f32;");
        for zero in [0.0f32, -0.0] {
            let (value, origin) = run(&overridable.clone().set_override("K", zero))?;
            assert_eq!((value.to_bits(), origin), (zero.to_bits(), Origin::Compiled));
        }
        Ok(())
    });
}

#[test]
fn a_damaged_entry_is_rebuilt() {
    on_a_new_cache(|device, dir| {
        run(&reopen(device, dir), &program(3))?;
        let another = fs::read(entries(dir).remove(0)).unwrap();
        cache::clear(dir)?;
        run(&reopen(device, dir), &program(2))?;
        let entry = entries(dir).remove(0);
        let whole = fs::read(&entry).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() - 9] ^= 1;
        for damaged in [&[], &whole[..whole.len() / 2], &flipped, &another] {
            fs::write(&entry, damaged).unwrap();
            assert_eq!(run(&reopen(device, dir), &program(2))?, (20.0, Origin::Compiled));
            assert_eq!(run(&reopen(device, dir), &program(2))?, (20.0, Origin::Disk));
        }
        Ok(())
    });
}

#[test]
fn processes_share_a_cache_that_starts_empty() {
    if let Some(device) = orders() {
        let (value, origin) = run(&Device::open(&device).unwrap(), &program(2)).unwrap();
        return println!("<<{value} {origin:?}>>");
    }
    on_a_new_cache(|device, dir| {
        let start = || child(device.name()).env("ISOKERN_CACHE_DIR", dir).spawn();
        for process in [(); 8].map(|()| start()) {
            assert!(answer(process).starts_with("20 "));
        }
        assert_eq!(answer(start()), "20 Disk");
        assert_eq!(entries(dir).len(), 1);
        Ok(())
    });
}

#[cfg(unix)]
#[test]
fn a_process_killed_while_it_writes_leaves_no_entry() {
    if let Some(device) = orders() {
        let device = Device::open(&device).unwrap();
        let limit = libc::rlimit { rlim_cur: 40, rlim_max: 40 };
        // SAFETY: these only set limits of this process. Writing past the first one kills it.
        unsafe {
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        }
        return drop(run(&device, &program(2)));
    }
    on_a_new_cache(|device, dir| {
        let mut writer = child(device.name());
        let status = writer.env("ISOKERN_CACHE_DIR", dir).env("CUDA_CACHE_DISABLE", "1").output();
        assert_eq!(status.unwrap().status.code(), None, "it should die of a signal");
        let partial = entries(dir).remove(0);
        assert_eq!((fs::metadata(&partial).unwrap().len(), cache::info(dir)?.entries), (40, 0));
        let yesterday = SystemTime::now() - Duration::from_secs(86_400);
        fs::File::open(&partial).unwrap().set_modified(yesterday).unwrap();
        assert_eq!(run(&reopen(device, dir), &program(2))?, (20.0, Origin::Compiled));
        assert_eq!(run(&reopen(device, dir), &program(2))?, (20.0, Origin::Disk));
        assert!(!partial.exists());
        Ok(())
    });
}

#[cfg(unix)]
#[test]
fn what_other_users_can_write_is_never_run() {
    use std::os::unix::fs::PermissionsExt;
    on_a_new_cache(|device, dir| {
        run(&reopen(device, dir), &program(2))?;
        for path in [entries(dir).remove(0), dir.join("kernels")] {
            assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0);
            fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
            assert_eq!(run(&reopen(device, dir), &program(2))?, (20.0, Origin::Compiled));
        }
        Ok(())
    });
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    on_a_new_cache(|device, dir| {
        let file = dir.join("a file");
        fs::write(&file, "mine").unwrap();
        assert_eq!(run(&reopen(device, &file), &program(2))?, (20.0, Origin::Compiled));
        assert_eq!(fs::read(file).unwrap(), b"mine");
        Ok(())
    });
}

#[test]
fn the_least_recently_used_go_first_and_clearing_spares_other_files() {
    on_a_new_cache(|device, dir| {
        assert_eq!(cache::info(dir)?.entries, 0);
        run(&reopen(device, dir), &program(2))?;
        let cache_bytes = cache::info(dir)?.bytes * 7 / 2;
        let options = Options { cache_dir: Some(dir.into()), cache_bytes, ..Options::default() };
        let origin = |k| {
            Result::Ok(run(&Device::open_with(device.name(), options.clone())?, &program(k))?.1)
        };
        for constant in 3..8 {
            assert_eq!((origin(constant)?, origin(2)?), (Origin::Compiled, Origin::Disk));
            assert!(cache::info(dir)?.bytes <= cache_bytes);
        }
        assert_eq!((origin(7)?, origin(3)?), (Origin::Disk, Origin::Compiled));

        let foreign = dir.join("kernels/notes.kernel");
        fs::write(&foreign, "mine").unwrap();
        assert_eq!(cache::clear(dir)?.entries, 3);
        assert_eq!(entries(dir), [foreign]);
        Ok(())
    });
}

#[test]
fn precompiling_keeps_the_order_and_compiles_each_program_once() {
    on(devices(), |device| {
        let programs = ["2", "3", "2", "nonsense", "2"].map(program);
        let mut reports = Vec::new();
        let kernels = device.precompile(&programs, |done, total| reports.push((done, total)));
        assert_eq!(reports, [1, 2, 3, 4, 5].map(|done| (done, 5)));
        assert!(kernels[3].is_err());
        let code = |index: usize| std::ptr::from_ref(kernels[index].as_ref().unwrap().interface());
        assert!(code(0) == code(2) && code(0) == code(4) && code(0) != code(1));
        assert_eq!(code(1), std::ptr::from_ref(device.compile(&programs[1])?.interface()));
        assert_eq!(run(device, &programs[1])?.0, 30.0);
        Ok(())
    });
}
