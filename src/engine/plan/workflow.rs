//! Reads the Linux jobs of GitHub Actions workflows, through local reusable workflows and composite actions.

use serde_json::{Map, Value};

use super::commands::{self, Classified, Kind, Shell};
use super::expression::{Contexts, as_text};
use super::shell::{self, Variables};
use super::yaml::YamlFile;
use super::{LeftOut, matrix, services, steps};
use crate::engine::model::{Gap, RepoPath};
use crate::engine::repo::Snapshot;
use crate::engine::tools::conventions::Role;
use crate::engine::tools::provision::ServiceRequest;
use crate::engine::wording::EnvironmentGap;

const FOLDER: &str = ".github/workflows";
const DEEPEST_CALL: usize = 3;
const MAX_JOBS: usize = 200;
const MAX_STEPS: usize = 200;

#[derive(Default)]
pub(super) struct Job {
    /// The workflow that starts it.
    pub file: String,
    pub id: String,
    pub runs_on_pull_requests: bool,
    pub services: Vec<ServiceRequest>,
    pub actions: Vec<Action>,
    pub steps: Vec<RunStep>,
    pub left_out: Vec<LeftOut>,
    pub gaps: Vec<Gap>,
}

pub(super) struct Action {
    pub name: String,
    /// What follows the `@`.
    pub reference: String,
    pub inputs: Variables,
    pub source: String,
}

pub(super) struct RunStep {
    pub name: String,
    pub source: String,
    pub commands: Vec<Classified>,
    /// Whether the step depends on a secret among its own variables. Sprag drops such variables.
    pub needs_secret: bool,
    /// Its failure does not fail the job.
    pub may_fail: bool,
}

impl Job {
    pub fn commands(&self) -> impl Iterator<Item = &Classified> {
        self.steps.iter().flat_map(|step| &step.commands)
    }

    /// Whether it works on what another job built.
    pub fn downloads_artifacts(&self) -> bool {
        self.actions.iter().any(|action| action.name.contains("download-artifact"))
    }

    fn is_usable(&self) -> bool {
        let uses = |part: &str| self.actions.iter().any(|action| action.name.contains(part));
        let id = self.id.to_lowercase();
        let is_about_publishing = |name: &str| name.contains("deploy") || name.contains("publish");
        // An action that only publishes a test or coverage report does not count as publishing.
        let is_report = |name: &str| ["test", "report", "coverage"].iter().any(|word| name.contains(word));
        let publishes = is_about_publishing(&id)
            || self.actions.iter().any(|action| is_about_publishing(&action.name) && !is_report(&action.name))
            || self.commands().any(|command| matches!(command.kind, Kind::Known(_, Role::Publish)));
        // Such a job tests what another job built, not the checkout.
        let lacks_sources = self.downloads_artifacts() && !uses("actions/checkout");
        !publishes && !lacks_sources
    }
}

/// The jobs that run on pull requests or pushes, and a gap for each file that cannot be read.
pub(super) fn jobs(snapshot: &Snapshot, pinned_versions: &[String]) -> (Vec<Job>, Vec<Gap>) {
    let mut reader = Reader { snapshot, pinned_versions, jobs: Vec::new(), gaps: Vec::new(), unread: Vec::new() };
    for entry in snapshot.under(FOLDER) {
        if entry.path.folder() != FOLDER || !["yml", "yaml"].contains(&entry.path.extension()) {
            continue;
        }
        let Some(file) = reader.open(entry.path.as_str()) else { continue };
        let events = &file.value["on"];
        let runs_on_pull_requests = has_event(events, "pull_request") || has_event(events, "merge_group");
        let is_only_for_tags = !events["push"]["tags"].is_null() && events["push"]["branches"].is_null();
        if runs_on_pull_requests || (has_event(events, "push") && !is_only_for_tags) {
            let first = reader.jobs.len();
            reader.workflow(&file, Value::Null, 0);
            for job in &mut reader.jobs[first..] {
                job.file.clone_from(&file.path);
                job.runs_on_pull_requests = runs_on_pull_requests;
            }
        }
    }
    reader.jobs.retain(Job::is_usable);
    if !reader.jobs.iter().flat_map(Job::commands).any(Classified::is_test) {
        reader.gaps.extend(reader.unread.into_iter().take(1));
    }
    (reader.jobs, reader.gaps)
}

