//! The calls that write to git, and open and close pull requests. Only a branch under `sprag/` may be written.

use serde_json::{Value, json};

use super::edge::{Call, Refusal, require};
use super::world::{BOT, Thread, World};
use super::{Git, Pull};

/// `None` for a call of another kind.
pub fn answer(world: &mut World, call: &Call, repo: usize, parts: &[&str]) -> Option<Result<Value, Refusal>> {
    let (git, body) = (world.repos[repo].git.clone(), &call.body);
    let text = |field: &str| body[field].as_str().unwrap_or_default();
    let ruled = |branch: &str| world.repos[repo].ruled.iter().any(|start| branch.starts_with(start));
    let may_write =
        |branch: &str| require(branch.starts_with("sprag/") && !ruled(branch), "the branch is not Sprag's to write");
    Some(match (call.method.as_str(), parts) {
        ("GET", ["rules", "branches", name @ ..]) => {
            let kinds =
                world.repos[repo].content_rules.iter().copied().chain(ruled(&name.join("/")).then_some("update"));
            Ok(kinds.map(|kind| json!({"type": kind})).collect())
        }
        ("GET", ["branches", name @ ..]) => {
            tip(&git, &name.join("/")).ok_or(Refusal::Ordinary(404)).map(|mut branch| {
                branch["protected"] = json!(!world.repos[repo].content_rules.is_empty());
                branch
            })
        }
        ("GET", ["git", "commits", commit]) => {
            Ok(json!({"tree": {"sha": git.run(&["rev-parse", &format!("{commit}^{{tree}}")])}}))
        }
        ("POST", ["git", "trees"]) => Ok(json!({"sha": git.write_tree(text("base_tree"), body["tree"].as_array()?)})),
        ("POST", ["git", "commits"]) => {
            let (name, parent) = (format!("user.name={BOT}"), body["parents"][0].as_str()?);
            Ok(
                json!({"sha": git.run(&["-c", &name, "commit-tree", text("tree"), "-p", parent, "-m", text("message")])}),
            )
        }
        ("POST", ["git", "refs"]) => may_write(text("ref").trim_start_matches("refs/heads/")).and_then(|()| {
            require(git.try_run(&["update-ref", text("ref"), text("sha"), ""]).is_some(), "the branch exists")
                .map(|()| json!({}))
        }),
        ("PATCH", ["git", "refs", "heads", name @ ..]) => may_write(&name.join("/")).and_then(|()| {
            let name = name.join("/");
            require(
                tip(&git, &name).is_some_and(|tip| tip["commit"]["author"]["login"] == BOT),
                "a person's commit would be lost",
            )?;
            Ok(json!({"sha": git.run(&["update-ref", &format!("refs/heads/{name}"), text("sha")])}))
        }),
        ("GET", ["pulls"]) => {
            let pulls = world.repos[repo].threads.iter().filter_map(|thread| thread.pull.clone());
            let fits =
                |field: &str, value: &str| call.query.get(field).is_none_or(|asked| asked == value || asked == "all");
            let is_asked = |pull: &Value| {
                fits("head", &format!("acme:{}", pull["head"]["ref"].as_str().unwrap()))
                    && fits("base", pull["base"]["ref"].as_str().unwrap())
                    && fits("state", pull["state"].as_str().unwrap())
            };
            let mut pulls: Vec<Value> = pulls.filter(is_asked).collect();
            if call.query.get("sort").is_some_and(|order| order == "updated") {
                pulls.sort_by_key(|pull| std::cmp::Reverse(pull["updated_at"].to_string()));
            }
            Ok(pulls.into())
        }
        ("POST", ["pulls"]) => open(world, repo, body),
        ("PATCH", ["pulls", number]) => {
            let pull = world.thread(Pull { repo, number: number.parse().ok()? }).pull.as_mut()?;
            pull.as_object_mut()?.extend(body.as_object()?.clone());
            require(pull["user"]["login"] == BOT, "it is someone else's pull request").map(|()| pull.clone())
        }
        _ => return None,
    })
}

fn tip(git: &Git, branch: &str) -> Option<Value> {
    let shown = git.try_run(&["show", "-s", "--format=%an %cn %T %P", &format!("refs/heads/{branch}"), "--"])?;
    let words: Vec<&str> = shown.split(' ').collect();
    let parents: Value = words[3..].iter().map(|sha| json!({"sha": sha})).collect();
    let commit = json!({"author": {"login": words[0]}, "committer": {"login": words[1]}, "commit": {"tree": {"sha": words[2]}}, "parents": parents});
    Some(json!({"protection": {"enabled": false}, "commit": commit}))
}

fn open(world: &mut World, repo: usize, body: &Value) -> Result<Value, Refusal> {
    let head = world.repos[repo].git.run(&["rev-parse", body["head"].as_str().unwrap()]);
    let threads = &mut world.repos[repo].threads;
    let mut open = threads.iter().filter_map(|thread| thread.pull.as_ref()).filter(|pull| pull["state"] == "open");
    require(open.all(|pull| pull["head"]["ref"] != body["head"]), "a pull request from that branch is open")?;
    require(body["body"].as_str().is_some_and(|text| text.len() <= 65_536), "the text is too long")?;
    let pull = json!({
        "number": threads.len() + 1, "updated_at": jiff::Timestamp::now(), "state": "open", "title": body["title"], "body": body["body"], "user": {"login": BOT},
        "head": {"ref": body["head"], "sha": head, "repo": {"id": repo + 1}}, "base": {"ref": body["base"], "sha": "0".repeat(40)},
    });
    threads.push(Thread { pull: Some(pull.clone()), ..Thread::default() });
    Ok(pull)
}
