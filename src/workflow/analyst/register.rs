//! The regression register, merged from the database, the repository's files and an optional folder.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use super::Investigators;
use crate::config::repository::RepoSettings;
use crate::engine::analyst::register::{self, Entry, EntryFile, Resolution};
use crate::engine::analyst::symptoms::FailingTest;
use crate::engine::analyst::{InvestigationError, Regression};
use crate::engine::index::Index;
use crate::engine::model::{CommitId, Gap, RepoPath, decode_text};
use crate::engine::repo::{Repository, Snapshot};
use crate::engine::wording::AnalystGap;
use crate::workflow::{Context, SettingsSource, WorkflowError};

#[derive(Clone, Debug, Default)]
pub struct Register {
    /// By number.
    pub entries: Vec<Entry>,
    pub gaps: Vec<Gap>,
    /// The highest number in any entry's file name, including unreadable files.
    taken: u32,
    /// The repository's file of each entry that has one.
    files: HashMap<String, RepoPath>,
}

/// The names of all tests that register entries mention.
pub fn guarding_tests(
    context: &Context,
    snapshot: &Snapshot,
    settings: &RepoSettings,
) -> Result<Vec<String>, WorkflowError> {
    Ok(Register::load(context, snapshot, settings)?
        .entries
        .into_iter()
        .flat_map(|entry| entry.detection.test_name.into_iter().chain(entry.detection.other_tests))
        .collect())
}

/// The entry files that are missing or outdated on the default branch's tip. `None` unless `register.propose` is set.
pub fn to_propose(
    context: &Context,
    tip: CommitId,
    settings: &SettingsSource,
) -> Result<Option<Vec<EntryFile>>, WorkflowError> {
    let snapshot = context.repository.snapshot(tip)?;
    let (settings, _) = settings.load(&snapshot)?;
    if !settings.register.propose {
        return Ok(None);
    }
    let register = Register::load(context, &snapshot, &settings)?;
    let mut entry_files = Vec::new();
    for entry in register.entries.iter().filter(|entry| contains_culprit(&context.repository, entry, tip) == Some(true))
    {
        let own = register.files.get(&entry.id).cloned();
        let Some(path) = own.or_else(|| settings.register.path.join(&entry.file_name())) else { continue };
        let standing = snapshot.read(path.as_str())?;
        if let Ok(Some(text)) = next_text(entry, standing.as_deref()) {
            entry_files.push(EntryFile { entry: entry.clone(), path, text, is_new: standing.is_none() });
        }
    }
    Ok(Some(entry_files))
}

/// Whether a commit has the entry's culprit in its history. `None` if the entry names none.
fn contains_culprit(repository: &Repository, entry: &Entry, commit: CommitId) -> Option<bool> {
    let culprit = repository.resolve(entry.analysis.introduced_in.commit.as_ref()?);
    Some(culprit.is_ok_and(|id| repository.merge_base(id, commit).is_ok_and(|base| base == id)))
}

/// The entry's file name is used by a different entry, or by an unreadable file.
struct Taken;

/// The new text of an entry's file, or `None` if the file is up to date.
fn next_text(entry: &Entry, standing: Option<&[u8]>) -> Result<Option<String>, Taken> {
    let Some(standing) = standing else { return Ok(Some(entry.yaml())) };
    match Entry::parse(standing) {
        Ok(old) if old.fingerprint() == entry.fingerprint() && old.status == entry.status => Ok(None),
        Ok(old) if old.fingerprint() == entry.fingerprint() || entry.completes(&old) => {
            Ok(Some(entry.merge_into(&decode_text(standing))))
        }
        _ => Err(Taken),
    }
}

impl Register {
    pub fn load(context: &Context, snapshot: &Snapshot, settings: &RepoSettings) -> Result<Self, WorkflowError> {
        let entries = context.storage.regressions()?;
        let mut register = Self { entries, ..Self::default() };
        for file in snapshot.under(settings.register.path.as_str()).iter().filter(|file| file.is_file()) {
            if let Some(number) = register::number(file.path.file_name()) {
                let id = register.take(number, file.path.as_str(), &context.repository.read(file.blob)?);
                register.files.extend(id.map(|id| (id, file.path.clone())));
            }
        }
        Ok(register)
    }

    /// The entries that apply to a commit. Stored entries whose culprit is not in its history are left out.
    pub(in crate::workflow) fn entries_of(&self, repository: &Repository, commit: CommitId) -> Vec<Entry> {
        let counts = |entry: &&Entry| {
            self.files.contains_key(&entry.id) || contains_culprit(repository, entry, commit) != Some(false)
        };
        self.entries.iter().filter(counts).cloned().collect()
    }

    /// Adds the files of a folder, which need not exist.
    pub fn read_folder(&mut self, folder: &Path) -> Result<(), WorkflowError> {
        let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
        files.sort();
        for file in files {
            if let Some(number) = file.file_name().and_then(|name| register::number(name.to_str()?)) {
                let unreadable = |cause| WorkflowError::Io { action: format!("read {}", file.display()), cause };
                self.take(number, &file.display().to_string(), &fs::read(&file).map_err(unreadable)?);
            }
        }
        Ok(())
    }

