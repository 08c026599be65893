//! Packages that compile against a C library, on a machine that lacks its headers.

use std::sync::LazyLock;

use regex::Regex;

use super::{Project, Virtualenv, pip};
use crate::engine::tools::installs::{InstallError, LeftOutDependency};

/// How GCC, Clang and the usual build scripts say what they lack.
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"fatal error: '?([\w./+-]+\.h(?:pp)?)'?(?:: No such file| file not found)",
        r"\b(pg_config) executable not found",
        r"\b([\w-]+[_-]config): (?:command )?not found",
        r"Could not run ([\w-]+-config)",
        r"Command 'pkg-config --exists ([\w.+-]+)' returned non-zero",
        r"Package '([\w.+-]+)',? (?:required by '[^']*', )?(?:was )?not found",
    ];
    Regex::new(&patterns.join("|")).expect("a valid pattern")
});
static PSYCOPG2: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^psycopg2((?:\s*,?\s*[<>=!~]=?=?\s*[0-9][\w.*]*)*)(?:$|[\s;#\\])").expect("a valid pattern")
});

/// How pip, uv and Poetry name a package that they could not build. uv and Poetry add its version.
static NOT_BUILT: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"Failed to (?:download and )?build `([\w.-]+)==([\w.+!]+)`",
        r#"--use-pep517 "([\w.-]+) \(==([\w.+!]+)\)"#,
        r"Failed (?:building wheel for |to build ')([\w.-]+)",
    ];
    Regex::new(&patterns.join("|")).expect("a valid pattern")
});
static SOURCE_ARCHIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:Downloading|Using cached) (?:\S*/)?([\w.-]+?)-(\d[\w.+!]*)\.(?:tar\.gz|zip)")
        .expect("a valid pattern")
});

/// Arguments: the virtualenv, a package's name and version, and what its build lacks. Records the package as installed,
/// with no files, so that installers pass over it. It also adds the package to a list.
const RECORD_AS_INSTALLED: &str = r#"record=$(echo "$1"/lib/python*/site-packages)/$2-$3.dist-info
mkdir "$record" && : >"$record/RECORD" && printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n' "$2" "$3" >"$record/METADATA" &&
echo "$2 $4" >>"$1/left-out""#;
const MAX_LEFT_OUT: usize = 4;

/// Runs an install. If psycopg2 does not compile, its authors' binary wheel stands in for it. Any other package that
/// lacks a C library is left out, since it is often a driver that the tests do not use.
pub fn install(
    project: &Project,
    virtualenv: &Virtualenv,
    installer: impl Fn() -> Result<(), InstallError>,
) -> Result<(), InstallError> {
    let mut result = installer();
    if let Err(InstallError::Failed { output, .. }) = &result
        && ["psycopg2", "psycopg.org", "pg_config"].iter().any(|sign| output.contains(sign))
    {
        let mut requirements = pip::locked_pins(project);
        requirements.extend(pip::declared_words(project));
        let binary =
            virtualenv.pip("install").arg("--only-binary=:all:").arg(psycopg2_binary_requirement(&requirements));
        if project.root.attempt(&binary)?.succeeded() {
            project.root.run(&virtualenv.script("psycopg2", include_str!("psycopg2_binary.sh"))?)?;
            result = installer();
        }
    }
    for _ in 0..MAX_LEFT_OUT {
        let output = project.root.installer.notes.failed_output.take();
        let (Err(InstallError::Failed { .. }), Some(lacking), Some((name, version))) =
            (&result, missing(&output), unbuilt_package(&output))
        else {
            break;
        };
        let record = virtualenv.script("record", RECORD_AS_INSTALLED)?.args([&name, version, lacking]);
        if !project.root.attempt(&record)?.succeeded() {
            break;
        }
        result = installer();
    }
    result.map_err(name_missing_header)
}

