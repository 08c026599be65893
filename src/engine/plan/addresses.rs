//! Finds the servers that tests expect on this machine, where no workflow or Compose file names them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::services;
use super::shell::Variables;
use crate::engine::model::RepoPath;
use crate::engine::tools::Package;
use crate::engine::tools::package::is_foreign;
use crate::engine::tools::provision::{ServiceKind, ServiceRequest};

/// Bounds the work in a large suite.
const MAX_FILES: usize = 300;

/// Each kind with its image and its usual port.
const SERVERS: [(ServiceKind, &str, &str); 3] = [
    (ServiceKind::Postgresql, "postgres", "5432"),
    (ServiceKind::Redis, "redis", "6379"),
    (ServiceKind::Mongodb, "mongo", "27017"),
];

static URL: LazyLock<Regex> = LazyLock::new(|| {
    let login = r"(?:(?<user>\w*)(?::(?<password>[\w-]*))?@)?";
    let place = r"(?:localhost|127\.0\.0\.1)(?::(?<port>\d+))?(?:/(?<database>[\w-]+))?";
    Regex::new(&format!(r"(?<image>postgres|redis|mongo)[\w+]*://{login}{place}")).expect("a valid pattern")
});

/// CI configuration that Sprag does not follow, but searches for server names. Workflows are included because one may
/// delegate its tests to another repository's workflow.
const OTHER_CI_FILES: [&str; 4] = [".travis.yml", ".circleci/config.yml", ".gitlab-ci.yml", ".github/workflows"];

/// Infers the servers that a package's tests need, at most one of each kind. A server is needed if `manifests` names a
/// client library for it, and either a test file contains its local URL or port, or the CI configuration names it.
pub(super) fn expected_servers(package: &Package, manifests: &str) -> Vec<ServiceRequest> {
    let mut found = servers_in_tests(package, manifests);
    for (kind, image, port) in SERVERS {
        if !services::has_client(manifests, kind) || found.iter().any(|server| server.kind == kind) {
            continue;
        }
        let address = Regex::new(&format!(r#"(?i)(?:localhost:|127\.0\.0\.1:|["']:|port\W{{1,4}}){port}\b"#));
        let mention =
            Regex::new(&format!(r"(?m)^\s*(?:-\s*(?:image:\s*)?(?:\w+/)?|services:.*|uses:.*workflows/.*){image}"));
        let ci_files = package.snapshot.files().map(|entry| &entry.path);
        let ci_files = ci_files.filter(|path| OTHER_CI_FILES.iter().any(|name| path.is_under(name)));
        let source = first_match(package, test_files(package), &address.expect("a valid pattern"))
            .or_else(|| first_match(package, ci_files, &mention.expect("a valid pattern")));
        let trusting = Variables::from([("POSTGRES_HOST_AUTH_METHOD".to_owned(), "trust".to_owned())]);
        found.extend(source.and_then(|source| services::request(image, "", &[], trusting, source).ok()));
    }
    found
}

fn test_files(package: &Package) -> impl Iterator<Item = &RepoPath> {
    package.files().filter(|path| package.relative(path).contains("test") && !is_foreign(path)).take(MAX_FILES)
}

/// The file and line of the first match of `pattern` in these files.
fn first_match<'a>(
    package: &Package,
    mut files: impl Iterator<Item = &'a RepoPath>,
    pattern: &Regex,
) -> Option<String> {
    files.find_map(|path| {
        let text = package.snapshot.text(path.as_str())?;
        Some(format!("{path}:{}", line_at(&text, pattern.find(&text)?.end())))
    })
}

fn line_at(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

fn servers_in_tests(package: &Package, manifests: &str) -> Vec<ServiceRequest> {
    let mut wanted = SERVERS.to_vec();
    wanted.retain(|(kind, ..)| services::has_client(manifests, *kind));
    let mut found = Vec::new();
    for path in test_files(package) {
        if wanted.is_empty() {
            break;
        }
        let Some(text) = package.snapshot.text(path.as_str()) else { continue };
        for url in URL.captures_iter(&text) {
            let fits = |(_, image, port): &(ServiceKind, &str, &str)| {
                url["image"] == **image && url.name("port").is_none_or(|own| own.as_str() == *port)
            };
            let Some(place) = wanted.iter().position(fits) else { continue };
            let (_, image, _) = wanted.remove(place);
            let line = line_at(&text, url.get(0).map_or(0, |whole| whole.start()));
            found.extend(services::request(image, "", &[], postgresql_login(&url), format!("{path}:{line}")).ok());
        }
    }
    found
}

/// The image's variables that create the URL's user and database. Other servers ignore them.
fn postgresql_login(url: &Captures) -> Variables {
    let mut variables = Variables::from([("POSTGRES_HOST_AUTH_METHOD".to_owned(), "trust".to_owned())]);
    for (part, name) in [("user", "POSTGRES_USER"), ("password", "POSTGRES_PASSWORD"), ("database", "POSTGRES_DB")] {
        if let Some(value) = url.name(part) {
            variables.insert(name.to_owned(), value.as_str().to_owned());
        }
    }
    variables
}
