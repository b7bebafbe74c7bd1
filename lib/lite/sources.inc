lite_sources = \
	lib/lite/absent.c \
	lib/lite/context.c \
	lib/lite/convert.c \
	lib/lite/model.c \
	lib/lite/model.h \
	lib/lite/network.c \
	lib/lite/rows.c \
	lib/lite/storage.c \
	lib/lite/storage.h
