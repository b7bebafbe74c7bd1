manual = \
	doc/abi.md \
	doc/architecture.md \
	doc/bindings.md \
	doc/coverage.md \
	doc/distributed.md \
	doc/first_program.md \
	doc/export_recipes.md \
	doc/exported.md \
	doc/formats.md \
	doc/from_javacpp.md \
	doc/from_pytorch.md \
	doc/gpu.md \
	doc/index.md \
	doc/layers.md \
	doc/models.md \
	doc/operators.md \
	doc/packaging.md \
	doc/performance.md \
	doc/plans.md \
	doc/profiling.md \
	doc/promises.md \
	doc/quantization.md \
	doc/scopes.md \
	doc/shipping.md \
	doc/text.md \
	doc/training.md

dist_man_MANS = doc/man/torchc-lite.1 doc/man/torchc.7
if HAVE_LIBTORCH
dist_man_MANS += doc/man/torchc.1
endif
EXTRA_DIST += $(manual) doc/layout.xml doc/reference.dox doc/speed.svg doc/style.css

# Section 3 is generated, and has too many pages to list.
section3dir = $(mandir)/man3
section3_pages = man3/*.3
if HAVE_MPI
section3_pages += mpi/man3/*.3
endif

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(section3dir)'
	cd $(srcdir)/generated && $(INSTALL_DATA) $(section3_pages) '$(DESTDIR)$(section3dir)'

uninstall-local:
	pages=`cd $(srcdir)/generated && ls $(section3_pages) | sed 's|.*/||'` && \
	if test -d '$(DESTDIR)$(section3dir)'; then cd '$(DESTDIR)$(section3dir)' && rm -f $$pages; fi

.PHONY: doc
if HAVE_DOXYGEN
doc: doc/Doxyfile include/torchc/version.h $(srcdir)/generated/stamp
	$(AM_V_at)rm -rf doc/html
	$(AM_V_GEN)$(DOXYGEN) doc/Doxyfile
	@echo "The manual starts at $(abs_builddir)/doc/html/index.html"
else
doc:
	@echo "make doc needs the packages doxygen and doxygen-awesome-css; then configure again." >&2
	@exit 1
endif

mostlyclean-local:
	rm -rf doc/html
