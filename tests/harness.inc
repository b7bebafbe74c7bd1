# Every test speaks the Test Anything Protocol, so that each case is counted.
TEST_EXTENSIONS = .py .test
tap_driver = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh --comments
LOG_DRIVER = $(tap_driver)
PY_LOG_DRIVER = $(tap_driver)
PY_LOG_COMPILER = $(srcdir)/tests/run-oracle
TEST_LOG_DRIVER = $(tap_driver)

# Tests run side by side, and OpenMP threads that spin would starve each other.
AM_TESTS_ENVIRONMENT = export top_builddir='$(abs_top_builddir)' top_srcdir='$(abs_top_srcdir)' \
	TORCH_PYTHON='$(TORCH_PYTHON)' LIBTORCH_CPPFLAGS='$(LIBTORCH_CPPFLAGS)' \
	CC='$(CC)' CXX='$(CXX)' MAKE='$(MAKE)' OMP_WAIT_POLICY=passive;

sanitizer_folder = $(abs_top_srcdir)/tests/sanitizers

# Tests ask for more memory than there is, and expect an error. One expects a large block to go back
# to the system, which it does if it does not fit the quarantine.
sanitizer_environment = export SANITIZER='$(SANITIZER)' UBSAN_OPTIONS=print_stacktrace=1 \
	ASAN_OPTIONS=allocator_may_return_null=1:quarantine_size_mb=30 \
	LSAN_OPTIONS='suppressions=$(sanitizer_folder)/leaks.supp:print_suppressions=0' \
	TSAN_OPTIONS='suppressions=$(sanitizer_folder)/races.supp:allocator_may_return_null=1';
AM_TESTS_ENVIRONMENT += $(sanitizer_environment)
