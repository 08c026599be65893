use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};

const BLOCK: u64 = 64 << 10;

/// Decodes a report from any supported encoding to UTF-8. Invalid bytes are replaced.
pub struct Utf8<R> {
    source: R,
    decoder: Option<Decoder>,
    text: Vec<u8>,
    consumed: usize,
    position: u64,
    has_ended: bool,
}

impl<R: Read> Utf8<R> {
    pub fn new(source: R) -> Self {
        Self { source, decoder: None, text: Vec::new(), consumed: 0, position: 0, has_ended: false }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// Returns the next decoded bytes without consuming them: at least `count`, unless the report ends first.
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.text.len() - self.consumed < count && !self.has_ended {
            let mut block = Vec::with_capacity(BLOCK as usize);
            self.has_ended = (self.source.by_ref().take(BLOCK).read_to_end(&mut block)? as u64) < BLOCK;
            // A byte-order mark overrules the guess.
            let decoder = self.decoder.get_or_insert_with(|| guess_encoding(&block).new_decoder());
            let mut decoded = String::with_capacity(block.len() * 3 + 16);
            let _ = decoder.decode_to_string(&block, &mut decoded, self.has_ended);
            self.text.drain(..std::mem::take(&mut self.consumed));
            self.text.extend_from_slice(decoded.as_bytes());
        }
        Ok(&self.text[self.consumed..])
    }
}

fn guess_encoding(start: &[u8]) -> &'static Encoding {
    match start {
        [1..=255, 0, 1..=255, 0, ..] => return UTF_16LE,
        [0, 1..=255, 0, 1..=255, ..] => return UTF_16BE,
        _ => {}
    }
    let declaration = String::from_utf8_lossy(&start[..start.len().min(100)]);
    let declaration = declaration.strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let label = declaration.and_then(|it| it.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    let declared = label.and_then(|label| Encoding::for_label(label.as_bytes())).filter(|it| it.is_ascii_compatible());
    let is_broken = || str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
    let has_utf8_letters = || start.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    match declared {
        _ if has_utf8_letters() && declared.is_none_or(Encoding::is_single_byte) => UTF_8,
        Some(declared) if declared != UTF_8 => declared,
        _ if is_broken() && !has_utf8_letters() => encoding_rs::WINDOWS_1252,
        _ => UTF_8,
    }
}

impl<R: Read> BufRead for Utf8<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1)
    }

    fn consume(&mut self, count: usize) {
        self.consumed += count;
        self.position += count as u64;
    }
}

impl<R: Read> Read for Utf8<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.peek(1)?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