fn has_event(events: &Value, name: &str) -> bool {
    events == name || events.get(name).is_some() || events.as_array().is_some_and(|all| all.iter().any(|at| at == name))
}

fn entries(mapping: &Value) -> impl Iterator<Item = (&String, &Value)> {
    mapping.as_object().into_iter().flatten()
}

fn is_secret(expression: &str) -> bool {
    expression.contains("secrets.") || expression.contains("github.token")
}

/// A step that only builds or tests does without the secrets that it does not name, as it must on a pull request from
/// a fork. They are usually tokens for a remote cache or for reports.
fn needs_secret(environment: &Value, script: &str) -> bool {
    let is_secret = |value: String| value.contains("secrets.") && !value.contains("secrets.GITHUB_TOKEN");
    let mut secrets = entries(environment).filter(|(_, value)| is_secret(as_text(value)));
    secrets.any(|(name, _)| script.contains(name.as_str()) || !steps::only_builds_or_tests(script))
}

/// The inputs of a reusable workflow or a composite action.
fn inputs(declared: &Value, given: &Value, contexts: &Contexts) -> Value {
    let mut inputs = Map::new();
    let defaults = entries(declared).map(|(name, input)| (name, &input["default"]));
    for (name, value) in defaults.chain(entries(given)) {
        inputs.insert(name.clone(), contexts.resolve(value).unwrap_or_default());
    }
    Value::Object(inputs)
}

/// Evaluates the entries of `env` or `with`. An entry that cannot be evaluated is left out and, unless it is a secret,
/// reported as a gap.
fn variables(mapping: &Value, contexts: &Contexts, source: &str, gaps: &mut Vec<Gap>) -> Variables {
    variables_with_gaps_for(|_| true, mapping, contexts, source, gaps)
}

/// A variable that cannot be evaluated is left out. That is a gap only if it `is_used`.
fn variables_with_gaps_for(
    is_used: fn(&str) -> bool,
    mapping: &Value,
    contexts: &Contexts,
    source: &str,
    gaps: &mut Vec<Gap>,
) -> Variables {
    let mut variables = Variables::new();
    for (name, value) in entries(mapping) {
        match contexts.interpolate(&as_text(value)) {
            Ok(value) => drop(variables.insert(name.clone(), value)),
            Err(expression) if is_secret(&expression) => {}
            Err(_) if !is_used(name) => {}
            Err(expression) => {
                gaps.push(EnvironmentGap::Unevaluated { key: name, source, expression: &expression }.into())
            }
        }
    }
    variables
}

struct Reader<'a> {
    snapshot: &'a Snapshot,
    pinned_versions: &'a [String],
    jobs: Vec<Job>,
    gaps: Vec<Gap>,
    /// A gap for each job that may run its tests through another repository's workflow, which Sprag cannot read.
    unread: Vec<Gap>,
}

/// The location of a list of steps in a file, and the contexts and defaults that the steps inherit.
struct Scope<'a> {
    file: &'a YamlFile,
    line: usize,
    contexts: Contexts,
    default_folder: &'a Value,
    default_shell: &'a Value,
    depth: usize,
}

