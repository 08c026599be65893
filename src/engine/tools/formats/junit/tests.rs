use proptest::prelude::*;

use super::*;

/// Parses a report and returns one letter per test case: `P` passed, `R` passed on a retry, `F` failed, `E` errored,
/// `S` skipped.
fn letters(report: &str) -> String {
    let letter = |case: &Case| match case.outcome {
        Outcome::Passed if case.passed_on_retry => 'R',
        Outcome::Passed => 'P',
        Outcome::Failed => 'F',
        Outcome::Errored => 'E',
        Outcome::Skipped => 'S',
    };
    read(report.as_bytes()).unwrap().iter().map(letter).collect()
}

/// Builds a `<testsuite>` that repeats the same `<testcase>` once for each item of `children`, with that item as its
/// content. `start` is XML to put before the first test case.
fn repeated(suite: &str, start: &str, children: &[&str]) -> String {
    let cases = children.iter().map(|child| format!("<testcase classname='c' name='n'>{child}</testcase>"));
    format!("<testsuite name='{suite}' tests='99'>{start}{}</testsuite>", cases.collect::<Vec<_>>().concat())
}

#[test]
fn a_repeated_name_means_what_its_producer_means() {
    let go = "<properties><property name='go.version' value='go1.22'/></properties>";
    for (suite, start, children, expected) in [
        ("pytest", "", &["", ""][..], "R"),
        ("pytest", "", &["", "", "<failure/>"], "F"),
        ("pytest", "", &["<failure/>", "<error/>"], "F"),
        ("pytest", "", &["<failure/>", ""], "F"),
        ("shop", go, &["<failure/>", "<failure/>", ""], "R"),
        ("shop", go, &["", ""], "P"),
        ("unknown", "", &["<failure/>", ""], "FP"),
        ("unknown", "", &["<skipped/><error/>", "<failure/><skipped/>", "<skipped/>"], "EFS"),
        ("surefire", "", &["<flakyError><stackTrace/></flakyError>", "<failure/><rerunFailure/>"], "RF"),
        ("markup", "<!-- <testcase/> -->", &["<system-out><![CDATA[<failure/>]]><error/></system-out>"], "P"),
    ] {
        assert_eq!(letters(&repeated(suite, start, children)), expected, "{suite} {children:?}");
    }
    let two_jobs = repeated("pytest", "", &[""]).repeat(2);
    assert_eq!(letters(&format!("<testsuites>{two_jobs}<testcase name='x' status='notrun'/></testsuites>")), "PPS");
}

#[test]
fn failures_keep_their_words_without_escapes_or_entities() {
    let failure = "<failure message='&#27;[31ma &lt; b'>R & D\0 &more;<![CDATA[ ]]]]><![CDATA[> &lt;]]></failure>";
    let report = format!("<!DOCTYPE x [<!ENTITY more '<testcase/>'>]>{}", repeated("s", "&more;", &[failure]));

    let [case] = &read(report.as_bytes()).unwrap()[..] else { panic!("one case") };

    assert_eq!(case.failure, Some(Failure::new("a < b", "R & D &more; ]]> &lt;")));
}

#[test]
fn an_invalid_report_is_refused_with_its_cause() {
    let deep = "<testsuite>".repeat(100);
    for (report, cause) in [
        (" \n", "empty"),
        ("ok 1 - adds", "not XML"),
        ("<coverage><testsuite/></coverage>", "`coverage`"),
        ("<testsuite><testcase></testsuite>", "not well-formed"),
        (&deep, "nested"),
    ] {
        assert!(read(report.as_bytes()).unwrap_err().to_string().contains(cause), "{report}");
    }
}

#[test]
fn durations_are_read_in_any_locale() {
    let read = ["2,500.25", "2.500,25", "0,5", "3e-1", "7", "", "NaN", "-1"].map(text::seconds);
    assert_eq!(read, [Some(2500.25), Some(2500.25), Some(0.5), Some(0.3), Some(7.0), None, None, None]);
}

#[test]
fn parameters_are_separated_from_titles() {
    for (written, name, parameters) in [
        ("test_sum[a::b-[1]]", "test_sum", Some("a::b-[1]")),
        ("sums()", "sums", None),
        ("sums(int, String[])[2]", "sums", Some("2")),
        ("testSum with data set \"empty\"", "testSum", Some("empty")),
        ("TestSum/small/odd", "TestSum", Some("small/odd")),
        ("sums a list [slow]", "sums a list [slow]", None),
        ("[1] 2, 3", "[1] 2, 3", None),
    ] {
        let case = Case { name: written.into(), ..read(repeated("s", "", &[""]).as_bytes()).unwrap().remove(0) };
        assert_eq!(case.name_and_parameters(), (name, parameters));
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_truncated_report_is_always_refused(cut: prop::sample::Index) {
        let report = repeated("s", "<!-- note -->", &["", "<failure message='m'>a<![CDATA[b]]></failure>", ""]);
        let outcome = read(&report.as_bytes()[..1 + cut.index(report.len() - 1)]);
        prop_assert!(matches!(outcome, Err(JunitError::Truncated)), "{:?}", outcome);
    }

    #[test]
    fn encodings_and_block_ends_change_nothing(name in "[a-zé書<&\"]{1,8}", padding in 65_400..65_540usize, is_big_endian: bool) {
        let escaped = name.replace('&', "&amp;").replace('<', "&lt;");
        let noise = format!("<system-out>{}<![CDATA[<x>]]></system-out>", ".".repeat(padding));
        let report = repeated("s", &noise, &["<failure/>"]).replace("'n'", &format!("'{escaped}'"));
        let units = "\u{feff}".encode_utf16().chain(report.encode_utf16());
        let utf16: Vec<u8> = units.flat_map(if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect();
        let cases = read(report.as_bytes()).unwrap();
        prop_assert_eq!(&cases[0].name, &name);
        prop_assert_eq!(read(&utf16[..]).unwrap(), cases);
    }

    #[test]
    fn no_input_panics(text in "(</?test(suite|case)>|<failure>|<!\\[CDATA\\[|\\]\\]>|<!--|[<>&#;'é ]){0,12}") {
        prop_assert!(read(text.as_bytes()).map_or(true, |cases| cases.len() <= text.matches("<testcase>").count()));
    }
}
