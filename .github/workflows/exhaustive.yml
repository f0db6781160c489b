# Runs every test once a week, with the sweeps and soaks that are too long to run for each change.
name: Exhaustive

on:
  workflow_dispatch:
  schedule:
    - cron: "17 2 * * 0"

permissions:
  contents: read

concurrency: exhaustive

jobs:
  exhaustive:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25
          cache: maven

      # The tests of launchers and of several hosts run in user namespaces, which Ubuntu restricts by default.
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      # The runner has conda, for PyTorch, Open MPI and NCCL, and a Docker engine that can pull a base image.
      - name: Run the tests
        env:
          DOCKER_HOST: unix:///var/run/docker.sock
          # The vendors' images are too large for the runner's disk, and the tests use only the emulator in them.
          CCL4J_TEST_BASE_IMAGE: eclipse-temurin:25-jdk
        run: .ci/run --exhaustive

      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: test-reports
          path: "**/target/surefire-reports"
