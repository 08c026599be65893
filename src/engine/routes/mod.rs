//! Finds the HTTP routes that a program registers.
//!
//! Each language lowers its syntax to one [`program`] form. The machine runs those programs in the abstract, and asks
//! each [`Framework`] what the calls of its package mean. What they register with routers is then read off as a table.

mod applications;
mod doubts;
pub(crate) mod lowering;
pub(crate) mod machine;
pub(crate) mod paths;
pub mod program;
mod project;
pub(crate) mod routers;
mod table;
pub(crate) mod value;

use serde::{Deserialize, Serialize};
use tree_sitter::Tree;

pub use self::applications::{Application, Found, Served};
pub use self::doubts::BlindSpot;
pub use self::machine::Machine;
use self::program::Program;
use self::project::{Project, is_within};
pub use self::routers::RouterId;
pub use self::value::{Call, Site, Value};
use crate::engine::model::{Gap, RepoPath};
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::{Facts, Name};
use crate::engine::syntax::layout::{FileId, ImportResolver};
use crate::engine::wording::RouteGap;

/// Raise this whenever the same programs would give other routes.
pub const ROUTES_VERSION: u32 = 10;
/// Room for the machine at its greatest depth, in an unoptimised build. Only what is used is ever mapped.
const STACK_BYTES: usize = 256 << 20;

/// A byte of a file's decoded text. It stands for the innermost symbol there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub file: FileId,
    pub byte: u32,
}

/// A language's web frameworks.
pub trait WebStack: Sync {
    fn lower(&self, tree: &Tree, source: &str) -> Program;

    fn frameworks(&self) -> &'static [&'static dyn Framework];

    /// The packages of well-known frameworks whose routes are not read. A use of one is a gap.
    fn unread_frameworks(&self) -> &'static [&'static str];

    /// Whether methods stand outside their types.
    fn has_outside_methods(&self) -> bool;
}

/// The meaning of one library's names.
pub trait Framework: Sync {
    /// The modules that it is imported from. Those below them count too.
    fn packages(&self) -> &'static [&'static str] {
        &[]
    }

    /// A file that imports it can make a router only if it uses one of these names.
    fn keywords(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether the package itself makes a router, under whatever name a file gives it.
    fn is_callable(&self) -> bool {
        false
    }

    /// Whether a file is worth running though it does not import the framework.
    fn is_entry(&self, _facts: &Facts) -> bool {
        false
    }

    /// Whether a file defines a route just by where it lies.
    fn is_route_file(&self, _snapshot: &Snapshot, _path: &RepoPath) -> bool {
        false
    }

    /// Whether a class may get routes from its supertypes, in a file that does not import the framework.
    fn follows_subtypes(&self) -> bool {
        false
    }

    /// Whether routers are values that the importers of a file may add to.
    fn follows_importers(&self) -> bool {
        true
    }

    /// Whether a file that nothing imports may be loaded by a pattern and handed one of its routers.
    fn has_plug_ins(&self) -> bool {
        self.follows_importers()
    }

    /// The result of calling a dotted name, if it is this framework's.
    fn call(&self, _machine: &mut Machine, _name: &str, _call: &Call) -> Option<Value> {
        None
    }

    /// The result of calling a method of one of its routers. Given `None`, a decorator's call comes again once it is
    /// applied, with [`Call::decorated`].
    fn method(&self, _machine: &mut Machine, _router: RouterId, _name: &str, _call: &Call) -> Option<Value> {
        None
    }

    /// A router for a parameter or field of which only the type is known.
    fn declared(&self, _machine: &mut Machine, _name: &str, _site: Site) -> Option<RouterId> {
        None
    }

    /// Registers what is declared rather than called, once all code has run.
    fn finish(&self, _machine: &mut Machine) {}

    /// A part of a path with its parameters in plain braces.
    fn spell(&self, path: &str) -> String {
        paths::from_braces(path)
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join(prefix, path)
    }
}

/// One language's part of a commit.
pub trait Codebase: Sync {
    fn snapshot(&self) -> &Snapshot;

    fn layout(&self) -> &dyn ImportResolver;

    /// Sorted by id.
    fn files(&self) -> &[(FileId, &Facts)];

    fn is_test_code(&self, file: FileId) -> bool;

    /// `None` if the file cannot be read.
    fn program(&self, file: FileId) -> Option<Program>;
}

/// Whether a file uses, imports or defines one of the names.
pub(crate) fn mentions(facts: &Facts, names: &[&str]) -> bool {
    names.iter().map(|name| Name::of(name)).any(|name| {
        facts.paths.iter().any(|step| step.name == name)
            || facts.symbols.iter().any(|symbol| symbol.name == name)
            || facts.imports.iter().any(|import| import.members.contains(&name))
    })
}

pub fn find(stack: &dyn WebStack, code: &dyn Codebase) -> Found {
    let mut found = run(stack, code);
    found.gaps.extend(unread_frameworks(stack, code));
    found
}

/// One gap for each framework that production code imports and Sprag does not read.
fn unread_frameworks(stack: &dyn WebStack, code: &dyn Codebase) -> Vec<Gap> {
    let mut unseen = stack.unread_frameworks().to_vec();
    let mut gaps = Vec::new();
    // Where imports load code, one that loads nothing is only for types. In Java and Rust, none loads anything.
    let mut all_imports = code.files().iter().flat_map(|(_, facts)| &facts.imports);
    let imports_load_code = all_imports.any(|import| import.loaded_by.is_some());
    for &(file, facts) in code.files() {
        for import in facts.imports.iter().filter(|import| import.loaded_by.is_some() || !imports_load_code) {
            let module = facts.text(import.module);
            let is_imported = |package: &&str| {
                // A module may be imported as a member of its package, as in `from aiohttp import web`.
                let is_member = |(parent, last)| parent == module && import.members.first() == Some(&Name::of(last));
                is_within(module, package) || package.rsplit_once('.').is_some_and(is_member)
            };
            let Some(at) = unseen.iter().position(is_imported) else { continue };
            if code.is_test_code(file) || code.layout().resolve(file, module).is_some() {
                continue;
            }
            gaps.push(unread_framework(file.path(code.snapshot()), unseen.remove(at)));
        }
    }
    gaps
}

/// Whether a module belongs to a framework that Sprag knows: a supported one, or one listed as unsupported.
pub fn is_known_package(stack: &dyn WebStack, module: &str) -> bool {
    let read = stack.frameworks().iter().flat_map(|framework| framework.packages());
    read.chain(stack.unread_frameworks()).any(|package| is_within(module, package) || is_within(package, module))
}

pub fn unread_framework(path: &RepoPath, package: &str) -> Gap {
    RouteGap::UnreadFramework { path, package }.into()
}

fn run(stack: &dyn WebStack, code: &dyn Codebase) -> Found {
    let Some(project) = Project::gather(stack, code) else { return Found::default() };
    std::thread::scope(|scope| {
        let work = || applications::read(&mut Machine::run(&project));
        let thread = std::thread::Builder::new().name("routes".into()).stack_size(STACK_BYTES);
        match thread.spawn_scoped(scope, work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => Found::failed(&error),
        }
    })
}
