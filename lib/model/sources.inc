lib_libtorchc_la_SOURCES += \
	lib/model/compiled.c \
	lib/model/compiled_inputs.c \
	lib/model/compiled_inputs.h \
	lib/model/compiled_nesting.c \
	lib/model/compiled_nesting.h \
	lib/model/exported.h \
	lib/model/exported_call.c \
	lib/model/exported_load.c \
	lib/model/exported_object.c \
	lib/model/exported_save.c \
	lib/model/load.c \
	lib/model/model.c \
	lib/model/model.h \
	lib/model/nesting.c \
	lib/model/nesting.h \
	lib/model/parts.c \
	lib/model/save.c \
	lib/model/weights.c \
	lib/model/weights.h
