//! The register's entries as a pull request.

use crate::engine::analyst::register::EntryFile;
use crate::report::document::{Document, Text, code, message, plural, plural_as, strong, untrusted};

/// The result of proposing the entries that the repository lacks.
pub enum Filing {
    Proposed { number: u64 },
    Refused { cause: String, entry_files: Vec<EntryFile> },
}

pub fn title(entry_files: &[EntryFile]) -> String {
    match entry_files {
        [only] if only.is_new => format!("Add {} to the register of regressions", only.entry.id),
        [only] => format!("Update {} in the register of regressions", only.entry.id),
        _ => format!("Record {} in the register", plural(entry_files.len(), "regression")),
    }
}

pub fn body(entry_files: &[EntryFile]) -> Document {
    let row = |EntryFile { entry, .. }: &EntryFile| {
        let culprit = entry.analysis.introduced_in.commit.as_deref().map(|commit| code(format!("{commit:.7}")));
        [
            code(&entry.id),
            entry.status.name().into(),
            entry.severity.name().into(),
            untrusted(&entry.title),
            culprit.unwrap_or_default(),
        ]
    };
    let mut document = Document::new();
    document.paragraph(
        strong(format!("{} for the register.", plural_as(entry_files.len(), "entry", "entries")))
            + " No code changes. What you write in an entry is kept; if you close this pull request, these entries are not proposed again.",
    );
    document.table(["Entry", "Status", "Severity", "Regression", "Culprit"], entry_files.iter().map(row));
    document
}

/// The paragraph about the register, for a report on the entries with these ids.
pub(super) fn filing(filing: &Filing, ids: &[&str]) -> Document {
    let mut document = Document::new();
    match filing {
        Filing::Proposed { number } => _ = document.paragraph(format!("#{number} adds this to the register.")),
        Filing::Refused { cause, entry_files } => {
            document.paragraph(Text::from("Nothing was proposed for the register, since ") + message(cause) + ".");
            for entry_file in entry_files.iter().filter(|entry_file| ids.contains(&entry_file.entry.id.as_str())) {
                document.fold(code(&entry_file.path), |fold| _ = fold.code_block("yaml", &entry_file.text));
            }
        }
    }
    document
}
