/**
 * @file
 * Element types, layouts and memory formats of tensors.
 */
#ifndef TORCHC_DTYPE_H
#define TORCHC_DTYPE_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup dtype Element types and layouts
 * How a tensor's elements are stored.
 *
 * The numbers are torchc's own, and the same on every libtorch. Using a member that the libtorch
 * underneath lacks is ::TCH_ERR_UNSUPPORTED. A `_DEFAULT` member stands for the default in the
 * operator's schema, which is not always `None`: tch_randint() makes ::TCH_INT64.
 * @{
 */

/** The type of a tensor's elements. */
typedef enum {
    TCH_DTYPE_DEFAULT = 0,     /**< The operator's default; also what a failed call returns. */
    TCH_UINT8 = 1,             /**< Unsigned 8-bit integer. */
    TCH_INT64 = 2,             /**< Signed 64-bit integer, the type of indices and labels. */
    TCH_FLOAT32 = 3,           /**< `float`. */
    TCH_FLOAT64 = 4,           /**< `double`. */
    TCH_BOOL = 5,              /**< One byte that holds 0 or 1. */
    TCH_INT8 = 6,              /**< Signed 8-bit integer. */
    TCH_INT16 = 7,             /**< Signed 16-bit integer. */
    TCH_INT32 = 8,             /**< Signed 32-bit integer. */
    TCH_UINT16 = 9,            /**< Unsigned 16-bit integer. */
    TCH_UINT32 = 10,           /**< Unsigned 32-bit integer. */
    TCH_UINT64 = 11,           /**< Unsigned 64-bit integer. */
    TCH_FLOAT16 = 12,          /**< IEEE half precision. */
    TCH_BFLOAT16 = 13,         /**< The upper half of a `float`. */
    TCH_COMPLEX32 = 14,        /**< Two float16. */
    TCH_COMPLEX64 = 15,        /**< Two `float`. */
    TCH_COMPLEX128 = 16,       /**< Two `double`. */
    TCH_BCOMPLEX32 = 17,       /**< Two bfloat16. */
    TCH_QINT8 = 18,            /**< Quantized signed 8-bit. */
    TCH_QUINT8 = 19,           /**< Quantized unsigned 8-bit. */
    TCH_QINT32 = 20,           /**< Quantized signed 32-bit. */
    TCH_QUINT4X2 = 21,         /**< Two quantized 4-bit numbers in a byte. */
    TCH_QUINT2X4 = 22,         /**< Four quantized 2-bit numbers in a byte. */
    TCH_FLOAT8_E5M2 = 23,      /**< 8 bits, 5 of them exponent. */
    TCH_FLOAT8_E4M3FN = 24,    /**< 8 bits, 4 of them exponent; no infinity. */
    TCH_FLOAT8_E5M2FNUZ = 25,  /**< 8 bits, 5 of them exponent; no infinity or -0. */
    TCH_FLOAT8_E4M3FNUZ = 26,  /**< 8 bits, 4 of them exponent; no infinity or -0. */
    TCH_FLOAT8_E8M0FNU = 27,   /**< An 8-bit power of two. */
    TCH_FLOAT8_E5M3FNU = 28,   /**< 8 bits, 5 of them exponent; no sign. */
    TCH_FLOAT4_E2M1FN_X2 = 29, /**< Two 4-bit floats in a byte. */
    TCH_BITS1X8 = 30,          /**< Eight raw bits. */
    TCH_BITS2X4 = 31,          /**< Four raw 2-bit fields. */
    TCH_BITS4X2 = 32,          /**< Two raw 4-bit fields. */
    TCH_BITS8 = 33,            /**< A raw byte. */
    TCH_BITS16 = 34,           /**< Two raw bytes. */
    TCH_UINT1 = 35,            /**< Unsigned 1-bit placeholder, in a byte. */
    TCH_UINT2 = 36,            /**< Unsigned 2-bit placeholder, in a byte. */
    TCH_UINT3 = 37,            /**< Unsigned 3-bit placeholder, in a byte. */
    TCH_UINT4 = 38,            /**< Unsigned 4-bit placeholder, in a byte. */
    TCH_UINT5 = 39,            /**< Unsigned 5-bit placeholder, in a byte. */
    TCH_UINT6 = 40,            /**< Unsigned 6-bit placeholder, in a byte. */
    TCH_UINT7 = 41,            /**< Unsigned 7-bit placeholder, in a byte. */
    TCH_INT1 = 42,             /**< Signed 1-bit placeholder, in a byte. */
    TCH_INT2 = 43,             /**< Signed 2-bit placeholder, in a byte. */
    TCH_INT3 = 44,             /**< Signed 3-bit placeholder, in a byte. */
    TCH_INT4 = 45,             /**< Signed 4-bit placeholder, in a byte. */
    TCH_INT5 = 46,             /**< Signed 5-bit placeholder, in a byte. */
    TCH_INT6 = 47,             /**< Signed 6-bit placeholder, in a byte. */
    TCH_INT7 = 48              /**< Signed 7-bit placeholder, in a byte. */
} tch_dtype;

/** Which of a tensor's elements are stored. */
typedef enum {
    TCH_LAYOUT_DEFAULT = 0,    /**< The operator's default. */
    TCH_LAYOUT_STRIDED = 1,    /**< All of them: an ordinary, dense tensor. */
    TCH_LAYOUT_SPARSE_COO = 2, /**< Sparse, by coordinates. */
    TCH_LAYOUT_SPARSE_CSR = 3, /**< Sparse, by compressed rows. */
    TCH_LAYOUT_SPARSE_CSC = 4, /**< Sparse, by compressed columns. */
    TCH_LAYOUT_SPARSE_BSR = 5, /**< Sparse, by compressed rows of blocks. */
    TCH_LAYOUT_SPARSE_BSC = 6, /**< Sparse, by compressed columns of blocks. */
    TCH_LAYOUT_MKLDNN = 7,     /**< Dense, in an order that oneDNN chooses. */
    TCH_LAYOUT_JAGGED = 8      /**< Rows of different lengths. */
} tch_layout;

/** The order of a dense tensor's elements in memory. */
typedef enum {
    TCH_FORMAT_DEFAULT = 0,         /**< The operator's default. */
    TCH_FORMAT_CONTIGUOUS = 1,      /**< Row-major. */
    TCH_FORMAT_PRESERVE = 2,        /**< That of the input. */
    TCH_FORMAT_CHANNELS_LAST = 3,   /**< NHWC, for a tensor of shape NCHW. */
    TCH_FORMAT_CHANNELS_LAST_3D = 4 /**< NDHWC, for a tensor of shape NCDHW. */
} tch_memory_format;

/** How a quantized tensor maps integers to real numbers. */
typedef enum {
    TCH_QSCHEME_UNKNOWN = 0,                 /**< What a failed call returns. */
    TCH_QSCHEME_PER_TENSOR_AFFINE = 1,       /**< One scale and zero point. */
    TCH_QSCHEME_PER_CHANNEL_AFFINE = 2,      /**< A scale and zero point for each channel. */
    TCH_QSCHEME_PER_TENSOR_SYMMETRIC = 3,    /**< One scale. */
    TCH_QSCHEME_PER_CHANNEL_SYMMETRIC = 4,   /**< A scale for each channel. */
    TCH_QSCHEME_PER_CHANNEL_AFFINE_FLOAT = 5 /**< Per channel, with real zero points. */
} tch_qscheme;

/**
 * Get a dtype's name as Python spells it, without the prefix `torch`.
 *
 * @param dtype  Any number.
 * @return A static string such as "float32", or "unknown" if @p dtype is not an element type.
 * @since 0.1 @lite
 */
TCH_API const char *tch_dtype_name(tch_dtype dtype);

/**
 * Find a dtype by name.
 *
 * @param s     Scope that receives an error.
 * @param name  A name such as "float32" or "torch.float32".
 * @return The dtype. An unknown name is ::TCH_ERR_ARGUMENT.
 * @since 0.1 @lite
 */
TCH_API tch_dtype tch_dtype_parse(tch_scope *s, const char *name);

/**
 * Get the size of one element.
 *
 * @param dtype  Any number.
 * @return The size in bytes, or 0 if @p dtype is not an element type.
 * @since 0.1 @lite
 */
TCH_API size_t tch_dtype_size(tch_dtype dtype);

/**
 * Tell whether the libtorch in use has a dtype.
 *
 * @param dtype  Any number.
 * @return True if tensors can have that type.
 * @since 0.1 @lite
 */
TCH_API bool tch_dtype_is_supported(tch_dtype dtype);

/** @} */

TCH_END_DECLS

#endif
