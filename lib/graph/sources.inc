lib_libtorchc_la_SOURCES += \
	lib/graph/arithmetic.c \
	lib/graph/arithmetic.h \
	lib/graph/expression.c \
	lib/graph/expression.h
