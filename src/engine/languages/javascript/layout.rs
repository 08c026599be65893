//! Finds modules as Node and the bundlers would, among committed files only.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::aliases::{ConfiguredAliases, may_define_aliases};
use super::auto_imports::{AutoImports, IMPORTERS, USUAL_FOLDERS};
use super::packages::Package;
use super::script_tests::{self, Candidate};
use super::specifiers::{is_asset, is_never_a_package, is_provided, package_name};
use super::tsconfig::Aliases;
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::{Facts, Name, SymbolKind, Traits};
use crate::engine::syntax::layout::{
    CollectionRules, Doctests, FileId, Fixtures, ImportResolver, InexactImports, InlineTests, Module, Sources,
    TestCollector, TestFilter, TestSetup,
};

const EXTENSIONS: [&str; 10] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "json", "d.ts"];
const TEST_FOLDERS: [&str; 5] = ["__tests__", "test", "tests", "spec", "specs"];
const SETUP_NAMES: [&str; 4] = ["setupTests", "jest.setup", "vitest.setup", "setup-tests"];

pub struct NodeLayout {
    snapshot: Snapshot,
    /// Each `package.json`, by its folder.
    packages: FxHashMap<RepoPath, Package>,
    folder_of_package: FxHashMap<String, RepoPath>,
    /// The aliases of each `tsconfig.json` or `jsconfig.json`, by its folder.
    aliases: FxHashMap<RepoPath, Aliases>,
    /// The setup files, by the folder of their package.
    setup: FxHashMap<RepoPath, Vec<FileId>>,
    /// All files, by the last part of the specifier that would import them.
    named: FxHashMap<Name, Vec<FileId>>,
    auto_imports: AutoImports,
    /// The aliases from runners' and bundlers' settings, by the folder of their package.
    configured: FxHashMap<RepoPath, Vec<ConfiguredAliases>>,
    /// A digest of the files that `configured` was read from.
    configured_digest: u64,
    test_files: FxHashSet<FileId>,
    /// The production files that hold tests for Vitest.
    in_source_tests: FxHashSet<FileId>,
    /// The test files that count as tests even though no individual test is recognised in them.
    script_tests: FxHashSet<FileId>,
}

impl NodeLayout {
    pub fn new(sources: &Sources) -> Self {
        let snapshot = sources.snapshot;
        let mut layout = Self {
            snapshot: snapshot.clone(),
            packages: FxHashMap::default(),
            folder_of_package: FxHashMap::default(),
            aliases: FxHashMap::default(),
            setup: FxHashMap::default(),
            named: FxHashMap::default(),
            auto_imports: AutoImports::default(),
            configured: FxHashMap::default(),
            configured_digest: 0,
            test_files: FxHashSet::default(),
            in_source_tests: FxHashSet::default(),
            script_tests: FxHashSet::default(),
        };
        for path in snapshot.files().map(|entry| &entry.path).filter(|path| path.as_str().ends_with(".json")) {
            match path.file_name() {
                _ if path.as_str().contains("node_modules/") => {}
                "package.json" => drop(layout.packages.insert(path.parent(), Package::read(snapshot, path))),
                "tsconfig.json" | "jsconfig.json" => {
                    drop(layout.aliases.insert(path.parent(), Aliases::read(snapshot, path)))
                }
                _ => {}
            }
        }
        layout.read_configured_aliases();
        let mut packages: Vec<&Package> = layout.packages.values().collect();
        packages.sort_by_key(|package| std::cmp::Reverse((package.folder.as_str().len(), &package.folder)));
        let (named, mut setup) = (
            packages.iter().filter_map(|package| Some((package.name()?.to_owned(), package.folder.clone()))).collect(),
            packages
                .iter()
                .map(|package| (package.folder.clone(), layout.setup_named_by(package)))
                .collect::<FxHashMap<_, _>>(),
        );
        for &(file, path, facts) in &sources.files {
            let last_part = as_specifier(path).rsplit('/').next().unwrap_or_default();
            layout.named.entry(Name::of(last_part)).or_default().push(file);
            if has_in_source_tests(facts) && layout.packages_above(path).any(|package| package.has_in_source_tests) {
                layout.in_source_tests.insert(file);
            } else if layout.is_test_file(path, facts) {
                layout.test_files.insert(file);
            }
            if layout.is_imported_unasked(path) {
                layout.auto_imports.offer(file, path, facts);
            }
            // Jest automatically substitutes a mock at the package's root for the module of the same name.
            let is_mock = path.folder_names().any(|name| name == "__mocks__");
            if SETUP_NAMES.contains(&path.stem()) || is_mock || holds_only_hooks(facts) {
                let folder = layout.packages_above(path).next().map(|package| package.folder.clone());
                setup.entry(folder.unwrap_or_default()).or_default().push(file);
            }
        }
        let test_files = sources.files.iter().filter(|(file, ..)| layout.collects(*file));
        let candidates = test_files.filter_map(|&(file, path, facts)| {
            Some(Candidate { file, path, facts, package: &layout.packages_above(path).next()?.folder })
        });
        let script_tests = script_tests::among(&Vec::from_iter(candidates));
        Self { folder_of_package: named, setup, script_tests, ..layout }
    }

