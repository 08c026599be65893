//! The plan of one commit.

use std::collections::BTreeMap;

use serde::Serialize;

use super::document::{Document, Text, code};
use crate::engine::plan::DETECTED;
use crate::engine::runs::{ListedPackage, PlanListing};
use crate::engine::tools::package::shell_words;

#[derive(Serialize)]
struct Body<'a> {
    packages: Vec<PackageRow<'a>>,
}

#[derive(Serialize)]
struct PackageRow<'a> {
    folder: &'a str,
    toolchains: Vec<ProgramRow<'a>>,
    services: Vec<ProgramRow<'a>>,
    env: &'a BTreeMap<String, String>,
    steps: Vec<StepRow<'a>>,
    left_out: Vec<LeftOutRow<'a>>,
    runner: Option<&'a str>,
    arguments: &'a [String],
    checkers: &'a [String],
}

#[derive(Serialize)]
struct ProgramRow<'a> {
    name: &'a str,
    version: String,
    source: &'a str,
}

#[derive(Serialize)]
struct StepRow<'a> {
    command: &'a str,
    source: &'a str,
}

#[derive(Serialize)]
struct LeftOutRow<'a> {
    command: &'a str,
    reason: &'a str,
}

pub fn json(listing: &PlanListing) -> impl Serialize {
    Body { packages: listing.packages.iter().map(row).collect() }
}

fn row(package: &ListedPackage) -> PackageRow<'_> {
    let plan = &package.plan;
    let toolchains = plan.toolchains.iter().map(|toolchain| ProgramRow {
        name: &toolchain.name,
        version: toolchain.version.to_string(),
        source: &toolchain.source,
    });
    let services = plan.services.iter().map(|service| ProgramRow {
        name: service.kind.name(),
        version: service.version.clone().unwrap_or_else(|| "*".to_owned()),
        source: &service.source,
    });
    let mut steps = Vec::new();
    if package.has_detected_install {
        steps.push(StepRow { command: "install the dependencies", source: DETECTED });
    }
    steps.extend(plan.steps.iter().map(|step| StepRow { command: &step.command, source: &step.source }));
    PackageRow {
        folder: if package.folder.is_root() { "." } else { package.folder.as_str() },
        toolchains: toolchains.collect(),
        services: services.collect(),
        env: &plan.variables,
        steps,
        left_out: plan.left_out.iter().map(|at| LeftOutRow { command: &at.command, reason: at.reason }).collect(),
        runner: package.runner.as_deref(),
        arguments: &package.arguments,
        checkers: &package.checkers,
    }
}

pub fn document(listing: &PlanListing) -> Document {
    let mut document = Document::new();
    if listing.packages.is_empty() {
        document.paragraph(
            Text::from("No tests or checkers were found. Name the commands in ") + code("guard.tests") + ".",
        );
    }
    for package in listing.packages.iter().map(row) {
        document.heading(Text::from("Package ") + code(package.folder));
        let mut lines: Vec<Text> = Vec::new();
        for (label, programs) in [("Toolchain: ", &package.toolchains), ("Service: ", &package.services)] {
            for ProgramRow { name, version, source } in programs {
                lines.push(Text::from(label) + code(format!("{name} {version}")) + " from " + code(source));
            }
        }
        for (name, value) in package.env {
            lines.push(Text::from("Variable: ") + code(format!("{name}={value}")));
        }
        for StepRow { command, source } in &package.steps {
            lines.push(Text::from("Step: ") + code(first_line(command)) + " from " + code(source));
        }
        if let Some(runner) = package.runner {
            let command = format!("{runner} {}", shell_words(package.arguments));
            lines.push(Text::from("Tests: ") + code(command.trim_end()));
        }
        if !package.checkers.is_empty() {
            lines.push(Text::from("Checkers: ") + Text::join(package.checkers.iter().map(code), ", "));
        }
        for LeftOutRow { command, reason } in &package.left_out {
            lines.push(Text::from("Left out: ") + code(first_line(command)) + format!(", which {reason}"));
        }
        document.list(lines);
    }
    document.gaps(&listing.gaps);
    document
}

fn first_line(command: &str) -> &str {
    command.lines().next().unwrap_or_default()
}
