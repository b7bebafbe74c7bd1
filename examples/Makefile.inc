LDADD = lib/libtorchc.la -lm

# The tests run them all.
check_PROGRAMS += $(examples)
examples = \
	examples/fashion_mnist \
	examples/from_javacpp \
	examples/hello \
	examples/run_model \
	examples/tour
