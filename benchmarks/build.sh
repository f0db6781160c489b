# shellcheck shell=bash
# Sourced by scripts/compare and scripts/jmh, from the repository's root and after scripts/tools.sh.

build_benchmarks() {
  require_tools "${BUILD_TOOLS[@]}"
  echo "ccl4j: building the benchmarks" >&2
  local platform=linux-x86_64
  [[ $(uname -m) != aarch64 ]] || platform=linux-arm64
  mvn -B -q -Dquick -Pmeasure -Djavacpp.platform=$platform -pl benchmarks -am compile </dev/null >&2 ||
    fail "the build failed"
}

benchmarks_class_path() {
  [[ -f benchmarks/target/class-path ]] || fail "the benchmarks have not been built"
  echo "$PWD/benchmarks/target/classes:$(<benchmarks/target/class-path)"
}
