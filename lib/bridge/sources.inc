lib_libbridge_la_SOURCES = \
	lib/bridge/allocator.cpp \
	lib/bridge/autograd.cpp \
	lib/bridge/autograd.h \
	lib/bridge/call.hpp \
	lib/bridge/compat.hpp \
	lib/bridge/conform.cpp \
	lib/bridge/context.cpp \
	lib/bridge/context.h \
	lib/bridge/convert.hpp \
	lib/bridge/device.cpp \
	lib/bridge/device.h \
	lib/bridge/dtypes.h \
	lib/bridge/enums.cpp \
	lib/bridge/function.cpp \
	lib/bridge/function.h \
	lib/bridge/generator.cpp \
	lib/bridge/model.cpp \
	lib/bridge/model.h \
	lib/bridge/modes.cpp \
	lib/bridge/operator.cpp \
	lib/bridge/operator.h \
	lib/bridge/tensor.cpp \
	lib/bridge/tensor.h \
	lib/bridge/value.cpp \
	lib/bridge/value.h
