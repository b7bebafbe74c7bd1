// libtorch's interfaces that need CUDA's headers. Every libtorch ships these files, but they
// compile only where configure has found those.
#ifndef BRIDGE_CUDA_API_HPP
#define BRIDGE_CUDA_API_HPP

#ifdef HAVE_CUDA
#include <ATen/Context.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>
#endif

#endif
