lib_libtorchc_la_SOURCES += \
	lib/walk/aliases.c \
	lib/walk/bookkeeping.c \
	lib/walk/walk.c \
	lib/walk/walk.h
