use std::io::{self, BufRead, Read};
use std::sync::Arc;

use quick_xml::Reader;
use quick_xml::errors::Error as XmlError;
use quick_xml::events::{BytesStart, Event};

use super::attempts::{Cases, Producer};
use super::text::{read_text, seconds, unescape};
use super::{Case, JunitError};
use crate::engine::model::test_run::{Failure, Outcome, excerpt};
use crate::engine::tools::formats::utf8::Utf8;

const DEEPEST: usize = 64;
const MAX_CASES: usize = 2_000_000;
const LONGEST_TAG: u64 = 32 << 20;
/// After this much failure text, further failures keep only their first words.
const MAX_FAILURE_TEXT: usize = 16 << 20;
const LONGEST_NAME: usize = 4096;

/// Reads a report as a stream, in the order of its cases. Entities that it declares are not expanded.
pub fn read(source: impl Read) -> Result<Vec<Case>, JunitError> {
    let mut xml = Reader::from_reader(Utf8::new(source).take(0));
    xml.config_mut().expand_empty_elements = true;
    let (mut report, mut buffer, mut is_blank) = (Report::default(), Vec::new(), true);
    loop {
        let mut before = String::new();
        let kept =
            if report.has_begun { report.problem.as_mut().map(|problem| &mut problem.text) } else { Some(&mut before) };
        read_text(xml.get_mut().get_mut(), kept)?;
        is_blank &= before.trim().is_empty();
        xml.get_mut().set_limit(LONGEST_TAG);
        buffer.clear();
        match xml.read_event_into(&mut buffer) {
            Ok(Event::Start(element)) => report.open(&element)?,
            Ok(Event::End(_)) => report.close()?,
            Ok(Event::Eof) if !report.open.is_empty() => return Err(JunitError::Truncated),
            Ok(Event::Eof) if report.has_begun => return Ok(report.cases.finish()),
            Ok(Event::Eof) => return Err(if is_blank { JunitError::Empty } else { JunitError::NotXml }),
            Ok(_) => {}
            Err(XmlError::Io(error)) => return Err(io::Error::new(error.kind(), error).into()),
            Err(_) if xml.get_mut().limit() == 0 => return Err(JunitError::TooBig("a tag of over 32 MB")),
            Err(_) if !is_blank && !report.has_begun => return Err(JunitError::NotXml),
            Err(XmlError::Syntax(_)) if xml.get_mut().fill_buf()?.is_empty() => return Err(JunitError::Truncated),
            Err(cause) => {
                let at = xml.get_mut().get_mut().position();
                return Err(JunitError::Malformed { at, cause: excerpt(&cause.to_string(), 200) });
            }
        }
    }
}

enum Element {
    Suite,
    Case,
    Problem,
    Other,
}

/// A `failure` or an `error` that is being read.
struct Problem {
    outcome: Outcome,
    message: String,
    text: String,
}

#[derive(Default)]
struct Report {
    has_begun: bool,
    open: Vec<Element>,
    suites: Arc<[String]>,
    suite_files: Vec<Option<String>>,
    case: Option<Case>,
    problem: Option<Problem>,
    cases: Cases,
    failure_text: usize,
}

impl Report {
    fn open(&mut self, element: &BytesStart) -> Result<(), JunitError> {
        let tag = element.local_name();
        let tag: &str = tag.as_ref();
        if self.open.is_empty() && !["testsuites", "testsuite"].contains(&tag) {
            return Err(JunitError::Foreign(excerpt(tag, 60)));
        } else if self.open.len() >= DEEPEST {
            return Err(JunitError::TooBig("elements nested over 64 deep"));
        }
        self.has_begun = true;
        let mut attributes = element.attributes();
        let attributes: Vec<_> = attributes.with_checks(false).flatten().take(64).collect();
        let value = |name: &str| attributes.iter().find(|it| it.key.0 == name).map(|it| unescape(&it.value));
        let name = |name: &str| value(name).map(|text| excerpt(&text, LONGEST_NAME)).filter(|text| !text.is_empty());

        let is_in_case = matches!(self.open.last(), Some(Element::Case));
        let opened = match (tag, &mut self.case) {
            ("testsuites" | "testsuite" | "property", None) => {
                let title = name("name").unwrap_or_default();
                self.cases.producer = Producer::signed(tag, &title).or(self.cases.producer);
                if tag == "testsuite" {
                    self.suites = self.suites.iter().cloned().chain([title]).collect();
                    self.suite_files.push(name("file").or_else(|| name("filepath")));
                }
                if tag == "testsuite" { Element::Suite } else { Element::Other }
            }
            ("testcase", None) => {
                self.case = Some(Case {
                    suites: self.suites.clone(),
                    class: name("classname").or_else(|| name("class")).unwrap_or_default(),
                    name: name("name").unwrap_or_default(),
                    file: name("file").or_else(|| self.suite_files.iter().rev().flatten().next().cloned()),
                    line: value("line").and_then(|line| line.parse().ok()),
                    outcome: stated_outcome(&[value("status"), value("result")]),
                    seconds: value("time").as_deref().and_then(seconds),
                    failure: None,
                    passed_on_retry: false,
                });
                Element::Case
            }
            ("failure" | "error", Some(_)) if is_in_case => {
                let outcome = if tag == "error" { Outcome::Errored } else { Outcome::Failed };
                let message = value("message").unwrap_or_default();
                self.problem = Some(Problem { outcome, message, text: String::new() });
                Element::Problem
            }
            ("skipped", Some(case)) if is_in_case && !case.outcome.is_failure() => {
                case.outcome = Outcome::Skipped;
                Element::Other
            }
            ("flakyFailure" | "flakyError", Some(case)) if is_in_case => {
                case.passed_on_retry = true;
                Element::Other
            }
            _ => Element::Other,
        };
        self.open.push(opened);
        Ok(())
    }

    fn close(&mut self) -> Result<(), JunitError> {
        match self.open.pop() {
            Some(Element::Suite) => {
                self.suites = self.suites[..self.suites.len() - 1].into();
                self.suite_files.pop();
                self.cases.end_suite();
            }
            Some(Element::Problem) => {
                if let (Some(Problem { outcome, message, text }), Some(case)) = (self.problem.take(), &mut self.case)
                    && case.failure.is_none()
                {
                    // gotestsum's message is always this word.
                    let message = if ["", "Failed"].contains(&message.trim()) { &text } else { &message };
                    let failure = match self.failure_text < MAX_FAILURE_TEXT {
                        true => Failure::new(message, &text),
                        false => Failure::new(&excerpt(message, 200), ""),
                    };
                    self.failure_text += failure.message.len() + failure.trace.len();
                    (case.outcome, case.failure) = (outcome, Some(failure));
                }
            }
            Some(Element::Case) if self.cases.count() >= MAX_CASES => {
                return Err(JunitError::TooBig("over two million tests"));
            }
            Some(Element::Case) => self.case.take().into_iter().for_each(|case| self.cases.add(case)),
            Some(Element::Other) | None => {}
        }
        Ok(())
    }
}

/// GoogleTest, CTest and a few others tell the outcome in an attribute.
fn stated_outcome(values: &[Option<String>]) -> Outcome {
    let stated = values.iter().flatten().find_map(|value| match value.to_lowercase().as_str() {
        "fail" | "failed" | "failure" | "error" => Some(Outcome::Failed),
        "notrun" | "disabled" | "skipped" | "suppressed" | "pending" | "ignored" => Some(Outcome::Skipped),
        _ => None,
    });
    stated.unwrap_or(Outcome::Passed)
}
