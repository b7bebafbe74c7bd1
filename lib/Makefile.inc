lib_LTLIBRARIES =
noinst_LTLIBRARIES = lib/libengine.la
if HAVE_LIBTORCH
lib_LTLIBRARIES += lib/libtorchc.la
noinst_LTLIBRARIES += $(bridge_library)
endif

# The engine is compiled once, for libtorchc and for libtorchc-lite.
lib_libengine_la_SOURCES = $(engine_sources)
lib_libengine_la_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/lib -include config.h \
	$(ZLIB_CFLAGS) $(LIBDEFLATE_CFLAGS) $(LIBZIP_CFLAGS) $(JANSSON_CFLAGS) $(TEXT_CFLAGS)
lib_libengine_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-math-errno -fopenmp-simd \
	-ffp-contract=fast
engine_sources = generated/schemas.c
engine_libraries = lib/libengine.la
engine_dependencies = $(ZLIB_LIBS) $(LIBZIP_LIBS) $(LIBDEFLATE_LIBS) $(JANSSON_LIBS) $(TEXT_LIBS) \
	-lm -lpthread

if UNITY_BUILD
bridge_library = lib/libunifiedbridge.la
else
bridge_library = lib/libbridge.la
endif

# -fopenmp is a preprocessor flag here so that it stays off the link line, where it would add the
# compiler's OpenMP runtime to libtorch's.
lib_libbridge_la_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/lib $(LIBTORCH_CPPFLAGS) -fopenmp -DNDEBUG
lib_libbridge_la_CXXFLAGS = $(LIBTORCH_CXXFLAGS) $(WARNINGS) -fvisibility=hidden \
	-fvisibility-inlines-hidden

# Each C++ file spends most of its time in libtorch's headers. This one includes them all, and with
# "UnifiedSource" in its name, clang's analyser looks into them too.
nodist_lib_libunifiedbridge_la_SOURCES = lib/UnifiedSource.cpp
lib_libunifiedbridge_la_CPPFLAGS = $(lib_libbridge_la_CPPFLAGS)
lib_libunifiedbridge_la_CXXFLAGS = $(lib_libbridge_la_CXXFLAGS)
CLEANFILES += lib/UnifiedSource.cpp
lib/UnifiedSource.cpp: $(lib_libbridge_la_SOURCES) lib/bridge/sources.inc
	$(AM_V_GEN)$(MKDIR_P) lib && (cd $(srcdir)/lib && \
	    sort -u bridge/*.cpp | sed -n 's/^#include \(<.*>\)/#if __has_include(\1)\n&\n#endif/p' && \
	    printf '#include "%s" // NOLINT(bugprone-suspicious-include)\n' bridge/*.cpp) >$@

lib_libtorchc_la_CPPFLAGS = $(lib_libengine_la_CPPFLAGS)
lib_libtorchc_la_CFLAGS = $(lib_libengine_la_CFLAGS)
lib_libtorchc_la_LIBADD = $(bridge_library) $(engine_libraries) $(LIBTORCH_LIBS) \
	$(engine_dependencies) -ldl
# nodelete: libtorch keeps pointers to our allocator and kernels, so dlclose must not unload us.
lib_libtorchc_la_LDFLAGS = -version-info $(LIBTOOL_VERSION_INFO) -no-undefined \
	-Wl,--version-script=$(srcdir)/generated/libtorchc.map \
	-Wl,-z,nodelete -Wl,-Bsymbolic-functions
EXTRA_lib_libtorchc_la_DEPENDENCIES = $(srcdir)/generated/libtorchc.map
lib_libtorchc_la_SOURCES = $(generated_sources)

include lib/autograd/sources.inc
include lib/backend/sources.inc
include lib/base/sources.inc
include lib/bridge/sources.inc
include lib/checkpoint/sources.inc
include lib/classtype/sources.inc
include lib/data/sources.inc
include lib/eager/sources.inc
include lib/enumtype/sources.inc
include lib/exported/sources.inc
include lib/file/sources.inc
include lib/graph/sources.inc
include lib/inspect/sources.inc
include lib/interpreter/sources.inc
include lib/io/sources.inc
include lib/memory/sources.inc
include lib/model/sources.inc
include lib/nn/sources.inc
include lib/ops/sources.inc
include lib/optim/sources.inc
include lib/plan/sources.inc
include lib/pointer/sources.inc
include lib/profiler/sources.inc
include lib/record/sources.inc
include lib/runtime/sources.inc
include lib/scope/sources.inc
include lib/tensor/sources.inc
include lib/text/sources.inc
include lib/torchfile/sources.inc
include lib/trainer/sources.inc
include lib/typeptr/sources.inc
include lib/value/sources.inc
include lib/variant/sources.inc
include lib/walk/sources.inc
