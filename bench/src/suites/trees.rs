//! The example of gradient-boosted trees, beside libraries that train the same kind of model.

#[path = "../../../crates/isokern/examples/trees/boost/mod.rs"]
mod boost;

use std::sync::OnceLock;

use anyhow::{Result, ensure};
use boost::data::Data;
use boost::train::Trainer;

use super::Suite;
use crate::bench::Bench;
use crate::peer::{Source, source};
use crate::report::Row;
use crate::timing;

pub const SUITE: Suite = Suite { name: "trees", title: "Gradient-boosted trees", cuda: &[], run };

const PEERS: Source = source!("trees.py");
const TREES: usize = 50;
const LEAVES: usize = 31;

const METHOD: &str = "The `trees` example on 2^20 rows of 32 features in 64 bins, with 31 leaves a \
    tree. The times leave out binning and compiling. Every device's model is checked to have the \
    same bytes. The peers run on the CPU, with the same data and settings.";

fn run(bench: &mut Bench) -> Result<()> {
    static FIRST_DIGEST: OnceLock<u64> = OnceLock::new();
    bench.case("train", |bench| {
        let data = Data::synthetic(1 << 20, 1);
        let mut trainer = Trainer::new(&bench.device, &data)?;
        trainer.train(2, LEAVES)?;
        let (model, ours) = timing::once(|| trainer.train(TREES, LEAVES));
        let (model, loss) = (model?, f64::from(trainer.loss()?));
        ensure!(
            model.digest() == *FIRST_DIGEST.get_or_init(|| model.digest()),
            "the models differ"
        );
        let on_host = |(row, &label): (_, &u8)| {
            let score = f64::from(model.score(row));
            score.exp().ln_1p() - score * f64::from(label)
        };
        let sample = data.rows.iter().zip(&data.labels).step_by(64);
        let sampled = sample.clone().map(on_host).sum::<f64>() / sample.count() as f64;
        ensure!((sampled - loss).abs() < 0.01, "the loss is {loss}, but {sampled} on the host");

        let (work, quality) = (format!("Train {TREES} trees"), "Logistic loss after training");
        if !bench.on_cpu() {
            bench.record(Row::time(work, ours, "", None).method(METHOD));
            bench.record(Row::alone(quality, loss, "nats").method(METHOD));
            return Ok(());
        }
        std::fs::write(bench.peers.path("rows"), bytemuck::cast_slice(&data.rows))?;
        std::fs::write(bench.peers.path("labels"), &data.labels)?;
        let settings = [TREES, LEAVES, boost::BINS].map(|number| number.to_string());
        for (peer, package) in [("LightGBM", "lightgbm"), ("scikit-learn", "sklearn")] {
            let arguments = [package, &settings[0], &settings[1], &settings[2]];
            let theirs = bench.peers.python(&PEERS, package, &arguments)?;
            bench.record(Row::time(&work, ours, peer, theirs.get("seconds")?).method(METHOD));
            bench
                .record(Row::cost(quality, loss, peer, theirs.get("loss")?, "nats").method(METHOD));
        }
        Ok(())
    });
    Ok(())
}
