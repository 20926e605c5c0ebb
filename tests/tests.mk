# The targets for developers. The top Makefile includes this.

TEST_FLAGS = $(filter-out -Wconversion,$(BASE_FLAGS)) -Wno-unused-parameter -Wno-stringop-overflow
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
FAULT_LIBRARIES := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/faults/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))

# A directory of hwloc XML files of real machines, on which the binding rules are tested too.
export TOPOLOGIES ?= ../shared/topologies

.PHONY: test fault-matrix test-mpis test-tools unit lint format lab-demo

test-tools: all $(FAULT_LIBRARIES) $(TEST_PROGRAMS)

# TESTS may name some of the files in tests/e2e.
test: test-tools $(UNIT_TESTS)
	+@tests/run $(BUILD) $(TESTS)

# OPENMPI5, MPICH5, MVAPICH and INTELMPI may give the prefixes of more libraries.
test-mpis:
	+@tests/mpis/run.sh $(BUILD)

# SEEDS may give several seeds, and FAULTS some of the names in tests/matrix/faults.sh.
fault-matrix: test-tools
	+@tests/matrix/run.sh $(BUILD)

unit: $(UNIT_TESTS)
	@for test in $^; do $$test || exit; done

lab-demo: all
	@tests/lab/demo.sh $(BUILD)

$(BUILD)/tests/unit/%: tests/unit/%.c $(wildcard tests/unit/*.h) $(CORE) $(HARNESS)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(LIBRARY_FLAGS) $(CFLAGS) $(LDFLAGS) $< $(CORE) $(HARNESS) \
		$(LIBRARY_LIBS) $(PROBE_LIBS) -lcmocka -o $@

# Not linked to MPI: LD_PRELOAD also brings it into mpidiag and the launchers.
$(BUILD)/tests/faults/%.so: tests/faults/%.c tests/faults/fault.h $(BUILD)/mpi/flags
	@mkdir -p $(@D)
	$(MPICC) $(TEST_FLAGS) -O1 -g -fPIC -c $< -o $@.o
	$(CC) -shared -Wl,-z,lazy $@.o -ldl -o $@

$(BUILD)/tests/programs/%: tests/programs/%.c $(BUILD)/mpi/flags
	@mkdir -p $(@D)
	$(MPICC) $(TEST_FLAGS) -O0 -g -pthread $< -o $@

C_FILES = $(shell find cli collect common launch probes report tests -name '*.[ch]')
SHELL_FILES = .ci/run tests/run $(wildcard scripts/* sbatch/* tests/*/*.sh tests/*/*.bash tests/*/*.bats)
MPI_FLAGS = $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(MPICC) -show)))

format:
	clang-format -i $(C_FILES)

lint:
	clang-format --dry-run -Werror $(C_FILES)
	shellcheck -x $(SHELL_FILES)
	$(MAKE) --no-print-directory BUILD=$(BUILD)/strict CFLAGS='-O2 -Werror' all
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P "$$(nproc)" -I{} \
		clang-tidy --quiet {} -- $(filter-out $(WARNINGS),$(BASE_FLAGS)) $(LIBRARY_FLAGS) $(MPI_FLAGS)
