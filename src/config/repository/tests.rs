use proptest::prelude::*;
use serde_json::Value;

use super::*;

const SCHEMA_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.schema.json");

const SAMPLE: &str = r#"stages: [scan, scope]
comment: on-failure
skip: {drafts: true, authors: ["dependabot[bot]"], labels: [WIP], paths: [docs]}
scope:
  id_patterns: ['STORY-\d+']
  areas: {billing: {requirements: [REQ-7], paths: &billing ["src/billing/**"]}}
  tiers: {e2e: *billing}
curator:
  dead_signal: {days: 90}
benchmarks:
  - {command: "python bench.py"}
"#;

fn read(text: impl AsRef<[u8]>) -> String {
    format!("{:?}", RepoSettings::parse(text.as_ref()).unwrap())
}

#[test]
fn settings_are_read_with_defaults_for_the_rest() {
    let settings = RepoSettings::parse(SAMPLE.as_bytes()).unwrap();
    assert_eq!([Stage::Scan, Stage::Guard].map(|stage| settings.runs(stage)), [true, false]);
    assert_eq!(settings.comment, CommentPolicy::OnFailure);
    assert_eq!((settings.curator.dead_signal.days, settings.curator.dead_signal.churn), (90, 10));
    assert_eq!((settings.benchmarks[0].format, settings.benchmarks[0].threshold), (BenchmarkFormat::Json, 0.1));

    let skip = &settings.skip;
    assert!(skip.reason(true, "ann", &["bug"]).is_some() && skip.reason(false, "Dependabot[bot]", &["bug"]).is_some());
    assert_eq!(skip.reason(false, "ann", &["wip"]).unwrap(), "the label `wip` is in `skip.labels`");
    assert_eq!(skip.reason(false, "ann", &["bug"]), None);
    let (page, source) = ("docs/a.md".into(), "a.py".into());
    assert_eq!([skip.covers([&page]), skip.covers([&page, &source]), skip.covers([])], [true, false, false]);
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    assert_eq!(read(&windows), read(SAMPLE));
    assert_eq!(read(windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), read(SAMPLE));
}

#[test]
fn empty_files_and_sections_are_the_defaults() {
    let sections = "stages:\nskip:\n  paths:\nguard:\nscan:\nscope:\n  index:\n  areas:\ncurator:\nbenchmarks:\n";
    for text in ["", "\n", "# Nothing yet\n", "---\n", "{}", "comment:\n", sections] {
        assert_eq!(read(text), format!("{:?}", RepoSettings::default()), "{text:?}");
    }
}

