//! Shows what a kernel's `debugPrintf` calls logged.

use std::fmt::Write;

use isokern_compiler::Print;

use crate::{DynBuffer, Result, Scalar, f16, lock};

/// Waits for the launch, and shows its log.
#[cold]
pub(super) fn show(prints: &[Print], log: &DynBuffer) -> Result<()> {
    let log = log.typed::<u32>()?;
    let appended = log.get(0)? as usize;
    let words = log.view(1..log.len().min(appended + 1))?.to_vec()?;
    let mut text = lines(prints, &words);
    if appended > words.len() {
        let bytes = log.size_bytes();
        let _ = writeln!(text, "(more was printed than the {bytes} bytes that one launch keeps)");
    }
    match &log.device().0.prints {
        Some(kept) => lock(kept).extend(text.lines().map(String::from)),
        None => eprint!("{text}"),
    }
    Ok(())
}

fn lines(prints: &[Print], mut words: &[u32]) -> String {
    let mut text = String::new();
    while let Some((&index, rest)) = words.split_first()
        && let Some(print) = prints.get(index as usize)
        && let Some((record, rest)) = rest.split_at_checked(2 * print.arguments.len())
    {
        let bits = record.chunks(2).map(|halves| u64::from(halves[0]) | u64::from(halves[1]) << 32);
        format(&mut text, &print.format, print.arguments.iter().copied().zip(bits));
        if !text.ends_with('\n') {
            text.push('\n');
        }
        words = rest;
    }
    text
}

/// C's conversions, and `%v3f` for a vector. An argument's own type says how to read its bits.
fn format(text: &mut String, format: &str, mut arguments: impl Iterator<Item = (Scalar, u64)>) {
    let mut rest = format;
    while let Some((before, after)) = rest.split_once('%')
        && let Some(end) = after.find(|c: char| !"0123456789+-.# vlh".contains(c))
        && let Some(conversion) = after[end..].chars().next()
    {
        text.push_str(before);
        rest = &after[end + conversion.len_utf8()..];
        if conversion == '%' {
            text.push('%');
            continue;
        }
        let options = after[..end].replace(['l', 'h'], "");
        let (options, count) = options.split_once('v').unwrap_or((&options, "1"));
        let (width, precision) = options.split_once('.').unwrap_or((options, "6"));
        let number = |digits: &str| usize::from(digits.parse::<u8>().unwrap_or(0));
        let digits = width.trim_start_matches(['0', '+', '-', '#', ' ']);
        let (flags, width) = (&width[..width.len() - digits.len()], number(digits));
        for (index, (scalar, bits)) in arguments.by_ref().take(number(count)).enumerate() {
            let value = convert(scalar, bits, conversion, number(precision));
            text.push_str(if index > 0 { ", " } else { "" });
            let _ = match value.strip_prefix('-') {
                _ if flags.contains('-') => write!(text, "{value:<width$}"),
                _ if !flags.contains('0') => write!(text, "{value:>width$}"),
                Some(size) => write!(text, "-{size:0>0$}", width.saturating_sub(1)),
                None => write!(text, "{value:0>width$}"),
            };
        }
    }
    text.push_str(rest);
}

fn convert(scalar: Scalar, bits: u64, conversion: char, precision: usize) -> String {
    let unused = 64 - 8 * scalar.size();
    let bits = bits << unused >> unused;
    let float = match scalar {
        Scalar::F16 => Some(f16::from_bits(bits as u16).to_f64()),
        Scalar::F32 => Some(f32::from_bits(bits as u32).into()),
        Scalar::F64 => Some(f64::from_bits(bits)),
        _ => None,
    };
    match (conversion, float) {
        ('x' | 'p', _) => format!("{bits:x}"),
        ('X', _) => format!("{bits:X}"),
        ('o', _) => format!("{bits:o}"),
        ('f' | 'F', Some(value)) => format!("{value:.precision$}"),
        ('e' | 'E', Some(value)) => format!("{value:.precision$e}"),
        (_, Some(value)) if scalar == Scalar::F64 => format!("{value:?}"),
        (_, Some(value)) => format!("{:?}", value as f32),
        _ if scalar.is_signed() => ((bits << unused) as i64 >> unused).to_string(),
        _ => bits.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scalar::{F32, I32, U32, U64};

    #[test]
    fn records_format_as_in_c() {
        let print = |format: &str, arguments: &[Scalar]| Print {
            format: format.into(),
            arguments: arguments.into(),
        };
        let prints = [
            print("%d %04d|%-3u|%lx 100%% é%", &[I32, I32, U32, U64]),
            print("(%.1v2f) %8.3f\n", &[F32, F32, F32]),
        ];
        let [a, b, c] = [1.5f32, -2.0, 0.0625].map(f32::to_bits);
        let minus = |n: u32| n.wrapping_neg();
        let words = [1, a, 0, b, 0, c, 0, 0, minus(7), 0, minus(5), 0, 9, 0, 0xff, 1, 1, a];
        let expected = "(1.5, -2.0)    0.062\n-7 -005|9  |1000000ff 100% é%\n";
        assert_eq!(lines(&prints, &words), expected);
    }
}
