# For builds with --enable-sanitizers or --enable-coverage.
sanitizer_folder = $(abs_top_srcdir)/tests/sanitizers
EXTRA_DIST += tests/sanitizers/coverage tests/sanitizers/leaks.supp tests/sanitizers/races.supp

# Tests ask for more memory than there is, and expect an error. One expects a large block to go back
# to the system, which it does if it does not fit the quarantine.
sanitizer_environment = export SANITIZER='$(SANITIZER)' UBSAN_OPTIONS=print_stacktrace=1 \
	ASAN_OPTIONS=allocator_may_return_null=1:quarantine_size_mb=30 \
	LSAN_OPTIONS='suppressions=$(sanitizer_folder)/leaks.supp:print_suppressions=0' \
	TSAN_OPTIONS='suppressions=$(sanitizer_folder)/races.supp:allocator_may_return_null=1';
AM_TESTS_ENVIRONMENT += $(sanitizer_environment)

# The tests that reach code which only a new libtorch runs: its side of the bridge, compiled
# packages, and the newer operators and dtypes.
version_tests = \
	tests/unit/unit \
	tests/sweep/sweep \
	tests/oracle/test_array_files.py \
	tests/oracle/test_autograd.py \
	tests/oracle/test_compiled.py \
	tests/oracle/test_exported.py \
	tests/oracle/test_exported_files.py \
	tests/oracle/test_exported_models.py \
	tests/oracle/test_kernel_routes.py \
	tests/oracle/test_models.py \
	tests/oracle/test_operators.py \
	tests/oracle/test_plan_layers.py \
	tests/oracle/test_plan_rules.py \
	tests/oracle/test_plan_state.py \
	tests/oracle/test_quantized_files.py \
	tests/oracle/test_schedules.py \
	tests/oracle/test_shortcuts.py \
	tests/oracle/test_torch_files.py \
	tests/oracle/test_types.py

.PHONY: check-threads check-versions coverage
check-versions:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(version_tests)'

# TSan cannot see the barriers in libgomp, so each OpenMP team gets one thread. Nor can it see
# glibc's lock on the time zone, which each mktime of libzip's reloads unless TZ is set.
check-threads: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/unit/unit
	OMP_THREAD_LIMIT=1 TZ=UTC0 CK_RUN_CASE=threads \
	    $(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS=tests/unit/unit check_PROGRAMS= \
	    check_LTLIBRARIES=

coverage:
	@$(srcdir)/tests/sanitizers/coverage
