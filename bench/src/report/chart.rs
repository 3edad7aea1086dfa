//! A bar for each row that has a target, on a logarithmic axis from the peer's speed.

use super::row::{Row, digits};

const WIDTH: usize = 960;
const LINE: usize = 18;
/// Where the labels end, and where a ratio of 1 stands.
const LABELS: f64 = 520.0;
const PARITY: f64 = 680.0;
const DOUBLING: f64 = 44.0;

fn x(ratio: f64) -> f64 {
    (PARITY + DOUBLING * ratio.log2().clamp(-3.0, 5.0)).round()
}

fn text(x: f64, y: usize, attributes: &str, text: &str) -> String {
    format!(
        "<text x='{x}' y='{}' {attributes}>{}</text>\n",
        y + 11,
        text.replace('&', "&amp;").replace('<', "&lt;")
    )
}

fn bar(row: &Row, ratio: f64, target: f64, y: usize) -> String {
    let (left, right) = (x(ratio).min(PARITY), x(ratio).max(PARITY));
    let colour = if row.misses() { "#d9822b" } else { "#2b7bb9" };
    text(LABELS, y, "text-anchor='end'", &format!("{} / {}", row.work, row.peer))
        + &format!(
            "<rect x='{left}' y='{y}' width='{}' height='13' fill='{colour}'/>\n",
            (right - left).max(1.0)
        )
        + &format!("<path d='M{} {}v17' stroke='#111' stroke-width='2'/>\n", x(target), y - 2)
        + &text(right.max(x(target)) + 6.0, y, "", &format!("{}x", digits(ratio)))
}

pub fn draw(rows: &[Row]) -> String {
    let mut body = text(
        8.0,
        8,
        "",
        "Speed as a multiple of the peer's. A black mark is the target; orange misses it.",
    );
    let (mut y, mut machine) = (2 * LINE, "");
    for row in rows {
        let Some((ratio, target)) = row.ratio.zip(row.target) else { continue };
        if row.machine != machine {
            machine = &row.machine;
            body += &text(LABELS, y + 6, "text-anchor='end' font-weight='bold'", machine);
            y += LINE + 8;
        }
        body += &bar(row, ratio, target, y);
        y += LINE;
    }
    let axis: String = (-3..=5)
        .map(|power| 2f64.powi(power))
        .map(|ratio| {
            let colour = if ratio == 1.0 { "#777" } else { "#e4e4e4" };
            format!("<path d='M{} 26V{y}' stroke='{colour}'/>\n", x(ratio))
                + &text(x(ratio), 8, "text-anchor='middle'", &format!("{ratio}x"))
        })
        .collect();
    let height = y + LINE / 2;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='{WIDTH}' height='{height}' fill='#fff'/>\n{axis}{body}</svg>\n"
    )
}
