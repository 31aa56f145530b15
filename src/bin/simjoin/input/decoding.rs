//! Turns bytes into text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::Problem;
use super::lines::line_at;

/// A byte-order mark decides the encoding; else `asked` does; else it is UTF-8.
pub fn decode(
    mut bytes: Vec<u8>,
    asked: Option<&'static Encoding>,
    warnings: &mut Vec<String>,
) -> Result<String, Problem> {
    let (text, encoding, is_malformed) = asked.unwrap_or(UTF_8).decode(&bytes);
    if is_malformed {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        return Err(format!(
            "line {} is not {}; name the file's encoding with --encoding, such as --encoding windows-1252",
            line_at(text.as_bytes(), at),
            encoding.name()
        )
        .into());
    }
    if let Some(at) = text.find('\0') {
        return Err(format!(
            "line {} has a zero byte: the file is binary, or UTF-16 with no byte-order mark, which needs --encoding utf-16le or utf-16be",
            line_at(text.as_bytes(), at)
        )
        .into());
    }
    // One flag serves both sides, and a legacy encoding would garble a side in UTF-8 without an error.
    if encoding != UTF_8 && !bytes.is_ascii() && str::from_utf8(&bytes).is_ok() {
        warnings.push(format!(
            "it is read as {}, as --encoding says, but it is valid UTF-8; if it is meant so, leave the flag out, or give the file a byte-order mark",
            encoding.name()
        ));
    }
    match text {
        Cow::Owned(text) => Ok(text),
        // The text is the bytes after any byte-order mark, so a large file need not be copied.
        Cow::Borrowed(text) => {
            let mark_len = bytes.len() - text.len();
            bytes.drain(..mark_len);
            Ok(String::from_utf8(bytes)?)
        }
    }
}
