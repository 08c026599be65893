//! The REST calls about one repository, with GitHub's limits. Merging is deliberately not implemented.

use std::collections::BTreeMap;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::edge::{Call, Refusal, require};
use super::world::{BOT, World};
use super::{APP_ID, Pull};

/// Among a token's permissions, this marks a workflow's token. Its holder cannot know what it may do without trying.
pub const OF_A_WORKFLOW: &str = "workflow";
const NOT_FOUND: Refusal = Refusal::Ordinary(404);

pub fn answer(
    world: &mut World,
    call: &Call,
    repo: usize,
    permissions: &BTreeMap<String, String>,
    parts: &[&str],
) -> Result<Response, Refusal> {
    if parts.is_empty() && call.method == "GET" {
        return Ok(Json(json!({"default_branch": "main", "private": true})).into_response());
    }
    let needed = match parts[0] {
        "commits" if parts.last() == Some(&"pulls") => "pull_requests",
        "check-runs" | "commits" => "checks",
        "pulls" => "pull_requests",
        // Comments on a pull request need either permission.
        "issues" if permissions.contains_key(OF_A_WORKFLOW) => "pull_requests",
        "releases" | "git" | "branches" => "contents",
        "collaborators" | "rules" => "metadata",
        other => other,
    };
    let is_granted = permissions.get(needed).is_some_and(|level| level == "write" || call.method == "GET");
    if !is_granted && permissions.contains_key(OF_A_WORKFLOW) {
        return Err(Refusal::Ordinary(403));
    }
    require(is_granted, &format!("the token lacks `{needed}`"))?;
    if let Some(answer) = super::proposals::answer(world, call, repo, parts) {
        return answer.map(|answer| Json(answer).into_response());
    }

    let (url, body) = (world.url.clone(), &call.body);
    let list = |rows: &[Value]| Ok(call.page(&url, rows.to_vec(), None));
    let pull = |number: &str| Pull { repo, number: number.parse().unwrap() };
    let answer = match (call.method.as_str(), parts) {
        ("GET", ["collaborators", "dev" | "maintainer", "permission"]) => json!({"permission": "write"}),
        ("GET", ["collaborators", _, "permission"]) => json!({"permission": "read"}),
        (_, ["actions", rest @ ..]) => return super::actions::answer(world, call, repo, rest),
        ("GET", ["releases"]) => return list(&world.repos[repo].releases),
        ("GET", ["pulls", number]) => {
            let thread = world.thread(pull(number));
            thread.outdated_pull.clone().or(thread.pull.clone()).ok_or(NOT_FOUND)?
        }

        ("GET", ["commits", head, "pulls"]) => {
            let pulls = world.repos[repo].threads.iter().filter_map(|thread| thread.pull.clone());
            pulls.filter(|pull| pull["head"]["sha"] == *head).collect()
        }
        ("GET", ["commits", head, "check-runs"]) => {
            require(call.query.get("app_id") == Some(&APP_ID.to_string()), "it would take other Apps' runs")?;
            require(call.query.get("filter").is_some_and(|all| all == "all"), "it would miss earlier runs")?;
            let runs = world.repos[repo].check_runs.iter().filter(|run| run["head_sha"] == *head);
            return Ok(call.page(&url, runs.cloned().collect(), Some("check_runs")));
        }
        ("POST", ["check-runs"]) => {
            let head = body["head_sha"].as_str().unwrap_or_default();
            require(world.repos[repo].git.try_run(&["cat-file", "commit", head]).is_some(), "there is no such commit")?;
            let page = format!("https://github.example/runs/{}", text(&body["name"], 100)?.replace("sprag / ", ""));
            let mut run = json!({"id": world.next_id(), "html_url": page, "annotations": []});
            write_check_run(&mut run, body, world.next_time())?;
            world.repos[repo].check_runs.push(run.clone());
            world.outbox.push(world.event(repo, "check_run", json!({"action": "created", "check_run": run})));
            run
        }
        ("PATCH", ["check-runs", id]) => {
            let now = world.next_time();
            let run = find(&mut world.repos[repo].check_runs, id)?;
            write_check_run(run, body, now)?;
            run.clone()
        }

        ("GET", ["issues", number, "comments"]) => return list(&world.thread(pull(number)).comments),
        ("POST", ["issues", number, "comments"]) => {
            let event = world.comment(pull(number), BOT, text(&body["body"], 65_536)?);
            world.outbox.push(event.clone());
            event.payload["comment"].clone()
        }
        ("POST", ["issues", "comments", _, "reactions"]) => {
            require(body["content"] == "eyes", "no such reaction").map(|()| json!({}))?
        }
        ("PATCH", [kind @ ("issues" | "pulls"), "comments", id]) => {
            let threads = world.repos[repo].threads.iter_mut();
            let all = threads
                .flat_map(|thread| if *kind == "issues" { &mut thread.comments } else { &mut thread.review_comments });
            let comment = find(all, id)?;
            require(comment["user"]["login"] == BOT, "it is someone else's comment")?;
            comment["body"] = text(&body["body"], 65_536)?.into();
            comment.clone()
        }

        ("GET", ["pulls", number, "comments"]) => return list(&world.thread(pull(number)).review_comments),
        ("POST", ["pulls", number, "reviews"]) => review(world, pull(number), body)?,
        ("POST", ["pulls", number, "comments"]) => {
            comment_on_lines(world, pull(number), body, std::slice::from_ref(body))?
        }
        ("DELETE", ["pulls", "comments", id]) => {
            let threads = &mut world.repos[repo].threads;
            let comment = find(threads.iter_mut().flat_map(|thread| &mut thread.review_comments), id)?.clone();
            require(comment["user"]["login"] == BOT, "it is someone else's comment")?;
            threads.iter_mut().for_each(|thread| thread.review_comments.retain(|other| *other != comment));
            json!({})
        }
        _ => return Err(Refusal::Violation(404, "there is no such route".into())),
    };
    Ok(Json(answer).into_response())
}

