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
        let command = match guessed_settings(context.package) {
            Some(module) => command.env("SPRAG_DJANGO_SETTINGS", module),
            None => command,
        };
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
            .chain(guessed_settings(package).map(|module| format!("--settings={module}")))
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

/// The command that collects Django's static files, if needed. With `ManifestStaticFilesStorage`, no page renders until
/// they have been collected.
pub(super) fn preparation(package: &Package) -> Option<String> {
    // A committed manifest may list files that only a front-end build makes, and collecting would drop those.
    if !package.has("manage.py") || package.files().any(|path| path.file_name() == "staticfiles.json") {
        return None;
    }
    let settings = package.files().filter(|path| path.extension() == "py" && path.as_str().contains("settings"));
    let mut sources = settings.filter_map(|path| package.snapshot.text(path.as_str()));
    let has_manifest = sources.any(|source| source.contains("ManifestStaticFilesStorage"));
    let option = guessed_settings(package).map(|module| format!(" --settings={module}")).unwrap_or_default();
    has_manifest.then(|| format!("python manage.py collectstatic --noinput{option}"))
}

/// The settings module that is named for tests or development, if neither `manage.py` nor CI chooses one.
fn guessed_settings(package: &Package) -> Option<String> {
    const PURPOSES: [&str; 7] = ["test", "tests", "testing", "ci", "development", "dev", "local"];
    let names_settings = |text: String| text.contains("DJANGO_SETTINGS_MODULE") || text.contains("--settings");
    let of_ci = package.snapshot.under(".github").iter().filter(|entry| entry.path.extension().ends_with("ml"));
    let of_ci = of_ci.filter_map(|entry| package.snapshot.text(entry.path.as_str()));
    let of_package = [".env", ".env.example"].into_iter().filter_map(|name| package.text(name));
    let has_option = package.arguments.options.iter().any(|option| option.starts_with("--settings"));
    if has_option || [package.text("manage.py")?].into_iter().chain(of_package).chain(of_ci).any(names_settings) {
        return None;
    }
    let modules = package.files().filter_map(|path| package.relative(path).strip_suffix(".py"));
    let modules =
        modules.filter(|path| path.chars().all(|letter| letter.is_ascii_alphanumeric() || "_/".contains(letter)));
    let ranked = modules.filter_map(|path| {
        let words: Vec<&str> = path.split(['/', '_']).collect();
        let ([.., "settings", purpose] | [.., purpose, "settings"]) = words[..] else { return None };
        // `tests/test_settings.py` holds tests of the settings.
        let is_test = path.ends_with("/test_settings") && words[..words.len() - 2].contains(&"tests");
        Some((PURPOSES.iter().position(|known| *known == purpose && !is_test)?, path))
    });
    ranked.min().map(|(_, path)| path.replace('/', "."))
}
