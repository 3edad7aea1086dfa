//! The example of gradient-boosted trees, against a search by brute force in `f64`.

#[path = "../../examples/trees/boost/mod.rs"]
mod boost;

use boost::data::Data;
use boost::model::{Model, Split};
use boost::train::{Trainer, edges};
use boost::{L2, LEARNING_RATE, LEAST_HESSIAN};

use crate::common::{devices, on};

/// Follows the model's splits, and checks that each was the best there was. Returns the loss.
fn audit(model: &Model, data: &Data) -> f64 {
    let (all, edges) = (Vec::from_iter(0..data.rows.len()), edges(data));
    let mut scores = vec![0.0f64; all.len()];
    for tree in &model.0 {
        let chances: Vec<_> = scores.iter().map(|score| 1.0 / (1.0 + (-score).exp())).collect();
        let sums = |rows: &[usize]| {
            let add = |[gradient, hessian]: [f64; 2], &row: &usize| {
                let (chance, label) = (chances[row], f64::from(data.labels[row]));
                [gradient + chance - label, hessian + chance * (1.0 - chance)]
            };
            rows.iter().fold([0.0; 2], add)
        };
        let part = |rows: &[usize], feature: usize, threshold: f32| -> (Vec<usize>, Vec<usize>) {
            rows.iter().partition(|&&row| data.rows[row][feature] <= threshold)
        };
        let gain = |rows: &[usize], feature, threshold| {
            let (below, above) = part(rows, feature, threshold);
            let parts = [sums(&below), sums(&above), sums(rows)];
            let [below, above, whole] = parts.map(|[g, h]| g * g / (h + f64::from(L2)));
            let is_allowed = parts.iter().all(|[_, hessian]| *hessian >= f64::from(LEAST_HESSIAN));
            if is_allowed { below + above - whole } else { 0.0 }
        };
        let best = |rows: &Vec<usize>| {
            let cuts = edges.iter().enumerate().flat_map(|(f, edges)| edges.map(|edge| (f, edge)));
            cuts.map(|(feature, edge)| gain(rows, feature, edge)).fold(0.0, f64::max)
        };
        let mut leaves = vec![all.clone()];
        for &Split { leaf, feature, threshold } in &tree.splits {
            let highest = leaves.iter().map(best).fold(0.0, f64::max);
            // The device's gains come from rounded gradients.
            assert!(gain(&leaves[leaf], feature, threshold) > 0.98 * highest);
            let (below, above) = part(&leaves[leaf], feature, threshold);
            leaves[leaf] = below;
            leaves.push(above);
        }
        assert_eq!(tree.values.len(), leaves.len());
        for (rows, &value) in leaves.iter().zip(&tree.values) {
            let [gradient, hessian] = sums(rows);
            let expected = -f64::from(LEARNING_RATE) * gradient / (hessian + f64::from(L2));
            assert!((f64::from(value) - expected).abs() < 1e-6, "{value} is not {expected}");
            rows.iter().for_each(|&row| scores[row] += expected);
        }
    }
    for (row, score) in data.rows.iter().zip(&scores) {
        assert!((f64::from(model.score(row)) - score).abs() < 1e-6);
    }
    let loss = |(score, &label): (&f64, &u8)| score.exp().ln_1p() - score * f64::from(label);
    scores.iter().zip(&data.labels).map(loss).sum::<f64>() / scores.len() as f64
}

#[test]
fn every_device_grows_the_same_trees_from_the_best_splits() {
    let (data, first) = (Data::synthetic(1100, 1), std::cell::OnceCell::new());
    on(devices().into_iter().filter(|device| device.capabilities().exact), |device| {
        let mut trainer = Trainer::new(device, &data)?;
        let (model, loss) = (trainer.train(2, 5)?, trainer.loss()?);
        assert!(model.0.iter().all(|tree| tree.splits.len() == 4));
        let expected = first.get_or_init(|| {
            assert!((audit(&model, &data) - f64::from(loss)).abs() < 1e-6);
            (model.digest(), loss)
        });
        assert_eq!((model.digest(), loss), *expected);
        Ok(())
    });
}

#[test]
fn growth_stops_when_no_split_is_allowed() {
    let data = Data::synthetic(7, 1);
    on(devices(), |device| {
        let model = Trainer::new(device, &data)?.train(1, 31)?;
        assert!(model.0[0].splits.is_empty());
        audit(&model, &data);
        Ok(())
    });
}

#[test]
fn a_leaf_with_only_losing_splits_keeps_its_rows() {
    let mut data = Data::synthetic(1100, 1);
    let middle = edges(&data)[5][31];
    data.labels = data.rows.iter().map(|row| u8::from(row[5] > middle && row[9] > -0.5)).collect();
    on(devices(), |device| {
        let model = Trainer::new(device, &data)?.train(1, 3)?;
        assert_eq!(Vec::from_iter(model.0[0].splits.iter().map(|split| split.feature)), [5, 9]);
        audit(&model, &data);
        Ok(())
    });
}
