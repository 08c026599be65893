//! Areas at risk.

use serde_json::json;

use super::*;

#[test]
fn the_four_factors_and_the_times_to_detect_and_to_fix() {
    let rungs: String = (0..10).map(|rung| format!("    if size == {rung}:\n        return {rung}\n")).collect();
    let (repo, _) = project(&[DETECTED, TESTS, ("ladder.py", &format!("def step(size):\n{rungs}")), ("calm.py", "")]);
    std::fs::remove_file(repo.path().join(RUNNER.0)).unwrap();
    repo.write("tests/test_ladder.py", "from ladder import step\n\ndef test_first():\n    assert step(0) == 0\n");
    let dates = [
        ("2026-01-01", "2026-01-11", "2026-01-13"),
        ("2026-01-01", "2026-01-21", "null"),
        ("2026-03-01", "2026-03-04", "2026-03-05"),
    ];
    for (number, (introduced, detected, resolved)) in (1..).zip(dates) {
        let entry = format!(
            "id: REG-00{number}\ndetection: {{date: {detected}}}\nresolution: {{resolved_date: {resolved}}}\n\
             analysis: {{introduced_in: {{date: {introduced}}}, blast_radius: {{direct_files: [fare.py]}}}}\n"
        );
        repo.write(&format!(".sprag/regressions/REG-00{number}.yaml"), entry);
    }
    editions(&repo, &[RIGHT; 5]);
    let unmapped = repo.json(&["risk"]);
    assert_eq!(
        (&unmapped["areas"][1]["risk_factors"], &unmapped["gaps"][0]["kind"]),
        (&json!(["high-complexity"]), &json!("no-map"))
    );

    assert_eq!(repo.sprag(&["map"]).status, 0);

    insta::assert_snapshot!(steady(&repo.sprag(&["risk", "--format", "markdown"]).stdout));
    assert!(!repo.sprag(&["risk"]).stdout.contains("xychart"));
}
