//! Workflow runs and their artifacts, which are served from another origin.

use std::io::{Cursor, Write};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::edge::{Call, Refusal};
use super::{Hub, Pull, World};

#[derive(Clone, Copy)]
pub struct Workflow {
    repo: usize,
    place: usize,
}

pub fn answer(world: &World, call: &Call, repo: usize, parts: &[&str]) -> Result<Response, Refusal> {
    let (runs, artifacts) = (&world.repos[repo].workflow_runs, &world.repos[repo].artifacts);
    let is = |value: &Value, id: &str| value.as_u64() == id.parse().ok();
    let find =
        |rows: &[Value], id: &str| rows.iter().find(|row| is(&row["id"], id)).cloned().ok_or(Refusal::Ordinary(404));
    let page = |rows: &[Value], key: &str, fits: &dyn Fn(&Value) -> bool| {
        Ok(call.page(&world.url, rows.iter().rev().filter(|row| fits(row)).cloned().collect(), Some(key)))
    };
    match (call.method.as_str(), parts) {
        ("GET", ["runs"]) => page(runs, "workflow_runs", &|run| run["head_sha"] == call.query["head_sha"]),
        ("GET", ["runs", id]) => Ok(Json(find(runs, id)?).into_response()),
        ("GET", ["runs", id, "artifacts"]) => page(artifacts, "artifacts", &|at| is(&at["workflow_run"]["id"], id)),
        ("GET", ["artifacts"]) => page(artifacts, "artifacts", &|_| true),
        ("GET", ["artifacts", id, "zip"]) if find(artifacts, id)?["expired"] == true => Err(Refusal::Ordinary(410)),
        ("GET", ["artifacts", id, "zip"]) => {
            let location = format!("{}/storage/{repo}/artifact-{id}", world.storage_url);
            Ok((StatusCode::FOUND, [("location", location)]).into_response())
        }
        _ => Err(Refusal::Violation(404, "there is no such route".into())),
    }
}

impl Hub {
    pub fn start_workflow_on_main(&self, repo: usize, file: &str) -> Workflow {
        let head = self.git(repo).run(&["rev-parse", "main"]);
        let origin = json!({"event": "push", "head_branch": "main", "head_repository": {"id": repo + 1}});
        self.start_workflow(repo, file, &head, origin)
    }

    pub fn start_workflow_on(&self, pull: Pull, file: &str) -> Workflow {
        let head = self.world().thread(pull).pull.as_ref().unwrap()["head"].clone();
        let origin = json!({"event": "pull_request", "head_branch": head["ref"], "head_repository": head["repo"]});
        self.start_workflow(pull.repo, file, head["sha"].as_str().unwrap(), origin)
    }

    fn start_workflow(&self, repo: usize, file: &str, head: &str, origin: Value) -> Workflow {
        let mut world = self.world();
        let mut run = json!({
            "id": world.next_id(), "path": format!(".github/workflows/{file}"), "head_sha": head, "run_attempt": 0,
            "created_at": jiff::Timestamp::now(), "status": "in_progress", "conclusion": null, "pull_requests": [],
        });
        run.as_object_mut().unwrap().extend(origin.as_object().unwrap().clone());
        world.repos[repo].workflow_runs.push(run);
        Workflow { repo, place: world.repos[repo].workflow_runs.len() - 1 }
    }

    /// Ends a run's next attempt without telling the App. Each artifact holds one file; without one, it has expired.
    pub fn end_workflow(&self, Workflow { repo, place }: Workflow, artifacts: &[(&str, Option<String>)]) -> Value {
        let mut world = self.world();
        let run = &mut world.repos[repo].workflow_runs[place];
        let has_failed = artifacts.iter().flat_map(|(_, report)| report).any(|report| report.contains("<failure"));
        (run["status"], run["conclusion"]) =
            (json!("completed"), json!(if has_failed { "failure" } else { "success" }));
        run["run_attempt"] = json!(run["run_attempt"].as_u64().unwrap() + 1);
        let run = run.clone();
        let origin =
            json!({"id": run["id"], "repository_id": repo + 1, "head_repository_id": run["head_repository"]["id"]});
        for (name, report) in artifacts {
            let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
            zip.start_file("junit.xml", zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(report.as_deref().unwrap_or_default().as_bytes()).unwrap();
            let (id, zip) = (world.next_id(), zip.finish().unwrap().into_inner());
            world.repos[repo].artifacts.push(json!({
                "id": id, "name": name, "size_in_bytes": zip.len(), "expired": report.is_none(), "workflow_run": origin,
            }));
            world.repos[repo].large_files.insert(format!("artifact-{id}"), zip);
        }
        run
    }

    /// Ends a run as failed, whatever its reports say.
    pub fn fail_workflow(&self, workflow: Workflow, artifacts: &[(&str, Option<String>)]) {
        let run = self.end_workflow(workflow, artifacts);
        self.world().repos[workflow.repo].workflow_runs[workflow.place]["conclusion"] = json!("failure");
        self.deliver(&self.event(workflow.repo, "workflow_run", json!({"action": "completed", "workflow_run": run})));
    }

    pub fn finish_workflow(&self, workflow: Workflow, artifacts: &[(&str, Option<String>)]) {
        let run = self.end_workflow(workflow, artifacts);
        self.deliver(&self.event(workflow.repo, "workflow_run", json!({"action": "completed", "workflow_run": run})));
    }
}
