engine_sources += \
	lib/file/checksum.c \
	lib/file/checksum.h \
	lib/file/identify.c \
	lib/file/identify.h \
	lib/file/json.c \
	lib/file/json.h \
	lib/file/mapping.c \
	lib/file/mapping.h \
	lib/file/open_file.c \
	lib/file/open_file.h \
	lib/file/output.c \
	lib/file/output.h \
	lib/file/package.c \
	lib/file/package.h \
	lib/file/source.c \
	lib/file/source.h \
	lib/file/unpack.c \
	lib/file/unpack.h \
	lib/file/zip_checker.c \
	lib/file/zip_checker.h \
	lib/file/zip_reader.c \
	lib/file/zip_reader.h \
	lib/file/zip_writer.c \
	lib/file/zip_writer.h