impl Reader<'_> {
    fn open(&mut self, path: &str) -> Option<YamlFile> {
        YamlFile::read(self.snapshot, path, &mut self.gaps)
    }

    fn workflow(&mut self, file: &YamlFile, given_inputs: Value, depth: usize) {
        let mut line = file.line_of("jobs:", 1);
        let shared = Contexts { inputs: given_inputs, ..Contexts::default() };
        for (id, job) in entries(&file.value["jobs"]) {
            line = file.line_of(&format!(" {id}:"), line);
            let mut contexts = shared.clone();
            contexts.matrix = matrix::choose_row(&job["strategy"]["matrix"], &contexts, self.pinned_versions);
            if contexts.holds(&job["if"]) == Some(false) || self.jobs.len() >= MAX_JOBS {
                continue;
            }
            if let Some(called) = job["uses"].as_str() {
                let local = called.strip_prefix("./").filter(|_| depth < DEEPEST_CALL);
                if let Some(called) = local.and_then(|path| self.open(path)) {
                    let inputs = inputs(&called.value["on"]["workflow_call"]["inputs"], &job["with"], &contexts);
                    self.workflow(&called, inputs, depth + 1);
                } else if !called.starts_with("./") && steps::name_suggests_tests(&format!("{id} {called}")) {
                    self.unread.push(EnvironmentGap::RemoteWorkflow { source: &file.source(line), called }.into());
                }
                continue;
            }
            let system = contexts.interpolate(&as_text(&job["runs-on"])).unwrap_or_default();
            if !matrix::is_other_system(&system) {
                let default =
                    |name: &str| job["defaults"]["run"].get(name).unwrap_or(&file.value["defaults"]["run"][name]);
                let default_folder = default("working-directory");
                let default_shell = default("shell");
                let job = self.job(id, job, Scope { file, line, contexts, default_folder, default_shell, depth: 0 });
                self.jobs.push(job);
            }
        }
    }

    fn job(&mut self, id: &str, value: &Value, mut scope: Scope) -> Job {
        let mut job = Job { id: id.to_owned(), ..Job::default() };
        let file = scope.file;
        for mapping in [&file.value["env"], &value["env"]] {
            let added = variables(mapping, &scope.contexts, &file.source(scope.line), &mut job.gaps);
            scope.contexts.env.extend(added);
        }
        for (name, service) in entries(&value["services"]) {
            let source = file.source(file.line_of(&format!(" {name}:"), scope.line));
            let text = |value: &Value| scope.contexts.interpolate(&as_text(value)).unwrap_or_else(|_| as_text(value));
            let image = text(service.get("image").unwrap_or(service));
            let ports: Vec<String> = service["ports"].as_array().into_iter().flatten().map(text).collect();
            let variables = variables(&service["env"], &scope.contexts, &source, &mut job.gaps);
            // An empty image is how a matrix turns a service off.
            if !image.is_empty() {
                match services::request(&image, name, &ports, variables, source) {
                    Ok(request) => job.services.push(request),
                    Err(gap) => job.gaps.push(gap),
                }
            }
        }
        self.steps(&value["steps"], scope, &mut job);
        job
    }

    fn steps(&mut self, steps: &Value, mut scope: Scope, job: &mut Job) {
        for step in steps.as_array().into_iter().flatten() {
            let written = as_text(step.get("run").unwrap_or(&step["uses"]));
            scope.line = scope.file.line_of_step(written.lines().next().unwrap_or_default(), scope.line);
            let condition = scope.contexts.holds(&step["if"]);
            if condition == Some(false) || job.steps.len() + job.actions.len() >= MAX_STEPS {
                continue;
            }
            if step.get("run").is_some() {
                self.run_step(step, condition, &scope, job);
            } else {
                self.action(step, &scope, job);
            }
        }
    }

    fn action(&mut self, step: &Value, scope: &Scope, job: &mut Job) {
        let uses = as_text(&step["uses"]);
        let source = scope.file.source(scope.line);
        let folder = uses.strip_prefix("./").filter(|_| scope.depth < DEEPEST_CALL);
        let folder = folder.and_then(|folder| RepoPath::root().join(folder));
        let local = folder.and_then(|folder| {
            ["action.yml", "action.yaml"].iter().find_map(|name| self.open(folder.join(name)?.as_str()))
        });
        if let Some(file) = local.filter(|file| file.value["runs"]["using"] == "composite") {
            let mut contexts = scope.contexts.clone();
            contexts.inputs = inputs(&file.value["inputs"], &step["with"], &scope.contexts);
            contexts.env.extend(variables(&step["env"], &scope.contexts, &source, &mut job.gaps));
            let inner = Scope {
                file: &file,
                line: 1,
                contexts,
                default_folder: &Value::Null,
                default_shell: &Value::Null,
                depth: scope.depth + 1,
            };
            self.steps(&file.value["runs"]["steps"], inner, job);
            return;
        }
        // Of an action's inputs, only versions are ever used.
        let is_used = |name: &str| name.ends_with("version");
        let inputs = variables_with_gaps_for(is_used, &step["with"], &scope.contexts, &source, &mut job.gaps);
        let (name, reference) = uses.split_once('@').unwrap_or((&uses, ""));
        job.actions.push(Action { name: name.to_lowercase(), reference: reference.to_owned(), inputs, source });
    }

    fn run_step(&self, step: &Value, condition: Option<bool>, scope: &Scope, job: &mut Job) {
        let source = scope.file.source(scope.line);
        let written = as_text(&step["run"]);
        let mut contexts = scope.contexts.clone();
        contexts.env.extend(variables(&step["env"], &scope.contexts, &source, &mut job.gaps));
        let folder = contexts.interpolate(&as_text(step.get("working-directory").unwrap_or(scope.default_folder)));
        let folder = folder.ok().and_then(|folder| commands::enter(&RepoPath::root(), &folder));
        let interpreter = as_text(step.get("shell").unwrap_or(scope.default_shell));
        // The shell may be wrapped, as in `script -c "bash {0}"`.
        let is_shell = interpreter.is_empty()
            || interpreter.split([' ', '"', '\'', '/']).any(|word| word == "bash" || word == "sh");
        let reason = match (contexts.interpolate(&written), folder) {
            (Err(expression), _) if is_secret(&expression) => "needs a secret",
            (Err(expression), _) => {
                job.gaps
                    .push(EnvironmentGap::Unevaluated { key: "run", source: &source, expression: &expression }.into());
                "has an expression that cannot be evaluated"
            }
            (_, None) => "runs outside the checkout",
            _ if !is_shell => "is not for bash or sh",
            (Ok(script), Some(folder)) => {
                // GitHub adds that option when a step asks for bash by name.
                let has_pipefail = interpreter == "bash" || interpreter.contains("pipefail");
                let prelude = if has_pipefail { vec![commands::PIPEFAIL.to_owned()] } else { Vec::new() };
                let shell = Shell { folder, variables: contexts.env, prelude };
                let mut commands = commands::classify(self.snapshot, &script, shell);
                if written.contains("matrix.") {
                    run_all_rows_tests(&mut commands, &written, &script);
                }
                for command in commands.iter_mut().filter(|command| condition.is_none() && command.kind == Kind::Other)
                {
                    command.kind = Kind::LeftOut("has a condition that cannot be evaluated");
                }
                let needs_secret = needs_secret(&step["env"], &script);
                let may_fail = step.get("continue-on-error").is_some_and(|it| scope.contexts.holds(it) != Some(false));
                job.steps.push(RunStep { name: as_text(&step["name"]), source, commands, needs_secret, may_fail });
                return;
            }
        };
        job.left_out.push(LeftOut::new(written.trim(), reason));
    }
}

/// Removes the test targets and filters that come from the matrix. If a matrix shards the suite, keeping one row's
/// would skip the tests of the other rows.
fn run_all_rows_tests(commands: &mut [Classified], written: &str, interpolated: &str) {
    let is_from_matrix = |word: &String| interpolated.contains(word.as_str()) && !written.contains(word.as_str());
    for command in commands {
        let Kind::Known(_, Role::Test(arguments)) = &mut command.kind else { continue };
        if arguments.lines.iter().any(|line| shell::words(line).iter().any(is_from_matrix)) {
            arguments.lines.clear();
        }
        for words in [&mut arguments.targets, &mut arguments.filters] {
            if words.iter().any(is_from_matrix) {
                words.clear();
            }
        }
    }
}
