//! Cobertura's `class` and JaCoCo's `sourcefile` elements, each of which has `line` elements.

use std::io::BufRead;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::{CoverageError, CoverageReport, has_run};

pub(super) fn read(source: impl BufRead) -> Result<CoverageReport, CoverageError> {
    let mut xml = Reader::from_reader(source);
    xml.config_mut().expand_empty_elements = true;
    let (mut report, mut buffer) = (CoverageReport::default(), Vec::new());
    let (mut package, mut path) = (String::new(), String::new());
    let (mut depth, mut is_in_source) = (0_usize, false);
    loop {
        buffer.clear();
        match xml.read_event_into(&mut buffer).map_err(|cause| CoverageError::Malformed(cause.to_string()))? {
            Event::Start(element) => {
                depth += 1;
                let attribute = |name| attribute(&element, name);
                is_in_source = element.name().as_ref() == "source";
                match element.name().as_ref() {
                    "package" => package = attribute("name").unwrap_or_default(),
                    "class" => path = attribute("filename").unwrap_or_default(),
                    "sourcefile" => path = format!("{package}/{}", attribute("name").unwrap_or_default()),
                    "line" => {
                        let number = attribute("number").or_else(|| attribute("nr")).and_then(|at| at.parse().ok());
                        let count = attribute("hits").or_else(|| attribute("ci"));
                        if let Some((number, has_run)) = number.zip(count.as_deref().and_then(has_run)) {
                            report.file(path.trim_start_matches('/')).add(number, number, has_run);
                        }
                    }
                    _ => {}
                }
            }
            Event::Text(text) if is_in_source => report.roots.push(text.trim().replace('\\', "/")),
            Event::End(_) => (depth, is_in_source) = (depth.saturating_sub(1), false),
            Event::Eof if depth > 0 => return Err(CoverageError::Truncated),
            Event::Eof => return Ok(report),
            _ => {}
        }
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let value = element.try_get_attribute(name).ok()??.value;
    Some(quick_xml::escape::unescape(&value).ok()?.into_owned())
}
