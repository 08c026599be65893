//! The areas and requirements that one commit declares.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::area_file::{AreaFile, Declaration};
use super::files::read_files;
use super::ids::{Extent, IdFinder, is_bare, without_revision};
use super::test_cases::{self, CaseFile};
use super::{Conventions, Scenario, Tier};
use crate::engine::model::{Gap, Globs, Location, RepoPath};
use crate::engine::repo::Snapshot;
use crate::engine::wording::RequirementGap;

const INDEX_FOLDERS: [&str; 2] = ["project/requirements", "project/features"];
const MARKDOWN: [&str; 3] = ["md", "markdown", "mdx"];
/// Formats in which people write requirements, and which Sprag only searches for ids.
const OTHER_FORMATS: [&str; 10] = ["adoc", "asciidoc", "csv", "rst", "sdoc", "toml", "tsv", "txt", "yaml", "yml"];
const CASES_FOLDER: &str = "tests/cases";

/// A requirement's or a test case's id, as its declaration writes it.
pub type Id = Arc<str>;

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub id: Id,
    pub area: Arc<str>,
    pub title: String,
    /// Absent if only the settings list it, or nothing does.
    pub declared_at: Option<Location>,
    /// Whether it needs a test. False for non-functional and rejected requirements.
    pub is_functional: bool,
    pub is_rejected: bool,
    /// The tier at which it asks to be tested.
    pub tier: Option<Tier>,
}

impl Requirement {
    /// Creates a requirement for an id that no index declares. It forms an area of its own.
    pub fn undeclared(id: &Id) -> Self {
        Self {
            id: id.clone(),
            area: id.clone(),
            title: String::new(),
            declared_at: None,
            is_functional: true,
            is_rejected: false,
            tier: None,
        }
    }
}

/// A reference to an id, found in some text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub id: Id,
    /// The id as written, if its revision differs from the declared one. An outdated link does not count as
    /// verification.
    pub outdated: Option<String>,
    pub extent: Extent,
}

pub struct Catalog {
    finder: IdFinder,
    /// In the order of declaration.
    requirements: Vec<Requirement>,
    /// Maps each spelling of an id, without its revision, to its index in `requirements`.
    positions: FxHashMap<String, usize>,
    /// For each test case or design item, the ids that it covers.
    covers: FxHashMap<Id, Vec<Id>>,
    paths: Vec<(Arc<str>, Globs)>,
    /// The ids of each index file and test-case document, with their lines.
    documents: BTreeMap<RepoPath, Vec<(Id, u32)>>,
    gaps: Vec<Gap>,
}

impl Catalog {
    /// Reads the catalog of a commit. Files over `limit` bytes are skipped and reported as gaps.
    pub fn read(snapshot: &Snapshot, conventions: Conventions<'_>, limit: u64) -> Self {
        let finder = IdFinder::new(conventions);
        let is_index = |path: &RepoPath| {
            (has_extension(path, &MARKDOWN) || has_extension(path, &OTHER_FORMATS))
                && conventions
                    .index
                    .map_or_else(|| INDEX_FOLDERS.iter().any(|at| path.is_under(at)), |at| at.matches(path))
        };
        let is_case_file = |path: &RepoPath| {
            conventions.test_cases.map_or_else(|| path.is_under(CASES_FOLDER), |at| at.matches(path))
                && test_cases::EXTENSIONS.contains(&path.extension())
        };
        let read_area = |path: &RepoPath, text: &str| {
            if has_extension(path, &MARKDOWN) {
                AreaFile::read(text, &finder)
            } else {
                AreaFile::of_other_format(text, &finder)
            }
        };
        let (mut areas, mut gaps) = read_files(snapshot, limit, is_index, read_area);
        drop_repetitions(&mut areas);
        let read_cases = |path: &RepoPath, text: &str| {
            let is_linked = text.as_bytes().windows(11).any(|word| word.eq_ignore_ascii_case(b"requirement"));
            if is_linked { CaseFile::read(path.stem(), text, &finder) } else { CaseFile::default() }
        };
        let (cases, unread) = read_files(snapshot, limit, is_case_file, read_cases);
        gaps.extend(unread);
        let mut catalog = Self {
            finder,
            requirements: Vec::new(),
            positions: FxHashMap::default(),
            covers: FxHashMap::default(),
            paths: Vec::new(),
            documents: BTreeMap::new(),
            gaps,
        };
        areas.iter().for_each(|(path, file)| catalog.add_area(path, file));
        catalog.add_settings(conventions);
        areas.iter().for_each(|(path, file)| catalog.add_covers(path, file));
        cases.iter().for_each(|(path, file)| catalog.add_cases(path, file));
        areas.iter().for_each(|(path, file)| catalog.report_undeclared(path, file));
        catalog
    }

