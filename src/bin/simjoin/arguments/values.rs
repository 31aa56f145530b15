//! The values that flags take.

use encoding_rs::Encoding;

pub fn ratio(text: &str) -> Result<f64, String> {
    let number = |text: &str| {
        text.trim().parse::<f64>().map_err(|_| "expected a number, or a ratio such as 2/3")
    };
    Ok(match text.split_once('/') {
        Some((_, denominator)) if number(denominator)? == 0.0 => {
            return Err("a ratio cannot divide by 0".into());
        }
        Some((numerator, denominator)) => number(numerator)? / number(denominator)?,
        None => number(text)?,
    })
}

pub fn radius(text: &str) -> Result<f64, String> {
    let radius = Some(ratio(text)?).filter(|&radius| radius >= 0.0);
    radius.ok_or("the radius must be 0 or more; it cannot be negative or NaN".into())
}

pub fn count(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|&k| k > 0).ok_or("k must be a whole number, 1 or more".into())
}

pub fn edits(text: &str) -> Result<u32, String> {
    let edits =
        text.parse::<u128>().map_err(|_| "a number of edits is a whole number, 0 or more")?;
    Ok(edits.try_into().unwrap_or(u32::MAX))
}

pub fn share(text: &str) -> Result<f64, String> {
    match ratio(text)? {
        0.0 => {
            Err("every pair has a similarity of at least 0, so the threshold must lie above 0"
                .into())
        }
        share if share > 0.0 && share <= 1.0 => Ok(share),
        _ => Err("a least similarity lies above 0 and up to 1".into()),
    }
}

pub fn size(text: &str) -> Result<u64, String> {
    let (number, unit) =
        text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let unit = unit.to_lowercase();
    let bytes_in_unit = match ["k", "m", "g", "t"]
        .iter()
        .zip(1..)
        .find_map(|(prefix, power)| Some((unit.strip_prefix(prefix)?, power)))
    {
        Some(("ib" | "", power)) => Some(1024f64.powi(power)),
        Some(("b", power)) => Some(1000f64.powi(power)),
        _ => matches!(unit.as_str(), "" | "b").then_some(1.0),
    };
    let bytes =
        number.trim().parse::<f64>().ok().zip(bytes_in_unit).map(|(number, unit)| number * unit);
    bytes
        .filter(|&bytes| bytes >= 0.0)
        .map(|bytes| bytes as u64)
        .ok_or("expected a size such as 64MiB or 8GB".into())
}

pub fn least_count(text: &str) -> Result<usize, String> {
    count(text).map_err(|_| {
        "the least count includes the point itself, so it is a whole number, 1 or more".into()
    })
}

pub fn period(text: &str) -> Result<f64, String> {
    let period = Some(ratio(text)?).filter(|period| (0.0..f64::INFINITY).contains(period));
    period.ok_or("a period is a finite length, or 0 for an open axis".into())
}

pub fn encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or(
        "expected a label of the WHATWG Encoding Standard, such as windows-1252, latin1, utf-16le or shift_jis".into(),
    )
}
