packaging_tests = \
	tests/packaging/conda_layout.test \
	tests/packaging/headers.test \
	tests/packaging/install.test \
	tests/packaging/interface.test \
	tests/packaging/manpages.test

# Their clients are built as users build theirs, so without a sanitizer.
if !SANITIZED
TESTS += $(packaging_tests)
endif
AM_TESTS_ENVIRONMENT += export TORCHC_MANDIR='$(mandir)' TORCHC_PKGCONFIGDIR='$(pkgconfigdir)' \
	LIBTORCH_LIBDIR='$(LIBTORCH_LIBDIR)';

EXTRA_DIST += $(packaging_tests) \
	tests/clients/c/CMakeLists.txt \
	tests/clients/c/fit.c \
	tests/clients/c/infer.c \
	tests/clients/c/meson.build \
	tests/clients/c/ranks.c \
	tests/clients/fortran/fit.f90 \
	tests/clients/python/fit.py \
	tests/clients/rust/fit.rs \
	tests/packages \
	tests/packaging/common.sh \
	tests/packaging/macros.c \
	tests/packaging/restate_api.py

# install.test stages its copy. This is the same client against the real prefix.
installcheck-local:
	$(CC) $(srcdir)/tests/clients/c/fit.c -o installed-fit \
	    `PKG_CONFIG_PATH='$(pkgconfigdir)' $(PKG_CONFIG) --cflags --libs torchc`
	env -u LD_LIBRARY_PATH ./installed-fit | grep -Fx 'f(10) = 21.00'

CLEANFILES += installed-fit