#[test]
fn a_mistake_names_its_line_and_what_would_be_right() {
    let mistakes = [
        ("comment: never\nstage: [scan]\n", 2, "`stage` is not a key. Did you mean `stages`?"),
        ("curator:\n  dead_signal:\n    dys: 3\n", 3, "under `curator.dead_signal`. Did you mean `days`?"),
        ("scope:\n  areas:\n    a:\n      path: [a]\n", 4, "under `scope.areas.a`. Did you mean `paths`?"),
        ("scope:\nblock_on_gaps: true\n", 2, "Indent it under `scope`"),
        ("scope:\n  tiers:\n    unit: []\n    ee2: []\n", 4, "Did you mean `e2e`?"),
        ("stages:\n  - scan\n  - gaurd\n", 3, "`gaurd` is not valid in `stages`. Did you mean `guard`?"),
        ("comment: false\n", 1, "Did you mean `never`?"),
        ("comment: Off\n", 1, "Did you mean `never`?"),
        ("comment: on\n", 1, "Did you mean `always`?"),
        ("comment: on_failure\n", 1, "Did you mean `on-failure`?"),
        ("comment: on-success\n", 1, "Use one of `auto`, `always`, `on-failure`, `never`"),
        ("guard:\n  select: false\n", 2, "Use one of `all`, `scan`"),
        ("\ncomment: [never]\n", 2, "`comment` must be one of `auto`, `always`, `on-failure`, `never`"),
        ("skip:\n  drafts: maybe\n", 2, "`skip.drafts` must be `true` or `false`"),
        ("skip:\n  drafts: true\n  labels: wip\n", 3, "`skip.labels` must be a list"),
        ("skip: [drafts]\n", 1, "`skip` must be a mapping with keys among"),
        ("curator: {dead_signal: {churn: 1, days: -4}}\n", 1, "`curator.dead_signal.days` must be a whole number"),
        ("benchmarks:\n  - command: a\n    threshold: 10%\n", 3, "`benchmarks.threshold` must be a number"),
        ("benchmarks:\n  - command: a\n    threshold: -1\n", 3, "a fraction from 0"),
        ("benchmarks:\n  - command: a\n  - format: go\n", 3, "`command` is missing"),
        ("skip:\n  paths:\n    - a\n    - 'b/[c'\n    - d\n  drafts: true\n", 4, "`skip.paths` is wrong"),
        ("scope:\n  id_patterns:\n    - 'A-1'\n    - 'B-(1'\n    - 'C-1'\n", 4, "unclosed group"),
        ("scope:\n  id_patterns: ['\\d*']\n", 2, "matches empty text"),
        ("comment: never\nskip: {}\ncomment: always\n", 3, "`comment` is set twice"),
        ("skip:\n  paths:\n    - **/*.md\n", 3, "quote values"),
        ("skip:\n\tdrafts: true\n", 2, "Indent with spaces"),
        ("comment:\u{a0}never\n", 1, "no-break space"),
        ("- scan\n", 1, "the file must be a mapping"),
    ];
    let wrong: Vec<String> = mistakes
        .iter()
        .filter_map(|(text, line, words)| match RepoSettings::parse(text.as_bytes()) {
            Err(error) if error.line == *line && error.message.contains(words) => None,
            other => Some(format!("{text:?} gave {:?}", other.err())),
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn size_is_limited_also_after_aliases_are_expanded() {
    let long = format!("# {}\n", "a".repeat(DEFAULT_SETTINGS_BYTES));
    assert!(RepoSettings::parse(long.as_bytes()).unwrap_err().message.contains("256 KB"));
    assert!(RepoSettings::parse_within(long.as_bytes(), 1 << 20).is_ok());

    let areas: String = (0..2000).map(|area| format!("    a{area}: *first\n")).collect();
    let bomb = format!("scope:\n  areas:\n    a: &first {{requirements: [{}]}}\n{areas}", "R, ".repeat(2000));
    let error = RepoSettings::parse(bomb.as_bytes()).unwrap_err();
    assert!(error.message.contains("aliases"), "{error}");
}

#[test]
fn no_section_ignores_unknown_keys() {
    fn check(schema: &Value) {
        assert!(schema.get("properties").is_none() || schema["additionalProperties"] == false, "{schema:#}");
        schema.as_object().into_iter().flat_map(|object| object.values()).for_each(check);
    }
    check(RepoSettings::schema().as_value());
}

#[test]
fn the_committed_schema_is_current() {
    let schema = format!("{:#}\n", RepoSettings::schema().as_value());
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(SCHEMA_FILE, &schema).unwrap();
    }
    let is_current = std::fs::read_to_string(SCHEMA_FILE).is_ok_and(|committed| committed == schema);
    assert!(is_current, "refresh docs/settings.schema.json with `INSTA_UPDATE=always cargo test --lib schema`");
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_damaged_file_is_read_or_blamed_on_one_of_its_lines(
        at in 0..SAMPLE.len(), removed in 0..9usize, added in "[-\\[\\]{}:,&*!|>'\"#\n\t a1é]{0,4}",
    ) {
        let text = format!("{}{added}{}", &SAMPLE[..at], SAMPLE.get(at + removed..).unwrap_or(""));
        if let Err(error) = RepoSettings::parse(text.as_bytes()) {
            prop_assert!((1..=text.lines().count() + 1).contains(&(error.line as usize)), "{}", error);
            prop_assert!(!error.message.is_empty());
        }
    }
}
