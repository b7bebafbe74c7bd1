# The kernels in lib/cpu/vector are compiled once for each variant that lib/cpu/variant.h lists.
include lib/cpu/sources.inc

cpu_cppflags = $(PUBLIC_CPPFLAGS) -I$(srcdir)/lib -D_GNU_SOURCE
cpu_cflags = $(AM_CFLAGS) -fvisibility=hidden -fno-math-errno -ffp-contract=fast

noinst_LTLIBRARIES += lib/cpu/libbaseline.la
engine_libraries += lib/cpu/libbaseline.la
lib_cpu_libbaseline_la_SOURCES = $(cpu_sources) $(cpu_vector_sources)
lib_cpu_libbaseline_la_CPPFLAGS = $(cpu_cppflags) -include config.h
lib_cpu_libbaseline_la_CFLAGS = $(cpu_cflags) -fopenmp-simd

if X86_64
avx2_cflags = $(cpu_cflags) -mavx2 -mfma -mf16c -mbmi
avx512_cflags = $(avx2_cflags) -mavx512f -mavx512vl -mavx512bw -mavx512dq
avx2_libraries = lib/cpu/libavx2.la
avx512_libraries = lib/cpu/libavx512.la
noinst_LTLIBRARIES += $(avx2_libraries) $(avx512_libraries)
engine_libraries += $(avx2_libraries) $(avx512_libraries)

lib_cpu_libavx2_la_SOURCES = $(cpu_vector_sources)
lib_cpu_libavx2_la_CPPFLAGS = $(cpu_cppflags) -DCPU_SUFFIX=avx2 -DLANES=8
lib_cpu_libavx2_la_CFLAGS = $(avx2_cflags)

lib_cpu_libavx512_la_SOURCES = $(cpu_vector_sources) $(cpu_amx_sources)
lib_cpu_libavx512_la_CPPFLAGS = $(cpu_cppflags) -DCPU_SUFFIX=avx512 -DLANES=16
lib_cpu_libavx512_la_CFLAGS = $(avx512_cflags)
endif
