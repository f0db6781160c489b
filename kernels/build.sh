#!/bin/sh
# Runs one target of the Makefile for each architecture that this machine has a compiler for, and names the others.
set -eu
cd "$(dirname "$0")"

# A build may go without a library, because the Java twins of its routines take over.
leave_out() {
    echo "Left out: the C kernels for $1" >&2
    echo "the C kernels for $1" >> "${CCL4J_TEST_LEFT_OUT:-/dev/null}"
}

if [ "$(uname -s)" != Linux ] || ! command -v make > /dev/null; then
    leave_out "all architectures, which need Linux and make"
    exit
fi

for arch in x86_64 aarch64; do
    if [ "$arch" = "$(uname -m)" ]; then
        compiler=${CC:-cc}
        package=gcc
    else
        compiler=$arch-linux-gnu-gcc
        package=gcc-$(echo "$arch" | tr _ -)-linux-gnu
    fi
    if ! command -v "${compiler%% *}" > /dev/null; then
        leave_out "$arch, which need $compiler: apt-get install $package"
    # Unlike the library, the driver needs the architecture's C library. Its tests say so if it is missing.
    elif [ "$1" != driver ] || echo '#include <stdio.h>' | $compiler -E - > /dev/null 2>&1; then
        make --silent --no-print-directory --jobs="$(nproc)" ARCH="$arch" CC="$compiler" "$1"
    fi
done
