# For builds with --enable-sanitizers or --enable-coverage.
EXTRA_DIST += tests/sanitizers/coverage tests/sanitizers/leaks.supp tests/sanitizers/races.supp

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
	tests/oracle/test_plan_device.py \
	tests/oracle/test_plan_layers.py \
	tests/oracle/test_plan_rules.py \
	tests/oracle/test_plan_state.py \
	tests/oracle/test_quantized_files.py \
	tests/oracle/test_schedules.py \
	tests/oracle/test_shortcuts.py \
	tests/oracle/test_torch_files.py \
	tests/oracle/test_types.py

check-versions:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(version_tests)'

# TSan cannot see the barriers in libgomp, so each OpenMP team gets one thread. Nor can it see
# glibc's lock on the time zone, which each mktime of libzip's reloads unless TZ is set.
check-threads: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/unit/unit tests/lite/lite
	OMP_THREAD_LIMIT=1 TZ=UTC0 CK_RUN_CASE=threads LITE_TESTS=threads \
	    $(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS='tests/unit/unit tests/lite/lite' \
	    check_PROGRAMS= check_LTLIBRARIES=

coverage:
	@$(srcdir)/tests/sanitizers/coverage
