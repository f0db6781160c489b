# The native programs of scripts/compare. PEERS is the prefix that holds Open MPI.
SOURCES := src/main/c
INCLUDE := ../native-headers/src/main/resources/META-INF/ccl4j/include
HEADERS := $(addprefix $(INCLUDE)/,acl.h hccl.h cuda.h nccl.h)
OUT := target/native
LIBS := $(OUT)/lib64
CFLAGS := -std=gnu11 -O2 -Wall -Wextra -Werror

# One library under every name that a loader asks for. JavaCPP wants the CUDA runtime too, but does not call it.
NAMES := $(addprefix $(LIBS)/,libascendcl.so libhccl.so libcuda.so.1 libnccl.so.2 libcudart.so.13)

.PHONY: all hollow
all: hollow $(OUT)/bare_jobs $(OUT)/mpi_jobs
hollow: $(NAMES) $(OUT)/hccl_calls $(OUT)/nccl_calls

$(LIBS):
	mkdir -p $@

$(OUT)/succeed.c: $(HEADERS) | $(LIBS)
	sed -nE 's/^[A-Za-z][A-Za-z0-9_ ]*[ *]([A-Za-z0-9_]+)\(.*/__attribute__((weak)) int \1(void) { return 0; }/p' $^ >$@

$(NAMES): $(SOURCES)/hollow.c $(OUT)/succeed.c
	$(CC) $(CFLAGS) -I$(INCLUDE) -shared -fPIC -Wl,-soname,$(@F),--default-symver $^ -o $@

$(OUT)/hccl_calls: $(SOURCES)/vendor_calls.c $(SOURCES)/stopwatch.h $(LIBS)/libhccl.so
	$(CC) $(CFLAGS) -I$(INCLUDE) -DHCCL $< $(LIBS)/libhccl.so -o $@

$(OUT)/nccl_calls: $(SOURCES)/vendor_calls.c $(SOURCES)/stopwatch.h $(LIBS)/libnccl.so.2
	$(CC) $(CFLAGS) -I$(INCLUDE) $< $(LIBS)/libnccl.so.2 -o $@

# This one shows what the machine can do, so it is compiled for this very processor.
$(OUT)/bare_jobs: $(SOURCES)/bare_jobs.c $(SOURCES)/stopwatch.h $(SOURCES)/buffers.h | $(LIBS)
	$(CC) $(CFLAGS) -O3 -march=native $< -o $@

$(OUT)/mpi_jobs: $(SOURCES)/mpi_jobs.c $(SOURCES)/stopwatch.h $(SOURCES)/buffers.h | $(LIBS)
	OMPI_CC=$(CC) "$(PEERS)/bin/mpicc" $(CFLAGS) $< -o $@
