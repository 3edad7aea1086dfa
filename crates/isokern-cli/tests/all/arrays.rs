//! `map`, `reduce`, `scan` and `sort`.

use serde_json::json;

use crate::Folder;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write_npy("x.npy", "'<f4'", "(2, 3)", &[1e30f32, 0.1, -1e30, 4.0, -2.0, 4.0]);
    folder.write_npy("n.npy", "'>i2'", "(2, 3)", &[0i16, 10, 0, 2, 3, -1].map(i16::to_be));
    folder
}

#[test]
fn map_keeps_the_shape_and_gives_the_expressions_type() {
    let folder = folder();
    assert_eq!(folder.ok("map -x*f32(n) x=x.npy n=n.npy -o out.npy"), "");
    let (header, values) = folder.read_npy::<f32>("out.npy");
    assert!(header.contains("'<f4'") && header.contains("(2,3"), "{header}");
    assert_eq!(values, [0.0, -1.0, 0.0, -8.0, 6.0, 4.0]);
    assert_eq!(folder.json("map x>0 x=x.npy -o mask.npy")["type"], "bool");
    assert!(folder.read_npy::<u8>("mask.npy").0.contains("'|b1'"));
    folder.ok("map select(n,-n,m) n=n.npy m=mask.npy -o n.npy");
    assert_eq!(folder.read_npy::<i16>("n.npy").1, [0, -10, 0, -2, 3, 1]);
    assert_eq!(folder.ok("reduce sum mask.npy"), "4\n");
}

#[test]
fn reduce_prints_what_parses_back() {
    let folder = folder();
    let sum = (6.0 + f64::from(0.1f32)) as f32;
    assert_eq!(folder.ok("reduce sum x.npy").trim().parse(), Ok(f64::from(sum)));
    assert_eq!(folder.ok("reduce argmin x.npy"), "2\n");
    assert_eq!(folder.json("reduce min n.npy")["value"], json!(-1));
    assert_eq!(folder.json("reduce all n.npy")["value"], json!(false));
    folder.write_npy("big.npy", "'<f4'", "(2,)", &[f32::MAX; 2]);
    assert_eq!(folder.json("reduce sum big.npy")["value"], "inf");

    folder.ok("reduce argmax x.npy --axis 1 -o rows.npy");
    let (header, positions) = folder.read_npy::<i64>("rows.npy");
    assert!(header.contains("'<i8'") && header.contains("(2,)"), "{header}");
    assert_eq!(positions, [0, 0]);
    folder.ok("reduce sum n.npy --axis 0 -o columns.npy");
    assert_eq!(folder.read_npy::<i64>("columns.npy").1, [2, 13, -1]);
}

#[test]
fn scan_and_sort_take_an_array_as_one_row() {
    let folder = folder();
    assert_eq!(folder.json("scan n.npy -o out.npy")["shape"], json!([6]));
    assert_eq!(folder.read_npy::<i16>("out.npy").1, [0, 10, 10, 12, 15, 14]);
    folder.ok("scan n.npy --exclusive -o out.npy");
    assert_eq!(folder.read_npy::<i16>("out.npy").1, [0, 0, 10, 10, 12, 15]);

    folder.write_npy("odd.npy", "'<f4'", "(5,)", &[-f32::NAN, 0.0, 2.0, -0.0, f32::NEG_INFINITY]);
    folder.ok("sort odd.npy -o odd.npy");
    assert_eq!(format!("{:?}", folder.read_npy::<f32>("odd.npy").1), "[-inf, -0.0, 0.0, 2.0, NaN]");
    folder.write_npy("mask.npy", "'|b1'", "(3,)", &[1u8, 0, 1]);
    assert_eq!(folder.json("sort mask.npy -o out.npy")["type"], "bool");
    assert_eq!(folder.read_npy::<u8>("out.npy").1, [0, 1, 1]);
    folder.fails("scan mask.npy -o sums.npy", &["mask.npy", "bools"]);
    folder.write_npy("none.npy", "'<f4'", "(0,)", &[0f32; 0]);
    for command in ["scan", "sort"] {
        assert_eq!(folder.json(&format!("{command} none.npy -o out.npy"))["shape"], json!([0]));
    }
}

#[test]
fn mistakes_leave_no_output() {
    let folder = folder();
    folder.write_npy("flat.npy", "'<f4'", "(6,)", &[0f32; 6]);
    folder.write_npy("none.npy", "'<f4'", "(0,)", &[0f32; 0]);
    folder.write_npy("complex.npy", "'<c8'", "(1,)", &[0f32; 2]);
    folder.fails("map x+y x=x.npy y=flat.npy -o out.npy", &["[2, 3]", "[6]"]);
    folder.fails("map x+z x=x.npy -o out.npy", &["`z`"]);
    folder.fails("map x x=complex.npy -o out.npy", &["complex64"]);
    folder.fails("reduce sum x.npy --axis 2 -o out.npy", &["axis 2", "[2, 3]"]);
    folder.fails("reduce max none.npy", &["no elements"]);
    folder.fails("sort complex.npy -o out.npy", &["complex64"]);
    folder.exits(2, "scan x.npy");
    folder.exits(2, "reduce sum x.npy --axis 0");
    folder.exits(2, "map x x=x.npy x=n.npy -o out.npy");
    assert!(!folder.path("out.npy").exists());
}