fn find<'a>(rows: impl IntoIterator<Item = &'a mut Value>, id: &str) -> Result<&'a mut Value, Refusal> {
    rows.into_iter().find(|row| row["id"].as_u64() == id.parse().ok()).ok_or(NOT_FOUND)
}

fn text(value: &Value, most_bytes: usize) -> Result<&str, Refusal> {
    let text = value.as_str().unwrap_or_default();
    require(!text.trim().is_empty() && text.len() <= most_bytes, "a text is missing or too long")?;
    require(!text.contains('\x1b'), "a text holds an escape sequence")?;
    Ok(text)
}

fn write_check_run(run: &mut Value, body: &Value, now: Value) -> Result<(), Refusal> {
    const FIELDS: [&str; 8] =
        ["name", "head_sha", "external_id", "details_url", "status", "conclusion", "output", "actions"];
    const CONCLUSIONS: [&str; 6] = ["success", "failure", "neutral", "action_required", "skipped", "cancelled"];
    let (fields, output) = (body.as_object().unwrap(), &body["output"]);
    require(fields.keys().all(|field| FIELDS.contains(&field.as_str())), "a field is unknown")?;
    let is_amended_scope = run["name"] == "sprag / scope" && body["status"] == "completed";
    let keeps_verdict = run["status"] != "completed" || run["conclusion"] == body["conclusion"];
    require(keeps_verdict || is_amended_scope, "the run has ended")?;
    let is_concluded = CONCLUSIONS.iter().any(|known| body["conclusion"] == *known);
    require(is_concluded == (body["status"] == "completed"), "status and conclusion do not fit")?;
    text(&output["title"], 1_000).and(text(&output["summary"], 65_535))?;
    for button in body["actions"].as_array().into_iter().flatten() {
        text(&button["label"], 20).and(text(&button["identifier"], 20)).and(text(&button["description"], 40))?;
    }
    let added = output["annotations"].as_array().cloned().unwrap_or_default();
    require(added.len() <= 50, "there are more than fifty annotations")?;
    for note in added {
        text(&note["path"], 4_096).and(text(&note["message"], 65_535))?;
        require(note["title"].as_str().is_some_and(|title| title.chars().count() <= 255), "a title is too long")?;
        require(note["start_line"].as_u64() >= Some(1), "lines start at 1")?;
        let standing = run["annotations"].as_array_mut().unwrap();
        require(!standing.contains(&note), "an annotation was sent twice")?;
        standing.push(note);
    }
    run.as_object_mut().unwrap().extend(fields.clone());
    if is_concluded {
        run["completed_at"] = now;
    }
    let count = run["annotations"].as_array().unwrap().len();
    run["output"] = json!({"title": output["title"], "summary": output["summary"], "annotations_count": count});
    Ok(())
}

fn review(world: &mut World, pull: Pull, body: &Value) -> Result<Value, Refusal> {
    require(body["event"] == "COMMENT", "a review may only comment")?;
    text(&body["body"], 65_536)?;
    comment_on_lines(world, pull, body, body["comments"].as_array().unwrap())
}

fn comment_on_lines(world: &mut World, pull: Pull, body: &Value, drafts: &[Value]) -> Result<Value, Refusal> {
    if drafts.iter().any(|draft| world.repos[pull.repo].hidden_files.iter().any(|file| draft["path"] == *file)) {
        return Err(Refusal::Ordinary(422));
    }
    let (git, head) = (world.repos[pull.repo].git.clone(), text(&body["commit_id"], 40)?);
    let base = world.thread(pull).pull.as_ref().unwrap()["base"]["ref"].as_str().unwrap().to_owned();
    let is_shown =
        |draft: &Value| git.is_in_diff(&base, head, draft["path"].as_str().unwrap(), draft["line"].as_u64().unwrap());
    if world.do_bases_move && !drafts.iter().all(is_shown) {
        return Err(Refusal::Ordinary(422));
    }
    for draft in drafts {
        let (path, line) = (text(&draft["path"], 4_096)?, draft["line"].as_u64().unwrap_or_default());
        require(draft["side"] == "RIGHT" && git.is_in_diff(&base, head, path, line), "the line is not in the diff")?;
        if let Some(start) = draft["start_line"].as_u64() {
            let is_shown = (start..line).all(|line| git.is_in_diff(&base, head, path, line));
            require(draft["start_side"] == "RIGHT" && start < line && is_shown, "the lines are not in one hunk")?;
        }
        let comment = json!({
            "start_line": draft["start_line"],
            "id": world.next_id(), "path": path, "line": line, "body": text(&draft["body"], 65_536)?,
            "user": {"login": BOT}, "original_commit_id": head,
        });
        world.thread(pull).review_comments.push(comment);
    }
    Ok(json!({}))
}
