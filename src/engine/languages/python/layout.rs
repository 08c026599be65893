//! Finds modules as Python would, for any likely `sys.path`.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::collection::{PytestSettings, is_collected};
use super::ignored::Ignored;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::{Facts, Name, Symbol, Traits};
use crate::engine::syntax::layout::{
    CollectionRules, Doctests, FileId, Fixtures, ForeignFixture, ImportResolver, InexactImports, InlineTests, Module,
    Sources, TestCollector, TestFilter, TestSetup,
};

const PROJECT_FILES: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "manage.py"];

/// Fixtures of pytest's plug-ins.
const PROGRAM_FIXTURES: [&str; 7] =
    ["page", "browser", "selenium", "live_server", "script_runner", "pytester", "testdir"];
const DJANGO_FIXTURES: [&str; 7] =
    ["client", "async_client", "admin_client", "admin_user", "db", "transactional_db", "django_user_model"];

#[derive(Default)]
struct Folder {
    path: RepoPath,
    parent: Option<u32>,
    init: Option<FileId>,
    modules: FxHashMap<Name, FileId>,
    folders: FxHashMap<Name, u32>,
}

/// Python's layout. A folder without `__init__.py` is a [`Module::Package`] with the folder's index.
pub struct PythonLayout {
    snapshot: Snapshot,
    folders: Vec<Folder>,
    folder_of: FxHashMap<FileId, u32>,
    /// For each top-level name, the folders from which any file in the repository may import it.
    offered_by: FxHashMap<Name, Vec<u32>>,
    /// The first two parts of each import whose first part may be a folder without `__init__.py`.
    imported: FxHashSet<(Name, Name)>,
    /// The modules in folders that are not packages.
    loose_modules: FxHashMap<Name, Vec<FileId>>,
    settings: Vec<PytestSettings>,
    /// The ignored paths of each `conftest.py` that has any.
    ignored: Vec<Ignored>,
    has_django: bool,
}

impl PythonLayout {
    pub fn new(sources: &Sources) -> Self {
        let mut layout = Self {
            snapshot: sources.snapshot.clone(),
            folders: vec![Folder::default()],
            folder_of: FxHashMap::default(),
            offered_by: FxHashMap::default(),
            imported: FxHashSet::default(),
            loose_modules: FxHashMap::default(),
            settings: if sources.files.is_empty() { Vec::new() } else { PytestSettings::find(sources.snapshot) },
            ignored: Vec::new(),
            has_django: false,
        };
        for &(file, path, facts) in &sources.files {
            layout.add(file, path);
            if path.file_name() == "conftest.py" {
                layout.ignored.extend(Ignored::by_conftest(sources.snapshot, path, facts));
            }
        }
        let namespaces = layout.folders.iter().filter(|folder| folder.init.is_none());
        let namespaces: FxHashSet<&str> = namespaces.map(|folder| folder.path.file_name()).collect();
        for &(_, _, facts) in &sources.files {
            for import in &facts.imports {
                let module = facts.text(import.module);
                let (first, rest) =
                    module.split_at(module.bytes().position(|byte| byte == b'.').unwrap_or(module.len()));
                layout.has_django |= first == "django";
                if namespaces.contains(first) {
                    let second = rest.split('.').nth(1).map(Name::of).or(import.members.first().copied());
                    layout.imported.extend(second.map(|second| (Name::of(first), second)));
                }
            }
        }
        for (&name, &file) in layout.folders.iter().filter(|at| at.init.is_none()).flat_map(|at| &at.modules) {
            layout.loose_modules.entry(name).or_default().push(file);
        }
        layout.offer_top_level_names();
        layout
    }

    fn add(&mut self, file: FileId, path: &RepoPath) {
        let mut at = 0;
        for name in path.folder_names() {
            let next = self.folders.len() as u32;
            let child = *self.folders[at].folders.entry(Name::of(name)).or_insert(next);
            if child == next {
                let path = self.folders[at].path.join(name).unwrap_or_default();
                self.folders.push(Folder { path, parent: Some(at as u32), ..Folder::default() });
            }
            at = child as usize;
        }
        self.folder_of.insert(file, at as u32);
        match path.stem() {
            "__init__" => self.folders[at].init = Some(file),
            stem => drop(self.folders[at].modules.insert(Name::of(stem), file)),
        }
    }

