EXTRA_DIST += abi/compatible.suppr abi/facts.txt abi/libtorchc.abi.xz abi/private.suppr \
	abi/lite/libtorchc-lite.abi.xz abi/try-changes abi/mpi/facts.txt abi/mpi/libtorchc-mpi.abi.xz
CLEANFILES += abi/baseline.xml abi/current.xml abi/lite/baseline.xml abi/lite/current.xml \
	abi/mpi/baseline.xml abi/mpi/current.xml

# Nothing that depends on the machine, the folder or the libtorch.
abidw_flags = --suppressions $(srcdir)/abi/private.suppr --drop-undefined-syms --no-elf-needed \
	--no-corpus-path --no-comp-dir-path --no-show-locs --no-parameter-names --type-id-style hash

# Each library, and its folder under both abi/ and generated/. libtorchc-lite has no facts apart
# from libtorchc's, since it has the same headers.
abi_libraries = libtorchc-lite:lite
if HAVE_LIBTORCH
abi_libraries += libtorchc:.
endif
if HAVE_MPI
abi_libraries += libtorchc-mpi:mpi
endif
for_each_library = set -e; for each in $(abi_libraries); do \
	name=$${each%:*} folder=`echo $$each | cut -d: -f2`;

.PHONY: abi-dump abi-check abi-baseline
abi-dump: all
	$(AM_V_GEN)$(for_each_library) \
	    $(MKDIR_P) abi/$$folder; \
	    abidw $(abidw_flags) --out-file abi/$$folder/current.xml lib/.libs/$$name.so; \
	    grep -q '<function-decl' abi/$$folder/current.xml || \
	        { echo "$$name has no debug information: build it with -g in CFLAGS." >&2; exit 1; }; \
	done

abi-check: abi-dump
	$(AM_V_at)$(for_each_library) \
	    xz --decompress <$(srcdir)/abi/$$folder/$$name.abi.xz >abi/$$folder/baseline.xml; \
	    abidiff --no-default-suppression --suppressions $(srcdir)/abi/compatible.suppr \
	        --no-added-syms abi/$$folder/baseline.xml abi/$$folder/current.xml; \
	    test $$folder != lite || continue; \
	    if LC_ALL=C comm -23 $(srcdir)/abi/$$folder/facts.txt $(srcdir)/generated/$$folder/facts.txt | \
	        sed 's/^/Changed or removed: /' | grep .; then exit 1; fi; \
	done
	@echo "The ABI is compatible with the baseline."

abi-baseline: abi-dump
	$(AM_V_GEN)$(for_each_library) \
	    xz -9e <abi/$$folder/current.xml >$(srcdir)/abi/$$folder/$$name.abi.xz; \
	    test $$folder != lite || continue; \
	    cp $(srcdir)/generated/$$folder/facts.txt $(srcdir)/abi/$$folder/facts.txt; \
	done
