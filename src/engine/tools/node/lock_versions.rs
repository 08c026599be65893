//! Which major version of its package manager a lock file needs, for projects that pin none.

/// Yarn 1 has no `__metadata`. A later Yarn refuses to install from another generation's lock file without rewriting it.
pub(super) fn yarn(lock: &str) -> &'static str {
    let Some((_, metadata)) = lock.split_once("__metadata:") else { return "1" };
    match number_after(metadata, "version:") {
        Some(..=4) => "2",
        Some(5..=6) => "3",
        _ => "4",
    }
}

pub(super) fn pnpm(lock: &str) -> Option<&'static str> {
    Some(match number_after(lock, "lockfileVersion:")? {
        ..=5 => "7",
        6 => "8",
        _ => "10",
    })
}

fn number_after(text: &str, key: &str) -> Option<u32> {
    let value = text.split_once(key)?.1.trim_start_matches([' ', '\'', '"']);
    value.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_tells_its_managers_generation() {
        assert_eq!(yarn("# yarn lockfile v1\n\nms@2:\n  version \"2.1.3\"\n"), "1");
        assert_eq!(yarn("__metadata:\r\n  version: 6\r\n  cacheKey: 8\r\n"), "3");
        assert_eq!(yarn("__metadata:\n  version: 8\n"), "4");
        assert_eq!(["lockfileVersion: 5.4", "lockfileVersion: '9.0'", ""].map(pnpm), [Some("7"), Some("10"), None]);
    }
}
