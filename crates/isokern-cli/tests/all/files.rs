//! Reading and writing .npy, .bin and .png.

use std::fs;

use isokern::bytemuck;

use crate::{Folder, npy};

const COPY: &str = "run k.wgsl --threads 0 --bind y=in.npy --save y=out.npy";

#[test]
fn every_dtype_keeps_its_type_and_shape_in_either_byte_order() {
    let folder = Folder::new();
    let types = "i8:i1 u8:u1 i16:i2 u16:u2 i32:i4 u32:u4 i64:i8 u64:u8 f16:f2 f32:f4 f64:f8";
    for (ty, code) in types.split(' ').filter_map(|pair| pair.split_once(':')) {
        folder.kernel("enable f16, wgpu_f64, wgpu_int16;", &format!("array<{ty}>"), "y[i] = y[1];");
        let size: usize = code[1..].parse().unwrap();
        let bytes: Vec<u8> = (1..=6 * size as u8).collect();
        let expected = [&bytes[size..2 * size], &bytes[size..]].concat();
        for order in ['<', '>'] {
            folder.write_npy("in.npy", &format!("'{order}{code}'"), "(2, 3)", &bytes);
            folder.ok("run k.wgsl --threads 1 --bind y=in.npy --save y=out.npy --save y=out.bin");
            let header =
                format!("{{'descr':'{order}{code}','fortran_order':False,'shape':(2,3,),}}");
            assert_eq!(folder.read_npy("out.npy"), (header, expected.clone()));
            let mut native = expected.clone();
            native.chunks_mut(size).filter(|_| order == '>').for_each(<[u8]>::reverse);
            assert_eq!(folder.read("out.bin"), native, "{order}{code}");
        }
    }
}

#[test]
fn fortran_order_reads_as_numpy_reads_it() {
    let folder = Folder::with_kernel("array<u32>", "y[i] += 1u;");
    for [a, b, c] in [[2, 3, 4], [1, 5, 1], [37, 1, 129], [0, 3, 2]] {
        let at = |n: u32| (n % a * b + n / a % b) * c + n / a / b;
        let values: Vec<u32> = (0..a * b * c).map(at).collect();
        let header = format!("{{'descr': '<u4', 'fortran_order': True, 'shape': ({a}, {b}, {c})}}");
        folder.write("in.npy", npy(&header, bytemuck::cast_slice(&values)));
        folder.ok(COPY);
        let (header, values) = folder.read_npy::<u32>("out.npy");
        assert!(header.contains(&format!("False,'shape':({a},{b},{c},)")), "{header}");
        assert!(values.into_iter().eq(0..a * b * c));
    }
}

#[test]
fn another_dtype_is_an_error_that_names_both() {
    let folder = Folder::with_kernel("array<vec2f>", "y[i].x = 1.0;");
    for (descr, name) in [("'<f8'", "float64"), ("'<i4'", "int32"), ("'|b1'", "bool")] {
        folder.write_npy("in.npy", descr, "(2,)", &[0u8; 16]);
        folder.fails(COPY, &["`y`", "float32", "f32", name]);
    }
}

#[test]
fn a_struct_takes_the_bytes_of_any_dtype() {
    let folder = Folder::new();
    folder.kernel("struct S { a: u32, b: vec2u }", "array<S>", "y[i].a += y[i].b.y;");
    let run = "run k.wgsl --threads 1 --bind y=in.npy --save y=out.npy";
    folder.write_npy("in.npy", "'<f8'", "(2,)", &[1u32, 2, 3, 4]);
    folder.ok(run);
    assert_eq!(folder.read_npy::<u32>("out.npy").1, [5, 2, 3, 4]);

    let descr = "[('a', '<u4'), ('', '|V4'), ('b', '>u4', (2,))]";
    folder.write_npy("in.npy", descr, "()", &[1, 2, 3u32.swap_bytes(), 4u32.swap_bytes()]);
    folder.ok(run);
    let (header, values) = folder.read_npy::<u32>("out.npy");
    assert!(header.contains("[('a','<u4',),('','|V4',),('b','>u4',(2,),),]"), "{header}");
    assert_eq!(values, [5, 2, 3u32.swap_bytes(), 4u32.swap_bytes()]);
}

#[test]
fn rows_of_three_fill_vec3_elements() {
    let folder = Folder::with_kernel("array<vec3u>", "y[i] = y[i].zyx;");
    folder.write_npy("in.npy", "'<u4'", "(2, 3)", &[1u32, 2, 3, 4, 5, 6]);
    folder.ok("run k.wgsl --threads 2 --bind y=in.npy --save y=out.npy --save y=out.bin");
    assert_eq!(folder.read_npy::<u32>("out.npy").1, [3, 2, 1, 6, 5, 4]);
    assert_eq!(folder.values::<u32>("out.bin"), [3, 2, 1, 0, 6, 5, 4, 0]);
    folder.write_npy("in.npy", "'<u4'", "(6,)", &[0u32; 6]);
    folder.fails(COPY, &["24 bytes", "vec3<u32>", "16 bytes"]);
}

#[test]
fn zeros_have_the_shape_given_and_then_the_axes_of_their_element() {
    let folder = Folder::new();
    for (ty, zeros, expected, size) in [
        ("array<f32>", "2x5", "'<f4','fortran_order':False,'shape':(2,5,)", 40),
        ("array<vec4i>", "3", "'<i4','fortran_order':False,'shape':(3,4,)", 48),
        ("array<mat2x3f>", "1", "'shape':(1,2,3,)", 24),
        ("atomic<u32>", "1", "'shape':(1,)", 4),
        ("array<Item>", "3", "'|u1','fortran_order':False,'shape':(3,8,)", 24),
        ("List", "3", "'shape':(28,)", 28),
    ] {
        let types = "struct Item { a: u32, b: f32 } struct List { n: u32, items: array<Item> }";
        folder.kernel(types, ty, "_ = &y;");
        folder.ok(&format!("run k.wgsl --threads 1 --bind y=zeros:{zeros} --save y=out.npy"));
        let (header, bytes) = folder.read_npy::<u8>("out.npy");
        assert!(header.contains(expected), "{ty}: {header}");
        assert_eq!(bytes, vec![0; size], "{ty}");
    }
}

