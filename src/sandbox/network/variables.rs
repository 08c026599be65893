//! The variables that lead an install's tools to the proxy, and make them trust it.

use std::collections::BTreeMap;

use super::authority::{JAVA_FILE, PEM_FILE};
use super::mirrors::CERTIFICATES;
use super::{PORT, Routes};

/// Default variables, which an install may override.
const DEFAULTS: [(&str, &str); 7] = [
    // Browsers are large, and come from hosts that are not allowed.
    ("CHROMEDRIVER_SKIP_DOWNLOAD", "true"),
    ("CYPRESS_INSTALL_BINARY", "0"),
    ("PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD", "1"),
    ("PUPPETEER_SKIP_CHROMIUM_DOWNLOAD", "1"),
    ("PUPPETEER_SKIP_DOWNLOAD", "1"),
    // An audit uploads the list of dependencies, which the proxy would refuse.
    ("COMPOSER_NO_AUDIT", "1"),
    ("npm_config_audit", "false"),
];

/// Lock files often name public repositories by these addresses, which no HTTP proxy can serve.
const GITHUB_WITHOUT_HTTPS: [&str; 3] = ["ssh://git@github.com/", "git@github.com:", "git://github.com/"];

/// Completes an install's variables. `folder` is where the install sees the authority's certificate.
pub fn set_install_variables(variables: &mut BTreeMap<String, String>, routes: &Routes, folder: &str) {
    variables.extend(routes.tokens.variables.clone());
    for (name, value) in DEFAULTS {
        variables.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }

    for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
        variables.insert(name.to_owned(), format!("http://127.0.0.1:{PORT}"));
    }
    variables.insert("NODE_USE_ENV_PROXY".into(), "1".into());

    // The proxy answers for every host, so its authority is the only one that is needed.
    for name in CERTIFICATES.split(' ').chain(["pnpm_config_cafile"]) {
        variables.insert(name.to_owned(), format!("{folder}/{PEM_FILE}"));
    }
    variables.remove("SSL_CERT_DIR");

    let mut java: Vec<String> = variables.remove("JAVA_TOOL_OPTIONS").into_iter().collect();
    java.extend(["http", "https"].map(|it| format!("-D{it}.proxyHost=127.0.0.1 -D{it}.proxyPort={PORT}")));
    java.push(format!("-Djavax.net.ssl.trustStore={folder}/{JAVA_FILE} -Djavax.net.ssl.trustStoreType=JKS"));
    variables.insert("JAVA_TOOL_OPTIONS".into(), java.join(" "));

    let present = variables.get("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u16>().ok());
    let mut count = usize::from(present.unwrap_or(0));
    for address in GITHUB_WITHOUT_HTTPS {
        variables.insert(format!("GIT_CONFIG_KEY_{count}"), "url.https://github.com/.insteadOf".into());
        variables.insert(format!("GIT_CONFIG_VALUE_{count}"), address.into());
        count += 1;
    }
    variables.insert("GIT_CONFIG_COUNT".into(), count.to_string());
}
