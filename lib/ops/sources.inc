lib_libtorchc_la_SOURCES += \
	lib/ops/argument.c \
	lib/ops/argument.h \
	lib/ops/bind.c \
	lib/ops/bind.h \
	lib/ops/broadcast.c \
	lib/ops/broadcast.h \
	lib/ops/by_name.c \
	lib/ops/callee.h \
	lib/ops/fit.c \
	lib/ops/fit.h \
	lib/ops/guard.c \
	lib/ops/guard.h \
	lib/ops/guard_call.h \
	lib/ops/guard_layers.c \
	lib/ops/guard_tensors.c \
	lib/ops/guard_windows.c \
	lib/ops/lookup.c \
	lib/ops/lookup.h \
	lib/ops/small.c \
	lib/ops/small.h \
	lib/ops/typed.c \
	lib/ops/typed.h \
	lib/ops/views.c \
	lib/ops/views.h
