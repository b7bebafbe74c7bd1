pkgconfig_DATA = pkgconfig/torchc-lite.pc
if HAVE_LIBTORCH
pkgconfig_DATA += pkgconfig/torchc.pc
endif

cmakedir = $(libdir)/cmake/torchc
cmake_DATA = \
	packaging/cmake/torchc-config-version.cmake \
	packaging/cmake/torchc-config.cmake

# See m4/torchc_clients.m4. The names without a version are those that a linker looks for.
if CLIENT_LINKS
link_runtime = for library in $(LIBTORCH_RUNTIME); do \
	    ln -sf "$(LIBTORCH_LIBDIR)/$$library" "$$folder/$$library" && \
	    { test $$library = libgcc_s.so.1 || ln -sf $$library "$$folder/$${library%.*}"; } || exit; \
	done

all-local: lib/libtorchc.la
	$(AM_V_at)folder=lib/.libs; $(link_runtime)

install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(pkglibdir)/include"
	folder="$(DESTDIR)$(pkglibdir)"; $(link_runtime)
	ln -sfnr "$(DESTDIR)$(pkgincludedir)" "$(DESTDIR)$(pkglibdir)/include/torchc"
	cd "$(DESTDIR)$(pkglibdir)" && ln -sf ../libtorchc*.so ../libtorchc*.so.0 .

uninstall-hook:
	rm -rf "$(DESTDIR)$(pkglibdir)"
endif

EXTRA_DIST += \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/libtorchc-dev.install \
	debian/libtorchc-doc.doc-base \
	debian/libtorchc-doc.docs \
	debian/libtorchc-doc.examples \
	debian/libtorchc-lite-dev.install \
	debian/libtorchc-lite-dev.manpages \
	debian/libtorchc-lite0.install \
	debian/libtorchc-lite0.symbols \
	debian/libtorchc-mpi-dev.install \
	debian/libtorchc-mpi-dev.manpages \
	debian/libtorchc-mpi0.install \
	debian/libtorchc-mpi0.symbols \
	debian/libtorchc0.install \
	debian/libtorchc0.symbols \
	debian/not-installed \
	debian/rules \
	debian/source/format \
	debian/source/options \
	debian/tests/control \
	debian/tests/first-program \
	debian/tests/two-ranks \
	debian/torchc-lite.install \
	debian/torchc-lite.manpages \
	debian/torchc-tools.install \
	debian/torchc-tools.manpages \
	packaging/conda/lite/recipe.yaml \
	packaging/conda/recipe.yaml \
	packaging/conda/variants.yaml \
	packaging/debian/from-tarball \
	packaging/debian/try-in-clean-root

.PHONY: deb
deb: dist
	$(srcdir)/packaging/debian/from-tarball $(distdir).tar.gz deb
