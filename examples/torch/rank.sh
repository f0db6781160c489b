#!/usr/bin/env bash
# What torchrun starts for each rank: the JVM as the last one, and a trainer as any other. The argument is ccl4j's JAR.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
((RANK == WORLD_SIZE - 1)) || exec python "$here/train.py"
exec java --enable-native-access=ALL-UNNAMED -cp "$1" "$here/Feeder.java"
