# Builds the stand-in libraries, and their tests. Maven runs it through build.sh.

HEADERS := ../native-headers/src/main/resources/META-INF/ccl4j/include
SOURCE := src/main/c
TEST := src/test/c
BUILD := target/native
OUT := target/classes/META-INF/ccl4j/emulator/linux-$(shell uname -m)
MODE := -O2 -s
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

# The profiles of CANN. The first is the default.
PROFILES := cann-9 cann-8.2 cann-9-310p cann-9-910a
FLAGS_cann-9 := -DCANN_RELEASE=90
FLAGS_cann-8.2 := -DCANN_RELEASE=82
FLAGS_cann-9-310p := $(FLAGS_cann-9) -DCANN_CHIP=ASCEND_310P
FLAGS_cann-9-910a := $(FLAGS_cann-9) -DCANN_CHIP=ASCEND_910A

# The old release is built from the same sources, so it runs only the tests of those in which it differs.
TESTS_cann-9 := $(basename $(notdir $(wildcard $(TEST)/ascend/*_test.c)))
TESTS_cann-8.2 := $(addsuffix _test,cluster communicator injection meeting process)
TESTS_cann-9-310p := chip_test
TESTS_cann-9-910a := chip_test
TESTS_cuda := $(basename $(notdir $(wildcard $(TEST)/cuda/*_test.c)))

COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Werror -fPIC -pthread -MMD -MP \
	-fno-semantic-interposition -fno-strict-aliasing -I$(HEADERS) -I$(BUILD)/include -I$(SOURCE) $(filter-out -s,$(MODE))

# Each library depends on those listed as its prerequisites. It takes them from beside itself whatever
# LD_LIBRARY_PATH says, so that a profile is never mixed with another or with the vendor's own libraries.
LINK = $(CC) -shared -pthread $(MODE) -o $@ -Wl,-soname,$(@F),-z,defs,-z,nodelete,--no-as-needed \
	-Wl,--disable-new-dtags,-rpath,'$$ORIGIN' $(filter-out %.map,$^) -lm \
	$(addprefix -Wl$(COMMA)--version-script=,$(filter %.map,$^))
COMMA := ,

# $(call sources,vendor,patterns) names the sources that match, without their folder and suffix.
sources = $(sort $(basename $(notdir $(wildcard $(2:%=$(SOURCE)/$1/%.c)))))

CORE := $(patsubst $(SOURCE)/%.c,$(BUILD)/%.o,$(wildcard $(SOURCE)/core/*.c))
HARNESS := $(BUILD)/test/harness.o $(BUILD)/test/data.o
ALL := $(PROFILES) cuda

.PHONY: libraries test run-tests $(ALL:%=run-%)
.DELETE_ON_ERROR:
.SUFFIXES:
libraries: $(OUT)/profiles $(ALL:%=$(OUT)/%/files) $(ALL:%=$(OUT)/%/headers)

$(OUT)/profiles: Makefile
	@mkdir -p $(@D)
	printf '%s\n' $(ALL) > $@

# The same sources again, under the sanitizers and outside the JAR. ONLY=text picks tests by name.
test:
	$(MAKE) run-tests BUILD=target/sanitized OUT=target/sanitized MODE='-g1 $(SANITIZE)'

run-tests: $(ALL:%=run-%)
$(PROFILES:%=run-%): run-%: $(BUILD)/%/sample

# Settings of the caller's own must not reach the tests.
$(ALL:%=run-%): run-%: $(BUILD)/%/tests
	env -i ASCEND_COREDUMP_SIGNAL=none $(BUILD)/$*/tests $(ONLY)

# An installation has the headers of the bindings in this folder.
$(BUILD)/include/ccl4j:
	@mkdir -p $(@D)
	ln -sfnr $(HEADERS) $@

# The functions of both vendors, as C strings, so that a fault with a misspelt name can be refused.
$(BUILD)/core/inject.o: $(BUILD)/include/function_names.h
$(BUILD)/include/function_names.h: $(shell find $(HEADERS) $(SOURCE)/include -name '*.h') Makefile
	@mkdir -p $(@D)
	grep -ohE '\b(acl|Hccl|cu[A-Z]|nccl)\w*[(]' $(filter %.h,$^) | sed 's/\(.*\)[(]/"\1",/' > $@

$(BUILD)/test/%.o: $(TEST)/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/core/%.o: $(SOURCE)/core/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# Each library has its own section of the table of unsupported functions.
$(BUILD)/unsupported/%.o: $(SOURCE)/unsupported.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -DIN_$(subst -,_,$*) -c -o $@ $<

# $(call profile,name,vendor,private library,its sources,headers of the bindings)
# The private library holds a copy of the core. Versions on its symbols keep the two vendors' apart in one process.
define profile
VENDOR_$1 := $2
PRIVATE_$1 := $3

$(BUILD)/$1/%.o: $(SOURCE)/$2/%.c Makefile | $(BUILD)/include/ccl4j
	@mkdir -p $$(@D)
	$$(COMPILE) -I$(SOURCE)/include/$2 $(FLAGS_$1) -c -o $$@ $$<

$(OUT)/$1/lib64/$3: $(CORE) $(patsubst %,$(BUILD)/$1/%.o,$(call sources,$2,$4))
	@mkdir -p $$(@D)
	$$(LINK) -Wl,--default-symver

$(OUT)/$1/files: $(OUT)/$1/lib64/$3
	printf 'lib64/%s\n' $$(sort $$(^F)) > $$@

$(OUT)/$1/headers: $(shell find $(SOURCE)/include/$2) $(5:%=$(HEADERS)/%)
	rm -rf $$(@D)/include
	mkdir -p $$(@D)/include/ccl4j
	cp -R $(SOURCE)/include/$2/. $$(@D)/include
	cp $(5:%=$(HEADERS)/%) $$(@D)/include/ccl4j
	(cd $$(@D) && find include -type f | LC_ALL=C sort) > $$@

$(BUILD)/test/$1/%.o: $(TEST)/$2/%.c Makefile | $(BUILD)/include/ccl4j
	@mkdir -p $$(@D)
	$$(COMPILE) -I$(SOURCE)/include/$2 $(FLAGS_$1) -c -o $$@ $$<

$(BUILD)/$1/tests: $(HARNESS) $(patsubst %,$(BUILD)/test/$1/%.o,support $(TESTS_$1))
$(BUILD)/$1/sample: $(BUILD)/test/$1/sample.o
$(BUILD)/$1/tests $(BUILD)/$1/sample: $(OUT)/$1/files
	$$(CC) -pthread $$(MODE) -o $$@ $$(filter %.o,$$^) $(OUT)/$1/lib64/* -ldl -lm -Wl,-rpath,'$$$$ORIGIN/lib64'
endef

# $(call library,profile,file,sources,libraries needed[,sections of unsupported.c other than its own])
define library
$(OUT)/$1/files: $(OUT)/$1/lib64/$2
$(OUT)/$1/lib64/$2: $(3:%=$(BUILD)/$1/%.o) $(patsubst %,$(BUILD)/unsupported/%.o,$(firstword $(subst ., ,$2)) $5) \
		$(patsubst %,$(OUT)/$1/lib64/%,$4 $(PRIVATE_$1)) $(SOURCE)/$(VENDOR_$1)/exports.map
	$$(LINK)
endef

ACL := $(call sources,ascend,acl_*)
HCOMM := $(call sources,ascend,hccl_comm* hccl_config hccl_error hccl_table json)
HCCL := $(filter-out $(HCOMM),$(call sources,ascend,hccl_*))
NN_BASE := nn_tensor
NN := $(filter-out $(NN_BASE),$(call sources,ascend,nn_*))

cann = $(eval $(call profile,$1,ascend,libccl4j_emulator.so,state* work*,acl.h aclnn.h hccl.h))

define cann_8
$(call cann,$1)
$(eval $(call library,$1,libascendcl.so,$(ACL),,libacl_rt))
$(eval $(call library,$1,libhccl.so,$(HCOMM) $(HCCL),libascendcl.so))
$(eval $(call library,$1,libmsprofiler.so))
endef

# This release exports the runtime from two libraries. So a source named acl_* keeps its state in the private library.
define cann_9
$(call cann,$1)
$(eval $(call library,$1,libacl_rt.so,$(ACL)))
$(eval $(call library,$1,libascendcl.so,$(filter-out acl_signal,$(ACL)),libacl_rt.so,libacl_rt))
$(eval $(call library,$1,libhcomm.so,$(HCOMM),libacl_rt.so))
$(eval $(call library,$1,libhccl.so,$(HCCL),libhcomm.so))
$(eval $(call library,$1,libnnopbase.so,$(NN_BASE),libacl_rt.so))
$(eval $(call library,$1,libopapi.so,$(NN),libnnopbase.so))
$(eval $(call library,$1,libmsprofiler.so))
endef

# Only the private library knows the chip, so another chip's profile copies the rest.
define cann_9_chip
$(call cann,$1)
$(OUT)/$1/files: $(patsubst %,$(OUT)/$1/lib64/lib%.so,acl_rt ascendcl hcomm hccl nnopbase opapi msprofiler)
$(OUT)/$1/lib64/%.so: $(OUT)/cann-9/lib64/%.so | $(OUT)/$1/lib64/libccl4j_emulator.so
	cp $$< $$@
endef

$(eval $(call cann_9,cann-9))
$(eval $(call cann_9_chip,cann-9-310p))
$(eval $(call cann_9_chip,cann-9-910a))
$(eval $(call cann_8,cann-8.2))

$(eval $(call profile,cuda,cuda,libccl4j_emulator_cuda.so,state*,cuda.h nccl.h))
$(eval $(call library,cuda,libcuda.so.1,$(call sources,cuda,cu_*)))
$(eval $(call library,cuda,libcudart.so.13,runtime,libcuda.so.1))
$(eval $(call library,cuda,libnvidia-ml.so.1,nvml))
$(eval $(call library,cuda,libnccl.so.2,$(call sources,cuda,nccl_*),libcudart.so.13))

# One test loads the other vendor's libraries too.
$(BUILD)/cuda/tests: | $(OUT)/cann-9/files

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
