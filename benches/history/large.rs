//! Reports of 200 MB, and the memory that importing one takes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

const BYTES: usize = 200 << 20;

pub struct Shape {
    pub name: &'static str,
    cases: usize,
    /// The element that holds each case's text.
    filled: &'static str,
}

pub const SHAPES: [Shape; 3] = [
    Shape { name: "20,000 talkative tests", cases: 20_000, filled: "system-out" },
    Shape { name: "20,000 failures", cases: 20_000, filled: "failure" },
    Shape { name: "100,000 tests", cases: 100_000, filled: "system-out" },
];

impl Shape {
    /// By the kernel's high-water mark, read each millisecond until the process ends.
    pub fn peak_mb(&self, mut sprag: Command, report: &Path) -> f64 {
        self.write(report).expect("room for a report");
        let import = sprag.args(["history", "import"]).arg(report).stdout(Stdio::null());
        let (mut import, mut peak_kb) = (import.spawn().expect("sprag starts"), None);
        while import.try_wait().expect("a child").is_none() {
            let status = std::fs::read_to_string(format!("/proc/{}/status", import.id())).unwrap_or_default();
            let mark = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
            peak_kb = peak_kb.max(mark.and_then(|mark| mark.parse::<u32>().ok()));
            std::thread::sleep(Duration::from_millis(1));
        }
        assert!(import.wait().expect("a child").success());
        f64::from(peak_kb.expect("Linux's /proc")) / 1024.0
    }

    fn write(&self, report: &Path) -> std::io::Result<()> {
        let (line, tag) = ("retrying &lt;database&gt; after an error\n", self.filled);
        let (mut out, text) = (BufWriter::new(File::create(report)?), line.repeat(BYTES / self.cases / line.len()));
        writeln!(out, "<testsuite name=\"pytest\">")?;
        for case in 0..self.cases {
            let names = format!("classname=\"tests.test_part_1\" name=\"test_case_1[{case}]\"");
            writeln!(out, "<testcase {names}><{tag}>{text}</{tag}></testcase>")?;
        }
        writeln!(out, "</testsuite>")?;
        out.flush()
    }
}
