# shellcheck shell=sh
# Sourced by the ccl4j commands of a checkout and of a bundle: starts the JVM that runs the all-in-one JAR.

# Prints the path of the AOT cache for a JDK, a JAR and a file name, or fails. The class AotCache defines these paths.
find_aot_cache() (
  [ -z "${JAVA_TOOL_OPTIONS:-}${JDK_JAVA_OPTIONS:-}${_JAVA_OPTIONS:-}" ] || exit
  case ${CCL4J_AOT_CACHE:-on} in [Oo][Nn] | [Tt]rue | 1 | [Yy]es) ;; *) exit 1 ;; esac
  case ${XDG_CACHE_HOME:-} in /*) base=$XDG_CACHE_HOME ;; *) base=${HOME:-}/.cache ;; esac
  # The checks are made from inside the folder, so that they hold for the path that is printed.
  cd -P "$base/ccl4j/aot" || exit
  name=$3
  # shellcheck disable=SC2046 # three words for each file
  set -- $(stat -L -c '%s-%Y %i-%Z %a' "$1/lib/modules" "$2" .)
  # shellcheck disable=SC3067 # every shell of Linux has -O
  [ $# = 9 ] && [ "${9#[0-7]}" = 00 ] && [ -O . ] && [ -f "$1-$5/$name" ] && echo "$PWD/$1-$5/$name"
)

# Takes a JDK, the JAR and the command's arguments, and does not return.
launch() {
  ccl4j_jdk=$1
  ccl4j_jar=$2
  shift 2
  case $* in
    run\ *.java | run\ *.java\ *) ccl4j_cache=compiler.aot ;;
    run\ *) ccl4j_cache=launcher.aot ;;
    *) ccl4j_cache= ;;
  esac
  set -- -jar "$ccl4j_jar" "$@"
  if [ -n "$ccl4j_cache" ] && ccl4j_cache=$(find_aot_cache "$ccl4j_jdk" "$ccl4j_jar" "$ccl4j_cache" 2>/dev/null); then
    set -- --enable-native-access=ALL-UNNAMED "-XX:AOTCache=$ccl4j_cache" '-Xlog:aot*=off,cds*=off' "$@"
  fi
  # The launcher is short of work, so it starts as fast as a JVM can. The ranks are JVMs of their own.
  exec "$ccl4j_jdk/bin/java" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 "$@"
}
