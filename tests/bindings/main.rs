//! Generated bindings, used as a program would.

#![forbid(unsafe_code)]

use std::mem::offset_of;

use isokern::ray::{Geometry, Instance, Scene};
use isokern::{Device, Grid, Math, Result, f16};
use isokern_macros::bindings;

#[bindings("kernels/layouts.wgsl", link("kernels/structs.wgsl"))]
mod layouts {}

#[bindings("kernels/names.wgsl")]
mod names {}

use layouts::{A, B, List, Mixed};

#[test]
fn structs_have_the_layout_that_the_specification_gives() {
    assert_eq!(
        (size_of::<A>(), align_of::<A>(), offset_of!(A, w), offset_of!(A, x)),
        (32, 8, 8, 16)
    );
    assert_eq!((size_of::<B>(), align_of::<B>()), (208, 16));
    assert_eq!([offset_of!(B, b), offset_of!(B, c), offset_of!(B, d)], [16, 28, 32]);
    assert_eq!(
        [offset_of!(B, e), offset_of!(B, f), offset_of!(B, g), offset_of!(B, h)],
        [48, 80, 96, 192]
    );
    let a = A::new(1.0, 2.0, [3.0, 4.0], 5.0);
    assert_eq!(format!("{a:?}"), "A { u: 1.0, v: 2.0, w: [3.0, 4.0], x: 5.0 }");
    assert_ne!(a, A { x: 6.0, ..a });
}

#[test]
fn a_kernel_finds_each_field_where_rust_put_it() -> Result<()> {
    let device = Device::best()?;
    let mut given = B { b: [1.0, 2.0, 3.0], f: [4.0, 5.0, 6.0], h: 7, ..B::default() };
    given.g[2].x = 0.5;
    let mut mixed = device.upload(&[Mixed { wide: 1, hits: 10, ..Mixed::default() }])?;
    let args = layouts::mix_up::Args { given, mixed: &mut mixed };
    layouts::mix_up::Kernel::new(&device)?.launch(Grid::groups(1), args)?;
    let turn = [[0.0; 4], [0.0; 4], [4.0, 5.0, 6.0, 0.0]];
    let corners = [[0.0; 4], [1.0, 2.0, 3.0, 0.0]];
    assert_eq!(mixed.get(0)?, Mixed::new(f16::from_f32(0.5), turn, 7 << 40 | 1, corners, 13));
    Ok(())
}

#[test]
fn structs_may_end_in_an_array() -> Result<()> {
    let device = Device::best()?;
    let mut list = List::new(&device, [0.0, 10.0, 20.0], 1, 2.0, &[[-1.0; 2]; 3])?;
    let wrapped = device.upload(&[A::default(), A { w: [1.0, 2.0], ..A::default() }])?;
    let args = layouts::append::Args { list: &mut list, wrapped: &wrapped };
    layouts::append::Kernel::new(&device)?.launch(Grid::groups(1), args)?;
    assert_eq!((list.count()?.get(0)?, list.origin()?.get(0)?), (2, [0.0, 10.0, 20.0]));
    assert_eq!(list.items()?.to_vec()?, [[-1.0; 2], [12.0, 24.0], [-1.0; 2]]);
    Ok(())
}

