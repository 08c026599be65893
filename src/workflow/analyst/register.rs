//! The register as the store, the repository and a folder together have it.

use std::fs;
use std::path::Path;

use super::Labs;
use crate::config::repository::RepoSettings;
use crate::engine::analyst::register::{self, Entry};
use crate::engine::analyst::symptoms::FailingTest;
use crate::engine::analyst::{Halt, Regression};
use crate::engine::index::Index;
use crate::engine::model::Gap;
use crate::engine::repo::Snapshot;
use crate::workflow::{Context, WorkflowError};

#[derive(Clone, Debug, Default)]
pub struct Register {
    /// By number.
    pub entries: Vec<Entry>,
    pub gaps: Vec<Gap>,
    /// The highest number that any file has, readable or not.
    taken: u32,
}

/// The tests that guard an entry, by the names that the entries give them.
pub fn guarding_tests(
    context: &Context,
    snapshot: &Snapshot,
    settings: &RepoSettings,
) -> Result<Vec<String>, WorkflowError> {
    Ok(Register::load(context, snapshot, settings)?
        .entries
        .into_iter()
        .filter_map(|entry| entry.detection.test_name)
        .collect())
}

/// Adds to a stored entry the pull request that brought its culprit.
pub fn note_pull(context: &Context, id: &str, pull: u64) -> Result<(), WorkflowError> {
    context.storage.write(async |store, key| {
        let Some(mut entry) = store.regressions(key).await?.into_iter().find(|entry| entry.id == id) else {
            return Ok(());
        };
        entry.analysis.introduced_in.pr = Some(pull);
        store.save_regression(key, &entry).await
    })
}

impl Register {
    pub fn load(context: &Context, snapshot: &Snapshot, settings: &RepoSettings) -> Result<Self, WorkflowError> {
        let entries = context.storage.read(async |store, key| store.regressions(key).await)?;
        let mut register = Self { entries, ..Self::default() };
        for file in snapshot.under(settings.register.path.as_str()).iter().filter(|file| file.is_file()) {
            if let Some(number) = register::number(file.path.file_name()) {
                register.take(number, file.path.as_str(), &context.repository.read(file.blob)?);
            }
        }
        Ok(register)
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

    /// What people wrote wins over what is stored, but for a resolution that they have not heard of yet.
    fn take(&mut self, number: u32, file: &str, bytes: &[u8]) {
        self.taken = self.taken.max(number);
        let mut written = match Entry::parse(bytes) {
            Ok(entry) => entry,
            Err(cause) => return self.gaps.push(Gap::new("invalid-entry", format!("`{file}` was left out: {cause}."))),
        };
        let is_same = |known: &mut Entry| known.fingerprint() == written.fingerprint();
        let known: Vec<Entry> = self.entries.extract_if(.., is_same).collect();
        if let Some(closed) = known.into_iter().find(|known| !known.is_open() && written.is_open()) {
            (written.status, written.resolution) = (closed.status, closed.resolution);
        }
        self.entries.push(written);
        self.entries.sort_by_key(|entry| register::number(&entry.id));
    }

    /// The regression's entry: the known one, or else a new one.
    pub(super) fn enter(
        &mut self,
        context: &Context,
        regression: &Regression,
        now: i64,
    ) -> Result<Entry, WorkflowError> {
        let new = Entry::of(regression, now);
        if let Some(known) = self.entries.iter().find(|known| known.fingerprint() == new.fingerprint()) {
            return Ok(known.clone());
        }
        let entry = context.storage.write(async |store, key| store.register_regression(key, &new, self.taken).await)?;
        self.entries.push(entry.clone());
        Ok(entry)
    }

    /// Closes the entries that this commit of the default branch has mended, and returns them.
    pub(super) fn close_mended(&mut self, labs: &Labs, index: &Index) -> Result<Vec<Entry>, WorkflowError> {
        let (context, mut closed) = (labs.context, Vec::new());
        let (repository, commit) = (&context.repository, index.snapshot().commit());
        for entry in self.entries.iter_mut().filter(|entry| entry.is_open()) {
            // A regression of a branch that was never merged is not mended by its absence.
            let culprit = entry.analysis.introduced_in.commit.as_ref().map(|culprit| repository.resolve(culprit));
            let has_culprit = culprit.is_none_or(|found| {
                found.is_ok_and(|id| id != commit && repository.merge_base(id, commit).is_ok_and(|base| base == id))
            });
            let Some(name) = entry.detection.test_name.as_deref().filter(|_| has_culprit) else { continue };
            let is_mended = match (entry.detection.method.as_str(), FailingTest::named(name, index, false)) {
                ("endpoint", _) => index.routes().endpoints.iter().any(|endpoint| endpoint.name() == name),
                ("benchmark" | "scanner", _) | (_, Err(_)) => false,
                (method, Ok(test)) => match labs.for_tests().is_free_of(&test, commit, method == "intermittent-test") {
                    Err(Halt::OutOfTime) => false,
                    other => other?,
                },
            };
            if is_mended {
                entry.resolve(&repository.commit(commit)?);
                context.storage.write(async |store, key| store.save_regression(key, entry).await)?;
                closed.push(entry.clone());
            }
        }
        Ok(closed)
    }

    /// Writes these entries into a folder. A file that says the same, or that cannot be read, stays as it is.
    pub fn write_folder(folder: &Path, entries: &[Entry]) -> Result<(), WorkflowError> {
        for entry in entries {
            let file = folder.join(entry.file_name());
            match fs::read(&file).map(|bytes| Entry::parse(&bytes)) {
                Ok(Ok(old)) if old.fingerprint() == entry.fingerprint() && old.status == entry.status => continue,
                Ok(Ok(old)) if old.fingerprint() == entry.fingerprint() => {}
                Ok(_) => {
                    let remedy = "Mend it, or give it a free number";
                    return Err(WorkflowError::Refused(format!(
                        "{} is not the entry that Sprag knows as {}. {remedy}",
                        file.display(),
                        entry.id
                    )));
                }
                Err(_) => {}
            }
            let written = fs::create_dir_all(folder).and_then(|()| fs::write(&file, entry.yaml()));
            written.map_err(|cause| WorkflowError::Io { action: format!("write {}", file.display()), cause })?;
        }
        Ok(())
    }
}
