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
    echo 'int main(void) { return 0; }' | ${CC:-cc} -x c -fsanitize=address,undefined -o target/sanitizer-probe - ||
        fail "its tests need ASan and UBSan. Install them with 'apt-get install gcc' or 'dnf install libasan libubsan'."
fi

exec make --silent --no-print-directory --jobs="$(nproc)" "$@"
