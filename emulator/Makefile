# Builds the stand-in libraries, and their tests. Maven runs it through build.sh.

HEADERS := ../native-headers/src/main/resources/META-INF/ccl4j/include
SOURCE := src/main/c
TEST := src/test/c
BUILD := target/native
OUT := target/classes/META-INF/ccl4j/emulator/linux-$(shell uname -m)
MODE := -O2 -s
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

PROFILES := cann-8.2 cann-9
RELEASE_cann-8.2 := 82
RELEASE_cann-9 := 90

COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Werror -fPIC -pthread -MMD -MP \
	-fno-semantic-interposition -fno-strict-aliasing -I$(HEADERS) -I$(SOURCE) $(filter-out -s,$(MODE))

# Each library depends on those listed as its prerequisites, and finds them beside itself.
LINK = $(CC) -shared -pthread $(MODE) -o $@ -Wl,-soname,$(@F),-z,defs,-z,nodelete,--no-as-needed \
	-Wl,--enable-new-dtags,-rpath,'$$ORIGIN' $(filter %.o %.so,$^) -lm \
	$(addprefix -Wl$(COMMA)--version-script=,$(filter %.map,$^))
COMMA := ,

# Each vendor has a copy of the core. Versions on its symbols keep the two apart in one process.
PRIVATE := -Wl,--default-symver

CORE := $(patsubst $(SOURCE)/%.c,$(BUILD)/%.o,$(wildcard $(SOURCE)/core/*.c))
ACL := acl_device acl_memory acl_peer acl_signal acl_stream
SHARED := state work work_collective
HCOMM := hccl_comm hccl_config hccl_table json
HCCL := hccl_collective hccl_p2p

# The old release is built from the same sources, so it runs only the tests of those in which it differs.
TESTS_cann-9 := $(basename $(notdir $(wildcard $(TEST)/ascend/*_test.c)))
TESTS_cann-8.2 := $(addsuffix _test,communicator injection meeting process)
HARNESS := $(BUILD)/test/harness.o $(BUILD)/test/data.o

.PHONY: libraries test run-tests $(PROFILES:%=run-%) run-cuda
.DELETE_ON_ERROR:
libraries: $(PROFILES:%=$(OUT)/%/files) $(OUT)/cuda/files

# The same sources again, under the sanitizers and outside the JAR. ONLY=text picks tests by name.
test:
	$(MAKE) run-tests BUILD=target/sanitized OUT=target/sanitized MODE='-g1 $(SANITIZE)'

run-tests: $(PROFILES:%=run-%) run-cuda
$(PROFILES:%=run-%): run-%: $(BUILD)/%/sample

# Settings of the caller's own must not reach the tests.
$(PROFILES:%=run-%) run-cuda: run-%: $(BUILD)/%/tests
	env -i ASCEND_COREDUMP_SIGNAL=none $(BUILD)/$*/tests $(ONLY)

$(BUILD)/test/%.o: $(TEST)/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/%.o: $(SOURCE)/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# $(call profile,name)
define profile
$(BUILD)/$1/%.o: $(SOURCE)/ascend/%.c Makefile
	@mkdir -p $$(@D)
	$$(COMPILE) -DCANN_RELEASE=$(RELEASE_$1) -c -o $$@ $$<

$(OUT)/$1/lib64/libccl4j_emulator.so: $(CORE) $(SHARED:%=$(BUILD)/$1/%.o)
	@mkdir -p $$(@D)
	$$(LINK) $$(PRIVATE)

$(OUT)/$1/files: $(OUT)/$1/lib64/libccl4j_emulator.so
	printf 'lib64/%s\n' $$(sort $$(^F)) > $$@

$(BUILD)/test/$1/%.o: $(TEST)/ascend/%.c Makefile
	@mkdir -p $$(@D)
	$$(COMPILE) -DCANN_RELEASE=$(RELEASE_$1) -c -o $$@ $$<

$(BUILD)/$1/tests: $(HARNESS) $(patsubst %,$(BUILD)/test/$1/%.o,support $(TESTS_$1))
$(BUILD)/$1/sample: $(BUILD)/test/$1/sample.o
$(BUILD)/$1/tests $(BUILD)/$1/sample: $(OUT)/$1/files
	$$(CC) -pthread $$(MODE) -o $$@ $$(filter %.o,$$^) $(OUT)/$1/lib64/*.so -ldl -Wl,-rpath,'$$$$ORIGIN/lib64'
endef

# $(call library,profile,name,sources,libraries needed)
define library
$(OUT)/$1/files: $(OUT)/$1/lib64/lib$2.so
$(OUT)/$1/lib64/lib$2.so: $(3:%=$(BUILD)/$1/%.o) $(patsubst %,$(OUT)/$1/lib64/lib%.so,$4 ccl4j_emulator) \
		$(SOURCE)/ascend/exports.map
	$$(LINK)
endef

$(foreach name,$(PROFILES),$(eval $(call profile,$(name))))

$(eval $(call library,cann-8.2,ascendcl,$(ACL),))
$(eval $(call library,cann-8.2,hccl,$(HCOMM) $(HCCL),ascendcl))

$(eval $(call library,cann-9,acl_rt,$(ACL),))
$(eval $(call library,cann-9,hcomm,$(HCOMM),acl_rt))
$(eval $(call library,cann-9,hccl,$(HCCL),hcomm))
$(eval $(call library,cann-9,nnopbase,nn_tensor,acl_rt))
$(eval $(call library,cann-9,opapi,nn_executor nn_operators,nnopbase))

CUDA := $(OUT)/cuda/lib64
cuda_objects = $(patsubst $(SOURCE)/%.c,$(BUILD)/%.o,$(wildcard $(SOURCE)/cuda/$1.c))

$(CUDA)/libccl4j_emulator_cuda.so: $(CORE) $(call cuda_objects,state)
	@mkdir -p $(@D)
	$(LINK) $(PRIVATE)

$(CUDA)/libcuda.so.1: $(call cuda_objects,cu_*)
$(CUDA)/libnccl.so.2: $(call cuda_objects,nccl_*)
$(CUDA)/libcuda.so.1 $(CUDA)/libnccl.so.2: $(CUDA)/libccl4j_emulator_cuda.so $(SOURCE)/cuda/exports.map
	$(LINK)

$(OUT)/cuda/files: $(CUDA)/libccl4j_emulator_cuda.so $(CUDA)/libcuda.so.1 $(CUDA)/libnccl.so.2
	printf 'lib64/%s\n' $(^F) > $@

$(BUILD)/cuda/tests: $(HARNESS) $(patsubst $(TEST)/%.c,$(BUILD)/test/%.o,$(wildcard $(TEST)/cuda/*.c)) \
		$(OUT)/cuda/files | $(OUT)/cann-9/files
	$(CC) -pthread $(MODE) -o $@ $(filter %.o,$^) $(CUDA)/*.so.? -ldl -lm -Wl,-rpath,'$$ORIGIN/lib64'

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
