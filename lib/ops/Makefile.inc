# The generator writes into the source tree, because its output goes into the release tarball.
generator = \
	lib/ops/opgen/__init__.py \
	lib/ops/opgen/c_types.py \
	lib/ops/opgen/declarations.py \
	lib/ops/opgen/exports.py \
	lib/ops/opgen/generate.py \
	lib/ops/opgen/headers.py \
	lib/ops/opgen/manpages.py \
	lib/ops/opgen/naming.py \
	lib/ops/opgen/roff.py \
	lib/ops/opgen/schema.py \
	lib/ops/opgen/signatures.py \
	lib/ops/opgen/table.py \
	lib/ops/opgen/topics.py \
	lib/ops/opgen/update.py \
	lib/ops/opgen/wrappers.py

generated_sources = \
	generated/ops/backend.c \
	generated/ops/creation.c \
	generated/ops/fft.c \
	generated/ops/indexing.c \
	generated/ops/linalg.c \
	generated/ops/loss.c \
	generated/ops/math.c \
	generated/ops/nn.c \
	generated/ops/quantized.c \
	generated/ops/query.c \
	generated/ops/random.c \
	generated/ops/reduction.c \
	generated/ops/shape.c \
	generated/ops/sparse.c \
	generated/ops/special.c

opsincludedir = $(pkgincludedir)/ops
opsinclude_HEADERS = \
	generated/include/torchc/ops/backend.h \
	generated/include/torchc/ops/creation.h \
	generated/include/torchc/ops/fft.h \
	generated/include/torchc/ops/indexing.h \
	generated/include/torchc/ops/linalg.h \
	generated/include/torchc/ops/loss.h \
	generated/include/torchc/ops/math.h \
	generated/include/torchc/ops/nn.h \
	generated/include/torchc/ops/quantized.h \
	generated/include/torchc/ops/query.h \
	generated/include/torchc/ops/random.h \
	generated/include/torchc/ops/reduction.h \
	generated/include/torchc/ops/shape.h \
	generated/include/torchc/ops/sparse.h \
	generated/include/torchc/ops/special.h

umbrellaincludedir = $(pkgincludedir)
umbrellainclude_HEADERS = generated/include/torchc/ops.h

dist_pkgdata_DATA = generated/api.json

declaring_headers = $(pkginclude_HEADERS) include/torchc/version.h.in

$(srcdir)/generated/stamp: lib/ops/operators.tsv $(generator) $(declaring_headers) \
		include/torchc/mpi.h lib/eager/private_schemas.txt
	$(AM_V_GEN)cd $(srcdir) && PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=lib/ops \
	    $(PYTHON) -m opgen.generate --mpi include/torchc/mpi.h generated $(declaring_headers)
	@touch $@

BUILT_SOURCES += $(srcdir)/generated/stamp
EXTRA_DIST += lib/ops/operators.tsv $(generator) generated/stamp generated/libtorchc.map \
	lib/eager/private_schemas.txt generated/facts.txt generated/man3 generated/mpi

maintainer-clean-local:
	rm -rf $(srcdir)/generated
