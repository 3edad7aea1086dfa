fn main() -> isokern::Result<()> {
    let x = isokern::Device::best()?.upload(&[1.0f32, 2.0, 3.0])?;
    println!("{}", x.expr().exp().sum()?);
    Ok(())
}