/// Reports the packages that the virtualenv lacks, whether it is fresh or restored.
pub fn note_left_out(project: &Project, virtualenv: &Virtualenv) {
    let list = project.root.workspace().text(&virtualenv.folder.join("left-out")).unwrap_or_default();
    let packages = list.lines().filter_map(|line| line.split_once(' '));
    let packages = packages.map(|(name, missing)| LeftOutDependency { name: name.into(), missing: missing.into() });
    project.root.installer.notes.left_out.borrow_mut().extend(packages);
}

/// The name and version of the published package whose build failed. An old pip does not name it, but it is then the
/// last one whose source was downloaded.
fn unbuilt_package(output: &str) -> Option<(String, &str)> {
    let normalise = |name: &str| name.to_lowercase().replace(['-', '.'], "_");
    let named = NOT_BUILT.captures(output);
    let mut parts = named.iter().flat_map(|found| found.iter().skip(1).flatten()).map(|part| part.as_str());
    let name = parts.next().map(normalise);
    if let Some(version) = parts.next() {
        return Some((name?, version));
    }
    let archives = SOURCE_ARCHIVE.captures_iter(output).map(|found| found.extract::<2>().1);
    let archives = archives.map(|[name, version]| (normalise(name), version));
    archives.filter(|(own, _)| name.as_ref().is_none_or(|name| name == own)).last()
}

/// The requirement for the binary wheel, in the first range that the project gives for psycopg2.
fn psycopg2_binary_requirement(requirements: &[String]) -> String {
    let mut ranges =
        requirements.iter().filter_map(|requirement| Some(PSYCOPG2.captures(requirement)?.get(1)?.as_str()));
    format!("psycopg2-binary{}", ranges.find(|range| !range.is_empty()).unwrap_or_default().replace(' ', ""))
}

fn name_missing_header(error: InstallError) -> InstallError {
    let InstallError::Failed { mut cause, output } = error else { return error };
    if let Some(name) = missing(&output) {
        cause = format!(
            "{cause}. A dependency compiles against a C library, and `{name}` is missing. \
             Install that library's development package where Sprag runs"
        );
    }
    InstallError::Failed { cause, output }
}

fn missing(output: &str) -> Option<&str> {
    MISSING.captures(output)?.iter().skip(1).flatten().next().map(|name| name.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_binary_wheel_keeps_the_projects_range() {
        let binary =
            |requirement: &str| psycopg2_binary_requirement(&["psycopg2-pool==1".to_owned(), requirement.to_owned()]);
        assert_eq!(binary("psycopg2==2.9.9 \\"), "psycopg2-binary==2.9.9");
        assert_eq!(binary("psycopg2 >= 2.8, <3; os_name == 'posix'"), "psycopg2-binary>=2.8,<3");
        assert_eq!(binary("psycopg2"), "psycopg2-binary");
    }

    #[test]
    fn the_package_that_did_not_build_is_found_in_each_installers_output() {
        let downloads = "  Downloading python-ldap-3.4.4.tar.gz (377 kB)\n  Using cached docopt-0.6.2.tar.gz (25 kB)\n";
        let ldap = Some(("python_ldap".to_owned(), "3.4.4"));
        assert_eq!(unbuilt_package(&format!("{downloads}  ERROR: Failed building wheel for python-ldap")), ldap);
        assert_eq!(unbuilt_package("  × Failed to build `python-ldap==3.4.4`"), ldap);
        assert_eq!(unbuilt_package(r#"pip wheel --no-cache-dir --use-pep517 "python-ldap (==3.4.4)"'"#), ldap);
        assert_eq!(unbuilt_package(downloads), Some(("docopt".to_owned(), "0.6.2")));
        assert_eq!(unbuilt_package(&format!("{downloads}ERROR: Failed building wheel for the-project")), None);
    }

    #[test]
    fn what_a_build_lacks_is_named() {
        assert_eq!(missing("a.c:1:10: fatal error: sasl/sasl.h: No such file or directory"), Some("sasl/sasl.h"));
        assert_eq!(missing("a.c:1:10: fatal error: 'lber.h' file not found"), Some("lber.h"));
        assert_eq!(missing("/bin/sh: 1: mysql_config: not found"), Some("mysql_config"));
        assert_eq!(missing("No matching distribution found for nothing"), None);
    }
}