    fn read_configured_aliases(&mut self) {
        let snapshot = self.snapshot.clone();
        for entry in snapshot.files().filter(|entry| may_define_aliases(&entry.path)) {
            let package = self.packages_above(&entry.path).next().map(|package| package.folder.clone());
            let package = package.unwrap_or_default();
            let text = snapshot.text(entry.path.as_str()).unwrap_or_default();
            if let Some(aliases) = ConfiguredAliases::read(&entry.path, &text, &package) {
                self.configured_digest = FxBuildHasher.hash_one((self.configured_digest, entry.blob));
                self.configured.entry(package).or_default().push(aliases);
            }
        }
    }

    fn configured_above(&self, path: &RepoPath) -> impl Iterator<Item = &ConfiguredAliases> {
        path.ancestors().filter_map(|folder| self.configured.get(folder)).flatten()
    }

    /// The files that the aliases of runners and bundlers give for a specifier.
    fn by_configured_alias(&self, from: &RepoPath, specifier: &str) -> Vec<FileId> {
        let candidates = self.configured_above(from).flat_map(|aliases| aliases.candidates(specifier));
        let files = candidates.filter_map(|path| self.file_or_entry_at(&path));
        files.filter(|file| file.path(&self.snapshot) != from).collect()
    }

    /// Whether the specifier names an installed package or a module of Node.
    fn is_external(&self, from: &RepoPath, specifier: &str) -> bool {
        is_provided(specifier) || self.packages_above(from).any(|package| package.depends_on(package_name(specifier)))
    }

    fn is_test_file(&self, path: &RepoPath, facts: &Facts) -> bool {
        let runs_program = || facts.symbols.iter().any(|symbol| symbol.traits.contains(Traits::RUNS_PROGRAM));
        // Skip files that the runner's settings exclude, except for browser tests, which have a separate runner.
        if self.packages_above(path).any(|package| package.excludes(path)) && !runs_program() {
            return false;
        }
        let declares_tests =
            || facts.children(0).any(|at| facts.symbol(at).traits.intersects(Traits::TEST | Traits::SUITE));
        has_test_name(path)
            || path.folder_names().any(|name| TEST_FOLDERS.contains(&name))
            || self.packages_above(path).any(|package| package.names_as_test(path))
            || (self.packages_above(path).any(|package| package.searches(path)) && declares_tests())
    }

    fn has_auto_imports(&self, path: &RepoPath) -> bool {
        self.packages_above(path).any(|package| IMPORTERS.iter().any(|importer| package.depends_on(importer)))
    }

    fn is_imported_unasked(&self, path: &RepoPath) -> bool {
        let is_searched = |folder: &str| {
            USUAL_FOLDERS.contains(&folder)
                || self.packages_above(path).flat_map(|package| &package.import_folders).any(|added| added == folder)
        };
        path.folder_names().any(is_searched) && self.has_auto_imports(path) && !has_test_name(path)
    }

