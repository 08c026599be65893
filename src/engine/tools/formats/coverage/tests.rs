use proptest::prelude::*;

use super::*;
use crate::engine::model::RepoPath;

const LCOV: &str = "TN:\nSF:src/a.js\nFNL:0,1,3\nDA:1,1\nDA:2,0\nDA:3,-2,abc\nBRDA:2,0,x,-\nend_of_record\n";
const GO: &str = "mode: set\nm/a.go:1.9,1.20 1 1\nm/a.go:2.3,2.9 1 0\nmode: set\nm/a.go:3.3,3.9 1 1\n";
const COBERTURA: &str = r#"<?xml version="1.0" ?><!-- made by a tool -->
<coverage><sources><source>/ci/src</source></sources><packages><package name="."><classes><class filename="a.py">
<lines><line number="1" hits="1"/><line number="2" hits="0"/><line number="3" hits="7"/></lines>
</class></classes></package></packages></coverage>"#;
const JACOCO: &str = r#"<?xml version="1.0"?><!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd">
<report name="x"><package name="shop"><class name="shop/A"/><sourcefile name="A.java">
<line nr="1" mi="0" ci="3"/><line nr="2" mi="2" ci="0"/><line nr="3" mi="1" ci="1"/></sourcefile></package></report>"#;

fn read(report: &[u8]) -> Option<CoverageReport> {
    Format::of(report)?.read(report).ok()
}

#[test]
fn each_format_gives_the_same_lines_however_it_was_saved() {
    for (report, path) in [(LCOV, "src/a.js"), (GO, "m/a.go"), (COBERTURA, "a.py"), (JACOCO, "shop/A.java")] {
        let windows = format!("\u{feff}{}", report.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [report.as_bytes(), windows.as_bytes(), &utf16] {
            let lines = &read(bytes).expect(path).files[path];
            assert_eq!((&lines.executable[..], &lines.ran[..]), (&[1..2, 2..3, 3..4][..], &[1..2, 3..4][..]), "{path}");
        }
    }
    assert_eq!(Format::of(b"<testsuite name='coverage'><report/></testsuite>"), None);
}

fn resolved(reported: &[&str], roots: &[&str], files: &[&str]) -> Vec<String> {
    let files: Vec<RepoPath> = files.iter().map(RepoPath::new).collect();
    let roots: Vec<String> = roots.iter().map(|root| (*root).to_owned()).collect();
    let paths = paths::resolve(reported, &roots, files.iter());
    paths.into_iter().map(|path| path.map_or("-".into(), ToString::to_string)).collect()
}

#[test]
fn paths_find_their_files_by_the_prefix_that_they_share() {
    let files = ["index.js", "a/index.js", "b/index.js", "b/util.js", "api/x/y.go", "api/main.go"];
    assert_eq!(resolved(&["/ci/repo/a/index.js", "/ci/repo/index.js"], &[], &files), ["a/index.js", "index.js"]);
    assert_eq!(resolved(&["index.js", "./util.js"], &[], &files), ["b/index.js", "b/util.js"]);
    assert_eq!(resolved(&["index.js"], &["/ci/repo/a"], &files), ["a/index.js"]);
    assert_eq!(resolved(&["index.js"], &[], &files[1..]), ["-"]);
    assert_eq!(resolved(&["example.com/v2/x/y.go", "example.com/v2/main.go"], &[], &files), &files[4..]);
    assert_eq!(resolved(&["/ci/a/index.js", "/ci/b/util.js", "/ci/dist/index.js"], &[], &files)[2], "-");
    assert_eq!(resolved(&["/ci/index.js", "/ci/b/util.js", "/vendor/index.js"], &[], &files)[2], "-");
    assert_eq!(resolved(&["/usr/lib/util.js"], &[], &files), ["-"]);
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_cut_report_shows_no_unrun_line_as_run(
        report in prop::sample::select(vec![LCOV, GO, COBERTURA, JACOCO]),
        length in 0..400_usize,
    ) {
        let report = read(&report.as_bytes()[..length.min(report.len())]).unwrap_or_default();
        prop_assert!(report.files.values().all(|lines| !lines.ran.contains(&(2..3))));
    }
}