    /// Adds an entry from a file. The file overrides the database, except for a culprit or resolution that it lacks.
    fn take(&mut self, number: u32, file: &str, bytes: &[u8]) -> Option<String> {
        self.taken = self.taken.max(number);
        let left_out = |cause: &String| Gap::from(AnalystGap::InvalidEntry { file, cause });
        let mut written = Entry::parse(bytes).inspect_err(|cause| self.gaps.push(left_out(cause))).ok()?;
        if let Some(known) = self.entries.iter().find(|known| known.id == written.id && known.completes(&written)) {
            written.analysis = known.analysis.clone();
        }
        let is_same = |known: &mut Entry| known.fingerprint() == written.fingerprint();
        let known: Vec<Entry> = self.entries.extract_if(.., is_same).collect();
        if let Some(closed) = known.into_iter().find(|known| !known.is_open() && written.is_open()) {
            let regression_test_added = written.resolution.regression_test_added;
            (written.status, written.resolution) =
                (closed.status, Resolution { regression_test_added, ..closed.resolution });
        }
        let id = written.id.clone();
        self.entries.push(written);
        self.entries.sort_by_key(|entry| register::number(&entry.id));
        Some(id)
    }

    /// Returns the regression's entry, and creates it if there is none.
    pub(super) fn enter(
        &mut self,
        context: &Context,
        regression: &Regression,
        now: i64,
    ) -> Result<Entry, WorkflowError> {
        let new = Entry::of(regression, now);
        let is_same =
            |known: &&Entry| known.fingerprint() == new.fingerprint() || known.is_open() && known.completes(&new);
        if let Some(known) = self.entries.iter().find(is_same) {
            return Ok(known.clone());
        }
        if let Some(known) = self.entries.iter_mut().find(|known| known.is_open() && new.completes(known)) {
            let completed = Entry { analysis: new.analysis, ..known.clone() };
            context.storage.save_regression(known.clone(), completed.clone())?;
            *known = completed.clone();
            return Ok(completed);
        }
        let entry = context.storage.register_regression(new, self.taken)?;
        self.entries.push(entry.clone());
        Ok(entry)
    }

    /// Closes and returns the entries that this commit of the default branch fixes.
    pub(super) fn close_fixed(
        &mut self,
        investigators: &Investigators,
        index: &Index,
    ) -> Result<Vec<Entry>, WorkflowError> {
        self.close_where(investigators.context, index, |test, is_intermittent| {
            match investigators.for_tests().is_free_of(test, index.snapshot().commit(), is_intermittent) {
                Err(InvestigationError::OutOfTime) => Ok(false),
                other => other,
            }
        })
    }

    /// Closes the entries whose tests pass. `passes` is given a test and whether its failure was intermittent.
    pub(super) fn close_where(
        &mut self,
        context: &Context,
        index: &Index,
        passes: impl Fn(&FailingTest, bool) -> Result<bool, InvestigationError>,
    ) -> Result<Vec<Entry>, WorkflowError> {
        let mut closed = Vec::new();
        let repository = &context.repository;
        let commit = index.snapshot().commit();
        for entry in self.entries.iter_mut().filter(|entry| entry.is_open()) {
            // If the culprit was never merged, a passing test does not show that the regression was fixed.
            let has_culprit = contains_culprit(repository, entry, commit) != Some(false);
            let Some(name) = entry.detection.test_name.as_deref().filter(|_| has_culprit) else { continue };
            let method = entry.detection.method.as_str();
            let named = |name: &str| FailingTest::named(name, index, method == "test-in-suite");
            let passes = |test: &FailingTest| passes(test, method == "intermittent-test");
            let is_fixed = match (method, named(name)) {
                ("endpoint", _) => index.routes().endpoints.iter().any(|endpoint| endpoint.name() == name),
                ("test" | "intermittent-test" | "test-in-suite", Err(_)) => {
                    self.gaps.push(AnalystGap::LostTest { id: &entry.id, test: name }.into());
                    false
                }
                ("benchmark" | "scanner", _) | (_, Err(_)) => false,
                (_, Ok(test)) => {
                    let mut others = entry.detection.other_tests.iter().filter_map(|name| named(name).ok());
                    others.try_fold(passes(&test)?, |all_pass, other| {
                        Ok::<_, InvestigationError>(all_pass && passes(&other)?)
                    })?
                }
            };
            if is_fixed {
                entry.resolve(&repository.commit(commit)?);
                context.storage.save_regression(entry.clone(), entry.clone())?;
                closed.push(entry.clone());
            }
        }
        Ok(closed)
    }

    /// Writes these entries into a folder. Files that are up to date or unreadable are left unchanged.
    pub fn write_folder(folder: &Path, entries: &[Entry]) -> Result<(), WorkflowError> {
        for entry in entries {
            let file = folder.join(entry.file_name());
            let taken = |Taken| {
                let remedy = "Correct it, or rename it with an unused number";
                WorkflowError::Refused(format!(
                    "{} differs from the entry that Sprag has stored as {}. {remedy}",
                    file.display(),
                    entry.id
                ))
            };
            let Some(text) = next_text(entry, fs::read(&file).ok().as_deref()).map_err(taken)? else { continue };
            let written = fs::create_dir_all(folder).and_then(|()| fs::write(&file, text));
            written.map_err(|cause| WorkflowError::Io { action: format!("write {}", file.display()), cause })?;
        }
        Ok(())
    }
}
