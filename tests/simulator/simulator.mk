# The diagnosis on trial against simulated clusters. tests/tests.mk includes this.

SIMULATOR := $(BUILD)/tests/simulator
SIMULATOR_SOURCES := $(wildcard tests/simulator/*.c)

.PHONY: simulator score score-certify

test-tools: simulator
simulator: $(addprefix $(SIMULATOR)/bin/,srun sbatch sinfo squeue scontrol mpirun) $(BUILD)/tests/faults/seeded.so

# SEEDS may give seeds and ranges, JOBS how many run at once, KEEP a directory for the runs that
# missed, and SHOW=1 prints each seed's faults beside its findings. HARD=1 draws harder ones.
score: command simulator
	@tests/simulator/score.py --build $(BUILD) --seeds '$(or $(SEEDS),1-200)' \
		$(if $(JOBS),--jobs $(JOBS)) $(if $(KEEP),--keep '$(KEEP)') $(if $(SHOW),--show) \
		$(if $(HARD),--hard)

score-certify: command simulator
	@tests/simulator/certify.py --build $(BUILD) --seeds '$(or $(SEEDS),1-5)'

$(SIMULATOR)/stand-in: $(SIMULATOR_SOURCES) $(wildcard tests/simulator/*.h) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(LIBRARY_FLAGS) $(CFLAGS) $(LDFLAGS) $(SIMULATOR_SOURCES) $(CORE) \
		$(LIBRARY_LIBS) -o $@

$(SIMULATOR)/bin/%: $(SIMULATOR)/stand-in
	@mkdir -p $(@D)
	@ln -sf ../stand-in $@
