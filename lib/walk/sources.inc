engine_sources += \
	lib/walk/aliases.c \
	lib/walk/arguments.c \
	lib/walk/bind.c \
	lib/walk/bind.h \
	lib/walk/bookkeeping.c \
	lib/walk/fit.c \
	lib/walk/fit.h \
	lib/walk/higher_order.c \
	lib/walk/view_rules.c \
	lib/walk/view_rules.h \
	lib/walk/walk.c \
	lib/walk/walk.h
