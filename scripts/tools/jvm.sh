system_program mvn maven
# Debian's Gradle is from 2017, so a current one comes from conda-forge where micromamba is at hand.
if command -v micromamba >/dev/null; then
  micromamba create -q -y -p "$prefix/conda" -c conda-forge --no-deps gradle=9.3.1
  mkdir -p "$prefix/bin"
  ln -sf "$(readlink -f "$prefix/conda/bin/gradle")" "$prefix/bin/gradle"
else
  system_program gradle gradle
fi
