//! `--bind NAME=FILE.obj`.

use crate::Folder;

/// Looks down on four points of the plane z = 0, and stores 1 more than the triangle that each is in.
fn folder() -> Folder {
    let folder = Folder::new();
    let body = "var query: ray_query;
        let origin = vec3f(array(vec2f(1.5, 0.25), vec2f(0.25, 1.5), vec2f(1.2, 1.4), vec2f(5.1, 0.1))[i], 1.0);
        rayQueryInitialize(&query, scene, RayDesc(0u, 0xffu, 0.0, 9.0, origin, vec3f(0.0, 0.0, -1.0)));
        rayQueryProceed(&query);
        let hit = rayQueryGetCommittedIntersection(&query);
        y[i] = select(0u, hit.primitive_index + 1u, hit.front_face);";
    folder.kernel(
        "enable wgpu_ray_query; @group(0) @binding(1) var scene: acceleration_structure;",
        "array<u32>",
        body,
    );
    folder
}

const RUN: &str = "run k.wgsl --threads 4 --bind y=zeros:4 --save y=y.bin --bind scene=";

fn triangles(folder: &Folder, obj: impl AsRef<[u8]>) -> Vec<u32> {
    folder.write("MESH.OBJ", obj);
    folder.ok(&format!("{RUN}MESH.OBJ"));
    folder.values("y.bin")
}

#[test]
fn obj_files_read_as_programs_write_them() {
    let folder = folder();
    let plain =
        "v 0 0 0\nv 2 0 0\nv 2 2 0\nv 0 2 0\nf 1 2 3 4\nv 5 0 0\nv 6 0 0\nv 5 1 0\nf 5 6 7\n";
    let dressed = "\u{feff}v 0 0 0 1 0 0\r\nmtllib absent.mtl\r\no Square\r\nv\t2 0 0 1 0 0 # red\r\nv 2 2 0 1 0 0\r\n\
        v 0 2 0 1 0 0\r\nvt 0.5\r\nvn 0 0 1\r\nusemtl\r\ns off\r\nl 1 3\r\nf 1/1/1 2/1/1 \\\r\n 3/1/1 4/1/1\r\ng rest\r\n\
        v 5 0 0 0 0 0\r\nv 6e0 0 0 0 0 0\r\nv 5 1 0 0 0 0\r\nf -3//1 -2//1 -1//1";
    assert_eq!(triangles(&folder, plain), [1, 2, 2, 3]);
    assert_eq!(triangles(&folder, dressed), [1, 2, 2, 3]);
    assert_eq!(triangles(&folder, [b"# caf\xe9\n", plain.as_bytes()].concat()), [1, 2, 2, 3]);

    let ell = "v 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nv 2 0 0\nf 1 2 3 4 5 6\n";
    assert_eq!(
        Vec::from_iter(triangles(&folder, ell).iter().map(|&t| t != 0)),
        [true, true, false, false]
    );
}

#[test]
fn bad_obj_files_are_refused() {
    let folder = folder();
    let cases = [
        ("v 0 0 0\nf 1 2 3\n", "out of bounds"),
        ("v 0 0 0\nv 1 0 0\nv nan 0 0\nf 1 2 3\n", "finite"),
        ("", "no faces"),
        ("solid not an OBJ file\n", "no faces"),
        ("v 0 zero 0\n", "position"),
        ("v\0 \0", "UTF-8"),
    ];
    for (text, cause) in cases {
        folder.write("bad.obj", text);
        folder.fails(&format!("{RUN}bad.obj"), &["bad.obj", cause]);
    }
    folder.fails(&format!("{RUN}zeros:4"), &["`scene`", ".obj"]);
    folder.fails(&format!("{RUN}mesh.npy"), &["`scene`", ".obj"]);
}
