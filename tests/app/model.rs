//! For any sequence of events and any order of webhooks, the checks and the comment must end up matching a fresh
//! review.
//!
//! `MODEL_SEEDS=100..200` plays other sequences than the usual ones.

use std::collections::BTreeMap;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::fresh::FreshReview;
use crate::hub::{Event, Fault, Pull};
use crate::proofs::{QUICK_RUNNER, QUICK_SETTINGS};
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::server::eventually;
use crate::story::{RIGHT_TAX, SETTINGS, Story};

const STEPS: usize = 20;
const MAX_PULLS: usize = 4;
const BASES: [&str; 2] = ["main", "stable"];
/// Least severe first.
const SEVERITY: [&str; 5] = ["skipped", "success", "neutral", "action_required", "failure"];

#[test]
fn any_sequence_ends_as_a_fresh_review_would() {
    let seeds = std::env::var("MODEL_SEEDS").unwrap_or("0..4".into());
    let (first, end) = seeds.split_once("..").expect("a range");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut model = Model::new(seed);
        for _ in 0..STEPS {
            model.step();
        }
        model.check();
    }
}

struct Model {
    story: Story,
    random: fastrand::Rng,
    /// The commit before all others, and a child of it that breaks a test. A base is on top of either.
    roots: [String; 2],
    pulls: Vec<Pull>,
    undelivered: Vec<Event>,
    has_backup: bool,
    was_restored: bool,
    log: Vec<String>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let settings = format!("{QUICK_SETTINGS}comment: always\nskip: {{drafts: true}}\n");
        let story = Story::with_settings(
            &[(SETTINGS, &settings), QUICK_RUNNER],
            &[("SPRAG_LEASE_SECONDS", "3"), ("SPRAG_MAX_CRASHES", "20")],
        );
        story.hub.world().do_bases_move = true;
        let git = story.hub.git(story.repo);
        let roots = [git.run(&["rev-parse", "main"]), git.commit("stable", &[(PRICES, &tax(WRONG_TAX))])];
        let (random, log) = (fastrand::Rng::with_seed(seed), vec![format!("seed {seed}")]);
        let mut model = Self {
            story,
            random,
            roots,
            pulls: Vec::new(),
            undelivered: Vec::new(),
            has_backup: false,
            was_restored: false,
            log,
        };
        model.open();
        model
    }

    fn step(&mut self) {
        let pull = *self.random.choice(&self.pulls).unwrap();
        let is_open = self.state(pull)["state"] == "open";
        let has_room = self.pulls.len() < MAX_PULLS;
        let base = self.random.choice(BASES).unwrap();
        match self.random.u8(0..15) {
            0 if has_room => self.open(),
            1 | 2 if has_room => {
                let twin = self.story.hub.prepare_pull_with_same_head(pull, base);
                self.announce(twin);
            }
            3 | 4 if is_open => {
                let expression = self.random.choice([RIGHT_TAX, WRONG_TAX]).unwrap();
                self.story.hub.commit(pull, &[(PRICES, &tax(expression))]);
                self.tell(pull, "synchronize");
            }
            5 if is_open => self.change(pull, "closed", |pull| pull["state"] = "closed".into()),
            _ if !is_open && self.random.bool() => self.change(pull, "reopened", |pull| pull["state"] = "open".into()),
            6 if is_open => self.change(pull, "ready_for_review", |pull| pull["draft"] = false.into()),
            7 if is_open => self.change(pull, "edited", |pull| pull["base"]["ref"] = base.into()),
            8 => self.rewrite(base),
            9 | 10 => self.add_fault(),
            11 | 12 if self.has_backup => {
                self.log.push("restore".into());
                self.story.restore();
                self.was_restored = true;
            }
            13 => {
                self.log.push("crash".into());
                self.story.server.stop(Signal::KILL);
                self.story.restart();
            }
            _ if !self.has_backup || self.random.bool() => {
                self.log.push("back up".into());
                self.story.back_up();
                self.has_backup = true;
            }
            _ => self.deliver_late(),
        }
        // The next step may find the jobs not started, running or finished.
        let began = std::time::Instant::now();
        let pause = std::time::Duration::from_millis(self.random.choice([0, 100, 400, 1_500]).unwrap());
        eventually(|| (began.elapsed() >= pause || self.story.server.is_idle()).then_some(()));
    }

    fn state(&self, pull: Pull) -> Value {
        self.story.hub.world().thread(pull).pull.clone().unwrap()
    }

    fn open(&mut self) {
        let (git, number) = (self.story.hub.git(self.story.repo), self.pulls.len() + 1);
        git.run(&["branch", &format!("topic-{number}"), self.random.choice(&self.roots).unwrap()]);
        let pull = self.story.hub.prepare_pull(self.story.repo, "dev", &[("README.md", &format!("Change {number}\n"))]);
        self.announce(pull);
    }

    fn announce(&mut self, pull: Pull) {
        self.pulls.push(pull);
        let is_draft = self.random.u8(0..4) == 0;
        self.change(pull, "opened", |pull| (pull["state"], pull["draft"]) = (json!("open"), json!(is_draft)));
    }

    fn rewrite(&mut self, base: &str) {
        let (git, root) = (self.story.hub.git(self.story.repo), self.random.usize(0..2));
        git.run(&["checkout", "-q", "-B", "scratch", &self.roots[root]]);
        let tip = git.commit("scratch", &[("NEWS.md", &self.log.len().to_string())]);
        self.log.push(format!("rewrite {base} on root {root}"));
        self.send(self.story.hub.move_branch(self.story.repo, base, &tip));
    }

    fn add_fault(&mut self) {
        let calls = [
            ("GET", "/pulls/"),
            ("POST", "check-runs"),
            ("PATCH", "check-runs"),
            ("POST", "/comments"),
            ("POST", "/reviews"),
            ("GET", "info/refs"),
        ];
        let (method, path) = self.random.choice(calls).unwrap();
        let fault =
            self.random.choice([Fault::BadGateway, Fault::LostAnswer, Fault::NotFound, Fault::TooQuickly]).unwrap();
        self.log.push(format!("{fault:?} at {method} {path}"));
        self.story.hub.world().faults.push((method, path, fault));
    }

    fn change(&mut self, pull: Pull, action: &str, change: impl FnOnce(&mut Value)) {
        self.story.hub.edit(pull, change);
        self.tell(pull, action);
    }

    fn tell(&mut self, pull: Pull, action: &str) {
        let state = self.state(pull);
        let (head, base, draft) = (self.story.hub.head(pull), &state["base"]["ref"], &state["draft"]);
        self.log.push(format!("{action} {}: {head:.7} into {base}, draft {draft}", pull.number));
        self.send(self.story.hub.pull_event(pull, action));
    }

    /// Delivers a webhook at once, late, or both.
    fn send(&mut self, event: Event) {
        let timing = self.random.u8(0..5);
        if timing != 0 {
            self.story.hub.deliver(&event);
        }
        if timing <= 1 {
            self.log.push(if timing == 0 { "  it is late" } else { "  it comes twice" }.into());
            self.undelivered.push(event);
        }
    }

    fn deliver_late(&mut self) {
        self.log.push("deliver the late ones".into());
        self.random.shuffle(&mut self.undelivered);
        for event in self.undelivered.drain(..) {
            self.story.hub.deliver(&event);
        }
    }

    fn check(&mut self) {
        self.deliver_late();
        println!("{}", self.log.join("\n"));
        let open = self.pulls.iter().copied().filter(|&pull| self.state(pull)["state"] == "open");
        let review = |pull| (self.state(pull)["draft"] == false).then(|| FreshReview::of(&self.story, pull));
        let reviews: Vec<_> = open.map(|pull| (pull, review(pull))).collect();

        // Deliveries lost in a restore may still be redelivered, so an idle server may not be finished yet.
        let is_right = || (self.story.server.is_idle() && self.mistakes(&reviews).is_empty()).then_some(());
        if eventually(is_right).is_none() {
            panic!("{}\n{:#?}", self.story.server.log(), self.mistakes(&reviews));
        }
        assert_eq!(self.story.hub.world().violations, [""; 0]);
    }

    /// A draft has no review, since it is skipped.
    fn mistakes(&self, reviews: &[(Pull, Option<FreshReview>)]) -> Vec<String> {
        let (story, mut mistakes) = (&self.story, Vec::new());
        let mut gravest: BTreeMap<String, [usize; 3]> = BTreeMap::new();
        for (pull, review) in reviews {
            let conclusions = review.as_ref().map_or(["skipped"; 3], FreshReview::conclusions);
            for (rank, conclusion) in gravest.entry(story.hub.head(*pull)).or_default().iter_mut().zip(conclusions) {
                *rank = SEVERITY.iter().position(|known| *known == conclusion).unwrap().max(*rank);
            }
        }
        for (pull, review) in reviews {
            let head = story.hub.head(*pull);
            for (name, rank) in ["guard", "scan", "scope"].into_iter().zip(gravest[&head]) {
                let shown = &story.check(*pull, name)["conclusion"];
                if shown != SEVERITY[rank] {
                    mistakes.push(format!("{}: {name} is {shown}, and not {}", pull.number, SEVERITY[rank]));
                }
            }
            let (comments, inline_comments) = (story.comments(*pull), story.inline_comments(*pull).len());
            let is_right = match (review, &comments[..]) {
                (None, []) => inline_comments == 0,
                (Some(review), [comment]) => {
                    let blamed = review.blamed_tests();
                    let verdict = if blamed.is_empty() { "**No regressions**" } else { "**1 regression needs you**" };
                    comment.lines().nth(1).is_some_and(|line| line.starts_with(verdict))
                        && comment.contains(&format!("<sub>`{head:.7}`"))
                        && blamed.iter().all(|test| comment.contains(test))
                        && inline_comments == blamed.len()
                }
                _ => false,
            };
            if !is_right {
                mistakes.push(format!("{}: {inline_comments} comments on lines, and {comments:?}", pull.number));
            }
        }
        if self.was_restored {
            // A backup has no record of a head that came and went after it. Check runs on such a head affect no merge.
            return mistakes;
        }
        let world = story.hub.world();
        let unfinished = world.repos[story.repo].check_runs.iter().filter(|run| run["status"] != "completed");
        mistakes.extend(unfinished.map(|run| format!("{} on {} is left open", run["external_id"], run["head_sha"])));
        mistakes
    }
}
