//! Trains gradient-boosted trees on every exact device present, and prints for each its time, the
//! loss and the model's digest.
//!
//! `cargo run --release --example trees [ROWS [TREES]]`

mod boost;

use std::error::Error;
use std::num::NonZeroUsize;
use std::time::Instant;

use boost::MOST_ROWS;
use boost::data::Data;
use boost::train::Trainer;
use isokern::Device;

const LEAVES: usize = 31;

fn main() -> Result<(), Box<dyn Error>> {
    let mut numbers = std::env::args().skip(1).map(|text| text.parse::<NonZeroUsize>());
    let rows = numbers.next().transpose()?.map_or(1 << 20, usize::from);
    let trees = numbers.next().transpose()?.map_or(100, usize::from);
    if rows > MOST_ROWS {
        return Err(format!("{rows} rows are more than the limit of {MOST_ROWS}").into());
    }
    let (data, unseen) = (Data::synthetic(rows, 1), Data::synthetic(10_000, 2));
    println!("{rows} rows, {trees} trees of {LEAVES} leaves");

    let is_suited = |device: &&Device| device.capabilities().exact && device.name() != "check";
    for device in Device::list().present.iter().filter(is_suited) {
        let start = Instant::now();
        let mut trainer = Trainer::new(device, &data)?;
        // The array operations compile at their first use.
        trainer.train(1, LEAVES)?;
        let (setup, start) = (start.elapsed(), Instant::now());
        let model = trainer.train(trees, LEAVES)?;
        let (time, loss) = (start.elapsed(), trainer.loss()?);
        let examples = unseen.rows.iter().zip(&unseen.labels);
        let right = examples.filter(|(row, label)| u8::from(model.score(row) > 0.0) == **label);
        println!(
            "{:8} set up in {setup:.2?}, trained in {time:.2?}, loss {loss}, \
             {:.2}% right on new rows, digest {:016x}",
            device.name(),
            100.0 * right.count() as f64 / unseen.rows.len() as f64,
            model.digest(),
        );
    }
    Ok(())
}
