lib_libtorchc_la_SOURCES += \
	lib/model/compiled.c \
	lib/model/compiled_inputs.c \
	lib/model/compiled_inputs.h \
	lib/model/compiled_libraries.c \
	lib/model/compiled_libraries.h \
	lib/model/compiled_nesting.c \
	lib/model/compiled_nesting.h \
	lib/model/compiled_package.c \
	lib/model/compiled_package.h \
	lib/model/compiled_processor.c \
	lib/model/compiled_processor.h \
	lib/model/compiled_rules.c \
	lib/model/compiled_rules.h \
	lib/model/load.c \
	lib/model/model.c \
	lib/model/model.h \
	lib/model/parts.c \
	lib/model/save.c \
	lib/model/weights.c \
	lib/model/weights.h
