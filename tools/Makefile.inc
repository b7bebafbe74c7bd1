bin_PROGRAMS = tools/torchc
tools_torchc_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS)
tools_torchc_LDADD = $(LDADD) $(JANSSON_LIBS) -lm
tools_torchc_SOURCES = \
	tools/bench.c \
	tools/call.c \
	tools/call.h \
	tools/command.c \
	tools/command.h \
	tools/convert.c \
	tools/describe.c \
	tools/describe.h \
	tools/info.c \
	tools/inspect.c \
	tools/main.c \
	tools/narrow.c \
	tools/narrow.h \
	tools/overwrite.c \
	tools/overwrite.h \
	tools/retype.c \
	tools/retype.h \
	tools/run.c
