//! Classifies an import by its specifier alone.

#[rustfmt::skip]
const BUILT_INS: [&str; 42] = [
    "assert", "async_hooks", "buffer", "child_process", "cluster", "console", "constants", "crypto", "dgram",
    "diagnostics_channel", "dns", "domain", "events", "fs", "http", "http2", "https", "inspector", "module", "net",
    "os", "path", "perf_hooks", "process", "punycode", "querystring", "readline", "repl", "stream", "string_decoder",
    "sys", "timers", "tls", "trace_events", "tty", "url", "util", "v8", "vm", "wasi", "worker_threads", "zlib",
];
#[rustfmt::skip]
const ASSET_ENDINGS: [&str; 22] = [
    "css", "scss", "sass", "less", "styl", "json", "yaml", "yml", "md", "txt", "html", "svg", "png", "jpg", "jpeg",
    "gif", "webp", "ico", "woff", "woff2", "node", "wasm",
];

/// The package part of a specifier: `a` for `a/b`, and `@a/b` for `@a/b/c`.
pub fn package_name(specifier: &str) -> &str {
    specifier.match_indices('/').nth(specifier.starts_with('@').into()).map_or(specifier, |(at, _)| &specifier[..at])
}

/// Whether Node, a runner or a bundler's plug-in provides the module, so that no manifest needs to list it.
pub fn is_provided(specifier: &str) -> bool {
    specifier.contains(':') || specifier.starts_with("@jest/") || BUILT_INS.contains(&package_name(specifier))
}

/// Whether it names a file that is not code.
pub fn is_asset(specifier: &str) -> bool {
    specifier.rsplit_once('.').is_some_and(|(_, ending)| ASSET_ENDINGS.contains(&ending))
}

/// Whether no published package can have this name.
pub fn is_never_a_package(specifier: &str) -> bool {
    [".", "@/", "@@/", "~/", "~~/", "$lib/", "#"].iter().any(|start| specifier.starts_with(start))
}
