//! The recorded rows, and the page that is written from them.

mod chart;
mod row;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
pub use row::Row;

use crate::suites::SUITES;

const INTRODUCTION: &str = "# Performance

Each figure was measured beside its peer, on one machine in one run, on random data and with the result checked.
Unless a row says otherwise, isokern has its defaults: exact maths and bounds checks. A ratio above 1 means that
isokern is the faster. Unless a method says otherwise, a time is the wall time of calls made back to back and one wait,
divided by their number, from the fastest of three or more batches after a warm-up.

[bench/](../bench/README.md) writes this page. To measure your own machine:

```sh
cargo run --release --manifest-path bench/Cargo.toml
```

![The ratio to its peer of each row that has a target](performance.svg)
";

pub fn read(file: &Path) -> Result<Vec<Row>> {
    let text = fs::read(file).with_context(|| format!("reading {}", file.display()))?;
    serde_json::from_slice(&text).with_context(|| format!("reading {}", file.display()))
}

/// Writes a row to a line, so that a change of results reads well.
pub fn write(file: &Path, rows: &[Row]) -> Result<()> {
    let lines: Vec<_> = rows.iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
    fs::write(file, format!("[\n{}\n]\n", lines.join(",\n")))
        .with_context(|| format!("writing {}", file.display()))
}

/// Replaces the recorded rows of the same work, machine and peer, and rewrites the page and its chart.
pub fn record(new: Vec<Row>) -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let file = folder.join("results/rows.json");
    let mut rows = read(&file)?;
    for row in new {
        let key = |row: &Row| [&row.machine, &row.suite, &row.work, &row.peer].map(String::clone);
        match rows.iter_mut().find(|old| key(old) == key(&row)) {
            Some(old) if row.theirs.is_none() && old.theirs.is_some() => {
                println!("kept `{}`, which has a peer", old.work)
            }
            Some(old) => *old = row,
            None => rows.push(row),
        }
    }
    let place = |row: &Row| SUITES.iter().position(|suite| suite.name == row.suite);
    rows.sort_by_key(|row| (row.machine.ends_with("threads"), row.machine.clone(), place(row)));
    write(&file, &rows)?;
    fs::write(folder.join("../docs/performance.svg"), chart::draw(&rows))?;
    Ok(fs::write(folder.join("../docs/performance.md"), page(&rows))?)
}

fn page(rows: &[Row]) -> String {
    let mut page = String::from(INTRODUCTION);
    for machine in rows.chunk_by(|a, b| a.machine == b.machine) {
        page += &format!("\n## {}\n", machine[0].machine);
        for rows in machine.chunk_by(|a, b| a.suite == b.suite) {
            let name = &rows[0].suite[..];
            let title =
                SUITES.iter().find(|suite| suite.name == name).map_or(name, |suite| suite.title);
            page += &format!("\n### {title}\n\n{}", table(rows));
        }
    }
    page
}

fn table(rows: &[Row]) -> String {
    let mut table =
        String::from("| Work | isokern | Peer | Its figure | Ratio | Target | Method |\n");
    table += "|---|--:|---|--:|--:|---|---|\n";
    let mut methods: Vec<&str> = Vec::new();
    for row in rows {
        if !row.method.is_empty() && !methods.contains(&&row.method[..]) {
            methods.push(&row.method);
        }
        let number = methods
            .iter()
            .position(|&m| m == row.method)
            .map_or(String::new(), |i| (i + 1).to_string());
        table += &format!(
            "| {} | {number} |\n",
            row.cells().map(|cell| cell.replace('|', "\\|")).join(" | ")
        );
    }
    let notes: String =
        (1..).zip(methods).map(|(number, method)| format!("\n{number}. {method}")).collect();
    if notes.is_empty() { table } else { table + &notes + "\n" }
}
