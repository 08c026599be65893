//! The formats that have one record a line.

use std::io::BufRead;

use super::{CoverageError, CoverageReport, ReportedLines, has_run};
use crate::engine::tools::formats::go_profile;

/// Reads `SF:path`, then `DA:line,count` for each line, then `end_of_record`. Other records are skipped.
pub(super) fn read_lcov(source: impl BufRead) -> Result<CoverageReport, CoverageError> {
    let mut report = CoverageReport::default();
    let mut file: Option<&mut ReportedLines> = None;
    for line in source.lines() {
        let line = line?;
        match line.trim().split_once(':') {
            Some(("SF", path)) => file = Some(report.file(path)),
            Some(("DA", record)) => {
                let mut fields = record.split(',');
                let number = fields.next().and_then(|number| number.parse().ok());
                if let (Some(file), Some(number), Some(has_run)) = (&mut file, number, fields.next().and_then(has_run))
                {
                    file.add(number, number, has_run);
                }
            }
            None if line.trim() == "end_of_record" => file = None,
            _ => {}
        }
    }
    if file.is_some() { Err(CoverageError::Truncated) } else { Ok(report) }
}

pub(super) fn read_go_profile(source: impl BufRead) -> Result<CoverageReport, CoverageError> {
    let mut report = CoverageReport::default();
    for line in source.lines() {
        let line = line?;
        // Scripts often concatenate the profiles of several packages, so the `mode:` header can appear more than once.
        if line.trim().is_empty() || line.starts_with("mode: ") {
            continue;
        }
        let block = go_profile::block(line.trim_end()).ok_or(CoverageError::Truncated)?;
        report.file(block.name).add(block.start.line, block.end.0, block.count > 0);
    }
    Ok(report)
}
