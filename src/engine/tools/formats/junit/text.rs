//! Reads the text between the tags of a JUnit report, which can be of any length, and the values of attributes.

use std::io::{self, BufRead, Read};

use memchr::{memchr, memmem};

use crate::engine::tools::formats::utf8::Utf8;

const CDATA: &[u8] = b"<![CDATA[";
const KEPT_AT_EACH_END: usize = 16 << 10;

/// Consumes the text up to the next tag, and appends it to `kept`. The middle of a long text is left out.
///
/// The XML parser would buffer the whole text, and would reject the stray `&` found in real reports.
pub fn read_text(source: &mut Utf8<impl Read>, mut kept: Option<&mut String>) -> io::Result<()> {
    loop {
        let is_cdata = source.peek(CDATA.len())?.starts_with(CDATA);
        source.consume(if is_cdata { CDATA.len() } else { 0 });
        let mut segment = Vec::new();
        loop {
            let next = source.peek(3)?;
            let end = if is_cdata { memmem::find(next, b"]]>") } else { memchr(b'<', next) };
            let is_last = end.is_some() || next.len() < 3;
            let length = end.unwrap_or(if is_last { next.len() } else { next.len() - 2 });
            if kept.is_some() {
                segment.extend(&next[..length]);
                if segment.len() > 2 * KEPT_AT_EACH_END {
                    segment.drain(KEPT_AT_EACH_END..segment.len() - KEPT_AT_EACH_END);
                }
            }
            source.consume(length + if is_cdata && end.is_some() { 3 } else { 0 });
            if is_last {
                break;
            }
        }
        if let Some(kept) = kept.as_mut().filter(|kept| kept.len() < 4 * KEPT_AT_EACH_END) {
            let segment = String::from_utf8_lossy(&segment);
            kept.push_str(&if is_cdata { segment.into_owned() } else { unescape(&segment) });
        }
        if !is_cdata && !source.peek(CDATA.len())?.starts_with(CDATA) {
            return Ok(());
        }
    }
}

/// Resolves character references and XML's five entities. Any other entity stays as it is written.
pub fn unescape(text: &str) -> String {
    let mut parts = text.split('&');
    let mut plain = parts.next().unwrap_or("").to_owned();
    for part in parts {
        let (character, rest) = part
            .split_once(';')
            .and_then(|(name, rest)| Some((referenced_character(name)?, rest)))
            .unwrap_or(('&', part));
        plain.push(character);
        plain.push_str(rest);
    }
    plain
}

fn referenced_character(name: &str) -> Option<char> {
    match name {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => {
            let number = name.strip_prefix('#')?;
            let code = number.strip_prefix('x').map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16));
            char::from_u32(code.ok()?)
        }
    }
}

/// Parses a duration in any locale's format: the last `.` or `,` is the decimal separator.
pub fn seconds(text: &str) -> Option<f64> {
    let text = text.trim().trim_end_matches('s');
    let (whole, fraction) = text.rsplit_once(['.', ',']).unwrap_or((text, ""));
    let whole = whole.replace(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}'], "");
    let number: f64 = if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") }.parse().ok()?;
    (number.is_finite() && number >= 0.0).then_some(number)
}
