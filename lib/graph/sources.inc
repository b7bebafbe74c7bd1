lib_libtorchc_la_SOURCES += \
	lib/graph/arithmetic.c \
	lib/graph/arithmetic.h \
	lib/graph/expression.c \
	lib/graph/expression.h \
	lib/graph/input_rules.c \
	lib/graph/input_rules.h \
	lib/graph/package.c \
	lib/graph/package.h \
	lib/graph/program.c \
	lib/graph/program.h \
	lib/graph/read_graph.c \
	lib/graph/read_modes.c \
	lib/graph/read_modules.c \
	lib/graph/read_program.c \
	lib/graph/read_rules.c \
	lib/graph/read_signature.c \
	lib/graph/reader.h \
	lib/graph/schema.c \
	lib/graph/schema.h \
	lib/graph/tree_spec.c \
	lib/graph/tree_spec.h \
	lib/graph/write_program.c \
	lib/graph/write_program.h
