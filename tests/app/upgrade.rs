//! A database that commit 73329a3 wrote opens with nothing lost, and its queued jobs run.

use std::path::Path;

use secrecy::ExposeSecret;
use sprag::testing::engine::curator::RulingKind;
use sprag::testing::engine::repo::Repository;
use sprag::testing::store::maps::PackedMap;
use sprag::testing::store::{BlockingStore, Condition, Database, RepoKey};
use sprag::testing::workflow::{Context, Storage, history};
use sqlx::Executor;
use sqlx::migrate::Migrator;

use crate::hub::{Hub, Pull};
use crate::postgres::Postgres;
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{self, CAUGHT, GREEN, QUICK, RIGHT_TAX, SETTINGS, Story};

const ROWS: &str = include_str!("../../fixtures/upgrade/schema-7.sql");
/// The settings that the database's commits have. Any edit would change their hashes.
const FIRST_SETTINGS: &str = "guard:\n  setup: []\n";
const LATER_SETTINGS: &str =
    "guard: {setup: [], reruns: 1, tests: [{command: python3 -S run_tests.py, report: junit.xml}]}\nregister: {}\n";
const TAX_TEST: &str = "tests/test_prices.py::test_a_total_includes_tax";

/// What GitHub held when the database was written. The stand-in's commits have the same hashes each time.
pub struct Past {
    /// On `main`: the first runs pytest, for a map; the third breaks the tax, and the fourth fixes it.
    pub commits: [String; 4],
    pub waived: Pull,
    pub muted: Pull,
    /// Each of these is left with the job of that name.
    pub proof: Pull,
    pub guard: Pull,
    pub analysis: Pull,
    pub refresh: Pull,
    pub issue: Pull,
}

impl Past {
    pub fn create(hub: &Hub, repo: usize) -> Self {
        let git = hub.git(repo);
        let commits = [
            git.run(&["rev-parse", "main"]),
            git.commit("main", &[(SETTINGS, LATER_SETTINGS), QUICK[1]]),
            git.commit("main", &[(PRICES, &tax(WRONG_TAX))]),
            git.commit("main", &[(PRICES, &tax(RIGHT_TAX))]),
        ];
        let [waived, muted, proof, guard, analysis, refresh] =
            [1, 2, 3, 4, 5, 6].map(|extra| hub.prepare_pull(repo, "dev", &[(PRICES, &tax(&format!("net + {extra}")))]));
        hub.release(repo, "v1");
        Self { commits, waived, muted, proof, guard, analysis, refresh, issue: hub.open_issue(repo) }
    }
}

#[test]
fn on_sqlite() {
    it_opens_whole(|folder| Database::Sqlite(folder.join("data")));
}

#[test]
fn on_postgres() {
    let postgres = Postgres::start();
    it_opens_whole(|_| Database::Postgres(postgres.url.as_str().into()));
}

fn it_opens_whole(database: impl FnOnce(&Path) -> Database) {
    let mut created = None;
    let story = Story::with_command(&[(SETTINGS, FIRST_SETTINGS)], |hub, folder| {
        let (past, database) = (created.insert(Past::create(hub, 0)), database(folder));
        hub.end_workflow(hub.start_workflow_on_main(0, "ci.yml"), &[]);
        tokio::runtime::Runtime::new().unwrap().block_on(load(&database));
        the_records_are_whole(&database, hub, past);
        let mut command = story::command(hub, folder);
        command.env("SPRAG_MAX_HISTORY_DAYS", "36500").env("SPRAG_LEASE_SECONDS", "5");
        if let Database::Postgres(url) = &database {
            command.env("SPRAG_DATABASE_URL", url.expose_secret());
        }
        command
    });
    let past = created.unwrap();

    let is_done = || story.server.is_idle() || story.server.log().contains("ERROR");
    story.until("the open jobs are done", || is_done().then_some(()));
    assert!(!story.server.log().contains("ERROR"), "{}", story.server.log());
    for pull in [past.proof, past.guard, past.analysis, past.refresh] {
        assert_eq!(story.conclusions(pull)[0], "failure");
        assert!(story.summary(pull).contains("Proved"));
    }
    let answers = story.comments(past.issue).concat();
    for expected in ["**Found**", "Ship-ready", "at risk", "| Command |"] {
        assert!(answers.contains(expected), "{answers}");
    }
    assert_eq!(story.comments(past.issue).len(), 5, "{answers}");

    story.ask(past.waived, "maintainer", "/sprag review");
    assert_eq!(story.conclusions(past.waived), GREEN);
    assert!(story.summary(past.waived).contains("The law changed"));
    story.hub.push(past.muted, &[("README.md", "A shop.\n")]);
    assert_eq!(story.conclusions(past.muted), CAUGHT);
    assert!(story.comments(past.muted).is_empty() && story.inline_comments(past.muted).is_empty());
}

async fn load(database: &Database) {
    let mut connection = crate::store::connect(database).await;
    let all = Migrator::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/store/migrations")).await.unwrap();
    let released: Vec<_> = all.iter().take(7).cloned().collect();
    for migration in &released {
        let line = format!("-- migration {}: {}\n", migration.version, hex::encode(&migration.checksum));
        assert!(ROWS.contains(&line), "the released migration {} has been edited", migration.version);
    }
    Migrator::with_migrations(released).run(&mut connection).await.unwrap();
    connection.execute(ROWS).await.unwrap();
    assert_eq!(database.examine().await.unwrap(), Condition::Older);
}

fn the_records_are_whole(database: &Database, hub: &Hub, past: &Past) {
    let (store, key) = (BlockingStore::open(database.clone()).unwrap(), RepoKey::new(1));
    let [mapped, _, broken, _] = past.commits.each_ref().map(|commit| commit.parse().unwrap());
    store.run(async |store| {
        let rulings = store.rulings(&key).await.unwrap();
        assert!(
            matches!(&rulings[..], [it] if (&*it.test, it.word, &*it.by) == (TAX_TEST, RulingKind::Keep, "maintainer"))
        );
        let register = serde_json::to_value(store.regressions(&key).await.unwrap()).unwrap();
        let stored = ROWS.lines().find(|line| line.starts_with("INSERT INTO regressions")).unwrap();
        let stored = stored[stored.find("'{").unwrap() + 1..].trim_end_matches("');").replace("''", "'");
        assert_eq!(register, serde_json::json!([serde_json::from_str::<serde_json::Value>(&stored).unwrap()]));
        let map = store.map(&key, mapped).await.unwrap().and_then(PackedMap::unpack).expect("the map can be read");
        let (_, footprint) = map.tests.iter().find(|(test, _)| test.to_string() == TAX_TEST).unwrap();
        assert!(footprint.ran(&PRICES.into(), &(6..7)));
    });

    let state = tempfile::tempdir().unwrap();
    let repository = Repository::open(hub.git(0).path()).unwrap();
    let context = Context { storage: Storage::shared(store, key), ..Context::new(repository, state.path().into()) };
    let tip = context.repository.snapshot(past.commits[3].parse().unwrap()).unwrap();
    let records = history::load(&context, &context.indexer().index(&tip).unwrap()).unwrap().tests;
    let (_, record) = records.iter().find(|(test, _)| test.to_string() == TAX_TEST).unwrap();
    assert!(records.len() == 2 && record.catches == 1, "{records:?}");
    assert!(record.failed_on.iter().any(|failure| failure.commit == broken), "{record:?}");
}