    fn setup_named_by(&self, package: &Package) -> Vec<FileId> {
        let is_path = |text: &&String| {
            text.contains('/') && !text.ends_with('/') && !text.contains('*')
                || text.ends_with("js")
                || text.ends_with(".ts")
        };
        // An alias's target is not a setup file: it is loaded only when something imports it.
        let mut strings = package.runner_strings.clone();
        for aliases in self.configured.get(&package.folder).into_iter().flatten() {
            for target in aliases.targets() {
                if let Some(at) = strings.iter().position(|text| text == target) {
                    strings.remove(at);
                }
            }
        }
        let paths =
            strings.iter().filter(is_path).filter_map(|text| package.folder.join(text.trim_start_matches("<rootDir>")));
        paths.filter_map(|path| self.file_at(&path)).filter(|&file| !self.must_have_tests(file)).collect()
    }

    fn packages_above(&self, path: &RepoPath) -> impl Iterator<Item = &Package> {
        path.ancestors().filter_map(|folder| self.packages.get(folder))
    }

    /// The file that a path refers to, with or without its extension. TypeScript imports `.ts` files as `.js`.
    fn file_at(&self, path: &RepoPath) -> Option<FileId> {
        let find = |path: &str| FileId::find(&self.snapshot, path);
        let with_extension = |stem: &str| {
            let start = format!("{stem}.");
            let entries = self.snapshot.entries();
            let first = entries.partition_point(|entry| entry.path.as_str() < start.as_str());
            let endings = entries[first..].iter().map_while(|entry| entry.path.as_str().strip_prefix(&start));
            let rank = |ending| EXTENSIONS.iter().position(|known| *known == ending);
            endings
                .zip(first as u32..)
                .filter_map(|(ending, at)| Some((rank(ending)?, FileId(at))))
                .min()
                .map(|it| it.1)
        };
        let uncompiled = || path.as_str().rsplit_once('.').filter(|(_, ending)| EXTENSIONS[2..6].contains(ending));
        find(path.as_str()).or_else(|| with_extension(path.as_str())).or_else(|| with_extension(uncompiled()?.0))
    }

    fn file_or_index_at(&self, path: &RepoPath) -> Option<FileId> {
        self.file_at(path).or_else(|| self.file_at(&path.join("index")?))
    }

    fn file_or_entry_at(&self, path: &RepoPath) -> Option<FileId> {
        self.file_or_index_at(path).or_else(|| self.first_of(self.packages.get(path)?.candidates(".")))
    }

    fn first_of(&self, candidates: Vec<RepoPath>) -> Option<FileId> {
        candidates.iter().find_map(|path| self.file_or_index_at(path))
    }

    fn relative(&self, from: &RepoPath, specifier: &str) -> Option<FileId> {
        let path = from.parent().join(specifier)?;
        let as_package = || self.first_of(self.packages.get(&path)?.candidates("."));
        let as_file = || self.file_at(&path).filter(|_| !specifier.ends_with(['/', '.']));
        // Map an import of build output back to the source that it is built from.
        let as_built = || {
            let package = self.packages_above(&path).next()?;
            self.first_of(package.candidates(&format!("./{}", path.relative_to(package.folder.as_str())?)))
        };
        as_file().or_else(as_package).or_else(|| self.file_at(&path.join("index")?)).or_else(as_built)
    }

    fn in_workspace(&self, specifier: &str) -> Option<FileId> {
        let (name, subpath) = specifier.split_at(package_name(specifier).len());
        self.first_of(self.packages[self.folder_of_package.get(name)?].candidates(&format!(".{subpath}")))
    }

    /// Resolves commonly used aliases such as `@/`, as a fallback when the settings cannot be read.
    fn by_convention(&self, from: &RepoPath, specifier: &str) -> Option<FileId> {
        let package = self.packages_above(from).next()?;
        if specifier.starts_with('#') {
            return self.first_of(package.candidates(specifier));
        }
        let (first, rest) = specifier.split_once('/')?;
        let path = match first {
            "@" | "~" | "$lib" | "@src" => rest,
            _ if package.depends_on(first) || package.depends_on(specifier) => return None,
            _ => specifier.trim_start_matches(['@', '~']),
        };
        self.first_of(
            ["src", "src/lib", "."].iter().filter_map(|root| package.folder.join(&format!("{root}/{path}"))).collect(),
        )
    }
}

