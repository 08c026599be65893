//! Reads `Cargo.lock`.

use crate::engine::languages::locks::{Lock, LockFiles};

pub(super) static FILES: LockFiles = LockFiles {
    read: |name, text| (name == "Cargo.lock").then(|| Lock::from_toml(text, plain, |it| it.get("source").is_none()))?,
    provides: |package, module| package == module,
    tools: &[],
    global_name: |package| Some(package.to_owned()),
};

fn plain(name: &str) -> String {
    name.replace('-', "_")
}