    /// Fills `offered_by`. Everything in a project's root can be imported, but in other folders only packages can.
    fn offer_top_level_names(&mut self) {
        let is_project = |folder: &Folder| {
            let holds = |name: &&str| folder.path.join(name).is_some_and(|file| self.snapshot.contains(file.as_str()));
            folder.path.is_root() || PROJECT_FILES.iter().any(holds)
        };
        for (at, folder) in (0..).zip(&self.folders) {
            let is_declared = self.settings.iter().any(|settings| settings.python_path.contains(&folder.path));
            if folder.init.is_some() && !is_declared && at != 0 {
                continue;
            }
            let is_root = is_declared || ["src", "lib"].contains(&folder.path.file_name()) || is_project(folder);
            let packages =
                folder.folders.iter().filter(|&(_, &child)| is_root || self.folders[child as usize].init.is_some());
            for name in packages.map(|(name, _)| name).chain(folder.modules.keys().filter(|_| is_root)) {
                self.offered_by.entry(*name).or_default().push(at);
            }
        }
    }

    fn folder(&self, at: u32) -> &Folder {
        &self.folders[at as usize]
    }

    fn upwards(&self, file: FileId) -> impl Iterator<Item = u32> {
        std::iter::successors(self.folder_of.get(&file).copied(), |&at| self.folder(at).parent)
    }

    fn as_module(&self, folder: u32) -> Module {
        self.folder(folder).init.map_or(Module::Package(folder), Module::File)
    }

    fn as_folder(&self, module: Module) -> Option<u32> {
        match module {
            Module::Package(folder) => Some(folder),
            Module::File(file) => self.folder_of.get(&file).copied().filter(|&at| self.folder(at).init == Some(file)),
        }
    }

    fn child(&self, folder: u32, name: Name) -> Option<Module> {
        let folder = self.folder(folder);
        let package = folder.folders.get(&name).map(|&child| self.as_module(child));
        let regular = package.filter(|package| matches!(package, Module::File(_)));
        regular.or(folder.modules.get(&name).map(|&file| Module::File(file))).or(package)
    }

    /// The modules that a top-level name may refer to: first those beside or above the file, then any others, nearest
    /// first.
    fn top_level(&self, from: FileId, name: Name) -> impl Iterator<Item = Module> {
        let above = self.upwards(from).filter(|&at| at == 0 || self.folder(at).init.is_none());
        let mut elsewhere = self.offered_by.get(&name).cloned().unwrap_or_default();
        let path = from.path(&self.snapshot).as_str();
        elsewhere.sort_by_key(|&at| {
            let shared = self.folder(at).path.as_str().bytes().zip(path.bytes()).take_while(|(a, b)| a == b).count();
            std::cmp::Reverse(shared)
        });
        above.chain(elsewhere).filter_map(move |at| self.child(at, name)).filter(move |&module| match module {
            // A folder of examples that is called `flask` must not shadow Flask itself.
            Module::Package(at) => self.is_imported(self.folder(at)),
            Module::File(file) => file != from || self.as_folder(module).is_some(),
        })
    }

    /// Whether any file imports one of the folder's modules or subfolders through the folder's name.
    fn is_imported(&self, folder: &Folder) -> bool {
        let name = Name::of(folder.path.file_name());
        folder.modules.keys().chain(folder.folders.keys()).any(|&inner| self.imported.contains(&(name, inner)))
    }

    fn descend(&self, start: Module, names: &str) -> Option<Module> {
        names
            .split('.')
            .filter(|name| !name.is_empty())
            .try_fold(start, |module, name| self.submodule(module, Name::of(name)))
    }