    fn add_area(&mut self, path: &RepoPath, file: &AreaFile) {
        let area: Arc<str> = area_name(path, file).into();
        self.report(path, &file.mistakes);
        if !file.paths.is_empty() {
            self.paths.push((area.clone(), file.paths.clone()));
        }
        for declared in &file.declarations {
            let (id, here) = (qualified(&area, &declared.id), Location::new(path.clone(), declared.line));
            if let Some(first) = self.requirement(&id).and_then(|first| first.declared_at.as_ref()) {
                self.gaps.push(RequirementGap::DuplicateId { id: &id, first, again: &here }.into());
            } else {
                self.positions
                    .entry(qualified(path.stem(), &declared.id).to_string())
                    .or_insert(self.requirements.len());
                self.declare(Requirement {
                    id: id.clone(),
                    area: area.clone(),
                    title: declared.title.clone(),
                    declared_at: Some(here),
                    is_functional: declared.is_functional && !declared.is_rejected,
                    is_rejected: declared.is_rejected,
                    tier: declared.tier,
                });
            }
            self.documents.entry(path.clone()).or_default().push((id, declared.line));
        }
    }

    fn add_settings(&mut self, conventions: Conventions<'_>) {
        for (name, settings) in conventions.areas {
            let area: Arc<str> = name.as_str().into();
            self.paths.push((area.clone(), settings.paths.clone()));
            for id in settings.requirements.iter().map(|id| qualified(name, id.trim())).filter(|id| !id.is_empty()) {
                match self.positions.get(without_revision(&id)) {
                    Some(&at) => self.requirements[at].area = area.clone(),
                    None => self.declare(Requirement { area: area.clone(), ..Requirement::undeclared(&id) }),
                }
            }
        }
    }

    fn declare(&mut self, requirement: Requirement) {
        self.positions.insert(without_revision(&requirement.id).to_owned(), self.requirements.len());
        self.requirements.push(requirement);
    }

    fn add_covers(&mut self, path: &RepoPath, file: &AreaFile) {
        let area = area_name(path, file);
        for declared in file.declarations.iter().filter(|declared| !declared.is_rejected) {
            for covered in &declared.covers {
                self.cover(qualified(area, &declared.id), &qualified(area, covered), path, declared.line);
            }
        }
    }

    fn add_cases(&mut self, path: &RepoPath, file: &CaseFile) {
        self.report(path, &file.mistakes);
        for case in &file.cases {
            let id: Id = case.id.as_str().into();
            case.requirements.iter().for_each(|requirement| self.cover(id.clone(), requirement, path, case.line));
            self.documents.entry(path.clone()).or_default().push((id, case.line));
        }
    }

    fn cover(&mut self, item: Id, covered: &str, path: &RepoPath, line: u32) {
        let link = self.link(covered, Extent::Symbol);
        match link.outdated_at(&Location::new(path.clone(), line)) {
            Some(gap) => self.gaps.push(gap),
            None => self.covers.entry(item).or_default().push(link.id),
        }
    }

    fn report(&mut self, path: &RepoPath, mistakes: &[(u32, String)]) {
        for (line, cause) in mistakes {
            self.gaps.push(RequirementGap::InvalidIndex { path, line: *line, cause }.into());
        }
    }

    /// Reports ids that the index mentions but never declares, since they may be requirements in an unrecognised form.
    fn report_undeclared(&mut self, path: &RepoPath, file: &AreaFile) {
        let mut seen = FxHashSet::default();
        let mut mentions = Vec::new();
        for (line, id) in &file.mentions {
            if self.requirement(id).is_none() && !self.covers.contains_key(id.as_str()) && seen.insert(id) {
                mentions.push((*line, id.as_str()));
            }
        }
        if !mentions.is_empty() {
            self.gaps.push(RequirementGap::UndeclaredIds { path, mentions: &mentions }.into());
        }
    }

    fn link(&self, written: &str, extent: Extent) -> Link {
        let id = self.requirement(written).map_or_else(|| written.into(), |declared| declared.id.clone());
        let is_outdated = without_revision(written) != written && *id != *written;
        Link { id, outdated: is_outdated.then(|| written.to_owned()), extent }
    }

