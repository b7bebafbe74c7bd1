lib_libtorchc_la_SOURCES += \
	lib/pointer/handle.c \
	lib/pointer/handle.h \
	lib/pointer/heap.c \
	lib/pointer/heap.h \
	lib/pointer/ledger.c \
	lib/pointer/ledger.h \
	lib/pointer/memory.c \
	lib/pointer/reuse.c \
	lib/pointer/reuse.h
