//! Reads `go.mod` and `go.sum`. Neither says which of the modules depend on each other.

use crate::engine::languages::locks::{Lock, LockFiles};

pub(super) static FILES: LockFiles = LockFiles {
    read,
    provides: |package, module| {
        module.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    },
    // Many other modules depend on these, so they can affect tests that do not import them.
    tools: &["golang.org/x/", "google.golang.org/", "gopkg.in/yaml", "go.opentelemetry.io/", "k8s.io/"],
    global_name: |_| None,
};

fn read(name: &str, text: &str) -> Option<Lock> {
    if !["go.mod", "go.sum"].contains(&name) {
        return None;
    }
    let mut lock = Lock::default();
    let mut is_required = name == "go.sum";
    for line in text.lines().map(|line| line.split("//").next().unwrap_or_default()) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["require", "("] => is_required = true,
            [")"] => is_required = false,
            ["require", module, version] => lock.add(module, version.to_owned(), []),
            [module, version, ..] if is_required => lock.add(module, version.to_owned(), []),
            _ => lock.settings += line.trim(),
        }
    }
    Some(lock)
}
