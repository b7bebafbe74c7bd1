engine_sources += \
	lib/eager/operators.c \
	lib/eager/operators.h \
	lib/eager/schemas.c \
	lib/eager/schemas.h \
	lib/eager/values.c
