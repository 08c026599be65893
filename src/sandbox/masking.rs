use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use memchr::memmem;

/// Shorter values would blank out ordinary words.
const SHORTEST: usize = 6;

/// Values that must not be shown.
#[derive(Clone)]
pub struct Secrets(Arc<[Vec<u8>]>);

impl Secrets {
    /// Each line of a secret is masked separately, since tools may indent or escape multi-line text such as a private
    /// key.
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let lines = values.flat_map(str::lines).map(str::trim).filter(|line| line.len() >= SHORTEST);
        Self(lines.map(|line| line.as_bytes().to_vec()).collect())
    }

    pub fn mask<R: Read>(&self, source: R) -> Masked<R> {
        Masked { source, secrets: self.clone(), held: Vec::new(), covered: 0, ready: VecDeque::new() }
    }
}

/// A reader that replaces each byte of a secret with `*`, even if the secret is split across reads.
pub struct Masked<R> {
    source: R,
    secrets: Secrets,
    /// The end of what was read, which may be the start of a secret.
    held: Vec<u8>,
    /// How many bytes of `held` are known to be part of a secret.
    covered: usize,
    ready: VecDeque<u8>,
}

impl<R: Read> Read for Masked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(longest) = self.secrets.0.iter().map(Vec::len).max() else { return self.source.read(buffer) };
        while self.ready.is_empty() {
            let count = self.source.read(buffer)?;
            self.held.extend(&buffer[..count]);
            let released = self.held.len().saturating_sub(if count == 0 { 0 } else { longest - 1 });
            let mut masked = self.held.clone();
            masked[..self.covered].fill(b'*');
            for secret in self.secrets.0.iter() {
                for start in memmem::find_iter(&self.held, secret).take_while(|start| *start < released) {
                    masked[start..start + secret.len()].fill(b'*');
                    self.covered = self.covered.max(start + secret.len());
                }
            }
            self.ready.extend(&masked[..released]);
            self.held.drain(..released);
            self.covered = self.covered.saturating_sub(released);
            if count == 0 {
                break;
            }
        }
        self.ready.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn secrets_are_masked_wherever_reads_end(text in "(token-1|long-password|tok|x| ){0,12}", step in 1..20usize) {
            let mut reader = Secrets::new(["token-1", "long-password\nx"].into_iter()).mask(text.as_bytes());
            let (mut shown, mut buffer) = (Vec::new(), vec![0; step]);
            while let count @ 1.. = reader.read(&mut buffer).unwrap() {
                shown.extend(&buffer[..count]);
            }
            let expected = text.replace("token-1", "*******").replace("long-password", "*************");
            prop_assert_eq!(String::from_utf8(shown).unwrap(), expected);
        }
    }
}
