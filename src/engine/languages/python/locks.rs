//! Reads the lock files of uv, Poetry and PDM.

use crate::engine::languages::locks::{Lock, LockFiles};

/// Well-known packages whose module has another name.
#[rustfmt::skip]
const MODULES: [(&str, &str); 9] = [
    ("pyyaml", "yaml"), ("pillow", "pil"), ("beautifulsoup4", "bs4"), ("djangorestframework", "rest_framework"),
    ("scikit_learn", "sklearn"), ("pyjwt", "jwt"), ("attrs", "attr"), ("opencv_python", "cv2"),
    ("django_filter", "django_filters"),
];

pub(super) static FILES: LockFiles = LockFiles {
    read,
    provides: |package, module| {
        let top = plain(module.split('.').next().unwrap_or(module));
        package == top || package.strip_prefix("python_") == Some(&top) || MODULES.contains(&(package, &top))
    },
    tools: &["pytest", "pluggy", "coverage", "hypothesis", "anyio", "setuptools", "tox", "nox", "django"],
    global_name: |_| None,
};

fn plain(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}

fn read(name: &str, text: &str) -> Option<Lock> {
    let is_own = |package: &toml::Value| {
        let source = package.get("source");
        ["editable", "virtual"].iter().any(|kind| source.is_some_and(|source| source.get(kind).is_some()))
    };
    ["uv.lock", "poetry.lock", "pdm.lock"].contains(&name).then(|| Lock::from_toml(text, plain, is_own))?
}
