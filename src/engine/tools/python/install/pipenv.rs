//! Reads Pipenv's files, so that pip can install what they list.

use toml::Value;

use super::project::texts;
use crate::engine::tools::installs::Folder;

/// The entries of one table of the `Pipfile`, in pip's form. The project itself is installed separately.
pub fn requirements(root: &Folder, table: &str) -> Vec<String> {
    let pipfile = root.toml("Pipfile");
    let entries = pipfile.get(table).and_then(Value::as_table).into_iter().flatten();
    entries.filter_map(|(name, wanted)| requirement(name, wanted)).collect()
}

fn requirement(name: &str, wanted: &Value) -> Option<String> {
    let text = |key: &str| wanted.get(key).and_then(Value::as_str);
    if text("path").is_some() {
        return None;
    }
    let extras = texts(wanted.get("extras")).join(",");
    let extras = if extras.is_empty() { extras } else { format!("[{extras}]") };
    let version = match (text("git"), text("file")) {
        (Some(git), _) => {
            let reference = text("ref").map(|it| format!("@{it}")).unwrap_or_default();
            format!(" @ git+{}{reference}", git.trim_start_matches("git+"))
        }
        (None, Some(file)) => format!(" @ {file}"),
        (None, None) => wanted.as_str().or(text("version")).filter(|it| *it != "*").unwrap_or_default().to_owned(),
    };
    let markers =
        text("markers").map(str::to_owned).or_else(|| Some(format!("sys_platform {}", text("sys_platform")?)));
    Some(format!("{name}{extras}{version}{}", markers.map(|it| format!(" ; {it}")).unwrap_or_default()))
}

/// The versions in `Pipfile.lock`. Where its two sections differ, Pipenv installs that of `default`.
pub fn locked_pins(root: &Folder) -> Vec<String> {
    let lock = root.json("Pipfile.lock");
    let mut pins = std::collections::BTreeMap::new();
    for section in ["develop", "default"] {
        for (name, locked) in lock[section].as_object().into_iter().flatten() {
            pins.extend(locked["version"].as_str().map(|version| (name, format!("{name}{version}"))));
        }
    }
    pins.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_entry_becomes_a_requirement() {
        let pipfile: toml::Table = r#"
            a = "*"
            b = ">=2"
            c = { version = "==1.0", extras = ["x", "y"], sys_platform = "== 'win32'" }
            d = { git = "https://example.test/d.git", ref = "v1" }
            own = { path = ".", editable = true }
        "#
        .parse()
        .unwrap();

        let requirements: Vec<_> = pipfile.iter().filter_map(|(name, wanted)| requirement(name, wanted)).collect();

        let c = "c[x,y]==1.0 ; sys_platform == 'win32'";
        assert_eq!(requirements, ["a", "b>=2", c, "d @ git+https://example.test/d.git@v1"]);
    }
}
