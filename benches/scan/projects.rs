//! A large TypeScript project and a large Go project. Their sources come from npm and from the Go module proxy.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::run;

pub struct Project {
    pub name: &'static str,
    pub source: PathBuf,
    /// As ast-grep calls it.
    pub language: &'static str,
    /// A file, and the start of a statement in one of its functions.
    pub edited: (&'static str, &'static str),
}

pub fn download(folder: &Path) -> [Project; 2] {
    let shell = |line: &str| run(Command::new("sh").args(["-c", line]).current_dir(folder));
    let effect = folder.join("effect");
    if !effect.join("src").exists() {
        fs::create_dir_all(&effect).unwrap();
        shell("npm pack -s effect@3.10.0");
        shell("tar xzf effect-3.10.0.tgz -C effect --strip-components=1 --exclude=package/dist --no-same-owner");
    }
    let prometheus = folder.join("go/github.com/prometheus/prometheus@v0.300.1");
    if !prometheus.exists() {
        shell("GOMODCACHE=$PWD/go go mod download github.com/prometheus/prometheus@v0.300.1 && chmod -R u+w go");
    }
    [
        Project {
            name: "Effect",
            source: effect,
            language: "typescript",
            edited: ("src/String.ts", "if (self.length === 0) return self as Capitalize"),
        },
        Project {
            name: "Prometheus",
            source: prometheus,
            language: "go",
            edited: ("util/strutil/strconv.go", "return invalidLabelCharRE"),
        },
    ]
}
