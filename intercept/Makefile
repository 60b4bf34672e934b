# The libraries that are loaded into a job, and the programs that test them. Maven calls this.
OUT ?= target
PREFIX ?= ../target/megatrace
CFLAGS ?= -O2 -g -flto=auto

FLAGS := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Werror \
  -pthread -fPIC -fvisibility=hidden -fno-plt -Isrc -Iinclude $(CFLAGS)
# nodelete: NCCL closes its plugin after the last communicator, while our thread goes on.
LINK_LIBRARY = $(CC) -shared -pthread $(CFLAGS) $(LDFLAGS) \
  -Wl,-soname,$(@F),-z,nodelete,-z,now,-z,relro,-z,noexecstack,-Bsymbolic

# These expand functions.def, and so are compiled once for each library.
EXPANSIONS := src/preload/wrappers.c src/preload/signatures.c
SOURCES := $(filter-out $(EXPANSIONS),$(wildcard src/*/*.c))
OBJECTS := $(SOURCES:%.c=$(OUT)/obj/%.o)
WRAPPERS := $(EXPANSIONS:%.c=$(OUT)/obj/%.o)
ALIASES := nccl_intercept.so libnccl-profiler-megatrace.so libnccltrace.so libnccl-profiler-minimal.so
TESTS := $(addprefix $(OUT)/test/,units traps fuzz-callbacks creations lookups limits)
SHIMS := $(addprefix $(OUT)/test/,stepped-clock.so killed-midway.so module-1.so module-2.so hook.so)

.PHONY: all libraries sim check sanitize bench install clean
all: libraries sim $(TESTS) $(SHIMS)
libraries: $(OUT)/libmegatrace.so $(OUT)/libncclprof.so

$(OUT)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -MMD -MP -c $< -o $@

$(OUT)/obj/%-everything.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -DMT_WRAP_EVERYTHING -MMD -MP -c $< -o $@

# See the top of that file.
$(OUT)/obj/src/preload/dlsym.o: FLAGS += -O2 -foptimize-sibling-calls -fno-lto -fno-sanitize=all

$(OUT)/libmegatrace.so: $(OBJECTS) $(WRAPPERS)
	$(LINK_LIBRARY) $^ -ldl -o $@

$(OUT)/libncclprof.so: $(OBJECTS) $(WRAPPERS:.o=-everything.o)
	$(LINK_LIBRARY) $^ -ldl -o $@

sim:
	$(MAKE) -C sim OUT=$(abspath $(OUT))/sim CC='$(CC)' CFLAGS='$(filter-out -flto%,$(CFLAGS))'

$(OUT)/test/units: test/units.c $(OBJECTS) $(WRAPPERS)
$(OUT)/test/traps: test/traps.c
$(OUT)/test/fuzz-callbacks: test/fuzz_callbacks.c
$(OUT)/test/creations: test/creations.c | sim
$(OUT)/test/creations: LIBRARIES = $(OUT)/sim/libnccl.so.2 -Wl,-rpath,'$$ORIGIN/../sim'
$(OUT)/test/lookups: test/lookups.c
$(OUT)/test/limits: test/limits.c $(OUT)/test/bare/libnccl.so.2
$(OUT)/test/limits: LIBRARIES = -Wl,-rpath,'$$ORIGIN/bare'
$(TESTS):
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -Wno-missing-field-initializers -Isim/include $(LDFLAGS) $^ $(LIBRARIES) -ldl -o $@

$(OUT)/test/bare/libnccl.so.2: test/bare_nccl.c sim/common/profiler.c sim/common/util.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -Wno-conversion -Wno-missing-field-initializers -Isim/include -Isim/common -shared \
	  -Wl,-soname,libnccl.so.2 $(LDFLAGS) $^ -ldl -o $@

$(OUT)/test/stepped-clock.so: test/stepped_clock.c
$(OUT)/test/killed-midway.so: test/killed_midway.c
$(OUT)/test/module-1.so: test/lookups.c $(OUT)/test/module-2.so
$(OUT)/test/module-1.so: private VARIANT = -DMODULE=1 -fno-sanitize=all -Wl,--no-as-needed $(abspath $(@D))/module-2.so
$(OUT)/test/module-2.so $(OUT)/test/hook.so: test/lookups.c
$(OUT)/test/module-2.so: VARIANT = -DMODULE=2 -fno-sanitize=all
$(OUT)/test/hook.so: VARIANT = -DHOOK -O2 -fno-sanitize=all
$(SHIMS):
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -shared $(LDFLAGS) $< $(VARIANT) -ldl -o $@

# RUNNER runs the programs of a cross build, for example qemu-aarch64.
check: all
	RUNNER='$(RUNNER)' test/check.sh $(OUT)
	$(if $(RUNNER),,test/harm.sh $(OUT))
	$(if $(RUNNER),,$(MAKE) -C sim check OUT=$(abspath $(OUT))/sim CC='$(CC)' CFLAGS='$(filter-out -flto%,$(CFLAGS))')

# The sanitizer's runtime comes with the programs, after the preload, hence no check of link order.
# In gcc 12 it takes a thread-local block that begins 16 bytes into a page for one of glibc 2.19,
# and crashes on its made-up size. Today's glibc gets these blocks from malloc, which it sees anyway.
sanitize:
	ASAN_OPTIONS=verify_asan_link_order=0:intercept_tls_get_addr=0 $(MAKE) check OUT=$(OUT)/address \
	  CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
	TSAN_OPTIONS=halt_on_error=1:intercept_tls_get_addr=0 $(MAKE) check OUT=$(OUT)/thread \
	  CFLAGS='-O1 -g -fsanitize=thread'

$(OUT)/annotations-bench: bench/annotations.c include/megatrace.h | sim
	$(CC) $(FLAGS) -Isim/include $< $(OUT)/sim/libnccl.so.2 -Wl,-rpath,'$$ORIGIN/sim' -ldl -o $@

bench: $(OUT)/test/limits $(OUT)/bench/call-cost $(OUT)/bench/floor.so $(OUT)/annotations-bench

$(OUT)/bench/floor.so: bench/floor_preload.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -Isim/include -shared $< -ldl -o $@

$(OUT)/bench/libnccl.so.2: bench/empty_nccl.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -Isim/include -shared -Wl,-soname,libnccl.so.2 $< -o $@
	ln -sf libnccl.so.2 $(@D)/libnccl.so

$(OUT)/bench/call-cost: bench/call_cost.c $(OUT)/bench/libnccl.so.2
	$(CC) $(FLAGS) -Isim/include $^ -Wl,--disable-new-dtags,-rpath,'$$ORIGIN' -ldl -o $@

install: libraries
	install -D -m 755 -t $(PREFIX)/lib $(OUT)/libmegatrace.so $(OUT)/libncclprof.so
	for alias in $(ALIASES); do ln -sf libmegatrace.so $(PREFIX)/lib/$$alias; done
	install -D -m 644 -t $(PREFIX)/include include/megatrace.h
	install -D -m 644 -t $(PREFIX)/lib/python python/megatrace.py
	install -D -m 644 -t $(PREFIX)/share/megatrace/examples $(filter-out %.sh,$(wildcard examples/*.*))
	install -m 755 -t $(PREFIX)/share/megatrace/examples examples/run.sh

clean:
	rm -rf $(OUT)

-include $(wildcard $(OUT)/obj/*/*.d $(OUT)/obj/*/*/*.d)