/// A file's path without its extension, or its folder if it is an `index` file.
fn as_specifier(path: &RepoPath) -> &str {
    let bare = path.as_str().rsplit_once('.').map_or(path.as_str(), |(bare, _)| bare);
    bare.strip_suffix("/index").unwrap_or(bare)
}

/// Whether a file has top-level hooks and no tests. Mocha runs such root hooks for the tests of every file.
fn holds_only_hooks(facts: &Facts) -> bool {
    let is_hook = |at: u32| {
        let called = facts.label(at).split('(').next().unwrap_or_default();
        facts.symbol(at).kind == SymbolKind::Statement
            && ["before", "beforeEach", "after", "afterEach"].contains(&called)
    };
    facts.children(0).any(is_hook) && !facts.symbols.iter().any(|at| at.traits.intersects(Traits::TEST | Traits::SUITE))
}

/// Whether the file has tests inside `if (import.meta.vitest)`.
fn has_in_source_tests(facts: &Facts) -> bool {
    facts.symbols.iter().any(|symbol| symbol.traits.contains(Traits::TEST_ONLY))
}

fn has_test_name(path: &RepoPath) -> bool {
    let mut words = path.stem().split(['.', '-', '_']);
    words.any(|word| matches!(word, "test" | "spec" | "tests" | "cy"))
        || path.stem().ends_with("Test")
        || path.stem().ends_with("Spec")
}

impl ImportResolver for NodeLayout {
    fn resolve(&self, from: FileId, module: &str) -> Option<Module> {
        let (from, specifier) = (from.path(&self.snapshot), module.split('?').next()?);
        let file = if specifier.starts_with('.') {
            self.relative(from, specifier)
        } else {
            let mut aliases = from.ancestors().filter_map(|folder| self.aliases.get(folder));
            aliases
                .find_map(|aliases| self.first_of(aliases.candidates(specifier)))
                .filter(|file| file.path(&self.snapshot) != from)
                .or_else(|| self.in_workspace(specifier))
                .or_else(|| {
                    // An alias that replaces a package with a mock applies only to tests, so it is left to
                    // `substitutes`.
                    let file = self.by_configured_alias(from, specifier).first().copied();
                    file.filter(|_| !self.is_external(from, specifier))
                })
                .or_else(|| self.by_convention(from, specifier))
        };
        file.map(Module::File)
    }

    fn fingerprint(&self) -> u64 {
        let setup = self.setup.values().flatten().map(|file| FxBuildHasher.hash_one(file));
        setup.fold(FxBuildHasher.hash_one((&self.auto_imports, self.configured_digest)), u64::wrapping_add)
    }

    fn packages(&self) -> &[Vec<FileId>] {
        &self.auto_imports.groups
    }

    fn global(&self, from: FileId, name: Name) -> Option<Module> {
        let own = [Name::of("exports"), Name::of("module")].contains(&name).then_some(Module::File(from));
        own.or_else(|| self.auto_imports.find(name).filter(|_| self.has_auto_imports(from.path(&self.snapshot))))
    }

    fn submodule(&self, _parent: Module, _name: Name) -> Option<Module> {
        None
    }

    fn neighbours(&self, _file: FileId) -> Option<Module> {
        None
    }

    fn loaded_with(&self, _file: FileId) -> Vec<FileId> {
        Vec::new()
    }

    fn is_build_script(&self, file: FileId) -> bool {
        let path = file.path(&self.snapshot);
        path.file_name().contains(".config.") && self.packages.contains_key(&path.parent())
    }

    fn named_by<'t>(&self, _from: FileId, _text: &'t str) -> Option<(Vec<Module>, &'t str)> {
        None
    }

    fn imports_from_scope(&self) -> bool {
        false
    }

    fn inexact_imports(&self) -> Option<&dyn InexactImports> {
        Some(self)
    }
}

