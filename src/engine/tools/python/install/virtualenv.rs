use std::path::{Path, PathBuf};

use serde_json::Value;

use super::project::lookup;
use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::{Folder, InstallError};

/// Arguments: the folder, the lowest minor version, and flags. Tries the project's choice of Python, then the
/// machine's, then later versions. It retries outside the checkout, in case `.python-version` names a version that is
/// not installed.
const CREATE: &str = r#"folder=$1 lowest=$2; shift 2
fits() { "$1" -c "import sys; assert sys.version_info >= (3, $lowest); print(sys.executable)" 2>/dev/null; }
python=$(fits python3 || { cd / && fits python3; } || for minor in $(seq "$lowest" $((lowest + 4))); do
  (export PYENV_VERSION=3.$minor; fits "python3.$minor") && break
done)
[ -n "$python" ] || { echo "No Python 3.$lowest or later is on PATH." >&2; exit 1; }
exec "$python" -I -m venv "$@" "$folder""#;

/// Arguments: the virtualenv and a folder of packages. Links only pytest, since other packages would hide a missing
/// dependency.
const BORROW: &str = r#"own=$(echo "$1"/lib/python*/site-packages)
for name in pytest _pytest py.py pluggy iniconfig packaging pygments exceptiongroup tomli typing_extensions.py; do
  [ -e "$own/$name" ] || [ ! -e "$2/$name" ] || ln -s "$2/$name" "$own/"
  for record in "$2/$name"-*.dist-info; do
    [ ! -L "$own/$name" ] || [ ! -e "$record" ] || ln -sf "$record" "$own/"
  done
done
printf '#!/bin/sh\nexec "%s/bin/python" -c "import runpy, sys; del sys.path[0]; runpy.run_module(%s, run_name=%s)" "$@"\n' "$1" "'pytest'" "'__main__'" >"$1/bin/pytest"
chmod +x "$1/bin/pytest""#;

/// Arguments: the virtualenv and a checker's name. Starts the next program with that name on `PATH`, and tells it where
/// the dependencies are.
const FORWARD: &str = r#"case $2 in
  mypy) start="exec mypy --python-executable='$1/bin/python'" ;;
  *) start="PYTHONPATH=\${PYTHONPATH:+\$PYTHONPATH:}'$(echo "$1"/lib/python*/site-packages)' exec $2" ;;
esac
printf '#!/bin/sh\nPATH=${PATH##*"%s/bin:"}\n%s "$@"\n' "$1" "$start" >"$1/bin/$2"
chmod +x "$1/bin/$2""#;

/// The tools that must see a project's dependencies, though it may not declare them.
pub const BORROWED: [&str; 3] = ["pytest", "mypy", "pylint"];

pub struct Virtualenv<'a> {
    root: &'a Folder<'a>,
    pub folder: PathBuf,
}

impl<'a> Virtualenv<'a> {
    pub fn of(root: &'a Folder<'a>) -> Self {
        Self { root, folder: root.tool_path("venv") }
    }

    pub fn environment(&self) -> Environment {
        let mut environment = Environment { path: vec![self.folder.join("bin")], ..Environment::default() };
        environment.set("VIRTUAL_ENV", self.folder.display());
        environment
    }

    pub fn create(&self, with_pip: bool) -> Result<(), InstallError> {
        let pyproject = self.root.toml("pyproject.toml");
        let wanted = ["project.requires-python", "tool.poetry.dependencies.python"]
            .iter()
            .find_map(|key| lookup(&pyproject, key)?.as_str());
        let bounds =
            wanted.unwrap_or("").split(',').filter_map(|bound| bound.trim().strip_prefix(['>', '^', '~', '=']));
        let minors = bounds.filter_map(|bound| {
            bound.trim_start_matches(['=', ' ']).strip_prefix("3.")?.split('.').next()?.parse().ok()
        });
        let lowest: u8 = minors.max().unwrap_or(0);
        let command = self.script("venv", CREATE)?.arg(lowest);
        self.root.run(&command.args((!with_pip).then_some("--without-pip"))).map(drop)
    }

    pub fn script(&self, name: &str, text: &str) -> Result<Command, InstallError> {
        let file = self.root.tool_path(name).with_extension("sh");
        self.root.workspace().write(&file, text.as_bytes())?;
        Ok(Command::new("sh").arg(file.display()).arg(self.folder.display()))
    }

    /// `pip VERB` for this virtualenv. Uses uv if it is installed, since that is much faster.
    pub fn pip(&self, verb: &str) -> Command {
        let pip = match self.root.has_program("uv") {
            true => Command::new("uv").arg("pip").env("UV_COMPILE_BYTECODE", 1),
            false => Command::new("pip").env("PIP_DISABLE_PIP_VERSION_CHECK", 1).env("PIP_USER", 0),
        };
        pip.arg(verb).within(&self.environment())
    }

    /// Reinstalls local packages in editable mode. Otherwise a copy of their code would be cached, and would later be
    /// used instead of other commits' code.
    pub fn make_local_packages_editable(&self) -> Result<(), InstallError> {
        let workspace = self.root.workspace();
        for record in workspace.files(&self.folder).iter().filter(|file| file.ends_with("direct_url.json")) {
            let origin: Value = serde_json::from_str(&workspace.text(record).unwrap_or_default()).unwrap_or_default();
            let is_copy = origin["dir_info"].is_object() && origin["dir_info"]["editable"] != true;
            if let Some(url) = origin["url"].as_str().filter(|_| is_copy) {
                self.root.run(&self.pip("install").args(["--no-deps", "--force-reinstall", "--editable", url]))?;
            }
        }
        Ok(())
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.root.workspace().exists(&self.folder.join("bin").join(name))
    }

    /// For each tool that the project does not declare, makes the copy on `PATH` see the project's dependencies.
    pub fn borrow_tools(&self) -> Result<(), InstallError> {
        for tool in BORROWED.into_iter().filter(|tool| !self.has_program(tool) && self.root.has_program(tool)) {
            match tool {
                "pytest" => self.borrow_pytest()?,
                checker => drop(self.root.run(&self.script("forward", FORWARD)?.arg(checker))?),
            }
        }
        Ok(())
    }

    fn borrow_pytest(&self) -> Result<(), InstallError> {
        let asked = self.root.attempt(&Command::shell("cd / && pytest --version --version 2>&1"))?;
        let module = asked.stdout.lines().find_map(|line| Some(Path::new(line.split_once("imported from ")?.1)));
        if let Some(packages) = module.and_then(|module| module.ancestors().nth(2)) {
            self.root.run(&self.script("borrow", BORROW)?.arg(packages.display()))?;
        }
        Ok(())
    }
}