#[test]
fn keywords_narrow_types_and_indirect_grids_work() -> Result<()> {
    let device = Device::best()?;
    let (mut points, bytes) = (device.zeros(3)?, device.upload(&[1, 200, 3])?);
    let args = layouts::place::Args { points: &mut points, r#in: &bytes, r#box: [1.0, 2.0, 3.0] };
    layouts::place::Kernel::new(&device)?.launch_indirect(&device.upload(&[2, 1, 1])?, args)?;
    assert_eq!(points.to_vec()?, [[1.0, 2.0, 3.0, 0.0], [200.0, 400.0, 600.0, 0.0], [0.0; 4]]);
    Ok(())
}

#[test]
fn constants_are_mirrored_and_overrides_typed() -> Result<()> {
    assert_eq!((names::other, names::device, names::YES, names::NOTHING), (7, -2, true, 0));
    assert_eq!((names::HALF, names::THIRD), (f16::from_f32(1.5), 1.0 / 3.0));

    let device = Device::best()?;
    let overrides = names::main::Overrides { LANES: 12, negate: Some(true), gain: None };
    let kernel = names::main::Kernel::with_overrides(&device, overrides)?;
    let (args, mut grid) = (names::Option::new(names::Args::new(0, 5)), device.zeros(4)?);
    kernel.launch(Grid::groups(1), names::main::Args { args, grid: &mut grid })?;
    assert_eq!(grid.to_vec()?, [-10.0, -10.0, -10.0, 0.0]);
    Ok(())
}

#[test]
fn a_scene_is_an_argument() -> Result<()> {
    let device = Device::best()?;
    let corners = [[0.0, 0.0, 1.0], [1.0, 0.0, 1.0], [0.0, 1.0, 1.0]];
    let shape = Geometry::triangles(&corners, &[[0, 1, 2]]).into();
    let (scene, mut grid) = (Scene::new(&device, &[shape], &[Instance::new(0)])?, device.zeros(4)?);
    let overrides = names::trace::Overrides { LANES: 4, negate: None, gain: None };
    let kernel = names::trace::Kernel::with_overrides(&device, overrides)?;
    kernel.launch(Grid::groups(1), names::trace::Args { grid: &mut grid, scene: &scene })?;
    assert_eq!(grid.get(0)?, 2.0);
    Ok(())
}

#[test]
fn one_file_gives_several_types_and_modes() -> Result<()> {
    #[bindings("kernels/scale.wgsl", define(T = "i64", SHIFT = -3i, ON = true), math = Fast)]
    mod long {}

    let device = Device::best()?;
    let mut values = device.upload(&[1 << 40, -2])?;
    let args = long::scale::Args { values: &mut values, factor: -3 };
    long::scale::Kernel::new(&device)?.launch(Grid::threads(2), args)?;
    assert_eq!(values.to_vec()?, [-3i64 << 40, 6]);
    assert_eq!(
        (long::SHIFT, long::ON, long::scale::Kernel::program().math),
        (-3, true, Math::Fast)
    );
    Ok(())
}

#[bindings("kernels/layouts.wgsl", link("kernels/structs.wgsl"))]
mod again {
    use super::layouts::{A, List};
}

#[test]
fn modules_share_the_structs_that_they_import() -> Result<()> {
    let device = Device::best()?;
    let mut list = List::new(&device, [0.0; 3], 0, 1.0, &[[0.0; 2]])?;
    let wrapped = device.upload(&[A::new(0.0, 0.0, [1.0, 2.0], 0.0); 2])?;
    let args = again::append::Args { list: &mut list, wrapped: &wrapped };
    again::append::Kernel::new(&device)?.launch(Grid::groups(1), args)?;
    assert_eq!(list.items()?.to_vec()?, [[1.0, 2.0]]);
    Ok(())
}

#[test]
fn every_source_is_an_input_of_the_build() {
    let inputs = std::env::current_exe().unwrap().with_extension("d");
    let inputs = std::fs::read_to_string(inputs).unwrap();
    assert!(inputs.contains("layouts.wgsl") && inputs.contains("structs.wgsl"), "{inputs}");
    assert_eq!(inputs.contains("lights.wesl"), cfg!(feature = "wesl"), "{inputs}");
}

#[cfg(feature = "wesl")]
#[test]
fn wesl_imports_keep_their_names_and_follow_flags() -> Result<()> {
    #[bindings("kernels/shade.wesl", define(AMBIENT = 1), flags(FOG))]
    mod foggy {}

    let device = Device::best()?;
    let mut pixels = device.zeros(1)?;
    let args = foggy::shade::Args { light: foggy::Light { power: 40 }, pixels: &mut pixels };
    foggy::shade::Kernel::new(&device)?.launch(Grid::groups(1), args)?;
    assert_eq!(pixels.get(0)?, 21u8);
    Ok(())
}
