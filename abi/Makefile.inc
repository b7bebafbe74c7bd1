EXTRA_DIST += abi/compatible.suppr abi/facts.txt abi/libtorchc.abi.xz abi/private.suppr \
	abi/try-changes
CLEANFILES += abi/baseline.xml abi/current.xml

# Nothing that depends on the machine, the folder or the libtorch.
abidw_flags = --suppressions $(srcdir)/abi/private.suppr --drop-undefined-syms --no-elf-needed \
	--no-corpus-path --no-comp-dir-path --no-show-locs --no-parameter-names --type-id-style hash

.PHONY: abi-dump abi-check abi-baseline
abi-dump: all
	$(AM_V_at)$(MKDIR_P) abi
	$(AM_V_GEN)abidw $(abidw_flags) --out-file abi/current.xml lib/.libs/libtorchc.so
	@grep -q '<function-decl' abi/current.xml || \
	    { echo "The library has no debug information: build it with -g in CFLAGS." >&2; exit 1; }

abi-check: abi-dump
	$(AM_V_at)xz --decompress <$(srcdir)/abi/libtorchc.abi.xz >abi/baseline.xml
	$(AM_V_at)abidiff --no-default-suppression --suppressions $(srcdir)/abi/compatible.suppr \
	    --no-added-syms abi/baseline.xml abi/current.xml
	@! LC_ALL=C comm -23 $(srcdir)/abi/facts.txt $(srcdir)/generated/facts.txt | \
	    sed 's/^/Changed or removed: /' | grep .
	@echo "The ABI is compatible with the baseline."

abi-baseline: abi-dump
	xz -9e <abi/current.xml >$(srcdir)/abi/libtorchc.abi.xz
	cp $(srcdir)/generated/facts.txt $(srcdir)/abi/facts.txt