    /// The ids that a text names.
    pub fn links_in(&self, text: &str) -> Vec<Link> {
        let found = self.finder.find(text).into_iter();
        let ids = found.filter(|mention| mention.is_certain || self.requirement(mention.id).is_some());
        ids.map(|mention| self.link(mention.id, mention.extent)).collect()
    }

    /// The ids that a scenario names or inherits, with their lines.
    pub fn links_of(&self, scenario: &Scenario) -> Vec<(Link, u32)> {
        scenario
            .notes
            .iter()
            .flat_map(|&(line, note)| self.links_in(note).into_iter().map(move |link| (link, line)))
            .collect()
    }

    /// The declaration of an id, at whatever revision.
    pub fn requirement(&self, id: &str) -> Option<&Requirement> {
        self.positions.get(without_revision(id)).map(|&at| &self.requirements[at])
    }

    pub fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    /// Returns the id and everything that it covers, transitively. A test of the id verifies them all.
    pub fn verified_by(&self, id: &Id) -> Vec<Id> {
        let (mut found, mut done) = (vec![id.clone()], 0);
        while let Some(next) = found.get(done) {
            let covered = self.covers.get(next).map_or(&[][..], Vec::as_slice);
            for id in covered {
                if !found.contains(id) {
                    found.push(id.clone());
                }
            }
            done += 1;
        }
        found
    }

    /// Resolves an id to requirements: those that a test case is linked to, or else the id's own.
    pub fn meant_by(&self, id: &Id) -> Vec<Requirement> {
        let resolved = |id: &Id| self.requirement(id).cloned().unwrap_or_else(|| Requirement::undeclared(id));
        match self.covers.get(id).filter(|_| self.requirement(id).is_none()) {
            Some(linked) => linked.iter().map(resolved).collect(),
            None => vec![resolved(id)],
        }
    }

    /// The areas whose `paths` hold a file, sorted.
    pub fn areas_of(&self, file: &RepoPath) -> Vec<Arc<str>> {
        let mut areas: Vec<_> =
            self.paths.iter().filter(|(_, globs)| globs.matches(file)).map(|(area, _)| area.clone()).collect();
        areas.sort();
        areas.dedup();
        areas
    }

    /// The ids, with their lines, of an index file or a test-case document. Empty for any other file.
    pub fn declared_in(&self, file: &RepoPath) -> &[(Id, u32)] {
        self.documents.get(file).map_or(&[], Vec::as_slice)
    }

    /// The ids at both ends of each link from a design item or a test case, declared or not.
    pub(super) fn linked(&self) -> impl Iterator<Item = &Id> {
        self.covers.iter().flat_map(|(item, covered)| covered.iter().chain([item]))
    }

    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty() && self.documents.is_empty()
    }

    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }
}

impl Link {
    pub fn to(id: &Id) -> Self {
        Self { id: id.clone(), outdated: None, extent: Extent::Symbol }
    }

    pub(super) fn outdated_at(&self, place: &Location) -> Option<Gap> {
        let written = self.outdated.as_ref()?;
        Some(RequirementGap::OutdatedLink { place, written, declared: &self.id }.into())
    }
}

fn has_extension(path: &RepoPath, extensions: &[&str]) -> bool {
    extensions.iter().any(|extension| extension.eq_ignore_ascii_case(path.extension()))
}

/// Drops each tentative declaration whose id has a definite declaration anywhere, or an earlier tentative one.
fn drop_repetitions(areas: &mut [(RepoPath, AreaFile)]) {
    let key = |area: &str, declared: &Declaration| qualified(area, &declared.id);
    let mut known: FxHashSet<Id> = FxHashSet::default();
    for (path, file) in areas.iter() {
        let plain = file.declarations.iter().filter(|declared| !declared.is_tentative);
        known.extend(plain.map(|declared| key(area_name(path, file), declared)));
    }
    // An overview often repeats the ids of all areas, so files that own paths come first.
    for owns_paths in [true, false] {
        for (path, file) in areas.iter_mut().filter(|(_, file)| file.paths.is_empty() != owns_paths) {
            let area = area_name(path, file).to_owned();
            file.declarations.retain(|declared| !declared.is_tentative || known.insert(key(&area, declared)));
        }
    }
}

fn area_name<'a>(path: &'a RepoPath, file: &'a AreaFile) -> &'a str {
    file.name.as_deref().unwrap_or(path.stem())
}

fn qualified(area: &str, id: &str) -> Id {
    if is_bare(id) { format!("{area}:{id}").into() } else { id.into() }
}
