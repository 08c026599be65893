//! Finds and reads the reports in files, folders and zips. Nothing is unpacked under its own name.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;
use zip::ZipArchive;

use crate::engine::model::Progress;
use crate::engine::tools::formats::coverage::{CoverageError, CoverageReport, Format, SIGNATURE_BYTES};
use crate::engine::tools::formats::junit::{self, Case, JunitError};

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Limits {
    pub report_mb: u64,
    /// The size limit for one zip when unpacked, including nested zips.
    pub archive_mb: u64,
    pub archive_entries: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { report_mb: 1024, archive_mb: 2048, archive_entries: 10_000 }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SourceError {
    #[error(transparent)]
    Junit(#[from] JunitError),
    #[error(transparent)]
    Coverage(#[from] CoverageError),
    #[error("it cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("it is a damaged zip, or of a kind that Sprag cannot open ({0}). Fetch or pack it again")]
    Zip(#[from] zip::result::ZipError),
    #[error("it has {0}, the limit. Split it, or raise {1}")]
    Limit(String, &'static str),
    #[error("its entry `{0}` leaves its folder. Pack it again with relative paths")]
    Escape(String),
    #[error("it holds no `.xml` file. Have the test runner write JUnit XML")]
    NoReport,
}

pub(super) enum Content {
    Tests(Vec<Case>),
    Coverage(CoverageReport),
}

/// What a report holds, and a digest of its bytes.
pub(super) type Contents = Result<(Content, String), SourceError>;

pub(super) struct Sources<'a> {
    pub limits: Limits,
    pub progress: &'a dyn Progress,
    /// Called with the path of each report, and of each file that is refused.
    pub found: &'a mut dyn FnMut(String, Contents),
}

/// The part of the limits that one zip has not yet used.
struct Room {
    bytes: u64,
    entries: u64,
}

impl Sources<'_> {
    pub fn read_path(&mut self, path: &Path) {
        let name = path.display().to_string();
        if !path.is_dir() {
            match File::open(path) {
                Ok(file) => self.read_file(name, file),
                Err(cause) => (self.found)(name, Err(cause.into())),
            }
        } else if !self.read_folder(path) {
            (self.found)(name, Err(SourceError::NoReport));
        }
    }

    /// Reads a report or a zip, detected by content and not by name. The file may be a pipe.
    pub fn read_file(&mut self, name: String, mut file: File) {
        let mut start = Vec::new();
        let read = file.by_ref().take(4).read_to_end(&mut start).map_err(SourceError::from).and_then(|_| {
            if ![&b"PK\x03\x04"[..], b"PK\x05\x06"].contains(&&start[..]) {
                self.read_report(name.clone(), file.metadata()?.len(), start.chain(file));
                return Ok(true);
            }
            let mut room = Room { bytes: megabytes(self.limits.archive_mb), entries: self.limits.archive_entries };
            self.read_zip(&name, file, &mut room, true)
        });
        if let Err(error) = read.and_then(|has_found| if has_found { Ok(()) } else { Err(SourceError::NoReport) }) {
            (self.found)(name, Err(error));
        }
    }

    /// Returns whether it found anything. Links to folders are not followed, since they may form a cycle.
    fn read_folder(&mut self, folder: &Path) -> bool {
        let mut entries = match fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Ok(entries) => entries,
            Err(cause) => {
                (self.found)(folder.display().to_string(), Err(cause.into()));
                return true;
            }
        };
        entries.sort_by_key(fs::DirEntry::file_name);
        let mut has_found = false;
        for entry in entries {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                has_found |= self.read_folder(&path);
            } else if (is_named(&name, ".xml") || is_named(&name, ".zip")) && (path.is_file() || !path.exists())
                || may_be_coverage(&name) && path.is_file() && File::open(&path).is_ok_and(is_coverage)
            {
                self.read_path(&path);
                has_found = true;
            }
        }
        has_found
    }

    fn read_zip(&mut self, name: &str, mut file: File, room: &mut Room, is_outer: bool) -> Result<bool, SourceError> {
        file.rewind()?;
        let mut zip = ZipArchive::new(BufReader::new(file))?;
        let mut has_found = false;
        for (at, (entry, size)) in self.admit(&mut zip, room)?.into_iter().enumerate() {
            let path = format!("{name}/{entry}");
            let is_report =
                is_named(&entry, ".xml") || may_be_coverage(&entry) && zip.by_index(at).is_ok_and(is_coverage);
            let is_inner_zip = is_outer && is_named(&entry, ".zip");
            if !is_report && !is_inner_zip {
                continue;
            }
            let read = zip.by_index(at).map_err(SourceError::from).and_then(|entry| {
                let mut entry = Metered::new(entry, size, "it is larger than its zip entry declares");
                if is_report {
                    self.read_report(path.clone(), size, entry);
                    return Ok(true);
                }
                let mut inner = tempfile::tempfile()?;
                io::copy(&mut entry, &mut inner)?;
                self.read_zip(&path, inner, room, false)
            });
            has_found |= read.unwrap_or_else(|error| {
                (self.found)(path, Err(error));
                true
            });
        }
        Ok(has_found)
    }

    /// The name and size of each entry, or an error if the zip exceeds a limit.
    fn admit(&self, zip: &mut ZipArchive<BufReader<File>>, room: &mut Room) -> Result<Vec<(String, u64)>, SourceError> {
        let Limits { archive_mb, archive_entries, .. } = self.limits;
        let too_many = || SourceError::Limit(format!("over {archive_entries} entries"), "SPRAG_MAX_ARCHIVE_ENTRIES");
        let too_big = || SourceError::Limit(format!("over {archive_mb} MB unpacked"), "SPRAG_MAX_ARCHIVE_MB");
        room.entries = room.entries.checked_sub(zip.len() as u64).ok_or_else(too_many)?;
        let entries = (0..zip.len()).map(|at| {
            let entry = zip.by_index_raw(at)?;
            let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            if name.starts_with('/') || name.split('/').any(|part| part == "..") {
                return Err(SourceError::Escape(name));
            }
            room.bytes = room.bytes.checked_sub(entry.size()).ok_or_else(too_big)?;
            Ok((name, entry.size()))
        });
        entries.collect()
    }

    fn read_report(&mut self, name: String, size: u64, source: impl Read) {
        let most = self.limits.report_mb;
        let mut source = Metered::new(source, megabytes(most), "it is larger than SPRAG_MAX_REPORT_MB allows");
        let contents = if size > megabytes(most) {
            Err(SourceError::Limit(format!("over {most} MB"), "SPRAG_MAX_REPORT_MB"))
        } else {
            read_content(&mut source)
        };
        (self.found)(name, contents.map(|content| (content, format!("{:016x}", source.hasher.digest()))));
        self.progress.advance();
    }
}

fn read_content(mut source: impl Read) -> Result<Content, SourceError> {
    let start = start_of(&mut source)?;
    let format = Format::of(&start);
    let source = start.as_slice().chain(source);
    Ok(match format {
        Some(format) => Content::Coverage(format.read(source)?),
        None => Content::Tests(junit::read(source)?),
    })
}

fn start_of(source: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    source.take(SIGNATURE_BYTES).read_to_end(&mut start).map(|_| start)
}

/// Whether the name is one that people give to LCOV files and Go's profiles, which have no extension of their own.
fn may_be_coverage(path: &str) -> bool {
    [".info", ".lcov", ".out", ".cov", ".coverprofile", ".txt", ".dat"]
        .iter()
        .any(|extension| is_named(path, extension))
}

fn is_coverage(file: impl Read) -> bool {
    start_of(file).is_ok_and(|start| Format::of(&start).is_some())
}

/// Whether the path has this extension. Excludes the `._` metadata files that macOS adds to zips.
fn is_named(path: &str, extension: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.to_ascii_lowercase().ends_with(extension) && !name.starts_with("._")
}

fn megabytes(count: u64) -> u64 {
    count.saturating_mul(1 << 20)
}

/// A reader that hashes its input, and fails beyond a maximum length.
struct Metered<R> {
    source: R,
    left: u64,
    complaint: &'static str,
    hasher: Xxh3,
}

impl<R> Metered<R> {
    fn new(source: R, left: u64, complaint: &'static str) -> Self {
        Self { source, left, complaint, hasher: Xxh3::new() }
    }
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.left = self.left.checked_sub(length as u64).ok_or_else(|| io::Error::other(self.complaint))?;
        self.hasher.update(&buffer[..length]);
        Ok(length)
    }
}
