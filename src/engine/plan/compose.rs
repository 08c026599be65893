//! Reads the services of Compose files.

use std::collections::BTreeMap;

use serde_json::Value;

use super::expression::as_text;
use super::shell::{self, Variables};
use super::yaml::YamlFile;
use super::{Shell, Step, StepKind, services};
use crate::engine::model::{Gap, RepoPath};
use crate::engine::tools::Package;
use crate::engine::tools::provision::{ServiceKind, ServiceRequest};

const DEFAULT_FILES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
const INIT_FOLDER: &str = "/docker-entrypoint-initdb.d";
pub(super) const SAMPLE_VARIABLES: [&str; 2] = [".env.example", ".env.sample"];

#[derive(Default)]
pub(super) struct Compose {
    pub services: Vec<ServiceRequest>,
    /// The environment variables that the repository's own containers use to connect to these services.
    pub addresses: Variables,
    /// The initialisation scripts from the repository that the images run on their first start.
    pub steps: Vec<(ServiceKind, Step)>,
    pub gaps: Vec<Gap>,
}

#[derive(Default)]
struct Container {
    image: String,
    is_built: bool,
    command: Vec<String>,
    ports: Vec<String>,
    /// The files and folders that are mounted at or below [`INIT_FOLDER`].
    init_paths: Vec<RepoPath>,
    variables: Variables,
    source: String,
}

pub(super) fn is_compose_file(name: &str) -> bool {
    name.contains("compose") && (name.ends_with(".yml") || name.ends_with(".yaml"))
}

/// What `docker compose ARGUMENTS` would start in a folder.
pub(super) fn read(folder: &Package, arguments: &[String], outer: &Variables) -> Compose {
    let mut compose = Compose::default();
    let mut known = env_file(folder, ".env");
    known.extend(outer.clone());
    let mut containers: BTreeMap<String, Container> = BTreeMap::new();
    for name in files(folder, arguments) {
        let path = folder.path(&name);
        let Some(file) = YamlFile::read(&folder.snapshot, path.as_str(), &mut compose.gaps) else { continue };
        for (name, service) in file.value["services"].as_object().into_iter().flatten() {
            let container = containers.entry(name.clone()).or_default();
            if container.source.is_empty() {
                container.source = file.source(file.line_of(&format!(" {name}:"), 1));
            }
            container.merge(service, folder, &path, &known);
        }
    }
    let after_up = arguments.iter().skip_while(|word| *word != "up");
    let named: Vec<&String> = after_up.filter(|word| containers.contains_key(*word)).collect();
    for (name, container) in &containers {
        if container.is_built || container.image.is_empty() || !(named.is_empty() || named.contains(&name)) {
            continue;
        }
        let Container { image, ports, variables, source, .. } = container;
        match services::request(image, name, ports, variables.clone(), source.clone()) {
            Ok(mut request) => {
                services::apply_command(&mut request, &container.command);
                compose.steps.extend(init_steps(folder, container, &request).map(|step| (request.kind, step)));
                compose.services.push(request);
            }
            Err(gap) => compose.gaps.push(gap),
        }
    }
    let hosts: Vec<&String> = compose.services.iter().flat_map(|service| &service.hostnames).collect();
    let is_address = |value: &str| value.split(['/', '@', ':']).any(|part| hosts.iter().any(|host| *host == part));
    for container in containers.values().filter(|container| container.is_built) {
        if container.variables.values().any(|value| is_address(value)) {
            let is_about_server = |name: &str| ["DB", "DATABASE", "SQL", "POSTGRES"].iter().any(|at| name.contains(at));
            let wanted = container.variables.iter().filter(|(name, value)| is_address(value) || is_about_server(name));
            compose.addresses.extend(wanted.map(|(name, value)| (name.clone(), value.clone())));
        }
    }
    compose
}

fn init_steps(folder: &Package, container: &Container, request: &ServiceRequest) -> impl Iterator<Item = Step> {
    let is_mounted = |file: &&RepoPath| container.init_paths.iter().any(|path| path == *file || *path == file.parent());
    let has_any = !container.init_paths.is_empty();
    let files = folder.snapshot.files().take_while(move |_| has_any).map(|entry| &entry.path).filter(is_mounted);
    files.filter_map(|file| services::init_command(request, file)).map(|(command, variables)| Step {
        command,
        source: container.source.clone(),
        shell: Shell { variables, ..Shell::default() },
        kind: StepKind::Prepare,
    })
}

fn files(folder: &Package, arguments: &[String]) -> Vec<String> {
    let named = arguments.windows(2).filter(|pair| pair[0] == "-f" || pair[0] == "--file");
    let named: Vec<String> = named.map(|pair| pair[1].clone()).collect();
    match DEFAULT_FILES.into_iter().find(|name| folder.has(name)) {
        Some(main) if named.is_empty() => vec![main.to_owned(), main.replace(".y", ".override.y")],
        _ => named,
    }
}

/// Reads the variables from a file such as `.env`. If that file is not committed, reads its sample file instead.
fn env_file(folder: &Package, name: &str) -> Variables {
    let text = folder.text(name).or_else(|| SAMPLE_VARIABLES.iter().find_map(|sample| folder.text(sample)));
    let mut variables = Variables::new();
    for (name, value) in text.iter().flat_map(|text| text.lines()).filter_map(shell::assignment) {
        let value = shell::substitute(value.trim().trim_matches(['"', '\'']), &variables);
        variables.insert(name.to_owned(), value);
    }
    variables
}

impl Container {
    /// Merges in this service's definition from one Compose file.
    fn merge(&mut self, service: &Value, folder: &Package, file: &RepoPath, known: &Variables) {
        let text = |value: &Value| shell::substitute(&as_text(value), known);
        let list = |value: &Value| match value {
            Value::Null => Vec::new(),
            Value::Array(items) => items.clone(),
            single => vec![single.clone()],
        };
        if let Some(image) = service.get("image") {
            self.image = text(image);
        }
        match &service["command"] {
            Value::Null => {}
            Value::Array(words) => self.command = words.iter().map(text).collect(),
            line => self.command = shell::words(&text(line)),
        }
        self.is_built |= service.get("build").is_some();
        self.ports.extend(list(&service["ports"]).iter().map(|port| text(port.get("published").unwrap_or(port))));
        for volume in list(&service["volumes"]) {
            let mapping = match volume.get("source") {
                Some(source) => format!("{}:{}", text(source), text(&volume["target"])),
                None => text(&volume),
            };
            if let Some((source, _)) = mapping.split_once(':').filter(|(_, target)| target.starts_with(INIT_FOLDER)) {
                self.init_paths.extend(file.parent().join(source));
            }
        }
        for file in list(&service["env_file"]) {
            self.variables.extend(env_file(folder, &text(file.get("path").unwrap_or(&file))));
        }
        if let Some(mapping) = service["environment"].as_object() {
            self.variables.extend(mapping.iter().map(|(name, value)| (name.clone(), text(value))));
        }
        for entry in service["environment"].as_array().into_iter().flatten().map(text) {
            match shell::assignment(&entry) {
                Some((name, value)) => drop(self.variables.insert(name.to_owned(), value.to_owned())),
                None => self.variables.extend(known.get(&entry).map(|value| (entry.clone(), value.clone()))),
            }
        }
        self.variables.retain(|_, value| !value.contains("${"));
    }
}
