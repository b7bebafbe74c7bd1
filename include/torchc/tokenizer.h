/**
 * @file
 * Text to token ids and back, and choosing the next token.
 */
#ifndef TORCHC_TOKENIZER_H
#define TORCHC_TOKENIZER_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup tokenizer Tokenizers
 * The tokenizers that Hugging Face's `tokenizer.json` describes: WordPiece, BPE and Unigram.
 *
 * Any number of threads may share a tokenizer. Text is UTF-8, and other
 * bytes are ::TCH_ERR_FORMAT. @ref text has examples, the supported parts and the limits.
 * @{
 */

/** Turns text into token ids and back. */
typedef struct tch_tokenizer tch_tokenizer;

/** Options of encoding. */
typedef struct {
    size_t size; /**< Set by #TCH_ENCODE_OPTIONS_INIT. */
    /** Truncates to this many tokens, special ones included, taking from the end of the longer
     * text of a pair first. Default: 0, which is no limit. */
    int64_t max_length;
    /** Pads the rows of a batch to a multiple of this, so that a plan sees fewer shapes.
     * Default: 1. */
    int64_t pad_to_multiple_of;
    /** The id that pads a batch. Default: -1, which is the tokenizer's own, or 0 if it has none. */
    int64_t pad_id;
    /** Adds the tokens that the model expects around a text, such as `[CLS]`. Default: true. */
    bool add_special_tokens;
    /** Treats the spelling of a special token in the text as ordinary text. */
    bool split_special_tokens;
    bool pad_left;    /**< Pads a batch on the left, as decoders need. */
    bool reserved[5]; /**< Leave false. */
} tch_encode_options;

/** The default options. */
#define TCH_ENCODE_OPTIONS_INIT                                   \
    {                                                             \
        sizeof(tch_encode_options), 0, 1, -1, true, false, false, \
        {                                                         \
            false                                                 \
        }                                                         \
    }

/**
 * The function twin of #TCH_ENCODE_OPTIONS_INIT.
 *
 * @param options  The struct to fill in.
 * @param size     Its size, as the caller knows it.
 * @since 0.2 @lite
 */
TCH_API void tch_encode_options_init(tch_encode_options *options, size_t size);

/**
 * Load a tokenizer.
 *
 * The file's settings for truncation and padding are not applied: ::tch_encode_options has those.
 *
 * @param s     Scope that owns the result.
 * @param path  A `tokenizer.json`, or the folder that holds it.
 * @return The tokenizer. A part that torchc lacks is ::TCH_ERR_UNSUPPORTED, with its name.
 * @since 0.2 @lite
 */
TCH_API tch_tokenizer *tch_tokenizer_load(tch_scope *s, const char *path);

/**
 * Load a tokenizer from the contents of a `tokenizer.json`.
 *
 * @param s      Scope that owns the result.
 * @param data   The contents, which are not needed afterwards.
 * @param bytes  Their size.
 * @return As for tch_tokenizer_load().
 * @since 0.2 @lite
 */
TCH_API tch_tokenizer *tch_tokenizer_load_memory(tch_scope *s, const void *data, size_t bytes);

/**
 * Encode a text, with the special tokens that the model expects around it.
 *
 * @param s     Scope that owns the result.
 * @param t     The tokenizer.
 * @param text  The text. Where it spells a special token, that token is given.
 * @return The ids.
 * @since 0.2 @lite
 */
TCH_API tch_ints tch_tokenizer_encode(tch_scope *s, const tch_tokenizer *t, const char *text);

/**
 * Encode a text that you do not trust, such as a user's turn in a chat.
 *
 * No special token is added, and the spelling of one stays ordinary text.
 *
 * @param s     Scope that owns the result.
 * @param t     The tokenizer.
 * @param text  The text.
 * @return The ids.
 * @since 0.2 @lite
 */
TCH_API tch_ints tch_tokenizer_encode_plain(tch_scope *s, const tch_tokenizer *t, const char *text);

/**
 * Encode a text or a pair of texts, with options.
 *
 * @param s        Scope that owns the result.
 * @param t        The tokenizer.
 * @param text     The text.
 * @param pair     A second text, such as the passage that follows a question; may be NULL.
 * @param options  May be NULL.
 * @return The ids.
 * @since 0.2 @lite
 */
TCH_API tch_ints tch_tokenizer_encode_with(tch_scope *s, const tch_tokenizer *t, const char *text,
                                           const char *pair, const tch_encode_options *options);

/**
 * Find the bytes that each token of tch_tokenizer_encode_with() came from.
 *
 * @param s        Scope that owns the result.
 * @param t        The tokenizer.
 * @param text     The text.
 * @param pair     A second text; may be NULL.
 * @param options  May be NULL.
 * @return Two numbers for each token: where it starts and ends in its own text, on the boundaries
 *         of characters. Both are 0 for a token that was added around the texts.
 * @since 0.2 @lite
 */
TCH_API tch_ints tch_tokenizer_offsets(tch_scope *s, const tch_tokenizer *t, const char *text,
                                       const char *pair, const tch_encode_options *options);

/**
 * Encode texts as the inputs of a model, padded to the longest.
 *
 * @param s        Scope that owns the results.
 * @param t        The tokenizer.
 * @param texts    The texts.
 * @param pairs    A second text for each, or `TCH_ABSENT(tch_strings)`.
 * @param options  May be NULL.
 * @return Three ::TCH_INT64 tensors on the CPU with a row for each text: `input_ids`,
 *         `attention_mask` and `token_type_ids`.
 * @since 0.2 @lite
 */
TCH_API tch_tensors tch_tokenizer_encode_batch(tch_scope *s, const tch_tokenizer *t,
                                               tch_strings texts, tch_strings pairs,
                                               const tch_encode_options *options);

/**
 * Decode ids, leaving out special tokens.
 *
 * @param s    Scope that owns the result.
 * @param t    The tokenizer.
 * @param ids  The ids. One that has no token is left out, since many models have spare rows of
 *             logits. A negative one is ::TCH_ERR_RANGE.
 * @return The text. Bytes that are not UTF-8 become U+FFFD, and a NUL is left out.
 * @since 0.2 @lite
 */
TCH_API const char *tch_tokenizer_decode(tch_scope *s, const tch_tokenizer *t, tch_ints ids);

/**
 * Decode the newest of a growing list of ids, to show text as it is generated.
 *
 * While the ids end within a character, the result is "" and @p done stays as it is.
 *
 * @param s     Scope that owns the result.
 * @param t     The tokenizer.
 * @param ids   All the ids so far. Of those that are done, only the last few are read.
 * @param done  How many of them have been shown: start with 0, and this call updates it.
 * @return The text that the other ids add.
 * @since 0.2 @lite
 */
TCH_API const char *tch_tokenizer_decode_next(tch_scope *s, const tch_tokenizer *t, tch_ints ids,
                                              size_t *done);

/**
 * Look a token's id up.
 *
 * @param s      Scope that receives an error.
 * @param t      The tokenizer.
 * @param token  The token as the vocabulary spells it, such as "[SEP]" or "##ing".
 * @return Its id, or -1 if there is no such token.
 * @since 0.2 @lite
 */
TCH_API int64_t tch_tokenizer_id(tch_scope *s, const tch_tokenizer *t, const char *token);

/**
 * Look an id's token up.
 *
 * @param s   Scope that owns the result.
 * @param t   The tokenizer.
 * @param id  The id. One that has no token is ::TCH_ERR_RANGE.
 * @return The token as the vocabulary spells it.
 * @since 0.2 @lite
 */
TCH_API const char *tch_tokenizer_token(tch_scope *s, const tch_tokenizer *t, int64_t id);

/**
 * Get the size of the vocabulary, added tokens included.
 *
 * @param s  Scope that receives an error.
 * @param t  The tokenizer.
 * @return One more than the largest id.
 * @since 0.2 @lite
 */
TCH_API int64_t tch_tokenizer_size(tch_scope *s, const tch_tokenizer *t);

/**
 * Draw the next token from a language model's logits.
 *
 * The temperature applies first, then top-k, then top-p, as in transformers. Among equal logits
 * the lower id ranks first.
 *
 * @param s            Scope that receives an error.
 * @param logits       Floating-point scores of one sequence: `[vocabulary]`, or
 *                     `[1, ..., positions, vocabulary]`, of which the last position is used. Minus
 *                     infinity forbids a token; NaN and infinity are ::TCH_ERR_RANGE.
 * @param temperature  Divides the logits. 0 takes the likeliest token (greedy decoding).
 * @param top_k        Keeps only this many of the likeliest tokens; 0 keeps all.
 * @param top_p        Keeps the fewest of the likeliest tokens whose probabilities add up to this
 *                     (nucleus sampling); 1 keeps all.
 * @param seed         Any number at first. Each draw changes it, so pass the same variable again.
 *                     It may be NULL if @p temperature is 0.
 * @return The token's id.
 * @since 0.2 @lite
 */
TCH_API int64_t tch_sample_token(tch_scope *s, tch_tensor *logits, double temperature,
                                 int64_t top_k, double top_p, uint64_t *seed);

/** @} */

TCH_END_DECLS

#endif
