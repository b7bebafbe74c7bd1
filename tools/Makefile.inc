# torchc-lite is torchc with lite.c in place of the files that need libtorch.
tool_sources = \
	tools/bench.c \
	tools/call.c \
	tools/call.h \
	tools/command.c \
	tools/command.h \
	tools/describe.c \
	tools/describe.h \
	tools/inspect.c \
	tools/main.c \
	tools/overwrite.c \
	tools/overwrite.h \
	tools/program.h \
	tools/run.c

bin_PROGRAMS = tools/torchc-lite
tools_torchc_lite_CFLAGS = $(tools_torchc_CFLAGS)
tools_torchc_lite_LDADD = lib/libtorchc-lite.la $(JANSSON_LIBS) -lm
tools_torchc_lite_SOURCES = $(tool_sources) tools/lite.c

if HAVE_LIBTORCH
bin_PROGRAMS += tools/torchc
endif
tools_torchc_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS)
tools_torchc_LDADD = lib/libtorchc.la $(JANSSON_LIBS) -lm
tools_torchc_SOURCES = $(tool_sources) \
	tools/convert.c \
	tools/describe_classes.c \
	tools/dot.c \
	tools/dot.h \
	tools/full.c \
	tools/info.c \
	tools/narrow.c \
	tools/narrow.h \
	tools/retype.c \
	tools/retype.h \
	tools/trace.c \
	tools/trace.h
