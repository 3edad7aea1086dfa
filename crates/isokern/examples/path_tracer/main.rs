//! Renders instanced meshes, hair, tinted shadows and spheres on every device present, prints each
//! picture's digest, and writes `path_tracer.png`. `ISOKERN_DEVICE` chooses one device.
//!
//! `cargo run --release --example path_tracer [SAMPLES [WIDTH]]`

mod stage;

use std::error::Error;
use std::time::Instant;

use isokern::ray::Helpers;
use isokern::{Device, Grid, Program, args};

fn render(device: &Device, samples: u32, [width, height]: [usize; 2]) -> isokern::Result<Vec<u8>> {
    let (scene, materials) = stage::build(device)?;
    let program = Program::new("render.wgsl", include_str!("render.wgsl"));
    let kernel =
        device.compile(&Helpers::new().filter("stops").shape(0, "sphere").link(program))?;
    let settings = args! {
        scene: &scene,
        settings.width: width,
        settings.height: height,
        settings.bounces: 6u32,
        settings.sun: [0.58f32, 0.72, -0.38],
        settings.eye: [0.3f32, 2.3, 8.4],
        settings.aim: [0.15f32, 0.85, 0.0],
    };
    // These hold for the whole picture, so they can be compiled in.
    kernel.specialise(settings)?;

    let mut sums = device.zeros::<[f32; 4]>(width * height)?;
    let mut pixels = device.zeros::<u32>(width * height)?;
    let start = Instant::now();
    for done in 0..samples {
        let rest = args! { materials: &materials, samples_done: done, sums: &mut sums, pixels: &mut pixels };
        kernel.launch(Grid::threads([width, height]), &[&settings[..], rest].concat())?;
        device.sync()?;
        eprint!("\r{}: {} of {samples} samples", device.name(), done + 1);
    }
    eprintln!(" in {:.2?}", start.elapsed());
    pixels.to_bytes()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut numbers = std::env::args().skip(1).map(|text| text.parse::<std::num::NonZeroU32>());
    let samples = numbers.next().transpose()?.map_or(16, u32::from);
    let width = numbers.next().transpose()?.map_or(640, u32::from);
    let height = width.div_ceil(2);

    let mut picture = Vec::new();
    let mut devices = Device::list().present;
    devices.retain(|device| device.name() != "check" && device.capabilities().exact);
    if std::env::var_os("ISOKERN_DEVICE").is_some() {
        devices = vec![Device::best()?];
    }
    for device in &devices {
        picture = render(device, samples, [width as usize, height as usize])?;
        println!("{:8} digest {:016x}", device.name(), xxhash_rust::xxh3::xxh3_64(&picture));
    }
    let mut png = png::Encoder::new(std::fs::File::create("path_tracer.png")?, width, height);
    png.set_color(png::ColorType::Rgba);
    png.write_header()?.write_image_data(&picture)?;
    println!("wrote path_tracer.png");
    Ok(())
}
