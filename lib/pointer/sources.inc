lib_libtorchc_la_SOURCES += \
	lib/pointer/budget.c \
	lib/pointer/budget.h \
	lib/pointer/buffer.c \
	lib/pointer/buffer.h \
	lib/pointer/bytes.c \
	lib/pointer/bytes.h \
	lib/pointer/canary.h \
	lib/pointer/contents.c \
	lib/pointer/dtype.c \
	lib/pointer/dtype.h \
	lib/pointer/element.c \
	lib/pointer/element.h \
	lib/pointer/handle.c \
	lib/pointer/handle.h \
	lib/pointer/heap.c \
	lib/pointer/heap.h \
	lib/pointer/ledger.c \
	lib/pointer/ledger.h \
	lib/pointer/memory.c \
	lib/pointer/ownership.c \
	lib/pointer/physical.c \
	lib/pointer/physical.h \
	lib/pointer/pointer.c \
	lib/pointer/pointer.h \
	lib/pointer/poison.h \
	lib/pointer/reuse.c \
	lib/pointer/reuse.h
