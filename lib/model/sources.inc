lib_libtorchc_la_SOURCES += \
	lib/model/compiled.c \
	lib/model/compiled_inputs.c \
	lib/model/compiled_inputs.h \
	lib/model/compiled_nesting.c \
	lib/model/compiled_nesting.h \
	lib/model/load.c \
	lib/model/model.c \
	lib/model/model.h \
	lib/model/parts.c \
	lib/model/save.c \
	lib/model/weights.c \
	lib/model/weights.h
