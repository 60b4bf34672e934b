# The stand-ins for NCCL and for the GPU, the scripted job and the tape player. See docs/contributing/simulator.md.
OUT ?= ../target/sim
# The dependency files name objects by this path, so it must have one spelling.
override OUT := $(abspath $(OUT))
CFLAGS ?= -O2 -g

FLAGS := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Werror -pthread -fPIC -fvisibility=hidden \
  -Iinclude -Icommon $(CFLAGS)
LINK := $(CC) -pthread $(CFLAGS) $(LDFLAGS)
LINK_LIBRARY = $(LINK) -shared -Wl,-soname,$(@F),-z,nodelete
# LD_LIBRARY_PATH outranks this kind of path, which is how a test picks a variant of the library.
BESIDE := -Wl,--enable-new-dtags,-rpath,'$$ORIGIN'
ABOVE := -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/..'

objects = $(patsubst %.c,$(OUT)/obj/%.o,$(1))
TOOLS := $(call objects,common/util.c common/launch.c common/expression.c)
GPU := $(OUT)/libsimgpu.so
DRIVERS := $(addprefix $(OUT)/driver/,libcuda.so.1 libother.so)
NCCL := $(call objects,$(wildcard nccl/*.c) common/profiler.c common/util.c) $(GPU)
JOB := $(call objects,$(filter-out job/bind_%,$(wildcard job/*.c))) $(TOOLS) $(GPU)
PLAYER := $(call objects,$(filter-out %/tape_nccl.c,$(wildcard player/*.c)) common/profiler.c) $(TOOLS)

.PHONY: all check clean
all: $(DRIVERS) $(addprefix $(OUT)/,libnccl.so.2 old/libnccl.so.2 sendrecv/libnccl.so.2 megatrace-sim-job \
  megatrace-sim-job-dlopen megatrace-sim-job-dlsym megatrace-sim-job-static megatrace-tape-player \
  scripted-job.so)

# Without this flag, clang would bind NCCL's calls to itself directly and hide them from a preload.
$(OUT)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -fsemantic-interposition -MMD -MP -c $< -o $@

$(GPU): $(call objects,$(wildcard gpu/*.c) common/util.c)
	$(LINK_LIBRARY) $^ -ldl -o $@

# In a folder of its own, so that no search path for the rest hides a real driver. Under its other
# name it serves a job in which a tracer finds no driver, as on another maker's GPU.
$(DRIVERS): $(call objects,$(wildcard cuda/*.c) common/util.c) $(GPU)
	@mkdir -p $(@D)
	$(LINK_LIBRARY) $(ABOVE) -Wl,-Bsymbolic $^ -o $@

$(OUT)/libnccl.so.2: $(NCCL) nccl/stock.map
	$(LINK_LIBRARY) $(BESIDE) -Wl,--version-script,nccl/stock.map $(NCCL) -ldl -o $@

$(OUT)/old/libnccl.so.2: $(NCCL) nccl/old.map
	@mkdir -p $(@D)
	$(LINK_LIBRARY) $(ABOVE) -Wl,--version-script,nccl/old.map $(NCCL) -ldl -o $@

$(OUT)/sendrecv/libnccl.so.2: $(NCCL)
	@mkdir -p $(@D)
	$(LINK_LIBRARY) $(ABOVE) $^ -ldl -o $@

$(OUT)/tape/libnccl.so.2: $(call objects,player/tape_nccl.c)
	@mkdir -p $(@D)
	$(LINK_LIBRARY) $^ -o $@

# Linked against the fullest variant: a weak symbol that is missing now would stay NULL for good.
LINKED := $(call objects,job/bind_linked.c) $(OUT)/sendrecv/libnccl.so.2

$(OUT)/megatrace-sim-job: $(JOB) $(LINKED) | $(OUT)/libnccl.so.2
	$(LINK) $(BESIDE) $^ -ldl -o $@

$(OUT)/scripted-job.so: $(JOB) $(LINKED) | $(OUT)/libnccl.so.2
	$(LINK_LIBRARY) $(BESIDE) $^ -ldl -o $@

$(OUT)/job-module.so: $(LINKED) | $(OUT)/libnccl.so.2
	$(LINK) -shared $(BESIDE) $^ -o $@

$(OUT)/megatrace-sim-job-dlopen: $(JOB) $(call objects,job/bind_module.c) | $(OUT)/job-module.so
	$(LINK) $(BESIDE) $^ -ldl -o $@

$(OUT)/megatrace-sim-job-dlsym: $(JOB) $(call objects,job/bind_handle.c) | $(OUT)/libnccl.so.2
	$(LINK) $(BESIDE) $^ -ldl -o $@

$(OUT)/megatrace-sim-job-static: $(JOB) $(call objects,job/bind_linked.c) $(NCCL)
	$(LINK) $(BESIDE) $^ -ldl -o $@

# The old kind of path outranks LD_LIBRARY_PATH: the player works with no other NCCL.
$(OUT)/megatrace-tape-player: $(PLAYER) $(OUT)/tape/libnccl.so.2
	$(LINK) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/tape',--export-dynamic $^ -ldl -o $@

$(OUT)/test/libnccl-profiler-test.so: $(call objects,test/test_plugin.c)
$(OUT)/test/preload.so: $(call objects,test/test_preload.c)
$(OUT)/test/driver-test: $(call objects,test/driver_test.c common/util.c) $(OUT)/driver/libcuda.so.1 $(GPU)
$(OUT)/test/driver-test: private LINK += -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../driver:$$ORIGIN/..'
$(OUT)/test/hash-test: $(call objects,test/hash_test.c nccl/hash.c)
$(OUT)/test/fuzz-test: $(call objects,test/fuzz_test.c job/script.c player/tape.c player/schedule.c) $(TOOLS)

TEST_PARTS := $(addprefix $(OUT)/test/,libnccl-profiler-test.so preload.so driver-test hash-test fuzz-test)
$(TEST_PARTS):
	@mkdir -p $(@D)
	$(LINK) $(if $(filter %.so,$@),-shared) $^ -ldl -o $@

check: all $(TEST_PARTS)
	test/check.sh $(OUT) $(TESTS)

clean:
	rm -rf $(OUT)

-include $(wildcard $(OUT)/obj/*/*.d)
