//! Tests that drive the built command, as a script would.

mod arrays;
mod commands;
mod files;
mod processors;
mod run;
mod scenes;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use isokern::bytemuck::{self, Pod};
use serde_json::Value;

/// A working folder with a kernel cache of its own.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder whose `k.wgsl` runs `body` for each `i`, on a binding `y` of this type.
    fn with_kernel(ty: &str, body: &str) -> Self {
        let folder = Self::new();
        folder.kernel("", ty, body);
        folder
    }

    fn kernel(&self, declarations: &str, ty: &str, body: &str) {
        let source = format!(
            "{declarations}\n@group(0) @binding(0) var<storage, read_write> y: {ty};\n\
             @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{\n\
             let i = id.x; {body}\n}}"
        );
        self.write("k.wgsl", source);
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn values<T: Pod>(&self, name: &str) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.read(name))
    }

    /// Writes a .npy file as NumPy does.
    fn write_npy<T: Pod>(&self, name: &str, descr: &str, shape: &str, values: &[T]) {
        let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}");
        self.write(name, npy(&header, bytemuck::cast_slice(values)));
    }

    /// The header of a .npy file without its spaces, and the values.
    fn read_npy<T: Pod>(&self, name: &str) -> (String, Vec<T>) {
        let bytes = self.read(name);
        assert_eq!(&bytes[..8], b"\x93NUMPY\x01\x00");
        let end = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
        assert_eq!((end % 64, bytes[end - 1]), (0, b'\n'));
        let header = str::from_utf8(&bytes[10..end]).unwrap().split_whitespace().collect();
        (header, bytemuck::pod_collect_to_vec(&bytes[end..]))
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_isokern"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.env("ISOKERN_CACHE_DIR", self.path("cache"));
        command
    }

    /// Runs the command, checks its exit status, and gives what it wrote to each stream.
    #[track_caller]
    fn exits(&self, status: i32, line: &str) -> (String, String) {
        let Output { status: got, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(got.code(), Some(status), "isokern {line}\n{stdout}{stderr}");
        assert!(!stderr.contains("isokern itself"), "isokern {line}\n{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        self.exits(0, line).0
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// Checks that the command fails with a message that has each of these.
    #[track_caller]
    fn fails(&self, line: &str, causes: &[&str]) {
        let (_, message) = self.exits(1, line);
        assert!(causes.iter().all(|cause| message.contains(cause)), "{causes:?} in {message}");
    }
}

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    let length = (header.len() as u16 + 1).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), b"\n", data].concat()
}
