# Builds agent.jar and weaver/ beside this script. Takes the version of ASM, then options for Maven.
set -eu
cd "$(dirname "$0")"
version=$1
shift
compile() {
  javac -source 11 -target 11 -proc:none "$@"
}

compile -d agent Agent.java Probes.java
printf 'Premain-Class: sprag.Agent\n' >manifest.txt
jar cfm agent.jar manifest.txt -C agent .

mkdir -p internal
sed 's/^import org.objectweb/import jdk.internal.org.objectweb/' Weaver.java >internal/Weaver.java
compile -cp agent -d weaver --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED internal/Weaver.java \
  2>/dev/null && exit

mvn "$@" --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
  "-Dartifact=org.ow2.asm:asm:$version" -DoutputDirectory=. -Dmdep.stripVersion=true
compile -cp agent:asm.jar -d weaver Weaver.java
