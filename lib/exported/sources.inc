engine_sources += \
	lib/exported/exported.h \
	lib/exported/load.c \
	lib/exported/plans.c \
	lib/exported/read.c \
	lib/exported/signature.c
