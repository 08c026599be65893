use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

/// Drains a pipe, and keeps its start and its end.
pub struct Capture {
    ends: SharedEnds,
    done: Receiver<io::Result<u64>>,
}

impl Capture {
    pub fn start(mut pipe: impl Read + Send + 'static, limit: u64) -> Self {
        let half = usize::try_from(limit / 2).unwrap_or(usize::MAX);
        let ends = SharedEnds(Arc::new(Mutex::new(Ends { half, ..Ends::default() })));
        let (mut writer, (sender, done)) = (ends.clone(), mpsc::channel());
        thread::spawn(move || sender.send(io::copy(&mut pipe, &mut writer)));
        Self { ends, done }
    }

    pub fn bytes_read(&self) -> u64 {
        let ends = self.ends.0.lock().unwrap_or_else(PoisonError::into_inner);
        (ends.start.len() + ends.left_out + ends.end.len()) as u64
    }

    pub fn finish(self) -> String {
        // Without a sandbox, a daemon that was started some other way may hold the pipe open.
        let _ = self.done.recv_timeout(Duration::from_secs(5));
        std::mem::take(&mut *self.ends.0.lock().unwrap_or_else(PoisonError::into_inner)).into_text()
    }
}

#[derive(Default)]
struct Ends {
    half: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: usize,
}

impl Ends {
    fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(self.half - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(self.half);
        self.end.drain(..excess);
        self.left_out += excess;
    }

    fn into_text(mut self) -> String {
        if self.left_out > 0 {
            self.start.extend(format!("\n[{} bytes of output left out]\n", self.left_out).bytes());
        }
        self.start.extend(&*self.end.make_contiguous());
        String::from_utf8_lossy(&self.start).into_owned()
    }
}

#[derive(Clone)]
struct SharedEnds(Arc<Mutex<Ends>>);

impl Write for SharedEnds {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_the_middle_is_left_out(pieces in prop::collection::vec("[a-z]{0,9}", 0..9), half in 0..20usize) {
            let (mut ends, whole) = (Ends { half, ..Ends::default() }, pieces.concat());
            pieces.iter().for_each(|piece| ends.push(piece.as_bytes()));
            let expected = match whole.len().saturating_sub(2 * half) {
                0 => whole,
                cut => format!("{}\n[{cut} bytes of output left out]\n{}", &whole[..half], &whole[half + cut..]),
            };
            prop_assert_eq!(ends.into_text(), expected);
        }
    }
}
