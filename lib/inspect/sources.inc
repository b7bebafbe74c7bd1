lib_libtorchc_la_SOURCES += \
	lib/inspect/formula.c \
	lib/inspect/formula.h \
	lib/inspect/graph.c \
	lib/inspect/index.c \
	lib/inspect/index.h \
	lib/inspect/values.c
