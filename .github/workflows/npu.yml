# Tests ccl4j on real Ascend NPUs. The runner needs the label "ascend", the NPU driver, Docker, Maven, gcc and make.
# CANN comes with the image. See docs/containers.md.
name: NPU

# Pull requests are left out, since they would run a stranger's code on the runner.
on:
  workflow_dispatch:
    inputs:
      cann-image:
        description: The CANN image for this chip and driver
        required: false
  push:
    branches: [main]

permissions:
  contents: read

concurrency: npu

jobs:
  npu:
    # Set this repository variable, to an image such as ascendai/cann:8.5.0-910b-ubuntu22.04-py3.11, once there is a runner.
    if: vars.CANN_IMAGE != '' || inputs.cann-image != ''
    runs-on: [self-hosted, linux, ascend]
    timeout-minutes: 120
    env:
      CANN_IMAGE: ${{ inputs.cann-image || vars.CANN_IMAGE }}
      CONTAINER: ccl4j-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25

      - name: Build the image
        run: docker build --target cann --build-arg CANN_IMAGE --tag ccl4j:cann .

      - name: Run the conformance suite and the benchmark on every NPU
        shell: bash
        run: |
          npus=(/dev/davinci[0-9]*)
          options=(--shm-size 1g --group-add "$(stat --format=%g /dev/davinci_manager)")
          for device in "${npus[@]}" /dev/davinci_manager /dev/devmm_svm /dev/hisi_hdc; do
            options+=(--device "$device")
          done
          for path in /usr/local/dcmi /usr/local/bin/npu-smi /usr/local/Ascend/driver/{lib64,version.info} \
            /etc/ascend_install.info /etc/hccn.conf; do
            if [[ -e $path ]]; then options+=(--volume "$path:$path:ro"); fi
          done
          docker run --name "$CONTAINER" "${options[@]}" ccl4j:cann sh -c \
            "ccl4j doctor && ccl4j conformance -n ${#npus[@]} --full && ccl4j bench -n ${#npus[@]}" | tee npu.log

      - name: Collect the report and free the NPUs
        if: always()
        run: |
          docker cp "$CONTAINER:/home/ccl4j/ccl4j-conformance.xml" . || true
          docker rm --force "$CONTAINER"

      - name: Run one rank in each container
        env:
          CCL4J_TEST_REQUIRE_TOOLS: 1
        run: |
          DOCKER_HOST=$(docker context inspect --format '{{.Endpoints.docker.Host}}') \
            mvn -B --no-transfer-progress verify -Dquick -Dall -pl integration-tests -am \
            -Dtest='ContainerTest#theConformanceSuite*+aKilledContainer*' -Dsurefire.failIfNoSpecifiedTests=false

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: npu-reports
          path: |
            npu.log
            ccl4j-conformance.xml
            integration-tests/target/surefire-reports
