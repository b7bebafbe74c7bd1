engine_sources += \
	lib/base/ascii.h \
	lib/base/base.h \
	lib/base/code_changes.c \
	lib/base/code_changes.h \
	lib/base/dtypes.h \
	lib/base/fork.c \
	lib/base/fork.h \
	lib/base/names.c \
	lib/base/names.h \
	lib/base/options.c \
	lib/base/options.h \
	lib/base/thread.c \
	lib/base/thread.h \
	lib/base/training_flags.c \
	lib/base/training_flags.h \
	lib/base/view.h \
	lib/base/view_layout.c \
	lib/base/view_operators.c
