engine_sources += \
	lib/memory/budget.c \
	lib/memory/budget.h \
	lib/memory/bytes.c \
	lib/memory/bytes.h \
	lib/memory/canary.h \
	lib/memory/handle.c \
	lib/memory/handle.h \
	lib/memory/heap.c \
	lib/memory/heap.h \
	lib/memory/ledger.c \
	lib/memory/ledger.h \
	lib/memory/physical.c \
	lib/memory/physical.h \
	lib/memory/poison.h \
	lib/memory/reuse.c \
	lib/memory/reuse.h
