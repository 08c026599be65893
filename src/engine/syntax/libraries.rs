//! Derives a symbol's traits from the libraries that it imports. For example, `subprocess` starts programs.

use super::facts::Traits;

/// For each set of traits, the modules that imply it, including their submodules. A member follows its module after a
/// dot, as in `std.process.Command`.
pub(crate) type Libraries = [(Traits, &'static [&'static str])];

pub(crate) fn traits_of(libraries: &Libraries, module: &str, members: &[&str]) -> Traits {
    let is_imported = |known: &&str| match module.strip_prefix(known) {
        Some(rest) => rest.is_empty() || rest.starts_with(['.', '/']),
        None => (known.strip_prefix(module).and_then(|rest| rest.strip_prefix('.')))
            .is_some_and(|rest| members.iter().copied().take(rest.split('.').count()).eq(rest.split('.'))),
    };
    let imported = libraries.iter().filter(|(_, modules)| modules.iter().any(is_imported));
    imported.map(|(traits, _)| *traits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_known_by_whole_names() {
        let libraries: &Libraries = &[(Traits::RUNS_PROGRAM, &["shell", "std.process.Command"])];
        let is_known = |module, members| !traits_of(libraries, module, members).is_empty();
        assert!(is_known("shell", &[]) && is_known("shell/async", &["run"]));
        assert!(is_known("std", &["process", "Command"]) && is_known("std.process", &["Command"]));
        assert!(!is_known("shellfish", &[]) && !is_known("std", &["process"]) && !is_known("std", &[]));
    }
}
