# The lanes of .ci/run. They and the makes within them share one pool of jobs, so that no core is
# idle while any lane has work, and none is overloaded. They start in this order.
lanes = oldest newest address abi packages lint arm address-newest thread

oldest: command = ./quickstart check --enable-werror --enable-unity-build --with-mpi --enable-emulated-kernels
newest: command = .ci/newest
address address-newest thread: command = .ci/sanitizers $@
abi packages lint arm: command = .ci/$@

.PHONY: all $(lanes)
all: $(lanes)
abi: oldest newest
$(lanes):
	+@.ci/lane $@ $(command)
