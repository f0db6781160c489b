# Tests ccl4j on real NVIDIA GPUs; one is enough. The runner needs the label "nvidia", the driver, Docker and NVIDIA's
# container toolkit. NCCL comes with the image. See docs/containers.md.
name: GPU

# Pull requests are left out, since they would run a stranger's code on the runner.
on:
  workflow_dispatch:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: gpu

jobs:
  gpu:
    # Set this repository variable to 1 once there is a runner.
    if: vars.GPU_RUNNER == '1' || github.event_name == 'workflow_dispatch'
    runs-on: [self-hosted, linux, nvidia]
    timeout-minutes: 180
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        include:
          # Before 2.22, ccl4j's communicators are non-blocking.
          - nccl: "2.21"
            image: nvidia/cuda:12.4.1-runtime-ubuntu22.04
          - nccl: "2.27"
            image: nvidia/cuda:12.9.1-runtime-ubuntu24.04
    env:
      CUDA_IMAGE: ${{ matrix.image }}
      CONTAINER: ccl4j-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v4

      - name: Build the image
        run: docker build --target cuda --build-arg CUDA_IMAGE --tag ccl4j:cuda .

      - name: Run the conformance suite and the benchmark on every GPU, or with two ranks on the only one
        shell: bash
        run: |
          gpus=$(nvidia-smi --list-gpus | wc -l)
          ranks="-n $gpus"
          if ((gpus == 1)); then ranks="-n 2 --share-gpu"; fi
          docker run --name "$CONTAINER" --gpus all --shm-size 4g --ulimit memlock=-1 --cap-add SYS_NICE ccl4j:cuda \
            sh -c "ccl4j doctor && ccl4j conformance $ranks && ccl4j bench $ranks" | tee gpu.log

      - name: Collect the report and free the GPUs
        if: always()
        run: |
          docker cp "$CONTAINER:/home/ccl4j/ccl4j-conformance.xml" . || true
          docker rm --force "$CONTAINER"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gpu-reports-nccl-${{ matrix.nccl }}
          path: |
            gpu.log
            ccl4j-conformance.xml
