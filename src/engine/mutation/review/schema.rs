//! Mutant schemata: many mutants are compiled into one build, and a switch activates one of them at run time.

use std::cmp::Reverse;
use std::iter::Peekable;
use std::ops::Range;
use std::vec;

use super::{MutantKind, ReviewMutant};
use crate::engine::syntax::suites::Node;

/// How a language writes a switch. The functions take code and return code.
pub struct Switch {
    /// Whether code that is evaluated at run time can stand in place of this node.
    pub fits: fn(Node) -> bool,
    pub choose: fn(condition: &str, mutated: &str, original: &str) -> String,
    pub skip: fn(condition: &str, statement: &str) -> String,
    pub control: Control,
}

/// What turns a switch on.
pub enum Control {
    /// A file that each test run reads. This avoids rebuilding for each mutant. It can also activate a probe: a
    /// deliberate crash that shows whether a statement runs.
    File {
        /// A condition that holds if the file has exactly this content.
        is_on: fn(&SwitchFile, content: &str) -> String,
        crash_before: fn(condition: &str, statement: &str) -> String,
        /// Adds the declarations that those conditions need to a source file.
        declare: fn(&SwitchFile, source: String) -> String,
    },
    /// A runner plugin that sets the switch while the tests run. This avoids restarting the runner for each mutant.
    Plugin { is_on: fn(id: usize) -> String },
}

/// The file that holds the setting, as one source file refers to it.
pub struct SwitchFile<'a> {
    pub path: &'a str,
    /// A number that is unique to this source file within the build, used to keep generated names from colliding.
    pub number: usize,
}

/// The content of the switch file that activates a mutant.
pub fn mutant_setting(id: usize) -> String {
    format!("mutant {id}")
}

/// The content of the switch file that activates the probe, which crashes just before the mutant's statement.
pub fn probe_setting(id: usize) -> String {
    format!("probe {id}")
}

struct Site<'a> {
    bytes: Range<usize>,
    /// `None` for a probe.
    kind: Option<MutantKind>,
    /// Puts the switch around the original code.
    wrap: Box<dyn Fn(&str) -> String + 'a>,
}

/// Returns the source with each mutant behind a run-time switch. `path` is the switch file, if the language uses one.
pub fn with_switches(source: &str, mutants: &[(usize, &ReviewMutant)], switch: &Switch, path: &str) -> String {
    let file = &SwitchFile { path, number: mutants.first().map_or(0, |(id, _)| *id) };
    let mut sites = Vec::new();
    for &(id, mutant) in mutants {
        let condition = match switch.control {
            Control::Plugin { is_on } => is_on(id),
            Control::File { is_on, crash_before, .. } => {
                let wrap = Box::new(move |statement: &str| crash_before(&is_on(file, &probe_setting(id)), statement));
                sites.push(Site { bytes: mutant.statement.clone(), kind: None, wrap });
                is_on(file, &mutant_setting(id))
            }
        };
        let wrap = Box::new(move |original: &str| match mutant.kind {
            MutantKind::DroppedStatement => (switch.skip)(&condition, original),
            _ => (switch.choose)(&condition, &mutant.edit.text, original),
        });
        sites.push(Site { bytes: mutant.edit.bytes.clone(), kind: Some(mutant.kind), wrap });
    }
    // Outermost first. Of sites with the same bytes, those that are statements go around those that are expressions.
    sites.sort_by_key(|site| (site.bytes.start, Reverse(site.bytes.end), site.kind));
    let text = render(source, 0..source.len(), &mut sites.into_iter().peekable());
    match switch.control {
        Control::File { declare, .. } => declare(file, text),
        Control::Plugin { .. } => text,
    }
}

fn render(source: &str, bytes: Range<usize>, sites: &mut Peekable<vec::IntoIter<Site>>) -> String {
    let mut text = String::new();
    let mut done = bytes.start;
    while let Some(site) = sites.next_if(|site| site.bytes.end <= bytes.end) {
        text += &source[done..site.bytes.start];
        text += &(site.wrap)(&render(source, site.bytes.clone(), sites));
        done = site.bytes.end;
    }
    text + &source[done..bytes.end]
}
