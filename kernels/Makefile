# Builds the library for one architecture, and the driver of its tests. Maven runs it through build.sh.

ARCH := $(shell uname -m)
SOURCE := src/main/c
BUILD := target/native/$(ARCH)
LIBRARY := target/classes/META-INF/ccl4j/kernels/linux-$(ARCH)/libccl4j_kernels.so

SETS_aarch64 := baseline
SETS_x86_64 := baseline avx2 avx512
FLAGS_avx2 := -mavx2 -mf16c
FLAGS_avx512 := -mavx512f -mavx512bw -mavx512dq -mavx512vl

COMPILE = $(CC) -std=gnu11 -O2 -Wall -Wextra -Wshadow -Werror -I$(SOURCE)

# The library uses no C library, so it loads beside any. A fused multiply-add would change the bits of a result.
FREESTANDING = $(COMPILE) -fPIC -ffreestanding -fno-stack-protector -fvisibility=hidden -fno-strict-aliasing \
	-ffp-contract=off
SHARED := $(wildcard $(SOURCE)/*.h) Makefile

.PHONY: library driver
.DELETE_ON_ERROR:
library: $(LIBRARY)
driver: $(BUILD)/driver

$(LIBRARY): $(foreach name,fold copy,$(SETS_$(ARCH):%=$(BUILD)/$(name)-%.o)) $(BUILD)/processor-baseline.o
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -s -Wl,-z,defs,-z,noexecstack -o $@ $^

# $(call instruction_set,name)
define instruction_set
$(BUILD)/%-$1.o: $(SOURCE)/%.c $(SHARED)
	@mkdir -p $$(@D)
	$$(FREESTANDING) $(FLAGS_$1) -DINSTRUCTION_SET=$1 -c -o $$@ $$<
endef
$(foreach name,$(SETS_$(ARCH)),$(eval $(call instruction_set,$(name))))

$(BUILD)/driver: src/test/c/driver.c $(SHARED)
	@mkdir -p $(@D)
	$(COMPILE) -o $@ $< -ldl
