use crate::support::{Checkout, OWN_TOOLS};
use crate::{mapped, selected};

const SOURCE: &str = "src/main/java/bus/Fares.java";
const FARES: &str = "
    package bus;

    public class Fares {
        static final int EACH = each();

        static int each() {
            return 2;
        }

        static int refuse(int zones) {
            return Integer.parseInt(\"none\");
        }

        static int byZone(int zones) {
            return zones * EACH;
        }

        public static int of(int zones) {
            return zones < 0 ? refuse(zones) : byZone(zones);
        }
    }
";

fn check(build: &[(&str, &str)], api: &str, assertions: &str, flags: &[&str]) {
    let tests = format!(
        "
        package bus;

        import static {assertions}.*;
        import {api}.Test;

        public class FaresTest {{
            @Test
            public void refuses() {{
                assertThrows(NumberFormatException.class, () -> Fares.of(-1));
            }}

            @Test
            public void charges() {{
                assertEquals(4, Fares.of(2));
            }}
        }}
        "
    );
    let repo: Checkout =
        mapped(&[build, &[(SOURCE, FARES), ("src/test/java/bus/FaresTest.java", &tests)]].concat(), flags);
    // An exception passes through this method before any of its lines has ended.
    assert_eq!(selected(&repo, SOURCE, "none", "0"), ["refuses"]);
    assert_eq!(selected(&repo, SOURCE, "zones * EACH", "EACH"), ["charges"]);
    assert_eq!(selected(&repo, SOURCE, "return 2", "return 3"), ["charges", "refuses"]);
}

#[test]
fn junit_5_is_mapped_under_maven() {
    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>bus</groupId><artifactId>bus</artifactId><version>1</version>
        <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
        <dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version>
        </dependency></dependencies><build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version>
        <configuration><argLine>-Dits=own</argLine></configuration></plugin></plugins></build></project>";
    check(&[OWN_TOOLS, ("pom.xml", pom)], "org.junit.jupiter.api", "org.junit.jupiter.api.Assertions", &[]);
}

#[test]
fn junit_4_is_mapped_under_gradle() {
    let build = "apply plugin: 'java'\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n";
    check(&[OWN_TOOLS, ("build.gradle", build)], "org.junit", "org.junit.Assert", &[]);
}