#[test]
fn a_file_of_many_pieces_arrives_whole() {
    let folder = Folder::with_kernel("array<u32>", "y[i] = arrayLength(&y);");
    let mut values: Vec<u32> = (0..2_500_001).collect();
    folder.write("in.BIN", bytemuck::cast_slice(&values));
    folder.ok("run k.wgsl --threads 1 --bind y=in.BIN --save y=in.BIN");
    values[0] = 2_500_001;
    assert!(folder.values::<u32>("in.BIN") == values);
}

#[test]
fn damaged_files_get_an_error_that_names_the_cause() {
    let folder = Folder::with_kernel("array<f32>", "y[i] = 1.0;");
    let header = |descr: &str, shape: &str| {
        npy(&format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"), &[0; 8])
    };
    let whole = header("'<f4'", "(2,)");
    for length in [1, 7, 9, 30, whole.len() - 1] {
        folder.write("in.npy", &whole[..length]);
        folder.fails(COPY, &["in.npy", "truncated"]);
    }
    for (bytes, cause) in [
        (Vec::new(), "empty"),
        (b"1,2,3\n4,5,6\n".to_vec(), "does not start as"),
        (b"PK\x03\x04\x14\x00".to_vec(), ".npz"),
        (b"\x93NUMPY\x09\x00".to_vec(), "version 9.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "4294967295 bytes"),
        (npy("{'descr': '<f4'}", &[]), "no 'shape'"),
        (npy(&"[".repeat(60_000), &[]), "not a valid"),
        (header("'|O'", "(1,)"), "pickled"),
        (header("'<é4'", "(1,)"), "not a dtype"),
        (header("[('a', '>f4', (99999999999, 99999999999))]", "(1,)"), "the limit is"),
        (header("'<f4'", "('2',)"), "shape"),
        (header("'<f4'", "(1000000000000,)"), "truncated"),
        (header("'<f4'", "(4294967296, 4294967296)"), "too large"),
    ] {
        folder.write("in.npy", bytes);
        folder.fails(COPY, &["in.npy", cause]);
    }
    folder.write("odd.bin", [0; 7]);
    folder.fails("run k.wgsl --threads 1 --bind y=odd.bin", &["7 bytes", "f32"]);
    folder.fails("run k.wgsl --threads 1 --bind y=none.npy", &["none.npy"]);
    assert!(!folder.path("out.npy").exists());
}

#[test]
fn pictures_hold_grey_colour_or_packed_pixels() {
    let folder = Folder::new();
    for (ty, value, pixels) in [
        ("f32", "f32(i) - 0.5", &[0, 128, 255][..]),
        ("u8", "i + 7u", &[7, 8, 9]),
        ("vec3f", "vec3(0.2 * f32(i), 1, 0)", &[0, 255, 0, 51, 255, 0, 102, 255, 0]),
        ("u32", "0xff030200u + i", &[0, 2, 3, 255, 1, 2, 3, 255, 2, 2, 3, 255]),
    ] {
        folder.kernel("", &format!("array<{ty}>"), &format!("y[i] = {value};"));
        folder.ok("run k.wgsl --threads 3 --bind y=zeros:1x3 --save y=out.png");
        let file = std::io::Cursor::new(folder.read("out.png"));
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut read = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut read).unwrap();
        assert_eq!((frame.width, frame.height, &read[..]), (3, 1, pixels), "{ty}");
    }
    folder.fails("run k.wgsl --threads 3 --bind y=zeros:3 --save y=out.png", &["HxW", "[3]"]);
}

#[test]
fn a_failure_leaves_old_files_whole_and_nothing_else() {
    let folder = Folder::with_kernel("array<u32>", "y[i] = 9u;");
    folder.write("y.bin", [1; 8]);
    let run = "run k.wgsl --bind y=y.bin --save y=y.bin --device check";
    folder.fails(&format!("{run} --threads 3"), &["k.wgsl:4"]);
    folder.fails(&format!("{run} --threads 2 --save y=absent/y.bin"), &["absent"]);
    folder.fails(&format!("{run} --threads 2 --save z=z.bin"), &["`z`"]);
    assert_eq!(folder.read("y.bin"), [1; 8]);
    let names = fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name != "cache").count(), 2);
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_half_way_leaves_the_old_file() {
    let folder = Folder::with_kernel("array<u32>", "y[i] = 9u;");
    folder.write("y.bin", [1; 1 << 16]);
    let script = "ulimit -f 8; exec \"$0\" run k.wgsl --threads 1 --bind y=y.bin --save y=y.bin";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_isokern")]).current_dir(folder.path(""));
    let output = shell.env("ISOKERN_CACHE_DIR", folder.path("cache")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write y.bin"));
    assert!(folder.read("y.bin") == [1; 1 << 16]);
}

#[cfg(unix)]
#[test]
fn saving_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with_kernel("u32", "y = 9u;");
    folder.write("real.bin", []);
    fs::set_permissions(folder.path("real.bin"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.bin", folder.path("link.bin")).unwrap();
    folder.ok("run k.wgsl --threads 1 --bind y=zeros:1 --save y=link.bin --save y=new.bin");
    assert_eq!(folder.values::<u32>("real.bin"), [9]);
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("real.bin"), mode("new.bin")), (0o640, mode("k.wgsl")));
}