impl InexactImports for NodeLayout {
    /// Guesses every non-test file of a workspace package whose entry point is build output, or else the files whose
    /// paths end like the specifier.
    fn guesses(&self, from: FileId, module: &str) -> Vec<FileId> {
        let files = || self.named.values().flatten().copied().filter(|&file| file != from);
        let path = |file: FileId| file.path(&self.snapshot);
        let name = package_name(module);
        let mut guesses: Vec<FileId> = match self.folder_of_package.get(name) {
            Some(folder) => files()
                .filter(|&file| path(file).is_under(folder.as_str()) && !self.test_files.contains(&file))
                .collect(),
            None if module == "#imports" => self.auto_imports.groups.concat(),
            None if module.starts_with('.') || self.packages_above(path(from)).any(|at| at.depends_on(name)) => {
                Vec::new()
            }
            None => {
                let ending = format!("/{}", module.trim_start_matches(['@', '~', '$', '#']));
                let last_part = module.split_once('/').and_then(|(_, rest)| rest.rsplit('/').next());
                let namesakes = last_part.and_then(|name| self.named.get(&Name::of(name))).into_iter().flatten();
                namesakes.copied().filter(|&file| as_specifier(path(file)).ends_with(&ending)).collect()
            }
        };
        guesses.sort_unstable();
        guesses.dedup();
        guesses
    }

    fn substitutes(&self, from: FileId, module: &str) -> Vec<FileId> {
        let specifier = module.split('?').next().unwrap_or(module);
        if specifier.is_empty() || self.configured.is_empty() {
            return Vec::new();
        }
        self.by_configured_alias(from.path(&self.snapshot), specifier)
    }

    fn looks_local(&self, from: FileId, module: &str) -> bool {
        let from = from.path(&self.snapshot);
        let specifier = module.split('?').next().unwrap_or(module);
        // Ignore generated code, since a change to its schema selects every test. Nuxt generates the modules that start
        // with `#`.
        let is_generated =
            specifier.contains("generated") || (specifier.starts_with('#') && self.has_auto_imports(from));
        if specifier.is_empty() || is_asset(specifier) || is_generated || self.is_external(from, specifier) {
            return false;
        }
        is_never_a_package(specifier)
            || self.configured_above(from).any(|aliases| aliases.is_incomplete || aliases.maps(specifier))
    }
}

impl TestCollector for NodeLayout {
    fn rules(&self) -> CollectionRules {
        CollectionRules { composes_annotations: false, collects_imports: false }
    }

    fn collects(&self, file: FileId) -> bool {
        self.test_files.contains(&file) || self.in_source_tests.contains(&file)
    }

    fn must_have_tests(&self, file: FileId) -> bool {
        [".test", ".spec", "-test", "-spec"].iter().any(|ending| file.path(&self.snapshot).stem().ends_with(ending))
            || self.script_tests.contains(&file)
    }

    fn setup(&self) -> Option<&dyn TestSetup> {
        Some(self)
    }

    fn inline_tests(&self) -> Option<&dyn InlineTests> {
        Some(self)
    }

    fn fixtures(&self) -> Option<&dyn Fixtures> {
        None
    }

    fn doctests(&self) -> Option<&dyn Doctests> {
        None
    }

    fn test_filter(&self) -> Option<&dyn TestFilter> {
        None
    }
}

impl TestSetup for NodeLayout {
    fn setup_files(&self, test_file: FileId) -> Vec<FileId> {
        test_file
            .path(&self.snapshot)
            .ancestors()
            .filter_map(|folder| self.setup.get(folder))
            .flatten()
            .copied()
            .collect()
    }

    fn is_setup(&self, file: FileId) -> bool {
        self.setup_files(file).contains(&file)
    }
}

impl InlineTests for NodeLayout {
    fn has_inline_tests(&self, file: FileId) -> bool {
        self.in_source_tests.contains(&file)
    }

    fn is_only_for_tests(&self, _file: FileId) -> bool {
        false
    }
}
