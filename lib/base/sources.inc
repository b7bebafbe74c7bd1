lib_libtorchc_la_SOURCES += \
	lib/base/base.h
