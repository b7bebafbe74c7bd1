lib_LTLIBRARIES = lib/libtorchc.la
noinst_LTLIBRARIES = lib/libbridge.la

# -fopenmp is a preprocessor flag here so that it stays off the link line, where it would add the
# compiler's OpenMP runtime to libtorch's.
lib_libbridge_la_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/lib $(LIBTORCH_CPPFLAGS) -fopenmp -DNDEBUG
lib_libbridge_la_CXXFLAGS = $(LIBTORCH_CXXFLAGS) $(WARNINGS) -fvisibility=hidden \
	-fvisibility-inlines-hidden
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

lib_libtorchc_la_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/lib -include config.h \
	$(ZLIB_CFLAGS)
lib_libtorchc_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-math-errno -fopenmp-simd \
	-ffp-contract=fast
lib_libtorchc_la_LIBADD = lib/libbridge.la $(LIBTORCH_LIBS) $(ZLIB_LIBS) -lm \
	-ldl -lpthread
# nodelete: libtorch keeps pointers to our allocator and kernels, so dlclose must not unload us.
lib_libtorchc_la_LDFLAGS = -version-info $(LIBTOOL_VERSION_INFO) -no-undefined \
	-Wl,--version-script=$(srcdir)/generated/libtorchc.map \
	-Wl,-z,nodelete -Wl,-Bsymbolic-functions
EXTRA_lib_libtorchc_la_DEPENDENCIES = $(srcdir)/generated/libtorchc.map
lib_libtorchc_la_SOURCES = \
	lib/autograd/autograd.c \
	lib/base/base.h \
	lib/classtype/function.c \
	lib/classtype/function.h \
	lib/data/dataset.c \
	lib/data/dataset.h \
	lib/data/loader.c \
	lib/enumtype/tag.c \
	lib/file/identify.c \
	lib/file/identify.h \
	lib/file/output.c \
	lib/file/output.h \
	lib/io/formats.h \
	lib/io/idx.c \
	lib/io/input.c \
	lib/io/input.h \
	lib/io/npy.c \
	lib/io/npy_header.c \
	lib/io/npy_header.h \
	lib/io/tensor_file.c \
	lib/model/load.c \
	lib/model/model.c \
	lib/model/model.h \
	lib/nn/conv.c \
	lib/nn/dense.c \
	lib/nn/dense.h \
	lib/nn/functional.c \
	lib/nn/init.c \
	lib/nn/linear.c \
	lib/nn/module.c \
	lib/nn/module.h \
	lib/nn/panel.c \
	lib/nn/panel.h \
	lib/nn/pool.c \
	lib/nn/product.c \
	lib/nn/product.h \
	lib/nn/resample.c \
	lib/nn/resample.h \
	lib/nn/sequential.c \
	lib/nn/simple.c \
	lib/nn/sizes.c \
	lib/nn/sizes.h \
	lib/nn/skip_zeros.c \
	lib/nn/skip_zeros.h \
	lib/nn/weights.c \
	lib/ops/argument.c \
	lib/ops/argument.h \
	lib/ops/bind.c \
	lib/ops/bind.h \
	lib/ops/by_name.c \
	lib/ops/fit.c \
	lib/ops/fit.h \
	lib/ops/lookup.c \
	lib/ops/lookup.h \
	lib/ops/typed.c \
	lib/ops/typed.h \
	lib/optim/adam.c \
	lib/optim/adam_kernel.c \
	lib/optim/adam_kernel.h \
	lib/optim/optimizer.c \
	lib/optim/optimizer.h \
	lib/optim/sgd.c \
	lib/pointer/handle.c \
	lib/pointer/handle.h \
	lib/pointer/heap.c \
	lib/pointer/heap.h \
	lib/pointer/ledger.c \
	lib/pointer/ledger.h \
	lib/pointer/memory.c \
	lib/pointer/reuse.c \
	lib/pointer/reuse.h \
	lib/scope/callback.c \
	lib/scope/callback.h \
	lib/scope/check.c \
	lib/scope/error.c \
	lib/scope/holds.c \
	lib/scope/holds.h \
	lib/scope/internal.h \
	lib/scope/keep.c \
	lib/scope/log.c \
	lib/scope/modes.c \
	lib/scope/results.c \
	lib/scope/scope.c \
	lib/scope/scope.h \
	lib/scope/start.c \
	lib/scope/text.c \
	lib/scope/text.h \
	lib/tensor/boxed.c \
	lib/tensor/boxed.h \
	lib/tensor/dtype.c \
	lib/tensor/dtype.h \
	lib/tensor/from_data.c \
	lib/tensor/notation.c \
	lib/tensor/notation.h \
	lib/tensor/print.c \
	lib/tensor/random.c \
	lib/tensor/read.c \
	lib/tensor/scalar.c \
	lib/tensor/state.c \
	lib/tensor/state.h \
	lib/tensor/stream.c \
	lib/tensor/subscript.c \
	lib/tensor/tensor.c \
	lib/tensor/tensor.h \
	lib/value/arguments.c \
	lib/value/arguments.h \
	lib/value/sequence.c \
	lib/value/value.c \
	lib/value/value.h \
	lib/variant/table.c \
	lib/variant/table.h \
	lib/variant/variant.c \
	lib/variant/variant.h \
	$(generated_sources)
