# libtorchc-lite: the engine with the backend of this folder.
include lib/lite/sources.inc

noinst_LTLIBRARIES += lib/lite/libbackend.la
lib_lite_libbackend_la_SOURCES = $(lite_sources)
lib_lite_libbackend_la_CPPFLAGS = $(lib_libengine_la_CPPFLAGS) $(OPENMP_CFLAGS)
lib_lite_libbackend_la_CFLAGS = $(lib_libengine_la_CFLAGS)
lite_parts = lib/lite/libbackend.la $(engine_libraries)

lib_LTLIBRARIES += lib/libtorchc-lite.la
lib_libtorchc_lite_la_SOURCES =
lib_libtorchc_lite_la_LIBADD = $(lite_parts) $(engine_dependencies)
# nodelete: fork() and ending threads keep pointers to our functions.
lib_libtorchc_lite_la_LDFLAGS = -shared -version-info $(LIBTOOL_VERSION_INFO) -no-undefined \
	$(OPENMP_CFLAGS) -Wl,--version-script=$(srcdir)/generated/libtorchc-lite.map \
	-Wl,--no-undefined-version -Wl,--gc-sections -Wl,-z,nodelete -Wl,-Bsymbolic-functions
EXTRA_lib_libtorchc_lite_la_DEPENDENCIES = $(srcdir)/generated/libtorchc-lite.map

# The static archive holds one object, in which only the public names are global, so that none of
# the others can clash with a program's own.
lib_LIBRARIES = lib/libtorchc-lite.a
lib_libtorchc_lite_a_SOURCES =
lib_libtorchc_lite_a_LIBADD = lib/torchc-lite.o
CLEANFILES += lib/torchc-lite.o
lib/torchc-lite.o: $(lite_parts)
	$(AM_V_GEN)$(CC) -r -nostdlib -o $@.all -Wl,--whole-archive \
	    `echo $(lite_parts) | sed 's|\([^ /]*\)\.la|.libs/\1.a|g'` -Wl,--no-whole-archive && \
	    $(OBJCOPY) --localize-hidden $@.all $@ && rm $@.all

EXTRA_DIST += generated/libtorchc-lite.map
