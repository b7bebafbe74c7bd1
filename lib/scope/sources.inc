engine_sources += \
	lib/scope/arena.c \
	lib/scope/arena.h \
	lib/scope/callback.c \
	lib/scope/callback.h \
	lib/scope/check.c \
	lib/scope/custom_handle.c \
	lib/scope/error.c \
	lib/scope/holds.c \
	lib/scope/holds.h \
	lib/scope/internal.h \
	lib/scope/keep.c \
	lib/scope/log.c \
	lib/scope/modes.c \
	lib/scope/results.c \
	lib/scope/scope.c \
	lib/scope/scope.h \
	lib/scope/span.h \
	lib/scope/start.c \
	lib/scope/text.c \
	lib/scope/text.h \
	lib/scope/thread_pool.c \
	lib/scope/thread_pool.h
