//! `app-manifest.yml`: the permissions and events that the App requests from GitHub.

use serde::{Deserialize, Serialize};

use crate::github::Permissions;

#[derive(Deserialize, Serialize)]
pub struct Manifest {
    pub name: String,
    description: String,
    pub url: String,
    pub hook_attributes: HookAttributes,
    pub redirect_url: Option<String>,
    public: bool,
    pub default_permissions: Permissions,
    pub default_events: Vec<String>,
}

#[derive(Deserialize, Serialize)]
pub struct HookAttributes {
    pub url: String,
}

impl Manifest {
    pub fn load() -> Self {
        serde_saphyr::from_str(include_str!("../../app-manifest.yml")).expect("the manifest is valid")
    }
}

/// The permissions in `wanted` that `granted` lacks or has at a lower level, each as `name: level`.
pub fn missing_permissions(wanted: &Permissions, granted: &Permissions) -> Vec<String> {
    let rank = |level: Option<&String>| {
        ["read", "write", "admin"].iter().position(|known| level.is_some_and(|it| it == known))
    };
    let lacking = wanted.iter().filter(|(name, level)| rank(granted.get(*name)) < rank(Some(level)));
    lacking.map(|(name, level)| format!("{name}: {level}")).collect()
}
