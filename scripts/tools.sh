# shellcheck shell=bash
# Sourced by the other scripts: finds the tools that ccl4j needs, and names what to install when one is missing.

# Where .ci/run keeps what it downloads, such as a JDK on a machine that has none.
CACHE=${XDG_CACHE_HOME:-${HOME:-}/.cache}/ccl4j
CACHED_JDK=$CACHE/jdk

# shellcheck disable=SC2034 # read by the scripts that source this one
BUILD_TOOLS=(mvn cc make)
# shellcheck disable=SC2034 # likewise
ENGINE_TOOLS=(dockerd docker mmdebstrap)

fail() {
  printf 'ccl4j: %s\n' "$*" >&2
  exit 1
}

# Runs a command that downloads, up to three times.
retry() {
  "$@" || { sleep 5 && "$@"; } || { sleep 30 && "$@"; }
}

is_recent_jdk() {
  local pattern='JAVA_VERSION="([0-9]+)'
  [[ -x $1/bin/java && -x $1/bin/javac && -r $1/release && $(<"$1/release") =~ $pattern ]] && ((BASH_REMATCH[1] >= 25))
}

# Exports JAVA_HOME as a JDK 25 or later, or returns 1.
find_jdk() {
  local homes=() home launcher user=${HOME:-}
  [[ -z ${JAVA_HOME:-} ]] || homes+=("$(readlink -f "$JAVA_HOME")")
  while IFS= read -r launcher; do
    launcher=$(readlink -f "$launcher")
    homes+=("${launcher%/bin/*}")
  done < <(type -ap java javac)
  homes+=(/usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/*jdk* /usr/local/*jdk*
    "${SDKMAN_DIR:-$user/.sdkman}"/candidates/java/* "$user"/.jdks/* "$user"/.asdf/installs/java/*
    "$user"/.local/share/mise/installs/java/* "$CACHED_JDK/lib/jvm")
  for home in "${homes[@]}"; do
    if is_recent_jdk "$home"; then
      export JAVA_HOME=$home
      return 0
    fi
  done
  return 1
}

require_jdk() {
  find_jdk || fail "no JDK 25 or later is in JAVA_HOME, on PATH, under /usr/lib/jvm or in SDKMAN.
Install one (apt-get install openjdk-25-jdk-headless, or sdk install java 25-tem), or set JAVA_HOME to one."
}

# Sets MISSING_TOOLS to those of the given commands that are not installed, and MISSING_PACKAGES to Debian's names for them.
find_missing() {
  local tool
  MISSING_TOOLS=()
  MISSING_PACKAGES=()
  for tool; do
    command -v "$tool" >/dev/null && continue
    MISSING_TOOLS+=("$tool")
    case $tool in
      mvn) MISSING_PACKAGES+=(maven) ;;
      cc) MISSING_PACKAGES+=(gcc libc6-dev) ;;
      aarch64-linux-gnu-gcc) MISSING_PACKAGES+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross) ;;
      x86_64-linux-gnu-gcc) MISSING_PACKAGES+=(gcc-x86-64-linux-gnu libc6-dev-amd64-cross) ;;
      qemu-*) MISSING_PACKAGES+=(qemu-user) ;;
      flock | unshare | nsenter) MISSING_PACKAGES+=(util-linux) ;;
      ip) MISSING_PACKAGES+=(iproute2) ;;
      dockerd | docker) MISSING_PACKAGES+=(docker.io) ;;
      *) MISSING_PACKAGES+=("$tool") ;;
    esac
  done
}

require_tools() {
  find_missing "$@"
  ((${#MISSING_TOOLS[@]} == 0)) ||
    fail "not installed: ${MISSING_TOOLS[*]}. On Debian or Ubuntu: apt-get install ${MISSING_PACKAGES[*]}"
}
