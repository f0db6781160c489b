#!/bin/sh
# Runs one target of the Makefile, after checking that the tools for it are installed.
set -eu
cd "$(dirname "$0")"

fail() {
    echo "The emulator cannot be built: $1" >&2
    exit 1
}

[ "$(uname -s)" = Linux ] || fail "it runs on Linux only."
for tool in make "${CC:-cc}"; do
    command -v "${tool%% *}" > /dev/null ||
        fail "$tool is missing. Install it with 'apt-get install gcc libc6-dev make' or 'dnf install gcc make'."
done

if [ "${1:-}" = test ]; then
    mkdir -p target
    probe='int main(void) { return 0; }'
    if ! echo "$probe" | ${CC:-cc} -x c -fsanitize=address,undefined -o target/sanitizer-probe - 2> /dev/null; then
        advice="'apt-get install gcc' or 'dnf install libasan libubsan'"
        [ "${CCL4J_TEST_REQUIRE_TOOLS:-}" != 1 ] || fail "its tests need ASan and UBSan. Install them with $advice."
        left_out="the sanitizers in the emulator's C tests, which need ASan and UBSan: $advice"
        echo "Left out: $left_out" >&2
        echo "$left_out" >> "${CCL4J_TEST_LEFT_OUT:-/dev/null}"
        set -- "$@" SANITIZE=
    fi
fi

exec make --silent --no-print-directory --jobs="$(nproc)" "$@"
