//! Packages that compile against a C library, on a machine that lacks its headers.

use std::sync::LazyLock;

use regex::Regex;

use super::{Project, Virtualenv, pip};
use crate::engine::tools::installs::InstallError;

/// How GCC, Clang and the usual build scripts say what they lack.
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"fatal error: '?([\w./+-]+\.h(?:pp)?)'?(?:: No such file| file not found)",
        r"\b(pg_config) executable not found",
        r"\b([\w-]+[_-]config): (?:command )?not found",
        r"Package '([\w.+-]+)',? (?:required by '[^']*', )?(?:was )?not found",
    ];
    Regex::new(&patterns.join("|")).expect("a valid pattern")
});
static PSYCOPG2: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^psycopg2((?:\s*,?\s*[<>=!~]=?=?\s*[0-9][\w.*]*)*)(?:$|[\s;#\\])").expect("a valid pattern")
});

/// Runs an install. If psycopg2 does not compile, its authors' binary wheel stands in for it.
pub fn install(
    project: &Project,
    virtualenv: &Virtualenv,
    installer: fn(&Project, &Virtualenv) -> Result<(), InstallError>,
) -> Result<(), InstallError> {
    let mut result = installer(project, virtualenv);
    if let Err(InstallError::Failed { output, .. }) = &result
        && ["psycopg2", "psycopg.org", "pg_config"].iter().any(|sign| output.contains(sign))
    {
        let mut requirements = pip::locked_pins(project);
        requirements.extend(pip::declared_words(project));
        let twin = virtualenv.pip("install").arg("--only-binary=:all:").arg(psycopg2_binary_requirement(&requirements));
        if project.root.attempt(&twin)?.succeeded() {
            project.root.run(&virtualenv.script("psycopg2", include_str!("psycopg2_binary.sh"))?)?;
            result = installer(project, virtualenv);
        }
    }
    result.map_err(name_missing_header)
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
    fn the_twin_keeps_the_projects_range() {
        let twin =
            |requirement: &str| psycopg2_binary_requirement(&["psycopg2-pool==1".to_owned(), requirement.to_owned()]);
        assert_eq!(twin("psycopg2==2.9.9 \\"), "psycopg2-binary==2.9.9");
        assert_eq!(twin("psycopg2 >= 2.8, <3; os_name == 'posix'"), "psycopg2-binary>=2.8,<3");
        assert_eq!(twin("psycopg2"), "psycopg2-binary");
    }

    #[test]
    fn what_a_build_lacks_is_named() {
        assert_eq!(missing("a.c:1:10: fatal error: sasl/sasl.h: No such file or directory"), Some("sasl/sasl.h"));
        assert_eq!(missing("a.c:1:10: fatal error: 'lber.h' file not found"), Some("lber.h"));
        assert_eq!(missing("/bin/sh: 1: mysql_config: not found"), Some("mysql_config"));
        assert_eq!(missing("No matching distribution found for nothing"), None);
    }
}
