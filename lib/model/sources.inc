lib_libtorchc_la_SOURCES += \
	lib/model/compiled.c \
	lib/model/compiled_inputs.c \
	lib/model/compiled_inputs.h \
	lib/model/compiled_libraries.c \
	lib/model/compiled_libraries.h \
	lib/model/compiled_package.c \
	lib/model/compiled_package.h \
	lib/model/compiled_processor.c \
	lib/model/compiled_processor.h \
	lib/model/compiled_rules.c \
	lib/model/compiled_rules.h \
	lib/model/exported.h \
	lib/model/exported_call.c \
	lib/model/exported_object.c \
	lib/model/exported_save.c \
	lib/model/load.c \
	lib/model/model.c \
	lib/model/model.h \
	lib/model/narrow.h \
	lib/model/narrow_choose.c \
	lib/model/narrow_rewrite.c \
	lib/model/nesting.c \
	lib/model/nesting.h \
	lib/model/parts.c \
	lib/model/save.c \
	lib/model/weights.c \
	lib/model/weights.h
