use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, WINDOWS_1252};
use regex::Regex;

/// The text without a terminal's colour codes.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("a valid pattern"));
    COLOUR.replace_all(text, "")
}

/// A file's text without its byte-order mark: UTF-8, marked UTF-16, or else Windows-1252, which reads any byte.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    if let Some((encoding, mark)) = Encoding::for_bom(bytes) {
        return encoding.decode_without_bom_handling(&bytes[mark..]).0;
    }
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn marked_encodings_read_alike(text in "[a-zé書\r\n]{0,40}") {
            let utf8 = format!("\u{feff}{text}");
            let utf16: Vec<u8> = utf8.encode_utf16().flat_map(u16::to_le_bytes).collect();
            prop_assert_eq!(decode_text(utf8.as_bytes()), &*text);
            prop_assert_eq!(decode_text(&utf16), &*text);
        }
    }
}