    /// The modules in a package, and in its packages.
    fn modules_below(&self, package: Module) -> Vec<Module> {
        let (mut modules, mut pending) = (vec![package], Vec::from_iter(self.as_folder(package)));
        while let Some(folder) = pending.pop().map(|at| self.folder(at)) {
            modules.extend(folder.init.iter().chain(folder.modules.values()).map(|&file| Module::File(file)));
            pending.extend(folder.folders.values());
        }
        modules.retain(|&module| !matches!(module, Module::File(file) if self.collects(file)));
        modules
    }

    fn settings_for(&self, file: FileId) -> Option<&PytestSettings> {
        let path = file.path(&self.snapshot);
        self.settings.iter().find(|settings| path.is_under(settings.folder.as_str()))
    }
}

impl ImportResolver for PythonLayout {
    fn resolve(&self, from: FileId, module: &str) -> Option<Module> {
        let names = module.trim_start_matches('.');
        match (module.len() - names.len()).checked_sub(1) {
            Some(levels) => self.descend(self.as_module(self.upwards(from).nth(levels)?), names),
            None => {
                let (first, rest) = names.split_once('.').unwrap_or((names, ""));
                self.top_level(from, Name::of(first)).find_map(|top| self.descend(top, rest))
            }
        }
    }

    fn submodule(&self, parent: Module, name: Name) -> Option<Module> {
        self.child(self.as_folder(parent)?, name)
    }

    fn loaded_with(&self, file: FileId) -> Vec<FileId> {
        self.upwards(file).filter_map(|at| self.folder(at).init).find(|&init| init != file).into_iter().collect()
    }

    fn named_by<'t>(&self, from: FileId, text: &'t str) -> Option<(Vec<Module>, &'t str)> {
        let (first, mut rest) = text.split_once('.').unwrap_or((text, ""));
        let mut module = self.top_level(from, Name::of(first)).next()?;
        loop {
            let (name, after) = rest.split_once('.').unwrap_or((rest, ""));
            match self.submodule(module, Name::of(name)) {
                Some(inner) => (module, rest) = (inner, after),
                None if rest.is_empty() && text.ends_with('.') => return Some((self.modules_below(module), rest)),
                None => return Some((vec![module], rest)),
            }
        }
    }

    fn fingerprint(&self) -> u64 {
        let namespaces = self.folders.iter().filter(|folder| folder.init.is_none() && self.is_imported(folder));
        FxBuildHasher.hash_one((namespaces.map(|folder| &folder.path).collect::<Vec<_>>(), self.has_django))
    }

    fn packages(&self) -> &[Vec<FileId>] {
        &[]
    }

    fn global(&self, _from: FileId, _name: Name) -> Option<Module> {
        None
    }

    fn neighbours(&self, _file: FileId) -> Option<Module> {
        None
    }

    fn is_build_script(&self, _file: FileId) -> bool {
        false
    }

    fn imports_from_scope(&self) -> bool {
        false
    }

    fn inexact_imports(&self) -> Option<&dyn InexactImports> {
        Some(self)
    }
}

impl InexactImports for PythonLayout {
    /// Guesses modules of that name in any folder that is not a package, since a script or test may add it to
    /// `sys.path`.
    fn guesses(&self, from: FileId, module: &str) -> Vec<FileId> {
        let namesakes = self.loose_modules.get(&Name::of(module)).into_iter().flatten();
        namesakes.copied().filter(|&file| file != from).collect()
    }

    fn substitutes(&self, _from: FileId, _module: &str) -> Vec<FileId> {
        Vec::new()
    }

    fn looks_local(&self, _from: FileId, _module: &str) -> bool {
        false
    }
}

impl TestCollector for PythonLayout {
    fn rules(&self) -> CollectionRules {
        CollectionRules { composes_annotations: false, collects_imports: true }
    }

    fn collects(&self, file: FileId) -> bool {
        let path = file.path(&self.snapshot);
        is_collected(path, self.settings_for(file)) && !self.ignored.iter().any(|ignored| ignored.matches(path))
    }

