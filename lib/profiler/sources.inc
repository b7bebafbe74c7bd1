lib_libtorchc_la_SOURCES += \
	lib/profiler/profiler.c \
	lib/profiler/profiler.h \
	lib/profiler/span.c \
	lib/profiler/table.c \
	lib/profiler/trace.c
