use super::{pytest, unittest, with_plugin};
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError, events};

const LAUNCHER: &str = "sprag_django.py";

pub(super) struct Django;

impl Tool for Django {
    fn name(&self) -> &str {
        "manage.py test"
    }

    fn program(&self) -> &str {
        "django-admin"
    }

    fn detect(&self, package: &Package) -> bool {
        package.text("manage.py").is_some_and(|script| script.contains("django"))
            && !pytest::is_configured(package)
            && package.files().any(|path| path.extension() == "py" && path.stem().starts_with("test"))
    }
}

impl Runner for Django {
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        context.write(unittest::PLUGIN, unittest::PLUGIN_SOURCE)?;
        let command = Command::new("python3")
            .arg(context.scratch().join(LAUNCHER).display())
            .args(["test", "--noinput", "--testrunner", "sprag_django.Runner"])
            .args(chosen.unwrap_or_default().iter().map(|test| label(context.package, test)))
            .args(context.package.arguments.targets_in(context.package).iter().filter(|_| chosen.is_none()))
            .args(context.package.arguments.flags());
        let command = with_plugin(context, command, LAUNCHER, include_str!("sprag_django.py"))?;
        events::read(context, &context.run(command)?)
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        events::partial_run(context)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let labels = chosen.iter().map(|test| label(package, test));
        let start: &[&str] = if package.has("manage.py") {
            &["python", "manage.py", "test"]
        } else {
            &["python", "-m", "django", "test"]
        };
        let words: Vec<String> = start
            .iter()
            .map(|word| (*word).to_owned())
            .chain(labels)
            .chain(package.arguments.options.clone())
            .collect();
        package.shell_line(&words)
    }
}

/// `shop.tests.CartTests.test_total`
fn label(package: &Package, test: &Chosen) -> String {
    if !test.native_name.is_empty() {
        return test.native_name.to_owned();
    }
    let module = package.relative(&test.id.file).trim_end_matches(".py").trim_end_matches("/__init__");
    let names = test.id.groups.iter().chain([&test.id.name]).map(String::as_str);
    module.split('/').chain(names).collect::<Vec<_>>().join(".")
}

/// With a manifest storage, no page renders until the static files have been collected.
pub(super) fn preparation(package: &Package) -> Option<&'static str> {
    if !package.has("manage.py") {
        return None;
    }
    let settings = package.files().filter(|path| path.extension() == "py" && path.as_str().contains("settings"));
    let mut sources = settings.filter_map(|path| package.snapshot.text(path.as_str()));
    let has_manifest = sources.any(|source| source.contains("ManifestStaticFilesStorage"));
    has_manifest.then_some("python manage.py collectstatic --noinput")
}