    fn must_have_tests(&self, _file: FileId) -> bool {
        false
    }

    fn setup(&self) -> Option<&dyn TestSetup> {
        Some(self)
    }

    fn inline_tests(&self) -> Option<&dyn InlineTests> {
        Some(self)
    }

    fn fixtures(&self) -> Option<&dyn Fixtures> {
        Some(self)
    }

    fn doctests(&self) -> Option<&dyn Doctests> {
        let are_run = self.settings.iter().any(|settings| settings.runs_doctests);
        if are_run { Some(self) } else { None }
    }

    fn test_filter(&self) -> Option<&dyn TestFilter> {
        Some(self)
    }
}

impl TestSetup for PythonLayout {
    fn setup_files(&self, test_file: FileId) -> Vec<FileId> {
        self.upwards(test_file).filter_map(|at| self.folder(at).modules.get(&Name::of("conftest")).copied()).collect()
    }

    fn is_setup(&self, file: FileId) -> bool {
        file.path(&self.snapshot).file_name() == "conftest.py"
    }
}

impl InlineTests for PythonLayout {
    fn has_inline_tests(&self, file: FileId) -> bool {
        self.settings_for(file).is_some_and(PytestSettings::collects_every_module)
    }

    fn is_only_for_tests(&self, _file: FileId) -> bool {
        false
    }
}

impl Fixtures for PythonLayout {
    fn is_fixture_for_all(&self, name: &str) -> bool {
        self.settings.iter().flat_map(|settings| &settings.fixtures_for_all).any(|fixture| fixture == name)
    }

    fn foreign_fixture(&self, name: Name) -> ForeignFixture {
        let is_among = |names: &[&str]| names.iter().any(|known| Name::of(known) == name);
        match () {
            () if is_among(&PROGRAM_FIXTURES) => ForeignFixture::Has(Traits::RUNS_PROGRAM),
            () if self.has_django && is_among(&DJANGO_FIXTURES) => ForeignFixture::Has(Traits::LOADS_BY_NAME),
            // pytest-flask's `client` fixture requests `app`.
            () if is_among(&["client"]) => ForeignFixture::Requests(Name::of("app")),
            () => ForeignFixture::Has(Traits::empty()),
        }
    }
}

impl Doctests for PythonLayout {
    fn in_file(&self, file: FileId, facts: &Facts) -> Vec<(TestId, u32)> {
        let path = file.path(&self.snapshot);
        let is_run = self.settings_for(file).is_some_and(|settings| settings.runs_doctests_of(path));
        let Some(text) = is_run.then(|| self.snapshot.text(path.as_str())).flatten() else { return Vec::new() };
        let packages = self.upwards(file).map(|at| self.folder(at)).take_while(|folder| folder.init.is_some());
        let mut module: Vec<&str> = packages.map(|folder| folder.path.file_name()).collect();
        module.reverse();
        module.extend(Some(path.stem()).filter(|stem| *stem != "__init__"));
        let examples = text.lines().zip(1..).filter(|(line, _)| line.trim_start().starts_with(">>> "));
        let named = |(_, line)| {
            let name = format!("{}.{}", module.join("."), facts.qualified_name(facts.symbol_at_line(line)));
            (TestId::new(path.clone(), Vec::new(), name.trim_end_matches('.')), line)
        };
        examples.map(named).collect()
    }
}

impl TestFilter for PythonLayout {
    fn is_test(&self, file: FileId, symbol: &Symbol, label: &str) -> bool {
        match self.settings_for(file).and_then(|settings| settings.functions.as_ref()) {
            Some(patterns) => patterns.is_match(label) && !symbol.traits.contains(Traits::FIXTURE),
            None => symbol.traits.contains(Traits::TEST),
        }
    }

    fn is_suite(&self, file: FileId, symbol: &Symbol, label: &str) -> bool {
        let patterns = self.settings_for(file).and_then(|settings| settings.classes.as_ref());
        patterns.map_or(symbol.traits.contains(Traits::SUITE), |patterns| patterns.is_match(label))
    }
}
