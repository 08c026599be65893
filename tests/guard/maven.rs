use super::*;

pub const POM: &str = "<project><modelVersion>4.0.0</modelVersion><groupId>tram</groupId><artifactId>tram</artifactId><version>1</version>
    <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
    <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
    <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version></plugin>
    <plugin><artifactId>maven-failsafe-plugin</artifactId><version>3.5.2</version>
    <executions><execution><goals><goal>integration-test</goal><goal>verify</goal></goals></execution></executions>
    </plugin></plugins></build></project>";

#[test]
fn failsafes_integration_tests_run_beside_the_unit_tests() {
    let fare = |formula: &str| format!("public class Fare {{ static int of(int zones) {{ return {formula}; }} }}");
    let test = |class: &str, name: &str, zones: u32| {
        let check = format!("org.junit.Assert.assertEquals(2 + {zones}, Fare.of({zones}));");
        format!("import org.junit.Test;\npublic class {class} {{\n  @Test public void {name}() {{ {check} }}\n}}\n")
    };
    let base: Files = &[
        ("pom.xml", POM),
        ("src/main/java/Fare.java", &fare("2 + zones")),
        ("src/test/java/FareTest.java", &test("FareTest", "starts", 0)),
        ("src/test/java/FareIT.java", &test("FareIT", "adds", 3)),
    ];
    let repo = propose(&[base], &[("src/main/java/Fare.java", &fare("2"))]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: adds");
    assert_eq!(report["tests"]["after"]["total"], 2);
    let command = text(&report["tests"]["regressions"][0]["reproduce"]);
    assert!(command.starts_with("mvn verify") && command.contains("-Dit.test=FareIT#adds"), "{command}");

    repo.commit(&[(
        "src/main/java/Fare.java",
        &fare("zones > 0 ? halt() : 2; } static int halt() { System.exit(3); return 0"),
    )]);
    assert_eq!(classes(&guard(&repo, "fail")), "regressions: adds");
}
