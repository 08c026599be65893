//! Finds the servers that tests expect on this machine, where no workflow or Compose file names them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::services;
use super::shell::Variables;
use crate::engine::tools::Package;
use crate::engine::tools::package::is_foreign;
use crate::engine::tools::provision::{ServiceKind, ServiceRequest};

/// Bounds the work in a large suite.
const MOST_FILES: usize = 300;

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

/// One server of each kind for which `manifests` name a client, and a test file has a local URL with the usual port.
pub(super) fn servers_in_tests(package: &Package, manifests: &str) -> Vec<ServiceRequest> {
    let mut wanted = SERVERS.to_vec();
    wanted.retain(|(kind, ..)| services::has_client(manifests, *kind));
    let mut found = Vec::new();
    let tests = package.files().filter(|path| package.relative(path).contains("test") && !is_foreign(path));
    for path in tests.take(MOST_FILES) {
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
            let line = text[..url.get(0).map_or(0, |whole| whole.start())].matches('\n').count() + 1;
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
