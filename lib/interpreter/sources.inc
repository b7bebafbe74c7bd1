lib_libtorchc_la_SOURCES += \
	lib/interpreter/bind.c \
	lib/interpreter/functionalized.c \
	lib/interpreter/interpreter.h \
	lib/interpreter/layout.c \
	lib/interpreter/operator.c \
	lib/interpreter/run.c \
	lib/interpreter/step.h \
	lib/interpreter/substitutes.c
